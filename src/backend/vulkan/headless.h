/* Opens Vulkan's devices with no program around them, for probes and testbeds. */
#ifndef KT_BACKEND_VULKAN_HEADLESS_H
#define KT_BACKEND_VULKAN_HEADLESS_H

#include "backend/vulkan/card.h"

#include <kerntime/bench.h>

#define KT_VK_HEADLESS_FUNCTIONS(X) \
    X(DestroyInstance)              \
    X(CreateDevice)                 \
    X(DestroyDevice)                \
    X(GetDeviceQueue)

typedef struct kt_vk_headless {
    kt_vk_driver driver; /* of the instance alone */
    KT_VK_HEADLESS_FUNCTIONS(KT_VK_MEMBER)
    VkPhysicalDevice cards[KT_VK_CARD_LIMIT];
    uint32_t card_count;
    VkDevice device; /* that is open, or null */
    kt_runner *runner;
} kt_vk_headless;

/* Makes an instance. Fails, with nothing to unload, if there is no loader, driver or device. */
kt_status kt_vk_headless_load(kt_vk_headless *headless);
void kt_vk_headless_unload(kt_vk_headless *headless);

/* The first queue family that can run kernels and time them, or KT_VK_FAMILY_LIMIT. */
uint32_t kt_vk_headless_family(const kt_vk_card *card);

/* Opens a device with a runner on that family. Close it after a failure too. */
kt_status kt_vk_headless_open(kt_vk_headless *headless, const kt_vk_card *card);
void kt_vk_headless_close(kt_vk_headless *headless);

#endif
