#include "backend/webgpu/device.h"

#include "backend/webgpu/readback.h"
#include "core/layer_clock.h"

static kt_wgpu *wgpu_of(kt_gpu *gpu)
{
    return (kt_wgpu *)gpu;
}

/* Query sets */

static kt_status create_block(kt_gpu *gpu, kt_block *block)
{
    kt_wgpu_queries *queries = KT_NEW(&gpu->profiler->allocator, kt_wgpu_queries);
    if (!queries)
        return kt_fail_memory();
    queries->set = wgpu_of(gpu)->driver.create_query_set(wgpu_of(gpu)->device, KT_WGPU_BLOCK_SLOTS);
    if (!queries->set) {
        kt_free(&gpu->profiler->allocator, queries);
        return kt_fail(KT_ERROR_DRIVER, "WebGPU cannot create a query set");
    }
    block->driver = queries;
    return KT_OK;
}

static void recycle_block(kt_gpu *gpu, kt_block *block)
{
    kt_wgpu *wgpu = wgpu_of(gpu);
    kt_wgpu_queries *queries = block->driver;
    if (!queries->is_suspect)
        return;
    kt_wgpu_hide_errors(wgpu, true); /* the device may be destroyed by now */
    void *fresh = wgpu->driver.create_query_set(wgpu->device, KT_WGPU_BLOCK_SLOTS);
    kt_wgpu_hide_errors(wgpu, false);
    if (fresh) {
        kt_wgpu_release(wgpu, KT_WGPU_QUERY_SET, queries->set);
        queries->set = fresh;
        queries->is_suspect = false;
    }
}

/* Commands hold references of their own, so a query set that is released, and not destroyed, outlives them. */
static void destroy_block(kt_gpu *gpu, kt_block *block, bool is_in_use)
{
    (void)is_in_use;
    kt_wgpu_queries *queries = block->driver;
    kt_wgpu_release(wgpu_of(gpu), KT_WGPU_QUERY_SET, queries->set);
    kt_free(&gpu->profiler->allocator, queries);
}

/* Collecting */

static bool enter(kt_gpu *gpu)
{
    wgpu_of(gpu)->has_polled = false;
    return true;
}

static kt_outcome poll_batch(kt_gpu *gpu, kt_batch *batch)
{
    kt_wgpu *wgpu = wgpu_of(gpu);
    if (!batch->driver)
        return kt_wgpu_has_queries(batch) ? KT_LOST : KT_FINISHED;
    if (!wgpu->has_polled && kt_wgpu_is_mapping(batch->driver)) {
        wgpu->has_polled = true;
        wgpu->driver.poll(wgpu->instance, wgpu->device, false);
    }
    return kt_wgpu_readback_outcome(wgpu, batch->driver);
}

static void read_segment(kt_gpu *gpu, kt_batch *batch, size_t index, uint64_t *ticks)
{
    (void)gpu;
    kt_wgpu_readback_read(batch->driver, &batch->segments.items[index], ticks);
}

static void retire(kt_gpu *gpu, kt_batch *batch, kt_outcome outcome)
{
    if (batch->driver && outcome != KT_PENDING)
        kt_wgpu_readback_retire(wgpu_of(gpu), batch->driver);
}

/* Recording ahead for the next frame is fine, so unsubmitted scopes count only in a frame that submitted nothing. */
static kt_status end_frame(kt_gpu *gpu)
{
    kt_wgpu *wgpu = wgpu_of(gpu);
    kt_lock(&wgpu->lock);
    size_t unresolved = wgpu->unresolved ? wgpu->unresolved->scope_count : 0;
    size_t unsubmitted = wgpu->has_submitted ? 0 : kt_wgpu_count_unsubmitted(wgpu);
    wgpu->has_submitted &= unresolved > 0;
    kt_unlock(&wgpu->lock);
    if (!unresolved && !unsubmitted)
        return KT_OK;
    size_t count = unresolved + unsubmitted;
    return kt_fail(KT_ERROR_UNRESOLVED, "the frame cannot end with %zu unresolved scope%s: %s", count,
                   count == 1 ? "" : "s",
                   unresolved ? "call kt_wgpu_resolve" : "pass the encoder to kt_wgpu_finish and kt_wgpu_submit");
}

