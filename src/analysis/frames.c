/* Frames and steps: which marks to use, what each frame launched, and their statistics. */
#include "analysis/draft.h"

typedef struct series {
    const kt_event *first;
    size_t count;
} series;

static uint64_t series_key(const kt_trace *trace, const kt_event *mark)
{
    return (uint64_t)kt_event_track(trace, mark)->process << 32 | mark->name;
}

/* The program knows its own frames better than a recorder that watches it present. */
static bool is_better(const kt_trace *trace, const series *a, const series *b)
{
    bool a_presents = !strcmp(kt_event_name(trace, a->first), "present");
    bool b_presents = !strcmp(kt_event_name(trace, b->first), "present");
    return a_presents != b_presents && a->count > 1 && b->count > 1 ? b_presents : a->count > b->count;
}

static const kt_event *choose_series(kt_draft *draft)
{
    KT_ARRAY(series) all = {.allocator = draft->scratch};
    kt_map numbers = {.allocator = draft->scratch};
    KT_EACH(mark, &draft->trace->marks) {
        if (mark->kind != KT_EVENT_FRAME)
            continue;
        uint32_t number = kt_number_of(&numbers, series_key(draft->trace, mark));
        if (number == all.count)
            kt_append(&all, (series){mark, 0});
        all.items[number].count++;
    }
    const series *best = all.items;
    KT_EACH(candidate, &all)
        best = is_better(draft->trace, candidate, best) ? candidate : best;
    return best ? best->first : NULL;
}

static void read_marks(kt_draft *draft, const kt_event *first, kt_frame_records *frames)
{
    KT_EACH(mark, &draft->trace->marks) {
        if (mark->kind != KT_EVENT_FRAME || series_key(draft->trace, mark) != series_key(draft->trace, first))
            continue;
        kt_range range = kt_range_of(mark);
        if (frames->count)
            range.start_ns = KT_MAX(range.start_ns, kt_array_last(frames)->range.end_ns);
        if (range.start_ns <= range.end_ns)
            kt_append(frames, (kt_frame_record){.range = range, .is_partial = mark->flags != 0});
    }
    draft->frame_lane = draft->lane_of[first->track];
}

static void keep_selected(const kt_draft *draft, kt_frame_records *frames)
{
    size_t kept = 0;
    KT_EACH(frame, frames) {
        if (!kt_ranges_touch(&draft->host_ranges, frame->range))
            continue;
        frame->is_partial |= !kt_ranges_contain(&draft->host_ranges, frame->range);
        frame->gpu_range = (kt_range){KT_ABSENT, KT_ABSENT};
        frame->host_ns = kt_length(frame->range);
        frames->items[kept++] = *frame;
    }
    frames->count = kept;
}

