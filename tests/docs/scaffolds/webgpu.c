#include "headless.h"

int main(void)
{
    headless webgpu;
    WGPUFeatureName wanted[KT_WGPU_FEATURE_LIMIT];
    if (!headless_find_adapter(&webgpu))
        return 1;
    size_t wanted_count = kt_wgpu_features(webgpu.adapter, wanted);
    if (!headless_open_device(&webgpu, wanted, wanted_count))
        return 1;
    WGPUInstance instance = webgpu.instance;
    WGPUAdapter adapter = webgpu.adapter;
    WGPUDevice device = webgpu.device;
    WGPUQueue queue = webgpu.queue;
    WGPUComputePipeline pipeline = headless_compute_pipeline(&webgpu, "@compute @workgroup_size(1) fn idle() {}");
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, NULL);
    kt_profiler *profiler;
    if (kt_profiler_create(NULL, &profiler) != KT_OK)
        return 1;

    /* The page's code goes here. */

    headless_wait(&webgpu);
    kt_profiler_destroy(profiler);
    headless_close(&webgpu);
    return headless_error_count() > 0;
}
