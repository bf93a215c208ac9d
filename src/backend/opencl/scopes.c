#include "backend/opencl/device.h"

#define SAMPLES_PER_COLLECTION 4

KT_INLINE bool wants_sample(const kt_cl *gpu, const kt_cl_queue *queue)
{
    return KT_UNLIKELY(queue->sampled_collection != atomic_load_explicit(&gpu->collection, memory_order_relaxed));
}

KT_INLINE int64_t sample_time(kt_cl *gpu, kt_cl_queue *queue)
{
    return wants_sample(gpu, queue) ? kt_gpu_now_ns(&gpu->base) : 0;
}

__attribute__((noinline)) static void add_sample(kt_cl *gpu, kt_recorder *recorder, kt_slot slot, kt_cl_command sample)
{
    kt_cl_queue *queue = kt_cl_queue_of(recorder);
    ((kt_cl_block *)recorder->block->driver)->samples[kt_slot_place(slot) / 2] = sample;
    if (++queue->sample_count % SAMPLES_PER_COLLECTION == 0) {
        queue->sampled_collection = atomic_load_explicit(&gpu->collection, memory_order_relaxed);
        queue->begun_ns = queue->outermost_begun_ns = 0;
    }
}

/* Takes over a reference to the event. before_ns is 0 unless the command is a sample. */
KT_INLINE void add_command(kt_cl *gpu, kt_recorder *recorder, cl_event event, int64_t before_ns)
{
    int64_t after_ns = KT_UNLIKELY(before_ns) ? kt_gpu_now_ns(&gpu->base) : 0;
    kt_slot slot = kt_recorder_reserve(recorder, 2, true);
    if (KT_LIKELY(kt_slot_is_timed(slot))) {
        ((kt_cl_block *)recorder->block->driver)->events[kt_slot_place(slot) / 2] = event;
        if (KT_UNLIKELY(before_ns))
            add_sample(gpu, recorder, slot,
                       (kt_cl_command){.event = event, .before_ns = before_ns, .after_ns = after_ns});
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

/* The queue's recorder if it has nothing to catch up on, as is usual. A queue that cannot be timed gets no samples, so
 * it always wants one. */
KT_INLINE kt_recorder *find_ready_recorder(kt_cl *gpu, cl_command_queue queue)
{
    kt_recorder *recorder = KT_LIKELY(gpu && queue) ? kt_gpu_find_recorder(&gpu->base, (uintptr_t)queue) : NULL;
    bool is_ready = recorder && !kt_cl_queue_of(recorder)->next.event && !wants_sample(gpu, kt_cl_queue_of(recorder));
    return KT_LIKELY(is_ready) ? recorder : NULL;
}

/* A queue that could not be timed is asked again, since its handle may have passed to a new one. */
static kt_recorder *prepare(kt_cl *gpu, cl_command_queue queue, kt_slot *slot)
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

__attribute__((noinline)) static kt_scope begin(kt_cl *gpu, cl_command_queue queue, const kt_scope *parent,
                                                const kt_scope_label *label)
{
    kt_slot slot;
    kt_recorder *recorder = prepare(gpu, queue, &slot);
    if (!recorder)
        return (kt_scope){0};
    return kt_recorder_handle(recorder, parent ? kt_recorder_begin_in(recorder, *parent, label, 0, slot)
                                               : kt_recorder_begin(recorder, *label, 0, slot));
}

KT_INLINE kt_scope begin_static(kt_cl *gpu, cl_command_queue queue, kt_scope_label label)
{
    kt_recorder *recorder = find_ready_recorder(gpu, queue);
    if (KT_UNLIKELY(!recorder || !kt_timer_is_on(gpu->base.profiler)))
        return begin(gpu, queue, NULL, KT_PASS_ON(label));
    return kt_recorder_handle(recorder, kt_recorder_begin(recorder, label, 0, KT_SLOT_HULL));
}

kt_scope kt_cl_begin_at_(kt_cl *gpu, cl_command_queue queue, const char *label, const char *file, int line)
{
    kt_scope_label copied = kt_copied_label(label, file, line);
    return begin(gpu, queue, NULL, &copied);
}

kt_scope kt_cl_begin_static_at_(kt_cl *gpu, cl_command_queue queue, const char *label, const char *file, int line)
{
    return begin_static(gpu, queue, kt_static_label(label, file, line));
}

kt_scope kt_cl_begin_in_at_(kt_cl *gpu, cl_command_queue queue, kt_scope parent, const char *label, const char *file,
                            int line)
{
    kt_scope_label copied = kt_copied_label(label, file, line);
    return begin(gpu, queue, &parent, &copied);
}

kt_scope(kt_cl_begin)(kt_cl *gpu, cl_command_queue queue, const char *label)
{
    return kt_cl_begin_at_(gpu, queue, label, NULL, 0);
}

kt_scope(kt_cl_begin_static)(kt_cl *gpu, cl_command_queue queue, const char *label)
{
    return begin_static(gpu, queue, kt_static_label(label, NULL, 0));
}

kt_scope(kt_cl_begin_in)(kt_cl *gpu, cl_command_queue queue, kt_scope parent, const char *label)
{
    return kt_cl_begin_in_at_(gpu, queue, parent, label, NULL, 0);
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

KT_INLINE bool retain(kt_cl *gpu, cl_event event)
{
    if (KT_LIKELY(gpu->driver.clRetainEvent(event) == CL_SUCCESS))
        return true;
    kt_diagnose(&gpu->base.profiler->diagnostics, KT_DIAGNOSTIC_MISUSE, "kt_cl_add_event was given no valid event");
    return false;
}

__attribute__((noinline)) static void add_event_slowly(kt_cl *gpu, cl_command_queue queue, cl_event event)
{
    kt_recorder *recorder = event ? find_timing_recorder(gpu, queue) : NULL;
    if (!recorder || !retain(gpu, event))
        return;
    kt_cl_queue *state = kt_cl_queue_of(recorder);
    add_command(gpu, recorder, event, wants_sample(gpu, state) ? state->begun_ns : 0);
}

void kt_cl_add_event(kt_cl *gpu, cl_command_queue queue, cl_event event)
{
    kt_recorder *recorder = find_ready_recorder(gpu, queue);
    uint32_t depth = recorder ? kt_recorder_depth(recorder) : 0;
    if (KT_UNLIKELY(!event || !depth || recorder->open.items[depth - 1].slot != KT_SLOT_HULL))
        add_event_slowly(gpu, queue, event);
    else if (retain(gpu, event))
        add_command(gpu, recorder, event, 0);
}

void kt_cl_forget(kt_cl *gpu, cl_command_queue queue)
{
    kt_recorder *recorder = gpu && !kt_profiler_is_inherited(gpu->base.profiler) ? find_recorder(gpu, queue) : NULL;
    if (!recorder)
        return;
    kt_recorder_abandon(recorder, 0, false);
    recorder->key = KT_CL_FORGOTTEN;
    gpu->has_forgotten = true;
}
