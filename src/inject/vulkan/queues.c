/* Queues, and the calls that submit to them, wait for them and present. */
#include "backend/vulkan/submit.h"
#include "base/os/format.h"
#include "inject/vulkan/commands.h"

VkResult kt_layer_note_call(kt_layer_device *device, kt_event_kind kind, const char *name, int64_t start_ns,
                            VkResult result)
{
    if (!kt_layer_watches(device))
        return result;
    kt_gpu_add_call(&device->vk->gpu, kind, name, start_ns, (kt_fields){0});
    if (result == VK_ERROR_DEVICE_LOST)
        kt_gpu_lose(&device->vk->gpu);
    return result;
}

/* The body of a hook that only records its call. */
#define NOTE_CALL(Name, kind, handle, ...)                \
    kt_layer_device *device = kt_layer_device_of(handle); \
    int64_t start_ns = kt_now_ns();                       \
    return kt_layer_note_call(device, kind, "vk" #Name, start_ns, device->next.Name(__VA_ARGS__))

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

/* Waits. One with no timeout only asks, and may do so millions of times. */

VkResult kt_layer_QueueWaitIdle(VkQueue queue)
{
    NOTE_CALL(QueueWaitIdle, KT_EVENT_SYNC_CALL, queue, queue);
}

VkResult kt_layer_DeviceWaitIdle(VkDevice handle)
{
    NOTE_CALL(DeviceWaitIdle, KT_EVENT_SYNC_CALL, handle, handle);
}

VkResult kt_layer_WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 for_all,
                                uint64_t timeout)
{
    if (!timeout)
        return kt_layer_device_of(handle)->next.WaitForFences(handle, count, fences, for_all, 0);
    NOTE_CALL(WaitForFences, KT_EVENT_SYNC_CALL, handle, handle, count, fences, for_all, timeout);
}

VkResult kt_layer_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    if (!timeout)
        return kt_layer_device_of(handle)->next.WaitSemaphores(handle, info, 0);
    NOTE_CALL(WaitSemaphores, KT_EVENT_SYNC_CALL, handle, handle, info, timeout);
}

VkResult kt_layer_GetQueryPoolResults(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                                      void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
    if (!(flags & VK_QUERY_RESULT_WAIT_BIT))
        return kt_layer_device_of(handle)->next.GetQueryPoolResults(handle, pool, first, count, size, data, stride,
                                                                    flags);
    NOTE_CALL(GetQueryPoolResults, KT_EVENT_SYNC_CALL, handle, handle, pool, first, count, size, data, stride, flags);
}

/* Frames. Each runs from one present's return to the next; the first starts when its image is asked for. */

static void start_first_frame(VkDevice handle)
{
    atomic_compare_exchange_strong(&kt_layer_device_of(handle)->frame_start_ns, &(int64_t){0}, kt_now_ns());
}

VkResult kt_layer_AcquireNextImageKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout,
                                      VkSemaphore semaphore, VkFence fence, uint32_t *index)
{
    start_first_frame(handle);
    NOTE_CALL(AcquireNextImageKHR, KT_EVENT_PRESENT_CALL, handle, handle, swapchain, timeout, semaphore, fence, index);
}

VkResult kt_layer_AcquireNextImage2KHR(VkDevice handle, const VkAcquireNextImageInfoKHR *info, uint32_t *index)
{
    start_first_frame(handle);
    NOTE_CALL(AcquireNextImage2KHR, KT_EVENT_PRESENT_CALL, handle, handle, info, index);
}

VkResult kt_layer_WaitForPresentKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t id, uint64_t timeout)
{
    NOTE_CALL(WaitForPresentKHR, KT_EVENT_PRESENT_CALL, handle, handle, swapchain, id, timeout);
}

VkResult kt_layer_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info)
{
    kt_layer_device *device = kt_layer_device_of(queue);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.QueuePresentKHR(queue, info);
    kt_layer_note_call(device, KT_EVENT_PRESENT_CALL, "vkQueuePresentKHR", start_ns, result);
    int64_t end_ns = kt_now_ns();
    int64_t frame_start_ns = atomic_exchange(&device->frame_start_ns, end_ns);
    if (kt_stream_is_recording(kt_layer_stream(device)))
        kt_stream_add(kt_layer_stream(device),
                      &(kt_record){.kind = KT_EVENT_FRAME,
                                   .track = kt_profiler_thread_track(device->vk->gpu.profiler),
                                   .start_ns = frame_start_ns ? KT_MIN(frame_start_ns, end_ns) : start_ns,
                                   .end_ns = end_ns,
                                   .name = "present"});
    return result;
}
