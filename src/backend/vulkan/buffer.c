#include "backend/vulkan/buffer.h"

/* The first of the `allowed` memory types that has the properties, or UINT32_MAX. */
static uint32_t first_memory(const kt_vk_card *card, uint32_t allowed, VkMemoryPropertyFlags wanted)
{
    for (uint32_t i = 0; i < card->memory.memoryTypeCount; i++)
        if (allowed >> i & 1 && (card->memory.memoryTypes[i].propertyFlags & wanted) == wanted)
            return i;
    return UINT32_MAX;
}

/* Vulkan promises every buffer coherent memory. Cached memory is much quicker to read. */
static uint32_t choose_memory(const kt_vk_card *card, uint32_t allowed, bool is_on_host)
{
    VkMemoryPropertyFlags needed =
        is_on_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
    VkMemoryPropertyFlags wanted =
        is_on_host ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    uint32_t best = first_memory(card, allowed, needed | wanted);
    return best != UINT32_MAX ? best : first_memory(card, allowed, needed);
}

static kt_status make(const kt_vk *vk, size_t bytes, bool is_on_host, kt_vk_buffer *buffer)
{
    const kt_vk_driver *driver = &vk->driver;
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = bytes,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    KT_VK_TRY_CREATE(driver, CreateBuffer, &buffer->handle, vk->device, &info);
    VkMemoryRequirements needs;
    driver->GetBufferMemoryRequirements(vk->device, buffer->handle, &needs);
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs.size,
                                   .memoryTypeIndex = choose_memory(&vk->card, needs.memoryTypeBits, is_on_host)};
    KT_VK_TRY_CREATE(driver, AllocateMemory, &buffer->memory, vk->device, &memory);
    KT_VK_TRY(driver, BindBufferMemory, vk->device, buffer->handle, buffer->memory, 0);
    if (is_on_host)
        KT_VK_TRY(driver, MapMemory, vk->device, buffer->memory, 0, VK_WHOLE_SIZE, 0, &buffer->mapped);
    return KT_OK;
}

kt_status kt_vk_buffer_create(const kt_vk *vk, size_t bytes, bool is_on_host, kt_vk_buffer *buffer)
{
    kt_vk_buffer made = {0};
    kt_status status = make(vk, bytes, is_on_host, &made);
    if (status == KT_OK)
        *buffer = made;
    else
        kt_vk_buffer_destroy(vk, made);
    return status;
}

void kt_vk_buffer_destroy(const kt_vk *vk, kt_vk_buffer buffer)
{
    vk->driver.DestroyBuffer(vk->device, buffer.handle, NULL);
    vk->driver.FreeMemory(vk->device, buffer.memory, NULL);
}
