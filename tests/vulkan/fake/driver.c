/* The fake driver's instance, device and objects. */
#include "objects.h"

#include <pthread.h>
#include <string.h>
#include <sys/queue.h>

#define COUNT(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))

fake_state state;

const VkQueueFamilyProperties families[FAKE_FAMILY_COUNT] = {
    {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 2, 64, {1, 1, 1}},
    {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 1, 36, {1, 1, 1}},
    {VK_QUEUE_TRANSFER_BIT, 1, 64, {1, 1, 1}},
    {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, 1, 0, {1, 1, 1}},
};

static VkResult list(const void *items, uint32_t total, size_t size, uint32_t *count, void *into)
{
    *count = into && *count < total ? *count : total;
    if (into && *count)
        memcpy(into, items, *count * size);
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

#define LIST(array, count, into) list(array, COUNT(array), sizeof *(array), count, into)

/* Objects are listed, so that a leak checker does not report those that a test abandons on purpose.
 * Tests look for leaks in object_count. */
typedef struct header {
    LIST_ENTRY(header) links;
} header;

static LIST_HEAD(, header) objects;
static pthread_mutex_t objects_lock = PTHREAD_MUTEX_INITIALIZER;

/* `handle` points at any kind of handle. */
static VkResult make(size_t size, void *handle)
{
    if (state.failing_creation > 0 && --state.failing_creation == 0) {
        memset(handle, 0x55, sizeof(void *)); /* Vulkan leaves it undefined */
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    header *made = calloc(1, sizeof *made + size);
    REQUIRE(made, "out of memory");
    pthread_mutex_lock(&objects_lock);
    LIST_INSERT_HEAD(&objects, made, links);
    pthread_mutex_unlock(&objects_lock);
    void *object = made + 1;
    memcpy(handle, (const void *)&object, sizeof object);
    state.object_count++;
    return VK_SUCCESS;
}

static void destroy(VkDevice device, void *object)
{
    (void)device;
    if (!object)
        return;
    header *gone = (header *)object - 1;
    pthread_mutex_lock(&objects_lock);
    LIST_REMOVE(gone, links);
    pthread_mutex_unlock(&objects_lock);
    state.object_count--;
    free(gone);
}

static VkResult succeed(void)
{
    return VK_SUCCESS;
}

static fake_state *get_state(void)
{
    return &state;
}

/* The instance and the physical device */

struct VkInstance_T {
    VK_LOADER_DATA loader, card;
};

static VkResult get_version(uint32_t *version)
{
    *version = VK_API_VERSION_1_3;
    return VK_SUCCESS;
}

static VkResult list_instance_extensions(const char *layer, uint32_t *count, VkExtensionProperties *into)
{
    static const VkExtensionProperties extensions[] = {{VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME, 1}};
    (void)layer;
    return LIST(extensions, count, into);
}

static VkResult create_instance(const void *info, const void *allocator, VkInstance *instance)
{
    (void)info, (void)allocator;
    *instance = malloc(sizeof **instance);
    REQUIRE(*instance, "out of memory");
    **instance = (struct VkInstance_T){{ICD_LOADER_MAGIC}, {ICD_LOADER_MAGIC}};
    return VK_SUCCESS;
}

static VkResult list_cards(VkInstance instance, uint32_t *count, VkPhysicalDevice *into)
{
    const void *cards[] = {&instance->card};
    return list((const void *)cards, 1, sizeof *cards, count, (void *)into);
}

static void get_properties(VkPhysicalDevice card, VkPhysicalDeviceProperties *properties)
{
    (void)card;
    *properties = (VkPhysicalDeviceProperties){.apiVersion = VK_API_VERSION_1_3,
                                               .driverVersion = VK_MAKE_API_VERSION(0, 1, 2, 3),
                                               .deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                               .deviceName = FAKE_NAME,
                                               .limits.timestampPeriod = 2};
}

static void get_properties2(VkPhysicalDevice card, VkPhysicalDeviceProperties2 *properties)
{
    get_properties(card, &properties->properties);
    for (VkBaseOutStructure *next = properties->pNext; next; next = next->pNext) {
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES && getenv(FAKE_NVIDIA_VARIABLE))
            ((VkPhysicalDeviceDriverProperties *)next)->driverID = VK_DRIVER_ID_NVIDIA_PROPRIETARY;
        if (next->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR)
            continue;
        VkPhysicalDeviceRayTracingPipelinePropertiesKHR *rays = (void *)next;
        rays->shaderGroupHandleSize = rays->shaderGroupBaseAlignment = 32;
    }
}

static void list_families(VkPhysicalDevice card, uint32_t *count, VkQueueFamilyProperties *into)
{
    (void)card;
    LIST(families, count, into);
}

static void get_memory(VkPhysicalDevice card, VkPhysicalDeviceMemoryProperties *memory)
{
    (void)card;
    *memory = (VkPhysicalDeviceMemoryProperties){
        2,
        {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
         {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 1}},
        2,
        {{1 << 30, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {1 << 30, 0}}};
}

static void get_memory2(VkPhysicalDevice card, VkPhysicalDeviceMemoryProperties2 *memory)
{
    get_memory(card, &memory->memoryProperties);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budgets = memory->pNext;
    if (budgets && budgets->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT)
        budgets->heapBudget[0] = budgets->heapBudget[1] = 64 << 20;
}

static VkResult list_extensions(VkPhysicalDevice card, const char *layer, uint32_t *count, VkExtensionProperties *into)
{
    static const VkExtensionProperties extensions[] = {
        {VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME, 1},
        {VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME, 1},
        {VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME, 1},
        {VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME, 1},
        {VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME, 1},
        {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1},
        {FAKE_NOVELTY_EXTENSION, 1},
        {VK_KHR_SWAPCHAIN_EXTENSION_NAME, 1},
        {"VK_EXT_shader_object", 1},
        {VK_KHR_PERFORMANCE_QUERY_EXTENSION_NAME, 1},
        {"VK_QCOM_tile_shading", 1},
    };
    (void)card, (void)layer;
    return LIST(extensions, count, into);
}

static VkResult list_domains(VkPhysicalDevice card, uint32_t *count, VkTimeDomainEXT *into)
{
    static const VkTimeDomainEXT domains[] = {VK_TIME_DOMAIN_DEVICE_EXT, VK_TIME_DOMAIN_CLOCK_MONOTONIC_RAW_EXT};
    (void)card;
    return LIST(domains, count, into);
}

/* The device and its objects */

static VkResult create_device(VkPhysicalDevice card, const VkDeviceCreateInfo *info, const void *allocator,
                              VkDevice *handle)
{
    (void)card, (void)allocator;
    VkDevice device = *handle = calloc(1, sizeof *device);
    REQUIRE(device, "out of memory");
    set_loader_magic_value(device);
    for (uint32_t family = 0; family < FAKE_FAMILY_COUNT; family++)
        for (int index = 0; index < 2; index++)
            device->queues[family][index] = (struct VkQueue_T){.loader = {ICD_LOADER_MAGIC}, .family = family};
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        const char *name = info->ppEnabledExtensionNames[i];
        device->has_novelty |= strcmp(name, FAKE_NOVELTY_EXTENSION) == 0;
        device->has_calibration |= strcmp(name, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME) == 0;
    }
    int homes = 0;
    for (const VkBaseInStructure *next = info->pNext; next; next = next->pNext) {
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES && ++homes)
            device->has_host_reset = ((const VkPhysicalDeviceHostQueryResetFeatures *)next)->hostQueryReset;
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES && ++homes)
            device->has_host_reset = ((const VkPhysicalDeviceVulkan12Features *)next)->hostQueryReset;
    }
    REQUIRE(homes < 2, "hostQueryReset is given in two structs");
    return VK_SUCCESS;
}

