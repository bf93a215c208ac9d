/* Commands that are no operation, but decide whether the operations around them can share a timestamp. */
#include "inject/vulkan/commands.h"

/* A barrier's time goes to the operation after it, so that the two around it can share a timestamp. One that changes
 * an image's layout may be real work, and is left to the batch. */
static void pass_barrier(kt_layer_device *device, VkCommandBuffer commands, bool changes_layout)
{
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (!command)
        return;
    kt_layer_start(command);
    if (changes_layout)
        kt_layer_close_dispatch(command);
    command->state.is_past_barrier = true;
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
    pass_barrier(device, commands, changes_layout);
    device->next.CmdPipelineBarrier(commands, from, to, flags, memory_count, memory, buffer_count, buffers, image_count,
                                    images);
}

void kt_layer_CmdPipelineBarrier2(VkCommandBuffer commands, const VkDependencyInfo *info)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    bool changes_layout = false;
    for (uint32_t i = 0; i < info->imageMemoryBarrierCount; i++)
        changes_layout |= info->pImageMemoryBarriers[i].oldLayout != info->pImageMemoryBarriers[i].newLayout;
    pass_barrier(device, commands, changes_layout);
    device->next.CmdPipelineBarrier2(commands, info);
}

/* For a command that may take a while, which the next operation must not be charged. */
static const kt_layer_table *pass_gap(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    pass_barrier(device, commands, true);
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
