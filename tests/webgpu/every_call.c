/* Makes every call of kerntime/webgpu.h, in C that is also C++. It is compiled and linked, never run. */
#include <kerntime/webgpu.h>

static kt_wgpu_desc desc;
static WGPUCommandEncoder encoder;
static WGPURenderPassDescriptor descriptor;

int main(void)
{
    kt_wgpu *gpu;
    WGPUFeatureName features[KT_WGPU_FEATURE_LIMIT];
    if (kt_wgpu_features(desc.adapter, features) || kt_wgpu_create(NULL, &desc, &gpu) || kt_wgpu_capabilities(gpu))
        return 1;
    KT_WGPU_SCOPE(gpu, encoder, "block") {
        kt_scope parent;
        WGPUComputePassEncoder computing = kt_wgpu_begin_compute_pass(gpu, encoder, NULL, "compute", &parent);
        kt_wgpu_end(gpu, computing, kt_wgpu_begin_in(gpu, computing, parent, "child"));
        kt_wgpu_end_compute_pass(gpu, computing);
        WGPURenderPassEncoder rendering = kt_wgpu_begin_render_pass(gpu, encoder, &descriptor, "render", NULL);
        kt_wgpu_end(gpu, rendering, kt_wgpu_begin_static(gpu, rendering, "static"));
        kt_wgpu_end_render_pass(gpu, rendering);
    }
    WGPUCommandBuffer commands = kt_wgpu_finish(gpu, encoder, NULL);
    kt_wgpu_submit(gpu, NULL, 1, &commands);
    kt_wgpu_resolve(gpu);
    kt_wgpu_forget(gpu, encoder);
    kt_wgpu_destroy(gpu);
    return 0;
}
