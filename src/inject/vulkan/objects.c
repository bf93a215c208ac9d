#include "inject/vulkan/objects.h"

#include "base/hash.h"
#include "base/text.h"
#include "inject/vulkan/commands.h"

/* Handles of different types may be equal. */
static uint64_t key_of(VkObjectType type, uint64_t handle)
{
    return handle ^ kt_hash_mix(0, type);
}

static void destroy(kt_layer_object *object)
{
    if (!object)
        return;
    kt_free(NULL, object->name);
    kt_free(NULL, object->extra);
    kt_free(NULL, object);
}

kt_layer_object *kt_layer_find(kt_layer_device *device, VkObjectType type, uint64_t handle)
{
    return kt_layer_object_at(kt_map_get(&device->objects, key_of(type, handle)));
}

void kt_layer_remember(kt_layer_device *device, uint64_t handle, kt_layer_object object)
{
    kt_layer_object *own = KT_NEW(NULL, kt_layer_object);
    if (!own) {
        kt_free(NULL, object.extra);
        return;
    }
    *own = object;
    kt_lock(&device->lock);
    kt_layer_object *twin = kt_layer_find(device, object.type, handle);
    if (twin)
        twin->twins++;
    bool is_kept = !twin && kt_map_put(&device->objects, key_of(object.type, handle), (uintptr_t)own);
    kt_unlock(&device->lock);
    if (!is_kept)
        destroy(own);
}

void kt_layer_remember_if_new(kt_layer_device *device, VkObjectType type, uint64_t handle)
{
    if (!kt_layer_look_up(device, type, handle, NULL).type)
        kt_layer_remember(device, handle, (kt_layer_object){.type = type});
}

void kt_layer_forget(kt_layer_device *device, VkObjectType type, uint64_t handle)
{
    kt_lock(&device->lock);
    kt_layer_object *object = kt_layer_find(device, type, handle);
    if (object && object->twins) {
        object->twins--;
    } else if (object) {
        kt_map_take(&device->objects, key_of(type, handle));
        kt_layer_release_memory(device, object);
        destroy(object);
    }
    kt_unlock(&device->lock);
}

void kt_layer_copy_name(char into[KT_LAYER_NAME_SIZE], const char *name)
{
    size_t size = name ? kt_utf8_prefix(name, KT_LAYER_NAME_SIZE - 1) : 0;
    if (size)
        memcpy(into, name, size);
    into[size] = 0;
}

const char *kt_layer_name_of(const kt_layer_object *object)
{
    if (!object)
        return NULL;
    bool is_program = object->type == VK_OBJECT_TYPE_PIPELINE || object->type == VK_OBJECT_TYPE_SHADER_EXT;
    return !object->name && is_program && object->extra ? ((const kt_layer_program *)object->extra)->name
                                                        : object->name;
}

kt_layer_object kt_layer_look_up(kt_layer_device *device, VkObjectType type, uint64_t handle,
                                 char name[KT_LAYER_NAME_SIZE])
{
    kt_lock(&device->lock);
    const kt_layer_object *object = kt_layer_find(device, type, handle);
    kt_layer_object copy = object ? *object : (kt_layer_object){0};
    if (name)
        kt_layer_copy_name(name, kt_layer_name_of(object));
    kt_unlock(&device->lock);
    copy.name = copy.extra = NULL;
    return copy;
}

void kt_layer_free_objects(kt_layer_device *device)
{
    for (size_t i = 0; i < device->objects.capacity; i++) {
        kt_layer_object *object = kt_layer_object_at(device->objects.entries[i].value);
        if (object && object->type == VK_OBJECT_TYPE_COMMAND_POOL)
            kt_layer_empty_pool(object);
        destroy(object);
    }
    kt_map_free(&device->objects);
    kt_map_free(&device->unwritten);
}

/* Names */

static void set_name(kt_layer_device *device, VkObjectType type, uint64_t handle, const char *name)
{
    if (type == VK_OBJECT_TYPE_PIPELINE) /* its creation may have been deferred */
        kt_layer_remember_if_new(device, type, handle);
    kt_lock(&device->lock);
    kt_layer_object *object = kt_layer_find(device, type, handle);
    if (object) {
        kt_free(NULL, object->name);
        object->name = name && *name ? kt_copy_text(NULL, name) : NULL;
    }
    kt_unlock(&device->lock);
}

VkResult kt_layer_SetDebugUtilsObjectNameEXT(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT *info)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    if (device->vk)
        set_name(device, info->objectType, info->objectHandle, info->pObjectName);
    return device->next.SetDebugUtilsObjectNameEXT(handle, info);
}

VkResult kt_layer_DebugMarkerSetObjectNameEXT(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT *info)
{
    /* The two extensions number the objects of Vulkan 1.0 alike. */
    kt_layer_device *device = kt_layer_device_of(handle);
    set_name(device, (VkObjectType)info->objectType, info->object, info->pObjectName);
    return device->next.DebugMarkerSetObjectNameEXT(handle, info);
}

/* Objects that need nothing but forgetting when they go */

#define DESTROY_HOOK(Name, TYPE)                                                                          \
    void kt_layer_Destroy##Name(VkDevice handle, Vk##Name object, const VkAllocationCallbacks *allocator) \
    {                                                                                                     \
        kt_layer_device *device = kt_layer_device_of(handle);                                             \
        kt_layer_forget(device, VK_OBJECT_TYPE_##TYPE, (uint64_t)object);                                 \
        device->next.Destroy##Name(handle, object, allocator);                                            \
    }

DESTROY_HOOK(Fence, FENCE)
DESTROY_HOOK(Semaphore, SEMAPHORE)
DESTROY_HOOK(Buffer, BUFFER)
DESTROY_HOOK(Image, IMAGE)
DESTROY_HOOK(ImageView, IMAGE_VIEW)
DESTROY_HOOK(RenderPass, RENDER_PASS)
DESTROY_HOOK(Framebuffer, FRAMEBUFFER)
DESTROY_HOOK(ShaderModule, SHADER_MODULE)
DESTROY_HOOK(Pipeline, PIPELINE)
DESTROY_HOOK(ShaderEXT, SHADER_EXT)
DESTROY_HOOK(SwapchainKHR, SWAPCHAIN_KHR)
