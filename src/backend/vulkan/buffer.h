/* A buffer with memory of its own. */
#ifndef KT_BACKEND_VULKAN_BUFFER_H
#define KT_BACKEND_VULKAN_BUFFER_H

#include "backend/vulkan/device.h"

typedef struct kt_vk_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *mapped; /* of one on the host */
} kt_vk_buffer;

/* For storage and transfers. After a failure *buffer is left as it was. */
kt_status kt_vk_buffer_create(const kt_vk *vk, size_t bytes, bool is_on_host, kt_vk_buffer *buffer);
void kt_vk_buffer_destroy(const kt_vk *vk, kt_vk_buffer buffer);

#endif
