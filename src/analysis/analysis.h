/* From a finished trace to everything that a report shows. Reports render these values and compute nothing.
 *
 * Points in time are on the trace's own clock; reports subtract trace->start_ns. What was not measured is KT_ABSENT,
 * NaN, KT_NONE or null, by its type. Text may hold any bytes, and may point into the trace, which must outlive the
 * analysis. docs/definitions.md defines each value. */
#ifndef KT_ANALYSIS_ANALYSIS_H
#define KT_ANALYSIS_ANALYSIS_H

#include "analysis/options.h"
#include "analysis/results.h"

typedef struct kt_analysis {
    const kt_trace *trace;
    kt_range range; /* of the trace, as the options narrow it */
    bool is_narrowed;

    const char *verdict; /* one to three plain sentences; never null */
    kt_trust trust;
    kt_totals totals;
    kt_bottleneck_summary bottleneck;
    kt_frame_summary frames;
    kt_critical_path critical_path;

    KT_LIST(kt_device_summary) devices; /* those that ran something, in the trace's order */
    KT_LIST(kt_finding) findings;       /* in the order to show them */
    KT_LIST(kt_plan_row) plan;
    KT_LIST(kt_stall) stalls; /* one-off pauses that the findings leave out, longest first */

    KT_LIST(kt_operation_summary) operations; /* largest total first */
    KT_LIST(kt_rollup) families;              /* likewise; operations by what they do, such as "matrix product" */
    KT_LIST(kt_rollup) operators;             /* likewise; by the framework operator that launched them, and shapes */
    KT_LIST(kt_operation_summary) calls;      /* likewise; API calls and the program's own samples, in host time */
    KT_LIST(kt_scope_node) scopes;            /* the whole tree, each node before its children */

    KT_LIST(kt_memory_summary) memory;
    KT_LIST(kt_counter_summary) counters;
    KT_LIST(kt_metadatum) metadata;

    struct kt_analysis_index *index; /* behind the calls below */
    kt_arena arena;
} kt_analysis;

/* Null options are the default. Fails with KT_ERROR_ARGUMENT when they select nothing of a trace that has something. */
kt_status kt_analyse(const kt_trace *trace, const kt_analysis_options *options, kt_analysis **analysis);
void kt_analysis_destroy(kt_analysis *analysis);

/* The place in frames.records of the frame that launched an event of trace->gpu, or KT_NONE. */
uint32_t kt_frame_of(const kt_analysis *analysis, const kt_event *event);

/* The short name of an operation's name string; the whole text of any other string. */
const char *kt_short_name(const kt_analysis *analysis, uint32_t string);

#endif
