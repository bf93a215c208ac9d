#include "app.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))

void app_check(VkResult result, const char *call)
{
    if (result == VK_SUCCESS || result == VK_INCOMPLETE)
        return;
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        (void)fprintf(stderr,
                      "There is no Vulkan driver. Mesa has one that needs no GPU: install mesa-vulkan-drivers.\n");
    else
        (void)fprintf(stderr, "%s failed with VkResult %d\n", call, (int)result);
    exit(EXIT_FAILURE);
}

static VKAPI_ATTR VkBool32 VKAPI_CALL complain(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                               VkDebugUtilsMessageTypeFlagsEXT type,
                                               const VkDebugUtilsMessengerCallbackDataEXT *data, void *user)
{
    (void)severity, (void)type;
    ((app *)user)->complaint_count++;
    (void)fprintf(stderr, "%s\n", data->pMessage);
    return VK_FALSE;
}

static void use_debug_utils(app *app)
{
#define LOAD(name) (PFN_##name) vkGetInstanceProcAddr(app->instance, #name)
    app->begin_label = LOAD(vkCmdBeginDebugUtilsLabelEXT);
    app->end_label = LOAD(vkCmdEndDebugUtilsLabelEXT);
    app->set_name = LOAD(vkSetDebugUtilsObjectNameEXT);
    VkDebugUtilsMessengerCreateInfoEXT info = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                               .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                  VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                               .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                               .pfnUserCallback = complain,
                                               .pUserData = app};
    CHECK((LOAD(vkCreateDebugUtilsMessengerEXT))(app->instance, &info, NULL, &app->messenger));
}

static int rank_of(VkPhysicalDeviceType type)
{
    return (type != VK_PHYSICAL_DEVICE_TYPE_CPU) + (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
}

void app_choose_device(app *app, const app_options *options)
{
    *app = (struct app){.family_count = APP_FAMILY_LIMIT};
    VkApplicationInfo about = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &about,
                                 .enabledExtensionCount = !options->has_no_labels,
                                 .ppEnabledExtensionNames = &(const char *){VK_EXT_DEBUG_UTILS_EXTENSION_NAME}};
    CHECK(vkCreateInstance(&info, NULL, &app->instance));
    if (!options->has_no_labels)
        use_debug_utils(app);

    VkPhysicalDevice cards[16];
    uint32_t count = COUNT(cards);
    if (vkEnumeratePhysicalDevices(app->instance, &count, cards) < VK_SUCCESS || !count)
        CHECK(VK_ERROR_INCOMPATIBLE_DRIVER);
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(cards[i], &properties);
        if (!app->card || rank_of(properties.deviceType) > rank_of(app->properties.deviceType)) {
            app->card = cards[i];
            app->properties = properties;
        }
    }
    vkGetPhysicalDeviceQueueFamilyProperties(app->card, &count, NULL);
    vkGetPhysicalDeviceQueueFamilyProperties(app->card, &app->family_count, app->families);
    for (uint32_t i = app->family_count; i--;)
        if (app->families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT && app->families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)
            app->family = i;
}

bool app_has_extension(const app *app, const char *name)
{
    uint32_t count = 0;
    CHECK(vkEnumerateDeviceExtensionProperties(app->card, NULL, &count, NULL));
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    CHECK(extensions ? vkEnumerateDeviceExtensionProperties(app->card, NULL, &count, extensions)
                     : VK_ERROR_OUT_OF_HOST_MEMORY);
    while (extensions && count && strcmp(extensions[count - 1].extensionName, name) != 0)
        count--;
    free(extensions);
    return count;
}

static void create_device(app *app, const app_options *options)
{
    static const float priorities[] = {1, 1};
    VkDeviceQueueCreateInfo queues[APP_FAMILY_LIMIT];
    const char *extensions[COUNT(options->extensions) + 2];
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = options->features,
                               .pQueueCreateInfos = queues,
                               .ppEnabledExtensionNames = extensions};
    for (uint32_t i = 0; i < app->family_count; i++)
        if (options->has_all_queues || i == app->family)
            queues[info.queueCreateInfoCount++] = (VkDeviceQueueCreateInfo){
                .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                .queueFamilyIndex = i,
                .queueCount = options->has_all_queues && app->families[i].queueCount > 1 ? 2 : 1,
                .pQueuePriorities = priorities};
    for (uint32_t i = 0; i < COUNT(options->extensions) && options->extensions[i]; i++)
        extensions[info.enabledExtensionCount++] = options->extensions[i];

    VkPhysicalDeviceHostQueryResetFeatures host_reset = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
                                                         (void *)options->features, VK_TRUE};
    app->has_host_query_reset = options->wants_timing && app_has_extension(app, VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME);
    if (app->has_host_query_reset) {
        extensions[info.enabledExtensionCount++] = VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME;
        info.pNext = &host_reset;
    }
    if (options->wants_timing && app_has_extension(app, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME))
        extensions[info.enabledExtensionCount++] = VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
    CHECK(vkCreateDevice(app->card, &info, NULL, &app->device));
    vkGetDeviceQueue(app->device, app->family, 0, &app->queue);
}

