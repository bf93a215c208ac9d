#include "backend/vulkan/device.h"

#include "backend/vulkan/results.h"
#include "backend/vulkan/submit.h"
#include "base/os/format.h"

/* Scopes may be recorded a few frames before they are first submitted. */
#define PATIENCE_FRAMES 8

/* The layer is collected only every few milliseconds, so a quick program needs many blocks at first, and making a pool
 * takes NVIDIA's driver longer than such a program's frame. The library's small pools are cheaper to write to. */
#define LAYER_POOL_BLOCKS 32

/* In the order of KT_VK_NO_TIMESTAMPS and those after it. */
static const kt_reason reasons[] = {
    {KT_TIMING_UNSUPPORTED, "the queue family has no timestamps"},
    {KT_TIMING_UNSUPPORTED, "a transfer or video queue can be timed only with the hostQueryReset feature"},
    {KT_TIMING_UNSUPPORTED, "a command buffer for simultaneous use cannot reset its queries there"},
    {KT_TIMING_UNSUPPORTED, "it may have ended at a command that this build does not know"},
};

kt_status kt_vk_create_queries(const kt_vk *vk, uint32_t count, VkQueryPool *pool)
{
    VkQueryPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = count};
    KT_VK_TRY_CREATE(&vk->driver, CreateQueryPool, pool, vk->device, &info);
    return KT_OK;
}

/* Null if there is to be none, or it cannot be had: passes are timed all the same. */
static VkQueryPool create_statistics(const kt_vk *vk, uint32_t slot_count)
{
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS,
                                  .queryCount = slot_count / KT_STATISTIC_COUNT,
                                  .pipelineStatistics = vk->statistics};
    VkQueryPool pool;
    return vk->statistics && vk->driver.CreateQueryPool(vk->device, &info, NULL, &pool) == VK_SUCCESS ? pool
                                                                                                      : VK_NULL_HANDLE;
}

static kt_status add_pool(kt_vk *vk)
{
    uint32_t count = vk->is_layer ? LAYER_POOL_BLOCKS : 1;
    kt_vk_pool *pool = kt_allocate(kt_vk_allocator(vk), 1, sizeof *pool + count * sizeof *pool->blocks);
    if (!pool)
        return kt_fail_memory();
    VkQueryPool handle;
    kt_status status = kt_vk_create_queries(vk, count * KT_VK_BLOCK_SLOTS, &handle);
    if (status != KT_OK) {
        kt_free(kt_vk_allocator(vk), pool);
        return status;
    }
    VkQueryPool statistics = create_statistics(vk, count * KT_VK_BLOCK_SLOTS);
    for (uint32_t i = 0; i < count; i++)
        pool->blocks[i] = (kt_vk_block){.pool = handle, .first_query = i * KT_VK_BLOCK_SLOTS, .statistics = statistics};
    pool->unused_count = count;
    pool->next = vk->pools;
    vk->pools = pool;
    return KT_OK;
}

static void free_pools(kt_vk *vk)
{
    for (kt_vk_pool *pool = vk->pools, *next; pool; pool = next) {
        next = pool->next;
        if (!vk->has_abandoned_work)
            vk->driver.DestroyQueryPool(vk->device, pool->blocks[0].pool, NULL);
        if (!vk->has_abandoned_work && pool->blocks[0].statistics)
            vk->driver.DestroyQueryPool(vk->device, pool->blocks[0].statistics, NULL);
        kt_free(kt_vk_allocator(vk), pool);
    }
}

/* kt_vk_submit resets the queries that it is given. Until it has been called, the program may be one that never calls
 * it. */
static void reset_unless_submitting(kt_vk *vk, const kt_vk_block *block)
{
    if (vk->has_host_reset && !vk->is_layer && !atomic_load(&vk->queues))
        vk->driver.ResetQueryPool(vk->device, block->pool, block->first_query, KT_VK_BLOCK_SLOTS);
}

static kt_status create_block(kt_gpu *gpu, kt_block *block)
{
    kt_vk *vk = (kt_vk *)gpu;
    kt_lock(&vk->lock);
    kt_status status = vk->pools && vk->pools->unused_count ? KT_OK : add_pool(vk);
    if (status == KT_OK)
        block->driver = &vk->pools->blocks[--vk->pools->unused_count];
    kt_unlock(&vk->lock);
    if (status == KT_OK)
        reset_unless_submitting(vk, block->driver);
    return status;
}

static void recycle_block(kt_gpu *gpu, kt_block *block)
{
    kt_vk *vk = (kt_vk *)gpu;
    kt_vk_block *own = block->driver;
    if (vk->statistics)
        memset(own->holds_statistics, 0, sizeof own->holds_statistics);
    reset_unless_submitting(vk, own);
}

/* It goes with its pool. */
static void destroy_block(kt_gpu *gpu, kt_block *block, bool is_in_use)
{
    (void)block;
    if (is_in_use)
        ((kt_vk *)gpu)->has_abandoned_work = true;
}