static void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    *queue = &device->queues[family][index];
}

/* Defines a function that makes a `type` of `size` bytes, which `setting` fills in from `info`. */
#define CREATE(function, Info, type, size, setting)                                                \
    static VkResult function(VkDevice device, const Info *info, const void *allocator, type *made) \
    {                                                                                              \
        (void)device, (void)info, (void)allocator;                                                 \
        VkResult result = make(size, (void *)made);                                                \
        if (result == VK_SUCCESS)                                                                  \
            (void)(setting);                                                                       \
        return result;                                                                             \
    }

/* Those that are alike have one handle. */
static VkResult create_pass(VkDevice device, const VkRenderPassCreateInfo *info, const void *allocator,
                            VkRenderPass *pass)
{
    static struct VkRenderPass_T passes[16];
    (void)device, (void)allocator;
    uint32_t view_mask = info->pNext ? *((const VkRenderPassMultiviewCreateInfo *)info->pNext)->pViewMasks : 0;
    REQUIRE(view_mask < COUNT(passes), "too many views");
    *pass = &passes[view_mask];
    (*pass)->view_mask = view_mask;
    return VK_SUCCESS;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
CREATE(create_plain, void, VkSampler, 1, 0)
CREATE(allocate_memory, VkMemoryAllocateInfo, VkDeviceMemory, info->allocationSize, 0)
CREATE(create_buffer, VkBufferCreateInfo, VkBuffer, sizeof **made, (*made)->size = info->size)
CREATE(create_pool, VkCommandPoolCreateInfo, VkCommandPool, sizeof **made, (*made)->family = info->queueFamilyIndex)
CREATE(create_fence, VkFenceCreateInfo, VkFence, sizeof **made, (*made)->signalled_ns = info->flags ? 0 : INT64_MAX)
CREATE(create_queries, VkQueryPoolCreateInfo, VkQueryPool, sizeof **made + info->queryCount * sizeof(query),
       ((*made)->count = info->queryCount, state.query_pool_count++))
// NOLINTEND(bugprone-macro-parentheses)

static VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count, const void *infos,
                                 const void *allocator, VkPipeline *pipelines)
{
    (void)device, (void)cache, (void)infos, (void)allocator;
    REQUIRE(count == 1, "one pipeline at a time");
    return make(1, (void *)pipelines);
}

