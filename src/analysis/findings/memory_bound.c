/* An operation sits near the device's memory bandwidth. */
#include "analysis/findings/rule.h"

/* More than the noise of measuring the two. */
#define PAST_THE_PEAK 1.05

static void search(kt_search *search)
{
    const kt_efficiency *efficiency = kt_point_at_ceiling(search, KT_BOUND_MEMORY);
    if (!efficiency)
        return;
    kt_candidate *candidate = search->candidate;
    double peak = search->timeline->device_of[candidate->culprits[0].device]->summary.peak_bytes_per_second;
    double utilisation = efficiency->bandwidth_utilisation;
    kt_cite_real(candidate, "bytes_per_second", KT_UNIT_BYTE_RATE, utilisation * peak);
    kt_cite_real(candidate, "peak_bytes_per_second", KT_UNIT_BYTE_RATE, peak);
    kt_cite_real(candidate, "bandwidth_utilisation", KT_UNIT_SHARE, utilisation);
    candidate->summary =
        kt_say(search->workspace, "%s moves %.0f GB/s, %s of the device's bandwidth%s.",
               candidate->culprits[0].operation, utilisation * peak / 1e9, kt_percent(utilisation).text,
               utilisation > PAST_THE_PEAK ? ", so a cache serves some of it or the peak is too low" : "");
}

static void report(kt_review *review)
{
    kt_add_finding(review, review->candidate->summary,
                   "Only moving fewer bytes will speed it up: use narrower types, fuse it with its neighbours, or keep "
                   "data that is read twice in shared memory.");
}

const kt_rule kt_memory_bound_rule = {search, report, .always_reports = true};
