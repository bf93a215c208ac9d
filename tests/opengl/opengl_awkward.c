/* Does what makes a recorder's life hard, and prints what it sees. The argument names the case. */
#include "opengl/setup.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define COMPILE 0x1300
#define GPU_DISJOINT 0x8fbb

/* From the compatibility profile, whose header cannot be included beside the core one. */
void glBegin(GLenum mode);
void glEnd(void);
void glVertex2f(GLfloat x, GLfloat y);
void glNewList(GLuint list, GLenum mode);
void glEndList(void);
void glCallList(GLuint list);

static void draw_a_point(void)
{
    glBegin(GL_POINTS);
    glVertex2f(0, 0);
    glEnd();
}

/* Two passes of three draws in all, with query names of its own choosing. */
static void legacy(void)
{
    opengl opengl = open_opengl(FLAVOUR_COMPATIBILITY);
    glUseProgram(0);
    draw_a_point();
    glFinish();
    glNewList(1, COMPILE);
    draw_a_point();
    draw_a_point();
    glEndList();

    GLuint samples = 0;
    GLuint64 elapsed_ns = 0;
    glBeginQuery(GL_TIME_ELAPSED, 1);
    glBeginQuery(GL_SAMPLES_PASSED, 9);
    glCallList(1);
    draw_a_point();
    glEndQuery(GL_SAMPLES_PASSED);
    glEndQuery(GL_TIME_ELAPSED);
    glGetQueryObjectuiv(9, GL_QUERY_RESULT, &samples);
    glGetQueryObjectui64v(1, GL_QUERY_RESULT, &elapsed_ns);
    glFinish();
    printf("%u samples, timed %d, error %#x\n", samples, elapsed_ns > 0, glGetError());
    close_opengl(&opengl);
}

/* Three passes, after each of which it looks at the flag. */
static void disjoint(void)
{
    opengl opengl = open_opengl(FLAVOUR_EMBEDDED);
    PFNGLGETINTEGERVPROC get_integer = (PFNGLGETINTEGERVPROC)eglGetProcAddress("glGetIntegerv");
    GLint times_seen = 0;
    for (int pass = 0; pass < 3; pass++) {
        GLint is_disjoint = 0;
        shade(1);
        glFinish();
        get_integer(GPU_DISJOINT, &is_disjoint);
        times_seen += is_disjoint;
    }
    printf("disjoint %d time, error %#x\n", times_seen, glGetError());
    close_opengl(&opengl);
}

