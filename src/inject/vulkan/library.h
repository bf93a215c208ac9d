/* What the layer does for a copy of the library in the program: see kt_vk_offer_submits. */
#ifndef KT_INJECT_VULKAN_LIBRARY_H
#define KT_INJECT_VULKAN_LIBRARY_H

#include "backend/vulkan/submit.h"

void kt_layer_offer_submits(void *user, PFN_vkQueueSubmit first_in_chain, kt_vk_submit_taker take);

/* True if the library has made the call, which then came through the layer again. */
bool kt_layer_offer_submit(const kt_vk_submit_call *call, uint32_t family, VkResult *result);

#endif
