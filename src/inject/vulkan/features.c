#include "inject/vulkan/features.h"

#include "backend/vulkan/chain.h"

#include <string.h>

static bool has_name(const char *const *names, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

bool kt_layer_add_extension(kt_arena *arena, const char *const **names, uint32_t *count, const char *name)
{
    if (has_name(*names, *count, name))
        return true;
    const char **longer = kt_arena_allocate(arena, (*count + 1) * sizeof *longer);
    if (!longer)
        return false;
    for (uint32_t i = 0; i < *count; i++)
        longer[i] = (*names)[i];
    longer[(*count)++] = name;
    *names = longer;
    return true;
}

static bool enable_extension(kt_layer_features *features, const char *name)
{
    VkDeviceCreateInfo *info = &features->info;
    return features->may_add_extensions && kt_vk_card_has_extension(features->card, features->driver, name) &&
           kt_layer_add_extension(&features->arena, &info->ppEnabledExtensionNames, &info->enabledExtensionCount, name);
}

/* The feature has two homes, and a create info may use only one. */
bool kt_layer_enable_host_reset(kt_layer_features *features)
{
    const void **chain = &features->info.pNext;
    VkStructureType core_type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    const VkPhysicalDeviceVulkan12Features *core = kt_vk_chain_find(*chain, core_type);
    if (core) {
        VkPhysicalDeviceVulkan12Features *copy =
            core->hostQueryReset ? NULL : kt_vk_chain_edit(&features->arena, chain, core_type);
        if (copy)
            copy->hostQueryReset = VK_TRUE;
        return copy || core->hostQueryReset;
    }
    VkStructureType type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES;
    const VkPhysicalDeviceHostQueryResetFeatures *alone = kt_vk_chain_find(*chain, type);
    if (alone && alone->hostQueryReset)
        return true;
    if (!enable_extension(features, VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME))
        return false;
    VkPhysicalDeviceHostQueryResetFeatures *feature =
        alone ? kt_vk_chain_edit(&features->arena, chain, type) : kt_arena_allocate(&features->arena, sizeof *feature);
    if (!feature)
        return false;
    if (!alone) {
        *feature = (VkPhysicalDeviceHostQueryResetFeatures){.sType = type, .pNext = (void *)*chain};
        *chain = feature;
    }
    feature->hostQueryReset = VK_TRUE;
    return true;
}

void kt_layer_enable_calibration(kt_layer_features *features)
{
    if (!enable_extension(features, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME))
        enable_extension(features, "VK_KHR_calibrated_timestamps");
}

bool kt_layer_has_dynamic_rendering(const VkDeviceCreateInfo *info)
{
    const VkPhysicalDeviceVulkan13Features *core =
        kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    const VkPhysicalDeviceDynamicRenderingFeatures *alone =
        kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES);
    return (core && core->dynamicRendering) || (alone && alone->dynamicRendering);
}
