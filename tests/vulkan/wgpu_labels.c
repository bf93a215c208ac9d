/* An unchanged wgpu-native program with a debug group, a labelled pass of each kind and a labelled buffer. */
#include "headless.h"

#define TEXT(literal) ((WGPUStringView){literal, WGPU_STRLEN})

static void record(const headless *webgpu, WGPUCommandEncoder encoder)
{
    WGPUComputePipeline kernel = headless_compute_pipeline(webgpu, "@compute @workgroup_size(16, 2) fn idle() {}");
    WGPUBuffer counts = wgpuDeviceCreateBuffer(
        webgpu->device,
        &(WGPUBufferDescriptor){.label = TEXT("counts"), .usage = WGPUBufferUsage_CopyDst, .size = 256});
    WGPURenderPassColorAttachment color = {.view = headless_target(webgpu, 32, 32),
                                           .depthSlice = WGPU_DEPTH_SLICE_UNDEFINED,
                                           .loadOp = WGPULoadOp_Clear,
                                           .storeOp = WGPUStoreOp_Store};
    wgpuCommandEncoderPushDebugGroup(encoder, TEXT("frame"));
    wgpuCommandEncoderClearBuffer(encoder, counts, 0, 256);
    WGPUComputePassEncoder compute =
        wgpuCommandEncoderBeginComputePass(encoder, &(WGPUComputePassDescriptor){.label = TEXT("cull")});
    wgpuComputePassEncoderSetPipeline(compute, kernel);
    wgpuComputePassEncoderDispatchWorkgroups(compute, 3, 1, 1);
    wgpuComputePassEncoderEnd(compute);
    wgpuComputePassEncoderRelease(compute);
    WGPURenderPassEncoder render = wgpuCommandEncoderBeginRenderPass(
        encoder,
        &(WGPURenderPassDescriptor){.label = TEXT("shade"), .colorAttachmentCount = 1, .colorAttachments = &color});
    wgpuRenderPassEncoderEnd(render);
    wgpuRenderPassEncoderRelease(render);
    wgpuCommandEncoderPopDebugGroup(encoder);
    wgpuTextureViewRelease(color.view);
    wgpuBufferRelease(counts);
    wgpuComputePipelineRelease(kernel);
}

static void on_adapter(WGPURequestAdapterStatus status, WGPUAdapter adapter, WGPUStringView message, void *webgpu,
                       void *unused)
{
    (void)status, (void)message, (void)unused;
    ((headless *)webgpu)->adapter = adapter;
}

int main(void)
{
    /* Without this flag wgpu keeps its labels to itself. */
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Vulkan,
                                 .flags = WGPUInstanceFlag_Debug};
    headless webgpu = {.instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain})};
    wgpuInstanceRequestAdapter(webgpu.instance, NULL,
                               (WGPURequestAdapterCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                                .callback = on_adapter,
                                                                .userdata1 = &webgpu});
    if (!webgpu.adapter || !headless_open_device(&webgpu, NULL, 0))
        return 1;
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(webgpu.device, NULL);
    record(&webgpu, encoder);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
    wgpuQueueSubmit(webgpu.queue, 1, &commands);
    headless_wait(&webgpu);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
    headless_close(&webgpu);
    return headless_error_count() != 0;
}
