#include "backend/vulkan/results.h"

static bool overlap(const kt_vk_range *a, const kt_vk_range *b)
{
    return a->first < b->first + b->count && b->first < a->first + a->count;
}

void kt_vk_range_release(kt_vk_range *range)
{
    if (!range->unread_link)
        return;
    *range->unread_link = range->next_unread;
    if (range->next_unread)
        range->next_unread->unread_link = range->unread_link;
    range->unread_link = NULL;
}

/* The range's commands must have finished. VK_NOT_READY is normal: a multiview timestamp may leave slots unwritten. */
static void take_in(const kt_vk *vk, kt_vk_range *range)
{
    for (kt_vk_queries part = {0}; !range->submission->is_copied && kt_vk_next_queries(range, &part);)
        range->is_spoiled |=
            vk->driver.GetQueryPoolResults(vk->device, part.pool, part.first, part.count, part.count * part.stride,
                                           range->results + part.offset, part.stride, KT_VK_RESULT_FLAGS) < VK_SUCCESS;
    kt_vk_range_release(range);
}

static bool has_finished(const kt_vk *vk, const kt_vk_submission *submission)
{
    return atomic_load(&submission->is_submitted) &&
           vk->driver.GetFenceStatus(vk->device, submission->fence) == VK_SUCCESS;
}

static bool is_in_same_run(const kt_vk_range *a, const kt_vk_range *b)
{
    return a->submission == b->submission && a->run == b->run;
}

bool kt_vk_range_repeats(const kt_vk_range *range)
{
    for (const kt_vk_range *earlier = range->block->unread; earlier; earlier = earlier->next_unread)
        if (is_in_same_run(earlier, range) && overlap(earlier, range))
            return true;
    return false;
}

/* Unless a command buffer is for simultaneous use, its being submitted again shows that its last execution is over. */
static void clear_the_way(const kt_vk *vk, kt_vk_range *range, bool is_simultaneous)
{
    const kt_vk_queue *queue = range->submission ? range->submission->queue : NULL;
    for (kt_vk_range *earlier = range->block->unread, *next; earlier; earlier = next) {
        next = earlier->next_unread;
        if (!overlap(earlier, range))
            continue;
        if (is_in_same_run(earlier, range)) {
            earlier->is_spoiled = true;
            kt_vk_range_release(earlier);
        } else if (!is_simultaneous || !earlier->submission->is_copied) {
            take_in(vk, earlier);
        } else if (earlier->submission->queue == queue || has_finished(vk, earlier->submission)) {
            kt_vk_range_release(earlier);
        } else {
            earlier->is_spoiled = range->is_spoiled = true;
        }
    }
}

void kt_vk_range_claim(kt_vk *vk, kt_vk_range *range, bool is_simultaneous)
{
    clear_the_way(vk, range, is_simultaneous);
    range->next_unread = range->block->unread;
    if (range->next_unread)
        range->next_unread->unread_link = &range->next_unread;
    range->unread_link = &range->block->unread;
    range->block->unread = range;
}

void kt_vk_range_reset(const kt_vk *vk, const kt_vk_range *range)
{
    for (kt_vk_queries part = {0}; kt_vk_next_queries(range, &part);)
        vk->driver.ResetQueryPool(vk->device, part.pool, part.first, part.count);
}

void kt_vk_run_untimed(kt_vk *vk, kt_recorder *recorder)
{
    bool is_simultaneous = kt_vk_command_of(recorder)->is_simultaneous;
    kt_recorder_seal(recorder);
    kt_lock(&vk->lock);
    KT_EACH(segment, &recorder->segments) {
        if (segment->first_slot == segment->end_slot)
            continue;
        kt_vk_range range = {.block = segment->block->driver,
                             .first = segment->first_slot,
                             .count = (uint32_t)(segment->end_slot - segment->first_slot)};
        clear_the_way(vk, &range, is_simultaneous);
        if (vk->has_host_reset && !range.is_spoiled)
            kt_vk_range_reset(vk, &range);
    }
    kt_unlock(&vk->lock);
}

static bool has_run(const kt_vk_submission *submission, const kt_vk_entry *entry)
{
    for (size_t i = entry->first_range; i < entry->end_range; i++) {
        const kt_vk_range *range = &submission->ranges.items[i];
        if (range->block && (range->is_spoiled || range->results[0].is_available))
            return true;
    }
    return false;
}

