/* Many short operations, each launched into an empty queue. */
#include "analysis/findings/rule.h"

#define FEWEST_OPERATIONS 8

/* Every device leaves a moment between queued operations. It is a fault only if they are hardly longer than that. */
#define MUCH_TIME_BETWEEN 0.25

void kt_find_launch_bound(kt_inquiry *inquiry)
{
    kt_draft *draft = inquiry->draft;
    const kt_device_draft *device = inquiry->device;
    const kt_account *account = &device->accounts[KT_CAUSE_LAUNCH];
    int64_t operations = 0;
    KT_EACH(place, &device->timeline->work) {
        uint32_t call = kt_launch_place(draft->model, &draft->trace->gpu.items[*place]);
        operations += draft->gpu[*place].is_steady &&
                      !(draft->timeline->nested_ns && draft->timeline->nested_ns[*place]) && call != KT_NONE &&
                      !draft->model->host[call].is_read_back;
    }
    if (operations < FEWEST_OPERATIONS)
        return;

    bool are_tiny = kt_ratio(account->queued_ns, inquiry->steady->busy_ns) >= MUCH_TIME_BETWEEN;
    int64_t idle_ns = kt_idle_to_claim(inquiry, KT_CAUSE_LAUNCH) - (are_tiny ? 0 : account->queued_ns);
    /* Launches can be merged only between one wait and the next, and one of them remains. */
    double remaining = fmin(kt_ratio(device->accounts[KT_CAUSE_SYNC].count + 1, operations), 1);
    kt_finding *finding = kt_claim(inquiry, kt_round((double)idle_ns * (1 - remaining)));
    if (!finding)
        return;
    kt_cite_integer(finding, "operations", KT_UNIT_COUNT, operations);
    kt_cite_integer(finding, "median_operation_ns", KT_UNIT_NS, device->median_work_ns);
    kt_cite_integer(finding, "launches_into_empty_queue", KT_UNIT_COUNT, account->count);
    kt_cite_integer(finding, "between_queued_ns", KT_UNIT_NS, account->queued_ns);
    kt_cite_real(finding, "mean_queue_depth", KT_UNIT_REAL, device->summary->mean_queue_depth);
    const char *where = kt_cite_blame(inquiry, finding, KT_CAUSE_LAUNCH);
    bool is_queued = are_tiny && account->queued_ns > idle_ns / 2;
    const char *what =
        kt_say(draft->workspace, "%s, typically of %s, %s%s",
               kt_counted(inquiry, operations, "operation", "operations"), kt_format_time(device->median_work_ns).text,
               is_queued ? "are short beside the pauses between them" : "finish faster than they are launched",
               finding->responsible ? where : "");
    kt_sum_up(inquiry, finding, what, is_queued ? "merging them" : "launching them together");
    finding->advice = kt_advice(inquiry, is_queued ? KT_ADVICE_FUSE : KT_ADVICE_BATCH);
}
