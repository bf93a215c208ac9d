/* Which context each thread has current, and the life of each one's kt_gl. */
#include "inject/opengl/recorder/recorder.h"

#include "base/os/process.h"
#include "inject/ending.h"
#include "inject/host/stacks.h"
#include "inject/host/workers.h"

#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_COMPILE_CALL) | KT_CALL_BIT(KT_EVENT_PRESENT_CALL))

_Thread_local bool is_in_driver;

static gl_finder *_Atomic find_function;

static struct state {
    kt_mutex lock;
    kt_profiler *profiler;
    bool has_failed;
    kt_map contexts;   /* by handle */
    gl_context *first; /* the same, as a list */
    kt_map shares;     /* by a context's handle, from when it is made, its gl_shared */
} state;

typedef struct window_system {
    kt_gl_desc desc;
    kt_function make_current;
    bool is_egl;
} window_system;

static _Thread_local gl_context *current;
static _Thread_local kt_function failed_binding; /* the EGL call that left `current` in doubt */

/* A child starts afresh: what it inherited is the parent's. */
static void become_child(void)
{
    state = (struct state){0};
    frames_reset();
    current = NULL;
    failed_binding = NULL;
}

void contexts_start(gl_finder *find)
{
    if (!atomic_exchange(&find_function, find))
        pthread_atfork(NULL, NULL, become_child);
}

/* The last results */

/* Needs the lock. Nobody else may bind or forget the context while that is let go. */
static void read_if_unbound(gl_context *context)
{
    if (!context || context->is_bound)
        return;
    context->is_bound = true;
    kt_unlock(&state.lock);
    read_leftovers(context);
    kt_lock(&state.lock);
    context->is_bound = false;
}

/* Of one EGL display, or with null of all. Nothing tells whether a display of GLX is still open. */
static void read_display(const void *display)
{
    if (current && current->gpu && (!display || current->display == display))
        work_drain(current);
    kt_lock(&state.lock);
    for (gl_context *context = state.first; context; context = context->next)
        if (context->is_egl && (!display || context->display == display))
            read_if_unbound(context);
    kt_unlock(&state.lock);
}

static void read_at_exit(void *unused, bool is_interrupted)
{
    (void)unused;
    if (!is_interrupted && !is_in_driver)
        read_display(NULL);
}

static void read_at_thread_end(void *unused)
{
    (void)unused;
    if (current && current->gpu && !kt_held_locks && !is_in_driver)
        work_drain(current);
}

static void save(void)
{
    if (current && current->gpu && kt_gl_is_current(current->gpu))
        work_collect(current);
    kt_flush(state.profiler);
}

/* Contexts */

