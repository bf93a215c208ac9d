/* Times each step of a frame with kerntime's scopes, and prints the last frame's tree.
 * Set KERNTIME_OUTPUT=run.ktrace to keep every frame for `kerntime report`. */
#include "scene.h"

#include <kerntime/vulkan.h>

#define FRAMES 12

static void draw_sky(kt_vk *gpu, const scene *scene, VkCommandBuffer commands, unsigned frame)
{
    KT_VK_SCOPE_GUARD(gpu, commands, "sky");
    app_begin_pass(commands, &scene->canvas, VK_SUBPASS_CONTENTS_INLINE);
    {
        KT_VK_SCOPE_GUARD(gpu, commands, "nebula");
        scene_draw_nebula(scene, commands, frame);
    }
    {
        KT_VK_SCOPE_GUARD(gpu, commands, "stars");
        scene_draw_stars(scene, commands, frame);
    }
    vkCmdEndRenderPass(commands);
}

static void add_glow(kt_vk *gpu, const scene *scene, VkCommandBuffer commands)
{
    KT_VK_SCOPE_GUARD(gpu, commands, "glow");
    scene_fetch_pixels(scene, commands);
    {
        KT_VK_SCOPE_GUARD(gpu, commands, "blur across");
        scene_blur(scene, commands, false);
    }
    KT_VK_SCOPE_GUARD(gpu, commands, "blur down");
    scene_blur(scene, commands, true);
}

static void record_frame(kt_vk *gpu, const scene *scene, VkCommandBuffer commands, unsigned frame)
{
    kt_scope gravity = kt_vk_begin(gpu, commands, "gravity");
    uint64_t pairs = (uint64_t)scene->star_count * scene->star_count;
    kt_scope_set_work(
        gravity,
        &(kt_work){.groups = {scene->star_count / 64, 1, 1}, .group_size = {64, 1, 1}, .operations = 13 * pairs});
    scene_simulate(scene, commands, frame);
    kt_vk_end(gpu, commands, gravity);

    draw_sky(gpu, scene, commands, frame);
    add_glow(gpu, scene, commands);
    KT_VK_SCOPE_GUARD(gpu, commands, "read back");
    scene_read_back(scene, commands);
}

/* Results arrive a few frames late, and asking for them never waits. */
static void show_results(kt_profiler *profiler)
{
    const kt_frame *frame;
    while (kt_poll_frame(profiler, &frame) == KT_OK)
        if (frame->number == FRAMES - 1)
            kt_frame_print(frame, stdout);
}

int main(void)
{
    app app;
    app_open(&app, &(app_options){.wants_timing = true});
    scene scene = scene_create(&app);

    /* A null profiler or gpu does nothing, so the program would run on without them. */
    kt_profiler *profiler = NULL;
    kt_vk *gpu = NULL;
    kt_vk_desc desc = KT_DESC(kt_vk_desc, .instance = app.instance, .physical_device = app.card, .device = app.device,
                              .queue_family = app.family, .has_host_query_reset = app.has_host_query_reset);
    if (kt_profiler_create(&KT_DESC(kt_profiler_desc, .max_pending_frames = APP_FRAMES_IN_FLIGHT + 1), &profiler) !=
            KT_OK ||
        kt_vk_create(profiler, &desc, &gpu) != KT_OK)
        (void)fprintf(stderr, "running without scopes: %s\n", kt_last_error());

    for (unsigned number = 0; number < FRAMES; number++) {
        const app_frame *frame = app_begin_frame(&app);
        {
            KT_SCOPE_GUARD(profiler, "record");
            KT_VK_SCOPE_GUARD(gpu, frame->commands, "frame");
            record_frame(gpu, &scene, frame->commands, number);
        }
        VkSubmitInfo submit = app_end_commands(&frame->commands);
        CHECK(kt_vk_submit(gpu, app.queue, 1, &submit, frame->fence));
        kt_end_frame(profiler);
        show_results(profiler);
    }
    CHECK(vkDeviceWaitIdle(app.device));
    show_results(profiler);

    kt_vk_destroy(gpu);
    kt_profiler_destroy(profiler);
    scene_destroy(&scene);
    app_close(&app);
    return 0;
}
