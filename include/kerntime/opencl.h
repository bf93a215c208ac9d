/* GPU scopes on OpenCL 1.2 and later, on in-order and out-of-order queues made with CL_QUEUE_PROFILING_ENABLE.
 *
 *     kt_cl_create(profiler, &KT_DESC(kt_cl_desc, .device = device), &gpu);
 *     {
 *         KT_CL_SCOPE_GUARD(gpu, queue, "blur");
 *         clEnqueueNDRangeKernel(queue, blur, 2, NULL, size, NULL, 0, NULL, kt_cl_event(gpu, queue));
 *     }
 *
 * A scope runs from the first start to the last end of the commands whose events it is given. kerntime enqueues
 * nothing and flushes nothing. One thread at a time may use these calls on one queue. A null gpu does nothing. */
#ifndef KERNTIME_OPENCL_H
#define KERNTIME_OPENCL_H

#include <kerntime/kerntime.h>

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kt_cl kt_cl;

typedef void (*kt_cl_function)(void);

typedef struct kt_cl_desc {
    size_t size;
    cl_device_id device; /* required */
    /* Finds a function such as "clRetainEvent", for a program with a loader of its own; default libOpenCL.so.1. */
    kt_cl_function (*get_function)(const char *name);
} kt_cl_desc;

/* Serves every queue of the device, in any context. */
KT_API kt_status kt_cl_create(kt_profiler *profiler, const kt_cl_desc *desc, kt_cl **gpu);

/* Collects what has finished, counts the rest as dropped, and releases every event that it holds. */
KT_API void kt_cl_destroy(kt_cl *gpu);

/* Begins a scope inside the one that is open on the queue. The label is copied. */
KT_API kt_scope kt_cl_begin(kt_cl *gpu, cl_command_queue queue, const char *label);

/* Likewise, for a label that never changes, as with kt_begin_static. */
KT_API kt_scope kt_cl_begin_static(kt_cl *gpu, cl_command_queue queue, const char *label);

/* Likewise, inside any open GPU scope of the profiler. A null parent makes a root. */
KT_API kt_scope kt_cl_begin_in(kt_cl *gpu, cl_command_queue queue, kt_scope parent, const char *label);

KT_API void kt_cl_end(kt_cl *gpu, cl_command_queue queue, kt_scope scope);

/* The last argument for the next enqueue on the queue, which then counts towards the scopes open there. The event is
 * kerntime's. Null when no scope wants it, which every enqueue accepts. */
KT_API cl_event *kt_cl_event(kt_cl *gpu, cl_command_queue queue);

/* Likewise for an event that the program keeps, of a command that it enqueued there since the innermost open scope
 * began. kerntime takes a reference of its own. */
KT_API void kt_cl_add_event(kt_cl *gpu, cl_command_queue queue, cl_event event);

/* Forgets a queue that is being released, so that its share of the profiler's buffer is used again. Its scopes still
 * get their times. Only a program that makes thousands of queues needs this. */
KT_API void kt_cl_forget(kt_cl *gpu, cl_command_queue queue);

/* As KT_SCOPE_GUARD and KT_SCOPE: to the end of the enclosing block, and around the next statement. */
#define KT_CL_SCOPE_GUARD(gpu, queue, label) KT_GUARD_OF_(kt_cl, gpu, queue, KT_SITED_(label))
#define KT_CL_SCOPE(gpu, queue, label) KT_BLOCK_OF_(kt_cl, gpu, queue, KT_SITED_(label))

/* The rest of this file serves the macros. */

KT_API kt_scope kt_cl_begin_at_(kt_cl *gpu, cl_command_queue queue, const char *label, const char *file, int line);
KT_API kt_scope kt_cl_begin_static_at_(kt_cl *gpu, cl_command_queue queue, const char *label, const char *file,
                                       int line);
KT_API kt_scope kt_cl_begin_in_at_(kt_cl *gpu, cl_command_queue queue, kt_scope parent, const char *label,
                                   const char *file, int line);

#define kt_cl_begin(...) kt_cl_begin_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_cl_begin_static(...) kt_cl_begin_static_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_cl_begin_in(...) kt_cl_begin_in_at_(__VA_ARGS__, __FILE__, __LINE__)

typedef struct kt_cl_block_ {
    kt_cl *gpu;
    cl_command_queue queue;
    kt_scope scope;
} kt_cl_block_;

static inline kt_cl_block_ kt_cl_begin_block_(kt_cl *gpu, cl_command_queue queue, const char *label)
{
    kt_cl_block_ block = {gpu, queue, (kt_cl_begin_static)(gpu, queue, label)};
    return block;
}

static inline void kt_cl_end_block_(const kt_cl_block_ *block)
{
    kt_cl_end(block->gpu, block->queue, block->scope);
}

#ifdef __cplusplus
}
#endif

#ifdef KT_DISABLE
#define kt_cl_create(profiler, desc, gpu) KT_NO_RESULT_(kt_cl_create(profiler, desc, gpu), KT_OK, gpu)
#define kt_cl_destroy(...) KT_UNUSED_(kt_cl_destroy(__VA_ARGS__))
#define kt_cl_begin_at_(...) KT_NO_SCOPE_(kt_cl_begin_at_(__VA_ARGS__))
#define kt_cl_begin_static_at_(...) KT_NO_SCOPE_(kt_cl_begin_static_at_(__VA_ARGS__))
#define kt_cl_begin_in_at_(...) KT_NO_SCOPE_(kt_cl_begin_in_at_(__VA_ARGS__))
#define kt_cl_end(...) KT_UNUSED_(kt_cl_end(__VA_ARGS__))
#define kt_cl_event(...) (KT_UNUSED_(kt_cl_event(__VA_ARGS__)), (cl_event *)NULL)
#define kt_cl_add_event(...) KT_UNUSED_(kt_cl_add_event(__VA_ARGS__))
#define kt_cl_forget(...) KT_UNUSED_(kt_cl_forget(__VA_ARGS__))
#endif

#endif
