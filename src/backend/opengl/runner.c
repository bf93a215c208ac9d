/* A driver keeps commands until it is flushed or its buffer fills, which is all the holding back that OpenGL offers. */
#include "backend/runner.h"

#include "backend/opengl/device.h"

#include <kerntime/opengl_bench.h>

typedef struct gl_runner {
    kt_runner base;
    kt_gl *gpu;
    GLuint scratch; /* made by the first flush */

    PFNGLFINISHPROC Finish;
    /* Null where the context lacks them. */
    PFNGLMEMORYBARRIERPROC MemoryBarrier;
    PFNGLGENBUFFERSPROC GenBuffers;
    PFNGLDELETEBUFFERSPROC DeleteBuffers;
    PFNGLBINDBUFFERPROC BindBuffer;
    PFNGLBUFFERDATAPROC BufferData;
    PFNGLCOPYBUFFERSUBDATAPROC CopyBufferSubData;
} gl_runner;

static gl_runner *own(kt_runner *runner)
{
    return (gl_runner *)runner;
}

static kt_status start(kt_runner *base)
{
    return kt_gl_is_current(own(base)->gpu) ? KT_OK
                                            : kt_fail(KT_ERROR_ARGUMENT, "the runner's OpenGL context is not current");
}

/* Copies one half of a buffer to the other. */
static kt_status flush_cache(kt_runner *base)
{
    gl_runner *runner = own(base);
    if (!runner->CopyBufferSubData)
        return kt_fail(KT_ERROR_UNSUPPORTED, "flushing the cache needs OpenGL 3.1 or OpenGL ES 3.0");
    GLsizeiptr half = (GLsizeiptr)kt_runner_flush_bytes(runner->gpu->driver.is_software) / 2;
    bool is_new = !runner->scratch;
    if (is_new)
        runner->GenBuffers(1, &runner->scratch);
    GLint bound = 0;
    runner->gpu->driver.GetIntegerv(GL_COPY_WRITE_BUFFER_BINDING, &bound);
    runner->BindBuffer(GL_COPY_WRITE_BUFFER, runner->scratch);
    if (is_new)
        runner->BufferData(GL_COPY_WRITE_BUFFER, 2 * half, NULL, GL_STATIC_COPY);
    runner->CopyBufferSubData(GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER, 0, half, half);
    runner->BindBuffer(GL_COPY_WRITE_BUFFER, (GLuint)bound);
    return KT_OK;
}

/* With nothing between them draws overlap, and on NVIDIA's GPUs all but the first then read as next to nothing. */
static void barrier(kt_runner *base)
{
    if (own(base)->MemoryBarrier)
        own(base)->MemoryBarrier(GL_ALL_BARRIER_BITS);
    else
        own(base)->Finish();
}

static kt_scope begin(kt_runner *base)
{
    barrier(base);
    return (kt_gl_begin_static)(own(base)->gpu, "sample");
}

static void end(kt_runner *base, kt_scope scope)
{
    kt_gl_end(own(base)->gpu, scope);
}

static kt_status finish(kt_runner *base)
{
    barrier(base);
    own(base)->Finish();
    return KT_OK;
}

static void destroy(kt_runner *base)
{
    gl_runner *runner = own(base);
    if (runner->scratch && kt_gl_is_current(runner->gpu))
        runner->DeleteBuffers(1, &runner->scratch);
    kt_gl_destroy(runner->gpu);
}

static kt_status set_up(gl_runner *runner, const kt_gl_desc *desc)
{
    static const kt_runner_calls calls = {start, flush_cache, begin, end, barrier, finish, NULL, destroy};
    KT_TRY(kt_gl_create(runner->base.profiler, desc, &runner->gpu));
    runner->base.calls = &calls;
    runner->base.gpu = &runner->gpu->base;
    runner->base.backend = runner->gpu;

    const kt_gl_driver *driver = &runner->gpu->driver;
#define LOAD(name) (runner->name = (__typeof__(runner->name))driver->get_proc_address("gl" #name))
    if (driver->version >= (driver->is_embedded ? 31 : 42) ||
        kt_gl_has_extension(driver, "GL_ARB_shader_image_load_store"))
        LOAD(MemoryBarrier);
    runner->base.drains_queue = !runner->MemoryBarrier;
    if (driver->version >= (driver->is_embedded ? 30 : 31) && LOAD(GenBuffers) && LOAD(DeleteBuffers) &&
        LOAD(BindBuffer) && LOAD(BufferData))
        LOAD(CopyBufferSubData);
    return LOAD(Finish) ? KT_OK : kt_fail(KT_ERROR_UNSUPPORTED, "the OpenGL loader does not find glFinish");
#undef LOAD
}

kt_status kt_gl_runner_create(const kt_gl_desc *desc, kt_runner **runner)
{
    KT_TRY(kt_runner_create(sizeof(gl_runner), runner));
    return kt_runner_hand_out(set_up(own(*runner), desc), runner);
}
