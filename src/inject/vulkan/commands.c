#include "inject/vulkan/commands.h"

/* Timestamps */

static bool can_share(const kt_layer_command *command, bool is_for_begin)
{
    const kt_layer_state *state = &command->state;
    if (!state->has_shared || atomic_load_explicit(&command->device->has_unknown_commands, memory_order_relaxed))
        return false;
    if (state->phase == KT_PHASE_INSIDE_PASS && command->device->detail < KT_DETAIL_DRAW)
        return false; /* its draws are not seen */
    return is_for_begin || !state->is_past_barrier;
}

/* lavapipe leaves a timestamp to its rasteriser, which would take it only after the next dispatch or copy had run.
 * Any barrier makes it catch up, even this one that orders nothing. */
static void settle_timestamp(const kt_layer_command *command)
{
    command->device->next.CmdPipelineBarrier(command->base.handle, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                                             VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
}

kt_slot kt_layer_stamp(kt_layer_command *command, bool is_for_begin)
{
    kt_layer_state *state = &command->state;
    if (!state->is_timed || (state->phase != KT_PHASE_OUTSIDE_PASS && state->phase != KT_PHASE_INSIDE_PASS))
        return KT_SLOT_HULL;
    if (!can_share(command, is_for_begin)) {
        state->shared = kt_vk_stamp(command->device->vk, command->recorder, is_for_begin);
        state->has_shared = kt_slot_is_timed(state->shared);
        state->is_past_barrier = false;
        if (state->has_shared && state->phase == KT_PHASE_OUTSIDE_PASS && command->device->vk->card.is_software)
            settle_timestamp(command);
    }
    return state->shared;
}

void kt_layer_begin_operation(kt_layer_command *command, kt_event_kind kind, const char *name, kt_fields fields)
{
    kt_recorder_begin_loose(command->recorder, kind, name, kt_layer_stamp(command, true), fields);
    command->state.has_shared = false;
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
    kt_recorder_begin_loose(command->recorder, KT_EVENT_BATCH, *name ? name : "command buffer",
                            kt_layer_stamp(command, true), (kt_fields){0});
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
    command->state.has_shared = false;
    return NULL;
}

/* Pools. Vulkan has the program keep other threads from a pool, and so from its list, during all of these calls. */

static kt_layer_object *find_pool(kt_layer_device *device, VkCommandPool pool)
{
    kt_lock(&device->lock);
    kt_layer_object *object = kt_layer_find(device, VK_OBJECT_TYPE_COMMAND_POOL, (uint64_t)pool);
    kt_unlock(&device->lock);
    return object;
}

static void add_command(kt_layer_device *device, kt_layer_object *pool, VkCommandBuffer handle, bool is_secondary)
{
    kt_recorder *recorder = kt_gpu_add_recorder(&device->vk->gpu, (uintptr_t)handle, NULL);
    if (!recorder) {
        kt_stream_count(kt_layer_stream(device), KT_EVENT_DROPPED, "out of memory", -1);
        return;
    }
    kt_layer_command *command = (kt_layer_command *)kt_vk_command_of(recorder);
    *command = (kt_layer_command){.base = {.handle = handle, .family = pool->pool.family, .is_secondary = is_secondary},
                                  .device = device,
                                  .recorder = recorder,
                                  .next = pool->pool.first,
                                  .pool_link = &pool->pool.first};
    if (command->next)
        command->next->pool_link = &command->next;
    pool->pool.first = command;
    kt_layer_remember(device, (uintptr_t)handle, (kt_layer_object){.type = VK_OBJECT_TYPE_COMMAND_BUFFER});
}

static void remove_command(kt_layer_command *command)
{
    *command->pool_link = command->next;
    if (command->next)
        command->next->pool_link = command->pool_link;
    kt_buffer_free(&command->open_labels);
    kt_gpu_remove_recorder(&command->device->vk->gpu, command->recorder);
}

void kt_layer_empty_pool(kt_layer_object *pool)
{
    while (pool->pool.first)
        remove_command(pool->pool.first);
}

VkResult kt_layer_CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                    const VkAllocationCallbacks *allocator, VkCommandPool *pool)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateCommandPool(handle, info, allocator, pool);
    if (result != VK_SUCCESS || !kt_layer_watches(device))
        return result;
    if (info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT || info->queueFamilyIndex >= KT_VK_FAMILY_LIMIT)
        kt_stream_count(kt_layer_stream(device), KT_EVENT_UNSUPPORTED, "protected work cannot be timed", -1);
    else
        kt_layer_remember(
            device, (uint64_t)*pool,
            (kt_layer_object){.type = VK_OBJECT_TYPE_COMMAND_POOL, .pool.family = info->queueFamilyIndex});
    return result;
}

