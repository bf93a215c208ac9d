/* The vertices, primitives and fragments of a pass. The query lies inside the pass, where it can be ended at any time:
 * it must be before another subpass, a secondary, or a query of the program's of the same type. */
#include "inject/vulkan/commands.h"

/* lavapipe 22.3 crashes at a query that begins with no graphics pipeline, and until then there is nothing to count. */
void kt_layer_begin_statistics(kt_layer_command *command)
{
    kt_layer_device *device = command->device;
    kt_layer_state *state = &command->state;
    uint64_t key = state->uncounted_pass;
    if (!key || !state->can_draw)
        return;
    state->uncounted_pass = 0;
    bool is_plain = state->phase == KT_PHASE_INSIDE_PASS && !state->will_suspend && command->base.slot_count == 1 &&
                    !command->base.is_secondary && !command->base.resets_inline;
    if (!is_plain || !device->vk->statistics || atomic_load(&device->has_own_statistics) ||
        !kt_is_sampled(&device->sampling, key))
        return;
    kt_slot first = kt_recorder_reserve(command->recorder, KT_STATISTIC_COUNT, true);
    kt_vk_block *block = kt_slot_is_timed(first) ? command->recorder->block->driver : NULL;
    if (!block || !block->statistics)
        return;
    block->holds_statistics[kt_slot_place(first)] = true;
    state->counting = block;
    state->statistics = first;
    device->next.CmdBeginQuery(command->base.handle, block->statistics,
                               kt_vk_statistics_query(block, kt_slot_place(first)), 0);
}

void kt_layer_end_statistics(kt_layer_command *command, bool is_whole)
{
    kt_layer_state *state = &command->state;
    state->uncounted_pass = 0;
    if (!state->counting)
        return;
    command->device->next.CmdEndQuery(command->base.handle, state->counting->statistics,
                                      kt_vk_statistics_query(state->counting, kt_slot_place(state->statistics)));
    if (is_whole)
        kt_recorder_add_statistics(command->recorder, state->statistics);
    state->counting = NULL;
}

VkResult kt_layer_CreateQueryPool(VkDevice handle, const VkQueryPoolCreateInfo *info,
                                  const VkAllocationCallbacks *allocator, VkQueryPool *pool)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    if (info->queryType == VK_QUERY_TYPE_PIPELINE_STATISTICS && !atomic_exchange(&device->has_own_statistics, true) &&
        device->vk->statistics)
        kt_stream_note(kt_layer_stream(device), false, KT_OWN_STATISTICS_NOTE);
    return device->next.CreateQueryPool(handle, info, allocator, pool);
}

static const kt_layer_table *before_query(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command && atomic_load(&device->has_own_statistics))
        kt_layer_end_statistics(command, false);
    return &device->next;
}

void kt_layer_CmdBeginQuery(VkCommandBuffer commands, VkQueryPool pool, uint32_t query, VkQueryControlFlags flags)
{
    before_query(commands)->CmdBeginQuery(commands, pool, query, flags);
}

void kt_layer_CmdBeginQueryIndexedEXT(VkCommandBuffer commands, VkQueryPool pool, uint32_t query,
                                      VkQueryControlFlags flags, uint32_t index)
{
    before_query(commands)->CmdBeginQueryIndexedEXT(commands, pool, query, flags, index);
}
