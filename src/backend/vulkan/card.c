#include "backend/vulkan/card.h"

#include "base/memory.h"
#include "base/os/format.h"

#include <string.h>

#define VENDOR_NVIDIA 0x10de

/* Spelled out, as older headers have them only among the beta extensions. */
#define QUEUE_VIDEO_DECODE 0x20U
#define QUEUE_VIDEO_ENCODE 0x40U
#define QUEUE_OPTICAL_FLOW 0x100U

static unsigned place_among_namesakes(const kt_vk_card *card, const kt_vk_driver *driver)
{
    VkPhysicalDevice handles[KT_VK_CARD_LIMIT];
    uint32_t count = KT_VK_CARD_LIMIT;
    if (driver->EnumeratePhysicalDevices(driver->instance, &count, handles) < VK_SUCCESS)
        return 0;
    unsigned place = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (handles[i] == card->handle)
            return place;
        VkPhysicalDeviceProperties other;
        driver->GetPhysicalDeviceProperties(handles[i], &other);
        place += strcmp(other.deviceName, card->properties.deviceName) == 0;
    }
    return 0;
}

/* The meaning of driverVersion is each vendor's own, and most follow the API's. */
static void name_driver(kt_vk_card *card)
{
    uint32_t version = card->properties.driverVersion;
    if (card->properties.vendorID == VENDOR_NVIDIA)
        kt_format(card->driver, sizeof card->driver, "%u.%u.%02u", version >> 22, version >> 14 & 0xff,
                  version >> 6 & 0xff);
    else
        kt_format(card->driver, sizeof card->driver, "%u.%u.%u", version >> 22, VK_API_VERSION_MINOR(version),
                  VK_API_VERSION_PATCH(version));
}

void kt_vk_card_read(kt_vk_card *card, const kt_vk_driver *driver, VkPhysicalDevice handle)
{
    *card = (kt_vk_card){.handle = handle};
    driver->GetPhysicalDeviceProperties(handle, &card->properties);
    driver->GetPhysicalDeviceMemoryProperties(handle, &card->memory);
    uint32_t count = 0;
    driver->GetPhysicalDeviceQueueFamilyProperties(handle, &count, NULL);
    count = KT_MIN(count, KT_VK_FAMILY_LIMIT);
    driver->GetPhysicalDeviceQueueFamilyProperties(handle, &count, card->families);
    for (uint32_t i = 0; i < count; i++) {
        if (!(card->properties.limits.timestampPeriod > 0))
            card->families[i].timestampValidBits = 0;
        card->bits = KT_MAX(card->bits, card->families[i].timestampValidBits);
    }
    for (uint32_t i = 0; i < card->memory.memoryHeapCount; i++)
        if (card->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            card->memory_bytes = KT_MAX(card->memory_bytes, card->memory.memoryHeaps[i].size);
    card->is_software = card->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    kt_format(card->identity, sizeof card->identity, "%u", place_among_namesakes(card, driver));
    name_driver(card);
}

void kt_vk_card_ask_driver(kt_vk_card *card, const kt_vk_driver *driver)
{
    PFN_vkGetPhysicalDeviceProperties2 get = KT_VK_FUNCTION(driver, GetPhysicalDeviceProperties2);
    if (!get || card->properties.apiVersion < VK_API_VERSION_1_1)
        return;
    VkPhysicalDeviceDriverProperties words = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceIDProperties ids = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES,
                                        .pNext = card->properties.apiVersion < VK_API_VERSION_1_2 ? NULL : &words};
    get(card->handle,
        &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &ids});
    for (size_t i = 0; i < VK_UUID_SIZE; i++)
        kt_format(&card->uuid[2 * i], 3, "%02x", ids.deviceUUID[i]);
    card->driver_id = words.driverID;
    if (*words.driverInfo)
        kt_format(card->driver, sizeof card->driver, "%s %s", words.driverName, words.driverInfo);
}

bool kt_vk_card_has_extension(const kt_vk_card *card, const kt_vk_driver *driver, const char *name)
{
    uint32_t count = 0;
    if (driver->EnumerateDeviceExtensionProperties(card->handle, NULL, &count, NULL) < VK_SUCCESS || !count)
        return false;
    VkExtensionProperties *extensions = kt_allocate(NULL, count, sizeof *extensions);
    bool is_found = false;
    if (extensions && driver->EnumerateDeviceExtensionProperties(card->handle, NULL, &count, extensions) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count && !is_found; i++)
            is_found = strcmp(extensions[i].extensionName, name) == 0;
    kt_free(NULL, extensions);
    return is_found;
}

const char *kt_vk_family_role(const kt_vk_card *card, uint32_t family)
{
    static const struct {
        VkQueueFlags flag;
        const char *name;
    } roles[] = {
        {VK_QUEUE_GRAPHICS_BIT, "graphics"},  {VK_QUEUE_COMPUTE_BIT, "compute"},
        {QUEUE_VIDEO_DECODE, "video decode"}, {QUEUE_VIDEO_ENCODE, "video encode"},
        {QUEUE_OPTICAL_FLOW, "optical flow"}, {VK_QUEUE_TRANSFER_BIT, "transfer"},
    };
    for (size_t i = 0; i < KT_COUNT(roles); i++)
        if (card->families[family].queueFlags & roles[i].flag)
            return roles[i].name;
    return "queue";
}
