/* An unchanged program that runs frames of 100 dispatches, and prints the median frame time in microseconds.
 *
 *     vulkan_frames dependent|independent|reused ROUNDS FRAMES
 *
 * With `reused`, dependent dispatches are recorded once, for simultaneous use. */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DISPATCHES 100
#define GROUPS 1024

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void record(const grinder *worker, VkCommandBuffer commands, bool is_dependent, uint32_t rounds)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    app_bind(worker->app, commands, VK_PIPELINE_BIND_POINT_COMPUTE, worker->pipeline, worker->set,
             (uint32_t[4]){rounds});
    for (int i = 0; i < DISPATCHES; i++) {
        if (is_dependent || i == 0)
            vkCmdPipelineBarrier(commands, compute, compute, 0, 1, &barrier, 0, NULL, 0, NULL);
        vkCmdDispatch(commands, GROUPS, 1, 1);
    }
}

int main(int count, char **arguments)
{
    app app;
    if (count != 4) {
        app_choose_device(&app, &(app_options){0});
        printf("%s\n", app.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? "" : app.properties.deviceName);
        app_close(&app);
        return 0;
    }
    uint32_t rounds = (uint32_t)strtoul(arguments[2], NULL, 10);
    size_t frames = strtoul(arguments[3], NULL, 10);
    double *times = calloc(frames + 1, sizeof *times);
    if (!times)
        return 1;
    app_open(&app, &(app_options){0});
    grinder worker = grinder_create(&app, "grind");
    VkCommandBuffer reused = app_create_commands(&app, app.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    app_begin_commands(reused, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    record(&worker, reused, true, rounds);
    app_end_commands(&reused);

    double last = app_seconds();
    for (size_t i = 0; i < frames; i++) {
        const app_frame *frame = app_begin_frame(&app);
        times[i] = app_seconds() - last;
        last += times[i];
        bool is_reused = strcmp(arguments[1], "reused") == 0;
        if (!is_reused)
            record(&worker, frame->commands, strcmp(arguments[1], "dependent") == 0, rounds);
        VkSubmitInfo submit = app_end_commands(&frame->commands);
        submit.pCommandBuffers = is_reused ? &reused : &frame->commands;
        CHECK(vkQueueSubmit(app.queue, 1, &submit, frame->fence));
    }
    CHECK(vkDeviceWaitIdle(app.device));
    qsort(times, frames, sizeof *times, compare);
    printf("%.2f\n", 1e6 * times[frames / 2]);
    free(times);
    grinder_destroy(&worker);
    app_close(&app);
    return 0;
}
