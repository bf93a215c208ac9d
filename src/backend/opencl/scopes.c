#include "backend/opencl/device.h"

#define SAMPLES_PER_COLLECTION 4

KT_INLINE bool wants_sample(kt_cl *gpu, kt_cl_queue *queue)
{
    uint32_t collection = atomic_load_explicit(&gpu->collection, memory_order_relaxed);
    if (KT_UNLIKELY(queue->collection != collection)) {
        queue->collection = collection;
        queue->samples_left = SAMPLES_PER_COLLECTION;
    }
    return KT_UNLIKELY(queue->samples_left);
}

KT_INLINE int64_t sample_time(kt_cl *gpu, kt_cl_queue *queue)
{
    return wants_sample(gpu, queue) ? kt_gpu_now_ns(&gpu->base) : 0;
}

/* Takes over a reference to the event. before_ns is 0 unless the command is a sample. */
KT_INLINE void add_command(kt_cl *gpu, kt_recorder *recorder, cl_event event, int64_t before_ns)
{
    int64_t after_ns = KT_UNLIKELY(before_ns) ? kt_gpu_now_ns(&gpu->base) : 0;
    kt_slot slot = kt_recorder_reserve(recorder, 2, true);
    if (KT_LIKELY(kt_slot_is_timed(slot))) {
        kt_cl_block *block = recorder->block->driver;
        block->events[kt_slot_place(slot) / 2] = event;
        if (KT_UNLIKELY(before_ns)) {
            block->samples[kt_slot_place(slot) / 2] =
                (kt_cl_command){.event = event, .before_ns = before_ns, .after_ns = after_ns};
            kt_cl_queue_of(recorder)->samples_left--;
        }
    } else {
        gpu->driver.clReleaseEvent(event);
    }
    kt_recorder_add_span(recorder, slot);
}

__attribute__((noinline)) static void add_lent_event(kt_cl *gpu, kt_recorder *recorder)
{
    kt_cl_command *next = &kt_cl_queue_of(recorder)->next;
    add_command(gpu, recorder, next->event, next->before_ns);
    next->event = NULL;
}

/* An enqueue that failed, or was never made, has left the lent event null. */
KT_INLINE void take_lent_event(kt_cl *gpu, kt_recorder *recorder)
{
    if (kt_cl_queue_of(recorder)->next.event)
        add_lent_event(gpu, recorder);
}

KT_INLINE kt_recorder *find_recorder(kt_cl *gpu, cl_command_queue queue)
{
    kt_recorder *recorder = gpu && queue ? kt_gpu_find_recorder(&gpu->base, (uintptr_t)queue) : NULL;
    if (recorder)
        take_lent_event(gpu, recorder);
    return recorder;
}

/* A queue that could not be timed is asked again, since its handle may have passed to a new one. */
KT_INLINE kt_recorder *prepare(kt_cl *gpu, cl_command_queue queue, kt_slot *slot)
{
    kt_recorder *recorder = find_recorder(gpu, queue);
    if (KT_UNLIKELY(!recorder || kt_cl_queue_of(recorder)->slot != KT_SLOT_HULL))
        recorder = gpu ? kt_cl_examine_queue(gpu, queue) : NULL;
    if (!recorder)
        return NULL;
    kt_cl_queue *state = kt_cl_queue_of(recorder);
    *slot = kt_timer_is_on(gpu->base.profiler) ? state->slot : KT_SLOT_TIMER_OFF;
    state->begun_ns = sample_time(gpu, state);
    if (!kt_recorder_depth(recorder))
        state->outermost_begun_ns = state->begun_ns;
    return recorder;
}

KT_INLINE kt_scope begin(kt_cl *gpu, cl_command_queue queue, const char *label, bool is_static)
{
    kt_slot slot;
    kt_recorder *recorder = prepare(gpu, queue, &slot);
    return kt_recorder_handle(recorder, recorder ? kt_recorder_begin(recorder, label, is_static, 0, slot) : NULL);
}

kt_scope kt_cl_begin(kt_cl *gpu, cl_command_queue queue, const char *label)
{
    return begin(gpu, queue, label, false);
}

kt_scope kt_cl_begin_static(kt_cl *gpu, cl_command_queue queue, const char *label)
{
    return begin(gpu, queue, label, true);
}

kt_scope kt_cl_begin_in(kt_cl *gpu, cl_command_queue queue, kt_scope parent, const char *label)
{
    kt_slot slot;
    kt_recorder *recorder = prepare(gpu, queue, &slot);
    return kt_recorder_handle(recorder, recorder ? kt_recorder_begin_in(recorder, parent, label, 0, slot) : NULL);
}

void kt_cl_end(kt_cl *gpu, cl_command_queue queue, kt_scope scope)
{
    if (!gpu || !scope.recorder)
        return;
    kt_recorder *recorder = scope.recorder;
    if (KT_LIKELY(recorder->gpu == &gpu->base &&
                  atomic_load_explicit(&recorder->key, memory_order_relaxed) == (uintptr_t)queue)) {
        take_lent_event(gpu, recorder);
    } else if (!(recorder = find_recorder(gpu, queue))) {
        kt_diagnose(&gpu->base.profiler->diagnostics, KT_DIAGNOSTIC_UNMATCHED_END,
                    "a scope was ended on a queue where none has begun");
        return;
    }
    kt_open_scope *open = kt_recorder_closing(recorder, scope);
    if (open) {
        kt_cl_queue_of(recorder)->begun_ns = kt_cl_queue_of(recorder)->outermost_begun_ns;
        kt_recorder_end(recorder, open->slot);
    }
}

/* The queue's recorder if a scope that is being timed is open there. */
KT_INLINE kt_recorder *find_timing_recorder(kt_cl *gpu, cl_command_queue queue)
{
    kt_recorder *recorder = find_recorder(gpu, queue);
    for (uint32_t depth = recorder ? kt_recorder_depth(recorder) : 0; depth--;)
        if (recorder->open.items[depth].slot == KT_SLOT_HULL)
            return recorder;
    return NULL;
}

cl_event *kt_cl_event(kt_cl *gpu, cl_command_queue queue)
{
    kt_recorder *recorder = find_timing_recorder(gpu, queue);
    if (!recorder)
        return NULL;
    kt_cl_command *next = &kt_cl_queue_of(recorder)->next;
    next->before_ns = sample_time(gpu, kt_cl_queue_of(recorder));
    return &next->event;
}

void kt_cl_add_event(kt_cl *gpu, cl_command_queue queue, cl_event event)
{
    kt_recorder *recorder = event ? find_timing_recorder(gpu, queue) : NULL;
    if (!recorder)
        return;
    if (KT_UNLIKELY(gpu->driver.clRetainEvent(event) != CL_SUCCESS)) {
        kt_diagnose(&gpu->base.profiler->diagnostics, KT_DIAGNOSTIC_MISUSE, "kt_cl_add_event was given no valid event");
        return;
    }
    kt_cl_queue *state = kt_cl_queue_of(recorder);
    int64_t before_ns = wants_sample(gpu, state) ? state->begun_ns : 0;
    add_command(gpu, recorder, event, before_ns);
}
