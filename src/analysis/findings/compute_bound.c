/* An operation sits near the device's arithmetic rate. */
#include "analysis/findings/rule.h"

static void search(kt_search *search)
{
    const kt_efficiency *efficiency = kt_point_at_ceiling(search, KT_BOUND_COMPUTE);
    if (!efficiency)
        return;
    kt_candidate *candidate = search->candidate;
    const kt_culprit *culprit = candidate->culprits;
    kt_cite_real(candidate, "operations_per_second", KT_UNIT_FLOAT_RATE, efficiency->operations_per_second);
    kt_cite_real(candidate, "peak_operations_per_second", KT_UNIT_FLOAT_RATE,
                 search->timeline->device_of[culprit->device]->summary.peak_operations_per_second);
    kt_cite_real(candidate, "compute_efficiency", KT_UNIT_SHARE, efficiency->compute_efficiency);
    kt_cite_real(candidate, "tensor_activity", KT_UNIT_SHARE, efficiency->tensor_activity);
    if (isnan(efficiency->compute_efficiency) || efficiency->tensor_activity > efficiency->compute_efficiency)
        candidate->summary = kt_say(search->workspace, "%s keeps the tensor cores busy %s of the time.",
                                    culprit->operation, kt_percent(efficiency->tensor_activity).text);
    else
        candidate->summary =
            kt_say(search->workspace, "%s does %.0f GFLOP/s, %s of the device's FP32 rate.", culprit->operation,
                   efficiency->operations_per_second / 1e9, kt_percent(efficiency->compute_efficiency).text);
}

static void report(kt_review *review)
{
    kt_add_finding(review, review->candidate->summary,
                   "Only doing less arithmetic will speed it up: use a cheaper algorithm or a narrower number format.");
}

const kt_rule kt_compute_bound_rule = {search, report, .always_reports = true};
