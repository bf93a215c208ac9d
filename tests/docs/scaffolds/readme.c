#include "scene.h"

#include <kerntime/vulkan.h>

int main(void)
{
    app app;
    app_open(&app, &(app_options){0});
    grinder grinder = grinder_create(&app, NULL);
    kt_profiler *profiler;
    kt_vk *gpu;
    kt_vk_desc desc = KT_DESC(kt_vk_desc, .instance = app.instance, .physical_device = app.card, .device = app.device,
                              .queue_family = app.family);
    if (kt_profiler_create(NULL, &profiler) != KT_OK || kt_vk_create(profiler, &desc, &gpu) != KT_OK)
        return 1;
    VkQueue queue = app.queue;
    const app_frame *begun = app_begin_frame(&app);
    VkCommandBuffer commands = begun->commands;
    VkFence fence = begun->fence;
    VkSubmitInfo submit_info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    grind(&grinder, commands, 1, 1); /* which leaves its pipeline bound */

    /* The page's code goes here. */

    CHECK(vkDeviceWaitIdle(app.device));
    kt_profiler_destroy(profiler);
    grinder_destroy(&grinder);
    app_close(&app);
    return 0;
}
