/* How far the numbers can be trusted: what was lost, and what this trace cannot show. */
#include "analysis/draft.h"

#include "base/text.h"

#include <math.h>

#define MOST_NOTES 32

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

static void note_loss(kt_draft *draft, const loss *loss)
{
    unsigned kind = loss->first->kind;
    const char *what = kind == KT_EVENT_DROPPED ? "dropped" : kind == KT_EVENT_INVALID ? "invalid" : "not timed";
    const char *why = kt_event_name(draft->trace, loss->first);
    kt_append(&draft->notes,
              kt_say(draft, "%s %s %s%s%s",
                     loss->count == KT_ABSENT ? "An unknown number of" : kt_format_count(loss->count).text,
                     loss->count == 1 ? "sample was" : "samples were", what, *why ? ": " : "", why));
}

static void read_marks(kt_draft *draft, kt_trust *trust)
{
    KT_ARRAY(loss) losses = {.allocator = draft->scratch};
    kt_map numbers = {.allocator = draft->scratch};
    kt_map noted = {.allocator = draft->scratch};
    KT_EACH(mark, &draft->trace->marks) {
        if (mark->kind == KT_EVENT_CALIBRATION) {
            trust->clock_error_ns = KT_MAX(trust->clock_error_ns, mark->value);
        } else if (mark->kind == KT_EVENT_NOTE) {
            size_t known = noted.count;
            trust->is_complete &= mark->value != 1;
            if (kt_number_of(&noted, mark->name) == known)
                kt_append(&draft->notes, kt_event_name(draft->trace, mark));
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
        note_loss(draft, loss);
    trust->is_complete &= !trust->dropped;
    if (draft->notes.count > MOST_NOTES) {
        draft->notes.items[MOST_NOTES - 1] =
            kt_say(draft, "%zu more notes are left out.", draft->notes.count - MOST_NOTES + 1);
        draft->notes.count = MOST_NOTES;
    }
}

/* The samples are the GPU's; in a trace that has none, they are the host's scopes. */
static void count_samples(const kt_draft *draft, kt_trust *trust)
{
    const kt_trace *trace = draft->trace;
    for (size_t i = 0; i < trace->gpu.count; i++) {
        const kt_event *event = &trace->gpu.items[i];
        trust->valid += draft->gpu[i].is_selected && kt_is_timed(event);
        trust->unlinked += draft->gpu[i].is_work && kt_is_operation(event->kind) && !event->link;
    }
    for (size_t i = 0; !trace->gpu.count && i < trace->host.count; i++) {
        const kt_event *event = &trace->host.items[i];
        trust->valid += draft->host[i].is_selected && kt_is_timed(event) &&
                        (kt_is_host_scope(event->kind) || event->kind == KT_EVENT_EXTERNAL);
    }
}

static void note_blind_spots(kt_draft *draft, const kt_device_draft *device)
{
    static const struct {
        kt_event_kind kind;
        const char *what;
    } calls[] = {
        {KT_EVENT_SYNC_CALL, "waits"},
        {KT_EVENT_ALLOCATION_CALL, "allocation"},
        {KT_EVENT_COMPILE_CALL, "compilation"},
    };
    int64_t visible = kt_detail_integer(draft->tables, device->detail, KT_KEY_VISIBLE_CALLS);
    visible = visible == KT_ABSENT ? 0 : visible;
    KT_EACH(row, &draft->calls)
        visible |= kt_is_call(row->kind) ? KT_CALL_BIT(row->kind) : 0;
    const char *unseen = NULL;
    for (size_t i = 0; i < KT_COUNT(calls); i++)
        if (!(visible & KT_CALL_BIT(calls[i].kind)))
            unseen = unseen ? kt_say(draft, "%s, %s", unseen, calls[i].what) : calls[i].what;

    if (!draft->analysis->index->has_links)
        kt_append(&draft->notes, "No work is linked to a launch call, so the causes of idle time are unknown.");
    else if (unseen)
        kt_append(&draft->notes, kt_say(draft, "Not recorded, and so counted as host code: %s.", unseen));
}

static void note_device(kt_draft *draft, const kt_device_draft *device)
{
    const kt_device_summary *summary = device->summary;
    if (summary->is_software)
        kt_append(&draft->notes,
                  kt_say(draft, "%s is a software device: its times say little about a real GPU.", summary->name));
    if (kt_detail_integer(draft->tables, device->detail, KT_KEY_CLOCK_ESTIMATED) == 1)
        kt_append(
            &draft->notes,
            kt_say(draft,
                   "The clock of %s is matched to the host's by estimate, so the causes of short gaps are uncertain.",
                   summary->name));
    int64_t bias_ns = kt_detail_integer(draft->tables, device->detail, KT_KEY_TIMER_BIAS_NS);
    if (bias_ns > 0 && summary->uses_scopes)
        kt_append(&draft->notes, kt_say(draft, "Timing a scope on %s adds about %s to it.", summary->name,
                                        kt_format_time(bias_ns).text));
    if (summary->throttled_ns > 0)
        kt_append(&draft->notes, kt_say(draft, "%s held its clocks down for %s (%s), which lengthens its work.",
                                        summary->name, kt_format_time(summary->throttled_ns).text,
                                        summary->throttle_reason ? summary->throttle_reason : "no reason given"));
}

static void note_crowded_lanes(kt_draft *draft)
{
    bool is_any = false;
    for (size_t track = 0; track < draft->trace->tracks.count; track++)
        is_any |= kt_is_crowded(&draft->lanes[track]);
    if (is_any)
        kt_append(
            &draft->notes,
            kt_say(draft,
                   "A thread launches on more than %d devices, so only the end of each long gap has a known cause.",
                   KT_CROWD_OF_DEVICES));
}

static void measure_recorded_share(kt_draft *draft, kt_trust *trust)
{
    const kt_ranges *windows = &draft->windows;
    trust->windows = (int64_t)windows->count;
    trust->recorded_share = windows->count ? NAN : 1;
    if (windows->count == 1)
        kt_append(&draft->notes, kt_say(draft, "Recorded in one window of %s; nothing is known of the rest of the run.",
                                        kt_format_time(kt_length(windows->items[0])).text));
    if (windows->count < 2)
        return;
    /* Over whole periods, since nothing says how long the run went on after the last window. */
    kt_range periods = {windows->items[0].start_ns, kt_array_last(windows)->start_ns};
    trust->recorded_share = kt_ratio(kt_ranges_overlap(windows, periods), kt_length(periods));
    kt_append(&draft->notes, kt_say(draft, "Recorded in %zu windows, which saw %.1f%% of the run; only they count.",
                                    windows->count, 100 * trust->recorded_share));
}

void kt_analyse_trust(kt_draft *draft)
{
    kt_trust *trust = &draft->analysis->trust;
    *trust = (kt_trust){.is_complete = true, .clock_error_ns = KT_ABSENT};
    read_marks(draft, trust);
    count_samples(draft, trust);
    measure_recorded_share(draft, trust);
    note_crowded_lanes(draft);

    KT_EACH(device, &draft->devices) {
        trust->recorder = trust->recorder ? trust->recorder : device->summary->recorder;
        note_device(draft, device);
    }
    if (trust->recorder)
        kt_append(&draft->notes,
                  kt_say(draft, "Recorded by %s. Host-side times and savings include its overhead.", trust->recorder));
    else if (draft->devices.count && draft->devices.items[0].summary->uses_scopes)
        kt_append(&draft->notes, "Only scopes were timed, so GPU work outside them counts as idle.");
    if (draft->devices.count)
        note_blind_spots(draft, &draft->devices.items[0]);
    KT_PUBLISH(draft, &trust->notes, &draft->notes);
}
