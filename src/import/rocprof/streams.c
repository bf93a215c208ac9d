/* What waited for what, from the arguments of HIP's calls, which rocprofv3 records from ROCm 7. They name a stream by
 * its address, and only a launch shows which queue that is. */
#include "import/names.h"
#include "import/rocprof/rocprof.h"

#include <stdlib.h>

static int by_start(const void *a, const void *b)
{
    const kt_stream_call *left = a;
    const kt_stream_call *right = b;
    return (left->call.start_ns > right->call.start_ns) - (left->call.start_ns < right->call.start_ns);
}

/* The null stream is that of the thread's device, so the thread's own last use of a stream comes first. */
static uint64_t key_of(const kt_stream_call *use, bool is_threads_own)
{
    return kt_hash_mix(use->stream, is_threads_own ? use->call.track : 0);
}

static bool learn_queue(kt_rocprof *rocprof, kt_map *queues, const kt_stream_call *use)
{
    uint64_t queue = use->stream ? kt_map_get(&rocprof->queue_of, use->call.link) : 0;
    if (queue)
        kt_intake_keep(rocprof->intake,
                       kt_map_put(queues, key_of(use, true), queue) && kt_map_put(queues, key_of(use, false), queue));
    return queue;
}

static void add_edge(kt_intake *intake, kt_event_kind kind, const kt_stream_call *use, uint32_t queue, uint64_t number)
{
    kt_event mark = {.kind = kind & (KT_EVENT_KIND_LIMIT - 1), .name = use->call.name, .value = (int64_t)(number >> 1)};
    mark.start_ns = queue ? use->call.start_ns : KT_MAX(use->call.start_ns, use->call.end_ns - 1);
    kt_intake_add(intake, mark, queue ? queue : use->call.track);
}

static void add_edges_of(kt_intake *intake, const kt_stream_call *use, uint32_t queue)
{
    const char *name = kt_event_name(intake->trace, &use->call);
    if (kt_starts_with(name, "hipEventSynchronize")) {
        add_edge(intake, KT_EVENT_WAIT, use, 0, use->event);
    } else if (queue && kt_starts_with(name, "hipEventRecord")) {
        add_edge(intake, KT_EVENT_SIGNAL, use, queue, use->event);
    } else if (queue && kt_starts_with(name, "hipStreamWaitEvent")) {
        add_edge(intake, KT_EVENT_WAIT, use, queue, use->event);
    } else if (queue && kt_starts_with(name, "hipStreamSynchronize")) {
        add_edge(intake, KT_EVENT_SIGNAL, use, queue, use->stream);
        add_edge(intake, KT_EVENT_WAIT, use, 0, use->stream);
    }
}

void kt_rocprof_add_edges(kt_rocprof *rocprof)
{
    if (!rocprof->stream_calls.count)
        return;
    qsort(rocprof->stream_calls.items, rocprof->stream_calls.count, sizeof(kt_stream_call), by_start);
    kt_map queues = {0};
    for (size_t i = rocprof->stream_calls.count; i--;) /* a stream may be told to wait before its first launch */
        learn_queue(rocprof, &queues, &rocprof->stream_calls.items[i]);
    KT_EACH(use, &rocprof->stream_calls) {
        uint64_t queue = kt_map_get(&queues, key_of(use, true));
        if (!learn_queue(rocprof, &queues, use))
            add_edges_of(rocprof->intake, use, (uint32_t)(queue ? queue : kt_map_get(&queues, key_of(use, false))));
    }
    kt_map_free(&queues);
}
