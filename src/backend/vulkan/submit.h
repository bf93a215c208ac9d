/* Makes a program's submit call with what timing it needs, which may be a fence and command buffers of ours. */
#ifndef KT_BACKEND_VULKAN_SUBMIT_H
#define KT_BACKEND_VULKAN_SUBMIT_H

#include "backend/vulkan/device.h"

/* One of the two arrays is set, unless the count is 0. */
typedef struct kt_vk_submit_call {
    VkQueue queue;
    uint32_t count;
    const VkSubmitInfo *submits;
    const VkSubmitInfo2 *submits2;
    VkFence fence;
    bool is_second_form;
} kt_vk_submit_call;

uint32_t kt_vk_command_count(const kt_vk_submit_call *call, uint32_t submit);
VkCommandBuffer kt_vk_command_at(const kt_vk_submit_call *call, uint32_t submit, uint32_t index);

/* Makes the call, timed if it holds anything to time, and records it as starting at *call_start_ns. */
VkResult kt_vk_submit_timed(kt_vk *vk, const kt_vk_submit_call *call, int64_t *call_start_ns);

/* Under `kerntime record`, times the scopes in submits that the program makes without kt_vk_submit, or stops. */
void kt_vk_take_submits(kt_vk *vk, bool takes_them);

#endif
