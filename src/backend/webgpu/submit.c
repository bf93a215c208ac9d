/* Turns submitted command buffers into a batch, and sends its queries after it. */
#include "backend/webgpu/readback.h"

/* Up to this many command buffers share a submit with the resolve. */
#define SHARED_LIMIT 62

typedef struct submission {
    kt_batch *batch; /* null if the command buffers hold no scopes */
    size_t scope_count;
    kt_wgpu_readback *readback;
} submission;

static submission gather(kt_wgpu *wgpu, size_t count, void *const *command_buffers)
{
    submission work = {0};
    kt_lock(&wgpu->lock);
    wgpu->has_submitted = true;
    for (size_t i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        kt_recorder *recorder = (kt_recorder *)(uintptr_t)kt_map_get(&wgpu->finished, (uintptr_t)command_buffers[i]);
        if (!recorder)
            continue;
        if (!work.batch)
            work.batch = kt_batch_create(wgpu->queue);
        if (kt_batch_add(wgpu->queue, work.batch, recorder))
            work.scope_count += recorder->scope_count;
        kt_wgpu_forget_recording(wgpu, recorder);
    }
    if (work.batch && !wgpu->resolves_manually && kt_wgpu_has_queries(work.batch))
        kt_wgpu_readback_add(wgpu, &work.readback, work.batch, work.scope_count);
    kt_unlock(&wgpu->lock);
    return work;
}

static void submit_both(const kt_wgpu *wgpu, void *queue, size_t count, void *const *command_buffers,
                        const kt_wgpu_resolution *resolution)
{
    void *all[SHARED_LIMIT + KT_COUNT(resolution->command_buffers)];
    size_t shared = count <= SHARED_LIMIT ? count : 0;
    if (!shared)
        wgpu->driver.submit(queue, count, command_buffers);
    memcpy(all, command_buffers, shared * sizeof *all);
    memcpy(all + shared, resolution->command_buffers, resolution->count * sizeof *all);
    if (shared + resolution->count)
        wgpu->driver.submit(queue, shared + resolution->count, all);
}

void kt_wgpu_submit_(kt_wgpu *gpu, void *queue, size_t count, void *const *command_buffers)
{
    bool is_followed = command_buffers && !kt_profiler_is_inherited(gpu->gpu.profiler);
    submission work = is_followed ? gather(gpu, count, command_buffers) : (submission){0};
    if (!work.batch) {
        gpu->driver.submit(queue, count, command_buffers);
    } else {
        kt_wgpu_resolution resolution = {0};
        if (work.readback)
            resolution = kt_wgpu_readback_encode(gpu, work.readback);
        int64_t start_ns = kt_gpu_now_ns(&gpu->gpu);
        submit_both(gpu, queue, count, command_buffers, &resolution);
        uint32_t link = kt_gpu_add_call(&gpu->gpu, KT_EVENT_LAUNCH_CALL, "wgpuQueueSubmit", start_ns, (kt_fields){0});
        if (work.readback)
            kt_wgpu_readback_map(gpu, work.readback, &resolution);

        kt_lock(&gpu->lock);
        if (gpu->resolves_manually && kt_wgpu_has_queries(work.batch))
            kt_wgpu_readback_add(gpu, &gpu->unresolved, work.batch, work.scope_count);
        kt_batch_submit(work.batch, link, start_ns);
        kt_unlock(&gpu->lock);
    }
    kt_gpu_collect(&gpu->gpu);
}

void kt_wgpu_resolve_(kt_wgpu *gpu)
{
    if (!gpu || kt_profiler_is_inherited(gpu->gpu.profiler))
        return;
    kt_lock(&gpu->lock);
    kt_wgpu_readback *readback = gpu->unresolved;
    gpu->unresolved = NULL;
    kt_unlock(&gpu->lock);
    if (!readback)
        return;
    kt_wgpu_resolution resolution = kt_wgpu_readback_encode(gpu, readback);
    if (resolution.count)
        gpu->driver.submit(gpu->device_queue, resolution.count, resolution.command_buffers);
    kt_wgpu_readback_map(gpu, readback, &resolution);
}
