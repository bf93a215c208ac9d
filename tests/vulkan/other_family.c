/* On the fake driver: a plain submit of a scope to a queue of another family than the library takes it to be of. */
#include "stage.h"

#include <kerntime/vulkan.h>

int main(void)
{
    static stage own;
    kt_profiler *profiler;
    kt_vk *gpu;
    stage_open(&own, (app_options){.wants_timing = true}, 0);
    kt_vk_desc desc = KT_DESC(kt_vk_desc, .instance = own.app.instance, .physical_device = own.app.card,
                              .device = own.app.device, .queue_family = FAKE_GRAPHICS, .has_host_query_reset = true);
    if (kt_profiler_create(NULL, &profiler) != KT_OK || kt_vk_create(profiler, &desc, &gpu) != KT_OK)
        return 1;
    VkCommandBuffer commands = stage_primary(&own, FAKE_COMPUTE, ONCE);
    KT_VK_SCOPE(gpu, commands, "elsewhere")
        stage_work(&own, commands, 10);
    VkSubmitInfo info = app_end_commands(&commands);
    CHECK(vkQueueSubmit(stage_queue(&own, FAKE_COMPUTE, 0), 1, &info, VK_NULL_HANDLE));
    CHECK(vkDeviceWaitIdle(own.app.device));
    kt_profiler_destroy(profiler);
    stage_close(&own);
    return 0;
}
