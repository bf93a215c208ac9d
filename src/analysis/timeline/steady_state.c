/* The part of each device's span that the verdict is about: not start-up, a one-off stall, time with no work, or a
 * stretch that lost data. */
#include "analysis/timeline/pauses.h"

#define MOST_STALLS 8

static const kt_range all_time = {-KT_TIME_LIMIT_NS, KT_TIME_LIMIT_NS};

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
        if (pause->is_unclaimed && kt_length(pause->stall.range) >= KT_SHORTEST_STALL_NS) {
            kt_append(&lengths, pause->stall.range.start_ns - since_ns);
            since_ns = pause->stall.range.end_ns;
        }
    }
    return lengths.count > 2 ? kt_median(&lengths) : device->summary.whole.span_ns;
}

/* From the end of the device's work before the range to the start of its work after it. */
static kt_range room_around(const kt_timeline *timeline, const kt_device_timeline *device, kt_range range)
{
    kt_range room = all_time;
    KT_EACH(place, &device->work) {
        const kt_event *work = &timeline->trace->gpu.items[*place];
        if (work->start_ns < range.start_ns)
            room.start_ns = KT_MAX(room.start_ns, KT_MIN(work->end_ns, range.start_ns));
        if (work->end_ns > range.end_ns)
            room.end_ns = KT_MIN(room.end_ns, KT_MAX(work->start_ns, range.end_ns));
    }
    return room;
}

/* The host time of the frames from the first that launched work in the range to the last. A slow one at either end
 * holds the program's loading or saving, and so may a usual one where steps hold rests. */
static kt_ranges host_time_of(const kt_timeline *timeline, const kt_device_timeline *device, kt_range range)
{
    const kt_frame_record *first = NULL;
    const kt_frame_record *last = NULL;
    size_t hint = 0;
    for (size_t i = 0; !first && i < device->work.count; i++) {
        const kt_event *work = &timeline->trace->gpu.items[device->work.items[i]];
        first = work->start_ns >= range.start_ns ? kt_launching_frame(timeline, work, &hint) : NULL;
    }
    for (size_t i = device->work.count; !last && i--;) {
        const kt_event *work = &timeline->trace->gpu.items[device->work.items[i]];
        last = work->end_ns <= range.end_ns ? kt_launching_frame(timeline, work, &hint) : NULL;
    }
    kt_ranges times = {.allocator = &timeline->workspace->allocator};
    if (!first || !last)
        return times;
    /* Those between the two hold work or lie between work, unless the recording has breaks. */
    size_t stride = timeline->gpu_ranges.count > 1 ? 1 : (size_t)KT_MAX(last - first, 1);
    for (size_t i = 0; first <= last && i <= (size_t)(last - first); i += stride)
        if (!first[i].is_partial && (double)kt_length(first[i].range) <= timeline->slow_frame_ns &&
            (!device->no_work.count || kt_length(first[i].range) / 2 <= kt_length(first[i].gpu_range)))
            kt_ranges_add(&times, first[i].range);
    return times;
}

static kt_ranges clip_all(const kt_ranges *ranges, kt_range range)
{
    return kt_ranges_intersection(ranges, &(kt_ranges){&range, 1, 1, ranges->allocator});
}

/* A step's host code counts though it comes before the device's first operation, or after its last. Inferred steps are
 * known only by their launches. */
static kt_ranges with_host_time(const kt_timeline *timeline, const kt_device_timeline *device, const kt_ranges *working)
{
    if (!timeline->frames.count || timeline->frames.is_inferred || !working->count)
        return *working;
    kt_range range = {working->items[0].start_ns, kt_array_last(working)->end_ns};
    kt_ranges stepping = host_time_of(timeline, device, range);
    kt_ranges room = clip_all(&timeline->gpu_ranges, room_around(timeline, device, range));
    kt_ranges added = kt_ranges_intersection(&stepping, &room);
    return kt_ranges_union(working, &added);
}

