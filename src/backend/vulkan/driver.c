#include "backend/vulkan/driver.h"

#include "base/memory.h"
#include "base/os/library.h"

PFN_vkVoidFunction kt_vk_loader_function(const char *name)
{
    void *loader = kt_library_load("libvulkan.so.1");
    if (!loader)
        return NULL;
    kt_function function = kt_library_function(loader, name);
    if (!function)
        kt_set_error("the Vulkan loader lacks %s", name);
    return function;
}

kt_status kt_vk_load_instance(kt_vk_driver *driver, PFN_vkGetInstanceProcAddr get, VkInstance instance)
{
    driver->instance = instance;
    driver->GetInstanceProcAddr = get ? get : (PFN_vkGetInstanceProcAddr)kt_vk_loader_function("vkGetInstanceProcAddr");
    if (!driver->GetInstanceProcAddr)
        return KT_ERROR_UNSUPPORTED;
    const char *missing = NULL;
#define LOAD(name)                               \
    driver->name = KT_VK_FUNCTION(driver, name); \
    missing = driver->name ? missing : "vk" #name;
    KT_VK_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    if (missing)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the Vulkan instance lacks %s", missing);
    driver->CmdBeginLabel = KT_VK_FUNCTION(driver, CmdBeginDebugUtilsLabelEXT);
    driver->CmdEndLabel = KT_VK_FUNCTION(driver, CmdEndDebugUtilsLabelEXT);
    return KT_OK;
}

/* An extension's name comes first: some drivers hand out core functions of versions that were not asked for. */
static PFN_vkVoidFunction load_either(const kt_vk_driver *driver, VkDevice device, const char *first,
                                      const char *second)
{
    PFN_vkVoidFunction function = driver->GetDeviceProcAddr(device, first);
    return function ? function : driver->GetDeviceProcAddr(device, second);
}

static PFN_vkVoidFunction load_required(const kt_vk_driver *driver, VkDevice device, const char *name,
                                        const char **missing)
{
    PFN_vkVoidFunction function = driver->GetDeviceProcAddr(device, name);
    if (!function)
        *missing = name;
    return function;
}

/* Both functions come from the extension that the device has enabled. The loader hands out the other extension's as
 * well, and aborts if it is called for a driver that lacks it. */
static void load_calibration(kt_vk_driver *driver, VkDevice device)
{
    static const char *const names[][2] = {
        {"vkGetCalibratedTimestampsEXT", "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT"},
        {"vkGetCalibratedTimestampsKHR", "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"},
    };
    for (size_t i = 0; i < KT_COUNT(names) && !driver->GetTimeDomains; i++) {
        driver->GetCalibratedTimestamps =
            (PFN_vkGetCalibratedTimestampsEXT)driver->GetDeviceProcAddr(device, names[i][0]);
        if (driver->GetCalibratedTimestamps)
            driver->GetTimeDomains = (PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)driver->GetInstanceProcAddr(
                driver->instance, names[i][1]);
    }
}

kt_status kt_vk_load_device(kt_vk_driver *driver, VkDevice device)
{
    const char *missing = NULL;
#define LOAD(name) driver->name = (PFN_vk##name)load_required(driver, device, "vk" #name, &missing);
    KT_VK_DEVICE_FUNCTIONS(LOAD)
#undef LOAD
    if (missing)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the Vulkan device lacks %s", missing);
    driver->QueueSubmit2 = (PFN_vkQueueSubmit2)load_either(driver, device, "vkQueueSubmit2KHR", "vkQueueSubmit2");
    driver->ResetQueryPool =
        (PFN_vkResetQueryPool)load_either(driver, device, "vkResetQueryPoolEXT", "vkResetQueryPool");
    load_calibration(driver, device);
    driver->set_own_calls = (kt_vk_set_own_calls)driver->GetDeviceProcAddr(device, KT_VK_SET_OWN_CALLS);
    driver->offer_submits = (kt_vk_offer_submits)driver->GetDeviceProcAddr(device, KT_VK_OFFER_SUBMITS);
    return KT_OK;
}

kt_status kt_vk_check(VkResult result, const char *call)
{
    if (result >= VK_SUCCESS)
        return KT_OK;
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return kt_fail(KT_ERROR_MEMORY, "%s ran out of memory", call);
    case VK_ERROR_DEVICE_LOST:
        return kt_fail(KT_ERROR_DRIVER, "%s found the device lost", call);
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return kt_fail(KT_ERROR_UNSUPPORTED, "%s found no Vulkan driver", call);
    default:
        return kt_fail(KT_ERROR_DRIVER, "%s failed with VkResult %d", call, (int)result);
    }
}
