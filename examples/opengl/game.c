/* A game with a hitch, and no kerntime calls: it builds each zone's shader when the player gets there.
 *
 *     kerntime record -- build/examples/game              # names the hitch
 *     kerntime record -- build/examples/game --preload    # builds the shaders behind the loading screen
 *
 * It draws with no window, and prints its longest frame. */
#define _POSIX_C_SOURCE 200809L
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    ZONES = 5,
    FRAMES_IN_A_ZONE = 40
};

static const char *const zone_names[ZONES] = {"meadow", "forest", "cave", "lake", "summit"};

static const char *const corners_source =
    "#version 330\n"
    "void main() {\n"
    "    gl_Position = vec4(4 * ivec2(gl_VertexID, gl_VertexID / 2) % 8 - 1, 0, 1);\n"
    "}\n";

static const char *const terrain_format = "#version 330\n"
                                          "out vec4 colour;\n"
                                          "void main() {\n"
                                          "    colour = gl_FragCoord / %ld.0;\n"
                                          "    for (int octave = 1; octave <= 4; octave++)\n"
                                          "        colour += sin(colour.yzwx * octave) / octave;\n"
                                          "}\n";

static long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool open_screen(void)
{
    static const EGLint needs[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    static const EGLint size[] = {EGL_WIDTH, 480, EGL_HEIGHT, 270, EGL_NONE};
    static const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    EGLConfig config;
    EGLint count = 0;
    if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API) ||
        !eglChooseConfig(display, needs, &config, 1, &count) || count == 0)
        return false;
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version);
    if (!surface || !context || !eglMakeCurrent(display, surface, surface, context))
        return false;
    GLuint no_vertices;
    glGenVertexArrays(1, &no_vertices);
    glBindVertexArray(no_vertices);
    return true;
}

static void attach(GLuint program, GLenum stage, const char *source)
{
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glDeleteShader(shader);
}

/* The source is new in each run, as it is to a new player, so the driver's cache on disk cannot help. */
static GLuint build_shader(const char *zone)
{
    char source[512];
    (void)snprintf(source, sizeof source, terrain_format, 100 + now_us() % 1000000);
    GLuint program = glCreateProgram();
    glObjectLabel(GL_PROGRAM, program, -1, zone);
    attach(program, GL_VERTEX_SHADER, corners_source);
    attach(program, GL_FRAGMENT_SHADER, source);
    glLinkProgram(program);
    return program;
}

static void draw_zone(int zone)
{
    static GLuint shaders[ZONES];
    if (!shaders[zone])
        shaders[zone] = build_shader(zone_names[zone]);
    glUseProgram(shaders[zone]);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

/* A swap with no window never waits, so a fence keeps the game within a frame of the GPU. */
static void show_frame(void)
{
    static GLsync last_frame;
    GLsync this_frame = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    eglSwapBuffers(eglGetCurrentDisplay(), eglGetCurrentSurface(EGL_DRAW));
    if (last_frame) {
        glClientWaitSync(last_frame, GL_SYNC_FLUSH_COMMANDS_BIT, GL_TIMEOUT_IGNORED);
        glDeleteSync(last_frame);
    }
    last_frame = this_frame;
}

int main(int count, char **arguments)
{
    bool preloads = count == 2 && strcmp(arguments[1], "--preload") == 0;
    if (count > 1 + preloads) {
        (void)fprintf(stderr, "usage: game [--preload]\n");
        return 2;
    }
    if (!open_screen()) {
        (void)fprintf(stderr, "game: EGL gives no OpenGL 4.3 context without a window\n");
        return 1;
    }

    /* The loading screen. A driver finishes compiling a shader at its first draw. */
    for (int zone = 0; zone < (preloads ? ZONES : 1); zone++)
        draw_zone(zone);
    show_frame();

    long longest_us = 0;
    for (int frame = 0; frame < ZONES * FRAMES_IN_A_ZONE; frame++) {
        long start_us = now_us();
        draw_zone(frame / FRAMES_IN_A_ZONE);
        show_frame();
        long frame_us = now_us() - start_us;
        longest_us = frame_us > longest_us ? frame_us : longest_us;
    }
    printf("The longest frame took %.1f ms.\n", (double)longest_us / 1000);
    return glGetError() != GL_NO_ERROR;
}
