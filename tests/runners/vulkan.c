#include "app.h"
#include "suite.h"

#include <churn.comp.h>
#include <kerntime/vulkan_bench.h>

static app vulkan;
static VkPipeline kernel;
static VkDescriptorSet set;

/* lavapipe ends a loop after 65535 turns, so the work is in several dispatches. */
static void work(const kt_launch *launch, unsigned amount)
{
    app_bind(&vulkan, launch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel, set, (uint32_t[4]){10000});
    for (unsigned i = 0; i < amount; i++) {
        if (i)
            app_barrier(launch->commands);
        vkCmdDispatch(launch->commands, 1, 1, 1);
    }
}

int main(void)
{
    app_open(&vulkan, &(app_options){0});
    app_buffer state = app_create_buffer(&vulkan, NULL, sizeof(uint32_t), false);
    set = app_create_set(&vulkan, state, state);
    kernel = app_create_kernel(&vulkan, NULL, APP_CODE(churn_comp), 0);

    subject subject = {.api = "vulkan", .work = work};
    kt_vk_desc desc = KT_DESC(kt_vk_desc, .instance = vulkan.instance, .physical_device = vulkan.card,
                              .device = vulkan.device, .queue_family = vulkan.family);
    int failures = test_runner(kt_vk_runner_create(&desc, vulkan.queue, &subject.runner), &subject);

    vkDestroyPipeline(vulkan.device, kernel, NULL);
    app_destroy_buffer(&vulkan, state);
    app_close(&vulkan);
    return failures || vulkan.complaint_count;
}
