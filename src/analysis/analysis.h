/* From a finished trace to everything that a report shows. Reports render these values and compute nothing.
 *
 * Points in time are on the trace's own clock; reports subtract trace->start_ns. What was not measured is KT_ABSENT,
 * NaN, KT_NONE or null, by its type. Text may hold any bytes, and may point into the trace, which must outlive the
 * analysis. docs/definitions.md defines each value. */
#ifndef KT_ANALYSIS_ANALYSIS_H
#define KT_ANALYSIS_ANALYSIS_H

#include "analysis/graphics.h"
#include "analysis/options.h"
#include "analysis/results.h"
#include "trace/source.h"

typedef struct kt_analysis {
    const kt_trace *trace;
    const kt_source *long_source; /* if set, the events are there and the trace has none */
    kt_range range;               /* of the trace, as the options narrow it */
    bool is_narrowed;

    const char *verdict; /* one to three plain sentences; never null */
    kt_trust trust;
    kt_totals totals;
    kt_bottleneck_summary bottleneck;
    kt_frame_summary frames;
    kt_graphics graphics;
    kt_critical_path critical_path;
    kt_preview preview;

    kt_device_summaries devices;  /* those that ran something, in the trace's order */
    KT_LIST(kt_finding) findings; /* in the order to show them */
    KT_LIST(kt_plan_row) plan;
    KT_LIST(kt_stall) stalls; /* one-off pauses that the findings leave out, longest first */

    KT_LIST(kt_operation_summary) operations; /* largest total first */
    KT_LIST(kt_rollup) families;              /* likewise; operations by what they do, such as "matrix product" */
    KT_LIST(kt_operator_summary) operators;   /* likewise; by the framework operator that launched them, and shapes */
    KT_LIST(kt_operation_summary) calls;      /* likewise; API calls and the program's own samples, in host time */
    KT_LIST(kt_scope_node) scopes;            /* the whole tree, each node before its children */

    kt_line_table lines;
    kt_steady_arithmetic arithmetic;
    kt_phases phases;
    KT_LIST(kt_module_summary) modules;         /* largest total first */
    KT_LIST(kt_collective_summary) collectives; /* likewise */

    KT_LIST(kt_memory_summary) memory;
    KT_LIST(kt_counter_summary) counters;
    KT_LIST(kt_metadatum) metadata;

    struct kt_analysis_index *index; /* behind the calls below */
    kt_arena arena;
} kt_analysis;

/* Null options are the default. Fails with KT_ERROR_ARGUMENT when they select nothing of a trace that has something. */
kt_status kt_analyse(const kt_trace *trace, const kt_analysis_options *options, kt_analysis **analysis);

struct kt_summary;

typedef struct kt_analysis_hooks {
    kt_progress progress;

    /* If set, is shown each shard that has something selected: in order and one at a time, but on any thread. Its
     * steady state may still hold pauses that the analysis leaves out. */
    kt_status (*observe)(void *user, const struct kt_summary *shard);
    void *user;
} kt_analysis_hooks;

/* Likewise for a source that may be long. Its range must be that of the options, or all of it. Hooks may be null. */
kt_status kt_analyse_source(const kt_source *source, const kt_analysis_options *options, const kt_analysis_hooks *hooks,
                            kt_analysis **analysis);

void kt_analysis_destroy(kt_analysis *analysis);

/* The place in frames.totals of the frame that launched a GPU event of the trace or of a shard, or KT_NONE. */
uint32_t kt_frame_of(const kt_analysis *analysis, const kt_trace *shard, const kt_event *event);

/* The short name of an operation's name string; the whole text of any other string. */
const char *kt_short_name(const kt_analysis *analysis, uint32_t string);

#endif
