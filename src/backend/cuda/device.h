/* The inside of a kt_cuda. */
#ifndef KT_BACKEND_CUDA_DEVICE_H
#define KT_BACKEND_CUDA_DEVICE_H

#include "backend/cuda/markers.h"
#include "backend/cuda/timeline.h"
#include "base/map.h"
#include "core/profiler.h"

#include <kerntime/cuda.h>

#define KT_CUDA_BLOCK_SLOTS 128

/* Entries of kt_backend.reasons. */
enum {
    KT_CUDA_CAPTURING,
    KT_CUDA_REFUSED,
    KT_CUDA_OTHER_STREAM,
    KT_CUDA_LOST,
};

/* What a kt_block holds. An event keeps its last time when the driver refuses to record it, so that is noted. */
typedef struct kt_cuda_events {
    kt_cu_event events[KT_CUDA_BLOCK_SLOTS];
    uint64_t ticks[KT_CUDA_BLOCK_SLOTS]; /* 0 once it is recorded, until it is placed; or KT_TICKS_DROPPED */
} kt_cuda_events;

struct kt_cuda {
    kt_gpu gpu;
    kt_cuda_driver driver;
    kt_cuda_domain *domain;

    kt_mutex bias_lock;
    bool may_measure_bias;
    int64_t bias_ns;

    kt_cu_context context;
    unsigned long long context_id;
    int device;
    bool retains_primary_context;

    kt_mutex lanes_lock;           /* for the three below */
    KT_ARRAY(kt_recorder *) lanes; /* oldest first */
    uint64_t crowded_count;        /* of lanes that were added when there were many */
    kt_map named_streams;          /* the ids of those with a track of their own */

    /* The collector's. */
    kt_cuda_timeline timeline;
    unsigned capture_mode;
    bool has_entered;
};

static inline kt_cuda *kt_cuda_of(kt_gpu *gpu)
{
    return (kt_cuda *)gpu;
}

/* A context that was reset keeps its handle, but its events are freed, so this comes before each use of one. */
static inline bool kt_cuda_is_alive(const kt_cuda *cuda)
{
    unsigned long long id;
    return cuda->driver.get_context_id(cuda->context, &id) == KT_CU_SUCCESS && id == cuda->context_id;
}

/* Makes the context current and lets this thread call the driver while a graph is being captured, which would
 * otherwise spoil the capture. False if the context is gone; if true, hand *capture_mode back to kt_cuda_leave. */
bool kt_cuda_enter(const kt_cuda *cuda, unsigned *capture_mode);
void kt_cuda_leave(const kt_cuda *cuda, unsigned capture_mode);

/* results.c: kt_backend.poll and kt_backend.read. */
kt_outcome kt_cuda_poll(kt_gpu *gpu, kt_batch *batch);
void kt_cuda_read(kt_gpu *gpu, kt_batch *batch, size_t index, uint64_t *ticks);

#endif
