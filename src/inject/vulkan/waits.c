/* Calls that wait for the GPU or the display, or ask whether it has finished. */
#include "inject/vulkan/signals.h"

/* The body of a hook that only records its call. One that cannot wait only asks, and may do so millions of times. */
#define NOTE_WAIT(Name, kind, can_wait, handle, ...)      \
    kt_layer_device *device = kt_layer_device_of(handle); \
    if (!(can_wait))                                      \
        return device->next.Name(__VA_ARGS__);            \
    int64_t start_ns = kt_now_ns();                       \
    return kt_layer_note_call(device, kind, "vk" #Name, start_ns, device->next.Name(__VA_ARGS__))

VkResult kt_layer_QueueWaitIdle(VkQueue handle)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.QueueWaitIdle(handle);
    kt_layer_note_call(device, KT_EVENT_SYNC_CALL, "vkQueueWaitIdle", start_ns, result);
    const kt_layer_queue *queue = kt_layer_find_queue(device, handle);
    if (queue && result == VK_SUCCESS && kt_layer_watches(device))
        kt_layer_see_idle(device, queue, start_ns);
    return result;
}

VkResult kt_layer_DeviceWaitIdle(VkDevice handle)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.DeviceWaitIdle(handle);
    kt_layer_note_call(device, KT_EVENT_SYNC_CALL, "vkDeviceWaitIdle", start_ns, result);
    if (result == VK_SUCCESS && kt_layer_watches(device))
        for (const kt_layer_queue *queue = device->queues; queue; queue = queue->next)
            kt_layer_see_idle(device, queue, start_ns);
    return result;
}

/* A poll is recorded only if it is the first to find something finished. */
static VkResult note_wait_or_poll(kt_layer_device *device, const char *name, int64_t start_ns, bool can_wait,
                                  bool has_news, VkResult result)
{
    if (!can_wait && !has_news)
        return result;
    return kt_layer_note_call(device, can_wait ? KT_EVENT_SYNC_CALL : KT_EVENT_OTHER_CALL, name, start_ns, result);
}

VkResult kt_layer_WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 for_all,
                                uint64_t timeout)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.WaitForFences(handle, count, fences, for_all, timeout);
    bool has_news = false;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS && kt_layer_watches(device); i++)
        if (for_all || count == 1 || device->next.GetFenceStatus(handle, fences[i]) == VK_SUCCESS)
            has_news |= kt_layer_see(device, kt_layer_fence_point(fences[i]),
                                     timeout ? KT_SEEN_BY_WAIT : KT_SEEN_BY_POLL, start_ns);
    return note_wait_or_poll(device, "vkWaitForFences", start_ns, timeout, has_news, result);
}

static bool has_reached(const kt_layer_device *device, VkDevice handle, VkSemaphore semaphore, uint64_t value)
{
    uint64_t reached = 0;
    return device->next.GetSemaphoreCounterValue(handle, semaphore, &reached) == VK_SUCCESS && reached >= value;
}

VkResult kt_layer_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.WaitSemaphores(handle, info, timeout);
    bool for_all = info->semaphoreCount == 1 || !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT);
    bool has_news = false;
    for (uint32_t i = 0; i < info->semaphoreCount && result == VK_SUCCESS && kt_layer_watches(device); i++)
        if (for_all || has_reached(device, handle, info->pSemaphores[i], info->pValues[i]))
            has_news |= kt_layer_see(device, kt_layer_semaphore_point(info->pSemaphores[i], info->pValues[i]),
                                     timeout ? KT_SEEN_BY_WAIT : KT_SEEN_BY_POLL, start_ns);
    return note_wait_or_poll(device, "vkWaitSemaphores", start_ns, timeout, has_news, result);
}

VkResult kt_layer_GetFenceStatus(VkDevice handle, VkFence fence)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.GetFenceStatus(handle, fence);
    bool has_news = result == VK_SUCCESS && kt_layer_watches(device) &&
                    kt_layer_see(device, kt_layer_fence_point(fence), KT_SEEN_BY_POLL, start_ns);
    return note_wait_or_poll(device, "vkGetFenceStatus", start_ns, false, has_news, result);
}

VkResult kt_layer_GetSemaphoreCounterValue(VkDevice handle, VkSemaphore semaphore, uint64_t *value)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.GetSemaphoreCounterValue(handle, semaphore, value);
    bool has_news = result == VK_SUCCESS && kt_layer_watches(device) &&
                    kt_layer_see(device, kt_layer_semaphore_point(semaphore, *value), KT_SEEN_BY_READING, start_ns);
    return note_wait_or_poll(device, "vkGetSemaphoreCounterValue", start_ns, false, has_news, result);
}

VkResult kt_layer_GetQueryPoolResults(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                                      void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
    NOTE_WAIT(GetQueryPoolResults, KT_EVENT_SYNC_CALL, flags & VK_QUERY_RESULT_WAIT_BIT, handle, handle, pool, first,
              count, size, data, stride, flags);
}

static void before_acquire(VkDevice handle, VkSemaphore semaphore, VkFence fence)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    kt_layer_start_first_frame(device);
    kt_layer_signal_from_outside(device, kt_layer_semaphore_point(semaphore, 0));
    kt_layer_signal_from_outside(device, kt_layer_fence_point(fence));
}

VkResult kt_layer_AcquireNextImageKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout,
                                      VkSemaphore semaphore, VkFence fence, uint32_t *index)
{
    before_acquire(handle, semaphore, fence);
    NOTE_WAIT(AcquireNextImageKHR, KT_EVENT_PRESENT_CALL, timeout, handle, handle, swapchain, timeout, semaphore, fence,
              index);
}

VkResult kt_layer_AcquireNextImage2KHR(VkDevice handle, const VkAcquireNextImageInfoKHR *info, uint32_t *index)
{
    before_acquire(handle, info->semaphore, info->fence);
    NOTE_WAIT(AcquireNextImage2KHR, KT_EVENT_PRESENT_CALL, info->timeout, handle, handle, info, index);
}

VkResult kt_layer_WaitForPresentKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t id, uint64_t timeout)
{
    NOTE_WAIT(WaitForPresentKHR, KT_EVENT_PRESENT_CALL, timeout, handle, handle, swapchain, id, timeout);
}
