/* Collecting: asks the back end which batches have finished, and replays those. Needs the collect lock. */
#include "core/profiler.h"

#define CALIBRATION_PERIOD_NS (250 * KT_MILLISECOND)
#define CALIBRATION_TRIES 4

/* At the end, work is taken to be stuck once none has finished for this long, as desktops take a GPU to have hung. */
#define PATIENCE_NS (2 * KT_SECOND)

/* Scopes left open from one submit to the next. More than this are leaks, which would otherwise pile up. */
#define SPANNING_LIMIT 256

static void record_clock_error(kt_gpu *gpu)
{
    kt_stream *stream = gpu->profiler->stream;
    if (gpu->clock.is_set && kt_stream_is_recording(stream))
        kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_CALIBRATION,
                                           .track = gpu->device_track,
                                           .start_ns = kt_gpu_now_ns(gpu),
                                           .value = gpu->clock.error_ns});
}

void kt_gpu_calibrate(kt_gpu *gpu)
{
    kt_calibration best = {.error_ns = INT64_MAX};
    for (int try = 0; gpu->backend->calibrate && try < CALIBRATION_TRIES; try++) {
        kt_calibration sample = {0};
        if (!gpu->backend->calibrate(gpu, &sample))
            break;
        if (sample.ticks && sample.error_ns >= 0 && sample.error_ns < best.error_ns)
            best = sample;
    }
    gpu->calibrated_ns = kt_gpu_now_ns(gpu);
    if (best.ticks)
        kt_gpu_clock_calibrate(&gpu->clock, best);
    record_clock_error(gpu);
}

static size_t slot_count(const kt_segment *segment)
{
    return (size_t)(segment->end_slot - segment->first_slot);
}

/* The whole batch is read before any of it is played, so that all its scopes see the same clock. A segment that runs
 * twice has the same slots both times, so the ticks wait in the device's array meanwhile. */
static bool read_ticks(kt_gpu *gpu, kt_batch *batch)
{
    size_t total = 0;
    KT_EACH(segment, &batch->segments)
        total += slot_count(segment);
    if (!kt_array_reserve(&gpu->ticks, total))
        return false;
    bool was_set = gpu->clock.is_set;
    gpu->has_agreed = false;
    size_t done = 0;
    KT_EACH(segment, &batch->segments) {
        if (slot_count(segment)) {
            uint64_t *ticks = segment->block->ticks;
            gpu->backend->read(gpu, batch, (size_t)(segment - batch->segments.items), ticks);
            memcpy(gpu->ticks.items + done, ticks + segment->first_slot, slot_count(segment) * sizeof *ticks);
            done += slot_count(segment);
        }
        kt_time_prepare(&batch->queue->replay, segment);
    }
    if (!was_set && gpu->clock.is_estimated)
        kt_stream_describe_device(gpu->profiler->stream, gpu->device, KT_FIELDS(KT_INTEGER_FIELD(CLOCK_ESTIMATED, 1)));
    if (!was_set)
        record_clock_error(gpu);
    return true;
}

static void give_up_leaks(kt_replay *replay, const kt_batch *batch)
{
    uint64_t frame_number = batch->frame ? batch->frame->frame.number : 0;
    if (replay->depth && !batch->queue->is_immediate) {
        replay->frame = kt_frames_find(&replay->profiler->frames, replay->frame_number);
        if (batch->follows_gap)
            kt_replay_abandon(replay, (kt_reason){KT_TIMING_DROPPED, "its end may have been dropped"});
        else if (frame_number != replay->frame_number || replay->depth > SPANNING_LIMIT)
            kt_replay_abandon_unended(replay);
    }
    replay->frame_number = frame_number;
}

static void play(kt_gpu *gpu, kt_batch *batch, bool has_ticks)
{
    kt_replay *replay = &batch->queue->replay;
    give_up_leaks(replay, batch);
    replay->batch = batch;
    replay->frame = batch->frame;
    replay->scale = kt_clock_scale(&gpu->profiler->clock);
    replay->is_lost = false; /* reading the ticks looks at it */
    replay->is_lost = !has_ticks || !read_ticks(gpu, batch);
    size_t done = 0;
    KT_EACH(segment, &batch->segments) {
        if (!replay->is_lost && slot_count(segment))
            memcpy(segment->block->ticks + segment->first_slot, gpu->ticks.items + done,
                   slot_count(segment) * sizeof *gpu->ticks.items);
        done += slot_count(segment);
        kt_replay_segment(replay, segment);
        if (gpu->profiler->may_write)
            kt_stream_make_room(gpu->profiler->stream);
    }
    replay->batch = NULL;
    replay->frame = NULL;
}

