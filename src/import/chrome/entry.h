/* One entry of a Chrome trace's event list, scanned in a single pass into the members that some dialect reads. */
#ifndef KT_IMPORT_ENTRY_H
#define KT_IMPORT_ENTRY_H

#include "import/json.h"

#define KT_ENTRY_MEMBERS(X)                                          \
    X(PID, "pid")                                                    \
    X(TID, "tid")                                                    \
    X(TS, "ts")                                                      \
    X(DUR, "dur")                                                    \
    X(PH, "ph")                                                      \
    X(NAME, "name")                                                  \
    X(CAT, "cat")                                                    \
    X(ID, "id")                                                      \
    X(ID2, "id2")                                                    \
    X(KERNTIME, "kerntime")                                          \
    /* These two are scanned in ways of their own, and come last. */ \
    X(ARGS, "args")                                                  \
    X(TRACE_EVENTS, "traceEvents")

#define KT_ENTRY_ARGUMENTS(X)             \
    /* PyTorch's. */                      \
    X(CORRELATION, "correlation")         \
    X(DEVICE, "device")                   \
    X(STREAM, "stream")                   \
    X(GRID, "grid")                       \
    X(BLOCK, "block")                     \
    X(REGISTERS, "registers per thread")  \
    X(SHARED_MEMORY, "shared memory")     \
    X(BYTES, "bytes")                     \
    X(GRAPH, "graph id")                  \
    X(COLLECTIVE, "Collective name")      \
    X(DIMENSIONS, "Input Dims")           \
    X(OLD_DIMENSIONS, "Input dims")       \
    X(TYPES, "Input type")                \
    X(VALUES, "Concrete Inputs")          \
    X(FLOPS, "flops")                     \
    /* JAX's. */                          \
    X(CORRELATION_ID, "correlation_id")   \
    X(KERNEL_DETAILS, "kernel_details")   \
    X(COPY_DETAILS, "memcpy_details")     \
    X(FILL_DETAILS, "Memset_details")     \
    X(OLD_FILL_DETAILS, "memset_details") \
    X(CUDA_GRAPH, "cuda_graph_id")        \
    X(STEP, "step_num")

typedef enum kt_entry_member {
    KT_ENTRY_OTHER,
#define KT_ENTRY_ENUMERATOR(symbol, text) KT_ENTRY_##symbol,
    KT_ENTRY_MEMBERS(KT_ENTRY_ENUMERATOR)
    KT_ENTRY_ARGUMENTS(KT_ENTRY_ENUMERATOR)
#undef KT_ENTRY_ENUMERATOR
        KT_ENTRY_MEMBER_COUNT
} kt_entry_member;

typedef struct kt_entry {
    uint64_t present; /* a bit for each member, which spares clearing the values */
    kt_value values[KT_ENTRY_MEMBER_COUNT];
} kt_entry;

#define KT_KEY_SLOTS 128
#define KT_JOINT_LIMIT 1024

typedef struct kt_key_slot {
    const char *text;
    kt_entry_member member;
} kt_key_slot;

/* The text between two values, such as `, "dur": `. */
typedef struct kt_joint {
    char text[32];
    uint32_t mask; /* a bit for each byte of the text */
    uint8_t size;
    uint8_t member; /* that it leads to; KT_ENTRY_MEMBER_COUNT if it closes the object */
    struct kt_joint *first_next, *sibling;
} kt_joint;

/* A program writes its entries in a few fixed layouts. The scanner learns them as a tree of joints, and then steps from
 * one value to the next with a single comparison. */
typedef struct kt_entry_scanner {
    kt_key_slot members[KT_KEY_SLOTS], arguments[KT_KEY_SLOTS];
    kt_joint entry_root;
    kt_joint lost_in_entry, arguments_root, lost_in_arguments; /* to go on from, after a joint that was not learned */
    kt_joint joints[KT_JOINT_LIMIT];
    size_t joint_count;
} kt_entry_scanner;

/* Readies a zeroed scanner. */
void kt_entry_scanner_start(kt_entry_scanner *scanner);

/* Scans the object at `at`. One that has traceEvents is a trace inside the trace, and the scan fails there. */
const char *kt_scan_entry(kt_entry_scanner *scanner, kt_scan *scan, const char *at, kt_entry *entry);

/* Whether the text looks like the start of an entry: a brace, and a key that entries have. */
bool kt_begins_entry(const kt_entry_scanner *scanner, const char *at, const char *end);

static inline bool kt_entry_has(const kt_entry *entry, kt_entry_member member)
{
    return entry->present >> member & 1;
}

static inline kt_value kt_entry_get(const kt_entry *entry, kt_entry_member member)
{
    return kt_entry_has(entry, member) ? entry->values[member] : (kt_value){0};
}

static inline int64_t kt_entry_integer(const kt_entry *entry, kt_entry_member member)
{
    return kt_entry_has(entry, member) ? kt_value_integer(entry->values[member]) : KT_ABSENT;
}

#endif
