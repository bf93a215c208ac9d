#include "scene.h"

int main(void)
{
    app app;
    app_open(&app, &(app_options){0});
    grinder grinder = grinder_create(&app, NULL);
    VkInstance instance = app.instance;
    VkPhysicalDevice card = app.card;
    VkDevice device = app.device;
    uint32_t family = app.family;
    VkQueue queue = app.queue;
    const app_frame *begun = app_begin_frame(&app);
    VkCommandBuffer commands = begun->commands;
    VkFence fence = begun->fence;
    VkSubmitInfo submit_info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    grind(&grinder, commands, 1, 1); /* which leaves its pipeline bound */

    /* The page's code goes here. */

    CHECK(vkDeviceWaitIdle(device));
    kt_profiler_destroy(profiler);
    grinder_destroy(&grinder);
    app_close(&app);
    return 0;
}
