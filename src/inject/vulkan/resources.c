/* Buffers, images and their views. memory.c follows what they hold. */
#include "inject/vulkan/objects.h"

VkResult kt_layer_CreateBuffer(VkDevice handle, const VkBufferCreateInfo *info, const VkAllocationCallbacks *allocator,
                               VkBuffer *buffer)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateBuffer(handle, info, allocator, buffer);
    if (result == VK_SUCCESS)
        kt_layer_remember(
            device, (uint64_t)*buffer,
            (kt_layer_object){.type = VK_OBJECT_TYPE_BUFFER, .storage.bytes = info->size, .usage = info->usage});
    return result;
}

VkResult kt_layer_CreateImage(VkDevice handle, const VkImageCreateInfo *info, const VkAllocationCallbacks *allocator,
                              VkImage *image)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateImage(handle, info, allocator, image);
    if (result == VK_SUCCESS)
        kt_layer_remember(device, (uint64_t)*image,
                          (kt_layer_object){.type = VK_OBJECT_TYPE_IMAGE,
                                            .image = {info->format, info->extent, info->mipLevels, info->arrayLayers,
                                                      *image, info->flags & VK_IMAGE_CREATE_DISJOINT_BIT}});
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
