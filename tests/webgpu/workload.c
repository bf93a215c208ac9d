#include "workload.h"

/* Its run time follows the number of workgroups on a GPU too, since only the first works, and does so that often. */
static const char kernel_source[] =
    "@group(0) @binding(0) var<storage, read_write> state: u32;\n"
    "@compute @workgroup_size(1)\n"
    "fn churn(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {\n"
    "    if (id.x > 0u) { return; }\n"
    "    var x = state;\n"
    "    for (var i = 0u; i < count.x * 20u; i++) { x = (x ^ (x >> 7u)) * 747796405u + i; }\n"
    "    state = x;\n"
    "}\n";

static const char painter_source[] = "@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {\n"
                                     "    return vec4f(f32(i & 1u) * 4 - 1, f32(i >> 1u) * 4 - 1, 0, 1);\n"
                                     "}\n"
                                     "@fragment fn shade() -> @location(0) vec4f { return vec4f(1); }\n";

/* From wgpu.h, so that the numbers that the shim has for the extensions are checked. */
static size_t list_features(unsigned capabilities, WGPUFeatureName *features)
{
    size_t count = 0;
    if (capabilities & KT_WGPU_AT_PASS_BOUNDARIES)
        features[count++] = WGPUFeatureName_TimestampQuery;
    if (capabilities & KT_WGPU_IN_ENCODERS)
        features[count++] = (WGPUFeatureName)WGPUNativeFeature_TimestampQueryInsideEncoders;
    if (capabilities & KT_WGPU_IN_PASSES)
        features[count++] = (WGPUFeatureName)WGPUNativeFeature_TimestampQueryInsidePasses;
    return count;
}

static void make_kernel(workload *load, const char *source)
{
    load->kernel = headless_compute_pipeline(&load->webgpu, source);
    load->group =
        headless_bind(&load->webgpu, wgpuComputePipelineGetBindGroupLayout(load->kernel, 0), &load->buffer, 1);
}

void use_kernel(workload *load, const char *source)
{
    wgpuBindGroupRelease(load->group);
    wgpuComputePipelineRelease(load->kernel);
    make_kernel(load, source);
}

bool open_workload(workload *load, unsigned capabilities)
{
    /* Keeps the Vulkan driver loaded: once it is unloaded, what Mesa holds in its globals looks like a leak. */
    static headless keeper;
    if (!keeper.adapter && !headless_find_adapter(&keeper))
        return false;

    headless *webgpu = &load->webgpu;
    WGPUFeatureName features[KT_WGPU_FEATURE_LIMIT];
    if (!headless_find_adapter(webgpu) ||
        !headless_open_device(webgpu, features, list_features(capabilities, features))) {
        headless_close(webgpu);
        return false;
    }
    load->buffer = headless_buffer(webgpu, WGPUBufferUsage_Storage, sizeof(uint32_t));
    make_kernel(load, kernel_source);
    load->painter = headless_render_pipeline(webgpu, painter_source);
    load->color = (WGPURenderPassColorAttachment){.view = headless_target(webgpu, 64, 64),
                                                  .depthSlice = WGPU_DEPTH_SLICE_UNDEFINED,
                                                  .loadOp = WGPULoadOp_Clear,
                                                  .storeOp = WGPUStoreOp_Store};
    return true;
}

void close_workload(workload *load)
{
    headless_wait(&load->webgpu);
    wgpuTextureViewRelease(load->color.view);
    wgpuRenderPipelineRelease(load->painter);
    wgpuBindGroupRelease(load->group);
    wgpuBufferRelease(load->buffer);
    wgpuComputePipelineRelease(load->kernel);
    headless_close(&load->webgpu);
}

kt_wgpu_desc describe_workload(const workload *load)
{
    const headless *webgpu = &load->webgpu;
    return KT_DESC(kt_wgpu_desc, .instance = webgpu->instance, .adapter = webgpu->adapter, .device = webgpu->device);
}

WGPUCommandEncoder new_encoder(const workload *load)
{
    return wgpuDeviceCreateCommandEncoder(load->webgpu.device, NULL);
}

void dispatch(const workload *load, WGPUComputePassEncoder pass, unsigned amount)
{
    wgpuComputePassEncoderSetPipeline(pass, load->kernel);
    wgpuComputePassEncoderSetBindGroup(pass, 0, load->group, 0, NULL);
    wgpuComputePassEncoderDispatchWorkgroups(pass, amount, 1, 1);
}

void compute(const workload *load, WGPUCommandEncoder encoder, unsigned amount)
{
    WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, NULL);
    dispatch(load, pass, amount);
    wgpuComputePassEncoderEnd(pass);
    wgpuComputePassEncoderRelease(pass);
}

void submit_encoder(const workload *load, kt_wgpu *gpu, WGPUCommandEncoder encoder)
{
    WGPUCommandBuffer commands = kt_wgpu_finish(gpu, encoder, NULL);
    wgpuCommandEncoderRelease(encoder);
    kt_wgpu_submit(gpu, load->webgpu.queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
}
