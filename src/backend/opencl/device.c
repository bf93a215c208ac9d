#include "backend/opencl/device.h"

#include "base/os/format.h"

/* A trace never forgets a track, so later queues share one. */
#define NAMED_QUEUE_LIMIT 1024

static kt_cl *device_of(kt_gpu *base)
{
    return (kt_cl *)base;
}

/* Commands */

static cl_event event_at(const kt_block *block, size_t place)
{
    return ((kt_cl_block *)block->driver)->events[place / 2];
}

/* The caller gets its reference. */
static kt_cl_command take_command(const kt_block *block, size_t place)
{
    kt_cl_block *commands = block->driver;
    kt_cl_command command = commands->samples[place / 2];
    if (command.event)
        commands->samples[place / 2] = (kt_cl_command){0};
    command.event = commands->events[place / 2];
    commands->events[place / 2] = NULL;
    return command;
}

static void release(const kt_cl *gpu, kt_cl_command command)
{
    if (command.event)
        gpu->driver.clReleaseEvent(command.event);
}

static kt_status create_block(kt_gpu *base, kt_block *block)
{
    block->driver = KT_NEW(&base->profiler->allocator, kt_cl_block);
    return block->driver ? KT_OK : kt_fail_memory();
}

static void recycle_block(kt_gpu *base, kt_block *block)
{
    for (size_t place = 0; place < KT_CL_BLOCK_SLOTS; place += 2)
        release(device_of(base), take_command(block, place));
}

/* The driver keeps a released event until its command has finished. */
static void destroy_block(kt_gpu *base, kt_block *block, bool is_in_use)
{
    (void)is_in_use;
    recycle_block(base, block);
    kt_free(&base->profiler->allocator, block->driver);
}

/* Any of them may be the last to finish on an out-of-order queue, but the newest is the likeliest. */
static kt_outcome poll(kt_gpu *base, kt_batch *batch)
{
    for (size_t i = batch->segments.count; i--;) {
        const kt_segment *segment = &batch->segments.items[i];
        for (size_t end = segment->end_slot; end > segment->first_slot; end -= 2)
            if (!kt_cl_has_finished(&device_of(base)->driver, event_at(segment->block, end - 2)))
                return KT_PENDING;
    }
    return KT_FINISHED;
}

static void read(kt_gpu *base, kt_batch *batch, size_t index, uint64_t *ticks)
{
    kt_cl *gpu = device_of(base);
    const kt_segment *segment = &batch->segments.items[index];
    int64_t now_ns = kt_gpu_now_ns(base);
    for (size_t place = segment->first_slot; place < segment->end_slot; place += 2) {
        kt_cl_command command = take_command(segment->block, place);
        kt_cl_times times = kt_cl_read_times(&gpu->driver, command.event);
        if (times.timing == KT_TIMING_VALID)
            kt_cl_calibrate(&base->clock, &gpu->calibrator, &gpu->driver, &command, &times, now_ns);
        else
            times.start = times.end = times.timing == KT_TIMING_DROPPED ? KT_TICKS_DROPPED : KT_TICKS_INVALID;
        ticks[place] = times.start;
        ticks[place + 1] = times.end;
        release(gpu, command);
    }
    atomic_fetch_add_explicit(&gpu->collection, 1, memory_order_relaxed);
}

/* Queues */

static kt_slot judge_queue(kt_cl *gpu, cl_command_queue queue)
{
    cl_device_id device[1] = {NULL};
    cl_command_queue_properties properties = 0;
    gpu->driver.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, device, NULL);
    gpu->driver.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (device[0] != gpu->device) {
        kt_diagnose(&gpu->base.profiler->diagnostics, KT_DIAGNOSTIC_MISUSE,
                    "a scope's queue is not one of kt_cl_desc.device; create a kt_cl for each device");
        return KT_CL_SLOT_FOREIGN_QUEUE;
    }
    if (!(properties & CL_QUEUE_PROFILING_ENABLE)) {
        kt_diagnose(&gpu->base.profiler->diagnostics, KT_DIAGNOSTIC_UNSUPPORTED,
                    "a scope's queue cannot be timed; create it with CL_QUEUE_PROFILING_ENABLE");
        return KT_CL_SLOT_NO_PROFILING;
    }
    return KT_SLOT_HULL;
}

static void remove_forgotten(kt_cl *gpu)
{
    if (!atomic_exchange(&gpu->has_forgotten, false))
        return;
    kt_gpu_collect(&gpu->base);
    kt_lock(&gpu->queues_lock);
    for (kt_recorder *recorder = gpu->base.recorders; recorder; recorder = recorder->next)
        if (recorder->key == KT_CL_FORGOTTEN && !kt_gpu_remove_idle_recorder(recorder))
            gpu->has_forgotten = true;
    kt_unlock(&gpu->queues_lock);
}

