/* Submitting: batches, from their making to their place on a queue. */
#include "core/profiler.h"

#define BATCH_LIMIT 16384

kt_batch *kt_batch_create(kt_queue *queue)
{
    kt_gpu *gpu = queue->gpu;
    const kt_allocator *allocator = &gpu->profiler->allocator;
    if (kt_profiler_is_inherited(gpu->profiler))
        return NULL;
    kt_lock(&gpu->lock);
    kt_batch *batch = gpu->spare_batches;
    if (batch)
        gpu->spare_batches = batch->next;
    else if (gpu->batch_count < BATCH_LIMIT && (batch = KT_NEW(allocator, kt_batch)))
        gpu->batch_count++;
    kt_unlock(&gpu->lock);
    if (batch) {
        *batch = (kt_batch){.queue = queue, .segments = batch->segments};
        batch->segments.allocator = allocator;
        atomic_fetch_add(&queue->batch_count, 1);
    }
    return batch;
}

bool kt_batch_add(kt_queue *queue, kt_batch *batch, kt_recorder *recorder)
{
    kt_profiler *profiler = queue->gpu->profiler;
    if (kt_profiler_is_inherited(profiler))
        return false;
    kt_recorder_seal(recorder);
    atomic_store(&recorder->is_submitted, true);
    bool is_repeat = atomic_exchange(&recorder->was_used, true);
    if (!batch || recorder->has_overflowed ||
        !kt_array_reserve(&batch->segments, batch->segments.count + recorder->segments.count)) {
        kt_profiler_count(profiler, KT_TIMING_DROPPED, "too much work was waiting for the GPU", recorder->scope_count);
        kt_frames_count_lost(&profiler->frames, recorder->scope_count);
        queue->has_gap = true;
        return false;
    }
    KT_EACH(segment, &recorder->segments) {
        kt_segment_retain(segment);
        batch->segments.items[batch->segments.count] = *segment;
        batch->segments.items[batch->segments.count++].is_repeat |= is_repeat;
    }
    return true;
}

void kt_batch_submit(kt_batch *batch, uint32_t link, int64_t submit_ns)
{
    if (!batch)
        return;
    kt_queue *queue = batch->queue;
    kt_gpu *gpu = queue->gpu;
    batch->link = link;
    batch->submit_ns = submit_ns;
    batch->is_traced = kt_stream_wants(gpu->profiler->stream, submit_ns);
    batch->follows_gap = queue->has_gap;
    queue->has_gap = false;
    kt_frames_join(&gpu->profiler->frames, batch);
    kt_lock(&gpu->lock);
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = batch;
    queue->newest = batch;
    kt_unlock(&gpu->lock);
}

void kt_batch_discard(kt_batch *batch)
{
    if (!batch)
        return;
    kt_gpu *gpu = batch->queue->gpu;
    kt_segments_release(gpu->profiler, gpu, &batch->segments);
    atomic_fetch_sub(&batch->queue->batch_count, 1);
    kt_lock(&gpu->lock);
    batch->next = gpu->spare_batches;
    gpu->spare_batches = batch;
    kt_unlock(&gpu->lock);
}

void kt_batch_retire(kt_batch *batch)
{
    kt_gpu *gpu = batch->queue->gpu;
    if (batch->frame)
        atomic_fetch_sub(&batch->frame->batch_count, 1);
    kt_lock(&gpu->lock);
    batch->queue->oldest = batch->next;
    kt_unlock(&gpu->lock);
    kt_batch_discard(batch);
}

void kt_gpu_submit_immediate(kt_gpu *gpu)
{
    for (kt_recorder *recorder = gpu->recorders; recorder; recorder = recorder->next) {
        kt_batch *batch = recorder->queue && kt_recorder_has_news(recorder) ? kt_batch_create(recorder->queue) : NULL;
        if (batch && kt_recorder_take(recorder, &batch->segments))
            kt_batch_submit(batch, 0, kt_gpu_now_ns(gpu));
        else
            kt_batch_discard(batch);
    }
}
