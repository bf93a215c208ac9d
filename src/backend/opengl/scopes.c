#include "backend/opengl/device.h"

#include "base/text.h"

/* Markers */

KT_INLINE bool wants_marker(const kt_gl *gpu)
{
    return kt_markers_are_on(gpu->base.profiler) &&
           (GLint)kt_recorder_depth(gpu->recorder) <= gpu->driver.marker_depth_limit;
}

KT_INLINE void push_marker(const kt_gl *gpu, const char *label)
{
    size_t length = strlen(label);
    if (KT_UNLIKELY(length >= (size_t)gpu->driver.marker_length_limit))
        length = kt_utf8_prefix(label, (size_t)KT_MAX(gpu->driver.marker_length_limit, 1) - 1);
    gpu->driver.PushDebugGroup(KT_GL_MARKER_SOURCE, KT_GL_MARKER_ID, (GLsizei)length, label);
}

/* Beginning */

/* A null `parent` is the scope that is open. */
__attribute__((noinline)) static kt_scope begin(kt_gl *gpu, const kt_scope *parent, const char *label, bool is_static)
{
    if (!gpu)
        return (kt_scope){0};
    kt_recorder *recorder = gpu->recorder;
    bool is_on = kt_timer_is_on(gpu->base.profiler);
    uint32_t count = is_on && gpu->driver.timestamp_bits;
    kt_slot reason = is_on ? KT_GL_SLOT_UNSUPPORTED : KT_SLOT_TIMER_OFF;
    kt_open_scope *open = parent ? kt_recorder_begin_in(recorder, *parent, label, count, reason)
                                 : kt_recorder_begin(recorder, label, is_static, count, reason);
    if (!open)
        return (kt_scope){0};
    open->driver = gpu->epoch;
    open->has_marker = wants_marker(gpu);
    if (open->has_marker)
        push_marker(gpu, kt_recorder_label(recorder, open));
    kt_gl_write_timestamp(gpu, open->slot);
    return kt_recorder_handle(recorder, open);
}

kt_scope kt_gl_begin(kt_gl *gpu, const char *label)
{
    return begin(gpu, NULL, label, false);
}

kt_scope kt_gl_begin_in(kt_gl *gpu, kt_scope parent, const char *label)
{
    return begin(gpu, &parent, label, false);
}

/* The usual begin and end do all their own work first, so that little has to be kept across the driver's calls.
 * Only a context with timestamps ever has slots at hand. */
kt_scope kt_gl_begin_static(kt_gl *gpu, const char *label)
{
    uint32_t thread = kt_known_thread_id;
    if (KT_UNLIKELY(!gpu || !label || !thread || !kt_timer_is_on(gpu->base.profiler) ||
                    !kt_recorder_has_slots(gpu->recorder, 1) || !kt_recorder_can_push_quickly(gpu->recorder)))
        return begin(gpu, NULL, label, true);
    kt_recorder *recorder = gpu->recorder;
    kt_slot slot = kt_recorder_use_slots(recorder, 1);
    GLuint query = kt_gl_take_query(gpu, slot);
    kt_open_scope *open = kt_recorder_push(recorder, label, sizeof(kt_begin_mark), slot, thread, kt_cycles());
    kt_scope scope = kt_recorder_handle(recorder, open);
    open->driver = gpu->epoch;
    if ((open->has_marker = wants_marker(gpu)))
        push_marker(gpu, label);
    kt_gl_write_query(gpu, query);
    return scope;
}

/* Ending */

__attribute__((noinline)) static void end(kt_gl *gpu, kt_scope scope)
{
    kt_open_scope *open = kt_recorder_closing(gpu->recorder, scope);
    if (!open)
        return;
    kt_slot slot = open->slot;
    if (kt_slot_is_timed(slot))
        slot = open->driver == gpu->epoch ? kt_recorder_reserve(gpu->recorder, 1, false) : KT_GL_SLOT_DISJOINT;
    kt_gl_write_timestamp(gpu, slot);
    if (open->has_marker)
        gpu->driver.PopDebugGroup();
    kt_recorder_end(gpu->recorder, slot);
    kt_gl_collect_if_due(gpu);
}

void kt_gl_end(kt_gl *gpu, kt_scope scope)
{
    kt_recorder *recorder = scope.recorder;
    if (KT_UNLIKELY(!gpu || !recorder))
        return;
    const kt_open_scope *open =
        recorder == gpu->recorder && kt_scope_is_innermost(scope) ? &recorder->open.items[scope.id >> 32] : NULL;
    if (KT_UNLIKELY(!open || !kt_slot_is_timed(open->slot) || open->driver != gpu->epoch ||
                    !kt_recorder_has_slots(recorder, 1) || !kt_recorder_can_pop_quickly(recorder))) {
        end(gpu, scope);
        return;
    }
    /* This publishes the query before it is written, but only this thread can collect it. */
    bool has_marker = open->has_marker;
    kt_slot slot = kt_recorder_use_slots(recorder, 1);
    GLuint query = kt_gl_take_query(gpu, slot);
    kt_recorder_pop(recorder, slot, kt_cycles());
    kt_gl_write_query(gpu, query);
    if (has_marker)
        gpu->driver.PopDebugGroup();
    kt_gl_collect_if_due(gpu);
}
