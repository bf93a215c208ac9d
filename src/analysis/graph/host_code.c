/* The nodes between calls, and the cause that each piece of the host's time has. docs/definitions.md has the rules. */
#include "analysis/graph/builder.h"

/* After a call that held the host up, this many launches count as refilling the queue. */
#define REFILL_LAUNCHES 8

/* An overlay's stretches beyond this many in one piece of code are taken as one, of the same length in all. */
#define MANY_STRETCHES 32

/* A thread that is woken by another's wait runs within this time. */
#define RELAY_NS (500 * KT_MICROSECOND)

static bool holds_host_up(kt_cause cause)
{
    return cause == KT_CAUSE_SYNC || cause == KT_CAUSE_COPY || cause == KT_CAUSE_ALLOCATION ||
           cause == KT_CAUSE_COMPILATION;
}

/* A call that holds the host up takes away its lead over the GPU, which then idles during the launches that follow.
 * Returns the value of `refills`. */
KT_INLINE uint32_t track_lead(const kt_builder *builder, kt_lane_state *lane, kt_activity activity, kt_range range)
{
    if (holds_host_up(activity.cause)) {
        lane->lost_lead_ns = lane->refill_launches ? 0 : lane->lost_lead_ns;
        int64_t held_ns = kt_length((kt_range){lane->now_ns, KT_MIN(range.end_ns, lane->busy_until_ns)});
        bool is_larger = activity.event != KT_NONE && builder->model->host[activity.event].cause == activity.cause &&
                         (held_ns >= lane->lost_lead_ns || activity.role == KT_ROLE_WAIT);
        lane->drainer = is_larger ? activity.event : lane->lost_lead_ns ? lane->drainer : KT_NONE;
        lane->refill_launches = 0;
        kt_accumulate(&lane->lost_lead_ns, held_ns);
        return KT_NONE;
    }
    bool is_hidden = activity.cause == KT_CAUSE_HOST && builder->waits_hide_host_code && lane->drainer != KT_NONE &&
                     builder->model->host[lane->drainer].cause == KT_CAUSE_SYNC;
    bool refills = lane->lost_lead_ns > kt_length(range) / 2 && (activity.cause == KT_CAUSE_LAUNCH || is_hidden);
    lane->refill_launches += activity.role == KT_ROLE_CALL;
    lane->lost_lead_ns = lane->refill_launches > REFILL_LAUNCHES ? 0 : KT_MAX(lane->lost_lead_ns - kt_length(range), 0);
    return refills ? lane->drainer : KT_NONE;
}

void kt_extend_lane(kt_builder *builder, kt_lane_state *lane, kt_node node)
{
    node.refills = track_lead(builder, lane, (kt_activity){node.event, node.role, node.cause}, node.range);
    lane->node = kt_add_node(builder->graph, node);
    lane->now_ns = node.range.end_ns;
}

/* It begins just as the lane's last node ends, so its one edge needs no timing. */
static void add_piece(kt_builder *builder, kt_lane_state *lane, kt_activity activity, int64_t until_ns)
{
    kt_graph *graph = builder->graph;
    kt_range range = {lane->now_ns, KT_MAX(until_ns, lane->now_ns)};
    uint32_t refills = track_lead(builder, lane, activity, range);
    uint32_t edge = (uint32_t)graph->edges.count;
    kt_add_edge(graph, lane->node, KT_EDGE_THREAD, 0);
    lane->node = (uint32_t)graph->nodes.count;
    lane->now_ns = range.end_ns;
    kt_append(&graph->nodes, (kt_node){{range.start_ns, range.end_ns},
                                       activity.event,
                                       edge,
                                       refills,
                                       kt_track_of_lane(builder, lane) & (KT_TRACK_LIMIT - 1),
                                       activity.role & 7,
                                       activity.cause & 15,
                                       false});
}

