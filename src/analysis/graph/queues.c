/* The nodes of GPU work, and what each waited for. */
#include "analysis/graph/builder.h"

#include <math.h>

/* How far back among the arrivals a collective's other ranks are looked for. */
#define MOST_PEERS 64

void kt_note_queue(kt_recent_queues *queues, uint32_t track)
{
    size_t at = 0;
    while (at < queues->count && queues->items[at] != track)
        at++;
    queues->count += at == queues->count && at < KT_RECENT_QUEUES;
    for (at = KT_MIN(at, KT_RECENT_QUEUES - 1); at; at--)
        queues->items[at] = queues->items[at - 1];
    queues->items[0] = track;
}

uint32_t kt_finished_on(const kt_builder *builder, uint32_t track, int64_t time_ns)
{
    const kt_queue_state *queue = &builder->queues[track];
    if (!queue->last || kt_end_of_node(builder, queue->last) <= time_ns)
        return queue->last;
    size_t low = 0;
    for (size_t high = queue->added; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (builder->trace->gpu.items[queue->work.items[middle]].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? builder->graph->work_nodes[queue->work.items[low - 1]] : 0;
}

uint32_t kt_last_finished(const kt_builder *builder, const kt_recent_queues *queues, int64_t time_ns)
{
    uint32_t last = 0;
    KT_EACH(track, queues) {
        uint32_t node = kt_finished_on(builder, *track, time_ns);
        last = node && (!last || kt_end_of_node(builder, node) > kt_end_of_node(builder, last)) ? node : last;
    }
    return last;
}

static const kt_latencies *latencies_of(const kt_builder *builder, const kt_event *work)
{
    return &builder->graph->latencies[kt_device_of(builder->timeline, work)->summary.device];
}

/* When the edges that a node has so far would usually let it start. */
static int64_t ready_ns(const kt_builder *builder, uint32_t first_edge)
{
    int64_t latest_ns = -KT_TIME_LIMIT_NS;
    for (size_t i = first_edge; i < builder->graph->edges.count; i++) {
        const kt_edge *edge = &builder->graph->edges.items[i];
        latest_ns = KT_MAX(latest_ns, kt_end_of_node(builder, edge->from) + edge->lag_ns);
    }
    return latest_ns;
}

/* With no recorded edges, work may have waited for anything that its thread launched earlier and that finished. */
static void assume_order(kt_builder *builder, const kt_event *work, const kt_lane_state *lane)
{
    KT_EACH(track, &lane->queues) {
        uint32_t node = *track == work->track ? 0 : kt_finished_on(builder, *track, work->start_ns);
        uint32_t before = builder->queues[work->track].last;
        if (!node || (before && kt_end_of_node(builder, node) <= builder->graph->nodes.items[before].range.start_ns))
            continue;
        if (builder->trace->gpu.items[builder->graph->nodes.items[node].event].link <= work->link) {
            kt_add_edge(builder->graph, node, KT_EDGE_SIGNAL, latencies_of(builder, work)->queued_ns);
            builder->graph->has_inferred_edges = true;
        }
    }
}

/* Work that started late, and just as other work finished, was waiting for that work or for the room that it took.
 * Failing that, work with no known launch follows the thread that usually launches. */
static void explain_delay(kt_builder *builder, const kt_event *work, uint32_t first_edge)
{
    const kt_latencies *latencies = latencies_of(builder, work);
    uint32_t process = kt_event_track(builder->trace, work)->process;
    int64_t late_ns = work->start_ns - ready_ns(builder, first_edge);
    if (late_ns <= KT_SKEW_NS)
        return;
    uint32_t other = kt_last_finished(builder, &builder->active_queues[process], work->start_ns);
    int64_t since_ns = work->start_ns - kt_end_of_node(builder, other);
    uint32_t host = builder->lanes[builder->graph->main_lanes[process]].node;
    if (other && since_ns < late_ns - KT_SKEW_NS && since_ns <= latencies->limit_ns)
        kt_add_edge(builder->graph, other, KT_EDGE_SIGNAL, latencies->queued_ns);
    else if (!work->link && host && kt_end_of_node(builder, host) <= work->start_ns)
        kt_add_edge(builder->graph, host, KT_EDGE_LAUNCH, latencies->launch_ns);
}

static void add_edges(kt_builder *builder, uint32_t place)
{
    kt_graph *graph = builder->graph;
    uint32_t first_edge = (uint32_t)graph->edges.count;
    const kt_event *work = &builder->trace->gpu.items[place];
    const kt_latencies *latencies = latencies_of(builder, work);
    uint32_t launch = kt_launch_place(builder->model, work);
    if (builder->queues[work->track].last)
        kt_add_edge(graph, builder->queues[work->track].last, KT_EDGE_QUEUE, latencies->queued_ns);
    if (launch != KT_NONE && builder->call_nodes[launch]) {
        /* Threads that share a lane can be in calls at once, which pushes the later one's node back. */
        int64_t pushed_ns = graph->nodes.items[builder->call_nodes[launch]].range.start_ns -
                            KT_MAX(kt_call_range(builder->model, launch).start_ns, work->start_ns);
        bool is_pushed = pushed_ns > 0 && kt_call_range(builder->model, launch).start_ns <= work->start_ns;
        kt_add_edge(graph, builder->call_nodes[launch], KT_EDGE_LAUNCH,
                    is_pushed ? work->start_ns - kt_end_of_node(builder, builder->call_nodes[launch])
                              : latencies->launch_ns);
    }
    if (builder->first_awaited) {
        for (uint32_t next = builder->first_awaited[place]; next; next = builder->awaited.items[next - 1].next)
            if (graph->work_nodes[builder->awaited.items[next - 1].work])
                kt_add_edge(graph, graph->work_nodes[builder->awaited.items[next - 1].work], KT_EDGE_SIGNAL,
                            latencies->queued_ns);
    } else if (launch != KT_NONE) {
        assume_order(builder, work, kt_lane_of_call(builder, launch));
    }
    explain_delay(builder, work, first_edge);
}

/* Kernels with a workgroup for each multiprocessor would only slow each other down if a change made them overlap.
 * Where neither the sizes nor the waits are known, none are taken to overlap unless some did. If even the device's size
 * is unknown, its copies too overlap no more than they did. */
static bool fills_device(const kt_builder *builder, const kt_event *work)
{
    const kt_device_timeline *device = kt_device_of(builder->timeline, work);
    if (device->summary.queues.count < 2)
        return false;
    const kt_tables *tables = builder->model->tables;
    double multiprocessors = kt_detail_real(tables, device->detail, KT_KEY_MULTIPROCESSORS);
    bool takes_turns = !builder->first_awaited && builder->takes_turns[device->summary.device];
    if (!kt_is_compute(work->kind))
        return work->kind == KT_EVENT_COPY && takes_turns && isnan(multiprocessors);
    double groups = kt_detail_real(tables, work->detail, KT_KEY_GROUPS_X) *
                    fmax(kt_detail_real(tables, work->detail, KT_KEY_GROUPS_Y), 1) *
                    fmax(kt_detail_real(tables, work->detail, KT_KEY_GROUPS_Z), 1);
    double share = groups / multiprocessors;
    return isnan(share) ? takes_turns : share >= 1;
}

KT_INLINE void extend_queue(kt_builder *builder, kt_node node)
{
    uint32_t track = builder->trace->gpu.items[node.event].track;
    kt_queue_state *queue = &builder->queues[track];
    uint32_t number = builder->graph->work_nodes[node.event] = kt_add_node(builder->graph, node);
    if (!queue->last || node.range.end_ns >= kt_end_of_node(builder, queue->last))
        queue->last = number;
    queue->added++;
    kt_note_queue(&builder->active_queues[builder->trace->tracks.items[track].process], track);
}

/* The ranks of one collective are on different devices, have its name and communicator, and end together. Returns how
 * far apart two ended, or INT64_MAX if they cannot be of one collective. */
static int64_t distance_ns(const kt_builder *builder, const kt_event *own, const kt_event *other)
{
    const kt_tables *tables = builder->model->tables;
    int64_t apart_ns = KT_MAX(own->end_ns - other->end_ns, other->end_ns - own->end_ns);
    int64_t together_ns = kt_length(kt_clip(kt_range_of(own), kt_range_of(other)));
    bool is_alike = own->name == other->name && together_ns > apart_ns &&
                    kt_device_of(builder->timeline, own) != kt_device_of(builder->timeline, other) &&
                    kt_detail_text(tables, own->detail, KT_KEY_COMMUNICATOR) ==
                        kt_detail_text(tables, other->detail, KT_KEY_COMMUNICATOR);
    return is_alike ? apart_ns : INT64_MAX;
}

typedef struct peer {
    uint32_t arrival, device;
    int64_t distance_ns;
} peer;

/* The closest on each other device. Returns their count. */
static size_t find_peers(const kt_builder *builder, const kt_event *own, peer *peers)
{
    const kt_places *arrivals = &builder->arrivals;
    size_t count = 0;
    for (size_t i = arrivals->count - KT_MIN(arrivals->count, MOST_PEERS); i < arrivals->count; i++) {
        const kt_event *other = &builder->trace->gpu.items[builder->graph->nodes.items[arrivals->items[i]].event];
        peer found = {arrivals->items[i], kt_event_track(builder->trace, other)->device,
                      distance_ns(builder, own, other)};
        if (found.distance_ns == INT64_MAX)
            continue;
        size_t known = 0;
        while (known < count && peers[known].device != found.device)
            known++;
        if (known == count || found.distance_ns < peers[known].distance_ns)
            peers[known] = found;
        count += known == count;
    }
    return count;
}

/* A collective's own time runs from the arrival of its last rank. */
static void complete_collective(kt_builder *builder, size_t position)
{
    uint32_t *arrivals = builder->arrivals.items;
    uint32_t arrival = arrivals[position];
    arrivals[position] = arrivals[builder->completed];
    arrivals[builder->completed++] = arrival;

    const kt_event *gpu = builder->trace->gpu.items;
    uint32_t place = builder->graph->nodes.items[arrival].event;
    kt_node node = kt_next_node(builder, KT_ROLE_WORK, gpu[place].track, place);
    node.range = kt_range_of(&gpu[place]);
    kt_add_edge(builder->graph, arrival, KT_EDGE_QUEUE, 0);
    peer peers[MOST_PEERS];
    for (size_t i = find_peers(builder, &gpu[place], peers); i--;) {
        kt_add_edge(builder->graph, peers[i].arrival, KT_EDGE_COLLECTIVE, 0);
        node.range.start_ns = KT_MAX(node.range.start_ns, kt_end_of_node(builder, peers[i].arrival));
    }
    extend_queue(builder, node);
}

/* Completes those that have ended, and the one that holds up a queue. */
static void complete(kt_builder *builder, int64_t until_ns, uint32_t track)
{
    for (size_t i = builder->completed; i < builder->arrivals.count; i++) {
        const kt_node *arrival = &builder->graph->nodes.items[builder->arrivals.items[i]];
        if (arrival->track == track || builder->trace->gpu.items[arrival->event].end_ns - KT_SKEW_NS <= until_ns ||
            builder->arrivals.count - builder->completed > MOST_PEERS)
            complete_collective(builder, i);
    }
}

void kt_complete_collectives(kt_builder *builder, int64_t until_ns)
{
    complete(builder, until_ns, 0);
}

void kt_add_work(kt_builder *builder, uint32_t place)
{
    const kt_event *work = &builder->trace->gpu.items[place];
    complete(builder, work->start_ns, work->track);
    bool has_peers = builder->has_peers && work->kind == KT_EVENT_COMMUNICATION;
    kt_node node = kt_next_node(builder, has_peers ? KT_ROLE_POINT : KT_ROLE_WORK, work->track, place);
    node.range = (kt_range){work->start_ns, has_peers ? work->start_ns : work->end_ns};
    node.fills_device = fills_device(builder, work);
    add_edges(builder, place);
    if (work->link) {
        kt_lane_state *lane = kt_lane_of_call(builder, work->link - 1);
        kt_note_queue(&lane->queues, work->track);
        lane->busy_until_ns = KT_MAX(lane->busy_until_ns, work->end_ns);
    }
    if (has_peers)
        kt_append(&builder->arrivals, kt_add_node(builder->graph, node));
    else
        extend_queue(builder, node);
}
