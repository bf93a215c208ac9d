/* A frame's work may run many shards after the frame began, so each shard gives its own part of every frame that it
 * sees. The parts are added up, and frames are settled in large batches, long after their last part has come. */
#include "analysis/timeline/merge.h"
#include "analysis/timeline/passes.h"

static void begin_series(kt_merged_timeline *whole, const kt_timeline *part)
{
    const kt_allocator *scratch = &whole->workspace->allocator;
    kt_merged_frames *frames = &whole->frames;
    kt_array_free(&frames->recent);
    kt_array_free(&frames->records);
    kt_array_free(&frames->totals);
    kt_array_free(&frames->gpu_ranges);
    *frames = (kt_merged_frames){
        .summary = {.noun = part->frames.noun,
                    .is_inferred = part->frames.is_inferred,
                    .is_guess = part->frames.is_guess},
        .series = part->step_series,
        .recent.allocator = scratch,
        .gpu_ranges.allocator = scratch,
        .records.allocator = scratch,
        .totals.allocator = scratch,
    };
    if (part->frames.series)
        frames->summary.series = kt_say(whole->workspace, "%s", part->frames.series);
}

/* A program may repeat one thing as it starts and another from then on. The series that lasts longer is its steps. */
static bool follows_series(kt_merged_timeline *whole, const kt_timeline *part)
{
    kt_merged_frames *frames = &whole->frames;
    const kt_step_series *series = &part->step_series;
    bool is_other =
        part->frames.series && (series->source != frames->series.source || series->key != frames->series.key);
    if (!frames->summary.noun || (is_other && ++frames->missed_count > frames->seen_count))
        begin_series(whole, part);
    else if (is_other)
        return false;
    frames->seen_count += part->frames.series != NULL;
    return true;
}

/* The recent frame that a part is of. Two shards may put the edges of inferred steps a little apart. */
static kt_frame_record *frame_of(const kt_merged_frames *frames, const kt_frame_record *part)
{
    size_t place = kt_array_seek(&frames->recent, range.start_ns, part->range.start_ns);
    if (place < frames->recent.count && frames->recent.items[place].range.start_ns == part->range.start_ns)
        return &frames->recent.items[place];
    place = kt_array_seek(&frames->recent, range.end_ns, kt_middle(part->range) + 1);
    return place < frames->recent.count ? &frames->recent.items[place] : NULL;
}

static void add_counts(kt_frame_record *sum, const kt_frame_record *more)
{
    sum->launches += more->launches;
    sum->syncs += more->syncs;
    sum->allocations += more->allocations;
    if (!more->operations)
        return;
    if (!sum->operations)
        sum->gpu_range = more->gpu_range;
    sum->gpu_range.end_ns = KT_MAX(sum->gpu_range.end_ns, more->gpu_range.end_ns);
    sum->operations += more->operations;
    kt_accumulate(&sum->paused_ns, more->paused_ns);
    kt_accumulate(&sum->gpu_busy_ns, more->gpu_busy_ns);
}

static void add_part(kt_frame_record *frame, const kt_frame_record *part, bool is_last)
{
    /* A step runs to the start of the next, which an earlier shard may not have seen. */
    if (is_last && part->range.start_ns == frame->range.start_ns && part->range.end_ns >= frame->range.end_ns) {
        frame->host_ns += part->range.end_ns - frame->range.end_ns;
        frame->range = part->range;
        frame->is_partial = part->is_partial;
    }
    frame->host_ns = KT_MAX(frame->host_ns - (kt_length(part->range) - part->host_ns), 0);
    add_counts(frame, part);
    if (part->operations)
        frame->is_slow = part->is_slow;
}

static bool is_empty(const kt_frame_record *part)
{
    return !part->operations && !part->launches && !part->syncs && !part->allocations &&
           part->host_ns == kt_length(part->range);
}

static void take_parts(kt_merged_frames *frames, const kt_timeline *timeline)
{
    kt_frame_records *recent = &frames->recent;
    size_t earlier_count = recent->count;
    int64_t reached_ns = earlier_count ? kt_array_last(recent)->range.end_ns : INT64_MIN;
    KT_EACH(counted, &timeline->frame_parts) {
        kt_frame_record part = *counted;
        part.gpu_busy_ns = KT_MAX(part.gpu_busy_ns, 0);
        kt_frame_record *known = earlier_count && part.range.start_ns < reached_ns ? frame_of(frames, &part) : NULL;
        if (known && part.range.end_ns > recent->items[0].range.start_ns) {
            add_part(known, &part, known == kt_array_last(recent));
        } else if (!known && (kt_owns_frame(timeline->trace, &part) || !is_empty(&part))) {
            part.range.start_ns =
                KT_MAX(part.range.start_ns, recent->count ? kt_array_last(recent)->range.end_ns : INT64_MIN);
            part.host_ns = KT_MIN(part.host_ns, kt_length(part.range));
            kt_append(recent, part);
        }
    }
}

/* Adds a frame, or a whole group, to the group at a place. */
static void join_group(kt_merged_frames *frames, size_t place, const kt_frame_record *longest,
                       const kt_frame_record *more)
{
    if (longest->interval_ns > frames->records.items[place].interval_ns)
        frames->records.items[place] = *longest;
    kt_frame_record *total = &frames->totals.items[place];
    total->range.end_ns = more->range.end_ns;
    total->is_partial |= more->is_partial;
    total->is_warm_up |= more->is_warm_up;
    add_counts(total, more);
}