static void destroy(kt_gpu *gpu)
{
    kt_wgpu_destroy_(wgpu_of(gpu));
}

static const kt_reason reasons[] = {
    [KT_WGPU_NO_TIMESTAMPS] = {KT_TIMING_UNSUPPORTED, "the device was created without timestamp queries"},
    [KT_WGPU_NO_PERIOD] = {KT_TIMING_UNSUPPORTED,
                           "the timestamp period is unknown; set kt_wgpu_desc.timestamp_period_ns"},
    [KT_WGPU_NOT_IN_ENCODERS] = {KT_TIMING_UNSUPPORTED, "the device has no timestamps inside encoders"},
    [KT_WGPU_NOT_IN_PASSES] = {KT_TIMING_UNSUPPORTED, "the device has no timestamps inside passes"},
    [KT_WGPU_WRITES_TAKEN] = {KT_TIMING_UNSUPPORTED, "its pass has timestampWrites of its own"},
    [KT_WGPU_MISPLACED] = {KT_TIMING_INVALID, "it was put on an encoder while a pass was open"},
};

static bool calibrate(kt_gpu *gpu, kt_calibration *sample)
{
    kt_stream *stream = gpu->profiler->stream;
    kt_function read = ((kt_wgpu *)gpu)->read_clock;
    return read && ((__typeof__(&kt_layer_read_clock))read)(kt_stream_device_facts(stream, gpu->device).device.name,
                                                            gpu->clock.period_ns, sample);
}

static const kt_backend backend = {
    .calibrate = calibrate,
    .block_slots = KT_WGPU_BLOCK_SLOTS,
    .recorder_size = sizeof(kt_wgpu_recording),
    .reasons = reasons,
    .create_block = create_block,
    .recycle_block = recycle_block,
    .destroy_block = destroy_block,
    .enter = enter,
    .poll = poll_batch,
    .read = read_segment,
    .retire = retire,
    .end_frame = end_frame,
    .destroy = destroy,
};

/* Creating and destroying */

static kt_slot find_obstacle(const kt_wgpu_device_desc *desc, kt_wgpu_capability capability, unsigned reason)
{
    if (!(desc->capabilities & KT_WGPU_AT_PASS_BOUNDARIES))
        return KT_SLOT_REASON(KT_WGPU_NO_TIMESTAMPS);
    if (desc->timestamp_period_ns == 0)
        return KT_SLOT_REASON(KT_WGPU_NO_PERIOD);
    return desc->capabilities & capability ? KT_WGPU_TIMED : KT_SLOT_REASON(reason);
}