static void create_layouts(app *app)
{
    VkDescriptorSetLayoutBinding bindings[] = {{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL, NULL},
                                               {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL, NULL}};
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 2, .pBindings = bindings};
    CHECK(vkCreateDescriptorSetLayout(app->device, &set, NULL, &app->set_layout));
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &app->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, 16}};
    CHECK(vkCreatePipelineLayout(app->device, &layout, NULL, &app->layout));
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 64,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 128}};
    CHECK(vkCreateDescriptorPool(app->device, &pool, NULL, &app->descriptors));
}

void app_open_device(app *app, const app_options *options)
{
    create_device(app, options);
    create_layouts(app);
    app->pool = app_create_pool(app, app->family);
    VkFenceCreateInfo signalled = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, .flags = VK_FENCE_CREATE_SIGNALED_BIT};
    for (app_frame *frame = app->frames; frame != app->frames + APP_FRAMES_IN_FLIGHT; frame++) {
        frame->commands = app_create_commands(app, app->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
        CHECK(vkCreateFence(app->device, &signalled, NULL, &frame->fence));
    }
}

void app_open(app *app, const app_options *options)
{
    app_choose_device(app, options);
    app_open_device(app, options);
}

void app_close(app *app)
{
    if (app->device) {
        for (app_frame *frame = app->frames; frame != app->frames + APP_FRAMES_IN_FLIGHT; frame++)
            vkDestroyFence(app->device, frame->fence, NULL);
        vkDestroyCommandPool(app->device, app->pool, NULL);
        vkDestroyDescriptorPool(app->device, app->descriptors, NULL);
        vkDestroyPipelineLayout(app->device, app->layout, NULL);
        vkDestroyDescriptorSetLayout(app->device, app->set_layout, NULL);
        vkDestroyDevice(app->device, NULL);
    }
    if (app->messenger)
        (LOAD(vkDestroyDebugUtilsMessengerEXT))(app->instance, app->messenger, NULL);
    vkDestroyInstance(app->instance, NULL);
}

void app_begin_label(const app *app, VkCommandBuffer commands, const char *label)
{
    if (app->begin_label)
        app->begin_label(
            commands, &(VkDebugUtilsLabelEXT){.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = label});
}

void app_end_label(const app *app, VkCommandBuffer commands)
{
    if (app->end_label)
        app->end_label(commands);
}

void app_name(const app *app, VkObjectType type, uint64_t handle, const char *name)
{
    VkDebugUtilsObjectNameInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL, type, handle, name};
    if (app->set_name && name)
        CHECK(app->set_name(app->device, &info));
}

VkCommandPool app_create_pool(const app *app, uint32_t family)
{
    VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    VkCommandPool pool;
    CHECK(vkCreateCommandPool(app->device, &info, NULL, &pool));
    return pool;
}

VkCommandBuffer app_create_commands(const app *app, VkCommandPool pool, VkCommandBufferLevel level)
{
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, level, 1};
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(app->device, &info, &commands));
    return commands;
}

void app_begin_commands(VkCommandBuffer commands, VkCommandBufferUsageFlags usage)
{
    VkCommandBufferInheritanceInfo nothing = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL, usage, &nothing};
    CHECK(vkBeginCommandBuffer(commands, &info));
}

app_frame *app_begin_frame(app *app)
{
    app_frame *frame = &app->frames[app->frame_count++ % APP_FRAMES_IN_FLIGHT];
    CHECK(vkWaitForFences(app->device, 1, &frame->fence, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(app->device, 1, &frame->fence));
    app_begin_commands(frame->commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    return frame;
}

VkSubmitInfo app_end_commands(const VkCommandBuffer *commands)
{
    CHECK(vkEndCommandBuffer(*commands));
    return (VkSubmitInfo){.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = commands};
}

void app_barrier(VkCommandBuffer commands)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1,
                         &barrier, 0, NULL, 0, NULL);
}

double app_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
