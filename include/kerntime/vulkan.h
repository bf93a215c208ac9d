/* GPU scopes in Vulkan command buffers.
 *
 *     {
 *         KT_VK_SCOPE_GUARD(gpu, commands, "blur");
 *         vkCmdDispatch(commands, 240, 135, 1);
 *     }
 *     vkEndCommandBuffer(commands);
 *     kt_vk_submit(gpu, queue, 1, &submit_info, fence);
 *
 * A call that takes a command buffer or a queue follows Vulkan's rule for it: one thread at a time. None of them waits
 * for the GPU. With a null gpu, execute and submit make only the driver's call, and the others do nothing. */
#ifndef KERNTIME_VULKAN_H
#define KERNTIME_VULKAN_H

#include <kerntime/kerntime.h>

#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kt_vk kt_vk;

/* No feature or extension is required. Two are used if they are enabled: VK_EXT_debug_utils for markers, and
 * VK_EXT_calibrated_timestamps or its KHR successor to place GPU times exactly among host times. */
typedef struct kt_vk_desc {
    size_t size;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr; /* default: that of libvulkan.so.1 */
    uint32_t queue_family;                            /* of every command buffer that is not described */
    bool has_host_query_reset;  /* the hostQueryReset feature is enabled; transfer and video queues need it */
    double timestamp_period_ns; /* default: the device's */
} kt_vk_desc;

/* How a command buffer was allocated and begun. One that is not described is taken for a primary of the default
 * family that may be submitted any number of times. */
typedef struct kt_vk_command_desc {
    size_t size;
    uint32_t queue_family; /* of its pool */
    VkCommandBufferLevel level;
    VkCommandBufferUsageFlags usage;
    uint32_t view_mask; /* of the subpass that a secondary continues */
    bool resumes_pass;  /* it, or the first secondary in it, starts with VK_RENDERING_RESUMING_BIT */
} kt_vk_command_desc;

/* A device with no timestamps is no failure: its scopes stay in the tree, untimed. */
KT_API kt_status kt_vk_create(kt_profiler *profiler, const kt_vk_desc *desc, kt_vk **gpu);

/* Call it before vkDestroyDevice. It waits for timed work that is still running. If none finishes for two seconds, the
 * rest is counted as dropped and keeps the Vulkan objects that it uses. Command buffers that hold scopes cannot be
 * submitted afterwards. */
KT_API void kt_vk_destroy(kt_vk *gpu);

/* Begins a scope inside the one that is open on the command buffer, or on its queue when it runs. The label is copied.
 * Like any command, a scope cannot be recorded in a subpass of secondaries or while a render pass is suspended. */
KT_API kt_scope kt_vk_begin(kt_vk *gpu, VkCommandBuffer commands, const char *label);

/* Likewise, for a label that never changes, as with kt_begin_static. */
KT_API kt_scope kt_vk_begin_static(kt_vk *gpu, VkCommandBuffer commands, const char *label);

/* Likewise, inside `parent`, which is open on any command buffer. A null parent makes a root. */
KT_API kt_scope kt_vk_begin_in(kt_vk *gpu, VkCommandBuffer commands, kt_scope parent, const char *label);

/* Ends a scope where it began, or in a primary that runs later on the same queue. One that begins in a secondary ends
 * there too, as Vulkan demands of its marker. */
KT_API void kt_vk_end(kt_vk *gpu, VkCommandBuffer commands, kt_scope scope);

/* Call it after vkBeginCommandBuffer. It forgets the earlier recording; the description lasts until the next one. */
KT_API void kt_vk_describe(kt_vk *gpu, VkCommandBuffer commands, const kt_vk_command_desc *desc);

/* Call it on entering a multiview subpass, and with 0 on leaving: a timestamp there takes a query for each view. */
KT_API void kt_vk_set_view_mask(kt_vk *gpu, VkCommandBuffer commands, uint32_t view_mask);

/* Forgets the recording and description of a command buffer that is being freed, or reset without having been
 * submitted. Recording a scope in one that has been submitted starts a new recording by itself. */
KT_API void kt_vk_forget(kt_vk *gpu, VkCommandBuffer commands);

