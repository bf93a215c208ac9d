/* A scope on an encoder beside its two timestamps and its debug group.
 * A burst has one encoder, and what kerntime does at an encoder's first scope is part of the figure. */
#include "headless.h"
#include "scope_cost.h"

#include <kerntime/webgpu.h>

static headless webgpu;
static kt_wgpu *gpu;
static WGPUQuerySet queries;
static bool has_scopes;
static WGPUCommandEncoder encoder;

static void scopes(void)
{
    has_scopes = true;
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

/* A software device takes long over timestamps, so the bare ones are not run. */
static void settle(void)
{
    WGPUCommandBuffer commands = kt_wgpu_finish(gpu, encoder, NULL);
    if (has_scopes)
        kt_wgpu_submit(gpu, webgpu.queue, 1, &commands);
    has_scopes = false;
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
    headless_wait(&webgpu);
    encoder = wgpuDeviceCreateCommandEncoder(webgpu.device, NULL);
}

/* With an argument, only tells by its status whether there is a device to measure on. */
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
    if (!(kt_wgpu_capabilities(gpu) & KT_WGPU_IN_ENCODERS))
        return 77;
    if (argc > 1 && argv[1])
        return 0;
    queries = wgpuDeviceCreateQuerySet(webgpu.device,
                                       &(WGPUQuerySetDescriptor){.type = WGPUQueryType_Timestamp, .count = 2 * BURST});
    encoder = wgpuDeviceCreateCommandEncoder(webgpu.device, NULL);
    int status = print_scope_cost(&(scope_cost){profiler, scopes, bare_calls, settle});
    kt_profiler_destroy(profiler);
    return status;
}
