/* Queues, and the calls that submit to them. */
#include "backend/vulkan/submit.h"
#include "base/os/format.h"
#include "inject/vulkan/commands.h"

/* Queues */

kt_layer_queue *kt_layer_find_queue(kt_layer_device *device, VkQueue handle)
{
    kt_layer_queue *queue = atomic_load_explicit(&device->queues, memory_order_acquire);
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

static void add_queue(kt_layer_device *device, VkQueue handle, uint32_t family, uint32_t index)
{
    kt_lock(&device->lock);
    bool is_new = handle && family < KT_VK_FAMILY_LIMIT && !kt_layer_find_queue(device, handle);
    kt_layer_queue *queue = is_new ? KT_NEW(NULL, kt_layer_queue) : NULL;
    if (queue) {
        *queue = (kt_layer_queue){.handle = handle, .family = family, .index = index, .next = device->queues};
        atomic_store_explicit(&device->queues, queue, memory_order_release);
    }
    kt_unlock(&device->lock);
}

void kt_layer_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    device->next.GetDeviceQueue(handle, family, index, queue);
    add_queue(device, *queue, family, index);
}

void kt_layer_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    device->next.GetDeviceQueue2(handle, info, queue);
    add_queue(device, *queue, info->queueFamilyIndex, info->queueIndex);
}

kt_vk_queue *kt_layer_use_queue(kt_layer_device *device, const kt_layer_queue *queue)
{
    kt_vk_queue *known = kt_vk_find_queue(device->vk, queue->handle);
    if (known)
        return known;
    char name[48];
    kt_format(name, sizeof name, "%s %u.%u", kt_vk_family_role(&device->vk->card, queue->family), queue->family,
              queue->index);
    return kt_vk_add_queue(device->vk, queue->handle, queue->family, name);
}

void kt_layer_free_queues(kt_layer_device *device)
{
    for (kt_layer_queue *queue = device->queues, *next; queue; queue = next) {
        next = queue->next;
        if (queue->holds_trigger)
            kt_stream_trigger(kt_layer_stream(device), false);
        kt_free(NULL, queue);
    }
}

/* Submits */

static void look_over(kt_layer_device *device, kt_layer_queue *queue, const kt_layer_command *command)
{
    kt_layer_follow_labels(device, queue, &command->state.labels);
    if (!kt_stream_is_recording(kt_layer_stream(device)))
        return;
    kt_profiler *profiler = device->vk->gpu.profiler;
    if (!command->state.is_timed)
        kt_profiler_count(profiler, KT_TIMING_UNSUPPORTED, "a command buffer was recorded before the window opened", 1);
    else if (command->state.phase == KT_PHASE_UNSTARTED && atomic_load(&device->has_unknown_commands))
        kt_profiler_count(profiler, KT_TIMING_UNSUPPORTED, "a command buffer held no command that kerntime knows", 1);
}

static VkResult submit(kt_layer_device *device, const kt_vk_submit_call *call)
{
    kt_layer_queue *queue = kt_layer_find_queue(device, call->queue);
    if (!queue)
        return kt_vk_submit_timed(device->vk, call);
    kt_layer_use_queue(device, queue);
    for (uint32_t i = 0; i < call->count; i++) {
        for (uint32_t j = 0; j < kt_vk_command_count(call, i); j++) {
            const kt_layer_command *command = kt_layer_command_of(device, kt_vk_command_at(call, i, j));
            if (command)
                look_over(device, queue, command);
        }
    }
    VkResult result = kt_vk_submit_timed(device->vk, call);
    kt_layer_settle_trigger(device, queue);
    return result;
}

VkResult kt_layer_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence)
{
    kt_layer_device *device = kt_layer_device_of(queue);
    if (!kt_layer_watches(device))
        return device->next.QueueSubmit(queue, count, submits, fence);
    return submit(device, &(kt_vk_submit_call){.queue = queue, .count = count, .submits = submits, .fence = fence});
}

VkResult kt_layer_QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *submits, VkFence fence)
{
    return submit(kt_layer_device_of(queue),
                  &(kt_vk_submit_call){
                      .queue = queue, .count = count, .submits2 = submits, .fence = fence, .is_second_form = true});
}
