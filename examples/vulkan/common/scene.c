#include "scene.h"

#include <math.h>

#include "blur.comp.h"
#include "gravity.comp.h"
#include "grind.comp.h"
#include "nebula.frag.h"
#include "nebula.vert.h"
#include "star.frag.h"
#include "star.vert.h"

#define STAR_BYTES (4 * sizeof(float))

static VkDeviceSize picture_bytes(const scene *scene)
{
    return (VkDeviceSize)4 * scene->canvas.size.width * scene->canvas.size.height;
}

/* A spinning disc, which the first frame uploads from the picture's buffer. */
static void place_stars(const scene *scene)
{
    float *star = scene->picture.mapped;
    for (uint32_t i = 0; i < scene->star_count; i++, star += 4) {
        float radius = 0.8F * sqrtf((float)(i + 1) / (float)scene->star_count);
        star[0] = radius * cosf(2.4F * (float)i);
        star[1] = radius * sinf(2.4F * (float)i);
        star[2] = -0.6F * star[1];
        star[3] = 0.6F * star[0];
    }
}

VkPipeline nebula_compile(const app *app, const char *name, const app_canvas *canvas)
{
    return app_create_painter(app, name, canvas, APP_CODE(nebula_vert), APP_CODE(nebula_frag));
}

scene scene_create(const app *app)
{
    bool is_software = app->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    scene own = {.app = app, .star_count = is_software ? 512 : 16384};
    own.canvas = app_create_canvas(app, "canvas", is_software ? (VkExtent2D){320, 184} : (VkExtent2D){1920, 1080}, 0);
    own.picture = app_create_buffer(app, "picture", picture_bytes(&own), true);
    for (int i = 0; i < 2; i++) {
        own.stars[i] = app_create_buffer(app, "stars", own.star_count * STAR_BYTES, false);
        own.pixels[i] = app_create_buffer(app, "pixels", picture_bytes(&own), false);
    }
    for (int i = 0; i < 2; i++) {
        own.star_sets[i] = app_create_set(app, own.stars[i], own.stars[!i]);
        own.pixel_sets[i] = app_create_set(app, own.pixels[i], own.pixels[!i]);
    }
    own.gravity = app_create_kernel(app, "gravity", APP_CODE(gravity_comp), 0);
    own.blur = app_create_kernel(app, "blur", APP_CODE(blur_comp), 0);
    own.nebula = nebula_compile(app, "nebula", &own.canvas);
    own.star = app_create_painter(app, "star", &own.canvas, APP_CODE(star_vert), APP_CODE(star_frag));
    place_stars(&own);
    return own;
}

void scene_destroy(const scene *scene)
{
    const app *app = scene->app;
    vkDestroyPipeline(app->device, scene->gravity, NULL);
    vkDestroyPipeline(app->device, scene->blur, NULL);
    vkDestroyPipeline(app->device, scene->nebula, NULL);
    vkDestroyPipeline(app->device, scene->star, NULL);
    for (int i = 0; i < 2; i++) {
        app_destroy_buffer(app, scene->stars[i]);
        app_destroy_buffer(app, scene->pixels[i]);
    }
    app_destroy_buffer(app, scene->picture);
    app_destroy_canvas(app, scene->canvas);
}

void scene_simulate(const scene *scene, VkCommandBuffer commands, unsigned frame)
{
    if (frame == 0)
        vkCmdCopyBuffer(commands, scene->picture.handle, scene->stars[0].handle, 1,
                        &(VkBufferCopy){.size = scene->star_count * STAR_BYTES});
    app_barrier(commands);
    app_bind(scene->app, commands, VK_PIPELINE_BIND_POINT_COMPUTE, scene->gravity, scene->star_sets[frame % 2],
             (uint32_t[4]){scene->star_count});
    vkCmdDispatch(commands, scene->star_count / 64, 1, 1);
    app_barrier(commands);
}

void scene_draw_nebula(const scene *scene, VkCommandBuffer commands, unsigned frame)
{
    app_bind(scene->app, commands, VK_PIPELINE_BIND_POINT_GRAPHICS, scene->nebula, scene->star_sets[frame % 2],
             (uint32_t[4]){frame});
    vkCmdDraw(commands, 3, 1, 0, 0);
}

void scene_draw_stars(const scene *scene, VkCommandBuffer commands, unsigned frame)
{
    app_bind(scene->app, commands, VK_PIPELINE_BIND_POINT_GRAPHICS, scene->star, scene->star_sets[frame % 2],
             (uint32_t[4]){frame});
    vkCmdDraw(commands, 3, scene->star_count, 0, 0);
}

void scene_fetch_pixels(const scene *scene, VkCommandBuffer commands)
{
    VkBufferImageCopy all = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                             .imageExtent = {scene->canvas.size.width, scene->canvas.size.height, 1}};
    vkCmdCopyImageToBuffer(commands, scene->canvas.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, scene->pixels[0].handle,
                           1, &all);
}

void scene_blur(const scene *scene, VkCommandBuffer commands, bool is_vertical)
{
    VkExtent2D size = scene->canvas.size;
    app_barrier(commands);
    app_bind(scene->app, commands, VK_PIPELINE_BIND_POINT_COMPUTE, scene->blur, scene->pixel_sets[is_vertical],
             (uint32_t[4]){size.width, size.height, !is_vertical, is_vertical});
    vkCmdDispatch(commands, size.width / 8, size.height / 8, 1);
}

void scene_read_back(const scene *scene, VkCommandBuffer commands)
{
    app_barrier(commands);
    vkCmdCopyBuffer(commands, scene->pixels[0].handle, scene->picture.handle, 1,
                    &(VkBufferCopy){.size = picture_bytes(scene)});
    VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL,
                         0, NULL);
}

double scene_brightness(const scene *scene)
{
    const unsigned char *pixels = scene->picture.mapped;
    double sum = 0;
    double count = 0;
    for (VkDeviceSize i = 0; i < picture_bytes(scene); i += 4 * UINT64_C(61)) {
        sum += pixels[i] + pixels[i + 1] + pixels[i + 2];
        count += 3;
    }
    return sum / count / 255;
}

VkPipeline grinder_compile(const app *app, const char *name, uint32_t variant)
{
    return app_create_kernel(app, name, APP_CODE(grind_comp), variant);
}

grinder grinder_create(const app *app, const char *name)
{
    grinder own = {.app = app, .values = app_create_buffer(app, "values", 1 << 20, false)};
    own.set = app_create_set(app, own.values, own.values);
    own.pipeline = grinder_compile(app, name, 0);
    return own;
}

void grinder_destroy(const grinder *grinder)
{
    vkDestroyPipeline(grinder->app->device, grinder->pipeline, NULL);
    app_destroy_buffer(grinder->app, grinder->values);
}

void grind(const grinder *grinder, VkCommandBuffer commands, uint32_t groups, uint32_t rounds)
{
    app_bind(grinder->app, commands, VK_PIPELINE_BIND_POINT_COMPUTE, grinder->pipeline, grinder->set,
             (uint32_t[4]){rounds});
    vkCmdDispatch(commands, groups, 1, 1);
}
