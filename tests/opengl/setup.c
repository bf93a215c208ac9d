#include "opengl/setup.h"

#include <EGL/eglext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIDE 16

static const char *const vertex_source =
    "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); }";

static const char *const fragment_source = "precision highp float;\n"
                                           "uniform highp int steps;\n"
                                           "out vec4 colour;\n"
                                           "void main() {\n"
                                           "    float value = gl_FragCoord.x + gl_FragCoord.y;\n"
                                           "    for (highp int i = 0; i < steps; i++)\n"
                                           "        value = fract(sin(value) * 7.0);\n"
                                           "    colour = vec4(value);\n"
                                           "}\n";

static _Thread_local GLint steps_location;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s failed\n", what);
        exit(1);
    }
}

static EGLDisplay open_display(void)
{
    PFNEGLQUERYDEVICESEXTPROC query_devices = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT devices[16];
    EGLint count = 0;
    if (query_devices)
        query_devices(16, devices, &count);
    for (EGLint i = 0; i < count; i++) {
        EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
        if (eglInitialize(display, NULL, NULL))
            return display;
    }
    fputs("there is no EGL device; install one such as Mesa's llvmpipe\n", stderr);
    exit(getenv("CI") ? 1 : 77);
}

static void attach_shader(GLuint program, GLenum stage, flavour flavour, const char *source)
{
    const char *parts[] = {flavour == FLAVOUR_EMBEDDED ? "#version 300 es\n" : "#version 330\n", source};
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 2, parts, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glDeleteShader(shader);
}

static void make_objects(opengl *opengl, flavour flavour)
{
    opengl->program = glCreateProgram();
    attach_shader(opengl->program, GL_VERTEX_SHADER, flavour, vertex_source);
    attach_shader(opengl->program, GL_FRAGMENT_SHADER, flavour, fragment_source);
    glLinkProgram(opengl->program);
    glUseProgram(opengl->program);
    steps_location = glGetUniformLocation(opengl->program, "steps");

    GLuint vertices;
    GLuint colours[2];
    glGenVertexArrays(1, &vertices);
    glBindVertexArray(vertices);
    glGenRenderbuffers(2, colours);
    glGenFramebuffers(2, opengl->framebuffers);
    for (int i = 2; i--;) {
        glBindRenderbuffer(GL_RENDERBUFFER, colours[i]);
        glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
        glBindFramebuffer(GL_FRAMEBUFFER, opengl->framebuffers[i]);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, colours[i]);
    }
    glViewport(0, 0, SIDE, SIDE);
    require(glGetError() == GL_NO_ERROR, "making the program and its framebuffers");
}

opengl open_opengl(flavour flavour)
{
    opengl made = {.display = open_display()};
    EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION,
                           3,
                           EGL_CONTEXT_MINOR_VERSION,
                           flavour == FLAVOUR_EMBEDDED ? 1 : 3,
                           flavour == FLAVOUR_COMPATIBILITY ? EGL_CONTEXT_OPENGL_PROFILE_MASK : EGL_NONE,
                           EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT,
                           EGL_NONE};
    eglBindAPI(flavour == FLAVOUR_EMBEDDED ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    made.context = eglCreateContext(made.display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, attributes);
    require(made.context && eglMakeCurrent(made.display, EGL_NO_SURFACE, EGL_NO_SURFACE, made.context),
            "making a context");
    made.is_software = strstr((const char *)glGetString(GL_RENDERER), "llvmpipe");
    make_objects(&made, flavour);
    return made;
}

/* The display stays open: unloading Mesa leaks, and the leak checker would report it. */
void close_opengl(opengl *opengl)
{
    eglMakeCurrent(opengl->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(opengl->display, opengl->context);
}

void shade(int steps)
{
    glUniform1i(steps_location, steps);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}
