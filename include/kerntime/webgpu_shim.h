/* The table of kerntime/webgpu_driver.h, filled in from the program's webgpu.h. Programs do not use this file. */
#ifndef KERNTIME_WEBGPU_SHIM_H
#define KERNTIME_WEBGPU_SHIM_H

#ifndef WEBGPU_H_
#if __has_include(<webgpu/webgpu.h>)
#include <webgpu/webgpu.h>
#else
#include <webgpu.h>
#endif
#endif

#ifndef WGPU_STRLEN
#error "kerntime needs a webgpu.h that has WGPUStringView: that of wgpu-native 24 or later, or Dawn's since 2025"
#endif

#include <kerntime/webgpu_driver.h>

#include <string.h>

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

/* wgpu-native's extensions. The library that is linked decides whether they exist, whichever headers are in view. */
#define KT_WGPU_EXTENSION_(name) __attribute__((weakref(#name)))
static WGPUBool kt_wgpu_native_poll_(WGPUDevice, WGPUBool, const uint64_t *) KT_WGPU_EXTENSION_(wgpuDevicePoll);
static float kt_wgpu_native_period_(WGPUQueue) KT_WGPU_EXTENSION_(wgpuQueueGetTimestampPeriod);
static void kt_wgpu_stamp_compute_(WGPUComputePassEncoder, WGPUQuerySet, uint32_t)
    KT_WGPU_EXTENSION_(wgpuComputePassEncoderWriteTimestamp);
static void kt_wgpu_stamp_render_(WGPURenderPassEncoder, WGPUQuerySet, uint32_t)
    KT_WGPU_EXTENSION_(wgpuRenderPassEncoderWriteTimestamp);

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

/* Objects */

static inline WGPUStringView kt_wgpu_text_(const char *text, size_t length)
{
    WGPUStringView view = {text, length};
    return view;
}

static inline void kt_wgpu_retain_(kt_wgpu_object object)
{
    if (object.kind == KT_WGPU_ENCODER)
        wgpuCommandEncoderAddRef((WGPUCommandEncoder)object.handle);
    else if (object.kind == KT_WGPU_COMMAND_BUFFER)
        wgpuCommandBufferAddRef((WGPUCommandBuffer)object.handle);
    else if (object.kind == KT_WGPU_DEVICE)
        wgpuDeviceAddRef((WGPUDevice)object.handle);
    else if (object.kind == KT_WGPU_INSTANCE)
        wgpuInstanceAddRef((WGPUInstance)object.handle);
}

static inline void kt_wgpu_release_(kt_wgpu_object object)
{
    if (object.kind == KT_WGPU_ENCODER)
        wgpuCommandEncoderRelease((WGPUCommandEncoder)object.handle);
    else if (object.kind == KT_WGPU_COMMAND_BUFFER)
        wgpuCommandBufferRelease((WGPUCommandBuffer)object.handle);
    else if (object.kind == KT_WGPU_QUERY_SET)
        wgpuQuerySetRelease((WGPUQuerySet)object.handle);
    else if (object.kind == KT_WGPU_BUFFER)
        wgpuBufferRelease((WGPUBuffer)object.handle);
    else if (object.kind == KT_WGPU_QUEUE)
        wgpuQueueRelease((WGPUQueue)object.handle);
    else if (object.kind == KT_WGPU_DEVICE)
        wgpuDeviceRelease((WGPUDevice)object.handle);
    else if (object.kind == KT_WGPU_INSTANCE)
        wgpuInstanceRelease((WGPUInstance)object.handle);
}

static inline void *kt_wgpu_get_queue_(void *device)
{
    return wgpuDeviceGetQueue((WGPUDevice)device);
}

static inline void *kt_wgpu_create_query_set_(void *device, uint32_t count)
{
    WGPUQuerySetDescriptor descriptor;
    memset(&descriptor, 0, sizeof descriptor);
    descriptor.label = kt_wgpu_text_("kerntime", WGPU_STRLEN);
    descriptor.type = WGPUQueryType_Timestamp;
    descriptor.count = count;
    return wgpuDeviceCreateQuerySet((WGPUDevice)device, &descriptor);
}

static inline void *kt_wgpu_create_buffer_(void *device, uint64_t size, bool is_mappable)
{
    WGPUBufferDescriptor descriptor;
    memset(&descriptor, 0, sizeof descriptor);
    descriptor.label = kt_wgpu_text_("kerntime", WGPU_STRLEN);
    descriptor.usage = is_mappable ? WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst
                                   : WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc;
    descriptor.size = size;
    return wgpuDeviceCreateBuffer((WGPUDevice)device, &descriptor);
}

static inline void *kt_wgpu_create_encoder_(void *device)
{
    return wgpuDeviceCreateCommandEncoder((WGPUDevice)device, NULL);
}

/* Commands */

