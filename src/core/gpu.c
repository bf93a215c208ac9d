/* A device's life, and its queues and recorders. */
#include "base/os/process.h"
#include "core/profiler.h"

/* Timestamps that may be in use at once. */
#define SLOT_LIMIT (UINT32_C(1) << 20)
#define BLOCK_LIMIT (UINT32_C(1) << 15)

_Static_assert(KT_RECORDER_BUCKETS == 1 << (64 - 54), "kt_recorder_bucket covers the buckets");

kt_status kt_gpu_attach(kt_gpu *gpu, kt_profiler *profiler, const kt_gpu_desc *desc)
{
    if (kt_profiler_is_inherited(profiler))
        return kt_fail(KT_ERROR_UNSUPPORTED, "a profiler cannot be used in a forked child; create another");
    if (!(desc->period_ns > 0 && desc->period_ns < (double)KT_SECOND))
        return kt_fail(KT_ERROR_ARGUMENT, "a timestamp period of %g ns cannot be right", desc->period_ns);
    gpu->backend = desc->backend;
    gpu->profiler = profiler;
    gpu->clock = (kt_gpu_clock){.period_ns = desc->period_ns, .bits = desc->bits ? desc->bits : 64};
    gpu->calibrated_ns = KT_ABSENT;
    gpu->ticks.allocator = &profiler->allocator;
    gpu->device = kt_stream_device(profiler->stream, desc->device, desc->fields);
    gpu->device_track = kt_stream_device_track(profiler->stream, gpu->device);
    if (gpu->device_track == KT_NONE)
        return kt_fail_memory();
    KT_TRY(
        kt_pool_init(&gpu->blocks, KT_MIN(SLOT_LIMIT / desc->backend->block_slots, BLOCK_LIMIT), &profiler->allocator));
    kt_results_describe_device(&profiler->results, profiler->stream, gpu->device);
    kt_lock(&profiler->collect_lock);
    gpu->next = profiler->gpus;
    profiler->gpus = gpu;
    kt_unlock(&profiler->collect_lock);
    kt_exit_hooks_add_driver();
    return KT_OK;
}

static void free_blocks(kt_gpu *gpu)
{
    for (uint32_t i = 0; i < atomic_load(&gpu->blocks.count); i++) {
        kt_block *block = (kt_block *)gpu->blocks.items[i];
        gpu->backend->destroy_block(gpu, block, atomic_load(&block->pooled.references) > 0);
        kt_free(&gpu->profiler->allocator, block);
    }
    kt_free(&gpu->profiler->allocator, gpu->blocks.items);
}

void kt_gpu_detach(kt_gpu *gpu)
{
    kt_profiler *profiler = gpu->profiler;
    if (kt_profiler_is_inherited(profiler))
        return;
    kt_lock(&profiler->collect_lock);
    kt_gpu_drop_pending(gpu);
    kt_gpu **link = &profiler->gpus;
    while (*link != gpu)
        link = &(*link)->next;
    *link = gpu->next;
    kt_unlock(&profiler->collect_lock);
    kt_exit_hooks_remove_driver();

    for (kt_recorder *recorder = gpu->recorders, *next; recorder; recorder = next) {
        next = recorder->next;
        kt_recorder_destroy(recorder);
    }
    free_blocks(gpu);
    for (kt_queue *queue = gpu->queues, *next; queue; queue = next) {
        next = queue->next;
        kt_replay_free(&queue->replay);
        kt_free(&profiler->allocator, queue);
    }
    for (kt_batch *batch = gpu->spare_batches, *next; batch; batch = next) {
        next = batch->next;
        kt_array_free(&batch->segments);
        kt_free(&profiler->allocator, batch);
    }
    kt_array_free(&gpu->ticks);
}

void kt_gpu_lose(kt_gpu *gpu)
{
    if (atomic_exchange(&gpu->is_lost, true))
        return;
    kt_diagnose(&gpu->profiler->diagnostics, KT_DIAGNOSTIC_DRIVER, "the device was lost, so its timing has stopped");
    kt_stream_note(gpu->profiler->stream, true, "A device was lost; nothing was timed on it after that.");
}

int64_t kt_gpu_now_ns(const kt_gpu *gpu)
{
    return kt_clock_now_ns(&gpu->profiler->clock);
}

