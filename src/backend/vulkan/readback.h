/* Host-visible memory that query results are copied to. Submissions borrow it a sheet at a time, from a few large
 * allocations, since a device allows only so many. */
#ifndef KT_BACKEND_VULKAN_READBACK_H
#define KT_BACKEND_VULKAN_READBACK_H

#include "backend/vulkan/driver.h"

/* Holds the results of a whole block. */
#define KT_VK_SHEET_RESULTS 256

#define KT_VK_RESULT_FLAGS (VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)

typedef struct kt_vk_result {
    uint64_t ticks, is_available;
} kt_vk_result;

typedef struct kt_vk_sheet {
    VkBuffer buffer;
    VkDeviceSize offset;
    kt_vk_result *results;
    struct kt_vk_sheet *next;
} kt_vk_sheet;

typedef struct kt_vk_readback {
    struct kt_vk_slab *slabs;
    kt_vk_sheet *spare;
} kt_vk_readback;

/* Both need the device's lock. Taking gives null when memory runs out; returning takes a list. */
kt_vk_sheet *kt_vk_sheet_take(kt_vk *vk);
void kt_vk_sheets_return(kt_vk *vk, kt_vk_sheet *sheets);

void kt_vk_readback_free(kt_vk *vk);

#endif