static void keep_record(kt_merged_frames *frames, const kt_frame_record *frame)
{
    size_t place = frames->settled_count++ >> frames->halvings;
    if (place < frames->records.count) {
        join_group(frames, place, frame, frame);
    } else {
        kt_append(&frames->records, *frame);
        kt_append(&frames->totals, *frame);
    }
}

static void halve_records(kt_merged_frames *frames)
{
    size_t count = frames->records.count;
    for (size_t i = 0; i < count; i += 2) {
        frames->records.items[i / 2] = frames->records.items[i];
        frames->totals.items[i / 2] = frames->totals.items[i];
        if (i + 1 < count)
            join_group(frames, i / 2, &frames->records.items[i + 1], &frames->totals.items[i + 1]);
    }
    frames->records.count = frames->totals.count = (count + 1) / 2;
    frames->halvings++;
}

static void sketch_field(kt_workspace *workspace, kt_sketch *sum, const kt_frame_summary *batch, size_t offset)
{
    kt_durations values = {.allocator = &workspace->allocator};
    KT_EACH(frame, &batch->records) {
        int64_t value = *(const int64_t *)(const void *)((const char *)frame + offset);
        if (!frame->is_partial && value != KT_ABSENT)
            kt_append(&values, value);
    }
    kt_sketch sketch = kt_sketch_of(workspace, values.items, values.count, true);
    kt_merge_sketch(workspace, sum, &sketch);
    kt_free(&workspace->allocator, sketch.buckets.items);
    kt_array_free(&values);
}

/* Measures so many of the oldest recent frames, as the timeline of a trace with only those would. */
static kt_frame_summary measure_batch(kt_merged_timeline *whole, size_t count)
{
    kt_merged_frames *frames = &whole->frames;
    kt_timeline batch = {whole->workspace, .trace = whole->trace, .options = *whole->options,
                         .gpu_ranges = frames->gpu_ranges, .frames = frames->summary};
    batch.frames.records.items = frames->recent.items;
    batch.frames.records.count = count;
    batch.frames.partial_count = 0;
    kt_measure_intervals(&batch, frames->batch_count ? &frames->last_settled : NULL);
    kt_summarise_frames(&batch, frames->has_devices);
    return batch.frames;
}

static void settle(kt_merged_timeline *whole, size_t count)
{
    kt_merged_frames *frames = &whole->frames;
    kt_frame_summary batch = measure_batch(whole, count);
    sketch_field(whole->workspace, &frames->interval, &batch, offsetof(kt_frame_record, interval_ns));
    sketch_field(whole->workspace, &frames->host, &batch, offsetof(kt_frame_record, host_ns));
    sketch_field(whole->workspace, &frames->gpu_busy, &batch, offsetof(kt_frame_record, gpu_busy_ns));
    KT_EACH(frame, &batch.records) {
        frame->index = frames->settled_count;
        batch.slow_count += frame->is_slow;
        keep_record(frames, frame);
        frames->last_settled = *frame;
    }
    if (frames->batch_count++) {
        batch.count += frames->summary.count;
        batch.partial_count += frames->summary.partial_count;
        batch.over_budget_count += batch.budget_ns > 0 ? frames->summary.over_budget_count : 0;
        while (frames->records.count > KT_FRAME_RECORD_LIMIT)
            halve_records(frames);
    }
    frames->summary = batch;
    frames->recent.count -= count;
    if (frames->recent.count)
        memmove(frames->recent.items, frames->recent.items + count, frames->recent.count * sizeof(kt_frame_record));
}

static void take_gpu_ranges(kt_merged_frames *frames, const kt_ranges *more)
{
    kt_ranges *ranges = &frames->gpu_ranges;
    size_t stale = !frames->summary.series ? ranges->count
                   : frames->batch_count   ? kt_ranges_seek(ranges, frames->last_settled.range.start_ns)
                                           : 0;
    ranges->count -= stale;
    if (stale)
        memmove(ranges->items, ranges->items + stale, ranges->count * sizeof *ranges->items);
    KT_EACH(range, more)
        kt_ranges_add(ranges, *range);
}

void kt_merge_frames(kt_merged_timeline *whole, const kt_timeline *part)
{
    kt_merged_frames *frames = &whole->frames;
    if (frames->recent.count > KT_FRAME_RECORD_LIMIT)
        settle(whole, frames->recent.count - KT_FRAME_RECORD_LIMIT / 2);
    if (follows_series(whole, part))
        take_parts(frames, part);
    frames->has_devices |= part->devices.count > 0;
    take_gpu_ranges(frames, &part->gpu_ranges);
}

kt_frame_summary kt_publish_frames(kt_merged_timeline *whole)
{
    kt_merged_frames *frames = &whole->frames;
    settle(whole, frames->recent.count);
    kt_frame_summary *summary = &frames->summary;
    summary->group_size = (size_t)1 << frames->halvings;
    if (frames->settled_count % summary->group_size)
        kt_array_last(&frames->totals)->is_partial = true;
    KT_PUBLISH(whole->workspace, &summary->records, &frames->records);
    summary->totals = summary->records;
    if (frames->halvings)
        KT_PUBLISH(whole->workspace, &summary->totals, &frames->totals);
    if (frames->batch_count > 1 && summary->count) {
        summary->interval = kt_sketch_distribution(&frames->interval);
        summary->host = kt_sketch_distribution(&frames->host);
        summary->gpu_busy = kt_sketch_distribution(&frames->gpu_busy);
        summary->histogram = kt_sketch_histogram(&frames->interval);
        summary->slowest_percent_ns = kt_sketch_mean_of_largest(&frames->interval, (summary->count + 99) / 100);
        kt_rate_frames(summary);
    }
    return *summary;
}
