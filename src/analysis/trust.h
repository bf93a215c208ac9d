/* How far the numbers can be trusted: what was lost, and what this trace cannot show. A tally takes in a whole trace,
 * or each shard of one in order, and is then put into words. */
#ifndef KT_ANALYSIS_TRUST_H
#define KT_ANALYSIS_TRUST_H

#include "analysis/analysis.h"
#include "analysis/summary/summary.h"

/* All zeros is an empty one. It lives in the one workspace that every call is given. */
typedef struct kt_trust_tally {
    /* Notes, losses and mended clocks, each once. A loss has their sum as its value, or KT_ABSENT. */
    kt_events marks;
    kt_map mark_numbers;
    bool is_calibrated;
    int64_t clock_error_ns;

    kt_faults faults;
    int64_t gpu_samples, host_samples, unlinked;
    int64_t seen_calls; /* the KT_CALL_BIT of each kind */
    kt_ranges windows;
    bool has_gpu_events, has_links, has_crowded_lane, has_steps_of_one_lane, has_cuts;
} kt_trust_tally;

/* A negative count is an unknown one, and makes the total KT_ABSENT for good. */
static inline void kt_add_count(int64_t *total, int64_t count)
{
    if (count < 0)
        *total = KT_ABSENT;
    else if (*total != KT_ABSENT)
        kt_accumulate(total, count);
}

/* Also for a shard that lies outside the chosen range. */
void kt_tally_marks(kt_workspace *workspace, kt_trust_tally *tally, const kt_trace *trace);

void kt_tally_trust(kt_workspace *workspace, kt_trust_tally *tally, const kt_summary *summary);

/* Needs the analysis's trace and devices. */
kt_trust kt_assess_trust(kt_workspace *workspace, const kt_trust_tally *tally, const kt_analysis *analysis);

#endif
