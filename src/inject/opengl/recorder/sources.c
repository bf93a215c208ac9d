/* The stages of a program, and with record --shaders their GLSL or SPIR-V. */
#include "inject/opengl/recorder/recorder.h"

#define STAGE(name, bit, ending)                   \
    {                                              \
        GL_##name, GL_##bit, ending, ending ".spv" \
    }

const gl_stage_kind gl_stage_kinds[STAGE_LIMIT] = {
    STAGE(VERTEX_SHADER, VERTEX_SHADER_BIT, "vert"),
    STAGE(TESS_CONTROL_SHADER, TESS_CONTROL_SHADER_BIT, "tesc"),
    STAGE(TESS_EVALUATION_SHADER, TESS_EVALUATION_SHADER_BIT, "tese"),
    STAGE(GEOMETRY_SHADER, GEOMETRY_SHADER_BIT, "geom"),
    STAGE(TASK_SHADER_NV, TASK_SHADER_BIT_NV, "task"),
    STAGE(MESH_SHADER_NV, MESH_SHADER_BIT_NV, "mesh"),
    STAGE(FRAGMENT_SHADER, FRAGMENT_SHADER_BIT, "frag"),
    STAGE(COMPUTE_SHADER, COMPUTE_SHADER_BIT, "comp"),
};

static const gl_stage_kind *kind_of(GLenum type)
{
    static const gl_stage_kind unknown = {0, 0, "glsl", "spv"};
    for (size_t i = 0; i < STAGE_LIMIT; i++)
        if (gl_stage_kinds[i].type == type)
            return &gl_stage_kinds[i];
    return &unknown;
}

static bool keeps_shaders(const gl_context *context)
{
    return kt_stream_control(stream_of(context))->keeps_shaders;
}

static void keep_text(gl_context *context, gl_program *program, const gl_stage_kind *kind, kt_buffer *text)
{
    if (text->size && !text->error) {
        kt_keep_shader(&context->shared->shaders, stream_of(context), text->bytes, text->size);
        program->stages.items[program->stages.count++] =
            (gl_stage){kind->ending, kt_hash_bytes(text->bytes, text->size)};
    }
    kt_buffer_free(text);
}

void sources_keep_binary(gl_context *context, const gl_call *call)
{
    const GLuint *shaders = pointer_argument(call, 1);
    const void *code = pointer_argument(call, 3);
    GLsizei size = (GLsizei)call->arguments[4];
    if (!keeps_shaders(context) || call->arguments[2] != GL_SHADER_BINARY_FORMAT_SPIR_V || !shaders || !code ||
        size <= 0)
        return;
    kt_keep_shader(&context->shared->shaders, stream_of(context), code, (size_t)size);
    kt_lock(&context->shared->lock);
    for (GLsizei i = 0; i < (GLsizei)call->arguments[0]; i++) {
        gl_object *object = get_object(context->shared, GL_SHADER, shaders[i]);
        if (object)
            object->code = kt_hash_bytes(code, (size_t)size);
    }
    kt_unlock(&context->shared->lock);
}

/* SPIR-V cannot be read back, and a shader that has it has no text. */
static void keep_shader(gl_context *context, gl_program *program, const gl_stage_kind *kind, GLuint shader)
{
    GLint size = 0;
    CALL(context, PFNGLGETSHADERIVPROC, "glGetShaderiv")(shader, GL_SHADER_SOURCE_LENGTH, &size);
    if (size <= 0) {
        kt_lock(&context->shared->lock);
        const gl_object *object = find_object(context->shared, GL_SHADER, shader);
        if (object)
            program->stages.items[program->stages.count++] = (gl_stage){kind->spirv_ending, object->code};
        kt_unlock(&context->shared->lock);
        return;
    }
    kt_buffer text = {0};
    char *room = kt_buffer_room(&text, (size_t)size);
    if (room) {
        CALL(context, PFNGLGETSHADERSOURCEPROC, "glGetShaderSource")(shader, size, &size, room);
        text.size = (size_t)size;
    }
    keep_text(context, program, kind, &text);
}

static void read_attached(gl_context *context, gl_program *program, GLuint name)
{
    GLuint shaders[STAGE_LIMIT];
    GLsizei count = 0;
    CALL(context, PFNGLGETATTACHEDSHADERSPROC, "glGetAttachedShaders")(name, STAGE_LIMIT, &count, shaders);
    for (GLsizei i = 0; i < count; i++) {
        GLint type = 0;
        CALL(context, PFNGLGETSHADERIVPROC, "glGetShaderiv")(shaders[i], GL_SHADER_TYPE, &type);
        program->stage_bits |= count < STAGE_LIMIT ? kind_of((GLenum)type)->bit : 0; /* else there may be more */
        if (keeps_shaders(context))
            keep_shader(context, program, kind_of((GLenum)type), shaders[i]);
    }
    if (keeps_shaders(context) && !program->stages.count)
        kt_stream_note(stream_of(context), false,
                       "Some OpenGL programs were loaded as binaries, so --shaders has no source for them; "
                       "clear the program's shader cache.");
}

static void read_given(gl_context *context, gl_program *program, const gl_call *call)
{
    const gl_stage_kind *kind = kind_of((GLenum)call->arguments[0]);
    const char *const *texts = pointer_argument(call, 2);
    program->stage_bits = kind->bit;
    kt_buffer text = {0};
    for (GLsizei i = 0; keeps_shaders(context) && i < (GLsizei)call->arguments[1]; i++)
        kt_put(&text, texts[i]);
    keep_text(context, program, kind, &text);
}

void sources_read(gl_context *context, const gl_call *call, gl_program *program)
{
    if (call->role == ROLE_CREATE_PROGRAM)
        read_given(context, program, call);
    else if (program->is_separable || keeps_shaders(context))
        read_attached(context, program, (GLuint)call->arguments[0]);
}
