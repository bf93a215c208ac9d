/* The report's first lines. Every figure in them is one of the device's table or of the first finding. */
#include "analysis/findings/stages.h"

#define NOTABLY_IDLE 0.2

/* The pool with the highest peak, of those whose devices have only their memory recorded. */
static const kt_memory_summary *fullest_snapshot(const kt_analysis *analysis)
{
    const kt_trace *trace = analysis->trace;
    const kt_memory_summary *fullest = NULL;
    KT_EACH(memory, &analysis->memory) {
        uint32_t detail = memory->device == KT_NONE ? 0 : trace->devices.items[memory->device].detail;
        const char *recorder = kt_detail_text(&trace->tables, detail, KT_KEY_RECORDER);
        if (recorder && !strcmp(recorder, KT_SNAPSHOT_RECORDER) &&
            (!fullest || memory->peak_bytes > fullest->peak_bytes))
            fullest = memory;
    }
    return fullest;
}

static const char *of_snapshot(kt_workspace *workspace, const kt_analysis *analysis, const kt_memory_summary *memory)
{
    const kt_counter_summary *reserved = kt_find_counter(analysis, memory->device, KT_COUNTER_MEMORY_USED);
    const char *text = kt_say(workspace, "Tensors held %s at their peak", kt_format_bytes(memory->peak_bytes).text);
    if (analysis->memory.count > 1)
        text = kt_say(workspace, "%s on GPU %u (%s)", text, memory->device,
                      analysis->trace->devices.items[memory->device].name);
    if (reserved && !analysis->findings.count)
        text = kt_say(workspace, "%s, and the allocator reserved up to %s", text,
                      kt_format_bytes(kt_round(reserved->max)).text);
    const kt_holder *largest = memory->holders.items;
    if (memory->holders.count && largest->source.file)
        text = kt_say(workspace, "%s. %s of the peak is from %s", text,
                      kt_percent(kt_ratio(largest->bytes, memory->peak_bytes)).text, largest->name);
    const char *finding = analysis->findings.count ? analysis->findings.items[0].summary : NULL;
    return kt_say(workspace, "%s.%s%s", text, finding ? " " : "", finding ? finding : "");
}

static const char *not_understood(kt_workspace *workspace, const kt_analysis *analysis)
{
    return kt_say(workspace, "The trace has %s that could not be timed or understood; the notes say why.",
                  kt_counted(workspace, analysis->trust.unsupported, "event on a device", "events on a device"));
}

static const char *without_gpu_work(kt_workspace *workspace, const kt_analysis *analysis)
{
    const kt_memory_summary *snapshot = fullest_snapshot(analysis);
    if (snapshot)
        return of_snapshot(workspace, analysis, snapshot);
    const kt_bottleneck_summary *bottleneck = &analysis->bottleneck;
    bool is_narrowed = analysis->is_narrowed;
    if (analysis->trust.unsupported > 0 && !is_narrowed)
        return not_understood(workspace, analysis);
    if (!bottleneck->primary)
        return is_narrowed ? "This part of the trace is empty." : "The trace is empty.";
    const kt_type_share *largest = &bottleneck->distribution.items[0];
    return kt_say(workspace, "%s has no timed GPU work. Of its %s, the largest part is %s time, at %.0f%%.",
                  is_narrowed ? "This part of the trace" : "The trace",
                  kt_format_time(bottleneck->total_runtime_ns).text, largest->type, largest->percent);
}

static const char *utilisation(kt_workspace *workspace, const kt_analysis *analysis, const kt_device_summary *device)
{
    const kt_breakdown *steady = &device->steady;
    const char *who = device->is_software ? "The software device" : "The GPU";
    if (analysis->devices.count > 1)
        who = *device->name ? kt_say(workspace, "GPU %u (%s)", device->device, device->name)
                            : kt_say(workspace, "GPU %u", device->device);
    if (!steady->span_ns)
        return kt_say(workspace, "%s ran work that took no measurable time.", who);
    double idle = kt_ratio(steady->idle_ns, steady->span_ns);
    const char *state = kt_say(workspace, "%s was %s %s of the time", who, idle >= NOTABLY_IDLE ? "idle" : "busy",
                               kt_percent(idle >= NOTABLY_IDLE ? idle : 1 - idle).text);
    /* What the steady state leaves out is worth a reader's attention only if it could change the picture. */
    if (device->steady_reason && steady->span_ns < device->whole.span_ns - device->whole.span_ns / 50)
        state = kt_say(workspace, "%s, leaving out %s", state, device->steady_reason);
    if (kt_ratio(device->throttled_ns, device->whole.span_ns) >= KT_WORTH_SHOWING)
        state = kt_say(workspace, "%s, and was throttled for %s%s", state, kt_format_time(device->throttled_ns).text,
                       device->steady_reason ? " of the whole run" : "");
    return kt_say(workspace, "%s.", state);
}

