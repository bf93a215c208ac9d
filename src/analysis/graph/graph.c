#include "analysis/graph/graph.h"

kt_graph kt_start_graph(kt_workspace *workspace, int64_t origin_ns)
{
    kt_graph graph = {.nodes.allocator = &workspace->allocator, .edges.allocator = &workspace->allocator};
    kt_append(&graph.nodes, (kt_node){.range = {origin_ns, origin_ns}, .event = KT_NONE, .refills = KT_NONE});
    return graph;
}

/* Work can begin before its launch returns or the work ahead of it ends, and a call can return before its copy does. */
static int64_t least_lag_ns(const kt_edge *edge, const kt_node *from)
{
    bool can_overlap = edge->kind & (KT_EDGE_LAUNCH | KT_EDGE_QUEUE) || edge->lag_ns < 0;
    int64_t least_ns = -KT_SKEW_NS;
    kt_accumulate(&least_ns, can_overlap ? -kt_length(from->range) : 0);
    return KT_MIN(edge->lag_ns, least_ns);
}

void kt_time_edges(kt_graph *graph, uint32_t first, int64_t start_ns)
{
    if (graph->edges.count == first)
        kt_add_edge(graph, 0, KT_EDGE_THREAD, 0);
    kt_edge *edges = &graph->edges.items[first];
    size_t count = graph->edges.count - first;
    size_t critical = 0;
    int64_t least_slack_ns = INT64_MAX;
    int64_t critical_lag_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const kt_node *from = &graph->nodes.items[edges[i].from];
        int64_t measured_ns = start_ns - from->range.end_ns;
        int64_t lag_ns = KT_MAX(measured_ns, least_lag_ns(&edges[i], from));
        int64_t slack_ns = measured_ns;
        kt_accumulate(&slack_ns, -edges[i].lag_ns);
        if (slack_ns <= least_slack_ns) {
            critical = i;
            least_slack_ns = slack_ns;
            critical_lag_ns = lag_ns;
        }
        edges[i].lag_ns = KT_MIN(edges[i].lag_ns, lag_ns);
    }
    kt_edge held = {critical_lag_ns, edges[critical].from, edges[critical].kind};
    edges[critical] = (kt_edge){edges[0].lag_ns, edges[0].from, edges[0].kind};
    edges[0] = held;
}
