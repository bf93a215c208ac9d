/* A Vulkan device and its command buffers, as the library and the layer both time them. */
#ifndef KT_BACKEND_VULKAN_DEVICE_H
#define KT_BACKEND_VULKAN_DEVICE_H

#include "backend/vulkan/card.h"
#include "backend/vulkan/readback.h"
#include "core/profiler.h"

#define KT_VK_BLOCK_SLOTS 256

/* With BOTTOM_OF_PIPE at both ends, a time never includes earlier work or the wait for a semaphore. */
#define KT_VK_TIMESTAMP_STAGE VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT

/* A device that draws meshes may count only the last of these. */
#define KT_VK_FRAGMENTS VK_QUERY_PIPELINE_STATISTIC_FRAGMENT_SHADER_INVOCATIONS_BIT
#define KT_VK_ALL_STATISTICS                                   \
    (VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT | \
     VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_PRIMITIVES_BIT | KT_VK_FRAGMENTS)

#define KT_VK_NO_TIMESTAMPS KT_SLOT_REASON(0)
#define KT_VK_NO_HOST_RESET KT_SLOT_REASON(1)
#define KT_VK_NO_RESET_BETWEEN KT_SLOT_REASON(2)
#define KT_VK_UNSEEN_END KT_SLOT_REASON(3)

typedef struct kt_vk_block {
    VkQueryPool pool;
    uint32_t first_query;
    VkQueryPool statistics;                   /* the layer's, or null */
    bool holds_statistics[KT_VK_BLOCK_SLOTS]; /* that place and the next two stand for one query of that pool */
    struct kt_vk_range *unread;               /* submitted, and not yet taken in */
} kt_vk_block;

static inline uint32_t kt_vk_statistics_query(const kt_vk_block *block, uint32_t place)
{
    return (block->first_query + place) / KT_STATISTIC_COUNT;
}

/* A query pool, cut into blocks. */
typedef struct kt_vk_pool {
    struct kt_vk_pool *next;
    uint32_t unused_count;
    kt_vk_block blocks[];
} kt_vk_pool;

/* The start of a recorder's `driver` bytes. */
typedef struct kt_vk_command {
    VkCommandBuffer handle;
    uint32_t slot_count; /* that a timestamp takes here; 0 if none can be written, and `refusal` says why */
    kt_slot refusal;
    uint32_t family;
    VkCommandBufferUsageFlags usage;
    uint32_t first_view_mask;
    bool is_said_to_resume; /* by kt_vk_describe */
    bool is_secondary;
    bool resumes;         /* its first command resumes a pass, and so it continues the batch of an earlier one */
    bool resets_inline;   /* it may run twice in one primary or one pass, with no room for a reset from outside */
    bool is_simultaneous; /* it, or a secondary in it, may be submitted while an earlier execution is pending */
} kt_vk_command;

typedef struct kt_vk_queue {
    VkQueue handle;
    uint32_t family;
    kt_queue *core;
    bool is_submitting; /* so the layer is offering the library its own call */
    struct kt_vk_submission *spare;
    struct kt_vk_queue *next;
} kt_vk_queue;

/* What only the layer may choose. */
typedef struct kt_vk_options {
    size_t recorder_size; /* of a struct that begins with a kt_vk_command */
    PFN_vkGetDeviceProcAddr get_device_proc_addr;
    VkResult (*set_loader_data)(VkDevice device, void *object);
    kt_fields fields;
    VkQueryPipelineStatisticFlags statistics; /* 0, KT_VK_FRAGMENTS or KT_VK_ALL_STATISTICS */
} kt_vk_options;

struct kt_vk {
    kt_gpu gpu;
    kt_backend backend;
    kt_vk_driver driver;
    VkDevice device;
    kt_vk_card card;
    uint32_t default_family;
    bool is_layer; /* so it sees every recording begin */
    bool has_host_reset, has_raw_clock;
    VkQueryPipelineStatisticFlags statistics;
    VkResult (*set_loader_data)(VkDevice device, void *object);
    uint64_t recorded_frames;       /* those that ended after the first scope */
    atomic_bool has_missed_submits; /* and has said so */

