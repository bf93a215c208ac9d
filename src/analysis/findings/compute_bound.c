/* An operation sits near the device's arithmetic rate. */
#include "analysis/findings/rule.h"

void kt_find_compute_bound(kt_inquiry *inquiry)
{
    kt_ceiling_case found = kt_nearest_ceiling(inquiry, KT_BOUND_COMPUTE);
    if (!found.name)
        return;
    kt_finding *finding = kt_open_ceiling_finding(inquiry, &found);
    const kt_efficiency *efficiency = found.efficiency;
    kt_cite_real(finding, "operations_per_second", KT_UNIT_FLOAT_RATE, efficiency->operations_per_second);
    kt_cite_real(finding, "peak_operations_per_second", KT_UNIT_FLOAT_RATE,
                 inquiry->device->summary->peak_operations_per_second);
    kt_cite_real(finding, "compute_efficiency", KT_UNIT_SHARE, efficiency->compute_efficiency);
    kt_cite_real(finding, "tensor_activity", KT_UNIT_SHARE, efficiency->tensor_activity);
    if (isnan(efficiency->compute_efficiency) || efficiency->tensor_activity > efficiency->compute_efficiency)
        finding->summary = kt_say(inquiry->draft->workspace, "%s keeps the tensor cores busy %s of the time.",
                                  found.name, kt_percent(efficiency->tensor_activity).text);
    else
        finding->summary =
            kt_say(inquiry->draft->workspace, "%s does %.0f GFLOP/s, %s of the device's FP32 rate.", found.name,
                   efficiency->operations_per_second / 1e9, kt_percent(efficiency->compute_efficiency).text);
    finding->advice =
        "Only doing less arithmetic will speed it up: use a cheaper algorithm or a narrower number format.";
}
