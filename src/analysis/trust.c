/* Puts a tally into words. */
#include "analysis/trust.h"

#include "base/text.h"

#include <math.h>

#define MOST_NOTES 32

typedef struct assessment {
    kt_workspace *workspace;
    const kt_trust_tally *tally;
    const kt_trace *trace;
    kt_trust trust;
    KT_ARRAY(const char *) notes;
} assessment;

#define NOTE(assessment, ...) kt_append(&(assessment)->notes, kt_say((assessment)->workspace, __VA_ARGS__))

static void note_count(assessment *assessment, int64_t count, const char *one, const char *many, const char *rest)
{
    if (count)
        NOTE(assessment, "%s %s %s", kt_format_count(count).text, count == 1 ? one : many, rest);
}

static void read_faults(assessment *assessment)
{
    const kt_faults *faults = &assessment->tally->faults;
    assessment->trust.dropped = faults->silence_ns ? KT_ABSENT : faults->missing_count;
    assessment->trust.invalid = faults->impossible_count;
    note_count(assessment, faults->missing_count, "launch has", "launches have",
               "no record of the work, as when a profiler's buffer is full. Nothing is concluded from that time.");
    note_count(assessment, faults->failed_count, "lone launch has", "lone launches have",
               "no work, as when a launch fails.");
    note_count(assessment, faults->impossible_count, "operation was", "operations were",
               "left out for an impossible duration: later work of the same stream lay inside it.");
    note_count(assessment, faults->early_count, "operation starts", "operations start",
               kt_say(assessment->workspace, "up to %s before the launch, so the causes of shorter gaps are uncertain.",
                      kt_format_time(faults->greatest_lead_ns).text));
    if (faults->silence_ns)
        NOTE(assessment,
             "The last %s has operators but none of their GPU work, as when PyTorch's profiler reaches its buffer "
             "limit. Nothing is concluded from that time. Record fewer steps.",
             kt_format_time(faults->silence_ns).text);
}

/* A range may hold launches whose work lies after it. */
static void note_absent_work(assessment *assessment, const kt_analysis *analysis)
{
    if (!assessment->tally->faults.has_only_launches || assessment->tally->has_gpu_events || analysis->is_narrowed)
        return;
    assessment->trust.lacks_only_work = assessment->trust.is_complete;
    assessment->trust.is_complete = false;
    assessment->trust.dropped = KT_ABSENT;
    NOTE(assessment, "Kernels were launched, but the trace has no GPU work at all: the profiler was not asked for it, "
                     "could not record it, or was stopped before it had saved it.");
}

static void read_loss(assessment *assessment, const kt_event *loss)
{
    kt_trust *trust = &assessment->trust;
    bool is_dropped = loss->kind == KT_EVENT_DROPPED;
    bool is_invalid = loss->kind == KT_EVENT_INVALID;
    kt_add_count(is_dropped ? &trust->dropped : is_invalid ? &trust->invalid : &trust->unsupported, loss->value);
    const char *why = kt_event_name(assessment->trace, loss);
    NOTE(assessment, "%s %s %s%s%s",
         loss->value == KT_ABSENT ? "An unknown number of" : kt_format_count(loss->value).text,
         loss->value == 1 ? "sample was" : "samples were",
         is_dropped   ? "dropped"
         : is_invalid ? "invalid"
                      : "not timed",
         *why ? ": " : "", why);
}

static void read_marks(assessment *assessment)
{
    const kt_trace *trace = assessment->trace;
    KT_EACH(mark, &assessment->tally->marks) {
        if (mark->kind == KT_EVENT_NOTE) {
            assessment->trust.is_complete &= !mark->value;
            kt_append(&assessment->notes, kt_event_name(trace, mark));
        } else if (mark->kind == KT_EVENT_CALIBRATION) {
            NOTE(assessment,
                 "The clock of %s ran early, so that work started before its launch. All of its work was moved %s "
                 "later.",
                 trace->devices.items[kt_event_track(trace, mark)->device].name, kt_format_time(mark->value).text);
        }
    }
    KT_EACH(mark, &assessment->tally->marks)
        if (mark->kind != KT_EVENT_NOTE && mark->kind != KT_EVENT_CALIBRATION)
            read_loss(assessment, mark);
    assessment->trust.is_complete &= !assessment->trust.dropped;
    if (assessment->notes.count > MOST_NOTES) {
        size_t left_out = assessment->notes.count - MOST_NOTES + 1;
        assessment->notes.count -= left_out;
        NOTE(assessment, "%zu more notes are left out.", left_out);
    }
}

static int64_t attribute_of(const assessment *assessment, const kt_device_summary *device, kt_key key)
{
    return kt_detail_integer(&assessment->trace->tables, assessment->trace->devices.items[device->device].detail, key);
}

