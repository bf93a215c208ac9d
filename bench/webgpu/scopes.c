/* A scope on an encoder beside its two timestamps and its debug group.
 * A burst has one encoder, and what kerntime does at an encoder's first scope is part of the figure. */
#include "headless.h"
#include "scope_cost.h"

#include <kerntime/webgpu.h>

static headless webgpu;
static kt_wgpu *gpu;
static WGPUQuerySet queries;
static WGPUCommandEncoder encoder;

static void scopes(void)
{
    for (int i = 0; i < BURST; i++)
        KT_WGPU_SCOPE(gpu, encoder, "scope")
            __asm__ volatile("");
}

static void bare_calls(void)
{
    for (uint32_t i = 0; i < BURST; i++) {
        wgpuCommandEncoderPushDebugGroup(encoder, (WGPUStringView){"scope", strlen("scope")});
        wgpuCommandEncoderWriteTimestamp(encoder, queries, 2 * i);
        wgpuCommandEncoderWriteTimestamp(encoder, queries, 2 * i + 1);
        wgpuCommandEncoderPopDebugGroup(encoder);
    }
}

static void settle(void)
{
    WGPUCommandBuffer commands = kt_wgpu_finish(gpu, encoder, NULL);
    kt_wgpu_submit(gpu, webgpu.queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
    headless_wait(&webgpu);
    encoder = wgpuDeviceCreateCommandEncoder(webgpu.device, NULL);
}

/* A software device takes most of a minute over the timestamps, so it is used only with the argument "software". */
int main(int argc, char **argv)
{
    WGPUFeatureName features[KT_WGPU_FEATURE_LIMIT];
    if (!headless_find_adapter(&webgpu) ||
        !headless_open_device(&webgpu, features, kt_wgpu_features(webgpu.adapter, features)))
        return 77;
    kt_profiler *profiler;
    kt_wgpu_desc desc = KT_DESC(kt_wgpu_desc, .adapter = webgpu.adapter, .device = webgpu.device);
    if (kt_profiler_create(NULL, &profiler) != KT_OK || kt_wgpu_create(profiler, &desc, &gpu) != KT_OK)
        return 2;
    WGPUAdapterInfo info = {0};
    wgpuAdapterGetInfo(webgpu.adapter, &info);
    bool takes_software = argc > 1 && strcmp(argv[1], "software") == 0;
    if (!(kt_wgpu_capabilities(gpu) & KT_WGPU_IN_ENCODERS) ||
        (info.adapterType == WGPUAdapterType_CPU && !takes_software))
        return 77;
    queries = wgpuDeviceCreateQuerySet(webgpu.device,
                                       &(WGPUQuerySetDescriptor){.type = WGPUQueryType_Timestamp, .count = 2 * BURST});
    encoder = wgpuDeviceCreateCommandEncoder(webgpu.device, NULL);
    int status = print_scope_cost(&(scope_cost){profiler, scopes, bare_calls, settle});
    kt_profiler_destroy(profiler);
    return status;
}
