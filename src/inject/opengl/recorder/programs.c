/* Programs: their names, their lives and their first use. */
#include "inject/opengl/recorder/recorder.h"

#include "base/os/format.h"

/* Needs the lock. */
static const char *name_of(const gl_context *context, GLuint name, char text[LABEL_SIZE])
{
    gl_object *object = find_object(context->shared, GL_PROGRAM, name);
    if (object && object->label)
        return object->label;
    char *plain = object ? object->program.plain_name : text;
    if (!object || !*plain)
        kt_format(plain, sizeof object->program.plain_name, name ? "program %u" : "no program", name);
    return plain;
}

const char *name_program(const gl_context *context, GLuint program, char name[LABEL_SIZE])
{
    char plain[LABEL_SIZE];
    gl_program_names all = program == PIPELINE_PROGRAMS ? context->pipeline->drawing : (gl_program_names){{program}, 1};
    size_t size = 0;
    *name = '\0';
    kt_lock(&context->shared->lock);
    for (size_t i = 0; i < all.count && size < LABEL_SIZE; i++)
        size += kt_format(name + size, LABEL_SIZE - size, i ? " + %s" : "%s", name_of(context, all.items[i], plain));
    kt_unlock(&context->shared->lock);
    return name;
}

/* Lives */

static void set_separable(gl_context *context, GLuint name)
{
    kt_lock(&context->shared->lock);
    gl_object *object = get_object(context->shared, GL_PROGRAM, name);
    if (object)
        object->program.is_separable = true;
    kt_unlock(&context->shared->lock);
}

void programs_linked(gl_context *context, const gl_call *call)
{
    gl_shared *shared = context->shared;
    GLuint name = (GLuint)(call->role == ROLE_LINK ? call->arguments[0] : call->result);
    if (!name)
        return;
    kt_lock(&shared->lock);
    gl_object *object = find_object(shared, GL_PROGRAM, name);
    gl_program program = {.is_separable = object && object->program.is_separable};
    kt_unlock(&shared->lock);
    sources_read(context, call, &program);
    kt_lock(&shared->lock);
    object = get_object(shared, GL_PROGRAM, name);
    if (object) {
        program.holder_count = object->program.holder_count;
        object->program = program;
    }
    kt_unlock(&shared->lock);
    context->drawn_program = 0;
}

/* Needs the lock. One that is in use lives on until another is. */
static void delete_if_free(gl_context *context, const gl_object *object)
{
    bool is_in_use = object->name == context->used_program || object->program.holder_count;
    KT_EACH(listed, &context->pass.programs)
        is_in_use |= *listed == object->name && context->is_in_run;
    if (!is_in_use)
        delete_object(context->shared, GL_PROGRAM, object->name);
}

static void delete_program(gl_context *context, GLuint name)
{
    kt_lock(&context->shared->lock);
    gl_object *object = find_object(context->shared, GL_PROGRAM, name);
    if (object) {
        object->program.is_deleted = true;
        delete_if_free(context, object);
    }
    kt_unlock(&context->shared->lock);
}

bool programs_hold(gl_context *context, GLuint name, GLbitfield stage_bit)
{
    kt_lock(&context->shared->lock);
    gl_object *object = find_object(context->shared, GL_PROGRAM, name);
    bool has_stage = object && (!object->program.stage_bits || object->program.stage_bits & stage_bit);
    if (has_stage)
        object->program.holder_count++;
    kt_unlock(&context->shared->lock);
    return has_stage;
}

void programs_release(gl_context *context, GLuint name)
{
    kt_lock(&context->shared->lock);
    gl_object *object = find_object(context->shared, GL_PROGRAM, name);
    if (object && !--object->program.holder_count && object->program.is_deleted)
        delete_if_free(context, object);
    kt_unlock(&context->shared->lock);
}

void programs_follow(gl_context *context, const gl_call *call)
{
    const uint64_t *arguments = call->arguments;
    if (call->role == ROLE_BIND_PIPELINE)
        pipelines_bind(context, (GLuint)arguments[0]);
    else if (call->role == ROLE_USE_STAGES)
        pipelines_use_stages(context, (GLuint)arguments[0], (GLbitfield)arguments[1], (GLuint)arguments[2]);
    else if (call->role == ROLE_DELETE_PIPELINES)
        pipelines_delete(context, (GLsizei)arguments[0], pointer_argument(call, 1));
    else if (call->role == ROLE_DELETE_PROGRAM)
        delete_program(context, (GLuint)arguments[0]);
    else if (call->role == ROLE_SET_PROGRAM && arguments[1] == GL_PROGRAM_SEPARABLE && arguments[2])
        set_separable(context, (GLuint)arguments[0]);
    else if (call->role == ROLE_SHADER_BINARY)
        sources_keep_binary(context, call);
}

/* Use */

/* Needs the lock. */
static inline void use(gl_context *context, GLuint program)
{
    char name[LABEL_SIZE];
    gl_object *object = find_object(context->shared, GL_PROGRAM, program);
    if (!object)
        return;
    context->is_first_use |= !object->program.is_used;
    object->program.is_used = true;
    KT_EACH(stage, &object->program.stages)
        kt_keep_shader_use(&context->shared->shaders, stream_of(context), name_of(context, program, name),
                           stage->ending, stage->code);
}

void programs_use(gl_context *context, GLuint program)
{
    if (program == context->drawn_program)
        return;
    context->drawn_program = program;
    kt_lock(&context->shared->lock);
    if (program != PIPELINE_PROGRAMS)
        use(context, program);
    else
        KT_EACH(name, &context->pipeline->drawing)
            use(context, *name);
    kt_unlock(&context->shared->lock);
}

/* Asking a program with no compute stage for its group size is an error, but the very one that its dispatch gives. */
static void ask_group_size(gl_context *context, GLint size[3], bool is_fixed)
{
    pipelines_use_program(context, (GLuint)ask_integer(context, GL_CURRENT_PROGRAM)); /* glUseProgram may have failed */
    PFNGLGETPROGRAMIVPROC ask = CALL(context, PFNGLGETPROGRAMIVPROC, "glGetProgramiv");
    GLint is_linked = 0;
    if (context->compute_program)
        ask(context->compute_program, GL_LINK_STATUS, &is_linked);
    if (is_linked && is_fixed)
        ask(context->compute_program, GL_COMPUTE_WORK_GROUP_SIZE, size);
}

gl_kernel describe_kernel(gl_context *context, bool has_fixed_group_size)
{
    gl_kernel kernel = {0};
    kt_lock(&context->shared->lock);
    gl_object *object = find_object(context->shared, GL_PROGRAM, context->compute_program);
    if (object && object->program.knows_group_size) {
        memcpy(kernel.group_size, object->program.group_size, sizeof kernel.group_size);
    } else if (context->compute_program) {
        ask_group_size(context, kernel.group_size, has_fixed_group_size);
        object = find_object(context->shared, GL_PROGRAM, context->compute_program);
    }
    if (object) {
        memcpy(object->program.group_size, kernel.group_size, sizeof kernel.group_size);
        object->program.knows_group_size = true;
    }
    kt_unlock(&context->shared->lock);
    name_program(context, context->compute_program, kernel.name);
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
