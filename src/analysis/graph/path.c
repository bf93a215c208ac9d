#include "analysis/graph/path.h"

static bool precedes_process(const kt_node *node)
{
    return kt_is_on_host(node) && node->cause == KT_CAUSE_NO_WORK;
}

bool kt_previous_critical_leg(kt_path_walk *walk, kt_leg *leg)
{
    const kt_graph *graph = walk->graph;
    if (!kt_previous_leg(walk, leg))
        return false;
    if (leg->edge || !precedes_process(&graph->nodes.items[leg->node]))
        return true;
    for (; walk->searched + 1 < graph->nodes.count; walk->searched++) {
        const kt_node *node = kt_array_last(&graph->nodes) - walk->searched;
        if (node->role != KT_ROLE_WORK || node->range.end_ns >= leg->range.end_ns)
            continue;
        walk->node = (uint32_t)(node - graph->nodes.items);
        walk->until_ns = leg->range.start_ns = KT_MAX(node->range.end_ns, leg->range.start_ns);
        walk->is_at_lag = false;
        break;
    }
    return true;
}

int64_t kt_starting_ns(const kt_graph *graph, const kt_trace *trace, const kt_leg *leg)
{
    const kt_node *node = &graph->nodes.items[leg->node];
    if (kt_is_on_host(node) || !leg->edge->from || !trace->gpu.items[node->event].link)
        return 0;
    int64_t limit_ns = graph->latencies[trace->tracks.items[node->track].device].limit_ns;
    int64_t ready_ns = graph->nodes.items[leg->edge->from].range.end_ns;
    return KT_MIN(kt_length(leg->range), KT_MAX(limit_ns - (leg->range.start_ns - ready_ns), 0));
}

static kt_path_kind kind_of(const kt_trace *trace, const kt_node *node)
{
    if (node->role != KT_ROLE_WORK)
        return kt_is_on_host(node) && !precedes_process(node) ? KT_PATH_HOST : KT_PATH_WAITING;
    unsigned kind = trace->gpu.items[node->event].kind;
    return kind == KT_EVENT_COMMUNICATION                   ? KT_PATH_COMMUNICATION
           : kind == KT_EVENT_COPY || kind == KT_EVENT_FILL ? KT_PATH_COPY
                                                            : KT_PATH_COMPUTE;
}

kt_critical_path kt_find_critical_path(const kt_replay *replay)
{
    const kt_graph *graph = replay->graph;
    const kt_ranges *ranges = &replay->ranges;
    kt_critical_path path = {.length_ns = replay->measured_ns};
    int64_t end_ns = kt_array_last(ranges)->end_ns;
    kt_range after = {graph->nodes.items[replay->last_node].range.end_ns, end_ns};
    path.by_kind_ns[KT_PATH_HOST] = kt_ranges_overlap(ranges, after);

    kt_path_walk walk = {graph, replay->last_node, ranges->items[0].start_ns, KT_MIN(after.start_ns, end_ns),
                         .is_at_lag = false};
    for (kt_leg leg; kt_previous_critical_leg(&walk, &leg);) {
        int64_t time_ns = kt_ranges_overlap(ranges, leg.range);
        int64_t starting_ns = leg.edge ? KT_MIN(kt_starting_ns(graph, replay->trace, &leg), time_ns) : 0;
        path.by_kind_ns[KT_PATH_LAUNCH] += starting_ns;
        path.by_kind_ns[leg.edge ? KT_PATH_WAITING : kind_of(replay->trace, &graph->nodes.items[leg.node])] +=
            time_ns - starting_ns;
    }
    return path;
}
