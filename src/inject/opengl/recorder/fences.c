/* What waits for what: GL's and EGL's fences, which go by their handles. */
#include "inject/opengl/recorder/recorder.h"

#define EGL_SYNC_FENCE 0x30f9
#define EGL_SYNC_STATUS 0x30f1
#define EGL_SIGNALED 0x30f2
#define EGL_CONDITION_SATISFIED 0x30f6

static void mark(const gl_context *context, kt_event_kind kind, uint32_t track, int64_t at_ns, uint64_t fence)
{
    kt_stream_add(stream_of(context),
                  &(kt_record){.kind = kind, .track = track, .start_ns = at_ns, .value = (int64_t)fence});
}

/* EGL's calls take the display first. */
uint64_t fence_of(const gl_call *call)
{
    return call->arguments[is_egl(call)];
}

bool fence_was_set(const gl_call *call)
{
    const uint64_t *arguments = call->arguments;
    if (call->role != ROLE_POLL_FENCE)
        return call->result == GL_ALREADY_SIGNALED || call->result == GL_CONDITION_SATISFIED ||
               call->result == EGL_CONDITION_SATISFIED;
    if (is_egl(call))
        return call->result && arguments[2] == EGL_SYNC_STATUS && *(const int32_t *)arguments[3] == EGL_SIGNALED;
    return arguments[1] == GL_SYNC_STATUS && (GLsizei)arguments[2] > 0 && arguments[4] &&
           *(const GLint *)arguments[4] == GL_SIGNALED;
}

void fences_signal(gl_context *context, int64_t at_ns)
{
    for (size_t i = 0; i < context->unsent_fences.count; i++)
        mark(context, KT_EVENT_SIGNAL, context->gpu->queue->replay.track, at_ns, context->unsent_fences.items[i]);
    context->unsent_fences.count = 0;
}

/* The work before a fence is launched by the flush that follows it, so the signal is put there too. */
static void add_fence(gl_context *context, const gl_call *call)
{
    if (context->unsent_fences.count == KT_COUNT(context->unsent_fences.items))
        fences_signal(context, call->start_ns);
    context->unsent_fences.items[context->unsent_fences.count++] = call->result;
}

void fences_after(const gl_call *call, int64_t end_ns)
{
    gl_context *context = call->context;
    if (call->role == ROLE_FENCE) {
        if (call->result && (!is_egl(call) || call->arguments[1] == EGL_SYNC_FENCE))
            add_fence(context, call);
    } else if (call->role == ROLE_QUEUE_WAIT) {
        mark(context, KT_EVENT_WAIT, context->gpu->queue->replay.track, call->start_ns, fence_of(call));
    } else if ((call->role == ROLE_WAIT_FENCE || call->role == ROLE_POLL_FENCE) && fence_was_set(call)) {
        fences_signal(context, call->start_ns);
        mark(context, KT_EVENT_WAIT, kt_profiler_thread_track(context->gpu->base.profiler), end_ns, fence_of(call));
    }
}