static bool is_about(const kt_finding *finding, kt_cause cause)
{
    for (size_t i = 0; i < KT_RULE_COUNT; i++)
        if (!strcmp(kt_rules[i].id, finding->id))
            return kt_rules[i].rule->blames_idle_time && kt_rules[i].rule->cause == cause;
    return false;
}

/* The table's largest cause of idle time is named whenever the finding that is shown is about something else. */
static const char *other_cause(kt_workspace *workspace, const kt_breakdown *steady, const kt_finding *shown)
{
    kt_cause largest = 0;
    for (kt_cause cause = 0; cause < KT_CAUSE_COUNT; cause++)
        largest = steady->idle_by_cause[cause] > steady->idle_by_cause[largest] ? cause : largest;
    int64_t idle_ns = steady->idle_by_cause[largest];
    kt_quantity time = kt_format_time(idle_ns);
    if (!(kt_ratio(idle_ns, steady->span_ns) >= (shown ? NOTABLY_IDLE : KT_WORTH_SHOWING)) ||
        (shown && is_about(shown, largest)))
        return "";
    switch (largest) {
    case KT_CAUSE_UNKNOWN:
        return kt_say(workspace, " The trace does not show what it waited for during %s.", time.text);
    case KT_CAUSE_DEPENDENCY:
        return kt_say(workspace, " For %s it was waiting for another device, or for something outside the trace.",
                      time.text);
    case KT_CAUSE_PROFILER:
        return kt_say(workspace, " The profiler itself held it up for %s.", time.text);
    default:
        return kt_say(workspace, " The largest cause of idle time is %s, at %s.", kt_cause_label(largest), time.text);
    }
}

/* That no work was offered is a guess, and if it is wrong nothing else matters as much. */
static const char *doubt_rests(kt_workspace *workspace, const kt_device_summary *device)
{
    if (device->rests_ns <= device->steady.span_ns)
        return "";
    return kt_say(
        workspace,
        " If the program was not waiting for requests, start with those %s: a scope around that code has it counted.",
        kt_format_time(device->rests_ns).text);
}

static const char *fixes_together(kt_workspace *workspace, const kt_analysis *analysis)
{
    const char *ids = analysis->plan.items[0].id;
    size_t row = 1;
    for (; analysis->plan.items[row].share < 2 * KT_WORTH_SHOWING; row++)
        ids = kt_say(workspace, "%s, %s", ids, analysis->plan.items[row].id);
    return kt_say(workspace, "No one fix gains much, but %s and %s together should save about %s of %s.", ids,
                  analysis->plan.items[row].id, kt_format_time(analysis->plan.items[row].recoverable_ns).text,
                  kt_format_time(analysis->critical_path.length_ns).text);
}

const char *kt_write_verdict(kt_workspace *workspace, const kt_analysis *analysis)
{
    if (!analysis->devices.count)
        return without_gpu_work(workspace, analysis);
    if (analysis->trust.unsupported > analysis->trust.valid && !analysis->is_narrowed &&
        !analysis->devices.items[0].uses_scopes)
        return kt_say(workspace, "%s That is most of the device's work, so its idle time is overstated.",
                      not_understood(workspace, analysis));
    const kt_finding *first = analysis->findings.count ? analysis->findings.items : NULL;
    const kt_device_summary *device = kt_device_or_busiest(analysis, first ? first->device : KT_NONE);
    bool explains = first && (first->recoverable_ns == KT_ABSENT ? first->severity == KT_SEVERITY_INFO
                                                                 : first->share >= KT_WORTH_SHOWING);
    const char *finding = explains                     ? first->summary
                          : first && first->opens_plan ? fixes_together(workspace, analysis)
                                                       : NULL;
    return kt_say(workspace, "%s%s%s%s%s", utilisation(workspace, analysis, device), finding ? " " : "",
                  finding ? finding : "", other_cause(workspace, &device->steady, finding ? first : NULL),
                  doubt_rests(workspace, device));
}
