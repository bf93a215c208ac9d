/* The benchmark harness, the study and the tuner of bench.h, on WebGPU. */
#ifndef KERNTIME_WEBGPU_BENCH_H
#define KERNTIME_WEBGPU_BENCH_H

#include <kerntime/bench.h>
#include <kerntime/webgpu.h>

/* `dispatch` gets an encoder, and ends each pass that it begins there. On a device that has timestamps only at the
 * boundaries of passes, begin them with kt_wgpu_begin_compute_pass and a label; otherwise times are the host's.
 * Outside wgpu-native the desc needs its instance. */
static inline kt_status kt_wgpu_runner_create(const kt_wgpu_desc *desc, kt_runner **runner)
{
    kt_wgpu_description_ description;
    return kt_wgpu_runner_create_(kt_wgpu_describe_(desc, &description), runner);
}

#endif
