/* What the host waited for: the work that the trace names, or else the work that finished in time. */
#include "analysis/graph/builder.h"

/* Fewer polls than this, taking less than the time below, are a look and not a wait. */
#define FEWEST_POLLS 3
#define SHORTEST_POLLING_NS (20 * KT_MICROSECOND)

/* A wait that outlasts its work by this much is a wait for something else. */
#define LONGEST_WAKE_NS KT_MILLISECOND

typedef struct waiting {
    kt_builder *builder;
    kt_lane_state *lane;
    kt_range range;  /* of the call */
    int64_t free_ns; /* when the last of its edges so far let it return */
} waiting;

static void await(waiting *waiting, uint32_t node, kt_edge_kind kind, int64_t lag_ns)
{
    if (!node)
        return;
    kt_add_edge(waiting->builder->graph, node, kind, lag_ns);
    waiting->free_ns = KT_MAX(waiting->free_ns, kt_end_of_node(waiting->builder, node) + lag_ns);
}

/* The lane's recorded waits that lie in a range. Earlier ones are passed over for good. */
static kt_awaited_list recorded_in(kt_lane_state *lane, kt_range range)
{
    const kt_awaited_list *all = &lane->awaited;
    while (lane->awaited_passed < all->count && all->items[lane->awaited_passed].time_ns < range.start_ns)
        lane->awaited_passed++;
    size_t first = lane->awaited_passed;
    while (lane->awaited_passed < all->count && all->items[lane->awaited_passed].time_ns < range.end_ns)
        lane->awaited_passed++;
    return (kt_awaited_list){.items = all->count ? all->items + first : NULL, .count = lane->awaited_passed - first};
}

static uint32_t node_of(const kt_builder *builder, const kt_awaited *awaited)
{
    return awaited->work == KT_NONE ? 0 : builder->graph->work_nodes[awaited->work];
}

static uint32_t last_to_finish(const waiting *waiting)
{
    const kt_builder *builder = waiting->builder;
    uint32_t process = builder->trace->tracks.items[kt_track_of_lane(builder, waiting->lane)].process;
    uint32_t node = kt_last_finished(builder, &builder->active_queues[process], waiting->range.end_ns);
    return node && kt_end_of_node(builder, node) > waiting->range.start_ns ? node : 0;
}

/* The latest work on a queue that a wait can have been for. The GPU's clock may put its end just after the return. */
static uint32_t awaited_on(const waiting *waiting, uint32_t track)
{
    const kt_builder *builder = waiting->builder;
    uint32_t node = kt_finished_on(builder, track, waiting->range.end_ns + KT_SKEW_NS);
    const kt_node *work = &builder->graph->nodes.items[node];
    bool is_later = node && builder->trace->gpu.items[work->event].link > waiting->lane->wait.call + 1 &&
                    work->range.end_ns > waiting->range.end_ns;
    return is_later ? kt_finished_on(builder, track, waiting->range.end_ns) : node;
}

static void await_all(waiting *waiting, const kt_awaited_list *recorded)
{
    KT_EACH(awaited, recorded)
        await(waiting, node_of(waiting->builder, awaited), KT_EDGE_WAIT, 0);
    for (size_t i = 0; !recorded->count && i < waiting->lane->queues.count; i++)
        await(waiting, awaited_on(waiting, waiting->lane->queues.items[i]), KT_EDGE_WAIT, 0);
    uint32_t last = waiting->range.end_ns - waiting->free_ns > KT_BRIEF_NS ? last_to_finish(waiting) : 0;
    if (last && kt_end_of_node(waiting->builder, last) > waiting->free_ns)
        await(waiting, last, KT_EDGE_WAIT, 0);
}

static void await_own_work(waiting *waiting)
{
    uint32_t node = waiting->builder->graph->work_nodes[*kt_array_last(&waiting->lane->launches)];
    if (node)
        await(waiting, node, KT_EDGE_WAIT, KT_MIN(waiting->range.end_ns - kt_end_of_node(waiting->builder, node), 0));
}