    kt_mutex lock; /* for what follows, spare submissions and unread ranges. Never held around a call into the core */
    kt_vk_queue *_Atomic queues;
    kt_vk_pool *pools;
    kt_vk_readback readback;
    bool has_abandoned_work; /* it is being destroyed under work that may still write to the pools and the readback
                                memory */
};

kt_status kt_vk_create_with(kt_profiler *profiler, const kt_vk_desc *desc, kt_vk_options options, kt_vk **gpu);

/* A pool of timestamp queries. */
kt_status kt_vk_create_queries(const kt_vk *vk, uint32_t count, VkQueryPool *pool);

/* Null if the queue is not known. Takes no lock. */
kt_vk_queue *kt_vk_find_queue(kt_vk *vk, VkQueue handle);

/* A null name gives one that says what the family is for. Null when memory runs out. */
kt_vk_queue *kt_vk_add_queue(kt_vk *vk, VkQueue handle, uint32_t family, const char *name);

static inline const kt_allocator *kt_vk_allocator(const kt_vk *vk)
{
    return &vk->gpu.profiler->allocator;
}

/* Brackets calls that the layer, if it is there, must not take for the program's. */
static inline void kt_vk_own_calls(const kt_vk *vk, bool are_own)
{
    if (KT_UNLIKELY(vk->driver.set_own_calls))
        vk->driver.set_own_calls(are_own);
}

/* Command buffers */

static inline kt_vk_command *kt_vk_command_of(kt_recorder *recorder)
{
    return (kt_vk_command *)(void *)recorder->driver;
}

static inline kt_recorder *kt_vk_find_recorder(kt_vk *vk, VkCommandBuffer commands)
{
    return kt_gpu_find_recorder(&vk->gpu, (uintptr_t)commands);
}

/* Forgets the recording, and starts one as the fields up to `is_secondary` describe it. */
void kt_vk_restart(kt_vk *vk, kt_recorder *recorder);

static inline void kt_vk_command_set_views(kt_vk_command *command, uint32_t view_mask)
{
    if (command->slot_count)
        command->slot_count = view_mask ? (uint32_t)__builtin_popcount(view_mask) : 1;
}

/* Records the writing of a slot that has just been reserved. */
static inline void kt_vk_write_timestamp(const kt_vk *vk, kt_recorder *recorder, kt_slot slot,
                                         VkPipelineStageFlagBits stage)
{
    const kt_vk_command *command = kt_vk_command_of(recorder);
    const kt_vk_block *block = recorder->block->driver;
    uint32_t query = block->first_query + kt_slot_place(slot);
    if (KT_UNLIKELY(command->resets_inline))
        vk->driver.CmdResetQueryPool(command->handle, block->pool, query, command->slot_count);
    vk->driver.CmdWriteTimestamp(command->handle, stage, block->pool, query);
}

/* Reserves and writes a timestamp, or says why there is none. */
static inline kt_slot kt_vk_stamp(const kt_vk *vk, kt_recorder *recorder, bool is_for_begin)
{
    const kt_vk_command *command = kt_vk_command_of(recorder);
    if (KT_UNLIKELY(!command->slot_count))
        return command->refusal;
    kt_slot slot = kt_recorder_reserve(recorder, command->slot_count, is_for_begin);
    if (kt_slot_is_timed(slot))
        kt_vk_write_timestamp(vk, recorder, slot, KT_VK_TIMESTAMP_STAGE);
    return slot;
}

/* Appends what a secondary recorded to a primary. */
void kt_vk_adopt(kt_recorder *primary, kt_recorder *secondary);

void kt_vk_end_marker(kt_gpu *gpu, kt_recorder *recorder);

#endif
