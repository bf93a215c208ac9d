#include "backend/probe.h"

#include "backend/vulkan/card.h"
#include "base/os/format.h"

#define WORK_FUNCTIONS(X) \
    X(CreateDevice)       \
    X(DestroyDevice)      \
    X(DestroyInstance)    \
    X(GetDeviceQueue)     \
    X(DeviceWaitIdle)

#define FILL_BYTES 4096

/* An instance, and what running a little work on one of its devices takes. */
typedef struct session {
    kt_vk_driver driver;
    WORK_FUNCTIONS(KT_VK_MEMBER)
    PFN_vkGetPhysicalDeviceProperties2 get_properties2; /* null before Vulkan 1.1 */
    VkInstance instance;
    VkDevice device;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkCommandPool pool;
} session;

static kt_status open_instance(session *own)
{
    PFN_vkGetInstanceProcAddr get = (PFN_vkGetInstanceProcAddr)kt_vk_loader_function("vkGetInstanceProcAddr");
    if (!get)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no Vulkan loader: %s", kt_last_error());
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)get(NULL, "vkCreateInstance");
    bool is_recent = get(NULL, "vkEnumerateInstanceVersion") != NULL;
    VkApplicationInfo about = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                               .apiVersion = is_recent ? VK_API_VERSION_1_2 : VK_API_VERSION_1_0};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about};
    KT_TRY(kt_vk_check(create(&info, NULL, &own->instance), "vkCreateInstance"));
#define LOAD(name) own->name = (PFN_vk##name)get(own->instance, "vk" #name);
    WORK_FUNCTIONS(LOAD)
#undef LOAD
    if (is_recent)
        own->get_properties2 = (PFN_vkGetPhysicalDeviceProperties2)get(own->instance, "vkGetPhysicalDeviceProperties2");
    return kt_vk_load_instance(&own->driver, get, own->instance);
}

/* The first family that can fill a buffer and time it, or KT_VK_FAMILY_LIMIT. */
static uint32_t working_family(const kt_vk_card *card)
{
    uint32_t family = 0;
    while (family < KT_VK_FAMILY_LIMIT &&
           !(card->families[family].timestampValidBits && kt_vk_family_can_copy(card, family)))
        family++;
    return family;
}

static void report(const kt_probe *probe, const kt_vk_driver *driver, const kt_vk_card *card)
{
    bool is_calibrated = kt_vk_card_has_extension(card, driver, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME) ||
                         kt_vk_card_has_extension(card, driver, "VK_KHR_calibrated_timestamps");
    char timing[96];
    kt_format(timing, sizeof timing, "%.4g ns ticks, %u bits, %s", (double)card->properties.limits.timestampPeriod,
              card->bits, is_calibrated ? "calibrated" : "not calibrated");
    probe->found(probe->user, &(kt_probed_device){.name = card->properties.deviceName,
                                                  .driver = card->driver,
                                                  .timing = card->bits ? timing : NULL,
                                                  .problem = card->bits ? NULL : "no queue family has timestamps",
                                                  .is_software = card->is_software});
}

static kt_status open_device(session *own, const kt_vk_card *card, uint32_t family)
{
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    KT_VK_TRY(own, CreateDevice, card->handle, &device, NULL, &own->device);
    return kt_vk_load_device(&own->driver, own->device);
}

static kt_status make_buffer(session *own, const kt_vk_card *card)
{
    const kt_vk_driver *driver = &own->driver;
    VkBufferCreateInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = FILL_BYTES, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    KT_VK_TRY(driver, CreateBuffer, own->device, &buffer, NULL, &own->buffer);
    VkMemoryRequirements needs;
    driver->GetBufferMemoryRequirements(own->device, own->buffer, &needs);
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs.size,
                                   .memoryTypeIndex = kt_vk_memory_type(card, needs.memoryTypeBits, 0)};
    KT_VK_TRY(driver, AllocateMemory, own->device, &memory, NULL, &own->memory);
    KT_VK_TRY(driver, BindBufferMemory, own->device, own->buffer, own->memory, 0);
    return KT_OK;
}

static kt_status fill_buffer(session *own, uint32_t family)
{
    const kt_vk_driver *driver = &own->driver;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
    KT_VK_TRY(driver, CreateCommandPool, own->device, &pool, NULL, &own->pool);
    VkCommandBufferAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = own->pool, .commandBufferCount = 1};
    VkCommandBuffer commands;
    KT_VK_TRY(driver, AllocateCommandBuffers, own->device, &allocation, &commands);
    KT_VK_TRY(driver, BeginCommandBuffer, commands,
              &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    driver->CmdFillBuffer(commands, own->buffer, 0, FILL_BYTES, 0);
    KT_VK_TRY(driver, EndCommandBuffer, commands);
    VkQueue queue;
    own->GetDeviceQueue(own->device, family, 0, &queue);
    VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    KT_VK_TRY(driver, QueueSubmit, queue, 1, &submit, VK_NULL_HANDLE);
    KT_VK_TRY(own, DeviceWaitIdle, own->device);
    return KT_OK;
}

static kt_status run_work(session *own, const kt_vk_card *card)
{
    uint32_t family = working_family(card);
    KT_TRY(open_device(own, card, family));
    kt_status status = make_buffer(own, card);
    if (status == KT_OK)
        status = fill_buffer(own, family);
    own->driver.DestroyCommandPool(own->device, own->pool, NULL);
    own->driver.DestroyBuffer(own->device, own->buffer, NULL);
    own->driver.FreeMemory(own->device, own->memory, NULL);
    return status;
}

static kt_status probe_devices(session *own, const kt_probe *probe)
{
    VkPhysicalDevice handles[KT_VK_CARD_LIMIT];
    uint32_t count = KT_VK_CARD_LIMIT;
    if (own->driver.EnumeratePhysicalDevices(own->instance, &count, handles) < VK_SUCCESS || !count)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no Vulkan driver has a device here");
    kt_vk_card card;
    kt_vk_card chosen = {0};
    for (uint32_t i = 0; i < count; i++) {
        kt_vk_card_read(&card, &own->driver, own->instance, handles[i]);
        kt_vk_card_ask_driver(&card, own->get_properties2);
        report(probe, &own->driver, &card);
        if (working_family(&card) < KT_VK_FAMILY_LIMIT && (!chosen.handle || chosen.is_software > card.is_software))
            chosen = card;
    }
    return probe->runs_work && chosen.handle ? run_work(own, &chosen) : KT_OK;
}

kt_status kt_vk_probe(const kt_probe *probe)
{
    session own = {0};
    kt_status status = open_instance(&own);
    if (status == KT_OK)
        status = probe_devices(&own, probe);
    if (own.device)
        own.DestroyDevice(own.device, NULL);
    if (own.instance)
        own.DestroyInstance(own.instance, NULL);
    return status;
}
