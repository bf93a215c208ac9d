/* What waited for what. A node is a stretch of host code, a call or a piece of GPU work, and it can begin once each
 * of its edges lets it. Every edge comes from an earlier node, so one pass in order replays them all. */
#ifndef KT_ANALYSIS_GRAPH_GRAPH_H
#define KT_ANALYSIS_GRAPH_GRAPH_H

#include "analysis/timeline/timeline.h"

typedef enum kt_role {
    KT_ROLE_POINT, /* takes no time: the origin, or a rank's arrival at a collective */
    KT_ROLE_CODE,  /* the host's, between two calls */
    KT_ROLE_CALL,
    KT_ROLE_WAIT, /* the rest of a call that can block, from when it was free to return */
    KT_ROLE_WORK, /* outermost on its queue */
} kt_role;

typedef struct kt_node {
    kt_range range;      /* its own time, as measured */
    uint32_t event;      /* a place in trace->gpu for work; else the call that it is, leads to or is part of */
    uint32_t first_edge; /* which is the one that held it up */
    uint32_t refills;    /* the call that emptied the queue which this is filling again, or KT_NONE */
    uint32_t track : 20; /* its queue or its lane */
    uint32_t role : 3;
    uint32_t cause : 4;        /* of a host node: the kt_cause that idle time in it has */
    uint32_t fills_device : 1; /* work that nothing could run beside */
} kt_node;

typedef enum kt_edge_kind {
    KT_EDGE_THREAD = 1 << 0, /* a thread's order, or a hand-off from another thread */
    KT_EDGE_LAUNCH = 1 << 1,
    KT_EDGE_QUEUE = 1 << 2,      /* a queue's order */
    KT_EDGE_SIGNAL = 1 << 3,     /* work waits for work on another queue */
    KT_EDGE_WAIT = 1 << 4,       /* the host waits for work */
    KT_EDGE_DEPTH = 1 << 5,      /* the host waits for room to launch more */
    KT_EDGE_COLLECTIVE = 1 << 6, /* from each rank's arrival */
    KT_EDGE_VSYNC = 1 << 7,
} kt_edge_kind;

typedef struct kt_edge {
    int64_t lag_ns; /* from the end of `from` to the earliest start; negative where the two overlap */
    uint32_t from;
    kt_edge_kind kind;
} kt_edge;

/* How long work usually takes to start on a device, as this trace shows it. */
typedef struct kt_latencies {
    int64_t launch_ns; /* from the end of a launch into an empty queue */
    int64_t queued_ns; /* from the end of the work before it */
    int64_t limit_ns;  /* work that takes longer than this was waiting for something */
    int64_t median_work_ns;
} kt_latencies;

typedef struct kt_graph {
    KT_ARRAY(kt_node) nodes; /* the first is the origin, which has no edges */
    KT_ARRAY(kt_edge) edges;

    uint32_t *work_nodes;    /* for each GPU event, the node that it is or lies in; 0 for none */
    uint32_t *last_nodes;    /* for each track that is a lane that launches; else 0 */
    uint32_t *main_lanes;    /* for each process, the lane that launches most; 0 for none */
    kt_latencies *latencies; /* for each of the trace's devices */
    int64_t launch_call_ns;  /* the usual one */
    bool has_inferred_edges; /* between queues, for want of recorded ones */
} kt_graph;

typedef struct kt_edges {
    const kt_edge *items;
    size_t count;
} kt_edges;

static inline kt_edges kt_edges_of(const kt_graph *graph, uint32_t node)
{
    size_t first = graph->nodes.items[node].first_edge;
    size_t end = node + 1 < graph->nodes.count ? graph->nodes.items[node + 1].first_edge : graph->edges.count;
    return (kt_edges){graph->edges.items + first, end - first};
}

/* The edge that held a node up. Following these from the end gives the critical path. */
static inline const kt_edge *kt_critical_edge_of(const kt_graph *graph, const kt_node *node)
{
    return &graph->edges.items[node->first_edge];
}

/* Where a GPU event's time begins in the graph: at its node, or at the arrival before that. */
static inline uint32_t kt_first_node_of(const kt_graph *graph, uint32_t place)
{
    uint32_t number = graph->work_nodes[place];
    kt_edges edges = kt_edges_of(graph, number);
    KT_EACH(edge, &edges)
        if (edge->kind == KT_EDGE_QUEUE && edge->from && graph->nodes.items[edge->from].role == KT_ROLE_POINT)
            return edge->from;
    return number;
}

static inline bool kt_is_on_host(const kt_node *node)
{
    return node->role != KT_ROLE_POINT && node->role != KT_ROLE_WORK;
}

const kt_graph *kt_build_graph(kt_workspace *workspace, const kt_model *model, const kt_timeline *timeline);

/* Building one by hand: add a node's edges, and then the node. */

kt_graph kt_start_graph(kt_workspace *workspace, int64_t origin_ns);

/* The lag is the usual one for such an edge. */
static inline void kt_add_edge(kt_graph *graph, uint32_t from, kt_edge_kind kind, int64_t usual_lag_ns)
{
    kt_append(&graph->edges, (kt_edge){usual_lag_ns, from, kind});
}

/* Of the edges from `first` on, the one that was ready last gets the lag that was measured, and comes first. An edge
 * that the times contradict is kept, and shows as the error of the replay. */
void kt_time_edges(kt_graph *graph, uint32_t first, int64_t start_ns);

/* Gives the node the edges from `first_edge` on, and returns its number. */
static inline uint32_t kt_add_node(kt_graph *graph, kt_node node)
{
    kt_time_edges(graph, node.first_edge, node.range.start_ns);
    kt_append(&graph->nodes, node);
    return (uint32_t)graph->nodes.count - 1;
}

/* The two clocks may disagree by this much before that counts as a contradiction. */
#define KT_SKEW_NS (10 * KT_MICROSECOND)

#endif
