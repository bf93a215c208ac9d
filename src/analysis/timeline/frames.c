/* Frames and steps: what each launched, and their statistics. */
#include "analysis/timeline/steps.h"

static void clear_counts(kt_frame_record *frame)
{
    frame->gpu_range = (kt_range){KT_ABSENT, KT_ABSENT};
    frame->host_ns = kt_length(frame->range);
    frame->gpu_busy_ns = frame->operations = frame->launches = frame->syncs = frame->allocations = 0;
}

static void keep_selected(const kt_timeline *timeline, kt_steps *steps)
{
    size_t kept = 0;
    KT_EACH(frame, &steps->records) {
        if (!kt_ranges_touch(&timeline->host_ranges, frame->range))
            continue;
        frame->is_partial |= !kt_ranges_contain(&timeline->host_ranges, frame->range);
        clear_counts(frame);
        steps->records.items[kept++] = *frame;
    }
    steps->records.count = kept;
}

static size_t find_frame(const kt_frame_list *frames, int64_t time_ns, size_t hint)
{
    const kt_frame_record *records = frames->items;
    size_t count = frames->count;
    for (size_t near = hint; near < count && near <= hint + 1; near++)
        if (records[near].range.start_ns <= time_ns && time_ns < records[near].range.end_ns)
            return near;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (records[middle].range.end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && records[low].range.start_ns <= time_ns ? low : KT_NONE;
}

/* Where launches are known, work without one was launched before the recording began. */
static int64_t launch_time(const kt_trace *trace, bool has_links, const kt_event *event)
{
    const kt_event *launch = kt_launch_of(trace, event);
    return launch ? launch->start_ns : has_links ? KT_ABSENT : event->start_ns;
}

uint32_t kt_find_launching_frame(const kt_trace *trace, const kt_frame_list *frames, bool has_links,
                                 const kt_event *event)
{
    return (uint32_t)find_frame(frames, launch_time(trace, has_links, event), 0);
}

static kt_frame_record *frame_at(const kt_timeline *timeline, int64_t time_ns, size_t *hint)
{
    size_t place = find_frame(&timeline->frames.records, time_ns, *hint);
    if (place == KT_NONE)
        return NULL;
    *hint = place;
    return &timeline->frames.records.items[place];
}

static kt_frame_record *launching_frame(const kt_timeline *timeline, const kt_event *event, size_t *hint)
{
    kt_prefetch_launches(timeline->model, event);
    return frame_at(timeline, launch_time(timeline->trace, timeline->has_links, event), hint);
}

const kt_frame_record *kt_frame_at(const kt_timeline *timeline, int64_t time_ns, size_t *hint)
{
    return frame_at(timeline, time_ns, hint);
}

const kt_frame_record *kt_launching_frame(const kt_timeline *timeline, const kt_event *event, size_t *hint)
{
    return launching_frame(timeline, event, hint);
}

/* This and count_calls leave out the events that have one of the ignored flags. */
static void count_work(const kt_timeline *timeline, unsigned ignored)
{
    const kt_frame_summary *frames = &timeline->frames;
    struct {
        const kt_device_timeline *device;
        kt_cover cover;
    } *busy = kt_scratch(timeline->workspace, frames->records.count, sizeof *busy);
    size_t hint = 0;
    KT_EACH(device, &timeline->devices) {
        KT_EACH(place, &device->work) {
            const kt_event *event = &timeline->trace->gpu.items[*place];
            kt_frame_record *frame = launching_frame(timeline, event, &hint);
            if (!frame)
                continue;
            size_t number = (size_t)(frame - frames->records.items);
            if (busy[number].device != device) {
                busy[number].device = device;
                busy[number].cover = kt_cover_within(NULL);
            }
            int64_t added_ns = kt_cover_add(&busy[number].cover, kt_range_of(event));
            if (event->flags & ignored)
                continue;
            kt_accumulate(&frame->gpu_busy_ns, added_ns);
            if (!frame->operations || event->start_ns < frame->gpu_range.start_ns)
                frame->gpu_range.start_ns = event->start_ns;
            frame->operations += kt_member_count(timeline->trace, event);
            frame->gpu_range.end_ns = KT_MAX(frame->gpu_range.end_ns, event->end_ns);
        }
    }
    kt_free(&timeline->workspace->allocator, busy);
}

/* A call of another kind is a launch only by its work, which may run many shards later. So it counts with that. */
static const kt_event *proof_of_launch(const kt_timeline *timeline, const kt_event *call, kt_host_facts facts)
{
    if (call->kind == KT_EVENT_LAUNCH_CALL)
        return call;
    if (!facts.launches)
        return NULL;
    if (!kt_is_call(call->kind) || !call->link)
        return call;
    /* OpenGL's work has calls of its own. Whether a wait or a swap has any left to send is a matter of timing. */
    const kt_event *work = kt_first_launched_by(timeline->trace, call);
    bool only_flushes = call->kind == KT_EVENT_SYNC_CALL || call->kind == KT_EVENT_PRESENT_CALL;
    uint32_t device = work && only_flushes ? kt_event_track(timeline->trace, work)->device : KT_NONE;
    return device != KT_NONE && strstr(timeline->trace->devices.items[device].api, "opengl") ? NULL : work;
}

static void count_calls(const kt_timeline *timeline, const kt_places *calls, unsigned ignored)
{
    size_t hint = 0;
    KT_EACH(place, calls) {
        kt_host_facts facts = timeline->model->host[*place];
        const kt_event *call = kt_visit(timeline->model, calls, place);
        kt_frame_record *frame = frame_at(timeline, call->start_ns, &hint);
        if (!frame)
            continue;
        const kt_event *proof = proof_of_launch(timeline, call, facts);
        frame->launches += proof && !(proof->flags & ignored) ? kt_member_count(timeline->trace, call) : 0;
        if (call->flags & ignored)
            continue;
        frame->syncs += call->kind == KT_EVENT_SYNC_CALL || (facts.cause == KT_CAUSE_SYNC && !facts.is_joined);
        frame->allocations += call->kind == KT_EVENT_ALLOCATION_CALL;
        bool waits =
            call->kind == KT_EVENT_SYNC_CALL || facts.cause == KT_CAUSE_SYNC || facts.cause == KT_CAUSE_PRESENT;
        if (waits && timeline->model->lane_of[call->track] == timeline->frame_lane)
            frame->host_ns = KT_MAX(frame->host_ns - kt_length(kt_clip(kt_range_of(call), frame->range)), 0);
    }
}

static void count_contents(const kt_timeline *timeline, unsigned ignored)
{
    count_work(timeline, ignored);
    for (size_t track = 0; track < timeline->trace->tracks.count; track++)
        count_calls(timeline, &timeline->model->lanes[track].calls, ignored);
}

kt_frame_list kt_count_own_parts(const kt_timeline *timeline)
{
    kt_timeline copy = *timeline;
    kt_frame_list *parts = &copy.frames.records;
    parts->items = kt_keep_copy(timeline->workspace, parts->items, parts->count, sizeof *parts->items);
    KT_EACH(part, parts)
        clear_counts(part);
    if (parts->count)
        count_contents(&copy, KT_EVENT_BORROWED);
    return *parts;
}

void kt_count_pauses(kt_timeline *timeline)
{
    const kt_device_timeline *device = timeline->busiest;
    if (!device || !(device->no_work.count + device->one_offs.count))
        return;
    for (kt_gap gap = {0}; kt_next_gap(timeline, device, &gap);) {
        int64_t paused_ns =
            kt_ranges_overlap(&device->no_work, gap.range) + kt_ranges_overlap(&device->one_offs, gap.range);
        uint32_t place = paused_ns
                             ? kt_find_launching_frame(timeline->trace, &timeline->frame_parts, timeline->has_links,
                                                       &timeline->trace->gpu.items[gap.after])
                             : KT_NONE;
        if (place != KT_NONE)
            kt_accumulate(&timeline->frame_parts.items[place].paused_ns, paused_ns);
    }
}

static int64_t mean_of_slowest_percent(int64_t *intervals, size_t count)
{
    size_t slowest = (count + 99) / 100;
    kt_percentile(intervals, count, 100 * ((double)(count - slowest) + 0.5) / (double)count);
    return kt_distribution_of(intervals + count - slowest, slowest).mean_ns;
}

void kt_rate_frames(kt_frame_summary *frames)
{
    frames->per_second = kt_ratio(KT_SECOND, frames->interval.mean_ns);
    frames->slowest_percent_per_second = kt_ratio(KT_SECOND, frames->slowest_percent_ns);
}

void kt_summarise_frames(kt_timeline *timeline, bool has_devices)
{
    kt_frame_summary *frames = &timeline->frames;
    kt_durations intervals = {.allocator = &timeline->workspace->allocator};
    kt_durations host = intervals;
    kt_durations busy = intervals;
    frames->budget_ns = timeline->options.budget_ns > 0 ? timeline->options.budget_ns : KT_ABSENT;
    frames->over_budget_count = timeline->options.budget_ns > 0 ? 0 : KT_ABSENT;
    KT_EACH(frame, &frames->records) {
        if (!has_devices)
            frame->gpu_busy_ns = KT_ABSENT;
        frames->partial_count += frame->is_partial;
        if (frame->is_partial)
            continue;
        kt_append(&intervals, frame->interval_ns);
        kt_append(&host, frame->host_ns);
        if (has_devices)
            kt_append(&busy, frame->gpu_busy_ns);
        frames->over_budget_count += frames->budget_ns > 0 && frame->interval_ns > frames->budget_ns;
    }
    frames->count = (int64_t)intervals.count;
    frames->interval = kt_distribution_of(intervals.items, intervals.count);
    frames->host = kt_distribution_of(host.items, host.count);
    frames->gpu_busy = kt_distribution_of(busy.items, busy.count);
    frames->histogram = kt_histogram_of(intervals.items, &frames->interval);
    frames->slowest_percent_ns =
        intervals.count ? mean_of_slowest_percent(intervals.items, intervals.count) : KT_ABSENT;
    kt_rate_frames(frames);
    kt_array_free(&intervals);
    kt_array_free(&host);
    kt_array_free(&busy);
}

kt_status kt_refuse_step(const char *pattern)
{
    return kt_fail(KT_ERROR_ARGUMENT,
                   "no frame mark, scope, operator, call or launched operation is named \"%s\", so no step can begin "
                   "there; a * matches any text",
                   pattern);
}

kt_status kt_analyse_frames(kt_timeline *timeline)
{
    kt_steps steps = kt_find_steps(timeline);
    if (timeline->options.step && !steps.records.count && !kt_is_shard(timeline->trace))
        return kt_refuse_step(timeline->options.step);
    timeline->step_series = steps.series;
    timeline->frame_lane = steps.series.lane;
    keep_selected(timeline, &steps);

    kt_frame_summary *frames = &timeline->frames;
    KT_PUBLISH(timeline->workspace, &frames->records, &steps.records);
    frames->noun = "frame";
    if (frames->records.count) {
        frames->series = steps.name;
        frames->noun = !strcmp(steps.name, "frame") || !strcmp(steps.name, "present") ? "frame" : "step";
        frames->is_inferred =
            steps.series.source == KT_STEPS_BY_ANCHOR || steps.series.source == KT_STEPS_BY_ROUND_TRIP;
        frames->is_guess = steps.series.is_guess;
        count_contents(timeline, 0);
        kt_measure_intervals(timeline, NULL);
    }
    kt_summarise_frames(timeline, timeline->devices.count);
    return KT_OK;
}
