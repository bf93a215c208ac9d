/* Frames. Each runs from one present's return to the next; the first starts when its image is asked for.
 *
 * A program with several windows may present them one by one, so only the leading swapchain ends frames. A new one
 * takes the lead, and so does one that is presented twice in a frame. */
#include "inject/vulkan/objects.h"

void kt_layer_start_first_frame(kt_layer_device *device)
{
    atomic_compare_exchange_strong(&device->frame_start_ns, &(int64_t){0}, kt_now_ns());
}

static bool ends_frame(kt_layer_device *device, const VkPresentInfoKHR *info)
{
    VkObjectType type = VK_OBJECT_TYPE_SWAPCHAIN_KHR;
    for (uint32_t i = 0; i < info->swapchainCount; i++)
        kt_layer_remember_if_new(device, type, (uint64_t)info->pSwapchains[i]);
    bool is_led = false;
    kt_lock(&device->lock);
    uint64_t frame = device->frame_count + 1;
    for (uint32_t i = 0; i < info->swapchainCount; i++) {
        kt_layer_object *swapchain = kt_layer_find(device, type, (uint64_t)info->pSwapchains[i]);
        if (!swapchain || !swapchain->last_frame || swapchain->last_frame == frame)
            device->leading_swapchain = info->pSwapchains[i];
        if (swapchain)
            swapchain->last_frame = frame;
        is_led |= device->leading_swapchain == info->pSwapchains[i];
    }
    device->frame_count += is_led;
    kt_unlock(&device->lock);
    return is_led;
}

VkResult kt_layer_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info)
{
    kt_layer_device *device = kt_layer_device_of(queue);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.QueuePresentKHR(queue, info);
    kt_layer_note_call(device, KT_EVENT_PRESENT_CALL, "vkQueuePresentKHR", start_ns, result);
    if (!ends_frame(device, info))
        return result;
    int64_t end_ns = kt_now_ns();
    kt_stream_beat(kt_layer_stream(device), KT_BEAT_FRAME, NULL);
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
