/* The part of each device's span that the verdict is about: not start-up, a one-off stall, or time with no work. */
#include "analysis/explainer.h"
#include "analysis/names.h"

#include "base/text.h"

#include <math.h>

#define SHORTEST_PAUSE_NS KT_MILLISECOND
#define SHORTEST_STALL_NS (10 * KT_MILLISECOND)
#define SHORTEST_LONE_REST_NS (100 * KT_MILLISECOND)
#define FAR_LONGER 5  /* than a step */
#define IRREGULAR 0.7 /* the spread of lengths from p10 to p90, over their median */
#define MOST_STALLS 8

/* A long gap. */
typedef struct pause {
    kt_stall stall;
    bool is_unclaimed;     /* host time in no scope of its own, or in one that says it is waiting */
    bool precedes_novelty; /* it ends with work that has not run before, or it is spent compiling */
    size_t position;       /* in the device's work */
} pause;

typedef KT_ARRAY(pause) pauses;

static void name_scope(const kt_draft *draft, const kt_lane *lane, kt_range range, pause *pause)
{
    uint32_t place = kt_innermost_at(draft, lane, kt_middle(range));
    const kt_event *scope = place == KT_NONE ? NULL : &draft->trace->host.items[place];
    if (!pause->stall.responsible && scope)
        pause->stall.responsible = kt_event_name(draft->trace, scope);
    bool is_own = scope && kt_event_duration_ns(scope) / 2 < kt_length(pause->stall.range) &&
                  !kt_ranges_touch(&draft->compiling, range) && draft->nodes[place];
    bool says_waiting =
        scope && kt_mentions(kt_event_name(draft->trace, scope), "wait idle poll recv receive accept listen select");
    pause->is_unclaimed = pause->stall.cause == KT_CAUSE_HOST && (!is_own || says_waiting);
}

static pause describe(kt_explainer *explainer, const kt_gap *gap)
{
    const kt_draft *draft = explainer->draft;
    kt_explain(explainer, gap);
    int64_t by_cause[KT_CAUSE_COUNT] = {0};
    pause pause = {.stall = {.device = explainer->device->summary->device, .range = gap->range},
                   .position = gap->position};
    KT_EACH(piece, &explainer->pieces) {
        by_cause[piece->cause] += kt_length(piece->range);
        pause.stall.cause = by_cause[piece->cause] > by_cause[pause.stall.cause] ? piece->cause : pause.stall.cause;
    }
    kt_piece longest = {.call = KT_NONE};
    KT_EACH(piece, &explainer->pieces)
        if (piece->cause == pause.stall.cause && kt_length(piece->range) > kt_length(longest.range))
            longest = *piece;
    if (longest.call != KT_NONE)
        pause.stall.responsible = kt_event_name(draft->trace, &draft->trace->host.items[longest.call]);
    pause.is_unclaimed = pause.stall.cause == KT_CAUSE_UNKNOWN;
    if (explainer->lane && !pause.is_unclaimed)
        name_scope(draft, explainer->lane, longest.range, &pause);
    return pause;
}

static pauses find_pauses(kt_explainer *explainer, const kt_device_draft *device, bool *has_run)
{
    kt_draft *draft = explainer->draft;
    pauses found = {.allocator = draft->scratch};
    const uint32_t *rows = draft->analysis->index->rows;
    size_t seen = 0;
    kt_explainer_begin(explainer, device);
    for (kt_gap gap = {0}; kt_next_gap(draft, device, &gap);) {
        if (kt_length(gap.range) < SHORTEST_PAUSE_NS)
            continue;
        for (; seen < gap.position; seen++)
            if (rows[device->work.items[seen]] != KT_NONE)
                has_run[rows[device->work.items[seen]]] = true;
        pause pause = describe(explainer, &gap);
        pause.precedes_novelty =
            (rows[gap.after] != KT_NONE && !has_run[rows[gap.after]]) || pause.stall.cause == KT_CAUSE_COMPILATION;
        kt_append(&found, pause);
    }
    return found;
}

