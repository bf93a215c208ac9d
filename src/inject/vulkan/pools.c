/* Command pools and their command buffers. Vulkan has the program keep other threads from a pool, and so from its list,
 * during all of these calls. */
#include "inject/vulkan/commands.h"

static kt_layer_object *find_pool(kt_layer_device *device, VkCommandPool pool)
{
    kt_lock(&device->lock);
    kt_layer_object *object = kt_layer_find(device, VK_OBJECT_TYPE_COMMAND_POOL, (uint64_t)pool);
    kt_unlock(&device->lock);
    return object;
}

static void add_command(kt_layer_device *device, kt_layer_object *pool, VkCommandBuffer handle, bool is_secondary)
{
    kt_recorder *recorder = kt_gpu_add_recorder(&device->vk->gpu, (uintptr_t)handle, NULL);
    if (!recorder) {
        kt_stream_count(kt_layer_stream(device), KT_EVENT_DROPPED, "out of memory", -1);
        return;
    }
    kt_layer_command *command = (kt_layer_command *)kt_vk_command_of(recorder);
    *command = (kt_layer_command){.base = {.handle = handle, .family = pool->pool.family, .is_secondary = is_secondary},
                                  .device = device,
                                  .recorder = recorder,
                                  .next = pool->pool.first,
                                  .pool_link = &pool->pool.first};
    if (command->next)
        command->next->pool_link = &command->next;
    pool->pool.first = command;
    kt_layer_remember(device, (uintptr_t)handle, (kt_layer_object){.type = VK_OBJECT_TYPE_COMMAND_BUFFER});
}

static void remove_command(kt_layer_command *command)
{
    *command->pool_link = command->next;
    if (command->next)
        command->next->pool_link = command->pool_link;
    kt_buffer_free(&command->open_labels);
    kt_layer_group_free(&command->group);
    kt_gpu_remove_recorder(&command->device->vk->gpu, command->recorder);
}

void kt_layer_empty_pool(kt_layer_object *pool)
{
    while (pool->pool.first)
        remove_command(pool->pool.first);
}

VkResult kt_layer_CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                    const VkAllocationCallbacks *allocator, VkCommandPool *pool)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateCommandPool(handle, info, allocator, pool);
    if (result != VK_SUCCESS || !kt_layer_watches(device))
        return result;
    if (info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT || info->queueFamilyIndex >= KT_VK_FAMILY_LIMIT)
        kt_stream_count(kt_layer_stream(device), KT_EVENT_UNSUPPORTED, "protected work cannot be timed", -1);
    else
        kt_layer_remember(
            device, (uint64_t)*pool,
            (kt_layer_object){.type = VK_OBJECT_TYPE_COMMAND_POOL, .pool.family = info->queueFamilyIndex});
    return result;
}

VkResult kt_layer_ResetCommandPool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    const kt_layer_object *object = find_pool(device, pool);
    for (kt_layer_command *command = object ? object->pool.first : NULL; command; command = command->next)
        kt_recorder_reset(command->recorder);
    return device->next.ResetCommandPool(handle, pool, flags);
}

void kt_layer_DestroyCommandPool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks *allocator)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    kt_layer_object *object = find_pool(device, pool);
    if (object) {
        for (const kt_layer_command *command = object->pool.first; command; command = command->next)
            kt_layer_forget(device, VK_OBJECT_TYPE_COMMAND_BUFFER, (uintptr_t)command->base.handle);
        kt_layer_empty_pool(object);
        kt_layer_forget(device, VK_OBJECT_TYPE_COMMAND_POOL, (uint64_t)pool);
    }
    device->next.DestroyCommandPool(handle, pool, allocator);
}

VkResult kt_layer_AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                         VkCommandBuffer *commands)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.AllocateCommandBuffers(handle, info, commands);
    kt_layer_object *pool = result == VK_SUCCESS ? find_pool(device, info->commandPool) : NULL;
    for (uint32_t i = 0; pool && i < info->commandBufferCount; i++)
        add_command(device, pool, commands[i], info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    return result;
}

void kt_layer_FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count, const VkCommandBuffer *commands)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        kt_layer_command *command = commands[i] ? kt_layer_command_of(device, commands[i]) : NULL;
        if (command) {
            kt_layer_forget(device, VK_OBJECT_TYPE_COMMAND_BUFFER, (uintptr_t)commands[i]);
            remove_command(command);
        }
    }
    device->next.FreeCommandBuffers(handle, pool, count, commands);
}
