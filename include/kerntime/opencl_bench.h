/* The benchmark harness, the study and the tuner of bench.h, on OpenCL. */
#ifndef KERNTIME_OPENCL_BENCH_H
#define KERNTIME_OPENCL_BENCH_H

#include <kerntime/bench.h>
#include <kerntime/opencl.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `queue` outlives the runner, and a null desc stands for its device. Without CL_QUEUE_PROFILING_ENABLE, times are the
 * host's. `dispatch` ends each enqueue with kt_cl_event(launch->gpu, launch->commands). */
KT_API kt_status kt_cl_runner_create(const kt_cl_desc *desc, cl_command_queue queue, kt_runner **runner);

#ifdef __cplusplus
}
#endif

#endif
