#include "backend/cuda/device.h"

#include "backend/cuda/lanes.h"
#include "backend/cuda/spin.h"

bool kt_cuda_enter(const kt_cuda *cuda, unsigned *capture_mode)
{
    if (!kt_cuda_is_alive(cuda) || cuda->driver.push_context(cuda->context) != KT_CU_SUCCESS)
        return false;
    *capture_mode = KT_CU_STREAM_CAPTURE_MODE_RELAXED;
    cuda->driver.exchange_capture_mode(capture_mode);
    return true;
}

void kt_cuda_leave(const kt_cuda *cuda, unsigned capture_mode)
{
    kt_cu_context popped;
    cuda->driver.exchange_capture_mode(&capture_mode);
    cuda->driver.pop_context(&popped);
}

/* Blocks of events */

static void destroy_events(const kt_cuda *cuda, const kt_cuda_events *events)
{
    for (size_t i = 0; i < KT_CUDA_BLOCK_SLOTS && events->events[i]; i++)
        cuda->driver.destroy_event(events->events[i]);
}

static kt_status create_events(const kt_cuda *cuda, kt_cuda_events *events)
{
    unsigned capture_mode;
    if (!kt_cuda_enter(cuda, &capture_mode))
        return kt_fail(KT_ERROR_DRIVER, "the CUDA context is gone");
    kt_cu_result result = KT_CU_SUCCESS;
    for (size_t i = 0; i < KT_CUDA_BLOCK_SLOTS && result == KT_CU_SUCCESS; i++)
        result = cuda->driver.create_event(&events->events[i], 0);
    if (result != KT_CU_SUCCESS)
        destroy_events(cuda, events);
    kt_cuda_leave(cuda, capture_mode);
    return kt_cuda_check(&cuda->driver, result, "create an event");
}

static kt_status create_block(kt_gpu *gpu, kt_block *block)
{
    kt_cuda_events *events = KT_NEW(&gpu->profiler->allocator, kt_cuda_events);
    kt_status status = events ? create_events(kt_cuda_of(gpu), events) : kt_fail_memory();
    if (status == KT_OK)
        block->driver = events;
    else
        kt_free(&gpu->profiler->allocator, events);
    return status;
}

/* The driver itself keeps an event until the GPU is done with it. */
static void destroy_block(kt_gpu *gpu, kt_block *block, bool is_in_use)
{
    (void)is_in_use;
    unsigned capture_mode;
    if (kt_cuda_enter(kt_cuda_of(gpu), &capture_mode)) {
        destroy_events(kt_cuda_of(gpu), block->driver);
        kt_cuda_leave(kt_cuda_of(gpu), capture_mode);
    }
    kt_free(&gpu->profiler->allocator, block->driver);
}

/* Collecting */

static bool enter(kt_gpu *gpu)
{
    kt_cuda *cuda = kt_cuda_of(gpu);
    cuda->has_entered = kt_cuda_enter(cuda, &cuda->capture_mode);
    if (!cuda->has_entered)
        kt_gpu_lose(gpu);
    return true;
}

static void leave(kt_gpu *gpu)
{
    kt_cuda *cuda = kt_cuda_of(gpu);
    if (cuda->has_entered)
        kt_cuda_leave(cuda, cuda->capture_mode);
}

static bool calibrate(kt_gpu *gpu, kt_calibration *sample)
{
    kt_cuda *cuda = kt_cuda_of(gpu);
    return cuda->has_entered && kt_cuda_is_alive(cuda) && kt_cuda_timeline_calibrate(&cuda->timeline, sample);
}

static void end_marker(kt_gpu *gpu, kt_recorder *recorder)
{
    kt_cuda_lane *lane = kt_cuda_lane_of(recorder);
    kt_cuda_end_range(kt_cuda_of(gpu)->domain, lane->ranges.items[--lane->ranges.count]);
}

static void destroy(kt_gpu *gpu)
{
    kt_cuda_destroy(kt_cuda_of(gpu));
}

