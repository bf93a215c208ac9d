/* The habits that trip profilers up, and what they share. */
#ifndef KT_TESTS_VULKAN_HABITS_H
#define KT_TESTS_VULKAN_HABITS_H

#include "../stage.h"
#include "inject/vulkan/newer.h"

#define LOAD(name) ((PFN_##name)vkGetDeviceProcAddr(own.app.device, #name))
#define LABELLED(commands, label) \
    for (int once = (app_begin_label(&own.app, commands, label), 1); once; once = 0, app_end_label(&own.app, commands))

typedef struct habit {
    const char *name;
    void (*run)(void);
    app_options options;
    uint32_t view_mask;
} habit;

/* Each ends with a null name. */
extern const habit recording_habits[], object_habits[], overlap_habits[], drawing_habits[];

extern stage own;

VkCommandBuffer primary(VkCommandBufferUsageFlags usage);
void submit(VkQueue queue, uint32_t count, const VkCommandBuffer *commands);
void wait_idle(void);

/* Ends the command buffer, submits it and waits. */
void run(VkCommandBuffer commands);

#endif
