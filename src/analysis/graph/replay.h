/* Runs the graph again, with changes. Only the steady state takes time in it: the rest of the trace is squeezed out. */
#ifndef KT_ANALYSIS_GRAPH_REPLAY_H
#define KT_ANALYSIS_GRAPH_REPLAY_H

#include "analysis/graph/graph.h"

/* What a fix would do to one node. */
typedef struct kt_edit {
    uint32_t node;
    uint8_t dropped_edges; /* kt_edge_kind bits */
    bool drops_latency;    /* work starts the moment that its edges let it, unless it waits for something unseen */
    bool moves_aside;      /* the removed time goes to a queue of its own, where nothing waits for it */
    bool is_download;      /* so it goes to a second such queue: a link carries both directions at once */
    int64_t removed_ns;    /* of its measured time. Negative for a setback: the fix makes this work slower, unless
                            * another change in force edits it too */
} kt_edit;

typedef KT_ARRAY(kt_edit) kt_change;

/* A node whose end is, or may become, the end of its process's steady state. */
typedef struct kt_goal {
    uint32_t node, process;
} kt_goal;

typedef struct kt_replay {
    const kt_graph *graph;
    const kt_trace *trace;
    kt_ranges ranges;
    int64_t measured_ns; /* their length */
    int64_t replayed_ns; /* what the graph makes of that with no change */
    KT_ARRAY(kt_goal) goals;
    uint32_t last_node; /* the goal that ended last; 0 for none */

    /* For each node. */
    const int64_t *lengths_ns;           /* its time inside the ranges */
    const int64_t *changed_ns, *ends_ns; /* its length and end in the latest run, counted through the ranges */

    struct kt_replay_state *state;
} kt_replay;

/* 18 years. Times in a replay stay below twice this, so that no sum of them overflows. */
#define KT_LONGEST_REPLAY_NS (KT_TIME_LIMIT_NS / 8)

/* The ranges must have some length, and no more than that. */
kt_replay *kt_prepare_replay(kt_workspace *workspace, const kt_graph *graph, const kt_trace *trace, kt_ranges ranges);

/* How much sooner the ranges would end with all the changes, the recorder's overhead being taken out of both sides.
 * Where two changes shorten the same work their factors multiply; what they take from host code adds up. */
int64_t kt_price(kt_replay *replay, const kt_change *const *changes, size_t count);

/* Runs the changes no further than a node, for the sake of changed_ns and ends_ns. */
void kt_replay_up_to(kt_replay *replay, const kt_change *const *changes, size_t count, uint32_t last_node);

#endif
