/* Compiling and loading hold the GPU up. */
#include "analysis/findings/rule.h"

void kt_find_compilation(kt_inquiry *inquiry)
{
    kt_finding *finding = kt_claim(inquiry, kt_idle_to_claim(inquiry, KT_CAUSE_COMPILATION));
    if (!finding)
        return;
    kt_cite_integer(finding, "calls", KT_UNIT_COUNT, inquiry->device->accounts[KT_CAUSE_COMPILATION].count);
    const char *where = kt_cite_blame(inquiry, finding, KT_CAUSE_COMPILATION);
    kt_sum_up(inquiry, finding,
              kt_say(inquiry->draft->workspace, "The GPU waits while code is compiled and loaded%s", where),
              "doing that once, beforehand,");
    finding->advice = kt_advice(inquiry, KT_ADVICE_PRECOMPILE);
}
