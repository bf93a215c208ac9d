/* Follows an encoder from its first scope until it is submitted, or plainly never will be. */
#include "backend/webgpu/device.h"

/* WebGPU does not say when an encoder is dropped. One counts as dropped when it has lain idle for this long, and
 * while this many others were recorded. */
#define IDLE_NS (2 * KT_SECOND)
#define IDLE_RECORDINGS 256

void kt_wgpu_forget_recording(kt_wgpu *wgpu, kt_recorder *recorder)
{
    kt_wgpu_forget_pass(recorder);
    kt_wgpu_recording recording = *kt_wgpu_recording_of(recorder);
    *(recording.newer ? &kt_wgpu_recording_of(recording.newer)->older : &wgpu->newest) = recording.older;
    if (recording.older)
        kt_wgpu_recording_of(recording.older)->newer = recording.newer;
    if (recording.command_buffer)
        kt_map_take(&wgpu->finished, (uintptr_t)recording.command_buffer);
    kt_gpu_remove_recorder(&wgpu->gpu, recorder);
    kt_wgpu_release(wgpu, KT_WGPU_COMMAND_BUFFER, recording.command_buffer);
    kt_wgpu_release(wgpu, KT_WGPU_ENCODER, recording.encoder);
}

static void drop(kt_wgpu *wgpu, kt_recorder *recorder, const char *reason)
{
    kt_recorder_seal(recorder);
    KT_EACH(segment, &recorder->segments) {
        if (segment->block)
            ((kt_wgpu_queries *)segment->block->driver)->is_suspect = true;
    }
    if (recorder->scope_count)
        kt_profiler_count(wgpu->gpu.profiler, KT_TIMING_DROPPED, reason, recorder->scope_count);
    kt_wgpu_forget_recording(wgpu, recorder);
}

void kt_wgpu_drop_recording(kt_wgpu *wgpu, kt_recorder *recorder)
{
    if (recorder->scope_count)
        kt_diagnose(&wgpu->gpu.profiler->diagnostics, KT_DIAGNOSTIC_DROPPED,
                    "scopes were dropped with an encoder that never went through kt_wgpu_finish and kt_wgpu_submit");
    drop(wgpu, recorder, "its encoder was never submitted");
}

/* Another thread that lives may be writing to its recorder, so that is left to it. */
static bool may_inspect(kt_recorder *recorder)
{
    uint32_t thread = atomic_load_explicit(&recorder->thread, memory_order_relaxed);
    return kt_wgpu_recording_of(recorder)->command_buffer || thread == kt_thread_id() || !kt_thread_is_alive(thread);
}

static void see_in_use(const kt_wgpu *wgpu, kt_recorder *recorder, int64_t now_ns)
{
    kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
    recording->seen_number = wgpu->recording_count;
    recording->seen_ns = now_ns;
    recording->seen_serial = recorder->serial;
}

static void drop_idle_recordings(kt_wgpu *wgpu, int64_t now_ns)
{
    for (kt_recorder *recorder = wgpu->newest, *older; recorder; recorder = older) {
        const kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
        older = recording->older;
        if (wgpu->recording_count - recording->seen_number < IDLE_RECORDINGS || !may_inspect(recorder))
            continue;
        if (recorder->serial != recording->seen_serial)
            see_in_use(wgpu, recorder, now_ns);
        else if (now_ns - recording->seen_ns >= IDLE_NS)
            kt_wgpu_drop_recording(wgpu, recorder);
    }
}

kt_recorder *kt_wgpu_start_recording(kt_wgpu *wgpu, void *encoder)
{
    kt_recorder *recorder = kt_gpu_add_recorder(&wgpu->gpu, (uintptr_t)encoder, NULL);
    if (!recorder)
        return NULL;
    kt_wgpu_recording_of(recorder)->encoder = encoder;
    wgpu->driver.retain((kt_wgpu_object){KT_WGPU_ENCODER, encoder});
    atomic_store_explicit(&recorder->thread, kt_thread_id(), memory_order_relaxed);
    int64_t now_ns = kt_gpu_now_ns(&wgpu->gpu);

    kt_lock(&wgpu->lock);
    if (++wgpu->recording_count % (IDLE_RECORDINGS / 4) == 0)
        drop_idle_recordings(wgpu, now_ns);
    see_in_use(wgpu, recorder, now_ns);
    kt_wgpu_recording_of(recorder)->older = wgpu->newest;
    if (wgpu->newest)
        kt_wgpu_recording_of(wgpu->newest)->newer = recorder;
    wgpu->newest = recorder;
    kt_unlock(&wgpu->lock);
    return recorder;
}

size_t kt_wgpu_count_unsubmitted(kt_wgpu *wgpu)
{
    size_t count = 0;
    for (kt_recorder *recorder = wgpu->newest; recorder; recorder = kt_wgpu_recording_of(recorder)->older) {
        kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
        if (!recording->is_reported &&
            atomic_load_explicit(&recorder->thread, memory_order_relaxed) == kt_thread_id()) {
            recording->is_reported = true;
            count += recorder->scope_count;
        }
    }
    return count;
}

static kt_recorder *find_recorder(kt_wgpu *wgpu, void *encoder)
{
    return encoder && !kt_profiler_is_inherited(wgpu->gpu.profiler)
               ? kt_gpu_find_recorder(&wgpu->gpu, (uintptr_t)encoder)
               : NULL;
}

void *kt_wgpu_finish_(kt_wgpu *gpu, void *encoder, const void *descriptor)
{
    kt_recorder *recorder = find_recorder(gpu, encoder);
    if (!recorder || kt_wgpu_recording_of(recorder)->command_buffer)
        return gpu->driver.finish(encoder, descriptor);
    kt_wgpu_close_scopes(gpu, recorder);
    void *command_buffer = gpu->driver.finish(encoder, descriptor);

    kt_lock(&gpu->lock);
    if (command_buffer && kt_map_put(&gpu->finished, (uintptr_t)command_buffer, (uintptr_t)recorder)) {
        gpu->driver.retain((kt_wgpu_object){KT_WGPU_COMMAND_BUFFER, command_buffer});
        kt_wgpu_recording_of(recorder)->command_buffer = command_buffer;
    } else {
        drop(gpu, recorder, command_buffer ? "memory ran out" : "its encoder could not be finished");
    }
    kt_unlock(&gpu->lock);
    return command_buffer;
}

void kt_wgpu_forget_(kt_wgpu *gpu, void *encoder)
{
    kt_recorder *recorder = gpu ? find_recorder(gpu, encoder) : NULL;
    if (!recorder)
        return;
    kt_lock(&gpu->lock);
    kt_wgpu_forget_recording(gpu, recorder);
    kt_unlock(&gpu->lock);
}
