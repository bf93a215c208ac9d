/* What ran on the GPUs, and their memory. */
#include "base/os/format.h"
#include "import/names.h"
#include "import/nsight/nsight.h"

#include <inttypes.h>

/* Every table of operations begins so. */
#define COMMON_COLUMNS "start end globalPid deviceId streamId ?correlationId ?graphNodeId "
enum {
    START,
    END,
    PROCESS,
    DEVICE,
    STREAM,
    CORRELATION,
    GRAPH_NODE,
    OWN
};

/* ENUM_CUDA_MEM_KIND */
enum {
    PAGEABLE = 0,
    PINNED = 1,
    ON_DEVICE = 2,
    MANAGED = 4
};

static kt_field graph_field(const kt_rows *rows)
{
    return KT_INTEGER_FIELD(GRAPH, kt_row_integer(rows, GRAPH_NODE) > 0 ? 1 : KT_ABSENT);
}

static void add_operation(kt_nsight *nsight, const kt_rows *rows, kt_event event)
{
    uint32_t track = kt_nsight_stream(nsight, kt_row_integer(rows, PROCESS), kt_row_integer(rows, DEVICE),
                                      kt_row_integer(rows, STREAM));
    event.start_ns = kt_row_integer(rows, START);
    event.end_ns = kt_row_integer(rows, END);
    event.link = kt_nsight_link(nsight, track, kt_row_integer(rows, CORRELATION));
    kt_intake_add(&nsight->intake, event, track);
}

static void read_kernels(kt_nsight *nsight)
{
    enum {
        NAME = OWN,
        MANGLED_NAME,
        GRID,
        BLOCK = GRID + 3,
        REGISTERS = BLOCK + 3,
        STATIC_SHARED,
        DYNAMIC_SHARED
    };
    for (kt_rows rows = kt_select_integers(&nsight->database, "CUPTI_ACTIVITY_KIND_KERNEL",
                                           COMMON_COLUMNS
                                           "demangledName ?mangledName ?gridX ?gridY ?gridZ ?blockX ?blockY ?blockZ "
                                           "?registersPerThread ?staticSharedMemory ?dynamicSharedMemory");
         kt_next_row(&rows);) {
        int64_t shared_bytes = kt_sum(kt_row_integer(&rows, STATIC_SHARED), kt_row_integer(&rows, DYNAMIC_SHARED));
        kt_field fields[9] = {KT_INTEGER_FIELD(REGISTERS, kt_row_integer(&rows, REGISTERS)),
                              KT_INTEGER_FIELD(SHARED_BYTES, shared_bytes), graph_field(&rows)};
        for (int i = 0; i < 6; i++)
            fields[3 + i] = (kt_field){.key = KT_KEY_GROUPS_X + i, .integer = kt_row_integer(&rows, GRID + i)};
        /* Its own demangler spells names in another way than a recording does, and a comparison goes by them. */
        int64_t mangled = kt_row_integer(&rows, MANGLED_NAME);
        kt_event kernel = {.kind = KT_EVENT_KERNEL};
        kernel.name = kt_nsight_string(nsight, mangled == KT_ABSENT ? kt_row_integer(&rows, NAME) : mangled);
        kernel.detail = kt_intake_detail(&nsight->intake, (kt_fields){fields, KT_COUNT(fields)});
        add_operation(nsight, &rows, kernel);
    }
}

