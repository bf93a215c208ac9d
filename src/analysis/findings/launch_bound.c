/* Many short operations, each launched into an empty queue. */
#include "analysis/findings/rule.h"

#define FEWEST_GAPS 8

void kt_find_launch_bound(kt_inquiry *inquiry)
{
    kt_study *study = inquiry->study;
    const kt_device_study *device = inquiry->device;
    int64_t gaps = device->accounts[KT_CAUSE_LAUNCH].count;
    int64_t operations = 0;
    KT_EACH(place, &device->work)
        operations += study->gpu[*place].is_steady && kt_is_compute(study->trace->gpu.items[*place].kind);
    operations = KT_MAX(operations, gaps / 2);
    if (gaps < FEWEST_GAPS)
        return;

    /* Launches can be merged only between one wait and the next, and one of them remains. */
    double remaining = fmin(kt_ratio(device->accounts[KT_CAUSE_SYNC].count + 1, operations), 1);
    kt_finding *finding =
        kt_claim(inquiry, kt_round((double)kt_idle_to_claim(inquiry, KT_CAUSE_LAUNCH) * (1 - remaining)));
    if (!finding)
        return;
    int64_t mean_ns = inquiry->steady->busy_ns / operations;
    kt_cite_integer(finding, "operations", KT_UNIT_COUNT, operations);
    kt_cite_integer(finding, "mean_operation_ns", KT_UNIT_NS, mean_ns);
    kt_cite_integer(finding, "gaps", KT_UNIT_COUNT, gaps);
    kt_cite_integer(finding, "mean_gap_ns", KT_UNIT_NS, inquiry->steady->idle_by_cause[KT_CAUSE_LAUNCH] / gaps);
    kt_cite_real(finding, "mean_queue_depth", KT_UNIT_REAL, device->summary->mean_queue_depth);
    const char *where = kt_cite_blame(inquiry, finding, KT_CAUSE_LAUNCH);
    const char *what = kt_say(study, "%s of about %s finish faster than they are launched%s",
                              kt_counted(inquiry, operations, "operation", "operations"), kt_format_time(mean_ns).text,
                              finding->responsible ? where : "");
    kt_summarise(inquiry, finding, what, "launching them together");
    finding->advice = kt_advice(inquiry, KT_ADVICE_BATCH);
}
