/* Allocating and freeing hold the GPU up. The fix takes the calls away, with the waits that they imply. */
#include "analysis/findings/rule.h"

static void search(kt_search *search)
{
    kt_remove_cause(search, KT_CAUSE_ALLOCATION);
}

static void report(kt_review *review)
{
    kt_cite_integer(review->candidate, "calls", KT_UNIT_COUNT, review->candidate->count);
    kt_cite_real(review->candidate, "pool_hit_rate", KT_UNIT_SHARE, review->analysis->totals.pool_efficiency);
    const char *calls = kt_tell_calls(review, "allocation or free", "allocations and frees");
    kt_propose(review, kt_say(review->workspace, "The GPU waits for %s", calls), "reusing the memory",
               kt_advice(review, KT_ADVICE_POOL));
}

const kt_rule kt_allocation_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_ALLOCATION};
