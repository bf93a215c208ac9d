/* The part of each device's span that the verdict is about: not start-up, a one-off stall, or time with no work. */
#include "analysis/timeline/pauses.h"

#include "base/text.h"

#include <math.h>

#define SHORTEST_STALL_NS (10 * KT_MILLISECOND)
#define SHORTEST_LONE_REST_NS (100 * KT_MILLISECOND)
#define FAR_LONGER 5  /* than a step */
#define IRREGULAR 0.7 /* the spread of lengths from p10 to p90, over their median */
#define MOST_STALLS 8

/* The GPU time of the frames after warm-up; all of time if the frames hold too little of the work to say. */
static kt_range window_by_frames(const kt_timeline *timeline)
{
    kt_range window = {KT_TIME_LIMIT_NS, -KT_TIME_LIMIT_NS};
    int64_t framed = 0;
    int64_t unframed = 0; /* after the last */
    int64_t all = 0;
    KT_EACH(frame, &timeline->frames.records) {
        framed += frame->operations;
        if (frame->operations && !frame->is_warm_up)
            window = (kt_range){KT_MIN(window.start_ns, frame->gpu_range.start_ns),
                                KT_MAX(window.end_ns, frame->gpu_range.end_ns)};
    }
    for (size_t place = 0; place < timeline->trace->gpu.count; place++)
        unframed += timeline->gpu[place].is_work && timeline->trace->gpu.items[place].start_ns >= window.end_ns;
    KT_EACH(device, &timeline->devices)
        all += device->summary.operations;
    bool is_telling = timeline->frames.records.count > 1 && framed >= KT_MAX(unframed, all / 10) && kt_length(window);
    return is_telling ? window : (kt_range){-KT_TIME_LIMIT_NS, KT_TIME_LIMIT_NS};
}

/* Without frames, start-up ends with the last long pause before new work, if a fair part of the work follows. */
static int64_t end_of_start_up(const kt_device_timeline *device, const kt_pauses *pauses)
{
    int64_t end_ns = -KT_TIME_LIMIT_NS;
    KT_EACH(pause, pauses) {
        kt_range rest = {pause->stall.range.end_ns, device->summary.whole.range.end_ns};
        int64_t length_ns = kt_length(pause->stall.range);
        if (pause->precedes_novelty && length_ns >= SHORTEST_STALL_NS && length_ns >= kt_length(rest) / 20 &&
            pause->position <= device->work.count / 2)
            end_ns = rest.start_ns;
    }
    return end_ns;
}

/* The usual frame; where frames are uneven, as they are if each holds a pause, the time that one keeps the GPU going.
 */
static int64_t step_by_frames(kt_timeline *timeline)
{
    if (timeline->frames.count < 3 || timeline->host_runs_ahead)
        return timeline->usual_frame_ns;
    kt_durations lengths = {.allocator = &timeline->workspace->allocator};
    KT_EACH(frame, &timeline->frames.records)
        kt_append(&lengths, kt_length(frame->range));
    if (timeline->usual_frame_ns - kt_percentile(lengths.items, lengths.count, 25) <= timeline->usual_frame_ns / 5)
        return timeline->usual_frame_ns;
    lengths.count = 0;
    KT_EACH(frame, &timeline->frames.records)
        kt_append(&lengths, kt_length(frame->gpu_range));
    return kt_median(&lengths);
}

/* Without frames, the usual burst of work between two pauses. */
static int64_t step_by_bursts(kt_timeline *timeline, const kt_device_timeline *device, const kt_pauses *pauses)
{
    kt_durations lengths = {.allocator = &timeline->workspace->allocator};
    int64_t since_ns = device->summary.whole.range.start_ns;
    KT_EACH(pause, pauses) {
        if (pause->is_unclaimed && kt_length(pause->stall.range) >= SHORTEST_STALL_NS) {
            kt_append(&lengths, pause->stall.range.start_ns - since_ns);
            since_ns = pause->stall.range.end_ns;
        }
    }
    return lengths.count > 2 ? kt_median(&lengths) : device->summary.whole.span_ns;
}

static bool is_rest(const kt_pause *pause, kt_range window, double least_ns)
{
    return pause->is_unclaimed && kt_length(kt_clip(pause->stall.range, window)) &&
           (double)kt_length(pause->stall.range) >= least_ns;
}