/* The GPU time of the frames after warm-up; all of time if the frames hold too little of the work to say. */
static kt_range window_by_frames(const kt_draft *draft)
{
    kt_range window = {KT_TIME_LIMIT_NS, -KT_TIME_LIMIT_NS};
    int64_t framed = 0;
    int64_t unframed = 0; /* after the last */
    int64_t all = 0;
    KT_EACH(frame, &draft->analysis->frames.records) {
        framed += frame->operations;
        if (frame->operations && !frame->is_warm_up)
            window = (kt_range){KT_MIN(window.start_ns, frame->gpu_range.start_ns),
                                KT_MAX(window.end_ns, frame->gpu_range.end_ns)};
    }
    for (size_t place = 0; place < draft->trace->gpu.count; place++)
        unframed += draft->gpu[place].is_work && draft->trace->gpu.items[place].start_ns >= window.end_ns;
    KT_EACH(device, &draft->devices)
        all += device->summary->operations;
    bool is_telling =
        draft->analysis->frames.records.count > 1 && framed >= KT_MAX(unframed, all / 10) && kt_length(window);
    return is_telling ? window : (kt_range){-KT_TIME_LIMIT_NS, KT_TIME_LIMIT_NS};
}

/* Without frames, start-up ends with the last long pause before new work, if a fair part of the work follows. */
static int64_t end_of_start_up(const kt_device_draft *device, const pauses *pauses)
{
    int64_t end_ns = -KT_TIME_LIMIT_NS;
    KT_EACH(pause, pauses) {
        kt_range rest = {pause->stall.range.end_ns, device->summary->whole.range.end_ns};
        int64_t length_ns = kt_length(pause->stall.range);
        if (pause->precedes_novelty && length_ns >= SHORTEST_STALL_NS && length_ns >= kt_length(rest) / 20 &&
            pause->position <= device->work.count / 2)
            end_ns = rest.start_ns;
    }
    return end_ns;
}

/* The usual frame; where frames are uneven, as they are if each holds a pause, the time that one keeps the GPU going.
 */
static int64_t step_by_frames(kt_draft *draft)
{
    if (draft->analysis->frames.count < 3 || draft->host_runs_ahead)
        return draft->usual_frame_ns;
    kt_durations lengths = {.allocator = draft->scratch};
    KT_EACH(frame, &draft->analysis->frames.records)
        kt_append(&lengths, kt_length(frame->range));
    if (draft->usual_frame_ns - kt_percentile(lengths.items, lengths.count, 25) <= draft->usual_frame_ns / 5)
        return draft->usual_frame_ns;
    lengths.count = 0;
    KT_EACH(frame, &draft->analysis->frames.records)
        kt_append(&lengths, kt_length(frame->gpu_range));
    return kt_median(&lengths);
}

/* Without frames, the usual burst of work between two pauses. */
static int64_t step_by_bursts(kt_draft *draft, const kt_device_draft *device, const pauses *pauses)
{
    kt_durations lengths = {.allocator = draft->scratch};
    int64_t since_ns = device->summary->whole.range.start_ns;
    KT_EACH(pause, pauses) {
        if (pause->is_unclaimed && kt_length(pause->stall.range) >= SHORTEST_STALL_NS) {
            kt_append(&lengths, pause->stall.range.start_ns - since_ns);
            since_ns = pause->stall.range.end_ns;
        }
    }
    return lengths.count > 2 ? kt_median(&lengths) : device->summary->whole.span_ns;
}

static bool is_rest(const pause *pause, kt_range window, double least_ns)
{
    return pause->is_unclaimed && kt_length(kt_clip(pause->stall.range, window)) &&
           (double)kt_length(pause->stall.range) >= least_ns;
}

/* Pauses of one length are the program's own work; a server's are as irregular as its clients. */
static void find_rests(kt_draft *draft, kt_device_draft *device, pauses *pauses, kt_range window, int64_t step_ns)
{
    const char *series = draft->analysis->frames.series;
    double least_ns =
        fmax(FAR_LONGER * (double)step_ns, series && !strcmp(series, "present") ? KT_SECOND : SHORTEST_STALL_NS);
    kt_durations lengths = {.allocator = draft->scratch};
    KT_EACH(pause, pauses)
        if (is_rest(pause, window, least_ns))
            kt_append(&lengths, kt_length(pause->stall.range));
    if (lengths.count > 2) {
        int64_t spread_ns =
            kt_percentile(lengths.items, lengths.count, 90) - kt_percentile(lengths.items, lengths.count, 10);
        if (kt_ratio(spread_ns, kt_median(&lengths)) < IRREGULAR)
            return;
        least_ns /= FAR_LONGER;
    } else {
        least_ns = fmax(2 * least_ns, SHORTEST_LONE_REST_NS);
    }
    KT_EACH(pause, pauses) {
        if (is_rest(pause, window, least_ns)) {
            pause->stall.cause = KT_CAUSE_NO_WORK;
            kt_ranges_add(&device->no_work, pause->stall.range);
        }
    }
}