/* An edge is a piece of a pause, so its length says too little where others are rests. */
static bool is_resting(const kt_timeline *timeline, const kt_device_timeline *device, kt_range edge, int64_t step_ns)
{
    bool is_long = (double)kt_length(edge) >= kt_shortest_rest_ns(timeline, KT_RESTS_LONE, step_ns);
    return (is_long || device->no_work.count) && kt_describe_edge(timeline, device, edge).is_unclaimed;
}

/* Whoever states an end of the range asks about the host's time from there to the device's work, too. */
static kt_ranges with_stated_edges(const kt_timeline *timeline, const kt_device_timeline *device,
                                   const kt_ranges *working, int64_t step_ns)
{
    if (timeline->options.within || !working->count)
        return *working;
    kt_range span = device->summary.whole.range;
    kt_range before = {timeline->range.start_ns, working->items[0].start_ns};
    kt_range after = {kt_array_last(working)->end_ns, timeline->range.end_ns};
    kt_ranges edges = {.allocator = working->allocator};
    if (timeline->options.from_ns && !timeline->trace->is_continuation && before.end_ns <= span.start_ns &&
        kt_length(before) && !is_resting(timeline, device, before, step_ns))
        kt_ranges_add(&edges, before);
    if (after.end_ns < timeline->trace->end_ns && !timeline->trace->is_continued && after.start_ns >= span.end_ns &&
        kt_length(after) && !is_resting(timeline, device, after, step_ns))
        kt_ranges_add(&edges, after);
    if (!edges.count)
        return *working;
    kt_ranges recorded = kt_ranges_intersection(&edges, &timeline->gpu_ranges);
    return kt_ranges_union(working, &recorded);
}

/* Without the ranges of no length that subtraction leaves at the edges. */
static kt_ranges without(const kt_ranges *ranges, const kt_ranges *holes)
{
    kt_ranges rest = kt_ranges_difference(ranges, holes);
    size_t kept = 0;
    KT_EACH(range, &rest)
        if (kt_length(*range) || !kt_ranges_touch(holes, *range))
            rest.items[kept++] = *range;
    rest.count = kept;
    return rest;
}

void kt_measure_steady_state(const kt_timeline *timeline, kt_device_timeline *device)
{
    kt_device_summary *summary = &device->summary;
    bool is_whole = device->steady.count == 1 && device->span.count == 1 &&
                    !memcmp(device->steady.items, device->span.items, sizeof(kt_range));
    summary->steady = is_whole ? summary->whole : kt_break_down(timeline, device, &device->steady);
    int64_t *left_out_ns = device->left_out_ns;
    left_out_ns[KT_OMITS_START_UP] =
        kt_ranges_overlap(&device->span, (kt_range){all_time.start_ns, device->run.start_ns});
    left_out_ns[KT_OMITS_NO_WORK] = kt_ranges_length(&device->no_work);
    left_out_ns[KT_OMITS_ONE_OFF] = kt_ranges_length(&device->one_offs);
    left_out_ns[KT_OMITS_CHANGEOVER] = kt_ranges_length(&device->changeovers);
    left_out_ns[KT_OMITS_LOST] = kt_ranges_length(&device->running) - summary->steady.span_ns;
    left_out_ns[KT_OMITS_END] = kt_ranges_overlap(&device->span, (kt_range){device->run.end_ns, all_time.end_ns});
}

static kt_rests set_pauses_aside(const kt_timeline *timeline, kt_device_timeline *device, kt_pauses *pauses,
                                 const kt_ranges *parts, int64_t step_ns)
{
    device->pauses = kt_tally_pauses(timeline, pauses, parts, step_ns);
    kt_pause_ruling ruling = kt_is_shard(timeline->trace) ? kt_follow_policy(timeline->options.pause_policy,
                                                                             device->summary.device, &device->pauses)
                                                          : kt_rule_on_pauses(&device->pauses);
    double shortest_ns = kt_shortest_rest_ns(timeline, ruling.rests, step_ns);
    KT_EACH(pause, pauses) {
        kt_range range = pause->stall.range;
        if (kt_is_rest(pause, shortest_ns) && kt_ranges_touch(parts, range)) {
            pause->stall.cause = KT_CAUSE_NO_WORK;
            kt_ranges_add(&device->no_work, range);
        } else if (kt_length(kt_clip(range, ruling.one_off)) > kt_length(ruling.one_off) / 2) {
            kt_ranges_add(&device->one_offs, range);
        }
    }
    return ruling.rests;
}

