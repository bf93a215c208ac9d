/* A GL context with no window for tests and benchmarks, linked directly. Any failure ends the program. */
#ifndef KT_TESTS_OPENGL_SETUP_H
#define KT_TESTS_OPENGL_SETUP_H

#include <stdbool.h>

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/glcorearb.h>

typedef enum flavour {
    FLAVOUR_CORE,
    FLAVOUR_COMPATIBILITY,
    FLAVOUR_EMBEDDED,
} flavour;

typedef struct opengl {
    EGLDisplay display;
    EGLContext context;
    bool is_software;
    GLuint program, framebuffers[2];
} opengl;

/* Makes a context current on the first EGL device, with the first framebuffer bound. With no device, exits as a
 * skipped test does. */
opengl open_opengl(flavour flavour);
void close_opengl(opengl *opengl);

/* Draws over the whole framebuffer, taking time in proportion to `steps`. */
void shade(int steps);

#endif
