#include "backend/vulkan/readback.h"

#include "backend/vulkan/buffer.h"

#define SLAB_SHEETS 64
#define SHEET_BYTES (KT_VK_SHEET_RESULTS * sizeof(kt_vk_result))

_Static_assert(KT_VK_SHEET_RESULTS >= KT_VK_BLOCK_SLOTS, "any range fits a sheet");

typedef struct kt_vk_slab {
    kt_vk_buffer buffer;
    kt_vk_sheet sheets[SLAB_SHEETS];
    struct kt_vk_slab *next;
} kt_vk_slab;

static void add_slab(kt_vk *vk)
{
    kt_vk_slab *slab = KT_NEW(kt_vk_allocator(vk), kt_vk_slab);
    if (!slab || kt_vk_buffer_create(vk, SLAB_SHEETS * SHEET_BYTES, true, &slab->buffer) != KT_OK) {
        kt_free(kt_vk_allocator(vk), slab);
        return;
    }
    for (size_t i = 0; i < SLAB_SHEETS; i++) {
        kt_vk_result *results = (kt_vk_result *)slab->buffer.mapped + i * KT_VK_SHEET_RESULTS;
        slab->sheets[i] = (kt_vk_sheet){slab->buffer.handle, i * SHEET_BYTES, results, vk->readback.spare};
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
        if (!vk->has_abandoned_work)
            kt_vk_buffer_destroy(vk, slab->buffer);
        kt_free(kt_vk_allocator(vk), slab);
    }
}