static const kt_reason reasons[] = {
    [KT_CUDA_CAPTURING] = {KT_TIMING_UNSUPPORTED, "its stream was being captured; time the graph's launch instead"},
    [KT_CUDA_REFUSED] = {KT_TIMING_DROPPED, "CUDA refused to record an event on its stream"},
    [KT_CUDA_OTHER_STREAM] = {KT_TIMING_INVALID, "it ended on another stream than it began on"},
    [KT_CUDA_LOST] = {KT_TIMING_DROPPED, "the device was lost"},
};

static const kt_backend backend = {
    .block_slots = KT_CUDA_BLOCK_SLOTS,
    .recorder_size = sizeof(kt_cuda_lane),
    .reasons = reasons,
    .collects_anywhere = true,
    .create_block = create_block,
    .destroy_block = destroy_block,
    .enter = enter,
    .leave = leave,
    .poll = kt_cuda_poll,
    .read = kt_cuda_read,
    .calibrate = calibrate,
    .end_marker = end_marker,
    .destroy = destroy,
};

/* Creating and destroying */

static kt_status choose_context(kt_cuda *cuda, kt_cu_context wanted)
{
    const kt_cuda_driver *driver = &cuda->driver;
    cuda->context = wanted;
    if (!cuda->context)
        KT_TRY(kt_cuda_check(driver, driver->get_context(&cuda->context), "tell the current context"));
    if (!cuda->context) {
        KT_TRY(kt_cuda_check(driver, driver->get_device(&cuda->device, 0), "find a device"));
        KT_TRY(kt_cuda_check(driver, driver->retain_primary_context(&cuda->context, cuda->device), "open the device"));
        cuda->retains_primary_context = true;
    }
    return kt_cuda_check(driver, driver->get_context_id(cuda->context, &cuda->context_id), "use the context");
}

static kt_status prepare(kt_cuda *cuda, kt_profiler *profiler)
{
    const kt_cuda_driver *driver = &cuda->driver;
    unsigned capture_mode;
    if (!kt_cuda_enter(cuda, &capture_mode))
        return kt_fail(KT_ERROR_DRIVER, "the CUDA context cannot be made current");
    kt_status status = kt_cuda_check(driver, driver->get_context_device(&cuda->device), "tell the context's device");
    if (status == KT_OK)
        status = kt_cuda_timeline_start(&cuda->timeline, driver, &profiler->clock);
    kt_cuda_leave(cuda, capture_mode);
    return status;
}

