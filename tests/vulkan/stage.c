#include "stage.h"

void stage_open(stage *stage, app_options options, uint32_t view_mask)
{
    app *app = &stage->app;
    VkPhysicalDeviceMultiviewFeatures multiview = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MULTIVIEW_FEATURES,
                                                   .pNext = (void *)options.features,
                                                   .multiview = VK_TRUE};
    options.features = view_mask ? &multiview : options.features;
    options.has_all_queues = true;
    app_open(app, &options);
    fake_get_state get_state = (fake_get_state)vkGetDeviceProcAddr(app->device, FAKE_GET_STATE);
    stage->fake = get_state ? get_state() : NULL;
    stage->grinder = grinder_create(app, "grind");
    for (uint32_t family = 0; family < app->family_count; family++)
        stage->pools[family] = app_create_pool(app, family);
    stage->canvas = app_create_canvas(app, NULL, (VkExtent2D){64, 32}, view_mask);
    stage->painter = nebula_compile(app, "paint", &stage->canvas);
}

void stage_close(stage *stage)
{
    app *app = &stage->app;
    vkDeviceWaitIdle(app->device);
    for (uint32_t family = 0; family < app->family_count; family++)
        vkDestroyCommandPool(app->device, stage->pools[family], NULL);
    vkDestroyPipeline(app->device, stage->painter, NULL);
    app_destroy_canvas(app, stage->canvas);
    grinder_destroy(&stage->grinder);
    app_close(app);
}

VkQueue stage_queue(const stage *stage, uint32_t family, uint32_t index)
{
    VkQueue queue;
    vkGetDeviceQueue(stage->app.device, family, index, &queue);
    return queue;
}

VkCommandBuffer stage_primary(const stage *stage, uint32_t family, VkCommandBufferUsageFlags usage)
{
    VkCommandBuffer commands = app_create_commands(&stage->app, stage->pools[family], VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    app_begin_commands(commands, usage);
    return commands;
}

VkCommandBuffer stage_secondary(const stage *stage, VkCommandBufferUsageFlags usage)
{
    VkCommandBuffer commands = app_create_commands(&stage->app, stage->app.pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    VkCommandBufferInheritanceInfo inheritance = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    if (usage & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT)
        inheritance.renderPass = stage->canvas.pass;
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, usage, &inheritance};
    CHECK(vkBeginCommandBuffer(commands, &info));
    return commands;
}

void stage_work(const stage *stage, VkCommandBuffer commands, uint32_t groups)
{
    app_barrier(commands);
    grind(&stage->grinder, commands, groups, 50);
}

void stage_draw(const stage *stage, VkCommandBuffer commands)
{
    app_bind(&stage->app, commands, VK_PIPELINE_BIND_POINT_GRAPHICS, stage->painter, stage->grinder.set,
             (uint32_t[4]){0});
    vkCmdDraw(commands, 3, 1, 0, 0);
}
