#include "backend/opengl/results.h"

/* The disjoint flag */

void kt_gl_note_disjoint(kt_gl *gpu)
{
    gpu->epoch = gpu->epoch + 1 ? gpu->epoch + 1 : 1;
    gpu->was_disjoint = true;
}

void kt_gl_check_disjoint(kt_gl *gpu)
{
    GLint is_disjoint = 0;
    if (gpu->driver.is_embedded && gpu->driver.timestamp_bits)
        gpu->driver.GetIntegerv(KT_GL_GPU_DISJOINT, &is_disjoint);
    if (is_disjoint)
        kt_gl_note_disjoint(gpu);
}

bool kt_gl_was_disjoint(kt_gl *gpu)
{
    if (!gpu)
        return false;
    kt_gl_check_disjoint(gpu);
    bool was_disjoint = gpu->was_disjoint;
    gpu->was_disjoint = false;
    return was_disjoint;
}

/* Collecting */

/* With a query buffer bound, the address that a result is read to would be taken as an offset into it. */
bool kt_gl_enter(kt_gpu *base)
{
    kt_gl *gpu = kt_gl_of(base);
    if (!kt_gl_is_current(gpu))
        return false;
    gpu->uncollected = 0;
    gpu->query_buffer = 0;
    if (gpu->driver.has_query_buffers)
        gpu->driver.GetIntegerv(GL_QUERY_BUFFER_BINDING, &gpu->query_buffer);
    if (gpu->query_buffer)
        gpu->driver.BindBuffer(GL_QUERY_BUFFER, 0);
    return true;
}

void kt_gl_leave(kt_gpu *base)
{
    kt_gl *gpu = kt_gl_of(base);
    if (gpu->query_buffer)
        gpu->driver.BindBuffer(GL_QUERY_BUFFER, (GLuint)gpu->query_buffer);
}

static const kt_gl_query *query_at(const kt_segment *segment, size_t place)
{
    return &((const kt_gl_block *)segment->block->driver)->queries[place];
}

/* Queries of one target become available in order, so the last of each speaks for all. */
kt_outcome kt_gl_poll(kt_gpu *base, kt_batch *batch)
{
    kt_gl *gpu = kt_gl_of(base);
    size_t timestamps_left = 1;
    size_t statistics_left = base->profiler->is_recorder ? KT_STATISTIC_COUNT : 0;
    for (size_t i = batch->segments.count; i-- && timestamps_left + statistics_left;) {
        const kt_segment *segment = &batch->segments.items[i];
        for (size_t place = segment->end_slot; place-- > segment->first_slot;) {
            const kt_gl_query *query = query_at(segment, place);
            size_t *left = query->target ? &statistics_left : &timestamps_left;
            if (!query->epoch || !*left)
                continue;
            GLuint is_available = false;
            gpu->driver.GetQueryObjectuiv(query->name, GL_QUERY_RESULT_AVAILABLE, &is_available);
            if (!is_available)
                return KT_PENDING;
            --*left;
        }
    }
    kt_gl_check_disjoint(gpu);
    return KT_FINISHED;
}

/* A lost context calls every result available and writes none, so those stay invalid. Asking for its reset status
 * would take that news from the program. */
void kt_gl_read(kt_gpu *base, kt_batch *batch, size_t index, uint64_t *ticks)
{
    kt_gl *gpu = kt_gl_of(base);
    const kt_segment *segment = &batch->segments.items[index];
    for (size_t place = segment->first_slot; place < segment->end_slot; place++) {
        const kt_gl_query *query = query_at(segment, place);
        GLuint64 result = query->epoch ? KT_TICKS_INVALID : KT_TICKS_DROPPED;
        if (query->epoch == gpu->epoch)
            gpu->driver.GetQueryObjectui64v(query->name, GL_QUERY_RESULT, &result);
        ticks[place] = result;
    }
}
