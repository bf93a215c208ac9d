/* An unchanged program that runs frames of 100 dispatches or passes.
 *
 *     vulkan_frames MODE ROUNDS FRAMES    prints the median frame's microseconds, and its own peak memory in MiB
 *     vulkan_frames                       prints the name of the GPU, or an empty line for a software device
 *
 * The mode "passes-profiled" writes the timestamp for each pass that any profiler needs. */
#include "median.h"
#include "scene.h"

#include <stdio.h>
#include <string.h>

#define DISPATCHES 100
#define KEPT_TIMES 1000

typedef struct mode {
    const char *name;
    uint32_t groups;
    bool is_dependent;
    bool is_reused; /* recorded once, for simultaneous use */
} mode;

/* What a mode with no groups draws. A round is 64 pixels. */
typedef struct picture {
    app_canvas canvas;
    VkPipeline pipeline;
    VkQueryPool timestamps; /* if it is profiled: one for each pass of each frame in flight */
} picture;

static const mode modes[] = {
    {"dependent", 1024, true, false},
    {"independent", 1024, false, false},
    {"reused", 1024, true, true},
    {"tiny", 1, false, false},
    {"passes", 0, true, false},
    {"passes-profiled", 0, true, false},
    {0},
};

static picture create_picture(const app *app, const mode *mode, uint32_t rounds)
{
    picture own = {.canvas = app_create_canvas(app, "canvas", (VkExtent2D){512, rounds / 8 + 1}, 0)};
    own.pipeline = nebula_compile(app, "nebula", &own.canvas);
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = APP_FRAMES_IN_FLIGHT * DISPATCHES};
    if (strstr(mode->name, "profiled"))
        CHECK(vkCreateQueryPool(app->device, &info, NULL, &own.timestamps));
    return own;
}

static void record_passes(const grinder *worker, VkCommandBuffer commands, const picture *picture, size_t frame)
{
    uint32_t first = (uint32_t)(frame % APP_FRAMES_IN_FLIGHT) * DISPATCHES;
    if (picture->timestamps)
        vkCmdResetQueryPool(commands, picture->timestamps, first, DISPATCHES);
    for (uint32_t i = 0; i < DISPATCHES; i++) {
        app_barrier(commands);
        app_begin_pass(commands, &picture->canvas, VK_SUBPASS_CONTENTS_INLINE);
        app_bind(worker->app, commands, VK_PIPELINE_BIND_POINT_GRAPHICS, picture->pipeline, worker->set,
                 (uint32_t[4]){0});
        vkCmdDraw(commands, 3, 1, 0, 0);
        vkCmdEndRenderPass(commands);
        if (picture->timestamps)
            vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, picture->timestamps, first + i);
    }
}

static void record(const grinder *worker, VkCommandBuffer commands, const mode *mode, uint32_t rounds)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    app_bind(worker->app, commands, VK_PIPELINE_BIND_POINT_COMPUTE, worker->pipeline, worker->set,
             (uint32_t[4]){rounds});
    for (int i = 0; i < DISPATCHES; i++) {
        if (mode->is_dependent || i == 0)
            vkCmdPipelineBarrier(commands, compute, compute, 0, 1, &barrier, 0, NULL, 0, NULL);
        vkCmdDispatch(commands, mode->groups, 1, 1);
    }
}

static double run_frames(app *app, const mode *mode, uint32_t rounds, size_t frames)
{
    grinder worker = grinder_create(app, "grind");
    VkCommandBuffer reused = app_create_commands(app, app->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    app_begin_commands(reused, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    record(&worker, reused, mode, rounds);
    app_end_commands(&reused);
    picture picture = mode->groups ? (struct picture){0} : create_picture(app, mode, rounds);

    double times[KEPT_TIMES] = {0};
    double last = app_seconds();
    for (size_t i = 0; i < frames; i++) {
        const app_frame *frame = app_begin_frame(app);
        times[i % KEPT_TIMES] = app_seconds() - last;
        last += times[i % KEPT_TIMES];
        if (picture.pipeline)
            record_passes(&worker, frame->commands, &picture, i);
        else if (!mode->is_reused)
            record(&worker, frame->commands, mode, rounds);
        VkSubmitInfo submit = app_end_commands(&frame->commands);
        submit.pCommandBuffers = mode->is_reused ? &reused : &frame->commands;
        CHECK(vkQueueSubmit(app->queue, 1, &submit, frame->fence));
    }
    CHECK(vkDeviceWaitIdle(app->device));
    if (picture.pipeline) {
        vkDestroyQueryPool(app->device, picture.timestamps, NULL);
        vkDestroyPipeline(app->device, picture.pipeline, NULL);
        app_destroy_canvas(app, picture.canvas);
    }
    grinder_destroy(&worker);
    return median(times, frames < KEPT_TIMES ? frames : KEPT_TIMES);
}

/* getrusage would include the peak of the process that started us. */
static double peak_mib(void)
{
    double kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kib = strtod(line + strlen("VmHWM:"), NULL);
    if (status)
        (void)fclose(status);
    return kib / 1024;
}

int main(int count, char **arguments)
{
    const mode *mode = modes;
    while (mode->name && (count != 4 || strcmp(mode->name, arguments[1]) != 0))
        mode++;
    app app;
    app_open(&app, &(app_options){0});
    if (!mode->name) {
        puts(app.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? "" : app.properties.deviceName);
        app_close(&app);
        return count != 1;
    }
    double seconds = run_frames(&app, mode, (uint32_t)strtoul(arguments[2], NULL, 10), strtoul(arguments[3], NULL, 10));
    app_close(&app);
    printf("%.2f %.2f\n", 1e6 * seconds, peak_mib());
    return 0;
}
