#include "inject/vulkan/commands.h"

/* Timestamps */

static bool can_share(const kt_layer_command *command, bool is_for_begin)
{
    const kt_layer_state *state = &command->state;
    if (!state->has_shared)
        return false;
    if (state->phase == KT_PHASE_INSIDE_PASS && command->device->detail < KT_DETAIL_DRAW)
        return false; /* its draws are not seen */
    return is_for_begin || !state->is_past_barrier;
}

kt_slot kt_layer_take_stamp(kt_layer_command *command, bool is_for_begin)
{
    kt_layer_state *state = &command->state;
    if (!state->is_timed || (state->phase != KT_PHASE_OUTSIDE_PASS && state->phase != KT_PHASE_INSIDE_PASS))
        return KT_SLOT_HULL;
    if (state->phase == KT_PHASE_INSIDE_PASS && command->base.resets_inline)
        return KT_VK_NO_RESET_BETWEEN; /* in a pass that it began or resumed itself */
    if (!can_share(command, is_for_begin)) {
        state->shared = kt_vk_stamp(command->device->vk, command->recorder, is_for_begin);
        state->has_shared = kt_slot_is_timed(state->shared);
        state->is_past_barrier = false;
        state->is_unsettled = state->has_shared && state->phase == KT_PHASE_OUTSIDE_PASS;
    }
    return state->shared;
}

kt_slot kt_layer_stamp(kt_layer_command *command, bool is_for_begin)
{
    kt_layer_end_group(command);
    return kt_layer_take_stamp(command, is_for_begin);
}

/* lavapipe leaves a timestamp to its rasteriser, which would take it only after the next dispatch or copy had run.
 * Any barrier makes it catch up, even this one that orders nothing. */
void kt_layer_precede_work(kt_layer_command *command)
{
    if (command->state.is_unsettled && command->device->vk->card.is_software)
        command->device->next.CmdPipelineBarrier(command->base.handle, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                                                 VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
    command->state.has_shared = command->state.is_unsettled = false;
    command->state.barrier = (kt_layer_barrier){0};
}

/* A barrier's time goes to the operation after it, so that the two around it can share a timestamp. */
void kt_layer_pass_barrier(kt_layer_command *command, bool orders_compute)
{
    kt_layer_start(command);
    kt_layer_complete_group(command, orders_compute);
    command->state.is_past_barrier = true;
    command->state.is_unsettled = false;
}

void kt_layer_begin_operation(kt_layer_command *command, kt_event_kind kind, const char *name)
{
    kt_recorder_begin_loose(command->recorder, kind, name, kt_layer_stamp(command, true), (kt_fields){0});
}

void kt_layer_end_operation(kt_layer_command *command, kt_event_kind kind)
{
    kt_recorder_end_loose(command->recorder, kind, kt_layer_stamp(command, false));
}

void kt_layer_start(kt_layer_command *command)
{
    if (command->state.phase != KT_PHASE_UNSTARTED)
        return;
    command->state.phase = KT_PHASE_OUTSIDE_PASS;
    if (command->base.is_secondary || !command->state.is_timed)
        return;
    char name[KT_LAYER_NAME_SIZE];
    kt_layer_look_up(command->device, VK_OBJECT_TYPE_COMMAND_BUFFER, (uintptr_t)command->base.handle, name);
    kt_layer_begin_operation(command, KT_EVENT_BATCH, *name ? name : "command buffer");
}

void kt_layer_resume(kt_layer_command *command)
{
    if (command->state.phase != KT_PHASE_UNSTARTED)
        return;
    command->base.resumes = true;
    command->base.resets_inline = command->base.usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
}

kt_layer_command *kt_layer_enter(kt_layer_device *device, VkCommandBuffer commands, kt_detail_level detail)
{
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (!command)
        return NULL;
    if (detail != KT_DETAIL_DRAW)
        kt_layer_close_pass(command);
    kt_layer_start(command);
    if (kt_layer_times(command, detail))
        return command;
    kt_layer_precede_work(command);
    return NULL;
}

/* Recordings */

/* Between windows a recording for one submit is left bare, so that it costs nothing. Any other may outlive the wait,
 * and a label's window opens only at the submit. A pass that is suspended must be timed in all its parts or none. */
static bool is_worth_timing(const kt_layer_device *device, VkCommandBufferUsageFlags usage)
{
    const kt_stream *stream = kt_layer_stream(device);
    return kt_stream_is_recording(stream) || !(usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) ||
           kt_stream_control(stream)->trigger == KT_TRIGGER_SCOPE || atomic_load(&device->has_suspended);
}

/* A performance query may have to be the first and last command of its command buffer, with no timestamp around it.
 * One can be recorded only under this lock. */
VkResult kt_layer_AcquireProfilingLockKHR(VkDevice handle, const VkAcquireProfilingLockInfoKHR *info)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.AcquireProfilingLockKHR(handle, info);
    atomic_fetch_add(&device->profiling_locks, result == VK_SUCCESS);
    return result;
}

