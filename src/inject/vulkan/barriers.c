/* Commands that are no operation, but end a group, and decide whether the next can share its timestamp. */
#include "inject/vulkan/commands.h"

/* The synchronization2 flags have the same values. */
static bool orders_compute(VkPipelineStageFlags2 from, VkPipelineStageFlags2 to)
{
    VkPipelineStageFlags2 compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    return from & compute && to & compute;
}

/* A barrier that changes an image's layout may be real work, and is left to the batch. */
static void pass_barrier(kt_layer_device *device, VkCommandBuffer commands, bool is_for_compute, bool changes_layout)
{
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (!command)
        return;
    kt_layer_pass_barrier(command, is_for_compute && !changes_layout);
    command->state.has_shared &= !changes_layout;
}

void kt_layer_CmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                                 VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier *memory,
                                 uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                 const VkImageMemoryBarrier *images)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    bool changes_layout = false;
    for (uint32_t i = 0; i < image_count; i++)
        changes_layout |= images[i].oldLayout != images[i].newLayout;
    pass_barrier(device, commands, orders_compute(from, to), changes_layout);
    device->next.CmdPipelineBarrier(commands, from, to, flags, memory_count, memory, buffer_count, buffers, image_count,
                                    images);
}

void kt_layer_CmdPipelineBarrier2(VkCommandBuffer commands, const VkDependencyInfo *info)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    bool is_for_compute = false;
    bool changes_layout = false;
    for (uint32_t i = 0; i < info->memoryBarrierCount; i++)
        is_for_compute |= orders_compute(info->pMemoryBarriers[i].srcStageMask, info->pMemoryBarriers[i].dstStageMask);
    for (uint32_t i = 0; i < info->bufferMemoryBarrierCount; i++) {
        const VkBufferMemoryBarrier2 *buffer = &info->pBufferMemoryBarriers[i];
        is_for_compute |= orders_compute(buffer->srcStageMask, buffer->dstStageMask);
    }
    for (uint32_t i = 0; i < info->imageMemoryBarrierCount; i++) {
        const VkImageMemoryBarrier2 *image = &info->pImageMemoryBarriers[i];
        is_for_compute |= orders_compute(image->srcStageMask, image->dstStageMask);
        changes_layout |= image->oldLayout != image->newLayout;
    }
    pass_barrier(device, commands, is_for_compute, changes_layout);
    device->next.CmdPipelineBarrier2(commands, info);
}

/* For a command that may take a while, which the next operation must not be charged. */
static const kt_layer_table *pass_gap(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command) {
        kt_layer_start(command);
        kt_layer_end_group(command);
        kt_layer_precede_work(command);
    }
    return &device->next;
}

void kt_layer_CmdWaitEvents(VkCommandBuffer commands, uint32_t count, const VkEvent *events, VkPipelineStageFlags from,
                            VkPipelineStageFlags to, uint32_t memory_count, const VkMemoryBarrier *memory,
                            uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                            const VkImageMemoryBarrier *images)
{
    pass_gap(commands)->CmdWaitEvents(commands, count, events, from, to, memory_count, memory, buffer_count, buffers,
                                      image_count, images);
}

void kt_layer_CmdWaitEvents2(VkCommandBuffer commands, uint32_t count, const VkEvent *events,
                             const VkDependencyInfo *infos)
{
    pass_gap(commands)->CmdWaitEvents2(commands, count, events, infos);
}

void kt_layer_CmdResetQueryPool(VkCommandBuffer commands, VkQueryPool pool, uint32_t first, uint32_t count)
{
    pass_gap(commands)->CmdResetQueryPool(commands, pool, first, count);
}

void kt_layer_CmdCopyQueryPoolResults(VkCommandBuffer commands, VkQueryPool pool, uint32_t first, uint32_t count,
                                      VkBuffer buffer, VkDeviceSize offset, VkDeviceSize stride,
                                      VkQueryResultFlags flags)
{
    pass_gap(commands)->CmdCopyQueryPoolResults(commands, pool, first, count, buffer, offset, stride, flags);
}

/* The program times its own work here, as the library's scopes do, and a group has to end inside the scope that holds
 * it. */
static const kt_layer_table *before_timestamp(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command) {
        kt_layer_end_group(command);
        command->state.has_shared = false;
    }
    return &device->next;
}

void kt_layer_CmdWriteTimestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool pool,
                                uint32_t query)
{
    before_timestamp(commands)->CmdWriteTimestamp(commands, stage, pool, query);
}

void kt_layer_CmdWriteTimestamp2(VkCommandBuffer commands, VkPipelineStageFlags2 stage, VkQueryPool pool,
                                 uint32_t query)
{
    before_timestamp(commands)->CmdWriteTimestamp2(commands, stage, pool, query);
}