/* A command buffer that wrote none of its timestamps was recorded again, so the scopes that we knew did not run. */
static void forget_stale_entries(const kt_vk_submission *submission, kt_batch *batch)
{
    KT_EACH(entry, &submission->entries) {
        if (!entry->is_doubtful || has_run(submission, entry))
            continue;
        for (size_t i = entry->first_range; i < entry->end_range; i++)
            batch->segments.items[i].end_byte = batch->segments.items[i].first_byte;
    }
}

/* The host reset it before the submit, so if it is available it is this execution's, and so are all before it. */
static VkResult check_last_timestamp(kt_vk *vk, const kt_vk_submission *submission)
{
    const kt_vk_range *last = kt_array_last(&submission->ranges);
    while (!last->block)
        last--;
    kt_vk_queries part = {0};
    while (kt_vk_next_queries(last, &part))
        continue;
    kt_vk_result read[KT_STATISTIC_COUNT];
    kt_lock(&vk->lock);
    VkResult result = last->unread_link
                          ? vk->driver.GetQueryPoolResults(vk->device, part.pool, part.first + part.count - 1, 1,
                                                           part.stride, read, part.stride, KT_VK_RESULT_FLAGS)
                          : VK_SUCCESS;
    kt_unlock(&vk->lock);
    return result;
}

kt_outcome kt_vk_poll(kt_gpu *gpu, kt_batch *batch)
{
    kt_vk *vk = (kt_vk *)gpu;
    kt_vk_submission *submission = batch->driver;
    if (!submission)
        return KT_FINISHED;
    kt_vk_own_calls(vk, true);
    VkResult result = submission->has_fence ? vk->driver.GetFenceStatus(vk->device, submission->fence)
                                            : check_last_timestamp(vk, submission);
    kt_vk_own_calls(vk, false);
    if (result == VK_ERROR_DEVICE_LOST) {
        kt_gpu_lose(gpu);
        return KT_LOST;
    }
    if (result != VK_SUCCESS)
        return KT_PENDING;
    kt_lock(&vk->lock);
    KT_EACH(range, &submission->ranges)
        if (range->unread_link)
            take_in(vk, range);
    kt_unlock(&vk->lock);
    forget_stale_entries(submission, batch);
    return KT_FINISHED;
}

/* The query has a word for each statistic that is counted, and then one for its availability. */
static void read_statistics(const kt_vk *vk, const kt_vk_range *range, uint32_t offset, uint64_t *counts)
{
    uint64_t words[KT_STATISTIC_COUNT + 1];
    memcpy(words, range->results + offset, sizeof words);
    int counted = __builtin_popcount(vk->statistics);
    for (int i = 0, word = counted - KT_STATISTIC_COUNT; i < KT_STATISTIC_COUNT; i++, word++)
        counts[i] = word >= 0 && words[counted] && !range->is_spoiled ? words[word] : KT_TICKS_DROPPED;
}

void kt_vk_read(kt_gpu *gpu, kt_batch *batch, size_t segment, uint64_t *ticks)
{
    const kt_vk_submission *submission = batch->driver;
    if (!submission) {
        const kt_segment *lost = &batch->segments.items[segment];
        for (size_t i = lost->first_slot; i < lost->end_slot; i++)
            ticks[i] = KT_TICKS_DROPPED;
        return;
    }
    const kt_vk_range *range = &submission->ranges.items[segment];
    for (uint32_t i = 0; i < range->count; i++) {
        if (range->block->holds_statistics[range->first + i]) {
            read_statistics((kt_vk *)gpu, range, i, ticks + range->first + i);
            i += KT_STATISTIC_COUNT - 1;
            continue;
        }
        kt_vk_result result = range->results[i];
        ticks[range->first + i] = result.is_available && !range->is_spoiled ? result.ticks : KT_TICKS_DROPPED;
    }
}

void kt_vk_retire(kt_gpu *gpu, kt_batch *batch, kt_outcome outcome)
{
    kt_vk *vk = (kt_vk *)gpu;
    kt_vk_submission *submission = batch->driver;
    if (!submission)
        return;
    if (outcome != KT_PENDING) {
        kt_vk_submission_return(vk, submission);
        return;
    }
    kt_lock(&vk->lock);
    KT_EACH(range, &submission->ranges)
        kt_vk_range_release(range);
    vk->has_abandoned_work = true;
    kt_unlock(&vk->lock);
    kt_vk_submission_destroy(vk, submission, true);
}
