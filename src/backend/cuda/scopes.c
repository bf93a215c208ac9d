/* Records the events around a scope. */
#include "backend/cuda/lanes.h"

/* Events */

#define NO_OBSTACLE ((kt_slot)0)

/* Recording an event in a capture would add nothing that can be read, and on the legacy stream would spoil it. */
static inline bool is_capturing(const kt_cuda *cuda, kt_cu_stream stream)
{
    unsigned status = 0;
    return cuda->driver.get_capture_status(stream, &status) == KT_CU_ERROR_STREAM_CAPTURE_IMPLICIT || status;
}

/* Why no event can be recorded now, or NO_OBSTACLE. */
static inline kt_slot find_obstacle(const kt_cuda *cuda, kt_cu_stream stream)
{
    if (KT_UNLIKELY(atomic_load_explicit(&cuda->gpu.is_lost, memory_order_relaxed) || !kt_cuda_is_alive(cuda)))
        return KT_SLOT_REASON(KT_CUDA_LOST);
    return KT_UNLIKELY(is_capturing(cuda, stream)) ? KT_SLOT_REASON(KT_CUDA_CAPTURING) : NO_OBSTACLE;
}

/* A default stream is that of the current context, and this thread may have another or none. */
static bool record_in_context(const kt_cuda *cuda, kt_cu_event event, kt_cu_stream stream, kt_cu_result result)
{
    unsigned capture_mode;
    if (kt_cuda_enter(cuda, &capture_mode)) {
        if (!is_capturing(cuda, stream))
            result = cuda->driver.record_event(event, stream);
        kt_cuda_leave(cuda, capture_mode);
    }
    if (kt_cuda_check(&cuda->driver, result, "record an event") == KT_OK)
        return true;
    kt_diagnose(&cuda->gpu.profiler->diagnostics, KT_DIAGNOSTIC_DRIVER, "%s%s", kt_last_error(),
                result == KT_CU_ERROR_INVALID_HANDLE ? "; is the stream one of this kt_cuda's device?" : "");
    return false;
}

/* Returns the slot, or why it has no event after all. */
KT_INLINE kt_slot record(const kt_cuda *cuda, kt_recorder *recorder, kt_cu_stream stream, kt_slot slot)
{
    if (!kt_slot_is_timed(slot))
        return slot;
    kt_cuda_events *events = recorder->block->driver;
    kt_cu_event event = events->events[kt_slot_place(slot)];
    kt_cu_result result = cuda->driver.record_event(event, stream);
    bool is_recorded = KT_LIKELY(result == KT_CU_SUCCESS) || record_in_context(cuda, event, stream, result);
    events->ticks[kt_slot_place(slot)] = is_recorded ? 0 : KT_TICKS_DROPPED;
    return is_recorded ? slot : KT_SLOT_REASON(KT_CUDA_REFUSED);
}

/* Scopes */

static void start_marker(const kt_cuda *cuda, kt_recorder *recorder, kt_open_scope *open)
{
    kt_cuda_lane *lane = kt_cuda_lane_of(recorder);
    open->has_marker =
        kt_markers_are_on(cuda->gpu.profiler) &&
        kt_array_push(&lane->ranges, kt_cuda_start_range(cuda->domain, kt_recorder_label(recorder, open)));
}

KT_INLINE kt_scope begin(kt_cuda *cuda, kt_cu_stream stream, const kt_scope *parent, kt_scope_label label)
{
    stream = stream ? stream : KT_CU_STREAM_LEGACY;
    kt_recorder *recorder = cuda ? kt_cuda_find_lane(cuda, stream) : NULL;
    if (!recorder)
        return (kt_scope){0};

    kt_slot reason = kt_timer_is_on(cuda->gpu.profiler) ? find_obstacle(cuda, stream) : KT_SLOT_TIMER_OFF;
    uint32_t slot_count = reason == NO_OBSTACLE;
    kt_open_scope *open = parent ? kt_recorder_begin_in(recorder, *parent, KT_PASS_ON(label), slot_count, reason)
                                 : kt_recorder_begin(recorder, label, slot_count, reason);
    if (!open)
        return (kt_scope){0};
    if (KT_UNLIKELY(cuda->domain))
        start_marker(cuda, recorder, open);
    open->slot = record(cuda, recorder, stream, open->slot);
    return kt_recorder_handle(recorder, open);
}

kt_scope kt_cuda_begin_at_(kt_cuda *gpu, kt_cu_stream stream, const char *label, const char *file, int line)
{
    return begin(gpu, stream, NULL, kt_copied_label(label, file, line));
}

kt_scope kt_cuda_begin_static_at_(kt_cuda *gpu, kt_cu_stream stream, const char *label, const char *file, int line)
{
    return begin(gpu, stream, NULL, kt_static_label(label, file, line));
}

kt_scope kt_cuda_begin_in_at_(kt_cuda *gpu, kt_cu_stream stream, kt_scope parent, const char *label, const char *file,
                              int line)
{
    return begin(gpu, stream, &parent, kt_copied_label(label, file, line));
}

kt_scope(kt_cuda_begin)(kt_cuda *gpu, kt_cu_stream stream, const char *label)
{
    return kt_cuda_begin_at_(gpu, stream, label, NULL, 0);
}

kt_scope(kt_cuda_begin_static)(kt_cuda *gpu, kt_cu_stream stream, const char *label)
{
    return kt_cuda_begin_static_at_(gpu, stream, label, NULL, 0);
}

kt_scope(kt_cuda_begin_in)(kt_cuda *gpu, kt_cu_stream stream, kt_scope parent, const char *label)
{
    return kt_cuda_begin_in_at_(gpu, stream, parent, label, NULL, 0);
}

static bool is_ours(const kt_cuda *cuda, kt_recorder *recorder)
{
    if (KT_LIKELY(recorder->gpu == &cuda->gpu &&
                  atomic_load_explicit(&kt_cuda_lane_of(recorder)->thread, memory_order_relaxed) == kt_thread_id()))
        return true;
    if (!kt_profiler_is_inherited(cuda->gpu.profiler))
        kt_diagnose(&cuda->gpu.profiler->diagnostics, KT_DIAGNOSTIC_UNMATCHED_END,
                    "kt_cuda_end was given a scope that this thread did not begin on this kt_cuda");
    return false;
}

void kt_cuda_end(kt_cuda *gpu, kt_cu_stream stream, kt_scope scope)
{
    kt_recorder *recorder = scope.recorder;
    kt_open_scope *open = gpu && recorder && is_ours(gpu, recorder) ? kt_recorder_closing(recorder, scope) : NULL;
    if (!open)
        return;

    stream = stream ? stream : KT_CU_STREAM_LEGACY;
    kt_slot slot = open->slot;
    if (KT_UNLIKELY(stream != kt_cuda_lane_of(recorder)->stream)) {
        kt_diagnose(&gpu->gpu.profiler->diagnostics, KT_DIAGNOSTIC_MISUSE,
                    "the scope \"%s\" ended on another stream than it began on", kt_recorder_label(recorder, open));
        slot = KT_SLOT_REASON(KT_CUDA_OTHER_STREAM);
    } else if (kt_slot_is_timed(slot)) {
        slot = find_obstacle(gpu, stream);
        if (slot == NO_OBSTACLE)
            slot = record(gpu, recorder, stream, kt_recorder_reserve(recorder, 1, false));
    }
    if (KT_UNLIKELY(open->has_marker))
        gpu->gpu.backend->end_marker(&gpu->gpu, recorder);
    kt_recorder_end(recorder, slot);
}