static kt_profiler *open_profiler(void)
{
    kt_lock(&state.lock);
    if (!state.profiler && !state.has_failed) {
        state.has_failed =
            kt_profiler_create_with(NULL, (kt_profiler_options){.is_recorder = true}, &state.profiler) != KT_OK;
        if (!state.has_failed) {
            kt_stacks_start(state.profiler->stream);
            kt_watch_python_worker(save);
        } else {
            kt_diagnose(&(kt_diagnostics){0}, KT_DIAGNOSTIC_OUTPUT, "OpenGL is not being recorded: %s",
                        kt_last_error());
        }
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
    context->attached_ns = kt_now_ns();
    context->sampling.takes_all = kt_stream_control(profiler->stream)->wants_counters;
    kt_lock(&context->shared->lock);
    context->shared->stream = profiler->stream;
    context->shared->track = context->gpu->base.device_track;
    kt_unlock(&context->shared->lock);
    static kt_exit_hook exit_hook = {.run = read_at_exit};
    kt_exit_hook_add(&exit_hook);
    return true;
}

static gl_shared *shared_at(uint64_t value)
{
    return (gl_shared *)(uintptr_t)value;
}

/* Needs the lock. Null when memory runs out. */
static gl_shared *add_share(uint64_t handle, uint64_t other)
{
    gl_shared *shared = share(shared_at(kt_map_get(&state.shares, other)));
    if (shared && kt_map_put(&state.shares, handle, (uintptr_t)shared))
        return shared;
    stop_sharing(shared);
    return NULL;
}

/* Needs the lock. */
static void remove_context(gl_context *context)
{
    kt_map_take(&state.contexts, (uintptr_t)context->handle);
    gl_context **link = &state.first;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
    kt_gl_destroy(context->gpu);
    targets_free(context);
    pipelines_free(context);
    stop_sharing(context->shared);
}

/* It is not current, so this makes no GL call. Needs the lock. */
static void forget(void *handle)
{
    gl_context *context = (gl_context *)(uintptr_t)kt_map_get(&state.contexts, (uintptr_t)handle);
    stop_sharing(shared_at(kt_map_take(&state.shares, (uintptr_t)handle)));
    if (context && context->is_bound) {
        context->is_destroyed = true;
    } else if (context) {
        remove_context(context);
        kt_free(NULL, context);
    }
}

/* A thread may still point at it, so it is left in memory, where it records nothing. Needs the lock. */
static void abandon(gl_context *context)
{
    remove_context(context);
    *context = (gl_context){.window_system = context->window_system, .has_failed = true};
}

/* Needs the lock. */
static gl_context *bind(void *handle, const window_system *system, void *display)
{
    gl_context *context = (gl_context *)(uintptr_t)kt_map_get(&state.contexts, (uintptr_t)handle);
    if (!context) {
        gl_shared *shared = shared_at(kt_map_get(&state.shares, (uintptr_t)handle));
        shared = shared ? shared : add_share((uintptr_t)handle, 0);
        context = shared ? KT_NEW(NULL, gl_context) : NULL;
        if (!context || !kt_map_put(&state.contexts, (uintptr_t)handle, (uintptr_t)context)) {
            kt_free(NULL, context);
            return NULL;
        }
        context->handle = handle;
        context->shared = share(shared);
        context->display = display;
        context->window_system = system->desc;
        context->make_current = system->make_current;
        context->is_egl = system->is_egl;
        context->next = state.first;
        state.first = context;
    }
    context->is_bound = true;
    return context;
}

/* Looking functions up is slow, and some programs bind a context for each frame. */
static const window_system *window_system_of(kt_function call, bool is_egl)
{
    static _Thread_local kt_function known_call;
    static _Thread_local window_system known;
    if (known_call != call) {
        kt_function get_address = find_function(call, is_egl ? "eglGetProcAddress" : "glXGetProcAddressARB");
        kt_function get_context = find_function(call, is_egl ? "eglGetCurrentContext" : "glXGetCurrentContext");
        known.is_egl = is_egl;
        known.make_current = find_function(call, is_egl ? "eglMakeCurrent" : "glXMakeContextCurrent");
        known.desc = KT_DESC(kt_gl_desc, .get_proc_address = (kt_gl_function(*)(const char *))get_address,
                             .get_current_context = (void *(*)(void))get_context);
        known_call = call;
    }
    return &known;
}

/* The driver is asked what is current, since a call that fails may or may not have let the old context go. */
static void follow_binding(const window_system *system, void *display)
{
    static _Thread_local bool has_bound;
    void *handle =
        system->desc.get_current_context && system->desc.get_proc_address ? system->desc.get_current_context() : NULL;
    if (current && current->handle == (handle ? handle : current->window_system.get_current_context()))
        return;
    kt_lock(&state.lock);
    if (current) {
        current->is_bound = false;
        if (current->is_destroyed)
            forget(current->handle);
    }
    current = handle ? bind(handle, system, display) : NULL;
    kt_unlock(&state.lock);
    if (current && !has_bound)
        kt_at_thread_end(read_at_thread_end);
    has_bound |= current != NULL;
}

static void settle_binding(void)
{
    if (KT_LIKELY(!failed_binding))
        return;
    follow_binding(window_system_of(failed_binding, true), NULL);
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

gl_context *recorded_context(void)
{
    return !failed_binding && current && current->gpu ? current : NULL;
}

/* Once a context is let go, its results cannot be read until it is bound again. Waiting each time would slow down a
 * program that moves between contexts, so that is done only if there may be no other chance. */
static void before_letting_go(gl_context *context, bool binds_none)
{
    if (context->is_destroyed || (!context->is_egl && binds_none && !context->has_been_let_go))
        work_drain(context);
    else
        work_collect(context);
    context->has_been_let_go |= binds_none;
}

void contexts_before(gl_call *call)
{
    settle_binding();
    if (call->role == ROLE_MAKE_CURRENT && current && current->gpu) {
        before_letting_go(current, !call->argument_count || !call->arguments[call->argument_count - 1]);
    } else if (call->role == ROLE_TERMINATE && call->arguments[0]) {
        read_display((void *)(uintptr_t)call->arguments[0]);
    } else if (call->role == ROLE_DESTROY_SURFACE) {
        frames_forget_window(call->arguments[1]);
    } else if (call->role == ROLE_DESTROY_CONTEXT) {
        frames_forget_window(0);
        kt_lock(&state.lock);
        read_if_unbound((gl_context *)(uintptr_t)kt_map_get(&state.contexts, call->arguments[1]));
        kt_unlock(&state.lock);
    }
}

/* A new context may have the handle of one that went with its display, unannounced. */
void contexts_after(const gl_call *call)
{
    if (is_egl_failure(call)) {
        failed_binding = call->role == ROLE_MAKE_CURRENT ? call->next : NULL;
        return;
    }
    if (call->role == ROLE_MAKE_CURRENT) {
        follow_binding(window_system_of(call->next, is_egl(call)), (void *)(uintptr_t)call->arguments[0]);
        return;
    }
    kt_lock(&state.lock);
    if (call->role == ROLE_DESTROY_CONTEXT) {
        forget((void *)(uintptr_t)call->arguments[1]);
    } else if (call->role == ROLE_CREATE_CONTEXT || call->role == ROLE_CREATE_TYPED_CONTEXT) {
        gl_context *stale = (gl_context *)(uintptr_t)kt_map_get(&state.contexts, call->result);
        if (stale && stale->is_bound)
            abandon(stale);
        forget((void *)(uintptr_t)call->result);
        if (call->result)
            add_share(call->result, call->arguments[call->role == ROLE_CREATE_CONTEXT ? 2 : 3]);
    }
    kt_unlock(&state.lock);
}