/* By ENUM_CUDA_MEMCPY_OPER. An array is memory on the device. */
static const char *const copy_kinds[] = {"",     "HtoD", "DtoH", "HtoD", "DtoH", "DtoD", "DtoD",
                                         "DtoD", "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "PtoP"};

/* The kinds from this one on are pages of unified memory, which the driver moves with no call. */
#define FIRST_MIGRATION 11

static void read_copies(kt_nsight *nsight)
{
    enum {
        BYTES = OWN,
        KIND,
        SOURCE,
        DESTINATION,
        CAUSE
    };
    for (kt_rows rows = kt_select_integers(&nsight->database, "CUPTI_ACTIVITY_KIND_MEMCPY",
                                           COMMON_COLUMNS "bytes copyKind ?srcKind ?dstKind ?migrationCause");
         kt_next_row(&rows);) {
        uint64_t kind = (uint64_t)kt_row_integer(&rows, KIND);
        const char *way = copy_kinds[kind < KT_COUNT(copy_kinds) ? kind : 0];
        int64_t source = kt_row_integer(&rows, SOURCE);
        bool has_host_side = kind < FIRST_MIGRATION && strchr(way, 'H') && source != KT_ABSENT;
        bool is_pageable = has_host_side && (source == PAGEABLE || kt_row_integer(&rows, DESTINATION) == PAGEABLE);
        const char *cause =
            *way && kind >= FIRST_MIGRATION ? kt_name_migration_cause(kt_row_integer(&rows, CAUSE)) : NULL;
        char name[32];
        kt_format(name, sizeof name, "%s%s%s%s", cause ? "Page migration" : "Memcpy", *way ? " " : "", way,
                  is_pageable ? " (pageable)" : "");
        kt_event copy = {.kind = KT_EVENT_COPY, .name = kt_intake_string(&nsight->intake, name)};
        copy.detail = kt_intake_detail(&nsight->intake,
                                       KT_FIELDS(KT_INTEGER_FIELD(BYTES, kt_row_integer(&rows, BYTES)),
                                                 KT_TEXT_FIELD(DIRECTION, kt_direction_of(way)),
                                                 KT_INTEGER_FIELD(PAGEABLE, has_host_side ? is_pageable : KT_ABSENT),
                                                 KT_TEXT_FIELD(MIGRATION, cause), graph_field(&rows)));
        add_operation(nsight, &rows, copy);
    }
}

static void read_fills(kt_nsight *nsight)
{
    for (kt_rows rows = kt_select(&nsight->database, "CUPTI_ACTIVITY_KIND_MEMSET", COMMON_COLUMNS "bytes", NULL);
         kt_next_row(&rows);) {
        kt_event fill = {.kind = KT_EVENT_FILL, .name = kt_intake_string(&nsight->intake, "Memset")};
        fill.detail = kt_intake_detail(
            &nsight->intake, KT_FIELDS(KT_INTEGER_FIELD(BYTES, kt_row_integer(&rows, OWN)), graph_field(&rows)));
        add_operation(nsight, &rows, fill);
    }
}

/* By default, nsys times each launch of a graph as a whole. */
static void read_graphs(kt_nsight *nsight)
{
    kt_intake *intake = &nsight->intake;
    bool has_any = false;
    for (kt_rows rows = kt_select(&nsight->database, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", COMMON_COLUMNS "graphId", NULL);
         kt_next_row(&rows); has_any = true) {
        char name[48];
        kt_format(name, sizeof name, "CUDA graph %" PRId64, kt_row_integer(&rows, OWN));
        kt_event graph = {.kind = KT_EVENT_BATCH, .name = kt_intake_string(intake, name)};
        graph.detail = kt_intake_detail(intake, KT_FIELDS(KT_INTEGER_FIELD(GRAPH, 1)));
        add_operation(nsight, &rows, graph);
    }
    if (has_any)
        kt_intake_note(intake, false,
                       "Each launch of a CUDA graph was timed as a whole, with its gaps. `nsys profile "
                       "--cuda-graph-trace=node` records its kernels.");
}

static void read_memory(kt_nsight *nsight)
{
    enum {
        TIME,
        OWNER,
        ORDINAL,
        ADDRESS,
        BYTES,
        KIND,
        IS_FREE
    };
    kt_intake *intake = &nsight->intake;
    for (kt_rows rows = kt_select(&nsight->database, "CUDA_GPU_MEMORY_USAGE_EVENTS",
                                  "start globalPid deviceId address bytes memKind memoryOperationType", NULL);
         kt_next_row(&rows);) {
        int64_t kind = kt_row_integer(&rows, KIND);
        const char *memory = kind == ON_DEVICE ? "device"
                             : kind == PINNED  ? "pinned"
                             : kind == MANAGED ? "unified"
                                               : NULL;
        if (!memory)
            continue;
        kt_event mark = {.start_ns = kt_row_integer(&rows, TIME), .value = kt_row_integer(&rows, BYTES)};
        mark.detail = kt_intake_detail(intake, KT_FIELDS(KT_TEXT_FIELD(MEMORY, memory)));
        uint32_t track = kt_nsight_device_track(nsight, kt_row_integer(&rows, OWNER), kt_row_integer(&rows, ORDINAL));
        kt_memory_change change = {mark, (uint64_t)kt_row_integer(&rows, ADDRESS),
                                   .is_free = kt_row_integer(&rows, IS_FREE)};
        kt_intake_change_memory(intake, change, track);
    }
}

static void count_other_apis(kt_nsight *nsight)
{
    static const char *const tables[] = {"VULKAN_WORKLOAD", "OPENGL_WORKLOAD", "DX12_WORKLOAD"};
    for (size_t i = 0; i < KT_COUNT(tables); i++) {
        if (!kt_has_table(&nsight->database, tables[i]))
            continue;
        char reason[128];
        kt_format(reason, sizeof reason, "kerntime reads only CUDA's work from Nsight Systems, and not %s", tables[i]);
        for (kt_rows rows = kt_query(&nsight->database, "SELECT count(*) FROM %s", tables[i]); kt_next_row(&rows);)
            kt_intake_count(&nsight->intake, KT_EVENT_UNSUPPORTED, reason, kt_row_integer(&rows, 0));
    }
}

void kt_nsight_read_work(kt_nsight *nsight)
{
    read_kernels(nsight);
    read_copies(nsight);
    read_fills(nsight);
    read_graphs(nsight);
    read_memory(nsight);
    count_other_apis(nsight);
}
