/* Allocating and freeing hold the GPU up. */
#include "analysis/findings/rule.h"

void kt_find_allocation(kt_inquiry *inquiry)
{
    int64_t calls = inquiry->device->accounts[KT_CAUSE_ALLOCATION].count;
    kt_finding *finding = kt_claim(inquiry, kt_idle_to_claim(inquiry, KT_CAUSE_ALLOCATION));
    if (!finding)
        return;
    kt_cite_integer(finding, "calls", KT_UNIT_COUNT, calls);
    kt_cite_real(finding, "pool_hit_rate", KT_UNIT_SHARE, inquiry->draft->analysis->totals.pool_efficiency);
    const char *where = kt_cite_blame(inquiry, finding, KT_CAUSE_ALLOCATION);
    const char *what = kt_say(inquiry->draft->workspace, "The GPU waits for %s%s",
                              kt_counted(inquiry, calls, "allocation or free", "allocations and frees"), where);
    kt_sum_up(inquiry, finding, what, "reusing the memory");
    finding->advice = kt_advice(inquiry, KT_ADVICE_POOL);
}
