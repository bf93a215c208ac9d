/* Times a run of dispatches by their launches, on NVIDIA's driver.
 *
 * A timestamp between two dispatches stops that GPU until it has been written, for about 1.6 µs. One at the top of the
 * pipe that follows a launch is written while the dispatch runs, and costs nothing. With a barrier before the launch,
 * it is both the start of that dispatch and the end of the one before. Vulkan promises that it is not early, but lets
 * other drivers write it as late as the dispatch's end. */
#include "inject/vulkan/commands.h"

static bool sees_all_work(const kt_layer_command *command)
{
    return !atomic_load_explicit(&command->device->has_unknown_commands, memory_order_relaxed);
}

void kt_layer_close_dispatch(kt_layer_command *command)
{
    if (!command->state.has_open_dispatch)
        return;
    command->state.has_open_dispatch = false;
    kt_recorder_end_loose(command->recorder, KT_EVENT_DISPATCH,
                          sees_all_work(command) ? kt_layer_stamp(command, false) : KT_VK_UNSEEN_END);
}

kt_slot kt_layer_begin_dispatch(kt_layer_command *command, const char *name, kt_fields fields)
{
    bool follows_dispatch = command->state.has_open_dispatch && sees_all_work(command);
    kt_slot launch = follows_dispatch ? kt_recorder_reserve(command->recorder, 1, true) : KT_SLOT_HULL;
    if (!kt_slot_is_timed(launch)) {
        kt_layer_begin_operation(command, KT_EVENT_DISPATCH, name, fields);
        return launch;
    }
    command->state.has_open_dispatch = false;
    kt_recorder_end_loose(command->recorder, KT_EVENT_DISPATCH, launch);
    kt_recorder_begin_loose(command->recorder, KT_EVENT_DISPATCH, name, launch, fields);
    command->device->next.CmdPipelineBarrier(command->base.handle, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                             VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
    return launch;
}

void kt_layer_follow_dispatch(kt_layer_command *command, kt_slot launch)
{
    if (kt_slot_is_timed(launch))
        kt_vk_write_timestamp(command->device->vk, command->recorder, launch, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT);
    command->state.has_open_dispatch = command->device->stamps_launches && command->base.slot_count &&
                                       !command->base.resets_inline && sees_all_work(command);
    if (!command->state.has_open_dispatch)
        kt_layer_end_operation(command, KT_EVENT_DISPATCH);
}

/* The library's scopes are timestamps, and a dispatch has to end inside the scope that holds it. */
static const kt_layer_table *before_timestamp(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = device->stamps_launches ? kt_layer_command_of(device, commands) : NULL;
    if (command)
        kt_layer_close_dispatch(command);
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
