/* vulkan_scopes [bare]: prints the nanoseconds that recording one scope takes, and then two bare timestamps, without
 * and with a clock read each. They share a process, as on NVIDIA's driver the bare calls take up to 60% longer in one
 * than in another. Fails unless every scope was timed. */
#include "app.h"
#include "read_clock.h"
#include "scope_loop.h"

#include <kerntime/vulkan.h>

#include <stdlib.h>
#include <string.h>

static kt_profiler *profiler;
static kt_vk *gpu;
static uint64_t recorded_count;

static void open_ours(const scope_device *device)
{
    kt_vk_desc desc = KT_DESC(kt_vk_desc, .instance = device->instance, .physical_device = device->card,
                              .device = device->device, .queue_family = device->family);
    if (kt_profiler_create(NULL, &profiler) != KT_OK || kt_vk_create(profiler, &desc, &gpu) != KT_OK)
        exit(2);
}

static void end_frame(VkCommandBuffer commands)
{
    (void)commands;
    kt_end_frame(profiler);
    for (const kt_frame *frame; kt_poll_frame(profiler, &frame) == KT_OK;)
        continue;
}

static void record_ours(VkCommandBuffer commands)
{
    for (int i = 0; i < SCOPES_PER_FRAME; i++)
        KT_VK_SCOPE(gpu, commands, "scope")
            __asm__ volatile("");
    recorded_count += SCOPES_PER_FRAME;
}

static VkResult submit_ours(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence)
{
    return kt_vk_submit(gpu, queue, count, submits, fence);
}

static void close_ours(void)
{
    kt_vk_destroy(gpu);
    if (kt_get_tally(profiler, KT_TALLY_VALID) != recorded_count)
        exit(1);
    kt_profiler_destroy(profiler);
}

/* The bare sides use their queries as the library does: in pools of this size, which another command buffer resets. */
#define POOL_QUERIES 256
#define POOL_COUNT (2 * SCOPES_PER_FRAME / POOL_QUERIES + 1)

static scope_device bare;
static VkQueryPool pools[POOL_COUNT];
static PFN_vkCmdWriteTimestamp write_timestamp; /* the driver's own, as the library calls it */
static volatile uint64_t sink;

static void open_bare(const scope_device *device)
{
    bare = *device;
    write_timestamp = (PFN_vkCmdWriteTimestamp)vkGetDeviceProcAddr(bare.device, "vkCmdWriteTimestamp");
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = POOL_QUERIES};
    app_begin_commands(bare.spare, 0);
    for (int i = 0; i < POOL_COUNT; i++) {
        CHECK(vkCreateQueryPool(bare.device, &info, NULL, &pools[i]));
        vkCmdResetQueryPool(bare.spare, pools[i], 0, POOL_QUERIES);
    }
    CHECK(vkEndCommandBuffer(bare.spare));
}

static void record_bare(VkCommandBuffer commands)
{
    for (uint32_t i = 0; i < 2 * SCOPES_PER_FRAME; i++)
        write_timestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pools[i / POOL_QUERIES], i % POOL_QUERIES);
}

static void record_floor(VkCommandBuffer commands)
{
    for (uint32_t i = 0; i < 2 * SCOPES_PER_FRAME; i++) {
        sink = read_clock();
        write_timestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pools[i / POOL_QUERIES], i % POOL_QUERIES);
    }
}

static VkResult submit_bare(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence)
{
    VkSubmitInfo both = *submits;
    both.commandBufferCount = 2;
    both.pCommandBuffers = (VkCommandBuffer[]){bare.spare, *submits->pCommandBuffers};
    return vkQueueSubmit(queue, count, &both, fence);
}

static void close_bare(void)
{
    for (int i = 0; i < POOL_COUNT; i++)
        vkDestroyQueryPool(bare.device, pools[i], NULL);
}

int main(int count, char **arguments)
{
    scope_side sides[] = {{open_ours, end_frame, record_ours, submit_ours, close_ours},
                          {open_bare, NULL, record_bare, submit_bare, close_bare},
                          {NULL, NULL, record_floor, submit_bare, NULL}};
    print_scope_times(sides, count == 2 && strcmp(arguments[1], "bare") == 0 ? 3 : 1);
    return 0;
}