VkResult kt_layer_ResetCommandPool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    const kt_layer_object *object = find_pool(device, pool);
    for (kt_layer_command *command = object ? object->pool.first : NULL; command; command = command->next)
        kt_recorder_reset(command->recorder);
    return device->next.ResetCommandPool(handle, pool, flags);
}

void kt_layer_DestroyCommandPool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks *allocator)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    kt_layer_object *object = find_pool(device, pool);
    if (object) {
        for (const kt_layer_command *command = object->pool.first; command; command = command->next)
            kt_layer_forget(device, VK_OBJECT_TYPE_COMMAND_BUFFER, (uintptr_t)command->base.handle);
        kt_layer_empty_pool(object);
        kt_layer_forget(device, VK_OBJECT_TYPE_COMMAND_POOL, (uint64_t)pool);
    }
    device->next.DestroyCommandPool(handle, pool, allocator);
}

VkResult kt_layer_AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                         VkCommandBuffer *commands)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.AllocateCommandBuffers(handle, info, commands);
    kt_layer_object *pool = result == VK_SUCCESS ? find_pool(device, info->commandPool) : NULL;
    for (uint32_t i = 0; pool && i < info->commandBufferCount; i++)
        add_command(device, pool, commands[i], info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    return result;
}

void kt_layer_FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count, const VkCommandBuffer *commands)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        kt_layer_command *command = commands[i] ? kt_layer_command_of(device, commands[i]) : NULL;
        if (command) {
            kt_layer_forget(device, VK_OBJECT_TYPE_COMMAND_BUFFER, (uintptr_t)commands[i]);
            remove_command(command);
        }
    }
    device->next.FreeCommandBuffers(handle, pool, count, commands);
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
    kt_buffer_clear(&command->open_labels);
    command->state = (kt_layer_state){.is_timed = is_worth_timing(device, info->flags),
                                      .phase = continues ? KT_PHASE_INSIDE_PASS : KT_PHASE_UNSTARTED};
    if (!device->may_suspend || !(device->vk->card.families[command->base.family].queueFlags & VK_QUEUE_GRAPHICS_BIT))
        kt_layer_start(command);
    return result;
}

VkResult kt_layer_EndCommandBuffer(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command && command->state.is_timed && !command->base.is_secondary) {
        kt_layer_close_pass(command);
        if (command->state.phase == KT_PHASE_OUTSIDE_PASS)
            kt_layer_end_operation(command, KT_EVENT_BATCH);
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
    state->labels.has_trigger |= secondary->state.labels.has_trigger;
    if (state->phase != KT_PHASE_INSIDE_PASS && state->phase != KT_PHASE_SECONDARIES &&
        secondary->state.phase != KT_PHASE_UNSTARTED)
        state->phase = secondary->state.phase;
}

void kt_layer_CmdExecuteCommands(VkCommandBuffer commands, uint32_t count, const VkCommandBuffer *secondaries)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    for (uint32_t i = 0; command && i < count; i++) {
        const kt_layer_command *secondary = kt_layer_command_of(device, secondaries[i]);
        if (!secondary)
            continue;
        if (secondary->state.resumes)
            command->state.resumes |= command->state.phase == KT_PHASE_UNSTARTED;
        else if (secondary->state.phase != KT_PHASE_UNSTARTED)
            kt_layer_start(command);
        adopt(command, secondary);
        command->state.has_shared = false;
    }
    device->next.CmdExecuteCommands(commands, count, secondaries);
}

/* Commands that are no operation */

/* A barrier's time goes to the operation after it, so that the two around it can share a timestamp. One that changes
 * an image's layout may be real work, and is left to the batch. */
static void pass_barrier(kt_layer_device *device, VkCommandBuffer commands, bool changes_layout)
{
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (!command)
        return;
    kt_layer_start(command);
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
