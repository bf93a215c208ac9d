/* Draws three frames of known work, and prints all that a recorder might disturb. The argument says how it finds GL:
 * "linked" (in the build with LINKED defined), "dlsym", "egl", "es" or "glx". */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIDE 32

#define EGL_CALLS(X)           \
    X(eglGetPlatformDisplay)   \
    X(eglInitialize)           \
    X(eglBindAPI)              \
    X(eglChooseConfig)         \
    X(eglCreatePbufferSurface) \
    X(eglCreateContext)        \
    X(eglMakeCurrent)          \
    X(eglSwapBuffers)          \
    X(eglDestroyContext)       \
    X(eglTerminate)

#define GLX_CALLS(X)         \
    X(glXChooseFBConfig)     \
    X(glXCreatePbuffer)      \
    X(glXCreateNewContext)   \
    X(glXMakeContextCurrent) \
    X(glXSwapBuffers)        \
    X(glXDestroyContext)

#define GL_CALLS(X)              \
    X(glAttachShader)            \
    X(glBindBuffer)              \
    X(glBindFramebuffer)         \
    X(glBindRenderbuffer)        \
    X(glBindVertexArray)         \
    X(glBufferData)              \
    X(glClear)                   \
    X(glCompileShader)           \
    X(glCopyBufferSubData)       \
    X(glCreateProgram)           \
    X(glCreateShader)            \
    X(glDispatchCompute)         \
    X(glDrawArrays)              \
    X(glEnable)                  \
    X(glFinish)                  \
    X(glFramebufferRenderbuffer) \
    X(glGenBuffers)              \
    X(glGenFramebuffers)         \
    X(glGenRenderbuffers)        \
    X(glGenVertexArrays)         \
    X(glGetError)                \
    X(glGetIntegerv)             \
    X(glLinkProgram)             \
    X(glObjectLabel)             \
    X(glPopDebugGroup)           \
    X(glPushDebugGroup)          \
    X(glReadPixels)              \
    X(glRenderbufferStorage)     \
    X(glShaderSource)            \
    X(glUseProgram)              \
    X(glViewport)

#define MEMBER(name) __typeof__(name) *name;
static struct {
    EGL_CALLS(MEMBER) GLX_CALLS(MEMBER) GL_CALLS(MEMBER)
} api;

typedef void (*function)(void);

static const char *mode;

static bool is(const char *name)
{
    return strcmp(mode, name) == 0;
}

static function symbol(const char *library, const char *name)
{
    void *address = dlsym(dlopen(library, RTLD_NOW | RTLD_LOCAL), name);
    function found;
    memcpy(&found, &address, sizeof found);
    return found;
}

static function find(const char *name)
{
    if (is("dlsym"))
        return symbol(name[0] == 'e' ? "libEGL.so.1" : "libOpenGL.so.0", name);
    function get_address =
        is("glx") ? symbol("libGL.so.1", "glXGetProcAddress") : symbol("libEGL.so.1", "eglGetProcAddress");
    return ((function(*)(const char *))get_address)(name);
}

#define FIND(name) api.name = (__typeof__(name) *)find(#name);
#ifdef LINKED
#define LOAD(name) api.name = name;
#else
#define LOAD FIND
#endif

/* The scene */

static void add_shader(GLuint program, GLenum stage, const char *source)
{
    const char *parts[] = {is("es") ? "#version 310 es\nprecision mediump float;\n" : "#version 430\n", source};
    GLuint shader = api.glCreateShader(stage);
    api.glShaderSource(shader, 2, parts, NULL);
    api.glCompileShader(shader);
    api.glAttachShader(program, shader);
}

typedef struct scene {
    GLuint drawing, computing, framebuffer, buffers[3];
} scene;

static scene make_scene(void)
{
    scene scene = {.drawing = api.glCreateProgram(), .computing = api.glCreateProgram()};
    add_shader(scene.drawing, GL_VERTEX_SHADER,
               "void main() { gl_Position = vec4(gl_VertexID & 1, gl_VertexID / 2, 0, 1); }");
    add_shader(scene.drawing, GL_FRAGMENT_SHADER, "out vec4 colour; void main() { colour = gl_FragCoord / 32.0; }");
    add_shader(scene.computing, GL_COMPUTE_SHADER, "layout(local_size_x = 8, local_size_y = 4) in; void main() {}");
    api.glLinkProgram(scene.drawing);
    api.glLinkProgram(scene.computing);
    api.glObjectLabel(GL_PROGRAM, scene.computing, -1, "simulate");

    GLuint name;
    api.glGenVertexArrays(1, &name);
    api.glBindVertexArray(name);
    api.glGenRenderbuffers(1, &name);
    api.glBindRenderbuffer(GL_RENDERBUFFER, name);
    api.glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
    api.glGenFramebuffers(1, &scene.framebuffer);
    api.glBindFramebuffer(GL_FRAMEBUFFER, scene.framebuffer);
    api.glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, name);
    api.glObjectLabel(GL_FRAMEBUFFER, scene.framebuffer, -1, "shadow map");
    api.glViewport(0, 0, SIDE, SIDE);

    const GLenum targets[] = {GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, GL_QUERY_BUFFER};
    api.glGenBuffers(3, scene.buffers);
    for (int i = 0; i < (is("es") ? 2 : 3); i++) {
        api.glBindBuffer(targets[i], scene.buffers[i]);
        api.glBufferData(targets[i], 1024, NULL, GL_STATIC_DRAW);
    }
    return scene;
}