static bool calibrate(kt_gpu *gpu, kt_calibration *sample)
{
    static const VkCalibratedTimestampInfoEXT domains[] = {
        {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_DEVICE_EXT},
        {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_CLOCK_MONOTONIC_RAW_EXT},
    };
    kt_vk *vk = (kt_vk *)gpu;
    uint64_t values[2] = {0};
    uint64_t deviation_ns = 0;
    int64_t before_ns = kt_gpu_now_ns(gpu);
    VkResult result =
        vk->driver.GetCalibratedTimestamps(vk->device, vk->has_raw_clock ? 2 : 1, domains, values, &deviation_ns);
    int64_t half_ns = (kt_gpu_now_ns(gpu) - before_ns + 1) / 2;
    *sample = (kt_calibration){values[0], before_ns + half_ns, half_ns};

    /* Some drivers give another clock for the raw one, so its reading has to fall within the call. */
    if (vk->has_raw_clock && values[1] - (uint64_t)before_ns <= 2 * (uint64_t)half_ns &&
        deviation_ns < (uint64_t)half_ns)
        *sample = (kt_calibration){values[0], (int64_t)values[1], (int64_t)deviation_ns};
    return result == VK_SUCCESS && values[0];
}

/* A program that goes on calling vkQueueSubmit would otherwise get no scopes, and no word of why. */
static void check_for_submits(kt_vk *vk)
{
    if (vk->is_layer || atomic_load(&vk->queues) || !atomic_load(&vk->gpu.blocks.count) ||
        atomic_exchange(&vk->has_missed_submits, true))
        return;
    kt_diagnose(&vk->gpu.profiler->diagnostics, KT_DIAGNOSTIC_MISUSE,
                "Vulkan scopes were recorded and none was submitted; call kt_vk_submit in place of vkQueueSubmit");
}

static kt_status end_frame(kt_gpu *gpu)
{
    kt_vk *vk = (kt_vk *)gpu;
    if (gpu->recorders && ++vk->recorded_frames >= PATIENCE_FRAMES)
        check_for_submits(vk);
    return KT_OK;
}

static void finish(kt_gpu *gpu)
{
    kt_vk *vk = (kt_vk *)gpu;
    check_for_submits(vk);
    if (atomic_load(&vk->has_missed_submits) && !atomic_load(&vk->queues))
        kt_stream_count(gpu->profiler->stream, KT_EVENT_DROPPED, "Vulkan scopes did not go through kt_vk_submit", -1);
}

static void destroy(kt_gpu *gpu)
{
    kt_vk_destroy((kt_vk *)gpu);
}

static bool has_time_domain(const kt_vk *vk, VkTimeDomainEXT wanted)
{
    VkTimeDomainEXT domains[16];
    uint32_t count = KT_COUNT(domains);
    if (!vk->driver.GetTimeDomains || vk->driver.GetTimeDomains(vk->card.handle, &count, domains) < VK_SUCCESS)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (domains[i] == wanted)
            return true;
    return false;
}

static kt_status load(kt_vk *vk, const kt_vk_desc *desc, kt_vk_options options)
{
    KT_TRY(kt_vk_load_instance(&vk->driver, desc->get_instance_proc_addr, desc->instance));
    /* A layer is handed this function, and newer loaders give it none by name. */
    vk->driver.GetDeviceProcAddr =
        options.get_device_proc_addr ? options.get_device_proc_addr : KT_VK_FUNCTION(&vk->driver, GetDeviceProcAddr);
    if (!vk->driver.GetDeviceProcAddr)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the Vulkan instance lacks vkGetDeviceProcAddr");
    KT_TRY(kt_vk_load_device(&vk->driver, desc->device));
    kt_vk_card_read(&vk->card, &vk->driver, desc->physical_device);
    if (!vk->is_layer &&
        (desc->queue_family >= KT_VK_FAMILY_LIMIT || !vk->card.families[desc->queue_family].queueCount))
        return kt_fail(KT_ERROR_ARGUMENT, "%s has no queue family %u", vk->card.properties.deviceName,
                       desc->queue_family);
    vk->has_host_reset = desc->has_host_query_reset && vk->driver.ResetQueryPool;
    vk->has_raw_clock = has_time_domain(vk, VK_TIME_DOMAIN_CLOCK_MONOTONIC_RAW_EXT);
    return KT_OK;
}

