/* Device memory, and the buffers and images that lie in it.
 *
 * A program names an object after it has made it, so each goes into the trace only at the next submit, with the time at
 * which it was bound. Between windows they wait for the next one, which therefore knows all that is held. */
#include "base/os/format.h"
#include "inject/vulkan/formats.h"
#include "inject/vulkan/objects.h"

/* Asking for them is a call to the kernel. */
#define BUDGET_PERIOD_NS (100 * KT_MILLISECOND)

/* Marks. These need the device's lock. */

static VkDeviceSize budget_of(kt_layer_device *device, uint32_t heap)
{
    if (device->get_budgets && kt_now_ns() - device->budgets_read_ns >= BUDGET_PERIOD_NS) {
        VkPhysicalDeviceMemoryBudgetPropertiesEXT budgets = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
        device->get_budgets(device->vk->card.handle,
                            &(VkPhysicalDeviceMemoryProperties2){
                                .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budgets});
        memcpy(device->budgets, budgets.heapBudget, sizeof device->budgets);
        device->budgets_read_ns = kt_now_ns();
    }
    return device->budgets[heap];
}

static const char *role_of(VkBufferUsageFlags usage)
{
    static const struct {
        VkBufferUsageFlags flag;
        const char *name;
    } roles[] = {
        {VK_BUFFER_USAGE_INDEX_BUFFER_BIT, "index buffer"},
        {VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, "vertex buffer"},
        {VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, "storage buffer"},
        {VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, "uniform buffer"},
    };
    for (size_t i = 0; i < KT_COUNT(roles); i++)
        if (usage & roles[i].flag)
            return roles[i].name;
    return kt_layer_is_for_staging(usage) ? "staging buffer" : "buffer";
}

static const char *describe(const kt_layer_object *object, char text[KT_LAYER_NAME_SIZE])
{
    if (object->type == VK_OBJECT_TYPE_DEVICE_MEMORY)
        return "vkAllocateMemory";
    if (object->name || object->type == VK_OBJECT_TYPE_BUFFER)
        return object->name ? object->name : role_of(object->usage);
    VkExtent3D size = object->image.extent;
    uint32_t depth = KT_MAX(size.depth, object->image.layers);
    size_t length = kt_format(text, KT_LAYER_NAME_SIZE, depth > 1 ? "image %ux%ux%u" : "image %ux%u", size.width,
                              size.height, depth);
    const char *format = kt_layer_format_name(object->image.format);
    if (strcmp(format, "image") != 0)
        kt_format(text + length, KT_LAYER_NAME_SIZE - length, " %s", format);
    return text;
}

static void add_mark(kt_layer_device *device, const kt_layer_object *object, int64_t time_ns, int sign)
{
    static const char *const kinds[2][2] = {{"device" KT_RESOURCES_SUFFIX, "pinned" KT_RESOURCES_SUFFIX},
                                            {"device", "pinned"}};
    const kt_layer_storage *storage = &object->storage;
    bool is_allocation = object->type == VK_OBJECT_TYPE_DEVICE_MEMORY;
    kt_field fields[4] = {KT_TEXT_FIELD(MEMORY, kinds[is_allocation][storage->place == KT_PLACE_HOST])};
    size_t count = 1;
    if (is_allocation) {
        VkDeviceSize budget = budget_of(device, storage->heap);
        fields[count++] = KT_INTEGER_FIELD(HEAP, storage->heap);
        fields[count++] = KT_INTEGER_FIELD(HEAP_BYTES, device->vk->card.memory.memoryHeaps[storage->heap].size);
        if (budget)
            fields[count++] = KT_INTEGER_FIELD(BUDGET_BYTES, budget);
    }
    char name[KT_LAYER_NAME_SIZE];
    kt_stream_add(kt_layer_stream(device), &(kt_record){.kind = KT_EVENT_MEMORY,
                                                        .track = device->vk->gpu.device_track,
                                                        .link = storage->link,
                                                        .start_ns = time_ns,
                                                        .value = sign * (int64_t)storage->bytes,
                                                        .name = describe(object, name),
                                                        .fields = {fields, count}});
}

static void write_allocation(kt_layer_device *device, kt_layer_object *object)
{
    object->storage.link = kt_stream_new_link(kt_layer_stream(device));
    add_mark(device, object, object->storage.since_ns, 1);
}