/* The next stretch of an overlay within a range; empty if there is none. */
static kt_range next_stretch(const kt_overlay *overlay, kt_range range, size_t *passed, int64_t *resume_ns)
{
    const kt_ranges *ranges = overlay->ranges;
    size_t i = kt_ranges_seek(ranges, KT_MAX(range.start_ns, *resume_ns) + 1);
    if (i == ranges->count || ranges->items[i].start_ns >= range.end_ns)
        return (kt_range){range.end_ns, range.end_ns};
    kt_range stretch = kt_clip(range, ranges->items[i]);
    size_t end = kt_ranges_seek(ranges, range.end_ns);
    if (++*passed > MANY_STRETCHES && end > i + 1) {
        stretch.end_ns += overlay->totals_ns[end - 1] - overlay->totals_ns[i];
        *resume_ns = ranges->items[end - 1].end_ns;
    }
    return stretch;
}

typedef void adder(kt_builder *builder, kt_lane_state *lane, kt_activity activity, int64_t until_ns);

static void add_overlaid(kt_builder *builder, kt_lane_state *lane, kt_activity activity, int64_t until_ns,
                         const kt_overlay *overlay, kt_cause cause, adder *add_rest)
{
    kt_activity overlaid = {activity.event, activity.role, (uint8_t)cause};
    size_t passed = 0;
    for (int64_t resume_ns = lane->now_ns; overlay->ranges->count && lane->now_ns < until_ns;) {
        kt_range stretch = next_stretch(overlay, (kt_range){lane->now_ns, until_ns}, &passed, &resume_ns);
        if (stretch.start_ns == until_ns)
            break;
        resume_ns = KT_MAX(resume_ns, stretch.end_ns);
        if (!kt_length(stretch))
            continue;
        if (stretch.start_ns > lane->now_ns)
            add_rest(builder, lane, activity, stretch.start_ns);
        add_piece(builder, lane, overlaid, stretch.end_ns);
    }
    if (lane->now_ns < until_ns || activity.role == KT_ROLE_CALL)
        add_rest(builder, lane, activity, until_ns);
}

static void add_unless_profiling(kt_builder *builder, kt_lane_state *lane, kt_activity activity, int64_t until_ns)
{
    if (builder->profiling.ranges->count)
        add_overlaid(builder, lane, activity, until_ns, &builder->profiling, KT_CAUSE_PROFILER, add_piece);
    else
        add_piece(builder, lane, activity, until_ns);
}

/* A thread that keeps launching is not held up by a compiler that runs beside it. */
void kt_add_host_time(kt_builder *builder, kt_lane_state *lane, kt_activity activity, int64_t until_ns)
{
    if (activity.event != KT_NONE && builder->model->host[activity.event].is_compiling && lane->call != KT_NONE &&
        builder->model->host[lane->call].is_compiling)
        activity.cause = KT_CAUSE_COMPILATION;
    if (until_ns - lane->now_ns > builder->dispatch_ns && !holds_host_up(activity.cause))
        add_overlaid(builder, lane, activity, until_ns, &builder->compiling, KT_CAUSE_COMPILATION,
                     add_unless_profiling);
    else
        add_unless_profiling(builder, lane, activity, until_ns);
}

/* Passes over the part of a pause in which the lane only waited for a node. */
static void skip_to(kt_builder *builder, kt_lane_state *lane, uint32_t awaited, kt_edge_kind kind, uint32_t call)
{
    kt_node node = kt_next_node(builder, KT_ROLE_CODE, kt_track_of_lane(builder, lane), call);
    node.cause = KT_CAUSE_HOST;
    node.range.start_ns = node.range.end_ns = kt_end_of_node(builder, awaited);
    kt_add_edge(builder->graph, lane->node, KT_EDGE_THREAD, 0);
    kt_add_edge(builder->graph, awaited, kind, 0);
    kt_extend_lane(builder, lane, node);
}

static bool is_relayed(const kt_builder *builder, kt_range range)
{
    size_t i = kt_seek(builder->relays.items, builder->relays.count, sizeof(int64_t), 0, range.start_ns);
    return kt_length(range) <= RELAY_NS && i < builder->relays.count && builder->relays.items[i] <= range.end_ns;
}

/* A long pause can hold a wait that no call shows: for another thread, or for the GPU if the trace sees no waits or
 * another thread did the waiting. */
