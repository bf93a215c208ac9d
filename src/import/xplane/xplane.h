/* What the parts of the XPlane reader share. The messages are those of tsl/profiler/protobuf/xplane.proto.
 * A file has a plane for the host and one for each device. A plane has lines of events, and tables of their names. */
#ifndef KT_IMPORT_XPLANE_H
#define KT_IMPORT_XPLANE_H

#include "import/intake.h"
#include "import/xplane/message.h"

/* The stats that are read. */
#define KT_STATS(X)                          \
    X(CORRELATION, "correlation_id")         \
    X(KERNEL_DETAILS, "kernel_details")      \
    X(COPY_DETAILS, "memcpy_details")        \
    X(FILL_DETAILS, "memset_details")        \
    X(GRAPH, "cuda_graph_id")                \
    X(HLO_OP, "hlo_op")                      \
    X(HLO_MODULE, "hlo_module")              \
    X(PROGRAM, "program_id")                 \
    X(OP_NAME, "name")                       \
    X(TF_OP, "tf_op")                        \
    X(STEP, "step_num")                      \
    X(ALLOCATOR, "allocator_name")           \
    X(ALLOCATED_BYTES, "bytes_allocated")    \
    X(ALLOCATION_BYTES, "allocation_bytes")  \
    X(ADDRESS, "addr")                       \
    X(HLO_PROTO, "Hlo Proto")                \
    X(START_TIME, "profile_start_time")      \
    X(PROCESS, "process_id")                 \
    X(VENDOR, "device_vendor")               \
    X(DEVICE_NAME, "gpu_device_name")        \
    X(CLOCK_KHZ, "clock_rate")               \
    X(CORES, "core_count")                   \
    X(BANDWIDTH, "memory_bandwidth")         \
    X(MEMORY, "memory_size")                 \
    X(CAPABILITY_MAJOR, "compute_cap_major") \
    X(CAPABILITY_MINOR, "compute_cap_minor")

#define KT_STAT_NAME(name, text) KT_STAT_##name,
typedef enum kt_stat {
    KT_STATS(KT_STAT_NAME) KT_STAT_COUNT
} kt_stat;

typedef struct kt_stats {
    uint32_t present; /* a bit for each */
    kt_field_value values[KT_STAT_COUNT];
} kt_stats;

typedef struct kt_event_type {
    kt_bytes name;
    uint32_t string; /* 0 until an event has it */
    uint32_t first_stat, stat_count;
} kt_event_type;

typedef struct kt_plane {
    kt_bytes bytes;
    char name[64];
    kt_stats stats;
    kt_map event_places, stat_places; /* from an id to a place below, plus 1 */
    KT_ARRAY(kt_event_type) event_types;
    KT_ARRAY(kt_field_value) stat_types; /* a kt_stat, or KT_STAT_COUNT, and the name */
    KT_ARRAY(kt_bytes) type_stats;
} kt_plane;

/* Where an HLO instruction came from: a stack, and a string. */
typedef struct kt_instruction {
    uint32_t stack, op_name;
} kt_instruction;

typedef struct kt_xplane {
    kt_intake intake;
    bool is_damaged;
    uint32_t process;
    kt_map devices;      /* from an ordinal to the device, plus 1 */
    kt_map instructions; /* from a program and a name to a place in `origins`, plus 1 */
    KT_ARRAY(kt_instruction) origins;
    kt_buffer scratch;
} kt_xplane;

/* planes.c */
void kt_plane_open(kt_xplane *xplane, kt_bytes bytes, kt_plane *plane);
void kt_plane_close(kt_plane *plane);

/* Adds the XStat to those that are known. */
void kt_take_stat(kt_xplane *xplane, const kt_plane *plane, kt_bytes stat, kt_stats *stats);
void kt_take_stats_of_type(kt_xplane *xplane, const kt_plane *plane, const kt_event_type *type, kt_stats *stats);

static inline bool kt_has_stat(const kt_stats *stats, kt_stat stat)
{
    return stats->present >> stat & 1;
}

static inline int64_t kt_stat_integer(const kt_stats *stats, kt_stat stat)
{
    return kt_has_stat(stats, stat) ? (int64_t)stats->values[stat].number : KT_ABSENT;
}

static inline kt_bytes kt_stat_bytes(const kt_stats *stats, kt_stat stat)
{
    return kt_has_stat(stats, stat) ? stats->values[stat].bytes : (kt_bytes){0};
}

/* Copies as much as fits, and returns `text`. */
const char *kt_text_of(kt_bytes bytes, char *text, size_t size);
uint32_t kt_xplane_string(kt_xplane *xplane, kt_bytes bytes);

/* programs.c: where each HLO instruction came from. */
void kt_read_programs(kt_xplane *xplane, const kt_plane *plane);
kt_instruction kt_find_instruction(const kt_xplane *xplane, int64_t program, kt_bytes name);

/* events.c */
void kt_read_device_lines(kt_xplane *xplane, kt_plane *plane, uint32_t device);
void kt_read_host_lines(kt_xplane *xplane, kt_plane *plane);

/* python.c: adds a thread's spans, each with the stack of the Python calls that it lies in. */
void kt_add_thread_spans(kt_xplane *xplane, kt_events *spans, uint32_t thread);

/* folders.c: the hooks of kt_format_reader. */
bool kt_xplane_finds_run(const char *folder, char run[KT_PATH_SIZE], size_t *other_count);
bool kt_xplane_has_original(const char *path);

#endif