static kt_batch *oldest_batch(const kt_queue *queue)
{
    kt_lock(&queue->gpu->lock);
    kt_batch *batch = queue->oldest;
    kt_unlock(&queue->gpu->lock);
    return batch;
}

static void finish_batch(kt_gpu *gpu, kt_batch *batch, kt_outcome outcome)
{
    play(gpu, batch, outcome == KT_FINISHED);
    if (gpu->backend->retire)
        gpu->backend->retire(gpu, batch, outcome);
    if (outcome == KT_PENDING)
        KT_EACH(segment, &batch->segments)
            if (slot_count(segment))
                kt_pooled_retain(&segment->block->pooled); /* for good: the GPU may yet write to it */
    kt_batch_retire(batch);
}

static void collect_queue(kt_gpu *gpu, const kt_queue *queue)
{
    for (kt_batch *batch; (batch = oldest_batch(queue));) {
        kt_outcome outcome = atomic_load(&gpu->is_lost) ? KT_LOST : gpu->backend->poll(gpu, batch);
        if (outcome == KT_PENDING)
            return;
        if (outcome == KT_FINISHED &&
            (gpu->calibrated_ns == KT_ABSENT || kt_gpu_now_ns(gpu) - gpu->calibrated_ns >= CALIBRATION_PERIOD_NS))
            kt_gpu_calibrate(gpu);
        finish_batch(gpu, batch, outcome);
    }
}

static bool has_batches(const kt_gpu *gpu)
{
    for (const kt_queue *queue = gpu->queues; queue; queue = queue->next)
        if (oldest_batch(queue))
            return true;
    return false;
}

static bool enter(kt_gpu *gpu)
{
    return !gpu->backend->enter || gpu->backend->enter(gpu);
}

static void leave(kt_gpu *gpu)
{
    if (gpu->backend->leave)
        gpu->backend->leave(gpu);
}

void kt_gpu_collect_locked(kt_gpu *gpu)
{
    kt_gpu_submit_immediate(gpu);
    if (!has_batches(gpu) || !enter(gpu))
        return;
    for (const kt_queue *queue = gpu->queues; queue; queue = queue->next)
        collect_queue(gpu, queue);
    leave(gpu);
}

void kt_gpu_collect(kt_gpu *gpu)
{
    if (kt_profiler_is_inherited(gpu->profiler) || !kt_try_lock(&gpu->profiler->collect_lock))
        return;
    kt_gpu_collect_locked(gpu);
    kt_unlock(&gpu->profiler->collect_lock);
}

static void drop_batches(kt_gpu *gpu)
{
    for (const kt_queue *queue = gpu->queues; queue; queue = queue->next)
        for (kt_batch *batch; (batch = oldest_batch(queue));)
            finish_batch(gpu, batch, KT_PENDING);
}

/* The sum changes whenever a batch that was submitted by this time finishes, and is 0 once all have. */
static uint64_t sum_of_oldest(const kt_gpu *gpu, int64_t submitted_ns)
{
    uint64_t sum = 0;
    for (const kt_queue *queue = gpu->queues; queue; queue = queue->next) {
        const kt_batch *batch = oldest_batch(queue);
        sum += batch && batch->submit_ns <= submitted_ns ? (uint64_t)batch->submit_ns | 1 : 0;
    }
    return sum;
}

/* Not for what other threads submit meanwhile, which might never end. */
static void await_pending(kt_gpu *gpu)
{
    int64_t submitted_ns = kt_gpu_now_ns(gpu);
    int64_t deadline_ns = 0;
    for (uint64_t sum, last = 0; (sum = sum_of_oldest(gpu, submitted_ns)); last = sum) {
        if (sum != last)
            deadline_ns = kt_now_ns() + PATIENCE_NS;
        else if (kt_now_ns() > deadline_ns)
            return;
        kt_sleep_ns(KT_MILLISECOND / 4);
        kt_gpu_collect_locked(gpu);
    }
}

void kt_gpu_drop_pending(kt_gpu *gpu)
{
    gpu->profiler->may_write = true;
    kt_gpu_collect_locked(gpu);
    if (gpu->backend->waits_at_end)
        await_pending(gpu);
    if (gpu->backend->finish)
        gpu->backend->finish(gpu);
    bool has_entered = has_batches(gpu) && enter(gpu);
    drop_batches(gpu);
    kt_gpu_submit_immediate(gpu); /* what found no batch free before */
    drop_batches(gpu);
    for (kt_queue *queue = gpu->queues; queue; queue = queue->next)
        kt_replay_abandon_unended(&queue->replay);
    if (has_entered)
        leave(gpu);
    gpu->profiler->may_write = false;
}
