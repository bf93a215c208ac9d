/* The parts of Vulkan that the layer follows and Debian 12's headers lack. A program may be newer than our build. */
#ifndef KT_INJECT_VULKAN_NEWER_H
#define KT_INJECT_VULKAN_NEWER_H

#include <vulkan/vulkan_core.h>

#ifndef VK_EXT_shader_object
VK_DEFINE_NON_DISPATCHABLE_HANDLE(VkShaderEXT)
#define VK_SHADER_CODE_TYPE_SPIRV_EXT 1U
#define VK_OBJECT_TYPE_SHADER_EXT ((VkObjectType)1000482000)

typedef struct VkShaderCreateInfoEXT {
    VkStructureType sType;
    const void *pNext;
    VkFlags flags;
    VkShaderStageFlagBits stage;
    VkShaderStageFlags nextStage;
    uint32_t codeType;
    size_t codeSize;
    const void *pCode;
    const char *pName;
    uint32_t setLayoutCount;
    const VkDescriptorSetLayout *pSetLayouts;
    uint32_t pushConstantRangeCount;
    const VkPushConstantRange *pPushConstantRanges;
    const VkSpecializationInfo *pSpecializationInfo;
} VkShaderCreateInfoEXT;

typedef VkResult (*PFN_vkCreateShadersEXT)(VkDevice, uint32_t, const VkShaderCreateInfoEXT *,
                                           const VkAllocationCallbacks *, VkShaderEXT *);
typedef void (*PFN_vkDestroyShaderEXT)(VkDevice, VkShaderEXT, const VkAllocationCallbacks *);
typedef void (*PFN_vkCmdBindShadersEXT)(VkCommandBuffer, uint32_t, const VkShaderStageFlagBits *, const VkShaderEXT *);
#endif

#ifndef VK_EXT_fragment_density_map_offset
typedef struct VkRenderingEndInfoEXT VkRenderingEndInfoEXT;
typedef void (*PFN_vkCmdEndRendering2EXT)(VkCommandBuffer, const VkRenderingEndInfoEXT *);
#endif

#ifndef VK_KHR_maintenance10
typedef PFN_vkCmdEndRendering2EXT PFN_vkCmdEndRendering2KHR;
#endif

#ifndef VK_EXT_nested_command_buffer
#define VK_RENDERING_CONTENTS_INLINE_BIT_EXT 0x10U
#endif

#endif
