/* Defines what kerntime/webgpu.h declares. Not to be included directly. */
#ifndef KERNTIME_DETAIL_WEBGPU_CALLS_H
#define KERNTIME_DETAIL_WEBGPU_CALLS_H

/* The device */

static inline unsigned kt_wgpu_last_capability_(void)
{
    if (!kt_wgpu_native_poll_)
        return KT_WGPU_AT_PASS_BOUNDARIES;
    return kt_wgpu_stamp_compute_ && kt_wgpu_stamp_render_ ? KT_WGPU_IN_PASSES : KT_WGPU_IN_ENCODERS;
}

static inline WGPUFeatureName kt_wgpu_feature_(unsigned capability)
{
    const uint32_t inside_encoders = 0x00030024; /* WGPUNativeFeature_TimestampQueryInsideEncoders */
    const uint32_t inside_passes = 0x00030025;
    if (capability == KT_WGPU_AT_PASS_BOUNDARIES)
        return WGPUFeatureName_TimestampQuery;
    return (WGPUFeatureName)(capability == KT_WGPU_IN_ENCODERS ? inside_encoders : inside_passes);
}

static inline size_t kt_wgpu_features(WGPUAdapter adapter, WGPUFeatureName features[KT_WGPU_FEATURE_LIMIT])
{
    size_t count = 0;
    for (unsigned capability = 1; capability <= kt_wgpu_last_capability_(); capability *= 2) {
        if (wgpuAdapterHasFeature(adapter, kt_wgpu_feature_(capability)))
            features[count++] = kt_wgpu_feature_(capability);
    }
    return count;
}

/* The standard promises nanoseconds. wgpu-native gives ticks, and has told their length only since 27.0.4. */
static inline double kt_wgpu_period_ns_(WGPUDevice device)
{
    if (!kt_wgpu_native_period_)
        return kt_wgpu_native_poll_ ? 0 : 1;
    WGPUQueue queue = wgpuDeviceGetQueue(device);
    double period_ns = (double)kt_wgpu_native_period_(queue);
    wgpuQueueRelease(queue);
    return period_ns;
}

static inline const char *kt_wgpu_copy_text_(char *into, int size, WGPUStringView text)
{
    snprintf(into, (size_t)size, "%.*s", text.length < (size_t)size ? (int)text.length : size - 1,
             text.data ? text.data : "");
    return into;
}

/* A kt_wgpu_device_desc, and what it points to. */
typedef struct kt_wgpu_description_ {
    kt_wgpu_device_desc desc;
    kt_wgpu_driver driver;
    char name[256], driver_name[256], identity[32];
} kt_wgpu_description_;

static inline void kt_wgpu_name_(WGPUAdapter adapter, kt_wgpu_description_ *into)
{
    WGPUAdapterInfo info;
    memset(&info, 0, sizeof info);
    (void)wgpuAdapterGetInfo(adapter, &info);
    snprintf(into->identity, sizeof into->identity, "%04x:%04x", (unsigned)info.vendorID, (unsigned)info.deviceID);
    into->desc.identity = into->identity;
    into->desc.name = kt_wgpu_copy_text_(into->name, (int)sizeof into->name, info.device);
    into->desc.driver_name = kt_wgpu_copy_text_(into->driver_name, (int)sizeof into->driver_name, info.description);
    into->desc.is_software = info.adapterType == WGPUAdapterType_CPU;
    wgpuAdapterInfoFreeMembers(info);
}