static VkResult create_shaders(VkDevice device, uint32_t count, const void *infos, const void *allocator,
                               VkPipeline *shaders)
{
    return create_pipelines(device, VK_NULL_HANDLE, count, infos, allocator, shaders);
}

static VkResult create_ray_pipelines(VkDevice device, VkDeferredOperationKHR deferred, VkPipelineCache cache,
                                     uint32_t count, const void *infos, const void *allocator, VkPipeline *pipelines)
{
    (void)deferred;
    return create_pipelines(device, cache, count, infos, allocator, pipelines);
}

static void get_buffer_needs(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
    (void)device;
    *needs = (VkMemoryRequirements){buffer->size, 16, 3};
}

static void get_image_needs(VkDevice device, VkImage image, VkMemoryRequirements *needs)
{
    (void)device, (void)image;
    *needs = (VkMemoryRequirements){4096, 16, 1};
}

static VkResult bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    (void)device;
    buffer->bytes = (char *)memory + offset;
    return VK_SUCCESS;
}

static VkResult map_memory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                           VkMemoryMapFlags flags, void **mapped)
{
    (void)device, (void)size, (void)flags;
    *mapped = (char *)memory + offset;
    return VK_SUCCESS;
}

static VkResult allocate_commands(VkDevice device, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *commands)
{
    (void)device;
    REQUIRE(info->commandBufferCount == 1, "one command buffer at a time");
    VkResult result = make(sizeof **commands, (void *)commands);
    VkCommandPool pool = info->commandPool;
    if (result == VK_SUCCESS) {
        **commands =
            (struct VkCommandBuffer_T){.loader = {ICD_LOADER_MAGIC}, .family = pool->family, .next = pool->first};
        pool->first = *commands;
    }
    return result;
}

static void destroy_pool(VkDevice device, VkCommandPool pool)
{
    for (VkCommandBuffer commands = pool ? pool->first : NULL, next; commands; commands = next) {
        next = commands->next;
        free(commands->commands);
        destroy(device, commands);
    }
    destroy(device, pool);
}

/* Look-up */

static PFN_vkVoidFunction get_device_function(VkDevice device, const char *name);

#define PLAIN(Name) ENTRY(Create##Name, create_plain), ENTRY(Destroy##Name, destroy)
#define OBJECT(Name, create) ENTRY(Create##Name, create), ENTRY(Destroy##Name, destroy)