/* Pauses of one length are the program's own work; a server's are as irregular as its clients. */
static void find_rests(kt_timeline *timeline, kt_device_timeline *device, kt_pauses *pauses, kt_range window,
                       int64_t step_ns)
{
    const char *series = timeline->frames.series;
    double least_ns =
        fmax(FAR_LONGER * (double)step_ns, series && !strcmp(series, "present") ? KT_SECOND : SHORTEST_STALL_NS);
    kt_durations lengths = {.allocator = &timeline->workspace->allocator};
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
static void find_one_off(const kt_timeline *timeline, kt_device_timeline *device, const kt_pauses *pauses,
                         kt_range window)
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
    if (timeline->frames.count >= FAR_LONGER && kt_length(longest) >= SHORTEST_STALL_NS &&
        kt_length(longest) / FAR_LONGER >= KT_MAX(second_ns, timeline->usual_frame_ns))
        kt_ranges_add(&device->one_offs, longest);
}

static void add_reason(kt_timeline *timeline, kt_device_summary *summary, int64_t time_ns, const char *what)
{
    const char *earlier = summary->steady_reason;
    if (time_ns)
        summary->steady_reason = kt_say(timeline->workspace, "%s%s%s %s", earlier ? earlier : "",
                                        earlier ? " and " : "", kt_format_time(time_ns).text, what);
}

static void cut_out(kt_timeline *timeline, kt_device_timeline *device, kt_range window)
{
    kt_ranges holes = kt_ranges_union(&device->no_work, &device->one_offs);
    kt_ranges kept = kt_ranges_difference(&(kt_ranges){&window, 1, 1, &timeline->workspace->allocator}, &holes);
    kt_ranges both = kt_ranges_intersection(&device->span, &kept);
    device->steady = kt_trim_to_work(timeline, device, &both);
    if (!kt_ranges_length(&device->steady)) {
        device->no_work.count = device->one_offs.count = 0;
        device->steady = device->span;
    }

    kt_device_summary *summary = &device->summary;
    bool is_whole = kt_ranges_length(&device->steady) == summary->whole.span_ns;
    summary->steady = is_whole ? summary->whole : kt_break_down(timeline, device, &device->steady);
    kt_range before = {summary->whole.range.start_ns, summary->steady.range.start_ns};
    kt_range after = {summary->steady.range.end_ns, summary->whole.range.end_ns};
    add_reason(timeline, summary, kt_ranges_overlap(&device->span, before), "of start-up");
    add_reason(timeline, summary, kt_ranges_length(&device->no_work), "with no work offered");
    add_reason(timeline, summary, kt_ranges_length(&device->one_offs), "in a one-off stall");
    add_reason(timeline, summary, kt_ranges_overlap(&device->span, after), "after the last step");
}

static void list_stalls(kt_timeline *timeline, const kt_device_timeline *device, const kt_pauses *pauses)
{
    KT_EACH(pause, pauses) {
        kt_stall stall = pause->stall;
        stall.is_warm_up = stall.range.end_ns <= device->summary.steady.range.start_ns;
        bool is_routine = stall.cause == KT_CAUSE_NO_WORK && device->no_work.count > 2;
        if (!kt_ranges_touch(&device->steady, stall.range) && !is_routine &&
            kt_length(stall.range) >= device->summary.whole.span_ns / 100)
            kt_append(&timeline->stalls, stall);
    }
}

static int by_length(const void *a, const void *b)
{
    const kt_stall *left = a;
    const kt_stall *right = b;
    int order = KT_DESCENDING(kt_length(left->range), kt_length(right->range));
    return order ? order : KT_DESCENDING(right->range.start_ns, left->range.start_ns);
}

void kt_analyse_steady_state(kt_timeline *timeline)
{
    timeline->stalls.allocator = &timeline->workspace->allocator;
    kt_range framed = window_by_frames(timeline);
    int64_t step_ns = step_by_frames(timeline);
    KT_EACH(device, &timeline->devices) {
        kt_pauses pauses = kt_find_pauses(timeline, device);
        kt_range window = framed;
        if (!timeline->frames.records.count && !timeline->options.from_ns && !timeline->options.within)
            window.start_ns = end_of_start_up(device, &pauses);
        find_rests(timeline, device, &pauses, window, step_ns ? step_ns : step_by_bursts(timeline, device, &pauses));
        find_one_off(timeline, device, &pauses, window);
        cut_out(timeline, device, window);
        list_stalls(timeline, device, &pauses);
        kt_array_free(&pauses);
    }
    KT_SORT(&timeline->stalls, by_length);
    timeline->stalls.count = KT_MIN(timeline->stalls.count, MOST_STALLS);
}
