/* GPU scopes on WebGPU encoders and passes.
 *
 *     kt_wgpu *gpu;
 *     kt_wgpu_create(profiler, &KT_DESC(kt_wgpu_desc, .adapter = adapter, .device = device), &gpu);
 *     {
 *         KT_WGPU_SCOPE_GUARD(gpu, encoder, "upload");
 *         wgpuCommandEncoderCopyBufferToBuffer(encoder, staging, 0, vertices, 0, size);
 *     }
 *     WGPUCommandBuffer commands = kt_wgpu_finish(gpu, encoder, NULL);
 *     kt_wgpu_submit(gpu, queue, 1, &commands);
 *
 * This is compiled against your own webgpu.h, which may be any that has WGPUStringView; include it first if it has
 * another path. An encoder is used by one thread at a time. With a null `gpu` nothing is recorded, and the calls that
 * stand in for WebGPU's still make them.
 *
 * Results come through mapped buffers, so kt_end_frame, kt_poll_frame, kt_flush, kt_wgpu_submit and the destroys let
 * the device deliver callbacks, yours included. Those may record and submit, but not make the other calls. */
#ifndef KERNTIME_WEBGPU_H
#define KERNTIME_WEBGPU_H

#include <kerntime/detail/webgpu_shim.h>

typedef struct kt_wgpu_desc {
    size_t size;
    WGPUAdapter adapter; /* required: it names the device, and says whether it is a software one */
    WGPUDevice device;   /* required */
    /* Outside wgpu-native, results wait for wgpuInstanceProcessEvents, which kerntime calls if it has the instance. */
    WGPUInstance instance;
    double timestamp_period_ns; /* default the device's */
    bool resolves_manually;     /* kt_wgpu_submit leaves its queries to kt_wgpu_resolve */
} kt_wgpu_desc;

/* Room for the features of this version and of later ones. */
#define KT_WGPU_FEATURE_LIMIT 8

/* Writes the timestamp features that the adapter has, to be requested with the device, and returns their count.
 * With fewer of them some scopes are untimed, and say so. */
static inline size_t kt_wgpu_features(WGPUAdapter adapter, WGPUFeatureName features[KT_WGPU_FEATURE_LIMIT]);

/* A device with no timestamps is no error: its scopes are untimed. */
static inline kt_status kt_wgpu_create(kt_profiler *profiler, const kt_wgpu_desc *desc, kt_wgpu **gpu);

/* Collects what has finished and counts the rest as dropped. Work may be in flight, and the device may have been
 * released or destroyed. It runs code of the file that called kt_wgpu_create, which must still be loaded. */
static inline void kt_wgpu_destroy(kt_wgpu *gpu);

/* Where the device, as it was created, can write timestamps: any of the bits KT_WGPU_AT_PASS_BOUNDARIES,
 * KT_WGPU_IN_ENCODERS and KT_WGPU_IN_PASSES. */
static inline unsigned kt_wgpu_capabilities(const kt_wgpu *gpu);

/* Scopes
 *
 * `target` is a WGPUCommandEncoder, or a compute or render pass that one of the calls below began. */

/* Begins a scope inside the one that is open on the encoder or its pass, and returns it. The label is copied. */
#define kt_wgpu_begin(gpu, target, label) kt_wgpu_begin_at_(gpu, KT_WGPU_TARGET_(target), label, __FILE__, __LINE__)

/* Likewise, for a label that never changes, as with kt_begin_static. */
#define kt_wgpu_begin_static(gpu, target, label) \
    kt_wgpu_begin_static_at_(gpu, KT_WGPU_TARGET_(target), label, __FILE__, __LINE__)

/* Likewise, given a parent and a label: inside a scope that is open on any encoder. A null parent makes a root. */
#define kt_wgpu_begin_in(gpu, target, ...) \
    kt_wgpu_begin_in_at_(gpu, KT_WGPU_TARGET_(target), __VA_ARGS__, __FILE__, __LINE__)

