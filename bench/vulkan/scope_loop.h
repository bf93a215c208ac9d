/* Times the recording of empty scopes, in frames that are submitted and collected as a program's would be. */
#ifndef KT_BENCH_VULKAN_SCOPE_LOOP_H
#define KT_BENCH_VULKAN_SCOPE_LOOP_H

#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SCOPES_PER_FRAME 500
#define SIDE_LIMIT 3

typedef struct scope_device {
    VkInstance instance;
    VkPhysicalDevice card;
    VkDevice device;
    uint32_t family;
    VkQueue queue;
    VkCommandBuffer spare; /* not begun */
} scope_device;

/* `open`, `prepare` and `close` may be null. */
typedef struct scope_side {
    void (*open)(const scope_device *device);
    void (*prepare)(VkCommandBuffer commands); /* not timed */
    void (*record)(VkCommandBuffer commands);
    VkResult (*submit)(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence);
    void (*close)(void);
} scope_side;

/* The sides take turns with frames, and each gets a line with the nanoseconds of one scope in its median frame.
 * VK_EXT_debug_utils is off, since Tracy makes no markers. */
void print_scope_times(const scope_side *sides, int count);

#ifdef __cplusplus
}
#endif

#endif
