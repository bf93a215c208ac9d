/* GPU scopes on OpenGL 3.3 (or ARB_timer_query) and on OpenGL ES with EXT_disjoint_timer_query.
 *
 *     kt_gl_create(profiler, NULL, &gpu);
 *     {
 *         KT_GL_SCOPE_GUARD(gpu, "shadows");
 *         draw_shadows();
 *     }
 *
 * A kt_gl serves one context. Make every call below with that context current, outside glBegin and glNewList. Results
 * are collected in kt_end_frame, kt_poll_frame and kt_flush while it is current, and now and then as scopes end.
 * No call waits for the GPU, reads or sets the GL error, or leaves a binding changed. A null gpu does nothing.
 * This header needs no GL header, so it goes with any loader. */
#ifndef KERNTIME_OPENGL_H
#define KERNTIME_OPENGL_H

#include <kerntime/kerntime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kt_gl kt_gl;

typedef void (*kt_gl_function)(void);

typedef struct kt_gl_desc {
    size_t size;
    /* Such as eglGetProcAddress or glfwGetProcAddress. By default that of EGL or GLX, whichever has a context current.
     */
    kt_gl_function (*get_proc_address)(const char *name);
    /* Tells contexts apart. By default EGL's or GLX's; with neither, the context is taken to stay on this thread. */
    void *(*get_current_context)(void);
} kt_gl_desc;

/* A null desc gives the defaults. A context without timestamps is no error: its scopes are untimed, and say why. */
KT_API kt_status kt_gl_create(kt_profiler *profiler, const kt_gl_desc *desc, kt_gl **gpu);

/* Collects what has finished and counts the rest as dropped. If the context is no longer current this makes no GL
 * call, and the queries go when the context does. */
KT_API void kt_gl_destroy(kt_gl *gpu);

/* Begins a scope inside the one that is open on the context. The label is copied. */
KT_API kt_scope kt_gl_begin(kt_gl *gpu, const char *label);

/* Likewise, for a label that never changes, as with kt_begin_static. */
KT_API kt_scope kt_gl_begin_static(kt_gl *gpu, const char *label);

/* Likewise, inside any open GPU scope of the profiler. A null parent makes a root. */
KT_API kt_scope kt_gl_begin_in(kt_gl *gpu, kt_scope parent, const char *label);

KT_API void kt_gl_end(kt_gl *gpu, kt_scope scope);

/* For an ES program with timer queries of its own, in place of reading GL_GPU_DISJOINT_EXT: reading clears that flag,
 * and both the program and kerntime need it. True if it has been set since the last call. */
KT_API bool kt_gl_was_disjoint(kt_gl *gpu);

/* As KT_SCOPE_GUARD and KT_SCOPE: to the end of the enclosing block, and around the next statement. */
#define KT_GL_SCOPE_GUARD(gpu, label) KT_GUARD_OF_(kt_gl, gpu, KT_SITED_(label))
#define KT_GL_SCOPE(gpu, label) KT_BLOCK_OF_(kt_gl, gpu, KT_SITED_(label))

/* The rest of this file serves the macros. */

KT_API kt_scope kt_gl_begin_at_(kt_gl *gpu, const char *label, const char *file, int line);
KT_API kt_scope kt_gl_begin_static_at_(kt_gl *gpu, const char *label, const char *file, int line);
KT_API kt_scope kt_gl_begin_in_at_(kt_gl *gpu, kt_scope parent, const char *label, const char *file, int line);

#define kt_gl_begin(...) kt_gl_begin_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_gl_begin_static(...) kt_gl_begin_static_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_gl_begin_in(...) kt_gl_begin_in_at_(__VA_ARGS__, __FILE__, __LINE__)

typedef struct kt_gl_block_ {
    kt_gl *gpu;
    kt_scope scope;
} kt_gl_block_;

static inline kt_gl_block_ kt_gl_begin_block_(kt_gl *gpu, const char *label)
{
    kt_gl_block_ block = {gpu, (kt_gl_begin_static)(gpu, label)};
    return block;
}

static inline void kt_gl_end_block_(const kt_gl_block_ *block)
{
    kt_gl_end(block->gpu, block->scope);
}

#ifdef __cplusplus
}
#endif

#ifdef KT_DISABLE
#define kt_gl_create(profiler, desc, gpu) KT_NO_RESULT_(kt_gl_create(profiler, desc, gpu), KT_OK, gpu)
#define kt_gl_destroy(...) KT_UNUSED_(kt_gl_destroy(__VA_ARGS__))
#define kt_gl_begin_at_(...) KT_NO_SCOPE_(kt_gl_begin_at_(__VA_ARGS__))
#define kt_gl_begin_static_at_(...) KT_NO_SCOPE_(kt_gl_begin_static_at_(__VA_ARGS__))
#define kt_gl_begin_in_at_(...) KT_NO_SCOPE_(kt_gl_begin_in_at_(__VA_ARGS__))
#define kt_gl_end(...) KT_UNUSED_(kt_gl_end(__VA_ARGS__))
#define kt_gl_was_disjoint(...) (KT_UNUSED_(kt_gl_was_disjoint(__VA_ARGS__)), false)
#endif

#endif