static void note_blind_spots(assessment *assessment, const kt_device_summary *device)
{
    static const struct {
        kt_event_kind kind;
        const char *what;
    } calls[] = {
        {KT_EVENT_SYNC_CALL, "waits"},
        {KT_EVENT_ALLOCATION_CALL, "allocation"},
        {KT_EVENT_COMPILE_CALL, "compilation"},
    };
    int64_t stated = attribute_of(assessment, device, KT_KEY_VISIBLE_CALLS);
    int64_t visible = (stated == KT_ABSENT ? 0 : stated) | assessment->tally->seen_calls;
    const char *unseen = NULL;
    for (size_t i = 0; i < KT_COUNT(calls); i++)
        if (!(visible & KT_CALL_BIT(calls[i].kind)))
            unseen = unseen ? kt_say(assessment->workspace, "%s, %s", unseen, calls[i].what) : calls[i].what;

    if (!assessment->tally->has_links)
        NOTE(assessment, "No work is linked to a launch call, so the causes of idle time are unknown.");
    else if (unseen)
        NOTE(assessment, "Not recorded, and so counted as host code: %s.", unseen);
}

static void note_device(assessment *assessment, const kt_device_summary *device)
{
    if (device->is_software)
        NOTE(assessment, "%s is a software device: its times say little about a real GPU.", device->name);
    if (attribute_of(assessment, device, KT_KEY_CLOCK_ESTIMATED) == 1)
        NOTE(assessment,
             "The clock of %s is matched to the host's by estimate, so the causes of short gaps are uncertain.",
             device->name);
    int64_t bias_ns = attribute_of(assessment, device, KT_KEY_TIMER_BIAS_NS);
    if (bias_ns > 0 && device->uses_scopes)
        NOTE(assessment, "Timing a scope on %s adds about %s to it.", device->name, kt_format_time(bias_ns).text);
    if (device->throttled_ns > 0)
        NOTE(assessment, "%s held its clocks down for %s (%s), which lengthens its work.", device->name,
             kt_format_time(device->throttled_ns).text,
             device->throttle_reason ? device->throttle_reason : "no reason given");
}

static void measure_recorded_share(assessment *assessment)
{
    const kt_ranges *windows = &assessment->tally->windows;
    kt_trust *trust = &assessment->trust;
    trust->windows = (int64_t)windows->count;
    trust->recorded_share = windows->count ? NAN : 1;
    if (windows->count == 1)
        NOTE(assessment, "Recorded in one window of %s; nothing is known of the rest of the run.",
             kt_format_time(kt_length(windows->items[0])).text);
    if (windows->count < 2)
        return;
    /* Over whole periods, since nothing says how long the run went on after the last window. */
    kt_range periods = {windows->items[0].start_ns, kt_array_last(windows)->start_ns};
    trust->recorded_share = kt_ratio(kt_ranges_overlap(windows, periods), kt_length(periods));
    NOTE(assessment, "Recorded in %zu windows, which saw %.1f%% of the run; only they count.", windows->count,
         100 * trust->recorded_share);
}

static void note_recording(assessment *assessment, const kt_analysis *analysis)
{
    kt_trust *trust = &assessment->trust;
    if (assessment->tally->has_crowded_lane)
        NOTE(assessment,
             "A thread launches on more than %d devices, so only the end of each long gap has a known cause.",
             KT_CROWD_OF_DEVICES);
    if (assessment->tally->has_cuts)
        NOTE(assessment, "A long trace, analysed in parts: totals are exact, and percentiles within 0.4%%.");
    if (assessment->tally->has_steps_of_one_lane)
        NOTE(assessment, "Several threads mark steps at the same time. The steps and their rate are one thread's, and "
                         "each counts what any thread launched during it.");
    KT_EACH(device, &analysis->devices) {
        trust->recorder = trust->recorder ? trust->recorder : device->recorder;
        note_device(assessment, device);
    }
    if (trust->recorder)
        NOTE(assessment, "Recorded by %s. Host-side times and savings include its overhead.", trust->recorder);
    else if (analysis->devices.count && analysis->devices.items[0].uses_scopes)
        NOTE(assessment, "Only scopes were timed, so GPU work outside them counts as idle.");
    if (analysis->devices.count)
        note_blind_spots(assessment, &analysis->devices.items[0]);
}

kt_trust kt_assess_trust(kt_workspace *workspace, const kt_trust_tally *tally, const kt_analysis *analysis)
{
    assessment assessment = {workspace, tally, analysis->trace, .notes.allocator = &workspace->allocator};
    /* The samples are the GPU's; in a trace that has none, they are the host's scopes. */
    assessment.trust = (kt_trust){
        .is_complete = true,
        .valid = tally->has_gpu_events ? tally->gpu_samples : tally->host_samples,
        .unlinked = tally->unlinked,
        .clock_error_ns = tally->is_calibrated ? tally->clock_error_ns : KT_ABSENT,
    };
    read_faults(&assessment);
    read_marks(&assessment);
    note_absent_work(&assessment, analysis);
    measure_recorded_share(&assessment);
    note_recording(&assessment, analysis);
    KT_PUBLISH(workspace, &assessment.trust.notes, &assessment.notes);
    return assessment.trust;
}