/* What is wrong with `given`, be it no size or no device, is wrong with the result too, for the library to refuse. */
static inline const kt_wgpu_device_desc *kt_wgpu_describe_(const kt_wgpu_desc *given, kt_wgpu_description_ *into)
{
    kt_wgpu_device_desc *desc = &into->desc;
    kt_wgpu_desc settings;
    memset(desc, 0, sizeof *desc);
    memset(&settings, 0, sizeof settings);
    if (given && given->size < sizeof given->size)
        return desc;
    if (given)
        memcpy(&settings, given, given->size < sizeof settings ? given->size : sizeof settings);
    if (!settings.adapter || !settings.device)
        return NULL;

    into->driver = kt_wgpu_driver_();
    desc->size = sizeof *desc;
    desc->driver = &into->driver;
    desc->instance = settings.instance;
    desc->device = settings.device;
    desc->resolves_manually = settings.resolves_manually;
    desc->timestamp_period_ns =
        settings.timestamp_period_ns != 0 ? settings.timestamp_period_ns : kt_wgpu_period_ns_(settings.device);
    for (unsigned capability = 1; capability <= kt_wgpu_last_capability_(); capability *= 2)
        desc->capabilities |= wgpuDeviceHasFeature(settings.device, kt_wgpu_feature_(capability)) ? capability : 0;
    kt_wgpu_name_(settings.adapter, into);
    return desc;
}

static inline kt_status kt_wgpu_create(kt_profiler *profiler, const kt_wgpu_desc *desc, kt_wgpu **gpu)
{
    kt_wgpu_description_ description;
    return kt_wgpu_create_(profiler, kt_wgpu_describe_(desc, &description), gpu);
}

static inline void kt_wgpu_destroy(kt_wgpu *gpu)
{
    kt_wgpu_destroy_(gpu);
}

static inline unsigned kt_wgpu_capabilities(const kt_wgpu *gpu)
{
    return kt_wgpu_capabilities_(gpu);
}

/* Scopes */

static inline kt_wgpu_object kt_wgpu_object_(kt_wgpu_kind kind, void *handle)
{
    kt_wgpu_object object = {kind, handle};
    return object;
}

#ifdef __cplusplus
static inline kt_wgpu_kind kt_wgpu_kind_(WGPUCommandEncoder)
{
    return KT_WGPU_ENCODER;
}

static inline kt_wgpu_kind kt_wgpu_kind_(WGPUComputePassEncoder)
{
    return KT_WGPU_COMPUTE_PASS;
}

static inline kt_wgpu_kind kt_wgpu_kind_(WGPURenderPassEncoder)
{
    return KT_WGPU_RENDER_PASS;
}

template <typename Target> static inline kt_wgpu_object kt_wgpu_target_(Target *target)
{
    return kt_wgpu_object_(kt_wgpu_kind_(target), target);
}

#define KT_WGPU_TARGET_(target) kt_wgpu_target_(target)
#else
/* clang-format off */
#define KT_WGPU_TARGET_(target)                                                      \
    kt_wgpu_object_(_Generic(target, WGPUCommandEncoder: KT_WGPU_ENCODER,            \
                                     WGPUComputePassEncoder: KT_WGPU_COMPUTE_PASS,   \
                                     WGPURenderPassEncoder: KT_WGPU_RENDER_PASS), target)
/* clang-format on */
#endif

/* In this order, and with the target taken apart, GCC makes no copy of it that stalls on being read back. */
typedef struct kt_wgpu_block_ {
    kt_scope scope;
    void *handle;
    kt_wgpu *gpu;
    kt_wgpu_kind kind;
} kt_wgpu_block_;

static inline kt_wgpu_block_ kt_wgpu_begin_block_(kt_wgpu *gpu, kt_wgpu_object target, const char *label)
{
    kt_wgpu_block_ block = {kt_wgpu_begin_static_(gpu, target, label), target.handle, gpu, target.kind};
    return block;
}

static inline void kt_wgpu_end_block_(const kt_wgpu_block_ *block)
{
    kt_wgpu_end_(block->gpu, kt_wgpu_object_(block->kind, block->handle), block->scope);
}

/* Passes and submits */

/* Whether a call that stands in for one of WebGPU's goes through the library. Clears the scope that it hands out. */
static inline bool kt_wgpu_is_on_(const kt_wgpu *gpu, kt_scope *scope)
{
    if (scope)
        memset(scope, 0, sizeof *scope);
#ifdef KT_DISABLE
    gpu = NULL;
#endif
    return gpu != NULL;
}

