/* The benchmark harness, the study and the tuner of bench.h, on Vulkan. */
#ifndef KERNTIME_VULKAN_BENCH_H
#define KERNTIME_VULKAN_BENCH_H

#include <kerntime/bench.h>
#include <kerntime/vulkan.h>

#ifdef __cplusplus
extern "C" {
#endif

/* `queue` is of the desc's family, which has compute or graphics; no other thread may use it during a benchmark.
 * `dispatch` gets a primary command buffer outside any render pass, binds what it needs, and leaves it open. Barriers
 * set each dispatch apart from all that comes before and after it. Destroy the runner before the device. */
KT_API kt_status kt_vk_runner_create(const kt_vk_desc *desc, VkQueue queue, kt_runner **runner);

#ifdef __cplusplus
}
#endif

#endif