void kt_layer_write_memory(kt_layer_device *device)
{
    kt_lock(&device->lock);
    kt_map *unwritten = &device->unwritten;
    if (unwritten->count && kt_stream_is_recording(kt_layer_stream(device))) {
        for (size_t i = 0; i < unwritten->capacity; i++)
            if (unwritten->entries[i].value)
                write_allocation(device, kt_layer_object_at(unwritten->entries[i].value));
        kt_map_free(unwritten);
    }
    kt_unlock(&device->lock);
}

/* What is in the trace is freed there too, even outside a window, or it would look leaked. */
void kt_layer_release_memory(kt_layer_device *device, kt_layer_object *object)
{
    if (kt_map_take(&device->unwritten, (uintptr_t)object) && kt_stream_is_recording(kt_layer_stream(device)))
        write_allocation(device, object);
    if (object->storage.link)
        add_mark(device, object, kt_now_ns(), -1);
}

static void hold(kt_layer_device *device, kt_layer_object *object)
{
    object->storage.since_ns = kt_now_ns();
    if (object->type == VK_OBJECT_TYPE_DEVICE_MEMORY && kt_stream_is_recording(kt_layer_stream(device)))
        write_allocation(device, object);
    else
        kt_map_put(&device->unwritten, (uintptr_t)object, (uintptr_t)object);
}

/* Allocations */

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
    kt_layer_place place = type->propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT ? KT_PLACE_DEVICE : KT_PLACE_HOST;
    kt_layer_remember(
        device, (uint64_t)*memory,
        (kt_layer_object){.type = VK_OBJECT_TYPE_DEVICE_MEMORY,
                          .storage = {info->allocationSize, place, type->heapIndex % VK_MAX_MEMORY_HEAPS,
                                      .is_mappable = type->propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT}});
    kt_lock(&device->lock);
    kt_layer_object *object = kt_layer_find(device, VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)*memory);
    if (object)
        hold(device, object);
    kt_unlock(&device->lock);
    return result;
}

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
}

/* Binding */

static void bind(kt_layer_device *device, VkObjectType type, uint64_t handle, VkDeviceMemory memory)
{
    kt_lock(&device->lock);
    kt_layer_object *object = kt_layer_find(device, type, handle);
    const kt_layer_object *home = kt_layer_find(device, VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)memory);
    if (object && home && !object->storage.place) {
        object->storage.place = home->storage.place;
        object->storage.is_mappable = home->storage.is_mappable;
        if (object->storage.bytes)
            hold(device, object);
    }
    kt_unlock(&device->lock);
}

VkResult kt_layer_BindBufferMemory(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    bind(device, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer, memory);
    return device->next.BindBufferMemory(handle, buffer, memory, offset);
}

VkResult kt_layer_BindBufferMemory2(VkDevice handle, uint32_t count, const VkBindBufferMemoryInfo *infos)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    for (uint32_t i = 0; i < count; i++)
        bind(device, VK_OBJECT_TYPE_BUFFER, (uint64_t)infos[i].buffer, infos[i].memory);
    return device->next.BindBufferMemory2(handle, count, infos);
}

/* Only once it is bound may the size of any image be asked for, and of one with separate planes not in this way. */
static void bind_image(kt_layer_device *device, VkImage image, VkDeviceMemory memory)
{
    kt_layer_object known = kt_layer_look_up(device, VK_OBJECT_TYPE_IMAGE, (uint64_t)image, NULL);
    if (!known.type || known.image.is_disjoint || !memory)
        return;
    VkMemoryRequirements needs = {0};
    device->next.GetImageMemoryRequirements(device->vk->device, image, &needs);
    kt_lock(&device->lock);
    kt_layer_object *object = kt_layer_find(device, VK_OBJECT_TYPE_IMAGE, (uint64_t)image);
    if (object)
        object->storage.bytes = needs.size;
    kt_unlock(&device->lock);
    bind(device, VK_OBJECT_TYPE_IMAGE, (uint64_t)image, memory);
}

VkResult kt_layer_BindImageMemory(VkDevice handle, VkImage image, VkDeviceMemory memory, VkDeviceSize offset)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.BindImageMemory(handle, image, memory, offset);
    if (result == VK_SUCCESS)
        bind_image(device, image, memory);
    return result;
}

VkResult kt_layer_BindImageMemory2(VkDevice handle, uint32_t count, const VkBindImageMemoryInfo *infos)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.BindImageMemory2(handle, count, infos);
    for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++)
        bind_image(device, infos[i].image, infos[i].memory);
    return result;
}