/* A pause is a one-off if steps go round many times, and it dwarfs both them and every other pause. */
static void find_one_off(const kt_draft *draft, kt_device_draft *device, const pauses *pauses, kt_range window)
{
    kt_range longest = {0};
    int64_t second_ns = 0;
    KT_EACH(pause, pauses) {
        int64_t length_ns = kt_length(kt_clip(pause->stall.range, window));
        if (pause->stall.cause == KT_CAUSE_NO_WORK)
            continue;
        second_ns = KT_MAX(second_ns, KT_MIN(length_ns, kt_length(longest)));
        longest = length_ns > kt_length(longest) ? pause->stall.range : longest;
    }
    if (draft->analysis->frames.count >= FAR_LONGER && kt_length(longest) >= SHORTEST_STALL_NS &&
        kt_length(longest) / FAR_LONGER >= KT_MAX(second_ns, draft->usual_frame_ns))
        kt_ranges_add(&device->one_offs, longest);
}

static void add_reason(kt_draft *draft, kt_device_summary *summary, int64_t time_ns, const char *what)
{
    const char *earlier = summary->steady_reason;
    if (time_ns)
        summary->steady_reason = kt_say(draft, "%s%s%s %s", earlier ? earlier : "", earlier ? " and " : "",
                                        kt_format_time(time_ns).text, what);
}

static void cut_out(kt_draft *draft, kt_device_draft *device, kt_range window)
{
    kt_ranges holes = kt_ranges_union(&device->no_work, &device->one_offs);
    kt_ranges kept = kt_ranges_difference(&(kt_ranges){&window, 1, 1, draft->scratch}, &holes);
    kt_ranges both = kt_ranges_intersection(&device->span, &kept);
    device->steady = kt_trim_to_work(draft, device, &both);
    if (!kt_ranges_length(&device->steady)) {
        device->no_work.count = device->one_offs.count = 0;
        device->steady = device->span;
    }

    kt_device_summary *summary = device->summary;
    bool is_whole = kt_ranges_length(&device->steady) == summary->whole.span_ns;
    summary->steady = is_whole ? summary->whole : kt_break_down(draft, device, &device->steady);
    kt_range before = {summary->whole.range.start_ns, summary->steady.range.start_ns};
    kt_range after = {summary->steady.range.end_ns, summary->whole.range.end_ns};
    add_reason(draft, summary, kt_ranges_overlap(&device->span, before), "of start-up");
    add_reason(draft, summary, kt_ranges_length(&device->no_work), "with no work offered");
    add_reason(draft, summary, kt_ranges_length(&device->one_offs), "in a one-off stall");
    add_reason(draft, summary, kt_ranges_overlap(&device->span, after), "after the last step");
}

static void list_stalls(kt_draft *draft, const kt_device_draft *device, const pauses *pauses)
{
    KT_EACH(pause, pauses) {
        kt_stall stall = pause->stall;
        stall.is_warm_up = stall.range.end_ns <= device->summary->steady.range.start_ns;
        bool is_routine = stall.cause == KT_CAUSE_NO_WORK && device->no_work.count > 2;
        if (!kt_ranges_touch(&device->steady, stall.range) && !is_routine &&
            kt_length(stall.range) >= device->summary->whole.span_ns / 100)
            kt_append(&draft->stalls, stall);
    }
}

static int by_length(const void *a, const void *b)
{
    const kt_stall *left = a;
    const kt_stall *right = b;
    int order = KT_DESCENDING(kt_length(left->range), kt_length(right->range));
    return order ? order : KT_DESCENDING(right->range.start_ns, left->range.start_ns);
}

void kt_analyse_steady_state(kt_draft *draft)
{
    kt_explainer explainer = kt_explainer_open(draft);
    bool *has_run = kt_scratch(draft, draft->operations.count, sizeof *has_run);
    kt_range framed = window_by_frames(draft);
    int64_t step_ns = step_by_frames(draft);
    KT_EACH(device, &draft->devices) {
        kt_survey_launches(draft, device);
        pauses pauses = find_pauses(&explainer, device, has_run);
        kt_range window = framed;
        if (!draft->analysis->frames.records.count && !draft->options.from_ns && !draft->options.within)
            window.start_ns = end_of_start_up(device, &pauses);
        find_rests(draft, device, &pauses, window, step_ns ? step_ns : step_by_bursts(draft, device, &pauses));
        find_one_off(draft, device, &pauses, window);
        cut_out(draft, device, window);
        list_stalls(draft, device, &pauses);
        kt_array_free(&pauses);
    }
    KT_SORT(&draft->stalls, by_length);
    draft->stalls.count = KT_MIN(draft->stalls.count, MOST_STALLS);
    KT_PUBLISH(draft, &draft->analysis->stalls, &draft->stalls);
}
