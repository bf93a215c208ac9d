/* What a timeline needs to show the replay: where the critical path runs, and where the first nodes of the steady state
 * would lie after a fix. */
#include "analysis/findings/stages.h"
#include "analysis/graph/path.h"

enum {
    MOST_LEGS = 8192,
    MOST_NODES = 16384,
    MOST_SINGLE_FIXES = 3,
};

typedef KT_ARRAY(kt_track_range) track_ranges;

/* Legs that follow one another on a track become one. The earliest are kept. */
static void trace_path(kt_workspace *workspace, const kt_replay *replay, kt_preview *preview)
{
    const kt_graph *graph = replay->graph;
    track_ranges legs = {.allocator = &workspace->allocator};
    int64_t end_ns = KT_MIN(graph->nodes.items[replay->last_node].range.end_ns, kt_array_last(&replay->ranges)->end_ns);
    kt_path_walk walk = {graph, replay->last_node, replay->ranges.items[0].start_ns, end_ns, .is_at_lag = false};
    for (kt_leg leg; kt_previous_critical_leg(&walk, &leg) && leg.node;) {
        uint32_t track = graph->nodes.items[leg.node].track;
        if (legs.count && kt_array_last(&legs)->track == track)
            kt_array_last(&legs)->range.start_ns = leg.range.start_ns;
        else
            kt_append(&legs, (kt_track_range){leg.range, track});
    }
    preview->path.count = KT_MIN(legs.count, MOST_LEGS);
    preview->path.items = kt_keep(workspace, preview->path.count, sizeof(kt_track_range));
    for (size_t i = 0; i < preview->path.count; i++)
        preview->path.items[i] = legs.items[legs.count - 1 - i];
    kt_array_free(&legs);
}

/* The graph's order is nearly that of time, so the range ends where the first node that is left out begins. */
static kt_places choose_nodes(kt_workspace *workspace, const kt_replay *replay, kt_preview *preview)
{
    const kt_graph *graph = replay->graph;
    kt_places chosen = {.allocator = &workspace->allocator};
    kt_range range = replay->ranges.items[0];
    for (uint32_t number = 1; number < graph->nodes.count; number++) {
        const kt_node *node = &graph->nodes.items[number];
        if (!kt_length(kt_clip(node->range, range)))
            continue;
        if (chosen.count == MOST_NODES)
            range.end_ns = KT_MAX(node->range.start_ns, range.start_ns);
        else
            kt_append(&chosen, number);
    }
    size_t kept = 0;
    preview->nodes.items = kt_keep(workspace, chosen.count, sizeof(kt_track_range));
    KT_EACH(number, &chosen) {
        const kt_node *node = &graph->nodes.items[*number];
        if (node->range.start_ns < range.end_ns) {
            preview->nodes.items[kept] = (kt_track_range){kt_clip(node->range, replay->ranges.items[0]), node->track};
            chosen.items[kept++] = *number;
        }
    }
    preview->nodes.count = chosen.count = kept;
    preview->range = range;
    return chosen;
}

static kt_forecast replay_forecast(kt_workspace *workspace, const kt_diagnosis *diagnosis, const kt_places *nodes,
                                   kt_rule_set fixes)
{
    const kt_change *changes[KT_RULE_COUNT];
    const char *ids[KT_RULE_COUNT];
    size_t count = 0;
    for (size_t rule = 0; rule < KT_RULE_COUNT; rule++) {
        if (fixes & kt_only(rule)) {
            ids[count] = kt_rules[rule].id;
            changes[count++] = &diagnosis->changes[rule];
        }
    }
    kt_replay *replay = diagnosis->replay;
    kt_replay_up_to(replay, changes, count, *kt_array_last(nodes));
    kt_range *ranges = kt_keep(workspace, nodes->count, sizeof *ranges);
    for (size_t i = 0; i < nodes->count; i++) {
        int64_t end_ns = replay->ranges.items[0].start_ns + replay->ends_ns[nodes->items[i]];
        ranges[i] = (kt_range){end_ns - replay->changed_ns[nodes->items[i]], end_ns};
    }
    return (kt_forecast){{(const char **)kt_keep_copy(workspace, (const void *)ids, count, sizeof *ids), count},
                         ranges};
}

/* KT_RULE_COUNT if no other is worth listing. */
static size_t best_fix_beside(const kt_diagnosis *diagnosis, kt_rule_set taken)
{
    size_t best = KT_RULE_COUNT;
    int64_t best_ns = kt_round(KT_WORTH_LISTING * (double)diagnosis->measured_ns);
    for (size_t rule = 0; rule < KT_RULE_COUNT; rule++)
        if (!(taken & kt_only(rule)) && diagnosis->candidates[rule].saving_ns > best_ns)
            best_ns = diagnosis->candidates[best = rule].saving_ns;
    return best;
}

kt_preview kt_make_preview(kt_workspace *workspace, const kt_diagnosis *diagnosis)
{
    kt_preview preview = {0};
    trace_path(workspace, diagnosis->replay, &preview);
    if (!diagnosis->planned)
        return preview;
    kt_places nodes = choose_nodes(workspace, diagnosis->replay, &preview);
    preview.forecasts.items = kt_keep(workspace, MOST_SINGLE_FIXES + 1, sizeof(kt_forecast));
    if (nodes.count && diagnosis->planned & (diagnosis->planned - 1))
        preview.forecasts.items[preview.forecasts.count++] =
            replay_forecast(workspace, diagnosis, &nodes, diagnosis->planned);
    kt_rule_set taken = 0;
    for (size_t i = 0, rule;
         nodes.count && i < MOST_SINGLE_FIXES && (rule = best_fix_beside(diagnosis, taken)) < KT_RULE_COUNT; i++) {
        taken |= kt_only(rule);
        preview.forecasts.items[preview.forecasts.count++] =
            replay_forecast(workspace, diagnosis, &nodes, kt_only(rule));
    }
    kt_array_free(&nodes);
    return preview;
}