static void draw(int count)
{
    api.glClear(GL_COLOR_BUFFER_BIT);
    while (count--)
        api.glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void draw_frame(const scene *scene)
{
    api.glUseProgram(scene->computing);
    api.glDispatchCompute(5, 2, 1);
    api.glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, 512);
    api.glUseProgram(scene->drawing);

    api.glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, 5, "scene, of which five bytes count");
    api.glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, "shadows");
    api.glBindFramebuffer(GL_FRAMEBUFFER, scene->framebuffer);
    draw(2);
    api.glPopDebugGroup();
    api.glBindFramebuffer(GL_FRAMEBUFFER, 0);
    draw(1);
    api.glBindFramebuffer(GL_DRAW_FRAMEBUFFER, scene->framebuffer); /* with no work on it, so the pass goes on */
    api.glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
    api.glDrawArrays(GL_TRIANGLES, 0, 3);
    api.glPopDebugGroup();
}

static void print_state(void)
{
    const GLenum names[] = {GL_CURRENT_PROGRAM, GL_DRAW_FRAMEBUFFER_BINDING, GL_DEBUG_GROUP_STACK_DEPTH,
                            GL_QUERY_BUFFER_BINDING};
    printf("errors %#x", api.glGetError());
    printf(" %#x, state", api.glGetError());
    for (int i = 0; i < (is("es") ? 3 : 4); i++) {
        GLint value = -1;
        api.glGetIntegerv(names[i], &value);
        printf(" %d", value);
    }
    putchar('\n');
}

static void play(void (*swap)(void))
{
    GL_CALLS(LOAD)
    scene scene = make_scene();
    for (int frame = 0; frame < 3; frame++) {
        if (frame == 1)
            api.glEnable(0x7777); /* an error that must still be there after the swap */
        draw_frame(&scene);
        swap();
        print_state();
    }
    GLubyte pixel[4];
    api.glBindFramebuffer(GL_READ_FRAMEBUFFER, scene.framebuffer);
    api.glReadPixels(18, 18, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    api.glFinish();
    printf("pixel %u\n", pixel[0]);
    print_state();
}

/* The window systems */

static void *display;
static EGLSurface surface;
static GLXPbuffer pbuffer;

static void swap_egl(void)
{
    api.eglSwapBuffers(display, surface);
}

static int play_on_egl(void)
{
    EGL_CALLS(LOAD)
    function get_address = symbol("libEGL.so.1", "eglGetProcAddress");
    EGLDeviceEXT device = NULL;
    EGLConfig config = NULL;
    EGLint count = 0;
    ((PFNEGLQUERYDEVICESEXTPROC)((function(*)(const char *))get_address)("eglQueryDevicesEXT"))(1, &device, &count);
    display = api.eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    api.eglInitialize(display, NULL, NULL);
    api.eglBindAPI(is("es") ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_RED_SIZE, 8,
                             EGL_NONE};
    api.eglChooseConfig(display, wanted, &config, 1, &count);
    surface = api.eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE});
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, is("es") ? 3 : 4, EGL_CONTEXT_MINOR_VERSION, is("es") ? 2 : 4,
                              EGL_NONE};
    EGLContext context = api.eglCreateContext(display, config, EGL_NO_CONTEXT, version);
    if (!context || !api.eglMakeCurrent(display, surface, surface, context))
        return 1;
    play(swap_egl);
    api.eglDestroyContext(display, context);
    api.eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    api.eglTerminate(display);
    return 0;
}

static void swap_glx(void)
{
    api.glXSwapBuffers(display, pbuffer);
}

/* It leaves its context current, as many programs do. */
static int play_on_glx(void)
{
    GLX_CALLS(FIND)
    int count = 0;
    display = ((Display * (*)(const char *)) symbol("libX11.so.6", "XOpenDisplay"))(NULL);
    const int wanted[] = {GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_DOUBLEBUFFER, True, None};
    GLXFBConfig *configs = display ? api.glXChooseFBConfig(display, 0, wanted, &count) : NULL;
    if (!count)
        return 1;
    GLXFBConfig config = configs[0];
    free(configs);
    pbuffer = api.glXCreatePbuffer(display, config, (int[]){GLX_PBUFFER_WIDTH, SIDE, GLX_PBUFFER_HEIGHT, SIDE, None});
    GLXContext context = api.glXCreateNewContext(display, config, GLX_RGBA_TYPE, NULL, True);
    if (!context || !api.glXMakeContextCurrent(display, pbuffer, pbuffer, context))
        return 1;
    play(swap_glx);
    return 0;
}

__attribute__((visibility("default"))) int run(const char *how);

/* Also the entry of the build that is a plug-in. */
int run(const char *how)
{
    mode = how;
    return is("glx") ? play_on_glx() : play_on_egl();
}

int main(int argc, char **argv)
{
    return argc == 2 ? run(argv[1]) : 2;
}
