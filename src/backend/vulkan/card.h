/* What the back end knows of a physical device. */
#ifndef KT_BACKEND_VULKAN_CARD_H
#define KT_BACKEND_VULKAN_CARD_H

#include "backend/vulkan/driver.h"

/* No driver comes near these; what lies beyond them is not timed. */
#define KT_VK_FAMILY_LIMIT 32
#define KT_VK_CARD_LIMIT 64

typedef struct kt_vk_card {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    VkQueueFamilyProperties families[KT_VK_FAMILY_LIMIT]; /* zero where there is none */
    unsigned bits;                                        /* the most that any family's timestamps have */
    bool is_software;
    uint64_t memory_bytes;
    char identity[16]; /* its place among the devices of its name, which layers that reorder devices leave alone */
    char driver[128];
    VkDriverId driver_id;            /* 0 until it is asked for */
    char uuid[2 * VK_UUID_SIZE + 1]; /* likewise "" */
} kt_vk_card;

void kt_vk_card_read(kt_vk_card *card, const kt_vk_driver *driver, VkPhysicalDevice handle);

/* Replaces the driver's bare version number by its own words, if it has any. The instance must have
 * asked for Vulkan 1.1 or later, unless the loader has only 1.0. */
void kt_vk_card_ask_driver(kt_vk_card *card, const kt_vk_driver *driver);

bool kt_vk_card_has_extension(const kt_vk_card *card, const kt_vk_driver *driver, const char *name);

/* Whether the family's commands can both reset queries and copy their results: not on transfer and video queues. */
static inline bool kt_vk_family_can_copy(const kt_vk_card *card, uint32_t family)
{
    return card->families[family].queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
}

/* What the family is for, such as "compute". */
const char *kt_vk_family_role(const kt_vk_card *card, uint32_t family);

#endif
