/* opengl_scene [own-statistics]: 40 rounds of a labelled pass and a dispatch with no window, on objects of known sizes.
 * It prints GL's error, after what it counted itself if it is to. */
#include "opengl/setup.h"

#include <stdio.h>

#define ROUNDS 40
#define LAYERS 3

static GLuint make_texture(GLenum target, const char *label)
{
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    if (label)
        glObjectLabel(GL_TEXTURE, name, -1, label);
    return name;
}

static void make_memory(void)
{
    static const unsigned char pixels[256 * 256 * 4];
    make_texture(GL_TEXTURE_2D, "bricks");
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 256, 256, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    glGenerateMipmap(GL_TEXTURE_2D);
    make_texture(GL_TEXTURE_CUBE_MAP, NULL);
    glTexStorage2D(GL_TEXTURE_CUBE_MAP, 1, GL_RG16F, 32, 32);
    make_texture(GL_TEXTURE_2D_ARRAY, NULL);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 2, GL_COMPRESSED_RED_RGTC1, 64, 64, 5);
    glTexImage2D(GL_PROXY_TEXTURE_2D, 0, GL_RGBA8, 4096, 4096, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    GLuint gone = make_texture(GL_TEXTURE_2D, "loading screen");
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_R8, 10, 10);
    glDeleteTextures(1, &gone);
    make_texture(GL_TEXTURE_2D, "refused");
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 100000, 100000, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    printf("%s", glGetError() == GL_INVALID_VALUE ? "" : "the error was taken, ");

    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, 5000, NULL, GL_STREAM_DRAW);
}

static void make_target(void)
{
    GLuint colour = make_texture(GL_TEXTURE_2D, NULL);
    glTexStorage2D(GL_TEXTURE_2D, 2, GL_RGBA16F, 128, 64);
    GLuint depth;
    glCreateRenderbuffers(1, &depth);
    glNamedRenderbufferStorage(depth, GL_DEPTH24_STENCIL8, 64, 32);
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, colour, 1);
    glNamedFramebufferRenderbuffer(framebuffer, GL_DEPTH_STENCIL_ATTACHMENT, GL_RENDERBUFFER, depth);
    glObjectLabel(GL_FRAMEBUFFER, framebuffer, -1, "scene");
    glViewport(0, 0, 64, 32);
}

static void count_vertices(void)
{
    GLuint query;
    GLuint vertices = 0;
    glGenQueries(1, &query);
    shade(1);
    glBeginQuery(GL_VERTICES_SUBMITTED, query);
    shade(1);
    glEndQuery(GL_VERTICES_SUBMITTED);
    glGetQueryObjectuiv(query, GL_QUERY_RESULT, &vertices);
    printf("%u vertices, ", vertices);
}

int main(int count, char **arguments)
{
    (void)arguments;
    opengl opengl = open_opengl(FLAVOUR_CORE);
    const char *source = "#version 430\nlayout(local_size_x = 8) in; void main() {}\n";
    GLuint idle = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source);
    glObjectLabel(GL_PROGRAM, opengl.program, -1, "noise");
    glObjectLabel(GL_PROGRAM, idle, -1, "idle");
    make_memory();
    make_target();
    if (count > 1)
        count_vertices();
    for (int round = 0; round < ROUNDS; round++) {
        glBufferData(GL_ARRAY_BUFFER, 5000, NULL, GL_STREAM_DRAW);
        glUseProgram(opengl.program);
        for (int layer = 0; layer < LAYERS; layer++)
            shade(1);
        glUseProgram(idle);
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        glDispatchCompute(1, 1, 1);
        glFinish();
    }
    printf("error %u\n", glGetError());
    close_opengl(&opengl);
    return 0;
}