static kt_status attach(kt_wgpu *wgpu, kt_profiler *profiler, const kt_wgpu_device_desc *desc)
{
    KT_TRY(kt_read_desc(&wgpu->driver, sizeof wgpu->driver, desc->driver));
    wgpu->capabilities = desc->capabilities & KT_WGPU_AT_PASS_BOUNDARIES ? desc->capabilities : 0;
    wgpu->at_boundaries = find_obstacle(desc, KT_WGPU_AT_PASS_BOUNDARIES, KT_WGPU_NO_TIMESTAMPS);
    wgpu->in_encoders = find_obstacle(desc, KT_WGPU_IN_ENCODERS, KT_WGPU_NOT_IN_ENCODERS);
    wgpu->in_passes = find_obstacle(desc, KT_WGPU_IN_PASSES, KT_WGPU_NOT_IN_PASSES);
    wgpu->resolves_manually = desc->resolves_manually;
    wgpu->finished.allocator = &profiler->allocator;
    /* Under `kerntime record` a debug group would reach the Vulkan layer as a second scope. */
    wgpu->may_push_groups = !kt_stream_control(profiler->stream);

    void *layer = kt_stream_control(profiler->stream) ? kt_library_loaded(KT_LAYER_LIBRARY) : NULL;
    wgpu->read_clock = layer ? kt_library_function(layer, "kt_layer_read_clock") : NULL;

    kt_gpu_desc gpu_desc = {
        .backend = &backend,
        .device = {.api = "webgpu", .name = desc->name, .identity = desc->identity},
        .fields = KT_FIELDS(KT_TEXT_FIELD(DRIVER, desc->driver_name), KT_INTEGER_FIELD(SOFTWARE, desc->is_software)),
        /* If it is unknown, there will be no ticks. */
        .period_ns = desc->timestamp_period_ns == 0 ? 1 : desc->timestamp_period_ns,
    };
    KT_TRY(kt_gpu_attach(&wgpu->gpu, profiler, &gpu_desc));
    wgpu->queue = kt_gpu_add_queue(&wgpu->gpu, 0, "queue", 64);
    if (wgpu->queue)
        return KT_OK;
    kt_gpu_detach(&wgpu->gpu);
    return kt_fail_memory();
}

kt_status kt_wgpu_create_(kt_profiler *profiler, const kt_wgpu_device_desc *desc, kt_wgpu **gpu)
{
    if (!gpu)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_wgpu_create needs somewhere to put its result");
    *gpu = NULL;
    kt_wgpu_device_desc settings;
    KT_TRY(kt_read_desc(&settings, sizeof settings, desc));
    if (!profiler || !settings.driver || !settings.device)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_wgpu_create needs a profiler, an adapter and a device");

    kt_wgpu *wgpu = KT_NEW(&profiler->allocator, kt_wgpu);
    kt_status status = wgpu ? attach(wgpu, profiler, &settings) : kt_fail_memory();
    if (status != KT_OK) {
        kt_free(&profiler->allocator, wgpu);
        return status;
    }
    wgpu->device = settings.device;
    wgpu->instance = settings.instance;
    wgpu->device_queue = wgpu->driver.get_queue(wgpu->device);
    wgpu->driver.retain((kt_wgpu_object){KT_WGPU_DEVICE, wgpu->device});
    if (wgpu->instance)
        wgpu->driver.retain((kt_wgpu_object){KT_WGPU_INSTANCE, wgpu->instance});
    if (wgpu->at_boundaries != KT_WGPU_TIMED)
        kt_diagnose(&profiler->diagnostics, KT_DIAGNOSTIC_UNSUPPORTED, "WebGPU scopes will be untimed: %s",
                    reasons[wgpu->at_boundaries - KT_SLOT_REASON(0)].text);
    *gpu = wgpu;
    return KT_OK;
}

void kt_wgpu_destroy_(kt_wgpu *gpu)
{
    if (!gpu || kt_profiler_is_inherited(gpu->gpu.profiler))
        return;
    kt_lock(&gpu->lock);
    while (gpu->newest)
        kt_wgpu_drop_recording(gpu, gpu->newest);
    kt_unlock(&gpu->lock);
    kt_gpu_detach(&gpu->gpu);
    kt_wgpu_free_readbacks(gpu);
    kt_map_free(&gpu->finished);
    kt_wgpu_release(gpu, KT_WGPU_QUEUE, gpu->device_queue);
    kt_wgpu_release(gpu, KT_WGPU_DEVICE, gpu->device);
    kt_wgpu_release(gpu, KT_WGPU_INSTANCE, gpu->instance);
    kt_free(&gpu->gpu.profiler->allocator, gpu);
}

unsigned kt_wgpu_capabilities_(const kt_wgpu *gpu)
{
    return gpu ? gpu->capabilities : 0;
}