static void *draw_in_new_contexts(void *display)
{
    for (int round = 0; round < 3; round++) {
        opengl opengl = open_opengl(FLAVOUR_CORE);
        glClear(GL_COLOR_BUFFER_BIT);
        glFinish();
        if (glGetError() != GL_NO_ERROR)
            puts("an error");
        eglMakeCurrent(opengl.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        eglDestroyContext(opengl.display, opengl.context);
    }
    eglReleaseThread();
    return display;
}

/* Seven passes: six in contexts that come and go on two threads, and one that a fork does not disturb. */
static void contexts(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    shade(1);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, draw_in_new_contexts, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    glFinish();
    printf("error %#x\n", glGetError());
    close_opengl(&opengl);
}

/* 5,000 passes and no wait until the end. */
static void unflushed(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    for (int pass = 0; pass < 5000; pass++) {
        glBindFramebuffer(GL_FRAMEBUFFER, opengl.framebuffers[pass % 2]);
        glClear(GL_COLOR_BUFFER_BIT);
    }
    glFinish();
    printf("error %#x\n", glGetError());
    close_opengl(&opengl);
}

/* Each frame's pass is followed by 3 ms on the host, and only then flushed. */
static void late_flush(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    for (int frame = 0; frame < 100; frame++) {
        shade(3000);
        usleep(3000);
        glFlush();
    }
    glFinish();
    close_opengl(&opengl);
}

/* Each pass is tiny, and is followed by 30 ms on the host. */
static void slow_host(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    for (int frame = 0; frame < 10; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        shade(1);
        usleep(30000);
        glFinish();
    }
    close_opengl(&opengl);
}

static void long_pass(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    for (int draw = 0; draw < 17; draw++)
        shade(1);
    glFinish();
    close_opengl(&opengl);
}

static void small_draws(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    for (int draw = 0; draw < 20000; draw++)
        glDrawArrays(GL_TRIANGLES, 0, 0);
    close_opengl(&opengl);
}

/* Three passes, each followed by an EGL call that fails. */
static void egl_errors(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    shade(1);
    eglMakeCurrent(EGL_NO_DISPLAY, EGL_NO_SURFACE, EGL_NO_SURFACE, opengl.context);
    printf("binding %#x, ", eglGetError());
    shade(1);
    eglSwapBuffers(opengl.display, EGL_NO_SURFACE);
    printf("swap %#x, ", eglGetError());
    shade(1);
    eglClientWaitSync(opengl.display, EGL_NO_SYNC, 0, EGL_FOREVER);
    printf("wait %#x\n", eglGetError());
    glFinish();
    close_opengl(&opengl);
}

/* Reads a pixel and a query's result into a buffer, which makes no wait; then that buffer and a pixel, which do. */
static void read_backs(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    GLuint buffer;
    GLuint query;
    GLubyte pixels[2][4];
    glGenBuffers(1, &buffer);
    glGenQueries(1, &query);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
    glBindBuffer(GL_QUERY_BUFFER, buffer);
    glBufferData(GL_PIXEL_PACK_BUFFER, 8, NULL, GL_STREAM_READ);
    glBeginQuery(GL_SAMPLES_PASSED, query);
    shade(1);
    glEndQuery(GL_SAMPLES_PASSED);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, (GLuint *)4);
    glDeleteSync(glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));

    glGetBufferSubData(GL_PIXEL_PACK_BUFFER, 0, 4, pixels[0]);
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixels[1]);
    glFinish();
    printf("same %d, error %#x\n", memcmp(pixels[0], pixels[1], 4) == 0, glGetError());
    close_opengl(&opengl);
}

/* Waits for a fence in each way that there is. */
static void fences(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    shade(1);
    GLsync first = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    glWaitSync(first, 0, GL_TIMEOUT_IGNORED);
    glClientWaitSync(first, 0, UINT64_MAX);
    shade(20000);
    GLsync second = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    for (GLint status = 0; status != GL_SIGNALED;)
        glGetSynciv(second, GL_SYNC_STATUS, 1, NULL, &status);
    EGLSync third = eglCreateSync(opengl.display, EGL_SYNC_FENCE, NULL);
    eglClientWaitSync(opengl.display, third, EGL_SYNC_FLUSH_COMMANDS_BIT, EGL_FOREVER);
    close_opengl(&opengl);
}

/* Uploads a pixel from its own memory, and one from a buffer. Then maps that buffer, with nothing to wait for. */
static void uploads(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    GLuint texture;
    GLuint buffer;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 1, 1);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, "rgba");
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer);
    glBufferData(GL_PIXEL_UNPACK_BUFFER, 4, "rgba", GL_STREAM_DRAW);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glFinish();
    printf("%.4s\n", (const char *)glMapBufferRange(GL_PIXEL_UNPACK_BUFFER, 0, 4, GL_MAP_READ_BIT));
    close_opengl(&opengl);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"legacy", legacy},         {"disjoint", disjoint},     {"contexts", contexts},
                 {"unflushed", unflushed},   {"slow-host", slow_host},   {"long-pass", long_pass},
                 {"egl-errors", egl_errors}, {"late-flush", late_flush}, {"read-backs", read_backs},
                 {"fences", fences},         {"uploads", uploads},       {"small-draws", small_draws}};
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
