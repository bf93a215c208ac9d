#include "fixture.h"

stage own;
caught said;
kt_profiler *profiler;
kt_vk *gpu;

kt_vk_desc usual_desc(void)
{
    return KT_DESC(kt_vk_desc, .instance = own.app.instance, .physical_device = own.app.card, .device = own.app.device,
                   .queue_family = own.app.family, .has_host_query_reset = own.app.has_host_query_reset);
}

int attach(void **state)
{
    (void)state;
    said = (caught){0};
    kt_vk_desc desc = usual_desc();
    assert_ok(kt_profiler_create(&KT_DESC(kt_profiler_desc, .log = catch_into(&said)), &profiler));
    assert_ok(kt_vk_create(profiler, &desc, &gpu));
    return 0;
}

int detach(void **state)
{
    (void)state;
    vkDeviceWaitIdle(own.app.device);
    kt_profiler_destroy(profiler);
    assert_int_equal(own.app.complaint_count, 0);
    return 0;
}

static VkCommandBuffer described(VkCommandBuffer commands, uint32_t family, VkCommandBufferLevel level,
                                 VkCommandBufferUsageFlags usage)
{
    kt_vk_describe(gpu, commands,
                   &KT_DESC(kt_vk_command_desc, .queue_family = family, .level = level, .usage = usage,
                            .view_mask = usage & IN_PASS ? THREE_VIEWS : 0));
    return commands;
}

VkCommandBuffer plain(VkCommandBufferUsageFlags usage)
{
    return stage_primary(&own, own.app.family, usage);
}

VkCommandBuffer primary(uint32_t family, VkCommandBufferUsageFlags usage)
{
    return described(stage_primary(&own, family, usage), family, VK_COMMAND_BUFFER_LEVEL_PRIMARY, usage);
}

VkCommandBuffer secondary(VkCommandBufferUsageFlags usage)
{
    return described(stage_secondary(&own, usage), own.app.family, VK_COMMAND_BUFFER_LEVEL_SECONDARY, usage);
}

VkCommandBuffer ended(VkCommandBuffer commands)
{
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

VkCommandBuffer with_work(VkCommandBuffer commands, const char *label, uint32_t groups)
{
    app_barrier(commands);
    kt_scope scope = kt_vk_begin(gpu, commands, label);
    grind(&own.grinder, commands, groups, 50);
    kt_vk_end(gpu, commands, scope);
    return commands;
}

VkResult submit_to(VkQueue queue, VkCommandBuffer commands)
{
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    return kt_vk_submit(gpu, queue, 1, &info, VK_NULL_HANDLE);
}

void submit(VkCommandBuffer commands)
{
    CHECK(submit_to(own.app.queue, commands));
}

const kt_frame *finish_frame(void)
{
    const kt_frame *frame;
    vkDeviceWaitIdle(own.app.device);
    assert_ok(kt_end_frame(profiler));
    assert_ok(kt_poll_frame(profiler, &frame));
    return frame;
}

void assert_takes(const kt_scope_result *scope, int64_t fake_ns)
{
    assert_int_equal(scope->timing, KT_TIMING_VALID);
    if (own.fake)
        assert_near(gpu_ns(scope), fake_ns, 2);
    else
        assert_true(gpu_ns(scope) > 0);
}
