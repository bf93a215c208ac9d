/* The calls of CUDA's runtime and driver, and the time that was spent inside them or by the profiler. */
#include "analysis/model/calls.h"
#include "base/os/format.h"
#include "import/nsight/nsight.h"

typedef struct call_name {
    uint32_t string;
    bool may_order; /* it waits, polls or records an event, and so may have a record of that */
} call_name;

/* CUPTI names a call with the release that it came in, as in "cudaMemcpy_ptds_v7000". */
static call_name name_of_call(kt_nsight *nsight, kt_map *names, int64_t id)
{
    uint64_t known = kt_map_get(names, (uint64_t)id);
    if (!known) {
        char name[256];
        kt_format(name, sizeof name, "%s", kt_nsight_text(nsight, id));
        name[strcspn(name, "_")] = '\0';
        kt_call_meaning meaning = kt_look_up_call(name);
        bool may_order =
            meaning.kind == KT_EVENT_SYNC_CALL || (meaning.traits & (KT_CALL_POLLS | KT_CALL_ORDERS_QUEUES));
        known = ((uint64_t)kt_intake_string(&nsight->intake, name) << 1 | may_order) + 1;
        kt_intake_keep(&nsight->intake, kt_map_put(names, (uint64_t)id, known));
    }
    return (call_name){(uint32_t)((known - 1) >> 1), (known - 1) & 1};
}

static void read_api(kt_nsight *nsight)
{
    enum {
        START,
        END,
        THREAD,
        CORRELATION,
        NAME,
        RESULT,
        CALLCHAIN
    };
    kt_intake *intake = &nsight->intake;
    kt_map names = {0};
    for (kt_rows rows = kt_select_integers(&nsight->database, "CUPTI_ACTIVITY_KIND_RUNTIME",
                                           "start end globalTid correlationId nameId ?returnValue ?callchainId");
         kt_next_row(&rows);) {
        uint32_t thread = kt_nsight_thread(nsight, kt_row_integer(&rows, THREAD));
        call_name name = name_of_call(nsight, &names, kt_row_integer(&rows, NAME));
        kt_event call = {.kind = KT_EVENT_OTHER_CALL,
                         .start_ns = kt_row_integer(&rows, START),
                         .end_ns = kt_row_integer(&rows, END),
                         .name = name.string,
                         .link = kt_nsight_link(nsight, thread, kt_row_integer(&rows, CORRELATION))};
        uint32_t stack = kt_nsight_stack_of_call(nsight, &call, thread, kt_row_integer(&rows, CALLCHAIN));
        call.detail = kt_intake_with_stack(intake, 0, stack);
        kt_intake_add(intake, call, thread);
        if (name.may_order && kt_event_is_sound(&call) && kt_row_integer(&rows, RESULT) <= 0)
            kt_nsight_add_edges(nsight, &call, thread);
    }
    kt_map_free(&names);
}

/* The analysis knows the costs that are the program's own by CUPTI's names. These are by ENUM_CUPTI_OVERHEAD_TYPE. */
static const char *const own_costs[] = {
    [2] = "Driver Compiler",
    [6] = "Runtime Triggered Module Loading",
    [7] = "Lazy Function Loading",
    [8] = "Command Buffer Full",
};

/* The profiler's own threads are left out, as they hold nothing up. */
static void read_overhead(kt_nsight *nsight, const char *table)
{
    enum {
        START,
        END,
        THREAD,
        NAME,
        TYPE
    };
    for (kt_rows rows = kt_select(&nsight->database, table, "start end globalTid nameId ?overheadType", NULL);
         kt_next_row(&rows);) {
        uint64_t type = (uint64_t)kt_row_integer(&rows, TYPE);
        const char *own = type < KT_COUNT(own_costs) ? own_costs[type] : NULL;
        int64_t thread = kt_row_integer(&rows, THREAD);
        if (!own && !kt_map_get(&nsight->tracks, (uint64_t)thread))
            continue;
        kt_event span = {.kind = KT_EVENT_OVERHEAD,
                         .start_ns = kt_row_integer(&rows, START),
                         .end_ns = kt_row_integer(&rows, END),
                         .name = own ? kt_intake_string(&nsight->intake, own)
                                     : kt_nsight_string(nsight, kt_row_integer(&rows, NAME))};
        kt_intake_add(&nsight->intake, span, kt_nsight_thread(nsight, thread));
    }
}

void kt_nsight_read_calls(kt_nsight *nsight)
{
    read_api(nsight);
    read_overhead(nsight, "CUPTI_ACTIVITY_KIND_OVERHEAD");
    read_overhead(nsight, "PROFILER_OVERHEAD");
}
