/* Keeps each execution's timestamps from being overwritten by the next, and hands them to the core. */
#ifndef KT_BACKEND_VULKAN_RESULTS_H
#define KT_BACKEND_VULKAN_RESULTS_H

#include "backend/vulkan/submission.h"

/* These three need the device's lock. Whether a range that is claimed already has the same slots and run: */
bool kt_vk_range_repeats(const kt_vk_range *range);

/* Lists a range as unread, once the results of earlier executions of its slots are saved or given up. */
void kt_vk_range_claim(kt_vk *vk, kt_vk_range *range, bool is_simultaneous);
void kt_vk_range_release(kt_vk_range *range);

/* From the host. */
void kt_vk_range_reset(const kt_vk *vk, const kt_vk_range *range);

/* For a recording that is about to run untimed: protects earlier results from it, and resets its queries if it can. */
void kt_vk_run_untimed(kt_vk *vk, kt_recorder *recorder);

kt_outcome kt_vk_poll(kt_gpu *gpu, kt_batch *batch);
void kt_vk_read(kt_gpu *gpu, kt_batch *batch, size_t segment, uint64_t *ticks);
void kt_vk_retire(kt_gpu *gpu, kt_batch *batch, kt_outcome outcome);

#endif
