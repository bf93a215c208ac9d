#include "backend/vulkan/readback.h"

#include "backend/vulkan/device.h"

#define SLAB_SHEETS 64
#define SHEET_BYTES (KT_VK_SHEET_RESULTS * sizeof(kt_vk_result))

_Static_assert(KT_VK_SHEET_RESULTS >= KT_VK_BLOCK_SLOTS, "any range fits a sheet");

typedef struct kt_vk_slab {
    VkBuffer buffer;
    VkDeviceMemory memory;
    kt_vk_sheet sheets[SLAB_SHEETS];
    struct kt_vk_slab *next;
} kt_vk_slab;

static void destroy_slab(kt_vk *vk, kt_vk_slab *slab)
{
    if (!vk->has_abandoned_work) {
        vk->driver.DestroyBuffer(vk->device, slab->buffer, NULL);
        vk->driver.FreeMemory(vk->device, slab->memory, NULL);
    }
    kt_free(kt_vk_allocator(vk), slab);
}

static kt_status map_slab(kt_vk *vk, kt_vk_slab *slab, void **mapped)
{
    const kt_vk_driver *driver = &vk->driver;
    VkBufferCreateInfo buffer_info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .size = SLAB_SHEETS * SHEET_BYTES,
                                      .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    KT_VK_TRY(driver, CreateBuffer, vk->device, &buffer_info, NULL, &buffer);
    slab->buffer = buffer;

    /* Every buffer can have coherent memory; cached memory is much quicker to read. */
    VkMemoryRequirements needs;
    driver->GetBufferMemoryRequirements(vk->device, buffer, &needs);
    VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t type = kt_vk_memory_type(&vk->card, needs.memoryTypeBits, coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    VkMemoryAllocateInfo memory_info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = type != UINT32_MAX ? type : kt_vk_memory_type(&vk->card, needs.memoryTypeBits, coherent)};
    VkDeviceMemory memory;
    KT_VK_TRY(driver, AllocateMemory, vk->device, &memory_info, NULL, &memory);
    slab->memory = memory;
    KT_VK_TRY(driver, BindBufferMemory, vk->device, buffer, memory, 0);
    KT_VK_TRY(driver, MapMemory, vk->device, memory, 0, VK_WHOLE_SIZE, 0, mapped);
    return KT_OK;
}

static void add_slab(kt_vk *vk)
{
    kt_vk_slab *slab = KT_NEW(kt_vk_allocator(vk), kt_vk_slab);
    if (!slab)
        return;
    void *mapped;
    if (map_slab(vk, slab, &mapped) != KT_OK) {
        destroy_slab(vk, slab);
        return;
    }
    for (size_t i = 0; i < SLAB_SHEETS; i++) {
        kt_vk_result *results = (kt_vk_result *)mapped + i * KT_VK_SHEET_RESULTS;
        slab->sheets[i] = (kt_vk_sheet){slab->buffer, i * SHEET_BYTES, results, vk->readback.spare};
        vk->readback.spare = &slab->sheets[i];
    }
    slab->next = vk->readback.slabs;
    vk->readback.slabs = slab;
}

kt_vk_sheet *kt_vk_sheet_take(kt_vk *vk)
{
    if (!vk->readback.spare)
        add_slab(vk);
    kt_vk_sheet *sheet = vk->readback.spare;
    if (sheet)
        vk->readback.spare = sheet->next;
    return sheet;
}

void kt_vk_sheets_return(kt_vk *vk, kt_vk_sheet *sheets)
{
    for (kt_vk_sheet *next; sheets; sheets = next) {
        next = sheets->next;
        sheets->next = vk->readback.spare;
        vk->readback.spare = sheets;
    }
}

void kt_vk_readback_free(kt_vk *vk)
{
    for (kt_vk_slab *slab = vk->readback.slabs, *next; slab; slab = next) {
        next = slab->next;
        destroy_slab(vk, slab);
    }
}
