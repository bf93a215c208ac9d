/* A job as a graph for the replay: in each round every rank works, and then all wait for the last. */
#ifndef KT_ANALYSIS_JOB_ROUNDS_H
#define KT_ANALYSIS_JOB_ROUNDS_H

#include "analysis/graph/replay.h"

typedef struct kt_rounds {
    kt_workspace *workspace;
    kt_graph graph;
    kt_change change;
    uint32_t join; /* the node that ended the last round */
} kt_rounds;

kt_rounds kt_start_rounds(kt_workspace *workspace);

/* A rank arrives this long after the round began, and would arrive `gain_ns` sooner once fixed. */
void kt_add_arrival(kt_rounds *rounds, int64_t after_ns, int64_t gain_ns);
void kt_end_round(kt_rounds *rounds);

/* What the gains save together. */
int64_t kt_price_rounds(kt_rounds *rounds);

#endif