static inline WGPUComputePassEncoder kt_wgpu_begin_compute_pass_at_(kt_wgpu *gpu, WGPUCommandEncoder encoder,
                                                                    const WGPUComputePassDescriptor *descriptor,
                                                                    const char *label, kt_scope *scope,
                                                                    const char *file, int line)
{
    if (!kt_wgpu_is_on_(gpu, scope))
        return wgpuCommandEncoderBeginComputePass(encoder, descriptor);
    return (WGPUComputePassEncoder)kt_wgpu_begin_pass_at_(gpu, encoder, KT_WGPU_COMPUTE_PASS, descriptor,
                                                          descriptor && descriptor->timestampWrites, label, scope, file,
                                                          line);
}

static inline WGPURenderPassEncoder kt_wgpu_begin_render_pass_at_(kt_wgpu *gpu, WGPUCommandEncoder encoder,
                                                                  const WGPURenderPassDescriptor *descriptor,
                                                                  const char *label, kt_scope *scope, const char *file,
                                                                  int line)
{
    if (!kt_wgpu_is_on_(gpu, scope) || !descriptor)
        return wgpuCommandEncoderBeginRenderPass(encoder, descriptor);
    return (WGPURenderPassEncoder)kt_wgpu_begin_pass_at_(gpu, encoder, KT_WGPU_RENDER_PASS, descriptor,
                                                         descriptor->timestampWrites != NULL, label, scope, file, line);
}

static inline WGPUComputePassEncoder kt_wgpu_begin_compute_pass(kt_wgpu *gpu, WGPUCommandEncoder encoder,
                                                                const WGPUComputePassDescriptor *descriptor,
                                                                const char *label, kt_scope *scope)
{
    return kt_wgpu_begin_compute_pass_at_(gpu, encoder, descriptor, label, scope, NULL, 0);
}

static inline WGPURenderPassEncoder kt_wgpu_begin_render_pass(kt_wgpu *gpu, WGPUCommandEncoder encoder,
                                                              const WGPURenderPassDescriptor *descriptor,
                                                              const char *label, kt_scope *scope)
{
    return kt_wgpu_begin_render_pass_at_(gpu, encoder, descriptor, label, scope, NULL, 0);
}

static inline void kt_wgpu_end_compute_pass(kt_wgpu *gpu, WGPUComputePassEncoder pass)
{
    if (kt_wgpu_is_on_(gpu, NULL))
        kt_wgpu_end_pass_(gpu, KT_WGPU_TARGET_(pass));
    else
        wgpuComputePassEncoderEnd(pass);
}

static inline void kt_wgpu_end_render_pass(kt_wgpu *gpu, WGPURenderPassEncoder pass)
{
    if (kt_wgpu_is_on_(gpu, NULL))
        kt_wgpu_end_pass_(gpu, KT_WGPU_TARGET_(pass));
    else
        wgpuRenderPassEncoderEnd(pass);
}

static inline WGPUCommandBuffer kt_wgpu_finish(kt_wgpu *gpu, WGPUCommandEncoder encoder,
                                               const WGPUCommandBufferDescriptor *descriptor)
{
    if (!kt_wgpu_is_on_(gpu, NULL))
        return wgpuCommandEncoderFinish(encoder, descriptor);
    return (WGPUCommandBuffer)kt_wgpu_finish_(gpu, encoder, descriptor);
}

static inline void kt_wgpu_submit(kt_wgpu *gpu, WGPUQueue queue, size_t count, const WGPUCommandBuffer *commands)
{
    if (kt_wgpu_is_on_(gpu, NULL))
        kt_wgpu_submit_(gpu, queue, count, (void *const *)commands);
    else
        wgpuQueueSubmit(queue, count, commands);
}

static inline void kt_wgpu_resolve(kt_wgpu *gpu)
{
    kt_wgpu_resolve_(gpu);
}

static inline void kt_wgpu_forget(kt_wgpu *gpu, WGPUCommandEncoder encoder)
{
    kt_wgpu_forget_(gpu, encoder);
}

#endif
