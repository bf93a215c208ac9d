/* Why each device was idle: a gap has the causes of the path that led to the work after it. */
#ifndef KT_ANALYSIS_GRAPH_IDLE_H
#define KT_ANALYSIS_GRAPH_IDLE_H

#include "analysis/graph/graph.h"
#include "analysis/summary/summary.h"

typedef struct kt_device_idle {
    int64_t whole_ns[KT_CAUSE_COUNT], steady_ns[KT_CAUSE_COUNT];
    int64_t queued_ns; /* the part of the steady `launch` time that lies between work that was queued already */
} kt_device_idle;

/* Steady idle time that fell to a node of the host. */
typedef struct kt_charge {
    kt_range range;
    uint32_t node;
    uint32_t gap;  /* a place in kt_idle.gaps */
    uint32_t call; /* to blame, or KT_NONE */
    kt_cause cause;
} kt_charge;

typedef struct kt_idle_gap {
    kt_range range;
    uint32_t before, after; /* places in trace->gpu; KT_NONE at an end of the run */
    uint32_t device;
} kt_idle_gap;

typedef struct kt_idle {
    kt_device_idle *devices; /* beside the timeline's */
    int64_t *scope_ns;       /* for each node of the scope tree, without its children */
    KT_ARRAY(kt_charge) charges;
    KT_ARRAY(kt_idle_gap) gaps; /* those with charges */
} kt_idle;

const kt_idle *kt_explain_idle(kt_workspace *workspace, const kt_summary *summary, const kt_graph *graph);

/* The cause that idle time in a node of the host has. */
static inline kt_cause kt_cause_of(const kt_model *model, const kt_node *node)
{
    return node->refills == KT_NONE ? node->cause : model->host[node->refills].cause;
}

/* The scopes that a lane was in during a range, one after another. Set the first three fields. */
typedef struct kt_scope_walk {
    const kt_summary *summary;
    const kt_lane *lane;
    kt_range left;
    size_t started; /* carries over to a later range of the same lane, as a hint */
    uint32_t place;
    bool is_begun;
} kt_scope_walk;

/* Gives the next node of the scope tree and the time in it. False at the end of the range. */
bool kt_next_scope(kt_scope_walk *walk, uint32_t *node, int64_t *time_ns);

#endif