static const entry entries[] = {
    ENTRY(EnumerateInstanceVersion, get_version),
    ENTRY(EnumerateInstanceExtensionProperties, list_instance_extensions),
    ENTRY(CreateInstance, create_instance),
    ENTRY(DestroyInstance, free),
    ENTRY(EnumeratePhysicalDevices, list_cards),
    ENTRY(GetPhysicalDeviceProperties, get_properties),
    ENTRY(GetPhysicalDeviceProperties2, get_properties2),
    ENTRY(GetPhysicalDeviceQueueFamilyProperties, list_families),
    ENTRY(GetPhysicalDeviceMemoryProperties, get_memory),
    ENTRY(GetPhysicalDeviceMemoryProperties2, get_memory2),
    ENTRY(GetPhysicalDeviceCalibrateableTimeDomainsEXT, list_domains),
    ENTRY(EnumerateDeviceExtensionProperties, list_extensions),
    ENTRY(GetDeviceProcAddr, get_device_function),
    ENTRY(CreateDevice, create_device),
    ENTRY(DestroyDevice, free),
    ENTRY(GetDeviceQueue, get_queue),
    ENTRY(GetStateFAKE, get_state),
    PLAIN(Semaphore),
    PLAIN(Image),
    PLAIN(ImageView),
    PLAIN(Framebuffer),
    PLAIN(ShaderModule),
    PLAIN(PipelineLayout),
    PLAIN(DescriptorSetLayout),
    PLAIN(DescriptorPool),
    OBJECT(Buffer, create_buffer),
    ENTRY(CreateRenderPass, create_pass),
    OBJECT(Fence, create_fence),
    OBJECT(QueryPool, create_queries),
    ENTRY(AllocateMemory, allocate_memory),
    ENTRY(FreeMemory, destroy),
    ENTRY(MapMemory, map_memory),
    ENTRY(GetBufferMemoryRequirements, get_buffer_needs),
    ENTRY(GetImageMemoryRequirements, get_image_needs),
    ENTRY(BindBufferMemory, bind_buffer),
    ENTRY(CreateComputePipelines, create_pipelines),
    ENTRY(CreateGraphicsPipelines, create_pipelines),
    ENTRY(CreateRayTracingPipelinesKHR, create_ray_pipelines),
    ENTRY(DestroyPipeline, destroy),
    ENTRY(CreateShadersEXT, create_shaders),
    ENTRY(DestroyShaderEXT, destroy),
    ENTRY(CreateCommandPool, create_pool),
    ENTRY(DestroyCommandPool, destroy_pool),
    ENTRY(AllocateCommandBuffers, allocate_commands),
    {0},
};

/* What these do makes no difference to time. */
static const char idle_functions[] =
    " vkGetPhysicalDeviceFeatures vkGetPhysicalDeviceFormatProperties vkGetPhysicalDeviceImageFormatProperties"
    " vkGetPhysicalDeviceSparseImageFormatProperties vkBindImageMemory vkAllocateDescriptorSets vkUpdateDescriptorSets"
    " vkResetCommandPool vkEndCommandBuffer vkCmdBindPipeline vkCmdBindDescriptorSets vkCmdPushConstants"
    " vkGetBufferDeviceAddress vkGetRayTracingShaderGroupHandlesKHR vkDestroyRenderPass vkCmdBindShadersEXT"
    " vkAcquireNextImageKHR vkQueuePresentKHR vkWaitSemaphores vkSignalSemaphore vkQueueWaitIdle"
    " vkAcquireProfilingLockKHR vkReleaseProfilingLockKHR ";

static PFN_vkVoidFunction find(const entry *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->function;
}

static PFN_vkVoidFunction get_device_function(VkDevice device, const char *name)
{
    if (device && ((!device->has_novelty && strcmp(name, FAKE_NOVELTY) == 0) ||
                   (!device->has_calibration && strcmp(name, "vkGetCalibratedTimestampsEXT") == 0)))
        return NULL;
    char word[256];
    (void)snprintf(word, sizeof word, " %s ", name);
    if (strstr(idle_functions, word))
        return (PFN_vkVoidFunction)succeed;
    return find(entries, name) ? find(entries, name) : find(running_entries, name);
}

#define EXPORT __attribute__((visibility("default")))

EXPORT VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *pVersion)
{
    *pVersion = *pVersion < 5 ? *pVersion : 5;
    return VK_SUCCESS;
}

EXPORT PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *pName)
{
    (void)instance;
    return get_device_function(NULL, pName);
}
