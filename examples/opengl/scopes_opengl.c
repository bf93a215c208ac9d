/* Zooms into the Mandelbrot set and blurs it, on OpenGL with no window, with a tree of GPU times for each frame.
 *
 *     cc scopes_opengl.c -lkerntime -lEGL -lOpenGL
 *     KERNTIME_OUTPUT=zoom.ktrace ./a.out && kerntime report zoom.ktrace
 */
#include <kerntime/opengl.h>

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stdlib.h>

enum {
    SIDE = 256,
    FRAMES = 20
};

#define IMAGE_BYTES (4 * SIDE * SIDE)

static const char *const cover_source = "#version 330\n"
                                        "out vec2 place;\n"
                                        "void main() {\n"
                                        "    place = 2 * vec2(gl_VertexID & 1, gl_VertexID >> 1);\n"
                                        "    gl_Position = vec4(2 * place - 1, 0, 1);\n"
                                        "}\n";

static const char *const fractal_source = "#version 330\n"
                                          "uniform vec2 scale;\n"
                                          "in vec2 place;\n"
                                          "out vec4 colour;\n"
                                          "void main() {\n"
                                          "    vec2 c = vec2(-0.745, 0.186) + (place - 0.5) * scale, z = c;\n"
                                          "    int n = 0;\n"
                                          "    for (; n < 100 && dot(z, z) < 4; n++)\n"
                                          "        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;\n"
                                          "    colour = vec4(n / 100.0);\n"
                                          "}\n";

static const char *const blur_source = "#version 330\n"
                                       "uniform vec2 scale;\n"
                                       "uniform sampler2D image;\n"
                                       "in vec2 place;\n"
                                       "out vec4 colour;\n"
                                       "void main() {\n"
                                       "    colour = vec4(0);\n"
                                       "    for (int i = -4; i <= 4; i++)\n"
                                       "        colour += texture(image, place + i * scale) / 9;\n"
                                       "}\n";

typedef struct renderer {
    GLuint fractal, blur;
    GLuint images[2], framebuffers[2];
} renderer;

static void check(bool has_worked, const char *what)
{
    if (!has_worked) {
        fprintf(stderr, "scopes_opengl: %s\n", what);
        exit(1);
    }
}

/* A program with a window has its context from GLFW, SDL or the like instead. */
static EGLDisplay open_context(void)
{
    PFNEGLQUERYDEVICESEXTPROC query_devices = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
    EGLDeviceEXT devices[8];
    EGLint count = 0;
    if (query_devices)
        query_devices(8, devices, &count);
    for (EGLint i = 0; i < count; i++) {
        EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
        if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API))
            continue;
        EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
        if (context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context))
            return display;
    }
    return EGL_NO_DISPLAY;
}

static GLuint build_program(const char *fragment_source)
{
    const char *sources[] = {cover_source, fragment_source};
    GLuint program = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, &sources[i], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
        glDeleteShader(shader);
    }
    glLinkProgram(program);
    return program;
}

static renderer open_renderer(void)
{
    renderer r = {.fractal = build_program(fractal_source), .blur = build_program(blur_source)};
    GLuint no_vertices;
    glGenVertexArrays(1, &no_vertices);
    glBindVertexArray(no_vertices);
    glGenTextures(2, r.images);
    glGenFramebuffers(2, r.framebuffers);
    for (int i = 0; i < 2; i++) {
        glBindTexture(GL_TEXTURE_2D, r.images[i]);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        glBindFramebuffer(GL_FRAMEBUFFER, r.framebuffers[i]);
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, r.images[i], 0);
    }
    glViewport(0, 0, SIDE, SIDE);
    return r;
}

/* Covers one image, with the other to read from. */
static void cover(const renderer *r, int target, GLuint program, float scale_x, float scale_y)
{
    glBindFramebuffer(GL_FRAMEBUFFER, r->framebuffers[target]);
    glBindTexture(GL_TEXTURE_2D, r->images[1 - target]);
    glUseProgram(program);
    glUniform2f(glGetUniformLocation(program, "scale"), scale_x, scale_y);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void draw_frame(const renderer *r, kt_gl *gpu, float width)
{
    {
        KT_GL_SCOPE_GUARD(gpu, "fractal");
        cover(r, 0, r->fractal, width, width);
    }
    {
        KT_GL_SCOPE_GUARD(gpu, "blur");
        for (int axis = 0; axis < 2; axis++) {
            kt_scope scope = kt_gl_begin(gpu, axis ? "vertical" : "horizontal");
            kt_scope_set_work(scope, &(kt_work){.bytes_read = IMAGE_BYTES, .bytes_written = IMAGE_BYTES});
            cover(r, 1 - axis, r->blur, axis ? 0 : 1.0F / SIDE, axis ? 1.0F / SIDE : 0);
            kt_gl_end(gpu, scope);
        }
    }
}

/* Results arrive when the GPU has finished a frame, which may be a few frames later. */
static void print_last_frame(kt_profiler *profiler)
{
    const kt_frame *frame;
    while (kt_poll_frame(profiler, &frame) == KT_OK)
        if (frame->number == FRAMES - 1)
            kt_frame_print(frame, stdout);
}

int main(void)
{
    EGLDisplay display = open_context();
    check(display, "no EGL device gives an OpenGL 3.3 context");
    renderer r = open_renderer();
    kt_profiler *profiler;
    kt_gl *gpu;
    bool is_ready = kt_profiler_create(NULL, &profiler) == KT_OK && kt_gl_create(profiler, NULL, &gpu) == KT_OK;
    check(is_ready, kt_last_error());

    GLubyte corner[4] = {0};
    for (int frame = 0; frame < FRAMES; frame++) {
        draw_frame(&r, gpu, 3.0F / (float)(frame + 1));
        glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, corner); /* where a program with a window would swap */
        kt_end_frame(profiler);
        print_last_frame(profiler);
    }
    glFinish();
    print_last_frame(profiler);
    check(glGetError() == GL_NO_ERROR, "OpenGL reported an error");
    printf("The last frame's corner has brightness %u.\n", corner[0]);

    kt_gl_destroy(gpu);
    kt_profiler_destroy(profiler);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(display);
    return 0;
}
