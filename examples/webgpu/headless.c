#include "headless.h"

#include <stdio.h>

static _Atomic unsigned error_count;

static void print_problem(const char *what, WGPUStringView message)
{
    fprintf(stderr, "%s: %.*s\n", what, (int)message.length, message.data ? message.data : "");
}

static void on_adapter(WGPURequestAdapterStatus status, WGPUAdapter adapter, WGPUStringView message, void *webgpu,
                       void *unused)
{
    (void)unused;
    if (status == WGPURequestAdapterStatus_Success)
        ((headless *)webgpu)->adapter = adapter;
    else
        print_problem("no WebGPU adapter", message);
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message, void *webgpu,
                      void *unused)
{
    (void)unused;
    if (status == WGPURequestDeviceStatus_Success)
        ((headless *)webgpu)->device = device;
    else
        print_problem("no WebGPU device", message);
}

static void on_error(const WGPUDevice *device, WGPUErrorType type, WGPUStringView message, void *first, void *second)
{
    (void)device, (void)type, (void)first, (void)second;
    error_count++;
    print_problem("WebGPU error", message);
}

/* wgpu-native answers both requests before it returns. */
bool headless_find_adapter(headless *webgpu)
{
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Primary};
    *webgpu = (headless){.instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain})};
    wgpuInstanceRequestAdapter(
        webgpu->instance, &(WGPURequestAdapterOptions){.powerPreference = WGPUPowerPreference_HighPerformance},
        (WGPURequestAdapterCallbackInfo){
            .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_adapter, .userdata1 = webgpu});
    return webgpu->adapter;
}

bool headless_open_device(headless *webgpu, const WGPUFeatureName *features, size_t feature_count)
{
    WGPUDeviceDescriptor descriptor = {.requiredFeatureCount = feature_count,
                                       .requiredFeatures = features,
                                       .uncapturedErrorCallbackInfo.callback = on_error};
    wgpuAdapterRequestDevice(webgpu->adapter, &descriptor,
                             (WGPURequestDeviceCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                             .callback = on_device,
                                                             .userdata1 = webgpu});
    if (webgpu->device)
        webgpu->queue = wgpuDeviceGetQueue(webgpu->device);
    return webgpu->device;
}

void headless_wait(const headless *webgpu)
{
    wgpuDevicePoll(webgpu->device, true, NULL);
}

void headless_close(headless *webgpu)
{
    if (webgpu->device) {
        wgpuQueueRelease(webgpu->queue);
        wgpuDeviceRelease(webgpu->device);
    }
    if (webgpu->adapter)
        wgpuAdapterRelease(webgpu->adapter);
    wgpuInstanceRelease(webgpu->instance);
}

unsigned headless_error_count(void)
{
    return error_count;
}

WGPUBuffer headless_buffer(const headless *webgpu, WGPUBufferUsage usage, uint64_t size)
{
    return wgpuDeviceCreateBuffer(webgpu->device, &(WGPUBufferDescriptor){.usage = usage, .size = size});
}

WGPUTextureView headless_target(const headless *webgpu, uint32_t width, uint32_t height)
{
    WGPUTextureDescriptor descriptor = {.usage = WGPUTextureUsage_RenderAttachment,
                                        .dimension = WGPUTextureDimension_2D,
                                        .size = {width, height, 1},
                                        .format = WGPUTextureFormat_RGBA8Unorm,
                                        .mipLevelCount = 1,
                                        .sampleCount = 1};
    WGPUTexture texture = wgpuDeviceCreateTexture(webgpu->device, &descriptor);
    WGPUTextureView view = wgpuTextureCreateView(texture, NULL);
    wgpuTextureRelease(texture);
    return view;
}

static WGPUShaderModule compile(const headless *webgpu, const char *source)
{
    WGPUShaderSourceWGSL wgsl = {.chain.sType = WGPUSType_ShaderSourceWGSL, .code = {source, WGPU_STRLEN}};
    return wgpuDeviceCreateShaderModule(webgpu->device, &(WGPUShaderModuleDescriptor){.nextInChain = &wgsl.chain});
}

WGPUComputePipeline headless_compute_pipeline(const headless *webgpu, const char *source)
{
    WGPUComputePipelineDescriptor descriptor = {
        .compute = {.module = compile(webgpu, source), .entryPoint = {NULL, WGPU_STRLEN}}};
    WGPUComputePipeline pipeline = wgpuDeviceCreateComputePipeline(webgpu->device, &descriptor);
    wgpuShaderModuleRelease(descriptor.compute.module);
    return pipeline;
}

WGPURenderPipeline headless_render_pipeline(const headless *webgpu, const char *source)
{
    WGPUShaderModule module = compile(webgpu, source);
    WGPUColorTargetState target = {.format = WGPUTextureFormat_RGBA8Unorm, .writeMask = WGPUColorWriteMask_All};
    WGPUFragmentState fragment = {
        .module = module, .entryPoint = {NULL, WGPU_STRLEN}, .targetCount = 1, .targets = &target};
    WGPURenderPipelineDescriptor descriptor = {.vertex = {.module = module, .entryPoint = {NULL, WGPU_STRLEN}},
                                               .primitive.topology = WGPUPrimitiveTopology_TriangleList,
                                               .multisample = {.count = 1, .mask = ~0U},
                                               .fragment = &fragment};
    WGPURenderPipeline pipeline = wgpuDeviceCreateRenderPipeline(webgpu->device, &descriptor);
    wgpuShaderModuleRelease(module);
    return pipeline;
}

WGPUBindGroup headless_bind(const headless *webgpu, WGPUBindGroupLayout layout, const WGPUBuffer *buffers, size_t count)
{
    WGPUBindGroupEntry entries[4];
    for (uint32_t i = 0; i < count && i < 4; i++)
        entries[i] = (WGPUBindGroupEntry){.binding = i, .buffer = buffers[i], .size = WGPU_WHOLE_SIZE};
    WGPUBindGroup group = wgpuDeviceCreateBindGroup(
        webgpu->device, &(WGPUBindGroupDescriptor){.layout = layout, .entryCount = count, .entries = entries});
    wgpuBindGroupLayoutRelease(layout);
    return group;
}
