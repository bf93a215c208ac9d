/* One submit call's queries, from their reset to their results.
 *
 * Slots belong to a recording, which may run many times, so each submission resets the slots that it will write and
 * keeps its own results. It does so in one of two ways. *Direct*: the host resets them before the submit and reads them
 * once they are there, which costs the GPU nothing. *Copied*: command buffers of our own go before and after the
 * program's, to reset them and to copy them out, which works even while an earlier execution is still pending. */
#ifndef KT_BACKEND_VULKAN_SUBMISSION_H
#define KT_BACKEND_VULKAN_SUBMISSION_H

#include "backend/vulkan/device.h"

/* The slots of one of the batch's segments. */
typedef struct kt_vk_range {
    kt_vk_block *block; /* null if there are none */
    uint32_t first, count;
    size_t run;
    kt_vk_result *results;
    const kt_vk_sheet *sheet; /* that holds them, if they are copied */
    bool is_spoiled;          /* another execution may have overwritten them */
    struct kt_vk_submission *submission;
    struct kt_vk_range *next_unread, **unread_link; /* the link is null once it is read */
} kt_vk_range;

/* The part of a range that one call can reset or read: timestamps, or one query of statistics. */
typedef struct kt_vk_queries {
    VkQueryPool pool;
    uint32_t first, count;
    uint32_t offset, slot_count; /* in the range */
    size_t stride;
} kt_vk_queries;

/* Moves from all zeros to each part in turn. False after the last. */
static inline bool kt_vk_next_queries(const kt_vk_range *range, kt_vk_queries *part)
{
    const kt_vk_block *block = range->block;
    uint32_t offset = part->offset + part->slot_count;
    if (!block || offset >= range->count)
        return false;
    uint32_t place = range->first + offset;
    const bool *statistics = memchr(block->holds_statistics + place, true, range->count - offset);
    uint32_t count = statistics ? (uint32_t)(statistics - block->holds_statistics) - place : range->count - offset;
    if (count)
        *part = (kt_vk_queries){block->pool, block->first_query + place, count, offset, count, sizeof(kt_vk_result)};
    else
        *part = (kt_vk_queries){block->statistics,  kt_vk_statistics_query(block, place),     1, offset,
                                KT_STATISTIC_COUNT, KT_STATISTIC_COUNT * sizeof(kt_vk_result)};
    return true;
}

/* One of the program's command buffers. */
typedef struct kt_vk_entry {
    VkCommandBuffer handle;
    uint32_t submit;       /* the index of its VkSubmitInfo */
    kt_recorder *recorder; /* null if we know nothing of it; not to be used after the call */
    size_t first_range, end_range;
    bool is_doubtful;              /* it may have been recorded again, with no scopes, since we last saw it */
    size_t run;                    /* entries that one reset and one copy can serve have the same */
    VkCommandBuffer before, after; /* ours, or null */
} kt_vk_entry;

typedef struct kt_vk_submission {
    kt_vk_queue *queue;
    VkFence fence;
    bool has_fence; /* otherwise its last timestamp tells when it has finished */
    atomic_bool is_submitted;
    bool is_copied;
    KT_ARRAY(kt_vk_entry) entries;
    KT_ARRAY(kt_vk_range) ranges;
    kt_arena arena; /* for direct results, and the edited submit infos */

    kt_vk_sheet *sheets;
    VkQueryPool sentinel; /* one query, written after the program's */
    VkCommandPool pool;
    KT_ARRAY(VkCommandBuffer) commands;
    size_t used_commands;
    struct kt_vk_submission *next;
} kt_vk_submission;

/* A fence of ours may cost a second submit. The layer does without, as it knows that every timestamp is written. */
static inline bool kt_vk_needs_fence(const kt_vk *vk, const kt_vk_submission *submission)
{
    return submission->is_copied || !vk->is_layer;
}

/* An empty submission whose fence, if it has one yet, is unsignalled; or null. */
kt_vk_submission *kt_vk_submission_take(kt_vk *vk, kt_vk_queue *queue);
void kt_vk_submission_return(kt_vk *vk, kt_vk_submission *submission);
void kt_vk_submission_destroy(kt_vk *vk, kt_vk_submission *submission, bool is_in_use);

/* Given its entries, readies the queries of the batch. If it is copied, that sets the entries' `before` and `after`. */
kt_status kt_vk_submission_prepare(kt_vk *vk, kt_vk_submission *submission, const kt_batch *batch);

#endif
