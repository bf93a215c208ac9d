/* How far the numbers can be trusted: what was lost, and what this trace cannot show. */
#include "analysis/trust.h"

#include "base/text.h"

#include <math.h>

#define MOST_NOTES 32

typedef struct assessment {
    kt_workspace *workspace;
    const kt_model *model;
    const kt_timeline *timeline;
    const kt_summary *summary;
    const kt_trace *trace;
    const kt_tables *tables;
    KT_ARRAY(const char *) notes;
} assessment;

typedef struct loss {
    const kt_event *first;
    int64_t count; /* KT_ABSENT if some went uncounted */
} loss;

static void add_count(int64_t *total, int64_t count)
{
    if (count < 0)
        *total = KT_ABSENT;
    else if (*total != KT_ABSENT)
        kt_accumulate(total, count);
}

static void note_loss(assessment *assessment, const loss *loss)
{
    unsigned kind = loss->first->kind;
    const char *what = kind == KT_EVENT_DROPPED ? "dropped" : kind == KT_EVENT_INVALID ? "invalid" : "not timed";
    const char *why = kt_event_name(assessment->trace, loss->first);
    kt_append(&assessment->notes,
              kt_say(assessment->workspace, "%s %s %s%s%s",
                     loss->count == KT_ABSENT ? "An unknown number of" : kt_format_count(loss->count).text,
                     loss->count == 1 ? "sample was" : "samples were", what, *why ? ": " : "", why));
}

static void note_shift(assessment *assessment, const kt_event *calibration)
{
    uint32_t device = kt_event_track(assessment->trace, calibration)->device;
    if (device != KT_NONE)
        kt_append(&assessment->notes,
                  kt_say(assessment->workspace,
                         "The clock of %s ran early, so that work started before its launch. All of its work was moved "
                         "%s later.",
                         assessment->trace->devices.items[device].name, kt_format_time(calibration->value).text));
}

static void note_count(assessment *assessment, int64_t count, const char *one, const char *many, const char *rest)
{
    if (count)
        kt_append(&assessment->notes, kt_say(assessment->workspace, "%s %s %s", kt_format_count(count).text,
                                             count == 1 ? one : many, rest));
}

static void read_faults(assessment *assessment, kt_trust *trust)
{
    const kt_faults *faults = &assessment->model->faults;
    trust->dropped = faults->silence_ns ? KT_ABSENT : faults->missing_count;
    trust->invalid = faults->impossible_count;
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
        kt_append(&assessment->notes,
                  kt_say(assessment->workspace,
                         "The last %s has operators but none of their GPU work, as when PyTorch's profiler reaches its "
                         "buffer limit. Nothing is concluded from that time. Record fewer steps.",
                         kt_format_time(faults->silence_ns).text));
}

static void read_marks(assessment *assessment, kt_trust *trust)
{
    KT_ARRAY(loss) losses = {.allocator = &assessment->workspace->allocator};
    kt_map numbers = {.allocator = &assessment->workspace->allocator};
    kt_map noted = {.allocator = &assessment->workspace->allocator};
    KT_EACH(mark, &assessment->trace->marks) {
        if (mark->kind == KT_EVENT_CALIBRATION) {
            trust->clock_error_ns = KT_MAX(trust->clock_error_ns, mark->value);
            if (mark->flags & KT_EVENT_MENDED)
                note_shift(assessment, mark);
        } else if (mark->kind == KT_EVENT_NOTE) {
            size_t known = noted.count;
            trust->is_complete &= mark->value != 1;
            if (kt_number_of(&noted, mark->name) == known)
                kt_append(&assessment->notes, kt_event_name(assessment->trace, mark));
        } else if (mark->kind >= KT_EVENT_DROPPED && mark->kind <= KT_EVENT_UNSUPPORTED && mark->value) {
            uint32_t number = kt_number_of(&numbers, (uint64_t)mark->kind << 32 | mark->name);
            if (number == losses.count)
                kt_append(&losses, (loss){mark, 0});
            add_count(&losses.items[number].count, mark->value);
            add_count(mark->kind == KT_EVENT_DROPPED   ? &trust->dropped
                      : mark->kind == KT_EVENT_INVALID ? &trust->invalid
                                                       : &trust->unsupported,
                      mark->value);
        }
    }
    KT_EACH(loss, &losses)
        note_loss(assessment, loss);
    trust->is_complete &= !trust->dropped;
    if (assessment->notes.count > MOST_NOTES) {
        assessment->notes.items[MOST_NOTES - 1] =
            kt_say(assessment->workspace, "%zu more notes are left out.", assessment->notes.count - MOST_NOTES + 1);
        assessment->notes.count = MOST_NOTES;
    }
}

/* The samples are the GPU's; in a trace that has none, they are the host's scopes. */
static void count_samples(const assessment *assessment, kt_trust *trust)
{
    const kt_trace *trace = assessment->trace;
    for (size_t i = 0; i < trace->gpu.count; i++) {
        const kt_event *event = &trace->gpu.items[i];
        trust->valid += assessment->timeline->gpu[i].is_selected && kt_is_timed(event);
        trust->unlinked += assessment->timeline->gpu[i].is_work && kt_is_operation(event->kind) && !event->link;
    }
    for (size_t i = 0; !trace->gpu.count && i < trace->host.count; i++) {
        const kt_event *event = &trace->host.items[i];
        trust->valid += assessment->timeline->is_host_selected[i] && kt_is_timed(event) &&
                        (kt_is_host_scope(event->kind) || event->kind == KT_EVENT_EXTERNAL);
    }
}

