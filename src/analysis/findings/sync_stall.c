/* Repeated waits or read-backs drain the queue, which then idles until it is refilled.
 * A wait on a busy GPU costs nothing, and never shows here: only idle time is counted. */
#include "analysis/findings/rule.h"

/* Most programs need one wait in a step. Below this share of the time, that is no fault. */
#define PRICE_OF_A_STEP 0.1

void kt_find_sync_stall(kt_inquiry *inquiry)
{
    const kt_account *account = &inquiry->device->accounts[KT_CAUSE_SYNC];
    int64_t idle_ns = kt_idle_to_claim(inquiry, KT_CAUSE_SYNC);
    bool ends_steps = account->count <= (int64_t)inquiry->draft->analysis->frames.records.count;
    if (account->count < 2 || (ends_steps && kt_ratio(idle_ns, inquiry->steady->span_ns) < PRICE_OF_A_STEP))
        return;
    /* Unlike a kernel, a command buffer takes a while to start even when it is queued behind another. */
    int64_t lasting_ns =
        kt_round(fmin((double)account->count * (double)inquiry->device->submit_ns, 0.5 * (double)idle_ns));
    kt_finding *finding = kt_claim(inquiry, idle_ns - lasting_ns);
    if (!finding)
        return;
    kt_cite_integer(finding, "waits", KT_UNIT_COUNT, account->count);
    kt_cite_integer(finding, "readbacks", KT_UNIT_COUNT, account->read_backs);
    kt_cite_integer(finding, "idle_per_wait_ns", KT_UNIT_NS,
                    inquiry->steady->idle_by_cause[KT_CAUSE_SYNC] / account->count);
    const char *where = kt_cite_blame(inquiry, finding, KT_CAUSE_SYNC);
    const char *waits = account->read_backs > account->count / 2
                            ? kt_counted(inquiry, account->read_backs, "read-back", "read-backs")
                            : kt_counted(inquiry, account->count, "wait", "waits");
    kt_sum_up(inquiry, finding, kt_say(inquiry->draft->workspace, "%s%s drain the queue", waits, where),
              "removing them");
    finding->advice = kt_advice(inquiry, KT_ADVICE_AVOID_WAITS);
}