static void cut_out(kt_timeline *timeline, kt_device_timeline *device, const kt_ranges *parts, int64_t step_ns)
{
    kt_range window = {parts->items[0].start_ns, kt_array_last(parts)->end_ns};
    kt_ranges windowed = clip_all(&device->span, window);
    device->changeovers = without(&windowed, parts);
    kt_ranges paused = kt_ranges_union(&device->no_work, &device->one_offs);
    kt_ranges holes = kt_ranges_union(&paused, &device->changeovers);
    kt_ranges kept = without(&windowed, &holes);
    kt_ranges working = kt_trim_to_work(timeline, device, &kept);
    bool is_start_up = kt_surveyed_start(timeline) && device->summary.whole.range.end_ns <= window.start_ns;
    if (!kt_ranges_length(&working) && !is_start_up) {
        device->no_work.count = device->one_offs.count = device->changeovers.count = holes.count = 0;
        working = device->span;
    }
    kt_ranges stepping = with_host_time(timeline, device, &working);
    kt_ranges asked = with_stated_edges(timeline, device, &stepping, step_ns);
    const kt_ranges *running = &device->running;
    device->running = without(&asked, &holes);
    device->steady = without(running, &timeline->model->lost);
    device->run = running->count ? (kt_range){running->items[0].start_ns, kt_array_last(running)->end_ns}
                  : is_start_up  ? window
                                 : device->summary.whole.range;
    kt_measure_steady_state(timeline, device);
}

static void list_stalls(kt_timeline *timeline, const kt_device_timeline *device, const kt_pauses *pauses,
                        kt_rests rests)
{
    kt_range run = device->run;
    KT_EACH(pause, pauses) {
        kt_stall stall = pause->stall;
        stall.is_warm_up = stall.range.start_ns < run.start_ns;
        if (stall.is_warm_up)
            stall.range.end_ns = KT_MIN(stall.range.end_ns, run.start_ns);
        else if (stall.range.end_ns > run.end_ns)
            stall.range.start_ns = KT_MAX(stall.range.start_ns, run.end_ns);
        bool is_routine = (stall.cause == KT_CAUSE_NO_WORK && rests == KT_RESTS_IRREGULAR) ||
                          kt_ranges_touch(&device->changeovers, stall.range);
        if (!kt_ranges_touch(&device->steady, stall.range) && !is_routine && kt_is_notable(&stall, &device->summary))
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

void kt_keep_longest_stalls(kt_stalls *stalls)
{
    KT_SORT(stalls, by_length);
    stalls->count = KT_MIN(stalls->count, MOST_STALLS);
}

static void start_at(kt_ranges *parts, int64_t start_ns)
{
    size_t earlier = KT_MIN(kt_ranges_seek(parts, start_ns), parts->count - 1);
    parts->count -= earlier;
    memmove(parts->items, parts->items + earlier, parts->count * sizeof *parts->items);
    parts->items[0].start_ns = start_ns;
}

void kt_analyse_steady_state(kt_timeline *timeline)
{
    timeline->stalls.allocator = &timeline->workspace->allocator;
    kt_framed_time framed = kt_find_framed_time(timeline);
    int64_t step_ns = step_by_frames(timeline);
    KT_EACH(device, &timeline->devices) {
        kt_pauses pauses = kt_find_pauses(timeline, device);
        kt_ranges parts = kt_find_main_parts(timeline, device, &pauses, &framed);
        device->main_part_count = parts.count;
        if (kt_surveyed_start(timeline))
            start_at(&parts, kt_surveyed_start(timeline)->first_usual_work_ns);
        int64_t own_step_ns = step_ns ? step_ns : step_by_bursts(timeline, device, &pauses);
        kt_rests rests = set_pauses_aside(timeline, device, &pauses, &parts, own_step_ns);
        cut_out(timeline, device, &parts, own_step_ns);
        list_stalls(timeline, device, &pauses, rests);
        kt_array_free(&pauses);
    }
    kt_keep_longest_stalls(&timeline->stalls);
}