/* What a run of polls waited for: work that finished during it, and that a poll names or that emptied its queue. */
static uint32_t polled_for(const waiting *waiting, const kt_awaited_list *recorded)
{
    const kt_builder *builder = waiting->builder;
    const kt_lane_state *lane = waiting->lane;
    if (lane->wait.polls < FEWEST_POLLS && kt_length(waiting->range) < (int64_t)lane->wait.polls * SHORTEST_POLLING_NS)
        return 0;
    uint32_t node = recorded->count ? node_of(builder, kt_array_last(recorded)) : last_to_finish(waiting);
    if (!node || kt_end_of_node(builder, node) <= waiting->range.start_ns)
        return 0;
    const kt_queue_state *queue = &builder->queues[builder->graph->nodes.items[node].track];
    bool has_more =
        queue->last != node || (queue->added < queue->work.count &&
                                builder->trace->gpu.items[queue->work.items[queue->added]].link <= lane->wait.call);
    return recorded->count || !has_more || kt_length(waiting->range) > builder->dispatch_ns ? node : 0;
}

/* Under vsync a long wait is for the display, which comes round a refresh after the last one did. */
static void await_display(waiting *waiting, kt_node *node)
{
    const kt_builder *builder = waiting->builder;
    kt_lane_state *lane = waiting->lane;
    node->cause = KT_CAUSE_PRESENT;
    if (lane->vsync_node) {
        int64_t since_ns = waiting->range.end_ns - kt_end_of_node(builder, lane->vsync_node);
        await(waiting, lane->vsync_node, KT_EDGE_VSYNC, KT_MIN(since_ns, builder->timeline->usual_frame_ns));
    }
    lane->vsync_node = (uint32_t)builder->graph->nodes.count;
}

static void add_wait(waiting *waiting, kt_node node)
{
    kt_builder *builder = waiting->builder;
    if (waiting->range.end_ns - waiting->free_ns > LONGEST_WAKE_NS) {
        if (builder->timeline->refresh_rate && (node.cause == KT_CAUSE_SYNC || node.cause == KT_CAUSE_PRESENT))
            await_display(waiting, &node);
        else if (node.cause == KT_CAUSE_SYNC && builder->timeline->devices.count > 1)
            node.cause = KT_CAUSE_DEPENDENCY;
    }
    if (builder->model->host[node.event].is_compiling)
        node.cause = KT_CAUSE_COMPILATION;
    node.range = (kt_range){KT_MIN(waiting->free_ns, waiting->range.end_ns), waiting->range.end_ns};
    kt_extend_lane(builder, waiting->lane, node);
}

static void close_polling(waiting *waiting, uint32_t call, const kt_awaited_list *recorded)
{
    kt_builder *builder = waiting->builder;
    kt_lane_state *lane = waiting->lane;
    uint32_t work = polled_for(waiting, recorded);
    lane->wait.kind = KT_NO_WAIT;
    if (!work)
        return;
    kt_add_host_code(builder, lane, waiting->range.start_ns, call);
    kt_node node = kt_next_node(builder, KT_ROLE_WAIT, kt_track_of_lane(builder, lane), call);
    node.cause = KT_CAUSE_SYNC;
    kt_add_edge(builder->graph, lane->node, KT_EDGE_THREAD, 0);
    await(waiting, work, KT_EDGE_WAIT, 0);
    lane->call = call;
    add_wait(waiting, node);
}

void kt_close_wait(kt_builder *builder, kt_lane_state *lane)
{
    kt_open_wait wait = lane->wait;
    if (!wait.kind)
        return;
    kt_range range = {KT_MAX(wait.range.start_ns, lane->now_ns), KT_MAX(wait.range.end_ns, lane->now_ns)};
    waiting waiting = {builder, lane, range, range.start_ns};
    kt_awaited_list recorded = recorded_in(lane, (kt_range){wait.range.start_ns, wait.range.end_ns + 1});
    if (wait.kind == KT_WAIT_POLLING) {
        close_polling(&waiting, wait.call, &recorded);
        return;
    }
    kt_node node = kt_next_node(builder, KT_ROLE_WAIT, kt_track_of_lane(builder, lane), wait.call);
    node.cause = builder->model->host[wait.call].cause;
    kt_add_edge(builder->graph, lane->node, KT_EDGE_THREAD, 0);
    if (wait.kind == KT_WAIT_ALWAYS)
        await_all(&waiting, &recorded);
    else if (wait.kind == KT_WAIT_OWN_WORK)
        await_own_work(&waiting);
    else
        await(&waiting, last_to_finish(&waiting), wait.kind == KT_WAIT_FOR_ROOM ? KT_EDGE_DEPTH : KT_EDGE_WAIT, 0);
    add_wait(&waiting, node);
    lane->wait.kind = KT_NO_WAIT;
}
