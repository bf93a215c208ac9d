/* Device memory, buffers and images. */
#include "inject/vulkan/objects.h"

static void add_memory_event(const kt_layer_device *device, const kt_layer_object *memory, int64_t bytes)
{
    bool is_on_host = memory->storage.place == KT_PLACE_HOST;
    kt_stream_add(kt_layer_stream(device),
                  &(kt_record){.kind = KT_EVENT_MEMORY,
                               .track = device->vk->gpu.device_track,
                               .link = memory->storage.link,
                               .start_ns = kt_now_ns(),
                               .value = bytes,
                               .name = "vkAllocateMemory",
                               .fields = KT_FIELDS(KT_TEXT_FIELD(MEMORY, is_on_host ? "pinned" : "device"))});
}

VkResult kt_layer_AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo *info,
                                 const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.AllocateMemory(handle, info, allocator, memory);
    if (!kt_layer_watches(device))
        return result;
    kt_gpu_add_call(&device->vk->gpu, KT_EVENT_ALLOCATION_CALL, "vkAllocateMemory", start_ns,
                    KT_FIELDS(KT_INTEGER_FIELD(BYTES, info->allocationSize)));
    if (result != VK_SUCCESS)
        return result;
    const VkMemoryType *type = &device->vk->card.memory.memoryTypes[info->memoryTypeIndex % VK_MAX_MEMORY_TYPES];
    kt_layer_object object = {.type = VK_OBJECT_TYPE_DEVICE_MEMORY, .storage.bytes = info->allocationSize};
    object.storage.place = type->propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT ? KT_PLACE_DEVICE : KT_PLACE_HOST;
    if (kt_stream_is_recording(kt_layer_stream(device))) {
        object.storage.link = kt_stream_new_link(kt_layer_stream(device));
        add_memory_event(device, &object, (int64_t)info->allocationSize);
    }
    kt_layer_remember(device, (uint64_t)*memory, object);
    return result;
}

/* Memory whose allocation is in the trace is freed there too, even outside a window, or it would look leaked. */
void kt_layer_FreeMemory(VkDevice handle, VkDeviceMemory memory, const VkAllocationCallbacks *allocator)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    kt_layer_object object = kt_layer_look_up(device, VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)memory, NULL);
    kt_layer_forget(device, VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)memory);
    int64_t start_ns = kt_now_ns();
    device->next.FreeMemory(handle, memory, allocator);
    if (object.type)
        kt_gpu_add_call(&device->vk->gpu, KT_EVENT_ALLOCATION_CALL, "vkFreeMemory", start_ns,
                        KT_FIELDS(KT_INTEGER_FIELD(BYTES, object.storage.bytes)));
    if (object.storage.link)
        add_memory_event(device, &object, -(int64_t)object.storage.bytes);
}

VkResult kt_layer_CreateBuffer(VkDevice handle, const VkBufferCreateInfo *info, const VkAllocationCallbacks *allocator,
                               VkBuffer *buffer)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateBuffer(handle, info, allocator, buffer);
    if (result == VK_SUCCESS)
        kt_layer_remember(device, (uint64_t)*buffer,
                          (kt_layer_object){.type = VK_OBJECT_TYPE_BUFFER, .storage.bytes = info->size});
    return result;
}

static void place_buffer(kt_layer_device *device, VkBuffer buffer, VkDeviceMemory memory)
{
    kt_lock(&device->lock);
    kt_layer_object *placed = kt_layer_find(device, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer);
    const kt_layer_object *home = kt_layer_find(device, VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)memory);
    if (placed && home)
        placed->storage.place = home->storage.place;
    kt_unlock(&device->lock);
}

VkResult kt_layer_BindBufferMemory(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    place_buffer(device, buffer, memory);
    return device->next.BindBufferMemory(handle, buffer, memory, offset);
}

VkResult kt_layer_BindBufferMemory2(VkDevice handle, uint32_t count, const VkBindBufferMemoryInfo *infos)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    for (uint32_t i = 0; i < count; i++)
        place_buffer(device, infos[i].buffer, infos[i].memory);
    return device->next.BindBufferMemory2(handle, count, infos);
}

VkResult kt_layer_CreateImage(VkDevice handle, const VkImageCreateInfo *info, const VkAllocationCallbacks *allocator,
                              VkImage *image)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateImage(handle, info, allocator, image);
    if (result == VK_SUCCESS)
        kt_layer_remember(
            device, (uint64_t)*image,
            (kt_layer_object){.type = VK_OBJECT_TYPE_IMAGE,
                              .image = {info->format, info->extent, info->mipLevels, info->arrayLayers, *image}});
    return result;
}

VkResult kt_layer_CreateImageView(VkDevice handle, const VkImageViewCreateInfo *info,
                                  const VkAllocationCallbacks *allocator, VkImageView *view)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateImageView(handle, info, allocator, view);
    if (result == VK_SUCCESS)
        kt_layer_remember(device, (uint64_t)*view,
                          (kt_layer_object){.type = VK_OBJECT_TYPE_IMAGE_VIEW,
                                            .image = {.format = info->format, .image = info->image}});
    return result;
}
