/* opengl_objects pipelines | absent | spirv FILE | starved: programs that are not simply linked and used, and
 * allocations that find no memory. It prints GL's errors. */
#include "opengl/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MIB (1 << 20)

static const char *const cover = "#version 430\nout gl_PerVertex { vec4 gl_Position; };\n"
                                 "void main() { gl_Position = vec4(gl_VertexID & 1, gl_VertexID / 2, 0, 1); }\n";
static const char *const red = "#version 430\nout vec4 colour; void main() { colour = vec4(1, 0, 0, 1); }\n";
static const char *const blue = "#version 430\nout vec4 colour; void main() { colour = vec4(0, 0, 1, 1); }\n";
static const char *const sum = "#version 430\nlayout(local_size_x = 16) in; void main() {}\n";

static GLuint make_stage(GLenum stage, const char *source, const char *label)
{
    GLuint program = glCreateShaderProgramv(stage, 1, &source);
    glObjectLabel(GL_PROGRAM, program, -1, label);
    return program;
}

static GLuint link_alone(GLuint shader, const char *label)
{
    GLuint program = glCreateProgram();
    glObjectLabel(GL_PROGRAM, program, -1, label);
    glProgramParameteri(program, GL_PROGRAM_SEPARABLE, GL_TRUE);
    glAttachShader(program, shader);
    glLinkProgram(program);
    glDetachShader(program, shader);
    glDeleteShader(shader);
    return program;
}

static void draw_on(GLuint framebuffer, const char *label)
{
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glObjectLabel(GL_FRAMEBUFFER, framebuffer, -1, label);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void use_pipelines(const opengl *opengl)
{
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
    glShaderSource(shader, 1, &sum, NULL);
    glCompileShader(shader);
    GLuint vertex = make_stage(GL_VERTEX_SHADER, cover, "cover");
    GLuint pipeline;
    glGenProgramPipelines(1, &pipeline);
    glUseProgramStages(pipeline, GL_ALL_SHADER_BITS, link_alone(shader, "sum"));
    glUseProgramStages(pipeline, GL_VERTEX_SHADER_BIT, vertex);
    glUseProgramStages(pipeline, GL_FRAGMENT_SHADER_BIT, make_stage(GL_FRAGMENT_SHADER, red, "red"));
    glDeleteProgram(vertex);
    glBindProgramPipeline(pipeline);

    glObjectLabel(GL_PROGRAM, opengl->program, -1, "noise");
    draw_on(opengl->framebuffers[0], "program first");
    glUseProgram(0);
    draw_on(opengl->framebuffers[1], "stages");
    glUseProgramStages(pipeline, GL_FRAGMENT_SHADER_BIT, make_stage(GL_FRAGMENT_SHADER, blue, "blue"));
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glDispatchCompute(2, 1, 1);
    glDeleteProgramPipelines(1, &pipeline);
}

/* Some programs keep -1 for one that failed to load. GL refuses it, and the one that was in use stays so. */
static void use_absent(const opengl *opengl)
{
    glObjectLabel(GL_PROGRAM, opengl->program, -1, "noise");
    glUseProgram((GLuint)-1);
    draw_on(opengl->framebuffers[0], "after");
}

static void use_spirv(const char *path)
{
    static uint32_t code[1024];
    FILE *file = fopen(path, "rb");
    if (!file)
        exit(1);
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
    glShaderBinary(1, &shader, GL_SHADER_BINARY_FORMAT_SPIR_V, code, (GLsizei)size);
    ((PFNGLSPECIALIZESHADERARBPROC)eglGetProcAddress("glSpecializeShaderARB"))(shader, "main", 0, NULL, NULL);
    glUseProgram(link_alone(shader, "binary"));
    glDispatchCompute(1, 1, 1);
}

/* Leaves a software renderer this much more address space. */
static void limit_memory(rlim_t spare_bytes)
{
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(pages, sizeof pages, file))
        exit(1);
    fclose(file);
    rlim_t bytes = strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + spare_bytes;
    setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes});
}

static void starve(void)
{
    GLuint buffers[2];
    GLuint textures[4];
    GLuint renderbuffer;
    shade(1);
    glFinish();
    limit_memory((rlim_t)400 * MIB);
    glCreateBuffers(2, buffers);
    glCreateTextures(GL_TEXTURE_2D, 4, textures);
    glCreateRenderbuffers(1, &renderbuffer);

    glNamedBufferData(buffers[0], (GLsizeiptr)1024 * MIB, NULL, GL_STATIC_DRAW);
    glTextureStorage2D(textures[0], 1, GL_RGBA8, 16384, 16384);
    glNamedRenderbufferStorage(renderbuffer, GL_RGBA8, 16384, 16384);
    glBindBuffer(GL_ARRAY_BUFFER, buffers[1]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)2 * MIB, NULL, GL_STATIC_DRAW);
    printf("error %#x, ", glGetError());

    glBindTexture(GL_TEXTURE_2D, textures[1]);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 1024, 1024, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    printf("error %#x, ", glGetError());
    glBindTexture(GL_TEXTURE_2D, textures[2]);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 16384, 16384, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    printf("error %#x, ", glGetError());
    glBindTexture(GL_TEXTURE_2D, textures[3]);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 16384, 16384);
}

int main(int count, char **arguments)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    if (count > 2)
        use_spirv(arguments[2]);
    else if (count > 1 && !strcmp(arguments[1], "starved"))
        starve();
    else if (count > 1 && !strcmp(arguments[1], "absent"))
        use_absent(&opengl);
    else
        use_pipelines(&opengl);
    glFinish();
    printf("error %#x\n", glGetError());
    close_opengl(&opengl);
    return 0;
}
