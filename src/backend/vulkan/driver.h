/* The Vulkan functions that the back end calls, loaded for each device. */
#ifndef KT_BACKEND_VULKAN_DRIVER_H
#define KT_BACKEND_VULKAN_DRIVER_H

#include "base/status.h"

#include <kerntime/vulkan.h>

#define KT_VK_INSTANCE_FUNCTIONS(X)           \
    X(EnumeratePhysicalDevices)               \
    X(GetPhysicalDeviceProperties)            \
    X(GetPhysicalDeviceMemoryProperties)      \
    X(GetPhysicalDeviceQueueFamilyProperties) \
    X(EnumerateDeviceExtensionProperties)

#define KT_VK_DEVICE_FUNCTIONS(X)  \
    X(QueueSubmit)                 \
    X(CreateQueryPool)             \
    X(DestroyQueryPool)            \
    X(GetQueryPoolResults)         \
    X(CreateFence)                 \
    X(DestroyFence)                \
    X(ResetFences)                 \
    X(GetFenceStatus)              \
    X(WaitForFences)               \
    X(CreateBuffer)                \
    X(DestroyBuffer)               \
    X(GetBufferMemoryRequirements) \
    X(AllocateMemory)              \
    X(FreeMemory)                  \
    X(BindBufferMemory)            \
    X(MapMemory)                   \
    X(CreateCommandPool)           \
    X(DestroyCommandPool)          \
    X(ResetCommandPool)            \
    X(AllocateCommandBuffers)      \
    X(BeginCommandBuffer)          \
    X(EndCommandBuffer)            \
    X(CmdWriteTimestamp)           \
    X(CmdResetQueryPool)           \
    X(CmdCopyQueryPoolResults)     \
    X(CmdFillBuffer)               \
    X(CmdPipelineBarrier)          \
    X(CmdExecuteCommands)

#define KT_VK_MEMBER(name) PFN_vk##name name;

/* Any function, by way of the driver's instance. */
#define KT_VK_FUNCTION(driver, name) ((PFN_vk##name)(driver)->GetInstanceProcAddr((driver)->instance, "vk" #name))

/* Under `kerntime record` the layer offers this under the name below. Between a call with true and one with false, it
 * takes the calling thread's Vulkan calls for the library's own, and passes them on unrecorded. */
typedef void (*kt_vk_set_own_calls)(bool are_own);
#define KT_VK_SET_OWN_CALLS "vkSetOwnCallsKERNTIME"

/* With this the layer offers each of the program's submits to `take`, until it is called again with a null one. A taker
 * that returns true has made the call. One of the two arrays is null. */
typedef bool (*kt_vk_submit_taker)(void *user, VkQueue queue, uint32_t family, uint32_t count,
                                   const VkSubmitInfo *submits, const VkSubmitInfo2 *submits2, VkFence fence,
                                   VkResult *result);
typedef void (*kt_vk_offer_submits)(void *user, PFN_vkQueueSubmit first_in_chain, kt_vk_submit_taker take);
#define KT_VK_OFFER_SUBMITS "vkOfferSubmitsKERNTIME"

typedef struct kt_vk_driver {
    VkInstance instance;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
    KT_VK_INSTANCE_FUNCTIONS(KT_VK_MEMBER)
    KT_VK_DEVICE_FUNCTIONS(KT_VK_MEMBER)

    /* Null unless their version or extension is enabled. */
    PFN_vkQueueSubmit2 QueueSubmit2;
    PFN_vkResetQueryPool ResetQueryPool;
    PFN_vkGetCalibratedTimestampsEXT GetCalibratedTimestamps;
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT GetTimeDomains;
    PFN_vkCmdBeginDebugUtilsLabelEXT CmdBeginLabel;
    PFN_vkCmdEndDebugUtilsLabelEXT CmdEndLabel;
    kt_vk_set_own_calls set_own_calls;
    kt_vk_offer_submits offer_submits;
} kt_vk_driver;

/* A function of the system's loader, or null with kt_last_error() set. */
PFN_vkVoidFunction kt_vk_loader_function(const char *name);

/* A null `get` is that of the system's loader. */
kt_status kt_vk_load_instance(kt_vk_driver *driver, PFN_vkGetInstanceProcAddr get, VkInstance instance);
kt_status kt_vk_load_device(kt_vk_driver *driver, VkDevice device);

/* Sets kt_last_error() for a call that returned an error, and gives the status that stands for it. */
kt_status kt_vk_check(VkResult result, const char *call);

#define KT_VK_TRY(driver, name, ...) KT_TRY(kt_vk_check((driver)->name(__VA_ARGS__), "vk" #name))

/* For a call that ends with an allocator and a place for the handle. Vulkan leaves that place undefined after a
 * failure; this leaves it null, which is safe to destroy. */
#define KT_VK_TRY_CREATE(driver, name, handle, ...)                                              \
    do {                                                                                         \
        kt_status created_ = kt_vk_check((driver)->name(__VA_ARGS__, NULL, handle), "vk" #name); \
        if (created_ != KT_OK) {                                                                 \
            *(handle) = VK_NULL_HANDLE;                                                          \
            return created_;                                                                     \
        }                                                                                        \
    } while (0)

#endif