static inline void kt_wgpu_write_timestamp_(kt_wgpu_object target, void *query_set, uint32_t query)
{
    if (target.kind == KT_WGPU_ENCODER)
        wgpuCommandEncoderWriteTimestamp((WGPUCommandEncoder)target.handle, (WGPUQuerySet)query_set, query);
    else if (target.kind == KT_WGPU_COMPUTE_PASS)
        kt_wgpu_stamp_compute_((WGPUComputePassEncoder)target.handle, (WGPUQuerySet)query_set, query);
    else
        kt_wgpu_stamp_render_((WGPURenderPassEncoder)target.handle, (WGPUQuerySet)query_set, query);
}

static inline void kt_wgpu_push_group_(kt_wgpu_object target, const char *label, size_t length)
{
    if (target.kind == KT_WGPU_ENCODER)
        wgpuCommandEncoderPushDebugGroup((WGPUCommandEncoder)target.handle, kt_wgpu_text_(label, length));
    else if (target.kind == KT_WGPU_COMPUTE_PASS)
        wgpuComputePassEncoderPushDebugGroup((WGPUComputePassEncoder)target.handle, kt_wgpu_text_(label, length));
    else
        wgpuRenderPassEncoderPushDebugGroup((WGPURenderPassEncoder)target.handle, kt_wgpu_text_(label, length));
}

static inline void kt_wgpu_pop_group_(kt_wgpu_object target)
{
    if (target.kind == KT_WGPU_ENCODER)
        wgpuCommandEncoderPopDebugGroup((WGPUCommandEncoder)target.handle);
    else if (target.kind == KT_WGPU_COMPUTE_PASS)
        wgpuComputePassEncoderPopDebugGroup((WGPUComputePassEncoder)target.handle);
    else
        wgpuRenderPassEncoderPopDebugGroup((WGPURenderPassEncoder)target.handle);
}

/* In 2025 the two kinds of pass came to share one type for these. */
#ifdef WGPU_PASS_TIMESTAMP_WRITES_INIT
typedef WGPUPassTimestampWrites kt_wgpu_compute_writes_, kt_wgpu_render_writes_;
#define KT_WGPU_WRITES_(query_set, first)                   \
    {                                                       \
        NULL, (WGPUQuerySet)(query_set), first, (first) + 1 \
    }
#else
typedef WGPUComputePassTimestampWrites kt_wgpu_compute_writes_;
typedef WGPURenderPassTimestampWrites kt_wgpu_render_writes_;
#define KT_WGPU_WRITES_(query_set, first)             \
    {                                                 \
        (WGPUQuerySet)(query_set), first, (first) + 1 \
    }
#endif

static inline void *kt_wgpu_open_pass_(void *encoder, kt_wgpu_kind kind, const void *descriptor, void *query_set,
                                       uint32_t first_query)
{
    if (kind == KT_WGPU_RENDER_PASS) {
        WGPURenderPassDescriptor timed = *(const WGPURenderPassDescriptor *)descriptor;
        kt_wgpu_render_writes_ writes = KT_WGPU_WRITES_(query_set, first_query);
        timed.timestampWrites = query_set ? &writes : timed.timestampWrites;
        return wgpuCommandEncoderBeginRenderPass((WGPUCommandEncoder)encoder, &timed);
    }
    WGPUComputePassDescriptor timed;
    memset(&timed, 0, sizeof timed);
    if (descriptor)
        timed = *(const WGPUComputePassDescriptor *)descriptor;
    kt_wgpu_compute_writes_ writes = KT_WGPU_WRITES_(query_set, first_query);
    timed.timestampWrites = query_set ? &writes : timed.timestampWrites;
    return wgpuCommandEncoderBeginComputePass((WGPUCommandEncoder)encoder, &timed);
}

static inline void kt_wgpu_close_pass_(kt_wgpu_object pass)
{
    if (pass.kind == KT_WGPU_COMPUTE_PASS)
        wgpuComputePassEncoderEnd((WGPUComputePassEncoder)pass.handle);
    else
        wgpuRenderPassEncoderEnd((WGPURenderPassEncoder)pass.handle);
}

static inline void kt_wgpu_resolve_queries_(void *encoder, void *query_set, uint32_t first, uint32_t count,
                                            void *buffer, uint64_t offset)
{
    wgpuCommandEncoderResolveQuerySet((WGPUCommandEncoder)encoder, (WGPUQuerySet)query_set, first, count,
                                      (WGPUBuffer)buffer, offset);
}

static inline void kt_wgpu_copy_(void *encoder, void *from, void *to, uint64_t size)
{
    wgpuCommandEncoderCopyBufferToBuffer((WGPUCommandEncoder)encoder, (WGPUBuffer)from, 0, (WGPUBuffer)to, 0, size);
}

static inline void *kt_wgpu_finish_encoder_(void *encoder, const void *descriptor)
{
    return wgpuCommandEncoderFinish((WGPUCommandEncoder)encoder, (const WGPUCommandBufferDescriptor *)descriptor);
}

static inline void kt_wgpu_submit_buffers_(void *queue, size_t count, void *const *command_buffers)
{
    wgpuQueueSubmit((WGPUQueue)queue, count, (const WGPUCommandBuffer *)command_buffers);
}

