/* The stages of an analysis, run on one shard, and the sums that their results are merged into. */
#ifndef KT_ANALYSIS_STAGES_H
#define KT_ANALYSIS_STAGES_H

#include "analysis/findings/diagnosis.h"
#include "analysis/summary/levels.h"
#include "analysis/timeline/merge.h"
#include "analysis/trust.h"

/* The results for one shard. It must not move. */
typedef struct kt_part {
    kt_workspace workspace;
    kt_arena arena;
    const kt_trace *trace;
    const kt_model *model; /* null if the shard is outside the range */

    /* Null if nothing of the shard is selected. */
    const kt_summary *summary;
    const kt_idle *idle;
    const kt_diagnosis *diagnosis;
} kt_part;

/* Free the part whether or not this fails. KT_ERROR_ARGUMENT, if the options select nothing of it, leaves a part that
 * can still be merged, as does `is_outside`. */
kt_status kt_analyse_part(kt_part *part, const kt_trace *shard, bool is_outside, const kt_analysis_options *options);
void kt_part_free(kt_part *part);

/* The results for the shards so far. It must not move. */
typedef struct kt_whole {
    kt_workspace workspace;
    kt_analysis *analysis;
    const kt_analysis_options *options;

    kt_levels levels;
    kt_trust_tally trust;
    kt_merged_timeline timeline;
    kt_summary *summary; /* null until a part has had something selected */
    kt_diagnosis diagnosis;
} kt_whole;

/* Of an analysis that has only its trace and its arena. */
void kt_whole_init(kt_whole *whole, kt_analysis *analysis, const kt_analysis_options *options);
void kt_whole_free(kt_whole *whole);

/* In the shards' order. */
kt_status kt_merge_part(kt_whole *whole, const kt_part *part);

/* Completes the analysis, once the whole has a summary. */
kt_status kt_publish_whole(kt_whole *whole);

#endif
