/* What waited for what. A record names its call by the correlation, and only the call has the thread and the time. */
#include "import/nsight/nsight.h"

/* ENUM_CUPTI_STREAM_TYPE */
enum {
    BLOCKING_STREAM = 1,
    LEGACY_STREAM = 3
};

void kt_nsight_read_streams(kt_nsight *nsight)
{
    for (kt_rows rows = kt_select(&nsight->database, "TARGET_INFO_CUDA_STREAM", "processId streamId ?flag", NULL);
         kt_next_row(&rows);) {
        uint64_t key = kt_pair_key((uint64_t)kt_row_integer(&rows, 0), kt_row_integer(&rows, 1));
        if (kt_row_integer(&rows, 2) > 0)
            kt_intake_keep(&nsight->intake, kt_map_put(&nsight->stream_flags, key, (uint64_t)kt_row_integer(&rows, 2)));
    }
}

/* CUPTI writes all ones in a field that does not apply. That tells the kinds of wait apart in every version. */
static bool applies(int64_t id)
{
    return id >= 0 && id < UINT32_MAX;
}

static void read_table(kt_nsight *nsight, const char *table, bool is_record)
{
    enum {
        PROCESS,
        DEVICE,
        STREAM,
        CORRELATION,
        EVENT
    };
    kt_intake *intake = &nsight->intake;
    for (kt_rows rows = kt_select(&nsight->database, table, "globalPid deviceId streamId correlationId eventId", NULL);
         kt_next_row(&rows);) {
        int64_t process = kt_row_integer(&rows, PROCESS);
        int64_t stream = kt_row_integer(&rows, STREAM);
        int64_t event = kt_row_integer(&rows, EVENT);
        kt_ordering ordering = {.event = applies(event) ? (uint32_t)event + 1 : 0, .is_record = is_record};
        if (applies(stream))
            ordering.stream = kt_nsight_stream(nsight, process, kt_row_integer(&rows, DEVICE), stream);
        uint32_t link = kt_intake_link(intake, kt_nsight_process(nsight, process), kt_row_integer(&rows, CORRELATION));
        if (link && (ordering.stream || ordering.event))
            kt_intake_keep(intake, kt_array_push(&nsight->orderings, ordering) &&
                                       kt_map_put(&nsight->ordering_of, link, nsight->orderings.count));
    }
}

/* The analysis infers the order between streams only in a trace with no signals, so it gets all of them or none. */
void kt_nsight_read_orderings(kt_nsight *nsight)
{
    unsigned implicit = 1U << BLOCKING_STREAM | 1U << LEGACY_STREAM;
    if ((nsight->used_streams & implicit) == implicit)
        return;
    read_table(nsight, "CUPTI_ACTIVITY_KIND_CUDA_EVENT", true);
    bool has_records = nsight->orderings.count;
    read_table(nsight, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", false);
    KT_EACH(ordering, &nsight->orderings) {
        if (has_records || !ordering->event || !ordering->stream)
            continue;
        kt_map_clear(&nsight->ordering_of);
        kt_intake_note(&nsight->intake, false,
                       "Streams wait for events that were not traced. `nsys profile --cuda-event-trace=true` records "
                       "which work each wait is for.");
        return;
    }
}

void kt_nsight_add_edges(kt_nsight *nsight, const kt_event *call, uint32_t thread)
{
    uint64_t place = kt_map_take(&nsight->ordering_of, call->link);
    if (!place)
        return;
    kt_ordering ordering = nsight->orderings.items[place - 1];
    kt_event signal = {.kind = KT_EVENT_SIGNAL, .start_ns = call->start_ns, .name = call->name};
    signal.value = ordering.event ? ordering.event : (INT64_C(1) << 32) + call->link;
    kt_event wait = signal;
    wait.kind = KT_EVENT_WAIT;
    if (ordering.stream && (ordering.is_record || !ordering.event))
        kt_intake_add(&nsight->intake, signal, ordering.stream);
    if (ordering.is_record)
        return;
    bool holds_stream = ordering.stream && ordering.event;
    wait.start_ns = holds_stream ? call->start_ns : KT_MAX(call->start_ns, call->end_ns - 1);
    kt_intake_add(&nsight->intake, wait, holds_stream ? ordering.stream : thread);
}
