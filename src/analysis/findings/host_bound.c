/* The GPU waits while the host runs its own code. */
#include "analysis/findings/rule.h"

void kt_find_host_bound(kt_inquiry *inquiry)
{
    kt_draft *draft = inquiry->draft;
    const kt_account *account = &inquiry->device->accounts[KT_CAUSE_HOST];
    kt_finding *finding = kt_claim(inquiry, kt_idle_to_claim(inquiry, KT_CAUSE_HOST));
    if (!finding)
        return;
    kt_cite_integer(finding, "gaps", KT_UNIT_COUNT, account->count);
    kt_cite_integer(finding, "after_wait_ns", KT_UNIT_NS,
                    inquiry->device->timeline->sees_waits ? account->after_wait_ns : KT_ABSENT);
    const char *where = kt_cite_blame(inquiry, finding, KT_CAUSE_HOST);
    kt_sum_up(inquiry, finding,
              kt_say(draft->workspace, "Host code%s keeps the GPU waiting %s", where,
                     kt_counted(inquiry, account->count, "time", "times")),
              "moving that code off the launching thread");

    finding->advice = "Prepare the next step's data on another thread or process, or make this code cheaper.";
    if (account->after_wait_ns > inquiry->steady->idle_by_cause[KT_CAUSE_HOST] / 2)
        finding->advice =
            kt_say(draft->workspace,
                   "%s It follows a wait for the GPU: run before that wait, it would overlap the GPU's work.",
                   finding->advice);
    if (!inquiry->device->timeline->sees_waits)
        finding->advice =
            kt_say(draft->workspace,
                   "%s This trace does not see waits, which look the same; \"kerntime record\" tells them apart.",
                   finding->advice);
    if (!account->worst.owner)
        finding->advice = kt_say(draft->workspace, "%s %s", finding->advice, kt_advice(inquiry, KT_ADVICE_ANNOTATE));
}
