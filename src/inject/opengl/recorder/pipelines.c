/* Which programs a draw or a dispatch would run: the one that is in use, or else those of the bound pipeline. That is
 * worked out as the state changes, so that a draw only has to read it. */
#include "inject/opengl/recorder/recorder.h"

#define COMPUTE_STAGE (STAGE_LIMIT - 1)

static gl_pipeline *pipeline_at(uint64_t value)
{
    return (gl_pipeline *)(uintptr_t)value;
}

/* Null for 0, or when memory runs out. */
static gl_pipeline *get_pipeline(gl_context *context, GLuint name)
{
    return state_of_object(&context->pipelines, name, sizeof(gl_pipeline));
}

void pipelines_use_program(gl_context *context, GLuint program)
{
    if (program == PIPELINE_PROGRAMS) /* the program's -1, which the driver refuses */
        return;
    const gl_pipeline *pipeline = program ? NULL : context->pipeline;
    context->used_program = program;
    context->draw_program = pipeline ? PIPELINE_PROGRAMS : program;
    context->compute_program = pipeline ? pipeline->programs[COMPUTE_STAGE] : program;
}

static void follow_change(gl_context *context)
{
    pipelines_use_program(context, context->used_program);
    context->drawn_program = context->pass.latest_program = 0;
}

void pipelines_bind(gl_context *context, GLuint name)
{
    context->pipeline = get_pipeline(context, name);
    follow_change(context);
}

static void set_stages(gl_context *context, gl_pipeline *pipeline, GLbitfield bits, GLuint program)
{
    for (size_t stage = 0; pipeline && stage < STAGE_LIMIT; stage++) {
        if (!(bits & gl_stage_kinds[stage].bit))
            continue;
        GLuint former = pipeline->programs[stage];
        pipeline->programs[stage] = program && programs_hold(context, program, gl_stage_kinds[stage].bit) ? program : 0;
        if (former)
            programs_release(context, former);
    }
}

static gl_program_names list_drawing(const gl_pipeline *pipeline)
{
    gl_program_names names = {0};
    for (size_t stage = 0; stage < COMPUTE_STAGE; stage++) {
        GLuint next = pipeline->programs[stage];
        if (next && (!names.count || next != *kt_array_last(&names)))
            names.items[names.count++] = next;
    }
    return names;
}

void pipelines_use_stages(gl_context *context, GLuint name, GLbitfield bits, GLuint program)
{
    gl_pipeline *pipeline = get_pipeline(context, name);
    if (!pipeline)
        return;
    set_stages(context, pipeline, bits, program);
    pipeline->drawing = list_drawing(pipeline);
    follow_change(context);
}

void pipelines_delete(gl_context *context, GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; names && i < count; i++) {
        gl_pipeline *pipeline = pipeline_at(kt_map_take(&context->pipelines, names[i]));
        if (pipeline == context->pipeline)
            pipelines_bind(context, 0);
        set_stages(context, pipeline, GL_ALL_SHADER_BITS, 0);
        kt_free(NULL, pipeline);
    }
}

void pipelines_free(gl_context *context)
{
    for (size_t i = 0; i < context->pipelines.capacity; i++)
        kt_free(NULL, pipeline_at(context->pipelines.entries[i].value));
    kt_map_free(&context->pipelines);
}