static void skip_unseen_wait(kt_builder *builder, kt_lane_state *lane, int64_t until_ns, uint32_t call)
{
    uint32_t work = kt_last_finished(builder, &lane->queues, until_ns);
    int64_t finished_ns = kt_end_of_node(builder, work);
    if (work && finished_ns > lane->now_ns &&
        (!builder->sees_waits || is_relayed(builder, (kt_range){finished_ns, until_ns})))
        skip_to(builder, lane, work, KT_EDGE_WAIT, call);
    if (!lane->followed)
        return;
    kt_lane_state *leader = &builder->lanes[lane->followed];
    if (leader->wait.range.end_ns <= until_ns && leader->wait.kind != KT_WAIT_POLLING)
        kt_close_wait(builder, leader);
    uint32_t cue = leader->node;
    for (int back = 0; back < 2 && cue && kt_end_of_node(builder, cue) > until_ns; back++)
        cue = kt_critical_edge_of(builder->graph, &builder->graph->nodes.items[cue])->from;
    if (kt_end_of_node(builder, cue) > lane->now_ns && kt_end_of_node(builder, cue) <= until_ns)
        skip_to(builder, lane, cue, KT_EDGE_THREAD, call);
}

/* A call with the code that would go if it did: a wait's operator, such as aten::item, or the allocator's own. */
static kt_range reach_of(const kt_builder *builder, uint32_t call)
{
    const kt_model *model = builder->model;
    kt_cause cause = model->host[call].cause;
    uint32_t outer = call;
    if (cause != KT_CAUSE_SYNC && cause != KT_CAUSE_ALLOCATION)
        return kt_call_range(model, call);
    while (model->parents[outer] != KT_NONE && model->host[model->parents[outer]].is_operator &&
           (cause == KT_CAUSE_SYNC || outer == call))
        outer = model->parents[outer];
    return kt_range_of(&builder->trace->host.items[outer]);
}

static void add_part(kt_builder *builder, kt_lane_state *lane, kt_cause cause, uint32_t call, int64_t until_ns)
{
    if (until_ns > lane->now_ns)
        kt_add_host_time(builder, lane, (kt_activity){call, KT_ROLE_CODE, (uint8_t)cause}, until_ns);
}

/* Whether the code between two calls only gets from the first half of one thing to the second. */
static bool is_joined(const kt_builder *builder, uint32_t previous, uint32_t call)
{
    const kt_host_facts *facts = builder->model->host;
    return facts[previous].is_joined || (facts[call].cause == KT_CAUSE_COPY && !facts[call].launches) ||
           (facts[previous].cause == KT_CAUSE_ALLOCATION && facts[call].cause == KT_CAUSE_ALLOCATION);
}

void kt_add_host_code(kt_builder *builder, kt_lane_state *lane, int64_t until_ns, uint32_t call)
{
    int64_t length_ns = until_ns - lane->now_ns;
    bool is_direct = length_ns <= builder->dispatch_ns;
    kt_cause cause =
        length_ns <= KT_BRIEF_NS || (is_direct && builder->has_short_work) ? KT_CAUSE_LAUNCH : KT_CAUSE_HOST;
    if (!is_direct)
        skip_unseen_wait(builder, lane, until_ns, call);
    /* A compiler that runs on the host shows only when its module is loaded. */
    if (call != KT_NONE && builder->trace->host.items[call].kind == KT_EVENT_MODULE_LOAD_CALL)
        cause = KT_CAUSE_COMPILATION;
    if (is_direct && lane->call != KT_NONE && call != KT_NONE) {
        kt_cause next_cause = builder->model->host[call].cause;
        int64_t entered_ns = is_joined(builder, lane->call, call) ? lane->now_ns : reach_of(builder, call).start_ns;
        if (holds_host_up(builder->model->host[lane->call].cause))
            add_part(builder, lane, builder->model->host[lane->call].cause, lane->call,
                     KT_MIN(reach_of(builder, lane->call).end_ns, until_ns));
        add_part(builder, lane, cause, call, KT_MIN(entered_ns, until_ns));
        cause = next_cause;
    }
    add_part(builder, lane, cause, call, until_ns);
}
