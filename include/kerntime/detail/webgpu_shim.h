/* The table of webgpu_driver.h, filled in from the program's webgpu.h. Not to be included directly. */
#ifndef KERNTIME_DETAIL_WEBGPU_SHIM_H
#define KERNTIME_DETAIL_WEBGPU_SHIM_H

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

#include <kerntime/detail/webgpu_driver.h>

#include <string.h>

/* wgpu-native's extensions. The library that is linked decides whether they exist, whichever headers are in view. */
#define KT_WGPU_EXTENSION_(name) __attribute__((weakref(#name)))
static WGPUBool kt_wgpu_native_poll_(WGPUDevice, WGPUBool, const uint64_t *) KT_WGPU_EXTENSION_(wgpuDevicePoll);
static float kt_wgpu_native_period_(WGPUQueue) KT_WGPU_EXTENSION_(wgpuQueueGetTimestampPeriod);
static void kt_wgpu_stamp_compute_(WGPUComputePassEncoder, WGPUQuerySet, uint32_t)
    KT_WGPU_EXTENSION_(wgpuComputePassEncoderWriteTimestamp);
static void kt_wgpu_stamp_render_(WGPURenderPassEncoder, WGPUQuerySet, uint32_t)
    KT_WGPU_EXTENSION_(wgpuRenderPassEncoderWriteTimestamp);

/* Objects */

static inline WGPUStringView kt_wgpu_text_(const char *text, size_t length)
{
    WGPUStringView view = {text, length};
    return view;
}

#define KT_WGPU_KINDS_(X)                       \
    X(KT_WGPU_ENCODER, CommandEncoder)          \
    X(KT_WGPU_COMPUTE_PASS, ComputePassEncoder) \
    X(KT_WGPU_RENDER_PASS, RenderPassEncoder)   \
    X(KT_WGPU_COMMAND_BUFFER, CommandBuffer)    \
    X(KT_WGPU_QUERY_SET, QuerySet)              \
    X(KT_WGPU_BUFFER, Buffer)                   \
    X(KT_WGPU_QUEUE, Queue)                     \
    X(KT_WGPU_DEVICE, Device)                   \
    X(KT_WGPU_INSTANCE, Instance)

#define KT_WGPU_RETAIN_(of_kind, Type) \
    if (object.kind == (of_kind))      \
        wgpu##Type##AddRef((WGPU##Type)object.handle);

#define KT_WGPU_RELEASE_(of_kind, Type) \
    if (object.kind == (of_kind))       \
        wgpu##Type##Release((WGPU##Type)object.handle);

static inline void kt_wgpu_retain_(kt_wgpu_object object)
{
    KT_WGPU_KINDS_(KT_WGPU_RETAIN_)
}

static inline void kt_wgpu_release_(kt_wgpu_object object)
{
    KT_WGPU_KINDS_(KT_WGPU_RELEASE_)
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

static inline void *kt_wgpu_create_buffer_(void *device, uint64_t size, kt_wgpu_use use)
{
    WGPUBufferDescriptor descriptor;
    memset(&descriptor, 0, sizeof descriptor);
    descriptor.label = kt_wgpu_text_("kerntime", WGPU_STRLEN);
    descriptor.usage = WGPUBufferUsage_CopyDst;
    if (use == KT_WGPU_FOR_RESOLVING)
        descriptor.usage = WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc;
    else if (use == KT_WGPU_FOR_MAPPING)
        descriptor.usage |= WGPUBufferUsage_MapRead;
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

static inline void kt_wgpu_clear_(void *encoder, void *buffer, uint64_t size)
{
    wgpuCommandEncoderClearBuffer((WGPUCommandEncoder)encoder, (WGPUBuffer)buffer, 0, size);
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
static inline bool kt_wgpu_poll_(void *instance, void *device, bool may_wait)
{
    if (kt_wgpu_native_poll_)
        kt_wgpu_native_poll_((WGPUDevice)device, may_wait, NULL);
    else if (instance)
        wgpuInstanceProcessEvents((WGPUInstance)instance);
    return kt_wgpu_native_poll_ || instance;
}

static inline void kt_wgpu_on_error_(WGPUPopErrorScopeStatus status, WGPUErrorType type, WGPUStringView message,
                                     void *first, void *second)
{
    (void)status, (void)type, (void)message, (void)first, (void)second;
}

static inline void kt_wgpu_hide_errors_(void *device, bool hides)
{
    WGPUPopErrorScopeCallbackInfo callback = {NULL, WGPUCallbackMode_AllowSpontaneous, kt_wgpu_on_error_, NULL, NULL};
    if (hides)
        wgpuDevicePushErrorScope((WGPUDevice)device, WGPUErrorFilter_Validation);
    else
        (void)wgpuDevicePopErrorScope((WGPUDevice)device, callback);
}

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
    driver.clear = kt_wgpu_clear_;
    driver.finish = kt_wgpu_finish_encoder_;
    driver.submit = kt_wgpu_submit_buffers_;
    driver.map = kt_wgpu_map_;
    driver.get_mapped = kt_wgpu_get_mapped_;
    driver.unmap = kt_wgpu_unmap_;
    driver.poll = kt_wgpu_poll_;
    driver.hide_errors = kt_wgpu_native_poll_ ? kt_wgpu_hide_errors_ : NULL;
    return driver;
}

#endif
