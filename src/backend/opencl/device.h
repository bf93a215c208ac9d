/* One OpenCL device as the core sees it. Each command queue has a recorder; a scope is the hull of the commands inside
 * it; and a command takes two slots, for its start and its end. */
#ifndef KT_BACKEND_OPENCL_DEVICE_H
#define KT_BACKEND_OPENCL_DEVICE_H

#include "backend/opencl/command.h"
#include "core/profiler.h"

#define KT_CL_BLOCK_SLOTS 512

#define KT_CL_SLOT_NO_PROFILING KT_SLOT_REASON(0)
#define KT_CL_SLOT_FOREIGN_QUEUE KT_SLOT_REASON(1)

/* The key of a recorder whose queue is gone, until its work has been collected. No handle has this value. */
#define KT_CL_FORGOTTEN 1

/* The command of slots 2i and 2i + 1 has place i. Both of its entries are zero once it has been released. */
typedef struct kt_cl_block {
    cl_event events[KT_CL_BLOCK_SLOTS / 2];
    kt_cl_command samples[KT_CL_BLOCK_SLOTS / 2]; /* apart, since most commands never touch theirs */
} kt_cl_block;

/* In kt_recorder.driver. */
typedef struct kt_cl_queue {
    kt_slot slot;       /* for its scopes: KT_SLOT_HULL, or why they cannot be timed */
    kt_cl_command next; /* kt_cl_event lends its event out, and the next call on the queue takes it in */

    /* Reading the host's clock around every enqueue would double the cost of a scope, so after each collection only
     * a few commands are sampled. A time that was not taken is 0. */
    uint32_t sample_count;
    uint32_t sampled_collection;          /* the latest that has had its samples */
    int64_t begun_ns, outermost_begun_ns; /* no later than the innermost and the outermost open scope began */
} kt_cl_queue;

struct kt_cl {
    kt_gpu base;
    kt_cl_driver driver;
    cl_device_id device;
    kt_cl_calibrator calibrator;
    kt_mutex queues_lock; /* for adding and removing recorders */
    uint32_t queue_count;
    atomic_bool has_forgotten;
    _Atomic uint32_t collection; /* changes with each */
};

static inline kt_cl_queue *kt_cl_queue_of(kt_recorder *recorder)
{
    return (kt_cl_queue *)(void *)recorder->driver;
}

/* The queue's recorder, added if it is new, with its `slot` up to date. Null if it cannot have one, which is counted.
 */
kt_recorder *kt_cl_examine_queue(kt_cl *gpu, cl_command_queue queue);

#endif
