/* Commands that are no operation, but end a group, and decide whether the next can share its timestamp. */
#include "inject/vulkan/commands.h"

/* What the barriers of one command do. */
typedef struct effect {
    bool orders_compute, drains, changes_layout;
} effect;

/* The synchronization2 flags have the same values. A barrier drains the GPU if every stage of later work waits for
 * every stage of earlier work. */
static void add_stages(effect *own, VkPipelineStageFlags2 from, VkPipelineStageFlags2 to)
{
    VkPipelineStageFlags2 compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkPipelineStageFlags2 all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT;
    own->orders_compute |= from & compute && to & compute;
    own->drains |=
        from & (all | VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT) && to & (all | VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT);
}

void kt_layer_put_barrier(const kt_layer_command *command, kt_event_kind kind, const kt_layer_barrier *barrier)
{
    if (!barrier->drains && !barrier->changes_layout)
        return;
    const char *text = !barrier->drains ? "layout change" : barrier->changes_layout ? "drain, layout change" : "drain";
    kt_recorder_note_loose(command->recorder, kind, KT_FIELDS(KT_TEXT_FIELD(BARRIER, text)));
    if (barrier->is_timed)
        kt_recorder_add_barrier(command->recorder, kind, barrier->before, barrier->after);
}

/* A layout change has a timestamp on each side anyway. Any other needs one more, which a recording that is submitted
 * again and again would pay for each time, and which says little before the device has run anything. */
static void follow(kt_layer_command *command, effect own)
{
    kt_layer_state *state = &command->state;
    kt_layer_barrier *barrier = &state->barrier;
    kt_sampling *sampling = &command->device->sampling;
    bool is_first = !barrier->drains && !barrier->changes_layout;
    bool can_afford =
        own.changes_layout || sampling->takes_all || (command->is_fleeting && command->device->vk->queues);
    if (is_first && can_afford && kt_is_sampled(sampling, state->barrier_count++)) {
        bool would_share = state->has_shared || command->group.count;
        barrier->before = kt_layer_stamp(command, true);
        state->has_shared &= would_share;
        barrier->is_timed = kt_slot_is_timed(barrier->before);
    }
    barrier->drains |= own.drains;
    barrier->changes_layout |= own.changes_layout;
}

/* A barrier that changes an image's layout may be real work, and is left to the batch. */
static kt_layer_command *before_barrier(kt_layer_device *device, VkCommandBuffer commands, effect own)
{
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (!command)
        return NULL;
    kt_layer_start(command);
    bool is_followed = (own.drains || own.changes_layout) && kt_layer_times(command, KT_DETAIL_PASS) &&
                       command->state.phase == KT_PHASE_OUTSIDE_PASS;
    if (is_followed)
        follow(command, own);
    kt_layer_pass_barrier(command, own.orders_compute && !own.changes_layout);
    command->state.has_shared &= !own.changes_layout;
    return is_followed && command->state.barrier.is_timed ? command : NULL;
}

/* The next operation starts where it would have, had the barrier not been timed. */
static void time_barrier(kt_layer_command *command)
{
    kt_layer_state *state = &command->state;
    state->barrier.after = state->has_shared ? kt_vk_stamp(command->device->vk, command->recorder, true)
                                             : kt_layer_take_stamp(command, true);
    state->is_unsettled = true;
}

void kt_layer_CmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                                 VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier *memory,
                                 uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                 const VkImageMemoryBarrier *images)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    effect own = {0};
    add_stages(&own, from, to);
    for (uint32_t i = 0; i < image_count; i++)
        own.changes_layout |= images[i].oldLayout != images[i].newLayout;
    kt_layer_command *timed = before_barrier(device, commands, own);
    device->next.CmdPipelineBarrier(commands, from, to, flags, memory_count, memory, buffer_count, buffers, image_count,
                                    images);
    if (timed)
        time_barrier(timed);
}

void kt_layer_CmdPipelineBarrier2(VkCommandBuffer commands, const VkDependencyInfo *info)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    effect own = {0};
    for (uint32_t i = 0; i < info->memoryBarrierCount; i++)
        add_stages(&own, info->pMemoryBarriers[i].srcStageMask, info->pMemoryBarriers[i].dstStageMask);
    for (uint32_t i = 0; i < info->bufferMemoryBarrierCount; i++)
        add_stages(&own, info->pBufferMemoryBarriers[i].srcStageMask, info->pBufferMemoryBarriers[i].dstStageMask);
    for (uint32_t i = 0; i < info->imageMemoryBarrierCount; i++) {
        const VkImageMemoryBarrier2 *image = &info->pImageMemoryBarriers[i];
        add_stages(&own, image->srcStageMask, image->dstStageMask);
        own.changes_layout |= image->oldLayout != image->newLayout;
    }
    kt_layer_command *timed = before_barrier(device, commands, own);
    device->next.CmdPipelineBarrier2(commands, info);
    if (timed)
        time_barrier(timed);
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
