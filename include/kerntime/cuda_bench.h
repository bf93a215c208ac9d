/* The benchmark harness, the study and the tuner of bench.h, on CUDA. */
#ifndef KERNTIME_CUDA_BENCH_H
#define KERNTIME_CUDA_BENCH_H

#include <kerntime/bench.h>
#include <kerntime/cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A null desc gives the defaults, and a null stream one of the runner's own. `dispatch` runs with the context current,
 * and launches on the stream that it is given. Destroy the runner before the context. */
KT_API kt_status kt_cuda_runner_create(const kt_cuda_desc *desc, struct CUstream_st *stream, kt_runner **runner);

#ifdef __cplusplus
}
#endif

#endif
