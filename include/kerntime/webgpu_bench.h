/* The benchmark harness, the study and the tuner of bench.h, on WebGPU. */
#ifndef KERNTIME_WEBGPU_BENCH_H
#define KERNTIME_WEBGPU_BENCH_H

#include <kerntime/webgpu.h>
#include <kerntime/webgpu_bench_driver.h>

/* These serve kt_wgpu_runner_create, at the end of this file. */

static inline kt_status kt_wgpu_runner_open_(kt_profiler *profiler, const void *desc, kt_wgpu **gpu)
{
#ifdef KT_DISABLE
    (void)profiler, (void)desc, (void)gpu;
    return KT_ERROR_UNSUPPORTED;
#else
    return kt_wgpu_create(profiler, (const kt_wgpu_desc *)desc, gpu);
#endif
}

static inline void *kt_wgpu_runner_create_scratch_(void *device, uint64_t size)
{
    WGPUBufferDescriptor descriptor;
    memset(&descriptor, 0, sizeof descriptor);
    descriptor.label = kt_wgpu_text_("kerntime", WGPU_STRLEN);
    descriptor.usage = WGPUBufferUsage_CopyDst;
    descriptor.size = size;
    return wgpuDeviceCreateBuffer((WGPUDevice)device, &descriptor);
}

static inline void kt_wgpu_runner_clear_(void *encoder, void *buffer, uint64_t size)
{
    wgpuCommandEncoderClearBuffer((WGPUCommandEncoder)encoder, (WGPUBuffer)buffer, 0, size);
}

static inline void kt_wgpu_runner_on_map_(WGPUMapAsyncStatus status, WGPUStringView message, void *outcome,
                                          void *unused)
{
    (void)message, (void)unused;
    __atomic_store_n((int *)outcome, status == WGPUMapAsyncStatus_Success ? 1 : -1, __ATOMIC_RELEASE);
}

static inline bool kt_wgpu_runner_wait_(void *instance, void *device, void *buffer, size_t size)
{
    if (!kt_wgpu_native_poll_ && !instance)
        return false;
    int outcome = 0;
    WGPUBufferMapCallbackInfo callback = {NULL, WGPUCallbackMode_AllowSpontaneous, kt_wgpu_runner_on_map_, &outcome,
                                          NULL};
    (void)wgpuBufferMapAsync((WGPUBuffer)buffer, WGPUMapMode_Read, 0, size, callback);
    while (!__atomic_load_n(&outcome, __ATOMIC_ACQUIRE)) {
        if (kt_wgpu_native_poll_)
            kt_wgpu_native_poll_((WGPUDevice)device, true, NULL);
        else
            wgpuInstanceProcessEvents((WGPUInstance)instance);
    }
    if (outcome > 0)
        wgpuBufferUnmap((WGPUBuffer)buffer);
    return outcome > 0;
}

/* `dispatch` gets an encoder, and ends each pass that it begins there. On a device that has timestamps only at the
 * boundaries of passes, begin them with kt_wgpu_begin_compute_pass and a label; otherwise times are the host's.
 * Outside wgpu-native the desc needs its instance. */
static inline kt_status kt_wgpu_runner_create(const kt_wgpu_desc *desc, kt_runner **runner)
{
    kt_wgpu_runner_driver driver = {sizeof driver, kt_wgpu_runner_open_, kt_wgpu_runner_create_scratch_,
                                    kt_wgpu_runner_clear_, kt_wgpu_runner_wait_};
    return kt_wgpu_runner_create_(&driver, desc, runner);
}

#endif
