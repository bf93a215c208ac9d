/* What the Vulkan test programs share: a device with a little of everything on it, and short ways to drive it. */
#ifndef KT_TESTS_VULKAN_STAGE_H
#define KT_TESTS_VULKAN_STAGE_H

#include "fake/fake.h"
#include "scene.h"

#define ONCE VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
#define SIMULTANEOUS VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
#define THREE_VIEWS 0xb

typedef struct stage {
    app app;
    fake_state *fake; /* null on a real driver */
    grinder grinder;  /* named "grind" */
    VkCommandPool pools[APP_FAMILY_LIMIT];
    app_canvas canvas;
    VkPipeline painter; /* named "paint" */
} stage;

/* With every queue. The canvas is 64 by 32, with the views of the mask. */
void stage_open(stage *stage, app_options options, uint32_t view_mask);
void stage_close(stage *stage);

VkQueue stage_queue(const stage *stage, uint32_t family, uint32_t index);

/* New command buffers, begun. A secondary may continue the canvas's pass. */
VkCommandBuffer stage_primary(const stage *stage, uint32_t family, VkCommandBufferUsageFlags usage);
VkCommandBuffer stage_secondary(const stage *stage, VkCommandBufferUsageFlags usage);

/* A barrier and a dispatch, which takes the fake driver this many microseconds. */
void stage_work(const stage *stage, VkCommandBuffer commands, uint32_t groups);
void stage_draw(const stage *stage, VkCommandBuffer commands);

#endif
