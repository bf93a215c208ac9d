/* Queues, and the calls that submit to them. */
#include "backend/vulkan/chain.h"
#include "backend/vulkan/submit.h"
#include "base/os/format.h"
#include "inject/vulkan/commands.h"
#include "inject/vulkan/library.h"
#include "inject/vulkan/signals.h"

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
        kt_array_free(&queue->edges);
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
    if (command->state.may_hold_counters)
        kt_profiler_count(profiler, KT_TIMING_UNSUPPORTED, "the program was reading performance counters", 1);
    else if (!command->state.is_timed)
        kt_profiler_count(profiler, KT_TIMING_UNSUPPORTED, "a command buffer was recorded before the window opened", 1);
}

/* What a VkSubmitInfo and a VkBindSparseInfo share. */
typedef struct semaphore_lists {
    const void *chain;
    uint32_t wait_count, signal_count;
    const VkSemaphore *waits, *signals;
} semaphore_lists;

#define LISTS_OF(info)                                                                          \
    ((semaphore_lists){(info)->pNext, (info)->waitSemaphoreCount, (info)->signalSemaphoreCount, \
                       (info)->pWaitSemaphores, (info)->pSignalSemaphores})

static void plan_first_form(kt_layer_device *device, kt_layer_queue *queue, semaphore_lists lists)
{
    const VkTimelineSemaphoreSubmitInfo *values =
        kt_vk_chain_find(lists.chain, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (uint32_t i = 0; i < lists.wait_count; i++) {
        bool has_value = values && values->pWaitSemaphoreValues && i < values->waitSemaphoreValueCount;
        kt_layer_plan_wait(device, queue,
                           kt_layer_semaphore_point(lists.waits[i], has_value ? values->pWaitSemaphoreValues[i] : 0));
    }
    for (uint32_t i = 0; i < lists.signal_count; i++) {
        bool has_value = values && values->pSignalSemaphoreValues && i < values->signalSemaphoreValueCount;
        kt_layer_plan_signal(
            device, queue,
            kt_layer_semaphore_point(lists.signals[i], has_value ? values->pSignalSemaphoreValues[i] : 0));
    }
}

static void plan_second_form(kt_layer_device *device, kt_layer_queue *queue, const VkSubmitInfo2 *info)
{
    for (uint32_t i = 0; i < info->waitSemaphoreInfoCount; i++) {
        const VkSemaphoreSubmitInfo *wait = &info->pWaitSemaphoreInfos[i];
        kt_layer_plan_wait(device, queue, kt_layer_semaphore_point(wait->semaphore, wait->value));
    }
    for (uint32_t i = 0; i < info->signalSemaphoreInfoCount; i++) {
        const VkSemaphoreSubmitInfo *signal = &info->pSignalSemaphoreInfos[i];
        kt_layer_plan_signal(device, queue, kt_layer_semaphore_point(signal->semaphore, signal->value));
    }
}

static VkResult submit(kt_layer_device *device, const kt_vk_submit_call *call)
{
    int64_t start_ns = 0;
    kt_layer_queue *queue = kt_layer_find_queue(device, call->queue);
    if (!queue)
        return kt_vk_submit_timed(device->vk, call, &start_ns);
    VkResult result;
    if (kt_layer_offer_submit(call, queue->family, &result))
        return result;
    kt_layer_use_queue(device, queue);
    for (uint32_t i = 0; i < call->count; i++) {
        for (uint32_t j = 0; j < kt_vk_command_count(call, i); j++) {
            const kt_layer_command *command = kt_layer_command_of(device, kt_vk_command_at(call, i, j));
            if (command)
                look_over(device, queue, command);
        }
        if (call->is_second_form)
            plan_second_form(device, queue, &call->submits2[i]);
        else
            plan_first_form(device, queue, LISTS_OF(&call->submits[i]));
    }
    kt_layer_plan_signal(device, queue, kt_layer_fence_point(call->fence));
    result = kt_vk_submit_timed(device->vk, call, &start_ns);
    kt_layer_record_edges(device, queue, start_ns, result);
    kt_layer_settle_trigger(device, queue);
    kt_layer_write_memory(device);
    return result;
}

VkResult kt_layer_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence)
{
    kt_layer_device *device = kt_layer_device_of(queue);
    if (kt_layer_watches(device))
        return submit(device, &(kt_vk_submit_call){.queue = queue, .count = count, .submits = submits, .fence = fence});
    /* The library submits the program's fence by itself, just after the work and a fence of its own. */
    const kt_layer_queue *known = kt_layer_find_queue(device, queue);
    if (known)
        kt_layer_share_signal(device, known, fence);
    return device->next.QueueSubmit(queue, count, submits, fence);
}

VkResult kt_layer_QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *submits, VkFence fence)
{
    return submit(kt_layer_device_of(queue),
                  &(kt_vk_submit_call){
                      .queue = queue, .count = count, .submits2 = submits, .fence = fence, .is_second_form = true});
}

VkResult kt_layer_QueueBindSparse(VkQueue handle, uint32_t count, const VkBindSparseInfo *infos, VkFence fence)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    kt_layer_queue *queue = kt_layer_find_queue(device, handle);
    if (!queue)
        return device->next.QueueBindSparse(handle, count, infos, fence);
    for (uint32_t i = 0; i < count; i++)
        plan_first_form(device, queue, LISTS_OF(&infos[i]));
    kt_layer_plan_signal(device, queue, kt_layer_fence_point(fence));
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.QueueBindSparse(handle, count, infos, fence);
    kt_layer_record_edges(device, queue, start_ns, result);
    return kt_layer_note_call(device, KT_EVENT_OTHER_CALL, "vkQueueBindSparse", start_ns, result);
}
