/* The extensions and features that a program enables, and those that the layer adds for its timing. */
#ifndef KT_INJECT_VULKAN_FEATURES_H
#define KT_INJECT_VULKAN_FEATURES_H

#include "backend/vulkan/card.h"
#include "base/arena.h"

/* A device's create info. Edits leave the program's memory alone, and put what they need in the arena. */
typedef struct kt_layer_features {
    VkDeviceCreateInfo info;
    kt_arena arena;
    const kt_vk_card *card;
    const kt_vk_driver *driver;
    bool may_add_extensions;
} kt_layer_features;

/* Adds a name to a list that may have it already. False when memory runs out. */
bool kt_layer_add_extension(kt_arena *arena, const char *const **names, uint32_t *count, const char *name);

/* Whether hostQueryReset is enabled now. */
bool kt_layer_enable_host_reset(kt_layer_features *features);
void kt_layer_enable_calibration(kt_layer_features *features);

/* The pipeline statistics that can be counted now, as kt_vk_options has them. */
VkQueryPipelineStatisticFlags kt_layer_enable_statistics(kt_layer_features *features);

bool kt_layer_has_dynamic_rendering(const VkDeviceCreateInfo *info);

#endif
