/* Programs: their names, their first use, and with record --shaders their source. */
#include "inject/opengl/recorder/recorder.h"

#include "base/os/format.h"

static bool keeps_shaders(const gl_context *context)
{
    return kt_stream_control(stream_of(context))->keeps_shaders;
}

/* Needs the lock. */
static const char *name_of(const gl_context *context, GLuint name, char text[LABEL_SIZE])
{
    gl_object *object = find_object(context->shared, GL_PROGRAM, name);
    if (object && object->label)
        return object->label;
    char *plain = object ? object->program.plain_name : text;
    if (!object || !*plain)
        kt_format(plain, sizeof object->program.plain_name, name ? "program %u" : "program pipeline", name);
    return plain;
}

const char *name_program(const gl_context *context, char name[LABEL_SIZE])
{
    char plain[LABEL_SIZE];
    kt_lock(&context->shared->lock);
    kt_format(name, LABEL_SIZE, "%s", name_of(context, context->program, plain));
    kt_unlock(&context->shared->lock);
    return name;
}

/* Source */

static const char *ending_of(GLenum stage)
{
    static const struct {
        GLenum stage;
        const char *ending;
    } endings[] = {{GL_VERTEX_SHADER, "vert"},   {GL_TESS_CONTROL_SHADER, "tesc"}, {GL_TESS_EVALUATION_SHADER, "tese"},
                   {GL_GEOMETRY_SHADER, "geom"}, {GL_FRAGMENT_SHADER, "frag"},     {GL_COMPUTE_SHADER, "comp"},
                   {GL_TASK_SHADER_NV, "task"},  {GL_MESH_SHADER_NV, "mesh"}};
    for (size_t i = 0; i < KT_COUNT(endings); i++)
        if (endings[i].stage == stage)
            return endings[i].ending;
    return "glsl";
}

static void keep_source(gl_context *context, gl_program *program, GLenum stage, const kt_buffer *source)
{
    if (!source->size || source->error)
        return;
    kt_keep_shader(&context->shared->shaders, stream_of(context), source->bytes, source->size);
    program->stages.items[program->stages.count++] =
        (gl_stage){ending_of(stage), kt_hash_bytes(source->bytes, source->size)};
}

static void keep_attached(gl_context *context, gl_program *program, GLuint name)
{
    PFNGLGETSHADERIVPROC ask = CALL(context, PFNGLGETSHADERIVPROC, "glGetShaderiv");
    GLuint shaders[STAGE_LIMIT];
    GLsizei count = 0;
    CALL(context, PFNGLGETATTACHEDSHADERSPROC, "glGetAttachedShaders")(name, STAGE_LIMIT, &count, shaders);
    for (GLsizei i = 0; i < count; i++) {
        GLint stage = 0;
        GLint size = 0;
        ask(shaders[i], GL_SHADER_TYPE, &stage);
        ask(shaders[i], GL_SHADER_SOURCE_LENGTH, &size);
        kt_buffer source = {0};
        char *room = size > 0 ? kt_buffer_room(&source, (size_t)size) : NULL;
        if (room) {
            CALL(context, PFNGLGETSHADERSOURCEPROC, "glGetShaderSource")(shaders[i], size, &size, room);
            source.size = (size_t)size;
        }
        keep_source(context, program, (GLenum)stage, &source);
        kt_buffer_free(&source);
    }
    if (!program->stages.count)
        kt_stream_note(stream_of(context), false,
                       "Some OpenGL programs were loaded as binaries, so --shaders has no source for them; "
                       "clear the program's shader cache.");
}

static void keep_given(gl_context *context, gl_program *program, const gl_call *call)
{
    const char *const *texts = pointer_argument(call, 2);
    kt_buffer source = {0};
    for (GLsizei i = 0; i < (GLsizei)call->arguments[1]; i++)
        kt_put(&source, texts[i]);
    keep_source(context, program, (GLenum)call->arguments[0], &source);
    kt_buffer_free(&source);
}

void programs_linked(gl_context *context, const gl_call *call)
{
    GLuint name = (GLuint)(call->role == ROLE_LINK ? call->arguments[0] : call->result);
    gl_program program = {0};
    if (keeps_shaders(context) && name && call->role == ROLE_LINK)
        keep_attached(context, &program, name);
    else if (keeps_shaders(context) && name)
        keep_given(context, &program, call);
    kt_lock(&context->shared->lock);
    gl_object *object = get_object(context->shared, GL_PROGRAM, name);
    if (object)
        object->program = program;
    kt_unlock(&context->shared->lock);
    context->drawn_program = 0;
}

/* One that is in use lives on until another is. */
void programs_delete(gl_context *context, GLuint name)
{
    bool is_in_use = name == context->program;
    KT_EACH(listed, &context->pass.programs)
        is_in_use |= *listed == name && context->is_in_run;
    kt_lock(&context->shared->lock);
    if (!is_in_use)
        delete_object(context->shared, GL_PROGRAM, name);
    kt_unlock(&context->shared->lock);
}

/* Use */

void programs_use(gl_context *context)
{
    if (context->program == context->drawn_program)
        return;
    context->drawn_program = context->program;
    gl_shared *shared = context->shared;
    kt_lock(&shared->lock);
    gl_object *object = find_object(shared, GL_PROGRAM, context->program);
    if (object) {
        char name[LABEL_SIZE];
        context->is_first_use = !object->program.is_used;
        object->program.is_used = true;
        KT_EACH(stage, &object->program.stages)
            kt_keep_shader_use(&shared->shaders, stream_of(context), name_of(context, context->program, name),
                               stage->ending, stage->code);
    }
    kt_unlock(&shared->lock);
}

/* Asking a program with no compute stage for its group size is an error, but the very one that its dispatch gives. */
static void ask_group_size(gl_context *context, GLint size[3], bool is_fixed)
{
    context->program = (GLuint)ask_integer(context, GL_CURRENT_PROGRAM); /* glUseProgram may have failed */
    PFNGLGETPROGRAMIVPROC ask = CALL(context, PFNGLGETPROGRAMIVPROC, "glGetProgramiv");
    GLint is_linked = 0;
    if (context->program)
        ask(context->program, GL_LINK_STATUS, &is_linked);
    if (is_linked && is_fixed)
        ask(context->program, GL_COMPUTE_WORK_GROUP_SIZE, size);
}

gl_kernel describe_kernel(gl_context *context, bool has_fixed_group_size)
{
    gl_kernel kernel = {0};
    kt_lock(&context->shared->lock);
    gl_object *object = find_object(context->shared, GL_PROGRAM, context->program);
    if (object && object->program.knows_group_size) {
        memcpy(kernel.group_size, object->program.group_size, sizeof kernel.group_size);
    } else if (context->program) {
        ask_group_size(context, kernel.group_size, has_fixed_group_size);
        object = find_object(context->shared, GL_PROGRAM, context->program);
    }
    if (object) {
        memcpy(object->program.group_size, kernel.group_size, sizeof kernel.group_size);
        object->program.knows_group_size = true;
    }
    kt_unlock(&context->shared->lock);
    name_program(context, kernel.name);
    return kernel;
}

const char *list_programs(gl_context *context, kt_shader_list *list)
{
    char name[LABEL_SIZE];
    kt_lock(&context->shared->lock);
    KT_EACH(program, &context->pass.programs)
        kt_shader_list_add(list, name_of(context, *program, name));
    kt_unlock(&context->shared->lock);
    return kt_shader_list_end(list, context->pass.has_other_programs);
}