static kt_recorder *add_recorder(kt_cl *gpu, cl_command_queue handle)
{
    remove_forgotten(gpu);
    kt_lock(&gpu->queues_lock);
    char name[32] = "later queues";
    uint64_t id = 0;
    if (gpu->queue_count < NAMED_QUEUE_LIMIT) {
        kt_format(name, sizeof name, "queue %u", gpu->queue_count++);
        id = (uintptr_t)handle;
    }
    kt_recorder *recorder = kt_gpu_revive_recorder(&gpu->base, (uintptr_t)handle, id, name);
    kt_queue *queue = recorder ? NULL : kt_gpu_add_queue(&gpu->base, id, name, 64);
    if (queue)
        recorder = kt_gpu_add_recorder(&gpu->base, (uintptr_t)handle, queue);
    kt_unlock(&gpu->queues_lock);
    return recorder;
}

kt_recorder *kt_cl_examine_queue(kt_cl *gpu, cl_command_queue queue)
{
    if (kt_profiler_is_inherited(gpu->base.profiler))
        return NULL;
    if (!queue) {
        kt_diagnose(&gpu->base.profiler->diagnostics, KT_DIAGNOSTIC_MISUSE, "a scope was begun on a null queue");
        return NULL;
    }
    kt_recorder *recorder = kt_gpu_find_recorder(&gpu->base, (uintptr_t)queue);
    if (!recorder)
        recorder = add_recorder(gpu, queue);
    if (recorder)
        kt_cl_queue_of(recorder)->slot = judge_queue(gpu, queue);
    else
        kt_profiler_count(gpu->base.profiler, KT_TIMING_DROPPED, "memory ran out", 1);
    return recorder;
}

/* The device */

static void destroy(kt_gpu *base)
{
    kt_cl_destroy(device_of(base));
}

static const kt_backend backend = {
    .block_slots = KT_CL_BLOCK_SLOTS,
    .recorder_size = sizeof(kt_cl_queue),
    .reasons = (const kt_reason[]){{KT_TIMING_UNSUPPORTED, "the queue lacks CL_QUEUE_PROFILING_ENABLE"},
                                   {KT_TIMING_UNSUPPORTED, "the queue is not one of this device"}},
    .collects_anywhere = true,
    .create_block = create_block,
    .recycle_block = recycle_block,
    .destroy_block = destroy_block,
    .poll = poll,
    .read = read,
    .destroy = destroy,
};

static kt_status attach(kt_cl *gpu, kt_profiler *profiler, const kt_cl_desc *desc)
{
    kt_cl_description description;
    KT_TRY(kt_cl_driver_load(&gpu->driver, desc->get_function));
    KT_TRY(kt_cl_describe(&gpu->driver, desc->device, &description));
    gpu->device = desc->device;
    gpu->calibrator.resolution_ns = description.resolution_ns;
    gpu->collection = 1;
    return kt_gpu_attach(&gpu->base, profiler,
                         &(kt_gpu_desc){.backend = &backend,
                                        .device = kt_cl_trace_device(&description),
                                        .fields = {description.fields, KT_COUNT(description.fields)},
                                        .period_ns = 1});
}

kt_status kt_cl_create(kt_profiler *profiler, const kt_cl_desc *desc, kt_cl **gpu)
{
    if (gpu)
        *gpu = NULL;
    kt_cl_desc known;
    KT_TRY(kt_read_desc(&known, sizeof known, desc));
    if (!profiler || !known.device || !gpu)
        return kt_fail(KT_ERROR_ARGUMENT,
                       "kt_cl_create needs a profiler, kt_cl_desc.device and a place for its result");
    kt_cl *made = KT_NEW(&profiler->allocator, kt_cl);
    if (!made)
        return kt_fail_memory();
    kt_status status = attach(made, profiler, &known);
    if (status == KT_OK)
        *gpu = made;
    else
        kt_free(&profiler->allocator, made);
    return status;
}

void kt_cl_destroy(kt_cl *gpu)
{
    if (!gpu || kt_profiler_is_inherited(gpu->base.profiler))
        return;
    const kt_allocator *allocator = &gpu->base.profiler->allocator;
    for (kt_recorder *recorder = gpu->base.recorders; recorder; recorder = recorder->next)
        release(gpu, kt_cl_queue_of(recorder)->next);
    kt_gpu_detach(&gpu->base);
    kt_free(allocator, gpu);
}
