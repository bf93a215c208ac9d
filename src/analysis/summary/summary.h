/* The third stage of an analysis: the tables. Each shard has a summary with what the rules need, and those merge into
 * that of the whole, which has every table. Lists that go into a kt_analysis are in the kept arena. */
#ifndef KT_ANALYSIS_SUMMARY_SUMMARY_H
#define KT_ANALYSIS_SUMMARY_SUMMARY_H

#include "analysis/model/phases.h"
#include "analysis/timeline/timeline.h"

typedef struct kt_summary {
    kt_workspace *workspace; /* that it lives in */
    const kt_model *model;   /* this and the next are null in the whole's */
    const kt_timeline *timeline;
    const kt_trace *trace;
    const kt_tables *tables;
    kt_analysis_options options;

    /* As in kt_analysis. A shard's has only the first three. */
    KT_LIST(kt_operation_summary) operations, calls;
    KT_LIST(kt_scope_node) scopes;
    kt_line_table lines;
    KT_LIST(kt_rollup) families;
    KT_LIST(kt_operator_summary) operators;
    kt_steady_arithmetic arithmetic;
    kt_phases phases;
    KT_LIST(kt_module_summary) modules;
    KT_LIST(kt_collective_summary) collectives;
    kt_frame_differences differences;
    kt_bottleneck_summary bottleneck;
    kt_totals totals;

    KT_LIST(kt_operation_summary) all_operations, all_calls; /* the same, followed by the rows that the filter hides */
    const uint32_t *rows;           /* for each GPU event, its place in `all_operations`, or KT_NONE */
    const uint8_t *signs;           /* for each GPU event, its kt_phase_sign */
    const char *const *short_names; /* for each string, or null */

    uint32_t *nodes;              /* for each host event, the innermost scope that it is or is in; 0 for none */
    KT_LIST(const char *) owners; /* for each node, the name that a programmer would look for */

    /* The sums behind the tables. */
    struct kt_row_table *operation_table, *call_table;
    struct kt_stack_table *by_stack;
    struct kt_operator_table *by_operator;
    struct kt_module_table *by_module;
    struct kt_collective_table *by_collective;
    int64_t by_sign_ns[KT_SIGN_COUNT];
    struct kt_scope_tree *tree;
    struct kt_frame_comparison *comparison; /* null with no slow frames */
    struct kt_account_table *accounts;
    struct kt_drawing *drawing; /* null with no passes or barriers */
    struct kt_runtime *runtime;
    kt_weighted pool_hits;

    struct kt_samples *samples;     /* null if no device was sampled */
    struct kt_cached_shape *shapes; /* behind kt_shape_of */
} kt_summary;

kt_summary *kt_summarise(kt_workspace *workspace, const kt_model *model, const kt_timeline *timeline,
                         const kt_analysis_options *options);

/* Begins the summary of the whole. After one merge or more, publishing makes its tables. */
kt_summary *kt_open_summary(kt_workspace *workspace, const kt_trace *trace, const kt_analysis_options *options);
void kt_merge_summary(kt_summary *whole, const kt_summary *part);
void kt_publish_summary(kt_summary *whole, const kt_device_summaries *devices);

/* Before a shard's is merged: the idle time of each node, which comes to include the children's. */
void kt_set_scope_idle(kt_summary *summary, int64_t *idle_ns);

/* Likewise, adds to the idle time that a stack caused. */
void kt_add_stack_idle(kt_summary *summary, uint32_t stack, int64_t idle_ns);

/* The row of the work at a place. */
static inline const kt_operation_summary *kt_row_at(const kt_summary *summary, uint32_t place)
{
    return &summary->all_operations.items[summary->rows[place]];
}

/* The short name of an operation's name string; the whole text of any other string. */
static inline const char *kt_short_name_in(const kt_summary *summary, uint32_t string)
{
    return summary->short_names[string] ? summary->short_names[string] : kt_string(summary->tables, string);
}

/* A time for each node of the scope tree, of which few may have one. */
typedef struct kt_node_times {
    int64_t *times_ns;
    kt_places nodes; /* those that have */
} kt_node_times;

static inline void kt_add_node_time(kt_node_times *times, uint32_t node, int64_t time_ns)
{
    if (time_ns && !times->times_ns[node])
        kt_append(&times->nodes, node);
    kt_accumulate(&times->times_ns[node], time_ns);
}

/* The innermost node that holds most of the times without being a mere wrapper around most of the GPU's
 * work; 0 if there is none. The times come to include the children's. */
uint32_t kt_node_holding_most(const kt_summary *summary, kt_node_times *times);

#endif
