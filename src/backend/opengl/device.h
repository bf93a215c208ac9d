/* One GL context as the core sees it: a queue whose work runs as it is recorded, and blocks of timestamp queries. */
#ifndef KT_BACKEND_OPENGL_DEVICE_H
#define KT_BACKEND_OPENGL_DEVICE_H

#include "backend/opengl/driver.h"
#include "core/profiler.h"

#define KT_GL_BLOCK_SLOTS 256
#define KT_GL_SUBMITS_KEPT 256

/* How the recorder knows the debug groups that scopes push, in any copy or version of the library. */
#define KT_GL_MARKER_SOURCE GL_DEBUG_SOURCE_THIRD_PARTY
#define KT_GL_MARKER_ID 0x6b74696dU /* "ktim" */

#define KT_GL_SLOT_UNSUPPORTED KT_SLOT_REASON(0)
#define KT_GL_SLOT_DISJOINT KT_SLOT_REASON(1)

typedef struct kt_gl_query {
    GLuint name;
    uint32_t epoch; /* the device's when it was last written; 0 if it has not been */
    GLenum target;  /* of the statistic that it counts; 0 for a timestamp. GL never lets a query change that */
} kt_gl_query;

typedef struct kt_gl_block {
    kt_gl_query queries[KT_GL_BLOCK_SLOTS];
    GLuint lowest_name, highest_name;
    struct kt_gl_block *next;
} kt_gl_block;

/* A call that makes the driver send what it holds to the GPU: a flush, a swap or a wait. */
typedef struct kt_gl_submit {
    int64_t start_ns;
    uint32_t link;
} kt_gl_submit;

/* GL lets one thread at a time use a context, and that guards all that changes here. */
struct kt_gl {
    kt_gpu base;
    kt_gl_driver driver;
    kt_queue *queue;
    kt_recorder *recorder;
    void *context;   /* null if the driver cannot tell which is current */
    uint32_t thread; /* that made it, which then stands in for the context */
    kt_gl_block *blocks;

    uint32_t epoch;       /* from 1; timestamps from an earlier one are spoiled, since the timer has been disjoint */
    bool was_disjoint;    /* and the program has not been told */
    GLint query_buffer;   /* the program's, while the core collects */
    uint32_t uncollected; /* timestamps written since the last collection */

    kt_gl_submit submits[KT_GL_SUBMITS_KEPT]; /* the latest that the recorder has seen, in a ring */
    size_t submit_count;
};

static inline kt_gl *kt_gl_of(kt_gpu *base)
{
    return (kt_gl *)base;
}

static inline bool kt_gl_is_current(const kt_gl *gpu)
{
    return gpu->context ? gpu->driver.get_current_context() == gpu->context : kt_thread_id() == gpu->thread;
}

/* Has a slot that has just been reserved stand for a query of the caller's, which has ended. Returns one for the same
 * target that the caller may use in its place, or 0. With no target, the slot gets a new query for timestamps. */
GLuint kt_gl_put_statistic(kt_gl *gpu, kt_slot slot, GLenum target, GLuint name);

/* Writes the timestamp of a slot that has just been reserved. Does nothing if the slot is a reason. */
static inline void kt_gl_write_timestamp(kt_gl *gpu, kt_slot slot)
{
    if (!kt_slot_is_timed(slot))
        return;
    kt_gl_query *query = &((kt_gl_block *)gpu->recorder->block->driver)->queries[kt_slot_place(slot)];
    if (KT_UNLIKELY(query->target))
        kt_gl_put_statistic(gpu, slot, 0, 0);
    query->epoch = gpu->epoch;
    gpu->uncollected++;
    gpu->driver.QueryCounter(query->name, GL_TIMESTAMP);
    /* llvmpipe stamps each tile as it comes to it, so two timestamps in one scene time only the last tile. */
    if (KT_UNLIKELY(gpu->driver.is_software))
        gpu->driver.Flush();
}

/* Only the context's thread can collect, so a program that never polls would otherwise run out of queries. */
static inline void kt_gl_collect_if_due(kt_gl *gpu)
{
    if (KT_UNLIKELY(gpu->uncollected >= 16 * KT_GL_BLOCK_SLOTS))
        kt_gpu_collect(&gpu->base);
}

static inline void kt_gl_note_submit(kt_gl *gpu, kt_gl_submit submit)
{
    gpu->submits[gpu->submit_count++ % KT_GL_SUBMITS_KEPT] = submit;
}

/* The program is about to use a query name that it chose itself, as compatibility profiles allow. If that name is
 * one of ours, it is given up, with any timestamp that it holds. */
void kt_gl_yield_query(kt_gl *gpu, GLuint name);

#endif
