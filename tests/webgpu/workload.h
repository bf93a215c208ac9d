/* A real device, with a kernel and a picture to keep it busy. */
#ifndef KT_TESTS_WEBGPU_WORKLOAD_H
#define KT_TESTS_WEBGPU_WORKLOAD_H

#include "headless.h"

#include <kerntime/webgpu.h>

#define ALL_CAPABILITIES (KT_WGPU_AT_PASS_BOUNDARIES | KT_WGPU_IN_ENCODERS | KT_WGPU_IN_PASSES)

typedef struct workload {
    headless webgpu;
    WGPUComputePipeline kernel;
    WGPUBuffer buffer;
    WGPUBindGroup group;
    WGPURenderPipeline painter;
    WGPURenderPassColorAttachment color;
} workload;

/* With the features of these capabilities, and no others. False, with the reason printed, if there is no such device.
 */
bool open_workload(workload *load, unsigned capabilities);
void close_workload(workload *load);

kt_wgpu_desc describe_workload(const workload *load);

WGPUCommandEncoder new_encoder(const workload *load);

/* Replaces the kernel with one from WGSL that has the same binding. */
void use_kernel(workload *load, const char *source);

/* Takes longer in proportion to the amount. */
void dispatch(const workload *load, WGPUComputePassEncoder pass, unsigned amount);

/* Likewise, in a pass that kerntime does not know of. */
void compute(const workload *load, WGPUCommandEncoder encoder, unsigned amount);

/* Finishes, submits and releases the encoder. */
void submit_encoder(const workload *load, kt_wgpu *gpu, WGPUCommandEncoder encoder);

#endif