static kt_status attach(kt_vk *vk, kt_profiler *profiler, const kt_vk_desc *desc, kt_vk_options options)
{
    const kt_vk_card *card = &vk->card;
    vk->backend = (kt_backend){
        .block_slots = KT_VK_BLOCK_SLOTS,
        .recorder_size = KT_MAX(options.recorder_size, sizeof(kt_vk_command)),
        .reasons = reasons,
        .collects_anywhere = true,
        .waits_at_end = true,
        .create_block = create_block,
        .recycle_block = recycle_block,
        .destroy_block = destroy_block,
        .poll = kt_vk_poll,
        .read = kt_vk_read,
        .retire = kt_vk_retire,
        .calibrate = card->bits && has_time_domain(vk, VK_TIME_DOMAIN_DEVICE_EXT) ? calibrate : NULL,
        .end_marker = kt_vk_end_marker,
        .end_frame = end_frame,
        .finish = finish,
        .destroy = destroy,
    };
    double stated_ns = card->bits ? card->properties.limits.timestampPeriod : 1;
    kt_gpu_desc gpu = {
        .backend = &vk->backend,
        .device = {.api = "vulkan", .name = card->properties.deviceName, .identity = card->identity},
        .fields = KT_FIELDS(KT_TEXT_FIELD(DRIVER, card->driver), KT_INTEGER_FIELD(SOFTWARE, card->is_software),
                            KT_INTEGER_FIELD(MEMORY_BYTES, card->memory_bytes)),
        .period_ns = desc->timestamp_period_ns > 0 ? desc->timestamp_period_ns : stated_ns,
        .bits = card->bits,
    };
    KT_TRY(kt_gpu_attach(&vk->gpu, profiler, &gpu));
    if (options.fields.count)
        kt_stream_describe_device(profiler->stream, vk->gpu.device, options.fields);
    return KT_OK;
}

kt_status kt_vk_create_with(kt_profiler *profiler, const kt_vk_desc *desc, kt_vk_options options, kt_vk **gpu)
{
    kt_vk *vk = KT_NEW(&profiler->allocator, kt_vk);
    if (!vk)
        return kt_fail_memory();
    vk->device = desc->device;
    vk->default_family = desc->queue_family;
    vk->is_layer = options.get_device_proc_addr != NULL;
    vk->statistics = options.statistics;
    vk->set_loader_data = options.set_loader_data;
    kt_status status = load(vk, desc, options);
    if (status == KT_OK)
        status = attach(vk, profiler, desc, options);
    if (status == KT_OK)
        *gpu = vk;
    else
        kt_free(&profiler->allocator, vk);
    return status;
}

kt_status kt_vk_create(kt_profiler *profiler, const kt_vk_desc *desc, kt_vk **gpu)
{
    if (!gpu)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_vk_create needs a place for its result");
    *gpu = NULL;
    kt_vk_desc own;
    KT_TRY(kt_read_desc(&own, sizeof own, desc));
    if (!profiler || !own.instance || !own.physical_device || !own.device)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_vk_create needs a profiler, an instance, a physical device and a device");
    if (!(own.timestamp_period_ns >= 0 && own.timestamp_period_ns <= (double)KT_SECOND))
        return kt_fail(KT_ERROR_ARGUMENT, "a timestamp period of %g ns cannot be right", own.timestamp_period_ns);
    KT_TRY(kt_vk_create_with(profiler, &own, (kt_vk_options){0}, gpu));
    kt_vk_take_submits(*gpu, true);
    return KT_OK;
}

void kt_vk_destroy(kt_vk *gpu)
{
    if (!gpu || kt_profiler_is_inherited(gpu->gpu.profiler))
        return;
    const kt_allocator *allocator = kt_vk_allocator(gpu);
    kt_vk_take_submits(gpu, false);
    kt_gpu_detach(&gpu->gpu);
    kt_vk_own_calls(gpu, true);
    for (kt_vk_queue *queue = gpu->queues, *next; queue; queue = next) {
        next = queue->next;
        while (queue->spare) {
            kt_vk_submission *submission = queue->spare;
            queue->spare = submission->next;
            kt_vk_submission_destroy(gpu, submission, false);
        }
        kt_free(allocator, queue);
    }
    free_pools(gpu);
    kt_vk_readback_free(gpu);
    kt_vk_own_calls(gpu, false);
    kt_free(allocator, gpu);
}

kt_vk_queue *kt_vk_find_queue(kt_vk *vk, VkQueue handle)
{
    kt_vk_queue *queue = atomic_load_explicit(&vk->queues, memory_order_acquire);
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

kt_vk_queue *kt_vk_add_queue(kt_vk *vk, VkQueue handle, uint32_t family, const char *name)
{
    /* The layer knows the queue better, and shares its track with the library. */
    char role[48];
    if (!name && !vk->driver.set_own_calls) {
        kt_format(role, sizeof role, "%s %u", kt_vk_family_role(&vk->card, family), family);
        name = role;
    }
    kt_vk_queue *queue = KT_NEW(kt_vk_allocator(vk), kt_vk_queue);
    unsigned bits = vk->card.families[family].timestampValidBits;
    kt_queue *core = queue ? kt_gpu_add_queue(&vk->gpu, (uintptr_t)handle, name, bits ? bits : 64) : NULL;
    if (!core) {
        kt_free(kt_vk_allocator(vk), queue);
        return NULL;
    }
    kt_lock(&vk->lock);
    *queue = (kt_vk_queue){.handle = handle, .family = family, .core = core, .next = vk->queues};
    atomic_store_explicit(&vk->queues, queue, memory_order_release);
    kt_unlock(&vk->lock);
    return queue;
}
