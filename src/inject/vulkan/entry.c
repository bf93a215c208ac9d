/* What the loader calls: the layer's one exported function, and the look-up of all the others. */
#include "inject/vulkan/layer.h"
#include "inject/vulkan/library.h"

#include <vulkan/vk_layer.h>

typedef struct hook {
    const char *name, *suffix;
    PFN_vkVoidFunction function;
} hook;

#define HOOK(name, suffix) {"vk" #name, suffix, (PFN_vkVoidFunction)kt_layer_##name},
static const hook draw_hooks[] = {KT_LAYER_DRAW_HOOKS(HOOK)};
static const hook debug_hooks[] = {KT_LAYER_DEBUG_HOOKS(HOOK)};
static const hook other_hooks[] = {KT_LAYER_OTHER_HOOKS(HOOK)};
static const hook lifetime_hooks[] = {HOOK(CreateInstance, "") HOOK(DestroyInstance, "") HOOK(CreateDevice, "")
                                          HOOK(DestroyDevice, "")};

static PFN_vkVoidFunction find_hook(const hook *hooks, size_t count, const char *name)
{
    for (const hook *at = hooks; at != hooks + count; at++) {
        const char *rest = kt_layer_starts_with(name, at->name) ? name + strlen(at->name) : NULL;
        if (rest && (!*rest || strcmp(rest, at->suffix) == 0))
            return at->function;
    }
    return NULL;
}

static void set_own_calls(bool are_own)
{
    kt_layer_calls_are_own = are_own;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc_addr(VkDevice handle, const char *name)
{
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (PFN_vkVoidFunction)get_device_proc_addr;
    if (strcmp(name, "vkDestroyDevice") == 0)
        return (PFN_vkVoidFunction)kt_layer_DestroyDevice;
    kt_layer_device *device = handle ? kt_layer_device_of(handle) : NULL;
    if (!device)
        return NULL;
    if (device->vk && strcmp(name, KT_VK_SET_OWN_CALLS) == 0)
        return (PFN_vkVoidFunction)set_own_calls;
    if (device->vk && strcmp(name, KT_VK_OFFER_SUBMITS) == 0)
        return (PFN_vkVoidFunction)kt_layer_offer_submits;
    PFN_vkVoidFunction next = device->next_get(handle, name);
    if (!next || !device->vk)
        return next;
    PFN_vkVoidFunction own = find_hook(draw_hooks, KT_COUNT(draw_hooks), name);
    if (own)
        return device->detail == KT_DETAIL_DRAW ? own : next;
    own = find_hook(other_hooks, KT_COUNT(other_hooks), name);
    own = own ? own : find_hook(debug_hooks, KT_COUNT(debug_hooks), name);
    return own ? own : kt_layer_watch_unknown(device, name, next);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_proc_addr(VkInstance handle, const char *name)
{
    if (strcmp(name, "vkGetInstanceProcAddr") == 0)
        return (PFN_vkVoidFunction)get_instance_proc_addr;
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (PFN_vkVoidFunction)get_device_proc_addr;
    PFN_vkVoidFunction own = find_hook(lifetime_hooks, KT_COUNT(lifetime_hooks), name);
    kt_layer_instance *instance = handle ? kt_layer_list_find(&kt_layer_instances, handle) : NULL;
    if (own || !instance)
        return own;
    PFN_vkVoidFunction next = instance->next_get(handle, name);
    own = next && instance->is_recorded ? find_hook(debug_hooks, KT_COUNT(debug_hooks), name) : NULL;
    return own ? own : next;
}

static PFN_vkVoidFunction load(const kt_layer_device *device, VkDevice handle, const char *name, const char *alias)
{
    PFN_vkVoidFunction function = device->next_get(handle, alias);
    return function ? function : device->next_get(handle, name);
}

void kt_layer_load_table(kt_layer_device *device, VkDevice handle, const kt_layer_instance *instance)
{
    kt_layer_table *next = &device->next;
#define LOAD(name, suffix) next->name = (PFN_vk##name)load(device, handle, "vk" #name, "vk" #name suffix);
    KT_LAYER_HOOKS(LOAD)
    KT_LAYER_CALLED(LOAD)
#undef LOAD

    /* Some drivers offer these only through the instance. */
#define LOAD(name, suffix)                                                              \
    {                                                                                   \
        PFN_vkVoidFunction function = instance->next_get(instance->handle, "vk" #name); \
        next->name = next->name ? next->name : (PFN_vk##name)function;                  \
    }
    KT_LAYER_DEBUG_HOOKS(LOAD)
#undef LOAD
}

KT_API VKAPI_ATTR VkResult VKAPI_CALL vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    if (pVersionStruct->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = get_instance_proc_addr;
    pVersionStruct->pfnGetDeviceProcAddr = get_device_proc_addr;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
