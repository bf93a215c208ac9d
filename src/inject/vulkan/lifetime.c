/* Creating and destroying instances and devices. */
#include "backend/vulkan/chain.h"
#include "base/os/process.h"
#include "inject/vulkan/commands.h"
#include "inject/vulkan/features.h"

#include <dlfcn.h>
#include <vulkan/vk_layer.h>

#define VISIBLE_CALLS                                                                                              \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | \
     KT_CALL_BIT(KT_EVENT_COMPILE_CALL) | KT_CALL_BIT(KT_EVENT_MODULE_LOAD_CALL) |                                 \
     KT_CALL_BIT(KT_EVENT_PRESENT_CALL) | KT_CALL_BIT(KT_EVENT_STARTUP_CALL) | KT_CALL_BIT(KT_EVENT_SHUTDOWN_CALL))

/* The loader's own structs in a create info, which layers are meant to write to. Both kinds begin alike. */
static void *find_loader_info(const void *chain, VkStructureType type, VkLayerFunction function)
{
    const VkLayerDeviceCreateInfo *info = kt_vk_chain_find(chain, type);
    while (info && info->function != function)
        info = kt_vk_chain_find(info->pNext, type);
    return (void *)info;
}

/* The API whose driver runs on this instance, or null. The engine's name is a constant of whatever made the instance,
 * so its address tells the library. An ANGLE that is linked into the program has none, and no hooks see its OpenGL. */
static const char *api_above(const char *engine)
{
    Dl_info maker;
    const char *file = dladdr(engine, &maker) ? strrchr(maker.dli_fname, '/') : NULL;
    if (file && !strncmp(file, "/lib", 4) && (strstr(file, "OpenCL.") || strstr(file, "OpenCL-")))
        return "opencl";
    bool is_gles = file && (strstr(file, "/libGLESv2.") || strstr(file, "/libGLESv2-"));
    return is_gles || !strcmp(engine, "mesa zink") ? "opengl" : NULL;
}

/* Work is recorded once, as the program knows it. */
static bool is_recorded_above(const VkApplicationInfo *application)
{
    const char *api = application && application->pEngineName ? api_above(application->pEngineName) : NULL;
    const char *recorded = kt_environment(KT_REDIRECT_VARIABLE);
    return api && recorded && strstr(recorded, api);
}

VkResult kt_layer_CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                                 VkInstance *handle)
{
    VkLayerInstanceCreateInfo *link =
        find_loader_info(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
    kt_layer_instance *instance = link ? kt_layer_list_take(&kt_layer_instances, sizeof *instance) : NULL;
    if (!instance)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    instance->next_get = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    instance->api_version = info->pApplicationInfo ? info->pApplicationInfo->apiVersion : 0;
    instance->is_recorded = kt_layer_is_recorded() && !is_recorded_above(info->pApplicationInfo);

    /* The loader keeps an instance extension from the drivers that lack it. */
    kt_arena arena = {0};
    VkInstanceCreateInfo edited = *info;
    instance->has_properties2 =
        instance->api_version >= VK_API_VERSION_1_1 ||
        (instance->is_recorded &&
         kt_layer_add_extension(&arena, &edited.ppEnabledExtensionNames, &edited.enabledExtensionCount,
                                VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME));
    VkResult result = ((PFN_vkCreateInstance)instance->next_get(NULL, "vkCreateInstance"))(&edited, allocator, handle);
    kt_arena_free(&arena);
    if (result == VK_SUCCESS) {
        instance->handle = *handle;
        instance->next_destroy = (PFN_vkDestroyInstance)instance->next_get(*handle, "vkDestroyInstance");
    }
    instance->entry.key = result == VK_SUCCESS ? kt_layer_key_of(*handle) : NULL;
    return result;
}

/* Null if the device is not this process's to record. */
static kt_profiler *own_profiler(const kt_layer_device *device)
{
    kt_profiler *profiler = device->vk ? device->vk->gpu.profiler : NULL;
    return profiler && !kt_profiler_is_inherited(profiler) ? profiler : NULL;
}

static void lend_clock(kt_layer_device *device, bool lends)
{
    kt_lock(&kt_layer_devices.lock);
    device->lends_clock = lends;
    kt_unlock(&kt_layer_devices.lock);
}

static void detach(kt_layer_device *device)
{
    kt_stream *stream = kt_layer_stream(device);
    kt_layer_write_memory(device);
    kt_layer_free_objects(device);
    kt_map_free(&device->shaders.written);
    kt_layer_free_queues(device);
    kt_vk_destroy(device->vk);
    kt_stream_flush(stream);
}

/* Programs get away with leaving a device undestroyed. Its driver is about to be unloaded, so polling must stop. */
static void abandon_devices(const kt_layer_instance *instance)
{
    kt_lock(&kt_layer_devices.lock);
    for (kt_layer_entry *entry = kt_layer_devices.first; entry; entry = entry->next) {
        kt_layer_device *device = (kt_layer_device *)entry;
        if (!entry->key || device->instance != instance)
            continue;
        device->lends_clock = false;
        if (own_profiler(device))
            detach(device);
        entry->key = NULL;
    }
    kt_unlock(&kt_layer_devices.lock);
}

void kt_layer_DestroyInstance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    kt_layer_instance *instance = kt_layer_list_find(&kt_layer_instances, handle);
    PFN_vkDestroyInstance destroy = instance->next_destroy;
    abandon_devices(instance);
    instance->entry.key = NULL;
    destroy(handle, allocator);
}

