/* Which code the host ran between its calls: what samples saw, or the Python calls of an imported trace. */
#ifndef KT_ANALYSIS_GRAPH_RUNNING_CODE_H
#define KT_ANALYSIS_GRAPH_RUNNING_CODE_H

#include "analysis/graph/idle.h"

typedef struct kt_running_code {
    uint32_t stack;
    uint32_t state; /* a string: the name of a sample, or 0 */

    /* Nothing shows what ran. All that is known is the stacks of the calls on each side. */
    bool is_unseen;
    uint32_t before, after;
} kt_running_code;

typedef struct kt_code_visitor {
    void (*visit)(void *user, const kt_running_code *code, int64_t time_ns);
    void *user;
} kt_code_visitor;

typedef struct kt_code_finder kt_code_finder;

/* Null if the trace has no stacks. */
kt_code_finder *kt_open_code_finder(kt_workspace *workspace, const kt_summary *summary, const kt_graph *graph);

/* These share the time of a node, or of a charge, among the code that it belongs to. That of a call or of work is the
 * code that asked for it. */
void kt_visit_node(kt_code_finder *finder, uint32_t number, kt_code_visitor visitor);
void kt_visit_charge(kt_code_finder *finder, const kt_charge *charge, kt_code_visitor visitor);

/* Gives each stack of the summary the idle time that it caused. The finder may be null. */
void kt_charge_stacks(kt_summary *summary, kt_code_finder *finder, const kt_idle *idle);

#endif