/* vkCmdExecuteCommands, vkQueueSubmit and vkQueueSubmit2. A command buffer that holds scopes must go through these.
 * With a null gpu, kt_vk_submit2 needs Vulkan 1.3 and not only VK_KHR_synchronization2. */
KT_API void kt_vk_execute(kt_vk *gpu, VkCommandBuffer commands, uint32_t count, const VkCommandBuffer *secondaries);
KT_API VkResult kt_vk_submit(kt_vk *gpu, VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence);
KT_API VkResult kt_vk_submit2(kt_vk *gpu, VkQueue queue, uint32_t count, const VkSubmitInfo2 *submits, VkFence fence);

/* As KT_SCOPE_GUARD and KT_SCOPE: to the end of the enclosing block, and around the next statement. */
#define KT_VK_SCOPE_GUARD(gpu, commands, label) KT_GUARD_OF_(kt_vk, gpu, commands, KT_SITED_(label))
#define KT_VK_SCOPE(gpu, commands, label) KT_BLOCK_OF_(kt_vk, gpu, commands, KT_SITED_(label))

/* The rest of this file serves the macros. */

KT_API kt_scope kt_vk_begin_at_(kt_vk *gpu, VkCommandBuffer commands, const char *label, const char *file, int line);
KT_API kt_scope kt_vk_begin_static_at_(kt_vk *gpu, VkCommandBuffer commands, const char *label, const char *file,
                                       int line);
KT_API kt_scope kt_vk_begin_in_at_(kt_vk *gpu, VkCommandBuffer commands, kt_scope parent, const char *label,
                                   const char *file, int line);

#define kt_vk_begin(...) kt_vk_begin_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_vk_begin_static(...) kt_vk_begin_static_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_vk_begin_in(...) kt_vk_begin_in_at_(__VA_ARGS__, __FILE__, __LINE__)

typedef struct kt_vk_block_ {
    kt_vk *gpu;
    VkCommandBuffer commands;
    kt_scope scope;
} kt_vk_block_;

static inline kt_vk_block_ kt_vk_begin_block_(kt_vk *gpu, VkCommandBuffer commands, const char *label)
{
    kt_vk_block_ block = {gpu, commands, (kt_vk_begin_static)(gpu, commands, label)};
    return block;
}

static inline void kt_vk_end_block_(const kt_vk_block_ *block)
{
    kt_vk_end(block->gpu, block->commands, block->scope);
}

#ifdef KT_DISABLE
#define kt_vk_create(profiler, desc, gpu) KT_NO_RESULT_(kt_vk_create(profiler, desc, gpu), KT_OK, gpu)
#define kt_vk_destroy(...) KT_UNUSED_(kt_vk_destroy(__VA_ARGS__))
#define kt_vk_begin_at_(...) KT_NO_SCOPE_(kt_vk_begin_at_(__VA_ARGS__))
#define kt_vk_begin_static_at_(...) KT_NO_SCOPE_(kt_vk_begin_static_at_(__VA_ARGS__))
#define kt_vk_begin_in_at_(...) KT_NO_SCOPE_(kt_vk_begin_in_at_(__VA_ARGS__))
#define kt_vk_end(...) KT_UNUSED_(kt_vk_end(__VA_ARGS__))
#define kt_vk_describe(...) KT_UNUSED_(kt_vk_describe(__VA_ARGS__))
#define kt_vk_set_view_mask(...) KT_UNUSED_(kt_vk_set_view_mask(__VA_ARGS__))
#define kt_vk_forget(...) KT_UNUSED_(kt_vk_forget(__VA_ARGS__))
#define kt_vk_execute(gpu, ...) (KT_UNUSED_((void)(gpu)), vkCmdExecuteCommands(__VA_ARGS__))
#define kt_vk_submit(gpu, ...) (KT_UNUSED_((void)(gpu)), vkQueueSubmit(__VA_ARGS__))
#define kt_vk_submit2(gpu, ...) (KT_UNUSED_((void)(gpu)), vkQueueSubmit2(__VA_ARGS__))
#endif

#ifdef __cplusplus
}
#endif

#endif