static kt_status attach(kt_cuda *cuda, kt_profiler *profiler)
{
    static const struct {
        kt_key key;
        unsigned attribute;
    } limits[] = {
        {KT_KEY_MULTIPROCESSORS, KT_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {KT_KEY_WARP_SIZE, KT_CU_DEVICE_ATTRIBUTE_WARP_SIZE},
        {KT_KEY_THREADS_PER_MULTIPROCESSOR, KT_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
        {KT_KEY_GROUPS_PER_MULTIPROCESSOR, KT_CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR},
        {KT_KEY_REGISTERS_PER_MULTIPROCESSOR, KT_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
        {KT_KEY_SHARED_BYTES_PER_MULTIPROCESSOR, KT_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
    };
    kt_cuda_names names;
    KT_TRY(kt_cuda_name_device(&cuda->driver, cuda->device, &names));

    kt_field fields[KT_COUNT(limits) + 2] = {KT_TEXT_FIELD(DRIVER, names.driver)};
    size_t count = 1;
    for (size_t i = 0; i < KT_COUNT(limits); i++) {
        int value;
        if (cuda->driver.get_attribute(&value, limits[i].attribute, cuda->device) == KT_CU_SUCCESS)
            fields[count++] = (kt_field){.key = limits[i].key, .type = KT_INTEGER, .integer = value};
    }
    size_t memory_bytes;
    if (cuda->driver.get_memory_size(&memory_bytes, cuda->device) == KT_CU_SUCCESS)
        fields[count++] = KT_INTEGER_FIELD(MEMORY_BYTES, memory_bytes);

    return kt_gpu_attach(&cuda->gpu, profiler,
                         &(kt_gpu_desc){.backend = &backend,
                                        .device = {.api = "cuda", .name = names.device, .identity = names.identity},
                                        .fields = {fields, count},
                                        .period_ns = 1});
}

static void release(kt_cuda *cuda, kt_profiler *profiler)
{
    unsigned capture_mode;
    if (cuda->timeline.driver && kt_cuda_enter(cuda, &capture_mode)) {
        kt_cuda_timeline_stop(&cuda->timeline);
        kt_cuda_leave(cuda, capture_mode);
    }
    if (cuda->retains_primary_context)
        cuda->driver.release_primary_context(cuda->device);
    kt_free(&profiler->allocator, cuda);
}

static kt_status start(kt_cuda *cuda, kt_profiler *profiler, const kt_cuda_desc *desc)
{
    /* Under `kerntime record` the measuring kernels would be taken for the program's. */
    bool is_recorded = kt_stream_control(profiler->stream) != NULL;
    cuda->bias_ns = KT_ABSENT;
    cuda->may_measure_bias = !desc->skips_bias && !is_recorded;
    cuda->lanes.allocator = cuda->named_streams.allocator = &profiler->allocator;
    KT_TRY(kt_cuda_load_driver(&cuda->driver));
    KT_TRY(choose_context(cuda, desc->context));
    KT_TRY(prepare(cuda, profiler));
    cuda->domain = is_recorded ? NULL : kt_cuda_open_domain();
    return attach(cuda, profiler);
}

kt_status kt_cuda_create(kt_profiler *profiler, const kt_cuda_desc *desc, kt_cuda **gpu)
{
    if (!gpu)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_cuda_create needs somewhere to put its result");
    *gpu = NULL;
    if (!profiler || kt_profiler_is_inherited(profiler))
        return kt_fail(KT_ERROR_ARGUMENT, "kt_cuda_create needs a profiler that this process created");
    kt_cuda_desc settings;
    KT_TRY(kt_read_desc(&settings, sizeof settings, desc));

    kt_cuda *cuda = KT_NEW(&profiler->allocator, kt_cuda);
    if (!cuda)
        return kt_fail_memory();
    kt_status status = start(cuda, profiler, &settings);
    if (status == KT_OK)
        *gpu = cuda;
    else
        release(cuda, profiler);
    return status;
}

void kt_cuda_destroy(kt_cuda *gpu)
{
    if (!gpu || kt_profiler_is_inherited(gpu->gpu.profiler))
        return;
    kt_profiler *profiler = gpu->gpu.profiler;
    kt_cuda_close_lanes(gpu);
    kt_gpu_detach(&gpu->gpu);
    release(gpu, profiler);
}

static void measure_bias(kt_cuda *cuda)
{
    kt_profiler *profiler = cuda->gpu.profiler;
    unsigned capture_mode;
    if (!kt_cuda_enter(cuda, &capture_mode))
        return;
    if (kt_cuda_measure_bias(&cuda->driver, &cuda->bias_ns) == KT_OK)
        kt_stream_describe_device(profiler->stream, cuda->gpu.device,
                                  KT_FIELDS(KT_INTEGER_FIELD(TIMER_BIAS_NS, cuda->bias_ns)));
    else
        kt_diagnose(&profiler->diagnostics, KT_DIAGNOSTIC_DRIVER, "the timer's bias is unknown: %s", kt_last_error());
    kt_cuda_leave(cuda, capture_mode);
}

int64_t kt_cuda_timer_bias_ns(const kt_cuda *gpu)
{
    if (!gpu || kt_profiler_is_inherited(gpu->gpu.profiler))
        return KT_ABSENT;
    kt_cuda *cuda = (kt_cuda *)gpu;
    kt_lock(&cuda->bias_lock);
    if (cuda->may_measure_bias)
        measure_bias(cuda);
    cuda->may_measure_bias = false;
    kt_unlock(&cuda->bias_lock);
    return cuda->bias_ns;
}
