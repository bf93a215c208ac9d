/* The inside of a kt_cuda. */
#ifndef KT_BACKEND_CUDA_DEVICE_H
#define KT_BACKEND_CUDA_DEVICE_H

#include "backend/cuda/markers.h"
#include "backend/cuda/timeline.h"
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

/* What a recorder holds. Any number of threads may share a stream, so each has a recorder of its own on it. */
typedef struct kt_cuda_lane {
    kt_cu_stream stream;
    _Atomic uint32_t thread;
    KT_ARRAY(uint64_t) ranges; /* the open markers */
} kt_cuda_lane;

struct kt_cuda {
    kt_gpu gpu;
    kt_cuda_driver driver;
    kt_cuda_domain *domain;
    int64_t bias_ns;

    kt_cu_context context;
    unsigned long long context_id;
    int device;
    bool retains_primary_context;

    kt_mutex lanes_lock; /* held to add a lane or take one over */

    /* The collector's. */
    kt_cuda_timeline timeline;
    unsigned capture_mode;
    bool has_entered;
};

static inline kt_cuda_lane *kt_cuda_lane_of(kt_recorder *recorder)
{
    return (kt_cuda_lane *)(void *)recorder->driver;
}

/* Makes the context current and lets this thread call the driver while a graph is being captured, which would
 * otherwise spoil the capture. False if the context is gone; if true, hand *capture_mode back to kt_cuda_leave. */
bool kt_cuda_enter(const kt_cuda *cuda, unsigned *capture_mode);
void kt_cuda_leave(const kt_cuda *cuda, unsigned capture_mode);

#endif
