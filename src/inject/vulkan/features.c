#include "inject/vulkan/features.h"

#include "backend/vulkan/chain.h"
#include "backend/vulkan/device.h"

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

/* Null if they cannot be edited. Those of Vulkan 1.0 have two homes, too. */
static VkPhysicalDeviceFeatures *edit_core_features(kt_layer_features *features)
{
    VkDeviceCreateInfo *info = &features->info;
    VkStructureType type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    if (kt_vk_chain_find(info->pNext, type)) {
        VkPhysicalDeviceFeatures2 *chained = kt_vk_chain_edit(&features->arena, &info->pNext, type);
        return chained ? &chained->features : NULL;
    }
    VkPhysicalDeviceFeatures *copy = kt_arena_allocate(&features->arena, sizeof *copy);
    if (copy) {
        *copy = info->pEnabledFeatures ? *info->pEnabledFeatures : (VkPhysicalDeviceFeatures){0};
        info->pEnabledFeatures = copy;
    }
    return copy;
}

VkQueryPipelineStatisticFlags kt_layer_enable_statistics(kt_layer_features *features)
{
    const VkDeviceCreateInfo *info = &features->info;
    VkPhysicalDeviceFeatures offered = {0};
    KT_VK_FUNCTION(features->driver, GetPhysicalDeviceFeatures)(features->card->handle, &offered);
    const VkPhysicalDeviceFeatures2 *chained =
        kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    VkPhysicalDeviceFeatures *edited = offered.pipelineStatisticsQuery ? edit_core_features(features) : NULL;
    if (edited)
        edited->pipelineStatisticsQuery = VK_TRUE;
    else if (!chained || !chained->features.pipelineStatisticsQuery)
        return 0;

    /* A mesh may not be drawn while vertices are being counted. */
    static const char *const meshes[] = {"VK_EXT_mesh_shader", "VK_NV_mesh_shader", "VK_HUAWEI_cluster_culling_shader"};
    for (size_t i = 0; i < KT_COUNT(meshes); i++)
        if (has_name(info->ppEnabledExtensionNames, info->enabledExtensionCount, meshes[i]))
            return KT_VK_FRAGMENTS;
    return KT_VK_ALL_STATISTICS;
}

bool kt_layer_has_dynamic_rendering(const VkDeviceCreateInfo *info)
{
    const VkPhysicalDeviceVulkan13Features *core =
        kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    const VkPhysicalDeviceDynamicRenderingFeatures *alone =
        kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES);
    return (core && core->dynamicRendering) || (alone && alone->dynamicRendering);
}