kt_queue *kt_gpu_add_queue(kt_gpu *gpu, uint64_t id, const char *name, unsigned bits)
{
    kt_profiler *profiler = gpu->profiler;
    uint32_t track = kt_stream_queue_track(profiler->stream, gpu->device, id, name);
    kt_queue *queue = track == KT_NONE ? NULL : KT_NEW(&profiler->allocator, kt_queue);
    if (!queue)
        return NULL;
    queue->gpu = gpu;
    queue->bits = bits && bits < 64 ? bits : 64;
    queue->replay = kt_replay_for(profiler, queue, track);
    kt_lock(&gpu->lock);
    queue->next = gpu->queues;
    gpu->queues = queue;
    kt_unlock(&gpu->lock);
    return queue;
}

/* A recorder never leaves its bucket, which is what lets kt_gpu_find_recorder walk one with no lock. Needs the lock. */
static kt_recorder *reuse_recorder(kt_gpu *gpu, uint64_t key)
{
    kt_recorder *recorder = gpu->buckets[kt_recorder_bucket(key)];
    while (recorder && atomic_load(&recorder->key))
        recorder = recorder->next_in_bucket;
    if (recorder)
        memset(recorder->driver, 0, gpu->backend->recorder_size);
    return recorder;
}

kt_recorder *kt_gpu_add_recorder(kt_gpu *gpu, uint64_t key, kt_queue *queue)
{
    if (kt_profiler_is_inherited(gpu->profiler))
        return NULL;
    kt_recorder *_Atomic *bucket = &gpu->buckets[kt_recorder_bucket(key)];
    kt_lock(&gpu->lock);
    kt_recorder *recorder = queue ? NULL : reuse_recorder(gpu, key);
    if (!recorder && (recorder = kt_recorder_create(gpu->profiler, gpu))) {
        recorder->queue = queue;
        if (queue)
            queue->is_immediate = true;
        recorder->next_in_bucket = *bucket;
        recorder->next = gpu->recorders;
        *bucket = recorder;
        gpu->recorders = recorder;
    }
    if (recorder)
        atomic_store(&recorder->key, key);
    kt_unlock(&gpu->lock);
    return recorder;
}

void kt_gpu_remove_recorder(kt_gpu *gpu, kt_recorder *recorder)
{
    (void)gpu;
    kt_recorder_reset(recorder);
    atomic_store(&recorder->key, 0);
}

bool kt_gpu_remove_idle_recorder(kt_recorder *recorder)
{
    /* In this order, since a collector makes its batch before it takes the news. */
    if (kt_recorder_has_news(recorder) || kt_recorder_depth(recorder) || atomic_load(&recorder->queue->batch_count))
        return false;
    uint32_t lost_ends = recorder->lost_ends; /* its queue has yet to hear of them */
    kt_recorder_reset(recorder);
    recorder->lost_ends = lost_ends;
    atomic_store(&recorder->key, 0);
    return true;
}

kt_recorder *kt_gpu_revive_recorder(kt_gpu *gpu, uint64_t key, uint64_t id, const char *name)
{
    uint32_t track = kt_stream_queue_track(gpu->profiler->stream, gpu->device, id, name);
    kt_lock(&gpu->lock);
    kt_recorder *recorder = track == KT_NONE ? NULL : reuse_recorder(gpu, key);
    if (recorder) {
        recorder->queue->replay.track = track;
        atomic_store(&recorder->key, key);
    }
    kt_unlock(&gpu->lock);
    return recorder;
}

uint32_t kt_gpu_add_call(kt_gpu *gpu, kt_event_kind kind, const char *name, int64_t start_ns, kt_fields fields)
{
    kt_profiler *profiler = gpu->profiler;
    if (!kt_stream_is_recording(profiler->stream))
        return 0;
    kt_record call = {.kind = kind, .start_ns = start_ns, .end_ns = kt_gpu_now_ns(gpu), .name = name, .fields = fields};
    call.track = kt_profiler_thread_track(profiler);
    if (kind == KT_EVENT_LAUNCH_CALL || kind == KT_EVENT_COPY_CALL)
        call.link = kt_stream_new_link(profiler->stream);
    kt_stream_add_call(profiler->stream, &call);
    return call.link;
}
