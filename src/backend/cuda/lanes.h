/* Any number of threads may share a stream, so each has a recorder of its own on it: a lane. */
#ifndef KT_BACKEND_CUDA_LANES_H
#define KT_BACKEND_CUDA_LANES_H

#include "backend/cuda/device.h"

/* What a recorder holds. */
typedef struct kt_cuda_lane {
    kt_cu_stream stream;
    _Atomic uint32_t thread;   /* 0 once it is removed */
    KT_ARRAY(uint64_t) ranges; /* the open markers */
} kt_cuda_lane;

static inline kt_cuda_lane *kt_cuda_lane_of(kt_recorder *recorder)
{
    return (kt_cuda_lane *)(void *)recorder->driver;
}

/* Thread ids have 22 bits, and no two streams share the low 42 of their addresses. */
static inline uint64_t kt_cuda_lane_key(kt_cu_stream stream, uint32_t thread)
{
    return (uintptr_t)stream ^ (uint64_t)thread << 42;
}

kt_recorder *kt_cuda_add_lane(kt_cuda *cuda, kt_cu_stream stream);

/* This thread's. Null if there is no memory for one, which has been counted. */
static inline kt_recorder *kt_cuda_find_lane(kt_cuda *cuda, kt_cu_stream stream)
{
    kt_recorder *recorder = kt_gpu_find_recorder(&cuda->gpu, kt_cuda_lane_key(stream, kt_thread_id()));
    return KT_LIKELY(recorder) ? recorder : kt_cuda_add_lane(cuda, stream);
}

/* Gives up every open scope. */
void kt_cuda_close_lanes(kt_cuda *cuda);

#endif
