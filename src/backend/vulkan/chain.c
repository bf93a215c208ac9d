#include "backend/vulkan/chain.h"

#include <vulkan/vk_layer.h>

const void *kt_vk_chain_find(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *next = chain;
    while (next && next->sType != type)
        next = next->pNext;
    return next;
}

/* Of the structs that we edit, and those that commonly come before them. */
static size_t size_of(VkStructureType type)
{
    static const struct {
        VkStructureType type;
        size_t size;
    } sizes[] = {
        {VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, sizeof(VkLayerDeviceCreateInfo)},
        {VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO, sizeof(VkDeviceGroupDeviceCreateInfo)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, sizeof(VkPhysicalDeviceFeatures2)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, sizeof(VkPhysicalDeviceVulkan11Features)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, sizeof(VkPhysicalDeviceVulkan12Features)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, sizeof(VkPhysicalDeviceVulkan13Features)},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, sizeof(VkPhysicalDeviceHostQueryResetFeatures)},
        {VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO, sizeof(VkDeviceGroupSubmitInfo)},
        {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, sizeof(VkTimelineSemaphoreSubmitInfo)},
        {VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO, sizeof(VkProtectedSubmitInfo)},
    };
    for (size_t i = 0; i < KT_COUNT(sizes); i++)
        if (sizes[i].type == type)
            return sizes[i].size;
    return 0;
}

void *kt_vk_chain_edit(kt_arena *arena, const void **chain, VkStructureType type)
{
    VkBaseInStructure head = {.pNext = *chain};
    for (VkBaseInStructure *last = &head; last->pNext;) {
        size_t size = size_of(last->pNext->sType);
        VkBaseInStructure *copy = size ? (void *)kt_arena_copy(arena, last->pNext, size) : NULL;
        if (!copy)
            return NULL;
        last->pNext = copy;
        last = copy;
        if (copy->sType == type) {
            *chain = head.pNext;
            return copy;
        }
    }
    return NULL;
}