static void note_blind_spots(assessment *assessment, const kt_device_timeline *device)
{
    static const struct {
        kt_event_kind kind;
        const char *what;
    } calls[] = {
        {KT_EVENT_SYNC_CALL, "waits"},
        {KT_EVENT_ALLOCATION_CALL, "allocation"},
        {KT_EVENT_COMPILE_CALL, "compilation"},
    };
    int64_t visible = kt_detail_integer(assessment->tables, device->detail, KT_KEY_VISIBLE_CALLS);
    visible = visible == KT_ABSENT ? 0 : visible;
    KT_EACH(row, &assessment->summary->all_calls)
        visible |= kt_is_call(row->kind) ? KT_CALL_BIT(row->kind) : 0;
    const char *unseen = NULL;
    for (size_t i = 0; i < KT_COUNT(calls); i++)
        if (!(visible & KT_CALL_BIT(calls[i].kind)))
            unseen = unseen ? kt_say(assessment->workspace, "%s, %s", unseen, calls[i].what) : calls[i].what;

    if (!assessment->timeline->has_links)
        kt_append(&assessment->notes, "No work is linked to a launch call, so the causes of idle time are unknown.");
    else if (unseen)
        kt_append(&assessment->notes,
                  kt_say(assessment->workspace, "Not recorded, and so counted as host code: %s.", unseen));
}

static void note_device(assessment *assessment, const kt_device_timeline *device)
{
    const kt_device_summary *summary = &device->summary;
    if (summary->is_software)
        kt_append(&assessment->notes,
                  kt_say(assessment->workspace, "%s is a software device: its times say little about a real GPU.",
                         summary->name));
    if (kt_detail_integer(assessment->tables, device->detail, KT_KEY_CLOCK_ESTIMATED) == 1)
        kt_append(
            &assessment->notes,
            kt_say(assessment->workspace,
                   "The clock of %s is matched to the host's by estimate, so the causes of short gaps are uncertain.",
                   summary->name));
    int64_t bias_ns = kt_detail_integer(assessment->tables, device->detail, KT_KEY_TIMER_BIAS_NS);
    if (bias_ns > 0 && summary->uses_scopes)
        kt_append(&assessment->notes, kt_say(assessment->workspace, "Timing a scope on %s adds about %s to it.",
                                             summary->name, kt_format_time(bias_ns).text));
    if (summary->throttled_ns > 0)
        kt_append(&assessment->notes,
                  kt_say(assessment->workspace, "%s held its clocks down for %s (%s), which lengthens its work.",
                         summary->name, kt_format_time(summary->throttled_ns).text,
                         summary->throttle_reason ? summary->throttle_reason : "no reason given"));
}

static void note_crowded_lanes(assessment *assessment)
{
    bool is_any = false;
    for (size_t track = 0; track < assessment->trace->tracks.count; track++)
        is_any |= kt_is_crowded(assessment->timeline, &assessment->model->lanes[track]);
    if (is_any)
        kt_append(
            &assessment->notes,
            kt_say(assessment->workspace,
                   "A thread launches on more than %d devices, so only the end of each long gap has a known cause.",
                   KT_CROWD_OF_DEVICES));
}

static void measure_recorded_share(assessment *assessment, kt_trust *trust)
{
    const kt_ranges *windows = &assessment->timeline->windows;
    trust->windows = (int64_t)windows->count;
    trust->recorded_share = windows->count ? NAN : 1;
    if (windows->count == 1)
        kt_append(&assessment->notes, kt_say(assessment->workspace,
                                             "Recorded in one window of %s; nothing is known of the rest of the run.",
                                             kt_format_time(kt_length(windows->items[0])).text));
    if (windows->count < 2)
        return;
    /* Over whole periods, since nothing says how long the run went on after the last window. */
    kt_range periods = {windows->items[0].start_ns, kt_array_last(windows)->start_ns};
    trust->recorded_share = kt_ratio(kt_ranges_overlap(windows, periods), kt_length(periods));
    kt_append(&assessment->notes,
              kt_say(assessment->workspace, "Recorded in %zu windows, which saw %.1f%% of the run; only they count.",
                     windows->count, 100 * trust->recorded_share));
}

static void assess(assessment *assessment, kt_trust *trust)
{
    *trust = (kt_trust){.is_complete = true, .clock_error_ns = KT_ABSENT};
    read_faults(assessment, trust);
    read_marks(assessment, trust);
    count_samples(assessment, trust);
    measure_recorded_share(assessment, trust);
    note_crowded_lanes(assessment);

    KT_EACH(device, &assessment->timeline->devices) {
        trust->recorder = trust->recorder ? trust->recorder : device->summary.recorder;
        note_device(assessment, device);
    }
    if (trust->recorder)
        kt_append(&assessment->notes,
                  kt_say(assessment->workspace, "Recorded by %s. Host-side times and savings include its overhead.",
                         trust->recorder));
    else if (assessment->timeline->devices.count && assessment->timeline->devices.items[0].summary.uses_scopes)
        kt_append(&assessment->notes, "Only scopes were timed, so GPU work outside them counts as idle.");
    if (assessment->timeline->devices.count)
        note_blind_spots(assessment, &assessment->timeline->devices.items[0]);
    KT_PUBLISH(assessment->workspace, &trust->notes, &assessment->notes);
}

kt_trust kt_assess_trust(kt_workspace *workspace, const kt_model *model, const kt_timeline *timeline,
                         const kt_summary *summary)
{
    kt_trust trust;
    assess(&(assessment){workspace, model, timeline, summary, model->trace, model->tables,
                         .notes.allocator = &workspace->allocator},
           &trust);
    return trust;
}
