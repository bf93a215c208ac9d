/* The report's first lines. */
#include "analysis/findings/rule.h"

#define NOTABLY_IDLE 0.2

static const char *without_gpu_work(kt_draft *draft)
{
    const kt_bottleneck_summary *bottleneck = &draft->analysis->bottleneck;
    bool is_narrowed = draft->options.from_ns || draft->options.to_ns || draft->options.within;
    if (!bottleneck->primary)
        return is_narrowed ? "This part of the trace is empty." : "The trace is empty.";
    const kt_type_share *largest = &bottleneck->distribution.items[0];
    return kt_say(draft->workspace, "%s has no timed GPU work. Of its %s, the largest part is %s time, at %.0f%%.",
                  is_narrowed ? "This part of the trace" : "The trace",
                  kt_format_time(bottleneck->total_runtime_ns).text, largest->type, largest->percent);
}

static const kt_device_summary *subject_of(const kt_draft *draft, const kt_finding *finding)
{
    const kt_device_draft *device = finding && finding->device != KT_NONE ? draft->device_of[finding->device] : NULL;
    return (device ? device : draft->busiest)->summary;
}

static const char *utilisation(kt_draft *draft, const kt_device_summary *device)
{
    const kt_breakdown *steady = &device->steady;
    const char *who = device->is_software ? "The software device" : "The GPU";
    if (draft->devices.count > 1)
        who = kt_say(draft->workspace, "GPU %u (%s)", device->device, device->name);
    if (!steady->span_ns)
        return kt_say(draft->workspace, "%s ran work that took no measurable time.", who);
    double idle = kt_ratio(steady->idle_ns, steady->span_ns);
    const char *state =
        kt_say(draft->workspace, "%s was %s %s of the time", who, idle >= NOTABLY_IDLE ? "idle" : "busy",
               kt_percent(idle >= NOTABLY_IDLE ? idle : 1 - idle).text);
    /* What the steady state leaves out is worth a reader's attention only if it could change the picture. */
    if (device->steady_reason && steady->span_ns < device->whole.span_ns - device->whole.span_ns / 50)
        state = kt_say(draft->workspace, "%s, leaving out %s", state, device->steady_reason);
    if (kt_ratio(device->throttled_ns, device->whole.span_ns) >= KT_WORTH_SHOWING)
        state =
            kt_say(draft->workspace, "%s, and was throttled for %s", state, kt_format_time(device->throttled_ns).text);
    return kt_say(draft->workspace, "%s.", state);
}

/* A large cause of idle time that no finding covers is still worth naming. */
static const char *other_cause(kt_draft *draft, const kt_breakdown *steady, const kt_finding *shown)
{
    kt_cause largest = 0;
    for (kt_cause cause = 0; cause < KT_CAUSE_COUNT; cause++)
        largest = steady->idle_by_cause[cause] > steady->idle_by_cause[largest] ? cause : largest;
    int64_t idle_ns = steady->idle_by_cause[largest];
    kt_quantity time = kt_format_time(idle_ns);
    if (!(kt_ratio(idle_ns, steady->span_ns) >= (shown ? NOTABLY_IDLE : KT_WORTH_SHOWING)))
        return "";
    switch (largest) {
    case KT_CAUSE_UNKNOWN:
        return kt_say(draft->workspace, " The trace does not show what it waited for during %s.", time.text);
    case KT_CAUSE_DEPENDENCY:
        return kt_say(draft->workspace,
                      " For %s, work had been launched but was waiting for something outside this device's trace.",
                      time.text);
    case KT_CAUSE_PROFILER:
        return kt_say(draft->workspace, " The profiler itself held it up for %s.", time.text);
    default:
        return shown ? ""
                     : kt_say(draft->workspace, " The largest cause is %s, at %s.", kt_cause_label(largest), time.text);
    }
}

void kt_analyse_verdict(kt_draft *draft)
{
    kt_analysis *analysis = draft->analysis;
    if (!analysis->devices.count) {
        analysis->verdict = without_gpu_work(draft);
        return;
    }
    const kt_finding *first = analysis->findings.count ? analysis->findings.items : NULL;
    const kt_device_summary *device = subject_of(draft, first);
    bool explains = first && (first->recoverable_ns == KT_ABSENT ? first->severity == KT_SEVERITY_INFO
                                                                 : first->share >= KT_WORTH_SHOWING);
    analysis->verdict =
        kt_say(draft->workspace, "%s%s%s%s", utilisation(draft, device), explains ? " " : "",
               explains ? first->summary : "", other_cause(draft, &device->steady, explains ? first : NULL));
}
