/* The nodes of calls, and which calls may have blocked. */
#include "analysis/graph/builder.h"

/* A launch can block once this many are pending, and CUDA's queue holds about the second number. */
#define DEEP_QUEUE 128
#define QUEUE_CAPACITY 1024

/* One launch in this many gets the edge that keeps the host from running further ahead than that. */
#define DEPTH_EDGE_STRIDE 32

/* Polls further apart than this are not one loop. */
#define POLL_INTERVAL_NS (2 * KT_MILLISECOND)

static void add_poll(kt_builder *builder, kt_lane_state *lane, uint32_t call)
{
    kt_range range = kt_range_of(&builder->trace->host.items[call]);
    if (lane->wait.kind == KT_WAIT_POLLING && range.start_ns - lane->wait.range.end_ns <= POLL_INTERVAL_NS) {
        lane->wait.range.end_ns = KT_MAX(lane->wait.range.end_ns, range.end_ns);
        lane->wait.call = call;
        lane->wait.polls++;
        return;
    }
    kt_close_wait(builder, lane);
    lane->wait = (kt_open_wait){KT_WAIT_POLLING, call, range, 1};
}

/* The first work that a call launched, from itself or from a call inside it. */
static const kt_event *work_of(const kt_builder *builder, uint32_t call)
{
    const kt_trace *trace = builder->trace;
    const kt_event *outer = &trace->host.items[call];
    if (!builder->model->host[call].launches || outer->kind == KT_EVENT_RECORDING)
        return NULL;
    for (const kt_event *inner = outer; inner < trace->host.items + trace->host.count; inner++) {
        if (inner->start_ns > outer->end_ns || inner - outer > KT_RECENT_QUEUES)
            break;
        if (inner->link && inner->track == outer->track && kt_is_call(inner->kind))
            return kt_first_launched_by(trace, inner);
    }
    return NULL;
}

/* A staged upload returns a little before its copy ends. A launch blocks only where the program or driver says so,
 * and short work can finish during any slow call, so that takes more evidence. */
static bool waits_for_own_work(kt_cause cause, kt_range call, const kt_event *work)
{
    if (cause == KT_CAUSE_COPY || cause == KT_CAUSE_SYNC)
        return call.end_ns >= kt_middle(kt_range_of(work));
    return kt_event_duration_ns(work) > KT_BRIEF_NS && work->end_ns <= call.end_ns &&
           call.end_ns - work->end_ns < KT_BRIEF_NS;
}

/* A call that blocks on its own work is busy until that starts, unless the queue was. */
static int64_t end_of_entry(const kt_builder *builder, kt_range call, const kt_event *work)
{
    const kt_queue_state *queue = &builder->queues[work->track];
    const kt_event *gpu = builder->trace->gpu.items;
    bool is_busy = (queue->last && kt_end_of_node(builder, queue->last) > call.start_ns) ||
                   (queue->added < queue->work.count && &gpu[queue->work.items[queue->added]] < work);
    return is_busy ? call.start_ns : KT_MIN(work->start_ns, call.end_ns);
}

static size_t count_pending(const kt_builder *builder, kt_lane_state *lane, int64_t time_ns)
{
    const kt_event *gpu = builder->trace->gpu.items;
    while (lane->begun < lane->launches.count && gpu[lane->launches.items[lane->begun]].start_ns <= time_ns)
        lane->begun++;
    size_t pending = lane->launches.count - lane->begun;
    lane->depth_limit = KT_MAX(lane->depth_limit, KT_MAX(pending + 1, QUEUE_CAPACITY));
    return pending;
}

static void limit_depth(kt_builder *builder, kt_lane_state *lane, uint32_t call)
{
    size_t count = lane->launches.count;
    if (count % DEPTH_EDGE_STRIDE || count <= lane->depth_limit)
        return;
    uint32_t oldest = builder->graph->work_nodes[lane->launches.items[count - lane->depth_limit - 1]];
    if (!oldest || kt_end_of_node(builder, oldest) > lane->now_ns)
        return;
    kt_node node = kt_next_node(builder, KT_ROLE_WAIT, kt_track_of_lane(builder, lane), call);
    node.cause = KT_CAUSE_LAUNCH;
    node.range = (kt_range){lane->now_ns, lane->now_ns};
    kt_add_edge(builder->graph, oldest, KT_EDGE_DEPTH, 0);
    kt_add_edge(builder->graph, lane->node, KT_EDGE_THREAD, 0);
    kt_extend_lane(builder, lane, node);
}

static kt_wait_kind wait_in(const kt_builder *builder, uint32_t call, const kt_event *work, size_t pending)
{
    kt_host_facts facts = builder->model->host[call];
    kt_range range = kt_call_range(builder->model, call);
    if (work && !facts.is_joined && waits_for_own_work(facts.cause, range, work))
        return KT_WAIT_OWN_WORK;
    if (builder->trace->host.items[call].kind == KT_EVENT_SYNC_CALL || facts.waits_for_device)
        return KT_WAIT_ALWAYS;
    if (pending >= DEEP_QUEUE && kt_length(range) > 2 * builder->graph->launch_call_ns)
        return KT_WAIT_FOR_ROOM;
    bool can_hold = facts.cause == KT_CAUSE_PRESENT || facts.cause == KT_CAUSE_SYNC || facts.cause == KT_CAUSE_COPY;
    return can_hold && kt_length(range) > KT_BRIEF_NS ? KT_WAIT_IF_HELD : KT_NO_WAIT;
}

void kt_add_call(kt_builder *builder, uint32_t call)
{
    kt_lane_state *lane = kt_lane_of_call(builder, call);
    kt_host_facts facts = builder->model->host[call];
    if (facts.is_poll) {
        add_poll(builder, lane, call);
        return;
    }
    kt_range range = kt_call_range(builder->model, call);
    kt_close_wait(builder, lane);
    kt_add_host_code(builder, lane, range.start_ns, call);

    const kt_event *work = work_of(builder, call);
    size_t pending = work ? count_pending(builder, lane, range.start_ns) : 0;
    if (work) {
        limit_depth(builder, lane, call);
        lane->busy_until_ns = KT_MAX(lane->busy_until_ns, work->end_ns);
        kt_append(&lane->launches, (uint32_t)(work - builder->trace->gpu.items));
    }
    lane->wait = (kt_open_wait){wait_in(builder, call, work, pending), call, {range.start_ns, range.end_ns}, 0};
    lane->call = call;
    if (lane->wait.kind == KT_WAIT_OWN_WORK)
        range.end_ns = end_of_entry(builder, range, work);
    else if (lane->wait.kind)
        range.end_ns = range.start_ns;
    if (facts.launches || !lane->wait.kind) {
        kt_add_host_time(builder, lane, (kt_activity){call, KT_ROLE_CALL, facts.cause}, range.end_ns);
        builder->call_nodes[call] = lane->node;
    }
}
