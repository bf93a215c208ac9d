/* The conformance suite on the system's OpenGL or, with the argument "es", its OpenGL ES. */
#include "opengl/setup.h"
#include "support/conformance.h"
#include "support/test.h"

#include <kerntime/opengl.h>

static kt_gl *gpu;

static kt_status attach(kt_profiler *profiler)
{
    return kt_gl_create(profiler, NULL, &gpu);
}

static void detach(void)
{
    kt_gl_destroy(gpu);
}

static void start(unsigned lane)
{
    (void)lane;
}

static kt_scope begin(unsigned lane, const char *label)
{
    (void)lane;
    return kt_gl_begin(gpu, label);
}

static kt_scope begin_in(unsigned lane, kt_scope parent, const char *label)
{
    (void)lane;
    return kt_gl_begin_in(gpu, parent, label);
}

static void work(unsigned lane, unsigned amount)
{
    (void)lane;
    shade(amount == 1 ? 1 : (int)amount * 5);
}

static void end(unsigned lane, kt_scope scope)
{
    (void)lane;
    kt_gl_end(gpu, scope);
}

static void submit(unsigned lane)
{
    (void)lane;
    glFlush();
}

/* Counts a debug group that was left open too. */
static unsigned error_count(void)
{
    static unsigned count;
    GLint depth = 0;
    glGetIntegerv(GL_DEBUG_GROUP_STACK_DEPTH, &depth);
    while (glGetError() != GL_NO_ERROR)
        count++;
    return count + (unsigned)depth - 1;
}

int main(int argc, char **argv)
{
    opengl opengl = open_opengl(argc > 1 && strcmp(argv[1], "es") == 0 ? FLAVOUR_EMBEDDED : FLAVOUR_CORE);
    shade(1);
    glFinish();
    int status = run_conformance(&(rig){.api = "opengl",
                                        .lane_count = 1,
                                        .runs_as_recorded = true,
                                        .attach = attach,
                                        .detach = detach,
                                        .start = start,
                                        .begin = begin,
                                        .begin_in = begin_in,
                                        .work = work,
                                        .end = end,
                                        .submit = submit,
                                        .wait = glFinish,
                                        .error_count = error_count});
    close_opengl(&opengl);
    return status;
}
