/* Which context each thread has current, and the life of each one's kt_gl. */
#include "inject/opengl/recorder/recorder.h"

#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_COMPILE_CALL) | KT_CALL_BIT(KT_EVENT_PRESENT_CALL))

static gl_finder *_Atomic find_function;

static struct state {
    kt_mutex lock;
    kt_profiler *profiler;
    bool has_failed;
    kt_map contexts; /* by handle */
} state;

static _Thread_local gl_context *current;
static _Thread_local kt_function failed_binding; /* the EGL call that left `current` in doubt */

/* A child starts afresh: what it inherited is the parent's. */
static void become_child(void)
{
    state = (struct state){0};
    current = NULL;
    failed_binding = NULL;
}

void contexts_start(gl_finder *find)
{
    if (!atomic_exchange(&find_function, find))
        pthread_atfork(NULL, NULL, become_child);
}

static kt_profiler *open_profiler(void)
{
    kt_lock(&state.lock);
    if (!state.profiler && !state.has_failed &&
        kt_profiler_create_with(NULL, (kt_profiler_options){.is_recorder = true}, &state.profiler) != KT_OK) {
        state.has_failed = true;
        kt_diagnose(&(kt_diagnostics){0}, KT_DIAGNOSTIC_OUTPUT, "OpenGL is not being recorded: %s", kt_last_error());
    }
    kt_profiler *profiler = state.profiler;
    kt_unlock(&state.lock);
    return profiler && kt_stream_control(profiler->stream) ? profiler : NULL;
}

static bool attach(gl_context *context)
{
    kt_profiler *profiler = open_profiler();
    if (!profiler)
        return false;
    if (kt_gl_create(profiler, &context->window_system, &context->gpu) != KT_OK) {
        kt_stream_note(profiler->stream, true, "An OpenGL context was not recorded: %s.", kt_last_error());
        return false;
    }
    const kt_gl_driver *driver = &context->gpu->driver;
    if (driver->problem)
        kt_stream_note(profiler->stream, true, "%s cannot be timed: %s.", driver->renderer, driver->problem);
    kt_stream_describe_device(
        profiler->stream, context->gpu->base.device,
        KT_FIELDS(KT_TEXT_FIELD(RECORDER, "OpenGL hooks"), KT_INTEGER_FIELD(VISIBLE_CALLS, VISIBLE_CALLS)));
    context->detail = (kt_detail_level)kt_stream_control(profiler->stream)->detail;
    context->frame_start_ns = kt_now_ns();
    return true;
}

/* It is not current, so this makes no GL call. Needs the lock. */
static void forget(void *handle)
{
    gl_context *context = (gl_context *)(uintptr_t)kt_map_get(&state.contexts, (uintptr_t)handle);
    if (context && context->is_bound) {
        context->is_destroyed = true;
    } else if (context) {
        kt_map_take(&state.contexts, (uintptr_t)handle);
        kt_gl_destroy(context->gpu);
        kt_free(NULL, context);
    }
}

/* A thread may still point at it, so it is left in memory, where it records nothing. Needs the lock. */
static void abandon(gl_context *context)
{
    kt_map_take(&state.contexts, (uintptr_t)context->handle);
    kt_gl_destroy(context->gpu);
    *context = (gl_context){.window_system = context->window_system, .has_failed = true};
}

/* Needs the lock. */
static gl_context *bind(void *handle, kt_gl_desc window_system)
{
    gl_context *context = (gl_context *)(uintptr_t)kt_map_get(&state.contexts, (uintptr_t)handle);
    if (!context) {
        context = KT_NEW(NULL, gl_context);
        if (!context || !kt_map_put(&state.contexts, (uintptr_t)handle, (uintptr_t)context)) {
            kt_free(NULL, context);
            return NULL;
        }
        context->handle = handle;
        context->window_system = window_system;
    }
    context->is_bound = true;
    return context;
}

/* Looking functions up is slow, and some programs bind a context for each frame. */
static kt_gl_desc window_system_of(kt_function call, bool is_egl)
{
    static _Thread_local kt_function known_call;
    static _Thread_local kt_gl_desc known;
    if (known_call != call) {
        kt_function get_address = find_function(call, is_egl ? "eglGetProcAddress" : "glXGetProcAddressARB");
        kt_function get_context = find_function(call, is_egl ? "eglGetCurrentContext" : "glXGetCurrentContext");
        known = KT_DESC(kt_gl_desc, .get_proc_address = (kt_gl_function(*)(const char *))get_address,
                        .get_current_context = (void *(*)(void))get_context);
        known_call = call;
    }
    return known;
}

/* The driver is asked what is current, since a call that fails may or may not have let the old context go. */
static void follow_binding(kt_gl_desc system)
{
    void *handle = system.get_current_context && system.get_proc_address ? system.get_current_context() : NULL;
    if (current && current->handle == (handle ? handle : current->window_system.get_current_context()))
        return;
    kt_lock(&state.lock);
    if (current) {
        current->is_bound = false;
        if (current->is_destroyed)
            forget(current->handle);
    }
    current = handle ? bind(handle, system) : NULL;
    kt_unlock(&state.lock);
}

static void settle_binding(void)
{
    if (KT_LIKELY(!failed_binding))
        return;
    follow_binding(window_system_of(failed_binding, true));
    failed_binding = NULL;
}

gl_context *current_context(void)
{
    settle_binding();
    gl_context *context = current;
    if (KT_UNLIKELY(context && !context->gpu && !context->has_failed))
        context->has_failed = !attach(context);
    return context && context->gpu ? context : NULL;
}

/* Once a context is let go, its results cannot be read until it is bound again, which may be never. */
void contexts_before(gl_call *call)
{
    settle_binding();
    if (call->role != ROLE_CREATE_CONTEXT && current && current->gpu)
        work_collect(current);
}

/* A new context may have the handle of one that went with its display, unannounced. */
void contexts_after(const gl_call *call)
{
    if (is_egl_failure(call)) {
        failed_binding = call->role == ROLE_MAKE_CURRENT ? call->next : NULL;
        return;
    }
    if (call->role == ROLE_MAKE_CURRENT) {
        follow_binding(window_system_of(call->next, call->name[0] == 'e'));
        return;
    }
    kt_lock(&state.lock);
    if (call->role == ROLE_DESTROY_CONTEXT) {
        forget((void *)(uintptr_t)call->arguments[1]);
    } else {
        gl_context *stale = (gl_context *)(uintptr_t)kt_map_get(&state.contexts, call->result);
        if (stale && stale->is_bound)
            abandon(stale);
        forget((void *)(uintptr_t)call->result);
    }
    kt_unlock(&state.lock);
}