/* Ends the given scope, on the encoder or the pass that began it. */
#define kt_wgpu_end(gpu, target, ...) kt_wgpu_end_(gpu, KT_WGPU_TARGET_(target), __VA_ARGS__)

/* As KT_SCOPE_GUARD and KT_SCOPE: to the end of the enclosing block, and around the next statement. */
#define KT_WGPU_SCOPE_GUARD(gpu, target, label) KT_GUARD_OF_(kt_wgpu, gpu, KT_WGPU_TARGET_(target), KT_SITED_(label))
#define KT_WGPU_SCOPE(gpu, target, label) KT_BLOCK_OF_(kt_wgpu, gpu, KT_WGPU_TARGET_(target), KT_SITED_(label))

/* Passes
 *
 * These begin a pass that is a scope, timed at its boundaries, which is all that standard WebGPU can do. A descriptor
 * with timestampWrites of its own keeps them, and the scope is timed around the pass if the device can.
 * The label is copied; with a null one the pass is no scope, and may still hold some. `scope`, if not null, gets the
 * pass's, to attach work to or to be a parent. It ends with the pass. */

static inline WGPUComputePassEncoder kt_wgpu_begin_compute_pass(kt_wgpu *gpu, WGPUCommandEncoder encoder,
                                                                const WGPUComputePassDescriptor *descriptor,
                                                                const char *label, kt_scope *scope);
static inline WGPURenderPassEncoder kt_wgpu_begin_render_pass(kt_wgpu *gpu, WGPUCommandEncoder encoder,
                                                              const WGPURenderPassDescriptor *descriptor,
                                                              const char *label, kt_scope *scope);

/* wgpuComputePassEncoderEnd and wgpuRenderPassEncoderEnd. The pass is still yours to release. */
static inline void kt_wgpu_end_compute_pass(kt_wgpu *gpu, WGPUComputePassEncoder pass);
static inline void kt_wgpu_end_render_pass(kt_wgpu *gpu, WGPURenderPassEncoder pass);

/* Submitting
 *
 * Resolving a query that was never written can hang a device, so kerntime resolves only what it has seen submitted. */

/* wgpuCommandEncoderFinish. Scopes that are still open on the encoder are given up, with a diagnostic. */
static inline WGPUCommandBuffer kt_wgpu_finish(kt_wgpu *gpu, WGPUCommandEncoder encoder,
                                               const WGPUCommandBufferDescriptor *descriptor);

/* wgpuQueueSubmit. The scopes join the current frame, and their queries are resolved in the same submit. */
static inline void kt_wgpu_submit(kt_wgpu *gpu, WGPUQueue queue, size_t count, const WGPUCommandBuffer *commands);

/* With resolves_manually, resolves all that has been submitted in one submit of its own, which costs less where a frame
 * has many. Call it as often as you like; until you do, kt_end_frame fails with KT_ERROR_UNRESOLVED. */
static inline void kt_wgpu_resolve(kt_wgpu *gpu);

/* Forgets the scopes of an encoder, finished or not, that will never be submitted. Call it before releasing that.
 * Otherwise they are counted as dropped after a few seconds, and kerntime holds on to the encoder until then. */
static inline void kt_wgpu_forget(kt_wgpu *gpu, WGPUCommandEncoder encoder);

/* The rest of this file serves the macros. */

#include <kerntime/detail/webgpu_calls.h>

#define kt_wgpu_begin_compute_pass(...) kt_wgpu_begin_compute_pass_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_wgpu_begin_render_pass(...) kt_wgpu_begin_render_pass_at_(__VA_ARGS__, __FILE__, __LINE__)

#ifdef KT_DISABLE
#define kt_wgpu_features(...) (KT_UNUSED_(kt_wgpu_features(__VA_ARGS__)), (size_t)0)
#define kt_wgpu_create(profiler, desc, gpu) KT_NO_RESULT_(kt_wgpu_create(profiler, desc, gpu), KT_OK, gpu)
#endif

#endif