/* A device that is being created. */
typedef struct request {
    const kt_layer_instance *instance;
    kt_profiler *profiler; /* null if it will not be recorded */
    kt_vk_driver driver;
    kt_vk_card card;
    kt_layer_features features;
    bool has_host_reset;
    VkQueryPipelineStatisticFlags statistics;
} request;

static void decline(request *own, const char *reason)
{
    kt_stream_note(own->profiler->stream, true, "The Vulkan device %s was not recorded: %s.",
                   own->card.properties.deviceName, reason);
    own->profiler = NULL;
}

static void prepare(request *own, VkPhysicalDevice card)
{
    own->profiler = own->instance->is_recorded ? kt_layer_profiler() : NULL;
    if (!own->profiler)
        return;
    if (kt_vk_load_instance(&own->driver, own->instance->next_get, own->instance->handle) != KT_OK) {
        decline(own, kt_last_error());
        return;
    }
    kt_vk_card_read(&own->card, &own->driver, card);
    const VkDeviceGroupDeviceCreateInfo *group =
        kt_vk_chain_find(own->features.info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    if (group && group->physicalDeviceCount > 1) {
        decline(own, "it is a group of several GPUs, whose clocks differ");
        return;
    }
    own->features.card = &own->card;
    own->features.driver = &own->driver;
    own->features.may_add_extensions = own->instance->has_properties2;
    own->has_host_reset = kt_layer_enable_host_reset(&own->features);
    kt_layer_enable_calibration(&own->features);
    const kt_control *control = kt_stream_control(own->profiler->stream);
    if (control && control->detail != KT_DETAIL_SUBMIT)
        own->statistics = kt_layer_enable_statistics(&own->features);
}

/* Adds what only Vulkan 1.1 and vendors' extensions can tell. */
static void describe(request *own, const kt_vk *vk)
{
    if (KT_MIN(own->instance->api_version, own->card.properties.apiVersion) < VK_API_VERSION_1_1)
        return;
    kt_vk_card_ask_driver(&own->card, &own->driver);
    kt_stream_describe_device(own->profiler->stream, vk->gpu.device,
                              KT_FIELDS(KT_TEXT_FIELD(DRIVER, own->card.driver), KT_TEXT_FIELD(UUID, own->card.uuid)));
    if (!kt_vk_card_has_extension(&own->card, &own->driver, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
        return;
    VkPhysicalDeviceSubgroupProperties subgroups = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV cores = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV, .pNext = &subgroups};
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &cores};
    KT_VK_FUNCTION(&own->driver, GetPhysicalDeviceProperties2)(own->card.handle, &properties);
    kt_stream_describe_device(own->profiler->stream, vk->gpu.device,
                              KT_FIELDS(KT_INTEGER_FIELD(MULTIPROCESSORS, cores.shaderSMCount),
                                        KT_INTEGER_FIELD(WARP_SIZE, subgroups.subgroupSize),
                                        KT_INTEGER_FIELD(THREADS_PER_MULTIPROCESSOR,
                                                         (uint64_t)cores.shaderWarpsPerSM * subgroups.subgroupSize)));
}

static PFN_vkGetPhysicalDeviceMemoryProperties2 find_budgets(const request *own)
{
    if (!own->instance->has_properties2 ||
        !kt_vk_card_has_extension(&own->card, &own->driver, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
        return NULL;
    if (own->instance->api_version < VK_API_VERSION_1_1)
        return KT_VK_FUNCTION(&own->driver, GetPhysicalDeviceMemoryProperties2KHR);
    return KT_VK_FUNCTION(&own->driver, GetPhysicalDeviceMemoryProperties2);
}

static kt_detail_level choose_detail(const request *own, kt_detail_level wanted)
{
    const VkDeviceCreateInfo *info = &own->features.info;
    for (uint32_t i = 0; wanted != KT_DETAIL_SUBMIT && i < info->enabledExtensionCount; i++) {
        if (strcmp(info->ppEnabledExtensionNames[i], "VK_QCOM_tile_shading") == 0) {
            kt_stream_note(own->profiler->stream, false,
                           "Only whole command buffers were timed on %s: tile shading allows no timestamp in its work.",
                           own->card.properties.deviceName);
            return KT_DETAIL_SUBMIT;
        }
    }
    return wanted;
}

static void note_isolation(kt_stream *stream)
{
    static atomic_flag is_noted = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_noted))
        kt_stream_note(stream, false,
                       "With --isolate, each Vulkan dispatch and copy ran alone, behind a barrier that kerntime added. "
                       "The program may run faster when it is not recorded so.");
}

static void attach(request *own, kt_layer_device *device, VkDevice handle, int64_t start_ns)
{
    const VkLayerDeviceCreateInfo *callback = find_loader_info(
        own->features.info.pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LOADER_DATA_CALLBACK);
    const kt_control *control = kt_stream_control(own->profiler->stream);
    if (!callback || !control) {
        decline(own, callback ? "the recording has ended" : "the Vulkan loader is too old");
        return;
    }
    device->detail = choose_detail(own, (kt_detail_level)control->detail);
    device->isolates = control->isolates && device->detail >= KT_DETAIL_PASS;
    device->may_suspend = kt_layer_has_dynamic_rendering(&own->features.info);
    device->sampling.takes_all = control->wants_counters;
    device->keeps_shaders = control->keeps_shaders;
    device->get_budgets = find_budgets(own);
    kt_vk_desc desc = {.instance = own->instance->handle,
                       .physical_device = own->card.handle,
                       .device = handle,
                       .get_instance_proc_addr = own->instance->next_get,
                       .has_host_query_reset = own->has_host_reset};
    kt_vk_options options = {
        .recorder_size = sizeof(kt_layer_command),
        .get_device_proc_addr = device->next_get,
        .set_loader_data = callback->u.pfnSetDeviceLoaderData,
        .fields = KT_FIELDS(KT_TEXT_FIELD(RECORDER, "kerntime"), KT_INTEGER_FIELD(VISIBLE_CALLS, VISIBLE_CALLS)),
        .statistics = own->statistics,
    };
    if (kt_vk_create_with(own->profiler, &desc, options, &device->vk) != KT_OK) {
        decline(own, kt_last_error());
        return;
    }
    describe(own, device->vk);
    lend_clock(device, true);
    device->stamps_launches = own->card.driver_id == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
    if (device->isolates)
        note_isolation(own->profiler->stream);
    kt_layer_note_call(device, KT_EVENT_STARTUP_CALL, "vkCreateDevice", start_ns, VK_SUCCESS);
}

VkResult kt_layer_CreateDevice(VkPhysicalDevice card, const VkDeviceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    VkLayerDeviceCreateInfo *link =
        find_loader_info(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LAYER_LINK_INFO);
    request own = {.instance = kt_layer_list_find(&kt_layer_instances, card), .features.info = *info};
    if (!link || !own.instance)
        return VK_ERROR_INITIALIZATION_FAILED;
    kt_layer_device *device = kt_layer_list_take(&kt_layer_devices, sizeof *device);
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    kt_lock(&kt_layer_devices.lock);
    device->instance = own.instance;
    kt_unlock(&kt_layer_devices.lock);
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(own.instance->handle, "vkCreateDevice");
    device->next_get = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;

    prepare(&own, card);
    int64_t start_ns = kt_now_ns();
    VkResult result = create(card, &own.features.info, allocator, handle);
    if (result == VK_SUCCESS) {
        device->next_destroy = (PFN_vkDestroyDevice)device->next_get(*handle, "vkDestroyDevice");
        kt_layer_load_table(device, *handle, own.instance);
        if (own.profiler)
            attach(&own, device, *handle, start_ns);
    }
    kt_arena_free(&own.features.arena);
    device->entry.key = result == VK_SUCCESS ? kt_layer_key_of(*handle) : NULL;
    return result;
}

void kt_layer_DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    if (!handle)
        return;
    kt_layer_device *device = kt_layer_device_of(handle);
    PFN_vkDestroyDevice destroy = device->next_destroy;
    kt_profiler *profiler = own_profiler(device);
    if (profiler) {
        /* The program has waited for its work, but perhaps on a semaphore, which our last fence follows. */
        device->next.DeviceWaitIdle(handle);
        lend_clock(device, false);
        detach(device);
    }
    device->entry.key = NULL;
    int64_t start_ns = kt_now_ns();
    destroy(handle, allocator);
    if (profiler && kt_stream_is_recording(profiler->stream))
        kt_stream_add_call(profiler->stream, &(kt_record){.kind = KT_EVENT_SHUTDOWN_CALL,
                                                          .track = kt_profiler_thread_track(profiler),
                                                          .start_ns = start_ns,
                                                          .name = "vkDestroyDevice"});
}