static size_t find_frame(const kt_frame_summary *frames, int64_t time_ns, size_t hint)
{
    const kt_frame_record *records = frames->records.items;
    size_t count = frames->records.count;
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
static int64_t launch_time(const kt_analysis *analysis, const kt_event *event)
{
    const kt_event *launch = kt_launch_of(analysis->trace, event);
    return launch ? launch->start_ns : analysis->index->has_links ? KT_ABSENT : event->start_ns;
}

uint32_t kt_frame_of(const kt_analysis *analysis, const kt_event *event)
{
    return (uint32_t)find_frame(&analysis->frames, launch_time(analysis, event), 0);
}

kt_frame_record *kt_frame_at(kt_draft *draft, int64_t time_ns)
{
    size_t place = find_frame(&draft->analysis->frames, time_ns, draft->frame_hint);
    if (place == KT_NONE)
        return NULL;
    draft->frame_hint = place;
    return &draft->analysis->frames.records.items[place];
}

kt_frame_record *kt_launching_frame(kt_draft *draft, const kt_event *event)
{
    kt_foresee_launches(draft, event);
    return kt_frame_at(draft, launch_time(draft->analysis, event));
}

static void count_work(kt_draft *draft)
{
    kt_frame_summary *frames = &draft->analysis->frames;
    struct {
        const kt_device_draft *device;
        kt_cover cover;
    } *busy = kt_scratch(draft, frames->records.count, sizeof *busy);
    KT_EACH(device, &draft->devices) {
        KT_EACH(place, &device->work) {
            const kt_event *event = &draft->trace->gpu.items[*place];
            kt_frame_record *frame = kt_launching_frame(draft, event);
            if (!frame)
                continue;
            size_t number = (size_t)(frame - frames->records.items);
            if (busy[number].device != device) {
                busy[number].device = device;
                busy[number].cover = kt_cover_within(NULL);
            }
            kt_accumulate(&frame->gpu_busy_ns, kt_cover_add(&busy[number].cover, kt_range_of(event)));
            if (!frame->operations++ || event->start_ns < frame->gpu_range.start_ns)
                frame->gpu_range.start_ns = event->start_ns;
            frame->gpu_range.end_ns = KT_MAX(frame->gpu_range.end_ns, event->end_ns);
        }
    }
    kt_free(draft->scratch, busy);
}

static void count_calls(kt_draft *draft, const kt_places *calls)
{
    KT_EACH(place, calls) {
        kt_host_facts facts = draft->host[*place];
        const kt_event *call = kt_visit(draft, calls, place);
        kt_frame_record *frame = kt_frame_at(draft, call->start_ns);
        if (!frame)
            continue;
        frame->launches += facts.launches || call->kind == KT_EVENT_LAUNCH_CALL;
        frame->syncs += call->kind == KT_EVENT_SYNC_CALL || (facts.cause == KT_CAUSE_SYNC && !facts.is_joined);
        frame->allocations += call->kind == KT_EVENT_ALLOCATION_CALL;
        bool waits =
            call->kind == KT_EVENT_SYNC_CALL || facts.cause == KT_CAUSE_SYNC || facts.cause == KT_CAUSE_PRESENT;
        if (waits && draft->lane_of[call->track] == draft->frame_lane)
            frame->host_ns = KT_MAX(frame->host_ns - kt_length(kt_clip(kt_range_of(call), frame->range)), 0);
    }
}

static int64_t mean_of_slowest_percent(int64_t *intervals, size_t count)
{
    size_t slowest = (count + 99) / 100;
    kt_percentile(intervals, count, 100 * ((double)(count - slowest) + 0.5) / (double)count);
    return kt_distribution_of(intervals + count - slowest, slowest).mean_ns;
}

static void summarise(kt_draft *draft, kt_frame_summary *frames)
{
    kt_durations intervals = {.allocator = draft->scratch};
    kt_durations host = intervals;
    kt_durations busy = intervals;
    frames->budget_ns = draft->options.budget_ns > 0 ? draft->options.budget_ns : KT_ABSENT;
    frames->over_budget_count = draft->options.budget_ns > 0 ? 0 : KT_ABSENT;
    KT_EACH(frame, &frames->records) {
        if (!draft->devices.count)
            frame->gpu_busy_ns = KT_ABSENT;
        frames->partial_count += frame->is_partial;
        if (frame->is_partial)
            continue;
        kt_append(&intervals, kt_length(frame->range));
        kt_append(&host, frame->host_ns);
        if (draft->devices.count)
            kt_append(&busy, frame->gpu_busy_ns);
        frames->over_budget_count += frames->budget_ns > 0 && kt_length(frame->range) > frames->budget_ns;
    }
    frames->count = (int64_t)intervals.count;
    frames->interval = kt_distribution_of(intervals.items, intervals.count);
    frames->host = kt_distribution_of(host.items, host.count);
    frames->gpu_busy = kt_distribution_of(busy.items, busy.count);
    frames->histogram = kt_histogram_of(intervals.items, &frames->interval);
    frames->slowest_percent_ns =
        intervals.count ? mean_of_slowest_percent(intervals.items, intervals.count) : KT_ABSENT;
    frames->per_second = kt_ratio(KT_SECOND, frames->interval.mean_ns);
    frames->slowest_percent_per_second = kt_ratio(KT_SECOND, frames->slowest_percent_ns);
    kt_array_free(&intervals);
    kt_array_free(&host);
    kt_array_free(&busy);
}

void kt_analyse_frames(kt_draft *draft)
{
    kt_frame_summary *frames = &draft->analysis->frames;
    kt_frame_records records = {.allocator = draft->scratch};
    const kt_event *first = choose_series(draft);
    draft->frame_lane = KT_NONE;
    if (first)
        read_marks(draft, first, &records);
    const char *name = first ? kt_event_name(draft->trace, first) : kt_infer_steps(draft, &records);
    keep_selected(draft, &records);
    KT_PUBLISH(draft, &frames->records, &records);

    frames->series = frames->records.count ? name : NULL;
    frames->is_inferred = frames->series == kt_inferred_series;
    frames->noun = !frames->series || !strcmp(name, "frame") || !strcmp(name, "present") ? "frame" : "step";
    if (frames->records.count) {
        count_work(draft);
        for (size_t track = 0; track < draft->trace->tracks.count; track++)
            count_calls(draft, &draft->lanes[track].calls);
    }
    summarise(draft, frames);
}