void kt_layer_ReleaseProfilingLockKHR(VkDevice handle)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    atomic_fetch_sub(&device->profiling_locks, 1);
    device->next.ReleaseProfilingLockKHR(handle);
}

VkResult kt_layer_BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    VkResult result = device->next.BeginCommandBuffer(commands, info);
    kt_layer_command *command = result == VK_SUCCESS ? kt_layer_command_of(device, commands) : NULL;
    if (!command)
        return result;
    bool continues = command->base.is_secondary && info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
    command->base.usage = info->flags;
    command->base.first_view_mask = continues ? kt_layer_inherited_views(device, info->pInheritanceInfo) : 0;
    kt_vk_restart(device->vk, command->recorder);
    command->is_fleeting = command->recording_count++ || info->flags & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
    kt_buffer_clear(&command->open_labels);
    kt_layer_group_clear(&command->group);
    bool may_hold_counters = atomic_load(&device->profiling_locks) > 0;
    command->state = (kt_layer_state){.is_timed = !may_hold_counters && is_worth_timing(device, info->flags),
                                      .may_hold_counters = may_hold_counters,
                                      .phase = continues ? KT_PHASE_INSIDE_PASS : KT_PHASE_UNSTARTED};
    if (!device->may_suspend || !(device->vk->card.families[command->base.family].queueFlags & VK_QUEUE_GRAPHICS_BIT))
        kt_layer_start(command);
    return result;
}

VkResult kt_layer_EndCommandBuffer(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (!command)
        return device->next.EndCommandBuffer(commands);
    kt_layer_end_group(command);
    if (command->state.is_timed && !command->base.is_secondary) {
        kt_layer_close_pass(command);
        if (command->state.phase == KT_PHASE_OUTSIDE_PASS) {
            kt_layer_put_barrier(command, KT_EVENT_BATCH, &command->state.barrier);
            kt_layer_end_operation(command, KT_EVENT_BATCH);
        }
    }
    return device->next.EndCommandBuffer(commands);
}

VkResult kt_layer_ResetCommandBuffer(VkCommandBuffer commands, VkCommandBufferResetFlags flags)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command)
        kt_recorder_reset(command->recorder);
    return device->next.ResetCommandBuffer(commands, flags);
}

/* Outside a subpass, secondaries may themselves resume and suspend passes. */
static void adopt(kt_layer_command *command, const kt_layer_command *secondary)
{
    kt_layer_state *state = &command->state;
    kt_vk_adopt(command->recorder, secondary->recorder);
    KT_EACH(shader, &secondary->state.shaders)
        kt_layer_list_shader(state, shader->type, shader->handle);
    state->shaders.has_others |= secondary->state.shaders.has_others;
    state->labels.has_trigger |= secondary->state.labels.has_trigger;
    if (state->phase != KT_PHASE_INSIDE_PASS && state->phase != KT_PHASE_SECONDARIES &&
        secondary->state.phase != KT_PHASE_UNSTARTED)
        state->phase = secondary->state.phase;
}

void kt_layer_CmdExecuteCommands(VkCommandBuffer commands, uint32_t count, const VkCommandBuffer *secondaries)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command) {
        kt_layer_end_group(command);
        kt_layer_end_statistics(command, false);
    }
    for (uint32_t i = 0; command && i < count; i++) {
        const kt_layer_command *secondary = kt_layer_command_of(device, secondaries[i]);
        if (!secondary)
            continue;
        if (secondary->base.resumes)
            kt_layer_resume(command);
        else if (secondary->state.phase != KT_PHASE_UNSTARTED)
            kt_layer_start(command);
        kt_layer_precede_work(command);
        adopt(command, secondary);
    }
    device->next.CmdExecuteCommands(commands, count, secondaries);
}
