/* An ordinary Vulkan program with debug labels and no kerntime calls, for `kerntime record` to look at.
 *
 *     kerntime record -- build/examples/demo_vulkan [FRAMES] */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>

static void record_frame(const app *app, const scene *scene, VkCommandBuffer commands, unsigned frame)
{
    app_begin_label(app, commands, "simulate");
    scene_simulate(scene, commands, frame);
    app_end_label(app, commands);

    app_begin_label(app, commands, "sky");
    app_begin_pass(commands, &scene->canvas, VK_SUBPASS_CONTENTS_INLINE);
    app_begin_label(app, commands, "nebula");
    scene_draw_nebula(scene, commands, frame);
    app_end_label(app, commands);
    app_begin_label(app, commands, "stars");
    scene_draw_stars(scene, commands, frame);
    app_end_label(app, commands);
    vkCmdEndRenderPass(commands);
    app_end_label(app, commands);

    app_begin_label(app, commands, "glow");
    scene_fetch_pixels(scene, commands);
    scene_blur(scene, commands, false);
    scene_blur(scene, commands, true);
    app_end_label(app, commands);

    app_begin_label(app, commands, "read back");
    scene_read_back(scene, commands);
    app_end_label(app, commands);
}

int main(int count, char **arguments)
{
    char *rest = NULL;
    long frames = count > 1 ? strtol(arguments[1], &rest, 10) : 60;
    if (count > 2 || frames < 1 || (rest && *rest)) {
        (void)fprintf(stderr, "usage: demo_vulkan [FRAMES]\n");
        return 2;
    }
    app app;
    app_open(&app, &(app_options){0});
    scene scene = scene_create(&app);
    for (long number = 0; number < frames; number++) {
        const app_frame *frame = app_begin_frame(&app);
        record_frame(&app, &scene, frame->commands, (unsigned)number);
        VkSubmitInfo submit = app_end_commands(&frame->commands);
        CHECK(vkQueueSubmit(app.queue, 1, &submit, frame->fence));
    }
    CHECK(vkDeviceWaitIdle(app.device));
    printf("Drew %ld frames of %u stars on %s; the last has brightness %.3f.\n", frames, scene.star_count,
           app.properties.deviceName, scene_brightness(&scene));
    scene_destroy(&scene);
    app_close(&app);
    return 0;
}
