/* A wgpu-native program that knows nothing of kerntime: four submits, each a labelled pass of two dispatches. */
#include "headless.h"

#define TEXT(literal) ((WGPUStringView){literal, WGPU_STRLEN})

static const char *const source = "@group(0) @binding(0) var<storage, read_write> values: array<u32>;\n"
                                  "@compute @workgroup_size(16)\n"
                                  "fn count_up(@builtin(global_invocation_id) id: vec3u) { values[id.x] += 1u; }\n";

static void submit(const headless *webgpu, WGPUComputePipeline pipeline, WGPUBindGroup group)
{
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(webgpu->device, NULL);
    wgpuCommandEncoderPushDebugGroup(encoder, TEXT("physics"));
    WGPUComputePassEncoder pass =
        wgpuCommandEncoderBeginComputePass(encoder, &(WGPUComputePassDescriptor){.label = TEXT("integrate")});
    wgpuComputePassEncoderSetPipeline(pass, pipeline);
    wgpuComputePassEncoderSetBindGroup(pass, 0, group, 0, NULL);
    wgpuComputePassEncoderDispatchWorkgroups(pass, 4, 1, 1);
    wgpuComputePassEncoderDispatchWorkgroups(pass, 4, 1, 1);
    wgpuComputePassEncoderEnd(pass);
    wgpuComputePassEncoderRelease(pass);
    wgpuCommandEncoderPopDebugGroup(encoder);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
    wgpuQueueSubmit(webgpu->queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
}

static void on_adapter(WGPURequestAdapterStatus status, WGPUAdapter adapter, WGPUStringView message, void *webgpu,
                       void *unused)
{
    (void)status, (void)message, (void)unused;
    ((headless *)webgpu)->adapter = adapter;
}

/* wgpu passes labels on to Vulkan only in an instance with its debug flag. */
static bool find_adapter(headless *webgpu)
{
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Vulkan,
                                 .flags = WGPUInstanceFlag_Debug};
    *webgpu = (headless){.instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain})};
    wgpuInstanceRequestAdapter(webgpu->instance, NULL,
                               (WGPURequestAdapterCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                                .callback = on_adapter,
                                                                .userdata1 = webgpu});
    return webgpu->adapter;
}

int main(void)
{
    headless webgpu;
    if (!find_adapter(&webgpu) || !headless_open_device(&webgpu, NULL, 0))
        return 1;
    WGPUComputePipeline pipeline = headless_compute_pipeline(&webgpu, source);
    WGPUBuffer values = headless_buffer(&webgpu, WGPUBufferUsage_Storage, 256);
    WGPUBindGroup group = headless_bind(&webgpu, wgpuComputePipelineGetBindGroupLayout(pipeline, 0), &values, 1);
    for (int i = 0; i < 4; i++)
        submit(&webgpu, pipeline, group);
    headless_wait(&webgpu);
    wgpuBindGroupRelease(group);
    wgpuBufferRelease(values);
    wgpuComputePipelineRelease(pipeline);
    headless_close(&webgpu);
    return headless_error_count() != 0;
}
