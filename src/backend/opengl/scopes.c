#include "backend/opengl/device.h"

#include "base/text.h"

/* What a scope that begins now takes: a slot of its own, or the reason why it has none. */
typedef struct plan {
    uint32_t slot_count;
    kt_slot reason;
} plan;

static plan plan_scope(const kt_gl *gpu)
{
    if (!kt_timer_is_on(gpu->base.profiler))
        return (plan){0, KT_SLOT_TIMER_OFF};
    return (plan){gpu->driver.timestamp_bits != 0, KT_GL_SLOT_UNSUPPORTED};
}

KT_INLINE void push_marker(const kt_gl *gpu, kt_open_scope *open)
{
    const char *label = kt_recorder_label(gpu->recorder, open);
    size_t length = strlen(label);
    if (KT_UNLIKELY(length >= (size_t)gpu->driver.marker_length_limit))
        length = kt_utf8_prefix(label, (size_t)KT_MAX(gpu->driver.marker_length_limit, 1) - 1);
    gpu->driver.PushDebugGroup(KT_GL_MARKER_SOURCE, KT_GL_MARKER_ID, (GLsizei)length, label);
    open->has_marker = true;
}

/* A driver's calls push what later scopes will write out of the cache. */
KT_INLINE void prefetch(const kt_recorder *recorder, kt_slot slot)
{
    __builtin_prefetch(recorder->cursor + 128, 1);
    if (kt_slot_is_timed(slot))
        __builtin_prefetch((char *)recorder->block->driver + kt_slot_place(slot) * sizeof(kt_gl_query) + 64, 1);
}

KT_INLINE kt_scope start(kt_gl *gpu, kt_open_scope *open)
{
    if (!open)
        return (kt_scope){0};
    if (kt_markers_are_on(gpu->base.profiler) &&
        (GLint)kt_recorder_depth(gpu->recorder) <= gpu->driver.marker_depth_limit)
        push_marker(gpu, open);
    open->driver = gpu->epoch;
    prefetch(gpu->recorder, open->slot);
    kt_gl_write_timestamp(gpu, open->slot);
    return kt_recorder_handle(gpu->recorder, open);
}

KT_INLINE kt_scope begin(kt_gl *gpu, const kt_scope *parent, kt_scope_label label)
{
    if (!gpu)
        return (kt_scope){0};
    plan plan = plan_scope(gpu);
    return start(gpu,
                 parent ? kt_recorder_begin_in(gpu->recorder, *parent, KT_PASS_ON(label), plan.slot_count, plan.reason)
                        : kt_recorder_begin(gpu->recorder, label, plan.slot_count, plan.reason));
}

kt_scope kt_gl_begin_at_(kt_gl *gpu, const char *label, const char *file, int line)
{
    return begin(gpu, NULL, kt_copied_label(label, file, line));
}

kt_scope kt_gl_begin_static_at_(kt_gl *gpu, const char *label, const char *file, int line)
{
    return begin(gpu, NULL, kt_static_label(label, file, line));
}

kt_scope kt_gl_begin_in_at_(kt_gl *gpu, kt_scope parent, const char *label, const char *file, int line)
{
    return begin(gpu, &parent, kt_copied_label(label, file, line));
}

kt_scope(kt_gl_begin)(kt_gl *gpu, const char *label)
{
    return kt_gl_begin_at_(gpu, label, NULL, 0);
}

kt_scope(kt_gl_begin_static)(kt_gl *gpu, const char *label)
{
    return kt_gl_begin_static_at_(gpu, label, NULL, 0);
}

kt_scope(kt_gl_begin_in)(kt_gl *gpu, kt_scope parent, const char *label)
{
    return kt_gl_begin_in_at_(gpu, parent, label, NULL, 0);
}

void kt_gl_end(kt_gl *gpu, kt_scope scope)
{
    kt_open_scope *open = gpu && scope.recorder ? kt_recorder_closing(gpu->recorder, scope) : NULL;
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
