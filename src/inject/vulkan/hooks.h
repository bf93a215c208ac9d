/* The device functions that the layer takes over. Each has a kt_layer_NAME, and a place in the table of the next layer.
 * The second column is the suffix of an extension's name for the same function, or nothing. */
#ifndef KT_INJECT_VULKAN_HOOKS_H
#define KT_INJECT_VULKAN_HOOKS_H

#include "backend/vulkan/driver.h"
#include "inject/vulkan/newer.h"

#ifdef VK_EXT_mesh_shader
#define KT_LAYER_MESH_HOOKS(X)         \
    X(CmdDrawMeshTasksEXT, "")         \
    X(CmdDrawMeshTasksIndirectEXT, "") \
    X(CmdDrawMeshTasksIndirectCountEXT, "")
#else
#define KT_LAYER_MESH_HOOKS(X)
#endif

#ifdef VK_KHR_ray_tracing_maintenance1
#define KT_LAYER_LATER_RAY_HOOKS(X) X(CmdTraceRaysIndirect2KHR, "")
#else
#define KT_LAYER_LATER_RAY_HOOKS(X)
#endif

/* Below --detail draw a program's draws go straight to the driver. */
#define KT_LAYER_DRAW_HOOKS(X)            \
    X(CmdDraw, "")                        \
    X(CmdDrawIndexed, "")                 \
    X(CmdDrawIndirect, "")                \
    X(CmdDrawIndexedIndirect, "")         \
    X(CmdDrawIndirectCount, "KHR")        \
    X(CmdDrawIndexedIndirectCount, "KHR") \
    X(CmdDrawMultiEXT, "")                \
    X(CmdDrawMultiIndexedEXT, "")         \
    X(CmdClearAttachments, "")            \
    KT_LAYER_MESH_HOOKS(X)

/* These belong to an instance extension, so a loader may ask the instance for them. */
#define KT_LAYER_DEBUG_HOOKS(X)         \
    X(SetDebugUtilsObjectNameEXT, "")   \
    X(CmdBeginDebugUtilsLabelEXT, "")   \
    X(CmdEndDebugUtilsLabelEXT, "")     \
    X(QueueBeginDebugUtilsLabelEXT, "") \
    X(QueueEndDebugUtilsLabelEXT, "")

