#include "backend/vulkan/submission.h"

#include "backend/vulkan/results.h"

static kt_vk_submission *create(kt_vk *vk, kt_vk_queue *queue)
{
    const kt_allocator *allocator = kt_vk_allocator(vk);
    kt_vk_submission *submission = KT_NEW(allocator, kt_vk_submission);
    if (!submission)
        return NULL;
    submission->queue = queue;
    submission->entries.allocator = submission->ranges.allocator = submission->commands.allocator = allocator;
    submission->arena.allocator = allocator;
    return submission;
}

static kt_status renew(kt_vk *vk, kt_vk_submission *submission)
{
    if (submission->has_fence)
        KT_VK_TRY(&vk->driver, ResetFences, vk->device, 1, &submission->fence);
    if (submission->used_commands)
        KT_VK_TRY(&vk->driver, ResetCommandPool, vk->device, submission->pool, 0);
    submission->has_fence = submission->is_copied = false;
    submission->used_commands = submission->entries.count = 0;
    atomic_store(&submission->is_submitted, false);
    kt_arena_clear(&submission->arena);
    return KT_OK;
}

kt_vk_submission *kt_vk_submission_take(kt_vk *vk, kt_vk_queue *queue)
{
    kt_lock(&vk->lock);
    kt_vk_submission *submission = queue->spare;
    if (submission)
        queue->spare = submission->next;
    kt_unlock(&vk->lock);
    if (!submission)
        return create(vk, queue);
    if (renew(vk, submission) == KT_OK)
        return submission;
    kt_vk_submission_destroy(vk, submission, false);
    return NULL;
}

void kt_vk_submission_return(kt_vk *vk, kt_vk_submission *submission)
{
    kt_lock(&vk->lock);
    KT_EACH(range, &submission->ranges)
        kt_vk_range_release(range);
    submission->ranges.count = 0;
    kt_vk_sheets_return(vk, submission->sheets);
    submission->sheets = NULL;
    submission->next = submission->queue->spare;
    submission->queue->spare = submission;
    kt_unlock(&vk->lock);
}

void kt_vk_submission_destroy(kt_vk *vk, kt_vk_submission *submission, bool is_in_use)
{
    if (!is_in_use) {
        vk->driver.DestroyFence(vk->device, submission->fence, NULL);
        vk->driver.DestroyQueryPool(vk->device, submission->sentinel, NULL);
        vk->driver.DestroyCommandPool(vk->device, submission->pool, NULL);
    }
    kt_array_free(&submission->entries);
    kt_array_free(&submission->ranges);
    kt_array_free(&submission->commands);
    kt_arena_free(&submission->arena);
    kt_free(submission->arena.allocator, submission);
}

/* Our own command buffers */

static kt_status add_commands(kt_vk *vk, kt_vk_submission *submission)
{
    if (!submission->sentinel)
        KT_TRY(kt_vk_create_queries(vk, 1, &submission->sentinel));
    if (!submission->pool) {
        VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                        .queueFamilyIndex = submission->queue->family};
        KT_VK_TRY_CREATE(&vk->driver, CreateCommandPool, &submission->pool, vk->device, &info);
    }
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = submission->pool,
                                        .commandBufferCount = 1};
    VkCommandBuffer commands;
    KT_VK_TRY(&vk->driver, AllocateCommandBuffers, vk->device, &info, &commands);
    if (vk->set_loader_data)
        KT_TRY(kt_vk_check(vk->set_loader_data(vk->device, commands), "vkSetDeviceLoaderData"));
    return kt_array_push(&submission->commands, commands) ? KT_OK : kt_fail_memory();
}

static kt_status begin_commands(kt_vk *vk, kt_vk_submission *submission, VkCommandBuffer *commands)
{
    static const VkCommandBufferBeginInfo once = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                                  .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (submission->used_commands == submission->commands.count)
        KT_TRY(add_commands(vk, submission));
    *commands = submission->commands.items[submission->used_commands++];
    KT_VK_TRY(&vk->driver, BeginCommandBuffer, *commands, &once);
    return KT_OK;
}

