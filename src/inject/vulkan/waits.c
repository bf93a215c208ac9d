/* Calls that wait for the GPU or the display. */
#include "inject/vulkan/layer.h"

/* The body of a hook that only records its call. One that cannot wait only asks, and may do so millions of times. */
#define NOTE_WAIT(Name, kind, can_wait, handle, ...)      \
    kt_layer_device *device = kt_layer_device_of(handle); \
    if (!(can_wait))                                      \
        return device->next.Name(__VA_ARGS__);            \
    int64_t start_ns = kt_now_ns();                       \
    return kt_layer_note_call(device, kind, "vk" #Name, start_ns, device->next.Name(__VA_ARGS__))

VkResult kt_layer_QueueWaitIdle(VkQueue queue)
{
    NOTE_WAIT(QueueWaitIdle, KT_EVENT_SYNC_CALL, true, queue, queue);
}

VkResult kt_layer_DeviceWaitIdle(VkDevice handle)
{
    NOTE_WAIT(DeviceWaitIdle, KT_EVENT_SYNC_CALL, true, handle, handle);
}

VkResult kt_layer_WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 for_all,
                                uint64_t timeout)
{
    NOTE_WAIT(WaitForFences, KT_EVENT_SYNC_CALL, timeout, handle, handle, count, fences, for_all, timeout);
}

VkResult kt_layer_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    NOTE_WAIT(WaitSemaphores, KT_EVENT_SYNC_CALL, timeout, handle, handle, info, timeout);
}

VkResult kt_layer_GetQueryPoolResults(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                                      void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
    NOTE_WAIT(GetQueryPoolResults, KT_EVENT_SYNC_CALL, flags & VK_QUERY_RESULT_WAIT_BIT, handle, handle, pool, first,
              count, size, data, stride, flags);
}

VkResult kt_layer_AcquireNextImageKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t timeout,
                                      VkSemaphore semaphore, VkFence fence, uint32_t *index)
{
    kt_layer_start_first_frame(kt_layer_device_of(handle));
    NOTE_WAIT(AcquireNextImageKHR, KT_EVENT_PRESENT_CALL, timeout, handle, handle, swapchain, timeout, semaphore, fence,
              index);
}

VkResult kt_layer_AcquireNextImage2KHR(VkDevice handle, const VkAcquireNextImageInfoKHR *info, uint32_t *index)
{
    kt_layer_start_first_frame(kt_layer_device_of(handle));
    NOTE_WAIT(AcquireNextImage2KHR, KT_EVENT_PRESENT_CALL, info->timeout, handle, handle, info, index);
}

VkResult kt_layer_WaitForPresentKHR(VkDevice handle, VkSwapchainKHR swapchain, uint64_t id, uint64_t timeout)
{
    NOTE_WAIT(WaitForPresentKHR, KT_EVENT_PRESENT_CALL, timeout, handle, handle, swapchain, id, timeout);
}
