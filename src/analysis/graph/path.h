/* Going back from a node along the edges that held things up gives the chain that set its time. */
#ifndef KT_ANALYSIS_GRAPH_PATH_H
#define KT_ANALYSIS_GRAPH_PATH_H

#include "analysis/graph/replay.h"

/* A node's own time, or the lag before it. */
typedef struct kt_leg {
    kt_range range;
    uint32_t node;
    const kt_edge *edge; /* null for the node's own time */
} kt_leg;

/* Its legs tile the time from `until_ns` back to `since_ns`. Set the first four fields. */
typedef struct kt_path_walk {
    const kt_graph *graph;
    uint32_t node;
    int64_t since_ns, until_ns;
    bool is_at_lag;
    uint32_t searched; /* so many of the last nodes end too late to come before a process */
} kt_path_walk;

/* False once there are no more. */
static inline bool kt_previous_leg(kt_path_walk *walk, kt_leg *leg)
{
    while (walk->until_ns > walk->since_ns) {
        const kt_node *node = &walk->graph->nodes.items[walk->node];
        *leg = (kt_leg){{walk->node ? node->range.start_ns : walk->since_ns, walk->until_ns}, walk->node, NULL};
        if (walk->is_at_lag) {
            leg->edge = kt_critical_edge_of(walk->graph, node);
            walk->node = leg->edge->from;
            leg->range.start_ns = walk->graph->nodes.items[walk->node].range.end_ns;
        }
        walk->is_at_lag = !walk->is_at_lag && walk->node;
        leg->range.start_ns = KT_MAX(leg->range.start_ns, walk->since_ns);
        if (leg->range.start_ns < walk->until_ns) {
            walk->until_ns = leg->range.start_ns;
            return true;
        }
    }
    return false;
}

/* Likewise, but from the start of a process it goes on with the work that had ended last by then. */
bool kt_previous_critical_leg(kt_path_walk *walk, kt_leg *leg);

/* How much of the lag before a piece of work is the time that work takes to start; the rest is unexplained. */
int64_t kt_starting_ns(const kt_graph *graph, const kt_trace *trace, const kt_leg *leg);

/* The chain that set the length of the replay's ranges. */
kt_critical_path kt_find_critical_path(const kt_replay *replay);

#endif
