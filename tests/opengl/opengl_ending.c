/* Ends while a pass is still running, in the way that the argument names. */
#include "opengl/setup.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char *way;

static void *draw(void *unused)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    shade(20000);
    glFlush();
    if (strstr(way, "destroy-first"))
        eglDestroyContext(opengl.display, opengl.context);
    if (strstr(way, "release"))
        eglMakeCurrent(opengl.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    if (strstr(way, "then-destroy"))
        eglDestroyContext(opengl.display, opengl.context);
    if (strstr(way, "terminate"))
        eglTerminate(opengl.display);
    printf("error %#x, ", eglGetError());
    printf("current %d\n", eglGetCurrentContext() != EGL_NO_CONTEXT);
    return unused;
}

int main(int argc, char **argv)
{
    way = argv[argc - 1];
    pthread_t thread;
    if (!strstr(way, "thread"))
        draw(NULL);
    else if (pthread_create(&thread, NULL, draw, NULL) == 0)
        pthread_join(thread, NULL);
    return 0;
}
