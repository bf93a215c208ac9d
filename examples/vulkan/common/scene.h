/* Two workloads: a galaxy that is simulated, drawn, blurred and read back, and plain arithmetic of any length. */
#ifndef SCENE_H
#define SCENE_H

#include "app.h"

typedef struct scene {
    const app *app;
    uint32_t star_count;
    app_canvas canvas;
    app_buffer stars[2], pixels[2], picture;
    VkDescriptorSet star_sets[2], pixel_sets[2];
    VkPipeline gravity, blur, nebula, star;
} scene;

/* It is smaller on a software device. */
scene scene_create(const app *app);
void scene_destroy(const scene *scene);

/* The steps of a frame, in order. The two draws go in a pass on the canvas. */
void scene_simulate(const scene *scene, VkCommandBuffer commands, unsigned frame);
void scene_draw_nebula(const scene *scene, VkCommandBuffer commands, unsigned frame);
void scene_draw_stars(const scene *scene, VkCommandBuffer commands, unsigned frame);
void scene_fetch_pixels(const scene *scene, VkCommandBuffer commands);
void scene_blur(const scene *scene, VkCommandBuffer commands, bool is_vertical);
void scene_read_back(const scene *scene, VkCommandBuffer commands);

/* Of the picture that was read back, from 0 to 1. */
double scene_brightness(const scene *scene);

/* The pipeline that covers a canvas with the nebula. */
VkPipeline nebula_compile(const app *app, const char *name, const app_canvas *canvas);

typedef struct grinder {
    const app *app;
    app_buffer values;
    VkDescriptorSet set;
    VkPipeline pipeline;
} grinder;

grinder grinder_create(const app *app, const char *name);
void grinder_destroy(const grinder *grinder);

/* Another pipeline for it. Each variant is different code. */
VkPipeline grinder_compile(const app *app, const char *name, uint32_t variant);

/* A workgroup has 64 threads. */
void grind(const grinder *grinder, VkCommandBuffer commands, uint32_t groups, uint32_t rounds);

#endif
