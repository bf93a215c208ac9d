/* Passes with known statistics, barriers with known times, and memory with known sizes. */
#include "habits.h"

#include <kerntime/kerntime.h>
#include <kerntime/metrics.h>
#include <stdio.h>

#define FRAMES 40
#define LAYERS 3

static void paint(VkCommandBuffer commands, int layers)
{
    app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_INLINE);
    for (int layer = 0; layer < layers; layer++)
        stage_draw(&own, commands);
    vkCmdEndRenderPass(commands);
}

/* The second label's command buffer is recorded once, for simultaneous use. */
static void overdraw(void)
{
    VkCommandBuffer reused = primary(SIMULTANEOUS);
    LABELLED(reused, "reused")
        paint(reused, 1);
    CHECK(vkEndCommandBuffer(reused));
    for (int frame = 0; frame < FRAMES; frame++) {
        VkCommandBuffer commands = primary(ONCE);
        LABELLED(commands, "layers")
            paint(commands, LAYERS);
        run(commands);
        submit(own.app.queue, 1, &reused);
        wait_idle();
    }
}

/* It makes its pool only once ours is counting, and prints what it counted itself. */
static void own_statistics(void)
{
    VkCommandBuffer commands = primary(ONCE);
    app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_INLINE);
    stage_draw(&own, commands);
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS,
                                  .queryCount = 1,
                                  .pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT};
    VkQueryPool pool;
    CHECK(vkCreateQueryPool(own.app.device, &info, NULL, &pool));
    VkCommandBuffer reset = primary(ONCE);
    vkCmdResetQueryPool(reset, pool, 0, 1);
    run(reset);
    vkCmdBeginQuery(commands, pool, 0, 0);
    stage_draw(&own, commands);
    vkCmdEndQuery(commands, pool, 0);
    vkCmdEndRenderPass(commands);
    run(commands);
    uint32_t vertices = 0;
    CHECK(vkGetQueryPoolResults(own.app.device, pool, 0, 1, sizeof vertices, &vertices, sizeof vertices,
                                VK_QUERY_RESULT_WAIT_BIT));
    printf("%u\n", vertices);
    vkDestroyQueryPool(own.app.device, pool, NULL);
}

/* A barrier between compute stages, one that drains, and two that do. */
static void drains(void)
{
    VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkMemoryBarrier written = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    for (int frame = 0; frame < FRAMES; frame++) {
        VkCommandBuffer commands = primary(ONCE);
        vkCmdPipelineBarrier(commands, compute, compute, 0, 1, &written, 0, NULL, 0, NULL);
        grind(&own.grinder, commands, 10, 50);
        stage_work(&own, commands, 10);
        app_barrier(commands);
        app_barrier(commands);
        run(commands);
    }
}

/* The program tracks the first buffer itself. The fake driver's budget is 64 MiB. */
static void named_memory(void)
{
    kt_profiler *profiler;
    kt_profiler_create(NULL, &profiler);
    app_buffer terrain = app_create_buffer(&own.app, "terrain", 48 << 20, false);
    kt_track_allocation(profiler, KT_MEMORY_DEVICE, 1, 48 << 20, "level 1");
    app_buffer unnamed = app_create_buffer(&own.app, NULL, 12 << 20, false);
    VkCommandBuffer commands = primary(ONCE);
    stage_work(&own, commands, 10);
    run(commands);
    kt_track_free(profiler, 1);
    app_destroy_buffer(&own.app, terrain);
    app_destroy_buffer(&own.app, unnamed);
    kt_profiler_destroy(profiler);
}

static void awkward_names(void)
{
    static const char *const names[] = {"../up/out", "-rf", "a\nb\xff", "a_b_", "twin", "twin"};
    VkCommandBuffer commands = primary(ONCE);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        VkPipeline pipeline =
            i == 5 ? nebula_compile(&own.app, names[i], &own.canvas) : grinder_compile(&own.app, names[i], 0);
        vkCmdBindPipeline(commands, i == 5 ? VK_PIPELINE_BIND_POINT_GRAPHICS : VK_PIPELINE_BIND_POINT_COMPUTE,
                          pipeline);
        vkDestroyPipeline(own.app.device, pipeline, NULL);
    }
    commands = primary(ONCE);
    stage_work(&own, commands, 10);
    run(commands);
}

static const VkPhysicalDeviceFeatures2 statistics = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                                     .features.pipelineStatisticsQuery = VK_TRUE};

const habit drawing_habits[] = {
    {.name = "overdraw", .run = overdraw},
    {.name = "own_statistics", .run = own_statistics, .options.features = &statistics},
    {.name = "drains", .run = drains},
    {.name = "named_memory", .run = named_memory},
    {.name = "awkward_names", .run = awkward_names},
    {0},
};
