#include "backend/vulkan/headless.h"

#include <kerntime/vulkan_bench.h>

static kt_status create_instance(PFN_vkGetInstanceProcAddr get, VkInstance *instance)
{
    /* A loader of Vulkan 1.0, which lacks this function, refuses a later version. */
    bool is_recent = get(NULL, "vkEnumerateInstanceVersion") != NULL;
    VkApplicationInfo about = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                               .apiVersion = is_recent ? VK_API_VERSION_1_2 : VK_API_VERSION_1_0};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about};
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)get(NULL, "vkCreateInstance");
    return kt_vk_check(create(&info, NULL, instance), "vkCreateInstance");
}

kt_status kt_vk_headless_load(kt_vk_headless *headless)
{
    PFN_vkGetInstanceProcAddr get = (PFN_vkGetInstanceProcAddr)kt_vk_loader_function("vkGetInstanceProcAddr");
    if (!get)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no Vulkan loader: %s", kt_last_error());
    VkInstance instance;
    KT_TRY(create_instance(get, &instance));
    *headless = (kt_vk_headless){.card_count = KT_VK_CARD_LIMIT};
    const kt_vk_driver *driver = &headless->driver;
    kt_status status = kt_vk_load_instance(&headless->driver, get, instance);
#define LOAD(name) headless->name = KT_VK_FUNCTION(driver, name);
    KT_VK_HEADLESS_FUNCTIONS(LOAD)
#undef LOAD
    if (status == KT_OK &&
        (driver->EnumeratePhysicalDevices(instance, &headless->card_count, headless->cards) < VK_SUCCESS ||
         !headless->card_count))
        status = kt_fail(KT_ERROR_UNSUPPORTED, "no Vulkan driver has a device here");
    if (status != KT_OK)
        kt_vk_headless_unload(headless);
    return status;
}

void kt_vk_headless_unload(kt_vk_headless *headless)
{
    headless->DestroyInstance(headless->driver.instance, NULL);
}

uint32_t kt_vk_headless_family(const kt_vk_card *card)
{
    uint32_t family = 0;
    while (family < KT_VK_FAMILY_LIMIT &&
           !(card->families[family].timestampValidBits && card->families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        family++;
    return family;
}

kt_status kt_vk_headless_open(kt_vk_headless *headless, const kt_vk_card *card)
{
    uint32_t family = kt_vk_headless_family(card);
    if (family == KT_VK_FAMILY_LIMIT)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no compute queue has timestamps");
    VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues};
    KT_VK_TRY_CREATE(headless, CreateDevice, &headless->device, card->handle, &info);
    VkQueue queue;
    headless->GetDeviceQueue(headless->device, family, 0, &queue);
    return kt_vk_runner_create(&KT_DESC(kt_vk_desc, .instance = headless->driver.instance,
                                        .physical_device = card->handle, .device = headless->device,
                                        .queue_family = family),
                               queue, &headless->runner);
}

void kt_vk_headless_close(kt_vk_headless *headless)
{
    kt_runner_destroy(headless->runner);
    if (headless->device)
        headless->DestroyDevice(headless->device, NULL);
    headless->runner = NULL;
    headless->device = NULL;
}