/* Reading back */

static inline void kt_wgpu_on_map_(WGPUMapAsyncStatus status, WGPUStringView message, void *ticket, void *unused)
{
    (void)message, (void)unused;
    kt_wgpu_mapped_(ticket, status == WGPUMapAsyncStatus_Success);
}

static inline void kt_wgpu_map_(void *buffer, size_t size, void *ticket)
{
    WGPUBufferMapCallbackInfo callback = {NULL, WGPUCallbackMode_AllowSpontaneous, kt_wgpu_on_map_, ticket, NULL};
    (void)wgpuBufferMapAsync((WGPUBuffer)buffer, WGPUMapMode_Read, 0, size, callback);
}

static inline const void *kt_wgpu_get_mapped_(void *buffer, size_t size)
{
    return wgpuBufferGetConstMappedRange((WGPUBuffer)buffer, 0, size);
}

static inline void kt_wgpu_unmap_(void *buffer)
{
    wgpuBufferUnmap((WGPUBuffer)buffer);
}

/* Never wgpuInstanceWaitAny, which wgpu-native answers with a panic. */
static inline void kt_wgpu_poll_(void *instance, void *device)
{
    if (kt_wgpu_native_poll_)
        kt_wgpu_native_poll_((WGPUDevice)device, false, NULL);
    else if (instance)
        wgpuInstanceProcessEvents((WGPUInstance)instance);
}

/* The device */

static inline kt_wgpu_driver kt_wgpu_driver_(void)
{
    kt_wgpu_driver driver;
    memset(&driver, 0, sizeof driver);
    driver.size = sizeof driver;
    driver.retain = kt_wgpu_retain_;
    driver.release = kt_wgpu_release_;
    driver.get_queue = kt_wgpu_get_queue_;
    driver.create_query_set = kt_wgpu_create_query_set_;
    driver.create_buffer = kt_wgpu_create_buffer_;
    driver.create_encoder = kt_wgpu_create_encoder_;
    driver.write_timestamp = kt_wgpu_write_timestamp_;
    driver.push_group = kt_wgpu_push_group_;
    driver.pop_group = kt_wgpu_pop_group_;
    driver.begin_pass = kt_wgpu_open_pass_;
    driver.end_pass = kt_wgpu_close_pass_;
    driver.resolve = kt_wgpu_resolve_queries_;
    driver.copy = kt_wgpu_copy_;
    driver.finish = kt_wgpu_finish_encoder_;
    driver.submit = kt_wgpu_submit_buffers_;
    driver.map = kt_wgpu_map_;
    driver.get_mapped = kt_wgpu_get_mapped_;
    driver.unmap = kt_wgpu_unmap_;
    driver.poll = kt_wgpu_poll_;
    return driver;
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

static inline kt_status kt_wgpu_open_(kt_profiler *profiler, WGPUInstance instance, WGPUAdapter adapter,
                                      WGPUDevice device, double period_ns, bool resolves_manually, kt_wgpu **gpu)
{
    WGPUAdapterInfo info;
    memset(&info, 0, sizeof info);
    if (!adapter || !device)
        return kt_wgpu_create_(profiler, NULL, gpu);
    (void)wgpuAdapterGetInfo(adapter, &info);
    char name[256], driver_name[256], identity[32];
    snprintf(identity, sizeof identity, "%04x:%04x", (unsigned)info.vendorID, (unsigned)info.deviceID);

    kt_wgpu_driver driver = kt_wgpu_driver_();
    kt_wgpu_device_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.size = sizeof desc;
    desc.driver = &driver;
    desc.instance = instance;
    desc.device = device;
    desc.name = kt_wgpu_copy_text_(name, (int)sizeof name, info.device);
    desc.identity = identity;
    desc.driver_name = kt_wgpu_copy_text_(driver_name, (int)sizeof driver_name, info.description);
    desc.is_software = info.adapterType == WGPUAdapterType_CPU;
    desc.resolves_manually = resolves_manually;
    desc.period_ns = period_ns != 0 ? period_ns : kt_wgpu_period_ns_(device);
    for (unsigned capability = 1; capability <= kt_wgpu_last_capability_(); capability *= 2)
        desc.capabilities |= wgpuDeviceHasFeature(device, kt_wgpu_feature_(capability)) ? capability : 0;
    wgpuAdapterInfoFreeMembers(info);
    return kt_wgpu_create_(profiler, &desc, gpu);
}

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

typedef struct kt_wgpu_block_ {
    kt_wgpu *gpu;
    kt_wgpu_object target;
    kt_scope scope;
} kt_wgpu_block_;

static inline kt_wgpu_block_ kt_wgpu_begin_block_(kt_wgpu *gpu, kt_wgpu_object target, const char *label)
{
    kt_wgpu_block_ block = {gpu, target, kt_wgpu_begin_(gpu, target, label, true)};
    return block;
}

static inline void kt_wgpu_end_block_(const kt_wgpu_block_ *block)
{
    kt_wgpu_end_(block->gpu, block->target, block->scope);
}

#endif
