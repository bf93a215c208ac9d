/* The vertices, primitives and fragments of a pass. Its queries belong to the context while they are active, and once
 * they have ended change places with those of the slots that stand for them. */
#include "inject/opengl/recorder/recorder.h"

static const GLenum targets[KT_STATISTIC_COUNT] = {GL_VERTICES_SUBMITTED, GL_PRIMITIVES_SUBMITTED,
                                                   GL_FRAGMENT_SHADER_INVOCATIONS};

void statistics_begin(gl_context *context, const char *name)
{
    const kt_gl_driver *driver = &context->gpu->driver;
    statistics_end(context, false);
    if (!driver->has_statistics || context->has_own_statistics ||
        !kt_is_sampled(&context->sampling, kt_hash_text(name)))
        return;
    for (size_t i = 0; i < KT_STATISTIC_COUNT; i++) {
        if (!context->counters[i])
            driver->GenQueries(1, &context->counters[i]);
        driver->BeginQuery(targets[i], context->counters[i]);
    }
    context->is_counting = true;
}

/* A new block would let go of the one that has the pass's last timestamp, so at a block's end the counts are left out.
 */
void statistics_end(gl_context *context, bool is_whole)
{
    if (!context->is_counting || context->is_in_primitive)
        return;
    kt_recorder *recorder = context->gpu->recorder;
    context->is_counting = false;
    for (size_t i = 0; i < KT_STATISTIC_COUNT; i++)
        context->gpu->driver.EndQuery(targets[i]);
    if (!is_whole || !kt_recorder_has_slots(recorder, KT_STATISTIC_COUNT))
        return;
    kt_slot first = kt_recorder_use_slots(recorder, KT_STATISTIC_COUNT);
    for (uint32_t i = 0; i < KT_STATISTIC_COUNT; i++)
        context->counters[i] = kt_gl_put_statistic(context->gpu, first + i, targets[i], context->counters[i]);
    kt_recorder_add_statistics(recorder, first);
}

void statistics_yield(gl_context *context, GLenum target, GLuint name)
{
    for (size_t i = 0; i < KT_STATISTIC_COUNT; i++) {
        if (target == targets[i] || (name && name == context->counters[i]))
            statistics_end(context, false);
        if (name && name == context->counters[i]) {
            context->gpu->driver.DeleteQueries(1, &name);
            context->counters[i] = 0;
        }
        if (target == targets[i] && context->gpu->driver.has_statistics && !context->has_own_statistics) {
            context->has_own_statistics = true;
            kt_stream_note(stream_of(context), false, KT_OWN_STATISTICS_NOTE);
        }
    }
}