static VkDeviceSize offset_of(const kt_vk_range *range)
{
    return range->sheet->offset + (size_t)(range->results - range->sheet->results) * sizeof(kt_vk_result);
}

static void add_barrier(const kt_vk *vk, VkCommandBuffer commands, VkPipelineStageFlags from, VkAccessFlags written,
                        VkPipelineStageFlags to, VkAccessFlags accessed)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, written, accessed};
    vk->driver.CmdPipelineBarrier(commands, from, to, 0, 1, &barrier, 0, NULL, 0, NULL);
}

/* No barrier waits for a timestamp: on NVIDIA's driver and lavapipe the last few are still on their way after one.
 * Timestamps land in order, so this writes one more and waits for that. Its result is overwritten by the range's. */
static void await_timestamps(const kt_vk *vk, const kt_vk_submission *submission, VkCommandBuffer commands,
                             const kt_vk_range *range)
{
    while (!range->block)
        range++;
    vk->driver.CmdResetQueryPool(commands, submission->sentinel, 0, 1);
    vk->driver.CmdWriteTimestamp(commands, KT_VK_TIMESTAMP_STAGE, submission->sentinel, 0);
    vk->driver.CmdCopyQueryPoolResults(commands, submission->sentinel, 0, 1, range->sheet->buffer, offset_of(range),
                                       sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

/* The program's queries are never copied with VK_QUERY_RESULT_WAIT_BIT, which would hang the queue on a query that
 * nothing wrote. */
static kt_status surround_run(kt_vk *vk, kt_vk_submission *submission, kt_vk_entry *first, kt_vk_entry *last)
{
    const kt_vk_driver *driver = &vk->driver;
    const kt_vk_range *start = submission->ranges.items + first->first_range;
    const kt_vk_range *end = submission->ranges.items + last->end_range;
    KT_TRY(begin_commands(vk, submission, &first->before));
    for (const kt_vk_range *range = start; range != end; range++)
        for (kt_vk_queries part = {0}; kt_vk_next_queries(range, &part);)
            driver->CmdResetQueryPool(first->before, part.pool, part.first, part.count);
    KT_VK_TRY(driver, EndCommandBuffer, first->before);

    KT_TRY(begin_commands(vk, submission, &last->after));
    await_timestamps(vk, submission, last->after, start);
    add_barrier(vk, last->after, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
                VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
    for (const kt_vk_range *range = start; range != end; range++)
        for (kt_vk_queries part = {0}; kt_vk_next_queries(range, &part);)
            driver->CmdCopyQueryPoolResults(last->after, part.pool, part.first, part.count, range->sheet->buffer,
                                            offset_of(range) + part.offset * sizeof(kt_vk_result), part.stride,
                                            KT_VK_RESULT_FLAGS);
    add_barrier(vk, last->after, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    KT_VK_TRY(driver, EndCommandBuffer, last->after);
    return KT_OK;
}

static bool has_slots(const kt_vk_submission *submission, const kt_vk_entry *first, const kt_vk_entry *last)
{
    for (size_t i = first->first_range; i < last->end_range; i++)
        if (submission->ranges.items[i].block)
            return true;
    return false;
}

static kt_status surround_runs(kt_vk *vk, kt_vk_submission *submission)
{
    kt_vk_entry *first = submission->entries.items;
    KT_EACH(entry, &submission->entries) {
        if (entry != kt_array_last(&submission->entries) && entry[1].run == entry->run)
            continue;
        if (has_slots(submission, first, entry))
            KT_TRY(surround_run(vk, submission, first, entry));
        first = entry + 1;
    }
    return KT_OK;
}

/* Ranges */

/* lavapipe's vkGetQueryPoolResults waits for the whole device, so a software device is never read directly. */
static bool must_be_copied(const kt_vk *vk, const kt_vk_submission *submission)
{
    if (!kt_vk_family_can_copy(&vk->card, submission->queue->family))
        return false;
    KT_EACH(entry, &submission->entries)
        if (entry->recorder && kt_vk_command_of(entry->recorder)->is_simultaneous)
            return true;
    return !vk->has_host_reset || vk->card.is_software;
}

static bool place_results(kt_vk *vk, kt_vk_submission *submission, kt_vk_range *range, uint32_t *sheet_used)
{
    if (!submission->is_copied) {
        range->results = kt_arena_allocate(&submission->arena, range->count * sizeof(kt_vk_result));
        return range->results;
    }
    if (!submission->sheets || *sheet_used + range->count > KT_VK_SHEET_RESULTS) {
        kt_vk_sheet *sheet = kt_vk_sheet_take(vk);
        if (!sheet)
            return false;
        sheet->next = submission->sheets;
        submission->sheets = sheet;
        *sheet_used = 0;
    }
    range->sheet = submission->sheets;
    range->results = range->sheet->results + *sheet_used;
    memset(range->results, 0, range->count * sizeof(kt_vk_result));
    *sheet_used += range->count;
    return true;
}

static kt_status make_ranges(kt_vk *vk, kt_vk_submission *submission, const kt_batch *batch)
{
    uint32_t sheet_used = 0;
    for (size_t i = 0; i < batch->segments.count; i++) {
        const kt_segment *segment = &batch->segments.items[i];
        if (segment->first_slot == segment->end_slot)
            continue;
        kt_vk_range *range = &submission->ranges.items[i];
        *range = (kt_vk_range){.block = segment->block->driver,
                               .first = segment->first_slot,
                               .count = (uint32_t)(segment->end_slot - segment->first_slot),
                               .submission = submission};
        if (!place_results(vk, submission, range, &sheet_used))
            return kt_fail_memory();
    }
    return KT_OK;
}

/* A run is a whole VkSubmitInfo, so that nothing of ours comes between a suspended render pass and its resumption,
 * unless the same slots come twice in it. Even then none begins at a resumption, and the earlier results are lost. */
static void claim_ranges(kt_vk *vk, kt_vk_submission *submission)
{
    size_t run = 0;
    KT_EACH(entry, &submission->entries) {
        run += entry != submission->entries.items && entry[-1].submit != entry->submit;
        kt_vk_range *ranges = submission->ranges.items + entry->first_range;
        size_t count = entry->end_range - entry->first_range;
        for (size_t i = 0; i < count && !kt_vk_command_of(entry->recorder)->resumes; i++) {
            ranges[i].run = run;
            if (ranges[i].block && kt_vk_range_repeats(&ranges[i])) {
                run++;
                break;
            }
        }
        entry->run = run;
        for (size_t i = 0; i < count; i++) {
            ranges[i].run = run;
            if (ranges[i].block)
                kt_vk_range_claim(vk, &ranges[i], kt_vk_command_of(entry->recorder)->is_simultaneous);
        }
    }
}

kt_status kt_vk_submission_prepare(kt_vk *vk, kt_vk_submission *submission, const kt_batch *batch)
{
    if (!kt_array_resize(&submission->ranges, batch->segments.count))
        return kt_fail_memory();
    submission->is_copied = must_be_copied(vk, submission);
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (!submission->fence && kt_vk_needs_fence(vk, submission))
        KT_VK_TRY_CREATE(&vk->driver, CreateFence, &submission->fence, vk->device, &fence);
    kt_lock(&vk->lock);
    kt_status status = make_ranges(vk, submission, batch);
    if (status == KT_OK)
        claim_ranges(vk, submission);
    kt_unlock(&vk->lock);
    KT_TRY(status);
    if (submission->is_copied)
        return surround_runs(vk, submission);
    KT_EACH(range, &submission->ranges)
        kt_vk_range_reset(vk, range);
    return KT_OK;
}
