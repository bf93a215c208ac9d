/* An operation sits near the device's memory bandwidth. */
#include "analysis/findings/rule.h"

/* More than the noise of measuring the two. */
#define PAST_THE_PEAK 1.05

void kt_find_memory_bound(kt_inquiry *inquiry)
{
    kt_ceiling_case found = kt_nearest_ceiling(inquiry, KT_BOUND_MEMORY);
    if (!found.name)
        return;
    kt_finding *finding = kt_open_ceiling_finding(inquiry, &found);
    double peak = inquiry->device->summary->peak_bytes_per_second;
    double utilisation = found.efficiency->bandwidth_utilisation;
    kt_cite_real(finding, "bytes_per_second", KT_UNIT_BYTE_RATE, utilisation * peak);
    kt_cite_real(finding, "peak_bytes_per_second", KT_UNIT_BYTE_RATE, peak);
    kt_cite_real(finding, "bandwidth_utilisation", KT_UNIT_SHARE, utilisation);
    finding->summary =
        kt_say(inquiry->draft->workspace, "%s moves %.0f GB/s, %s of the device's bandwidth%s.", found.name,
               utilisation * peak / 1e9, kt_percent(utilisation).text,
               utilisation > PAST_THE_PEAK ? ", so a cache serves some of it or the peak is too low" : "");
    finding->advice = "Only moving fewer bytes will speed it up: use narrower types, fuse it with its neighbours, or "
                      "keep data that is read twice in shared memory.";
}