#define KT_LAYER_OTHER_HOOKS(X)              \
    X(GetDeviceQueue, "")                    \
    X(GetDeviceQueue2, "")                   \
    X(QueueSubmit, "")                       \
    X(QueueSubmit2, "KHR")                   \
    X(QueuePresentKHR, "")                   \
    X(AcquireNextImageKHR, "")               \
    X(AcquireNextImage2KHR, "")              \
    X(WaitForPresentKHR, "")                 \
    X(DestroySwapchainKHR, "")               \
    X(QueueWaitIdle, "")                     \
    X(DeviceWaitIdle, "")                    \
    X(WaitForFences, "")                     \
    X(WaitSemaphores, "KHR")                 \
    X(GetFenceStatus, "")                    \
    X(GetSemaphoreCounterValue, "KHR")       \
    X(SignalSemaphore, "KHR")                \
    X(CreateFence, "")                       \
    X(DestroyFence, "")                      \
    X(CreateSemaphore, "")                   \
    X(DestroySemaphore, "")                  \
    X(QueueBindSparse, "")                   \
    X(AcquireProfilingLockKHR, "")           \
    X(ReleaseProfilingLockKHR, "")           \
    X(GetQueryPoolResults, "")               \
    X(AllocateMemory, "")                    \
    X(FreeMemory, "")                        \
    X(CreateBuffer, "")                      \
    X(DestroyBuffer, "")                     \
    X(BindBufferMemory, "")                  \
    X(BindBufferMemory2, "KHR")              \
    X(BindImageMemory, "")                   \
    X(BindImageMemory2, "KHR")               \
    X(CreateQueryPool, "")                   \
    X(CmdBeginQuery, "")                     \
    X(CmdBeginQueryIndexedEXT, "")           \
    X(CreateImage, "")                       \
    X(DestroyImage, "")                      \
    X(CreateImageView, "")                   \
    X(DestroyImageView, "")                  \
    X(CreateRenderPass, "")                  \
    X(CreateRenderPass2, "KHR")              \
    X(DestroyRenderPass, "")                 \
    X(CreateFramebuffer, "")                 \
    X(DestroyFramebuffer, "")                \
    X(CreateShaderModule, "")                \
    X(DestroyShaderModule, "")               \
    X(CreateComputePipelines, "")            \
    X(CreateGraphicsPipelines, "")           \
    X(CreateRayTracingPipelinesKHR, "")      \
    X(DestroyPipeline, "")                   \
    X(CreateShadersEXT, "")                  \
    X(DestroyShaderEXT, "")                  \
    X(DebugMarkerSetObjectNameEXT, "")       \
    X(CreateCommandPool, "")                 \
    X(ResetCommandPool, "")                  \
    X(DestroyCommandPool, "")                \
    X(AllocateCommandBuffers, "")            \
    X(FreeCommandBuffers, "")                \
    X(BeginCommandBuffer, "")                \
    X(EndCommandBuffer, "")                  \
    X(ResetCommandBuffer, "")                \
    X(CmdExecuteCommands, "")                \
    X(CmdPipelineBarrier, "")                \
    X(CmdPipelineBarrier2, "KHR")            \
    X(CmdWaitEvents, "")                     \
    X(CmdWaitEvents2, "KHR")                 \
    X(CmdWriteTimestamp, "")                 \
    X(CmdWriteTimestamp2, "KHR")             \
    X(CmdResetQueryPool, "")                 \
    X(CmdCopyQueryPoolResults, "")           \
    X(CmdDebugMarkerBeginEXT, "")            \
    X(CmdDebugMarkerEndEXT, "")              \
    X(CmdBeginRenderPass, "")                \
    X(CmdBeginRenderPass2, "KHR")            \
    X(CmdNextSubpass, "")                    \
    X(CmdNextSubpass2, "KHR")                \
    X(CmdEndRenderPass, "")                  \
    X(CmdEndRenderPass2, "KHR")              \
    X(CmdBeginRendering, "KHR")              \
    X(CmdEndRendering, "KHR")                \
    X(CmdEndRendering2EXT, "")               \
    X(CmdEndRendering2KHR, "")               \
    X(CmdBindPipeline, "")                   \
    X(CmdBindShadersEXT, "")                 \
    X(CmdDispatch, "")                       \
    X(CmdDispatchBase, "KHR")                \
    X(CmdDispatchIndirect, "")               \
    X(CmdTraceRaysKHR, "")                   \
    X(CmdTraceRaysIndirectKHR, "")           \
    X(CmdBuildAccelerationStructuresKHR, "") \
    X(CmdCopyBuffer, "")                     \
    X(CmdCopyBuffer2, "KHR")                 \
    X(CmdCopyImage, "")                      \
    X(CmdCopyImage2, "KHR")                  \
    X(CmdCopyBufferToImage, "")              \
    X(CmdCopyBufferToImage2, "KHR")          \
    X(CmdCopyImageToBuffer, "")              \
    X(CmdCopyImageToBuffer2, "KHR")          \
    X(CmdBlitImage, "")                      \
    X(CmdBlitImage2, "KHR")                  \
    X(CmdResolveImage, "")                   \
    X(CmdResolveImage2, "KHR")               \
    X(CmdUpdateBuffer, "")                   \
    X(CmdFillBuffer, "")                     \
    X(CmdClearColorImage, "")                \
    X(CmdClearDepthStencilImage, "")         \
    KT_LAYER_LATER_RAY_HOOKS(X)

#define KT_LAYER_HOOKS(X) KT_LAYER_DRAW_HOOKS(X) KT_LAYER_DEBUG_HOOKS(X) KT_LAYER_OTHER_HOOKS(X)

/* The layer only calls these. */
#define KT_LAYER_CALLED(X) X(CmdEndQuery, "") X(GetImageMemoryRequirements, "")

#define KT_LAYER_MEMBER(name, suffix) PFN_vk##name name;
typedef struct kt_layer_table {
    KT_LAYER_HOOKS(KT_LAYER_MEMBER)
    KT_LAYER_CALLED(KT_LAYER_MEMBER)
} kt_layer_table;
#undef KT_LAYER_MEMBER

#define KT_LAYER_DECLARE(name, suffix) __typeof__(*(PFN_vk##name)0) kt_layer_##name;
KT_LAYER_HOOKS(KT_LAYER_DECLARE)
KT_LAYER_DECLARE(CreateInstance, "")
KT_LAYER_DECLARE(DestroyInstance, "")
KT_LAYER_DECLARE(CreateDevice, "")
KT_LAYER_DECLARE(DestroyDevice, "")
#undef KT_LAYER_DECLARE

#endif
