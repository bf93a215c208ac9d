/* Habits in the objects that a program makes. Those that need no real driver's checks leave out what the fake ignores.
 */
#include "habits.h"

#include <unistd.h>

#include "rays.rgen.h"
#include "sized.comp.h"

static VkPipeline create_ray_pipeline(void)
{
    VkPipelineShaderStageCreateInfo stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_RAYGEN_BIT_KHR,
                                             .module = app_create_module(&own.app, APP_CODE(rays_rgen)),
                                             .pName = "main"};
    VkRayTracingShaderGroupCreateInfoKHR group = {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
                                                  .closestHitShader = VK_SHADER_UNUSED_KHR,
                                                  .anyHitShader = VK_SHADER_UNUSED_KHR,
                                                  .intersectionShader = VK_SHADER_UNUSED_KHR};
    VkRayTracingPipelineCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
                                              .stageCount = 1,
                                              .pStages = &stage,
                                              .groupCount = 1,
                                              .pGroups = &group,
                                              .maxPipelineRayRecursionDepth = 1,
                                              .layout = own.app.layout};
    VkPipeline pipeline;
    CHECK(LOAD(vkCreateRayTracingPipelinesKHR)(own.app.device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL,
                                               &pipeline));
    vkDestroyShaderModule(own.app.device, stage.module, NULL);
    return pipeline;
}

static void rays(void)
{
    VkDevice device = own.app.device;
    VkPipeline pipeline = create_ray_pipeline();
    VkPhysicalDeviceRayTracingPipelinePropertiesKHR limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR};
    vkGetPhysicalDeviceProperties2(
        own.app.card,
        &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &limits});
    own.app.buffer_usage = VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    app_buffer table = app_create_buffer(&own.app, NULL, limits.shaderGroupBaseAlignment, true);
    CHECK(
        LOAD(vkGetRayTracingShaderGroupHandlesKHR)(device, pipeline, 0, 1, limits.shaderGroupHandleSize, table.mapped));
    VkBufferDeviceAddressInfo where = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, table.handle};
    VkStridedDeviceAddressRegionKHR generation = {vkGetBufferDeviceAddress(device, &where),
                                                  limits.shaderGroupBaseAlignment, limits.shaderGroupBaseAlignment};
    VkStridedDeviceAddressRegionKHR none = {0};
    VkCommandBuffer commands = primary(ONCE);
    app_bind(&own.app, commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline, own.grinder.set, (uint32_t[4]){0});
    LOAD(vkCmdTraceRaysKHR)(commands, &generation, &none, &none, &none, 320, 200, 1);
    run(commands);
    app_destroy_buffer(&own.app, table);
    vkDestroyPipeline(device, pipeline, NULL);
}

static VkShaderEXT create_shader(VkShaderStageFlagBits stage, const char *name)
{
    uint32_t width = 16;
    VkSpecializationInfo constants = {1, &(VkSpecializationMapEntry){7, 0, sizeof width}, sizeof width, &width};
    VkShaderCreateInfoEXT info = {.sType = (VkStructureType)1000482002,
                                  .stage = stage,
                                  .codeType = 1, /* SPIR-V */
                                  .codeSize = sizeof sized_comp,
                                  .pCode = sized_comp,
                                  .pName = "main",
                                  .setLayoutCount = 1,
                                  .pSetLayouts = &own.app.set_layout,
                                  .pushConstantRangeCount = 1,
                                  .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, 16},
                                  .pSpecializationInfo = &constants};
    VkShaderEXT shader;
    CHECK(LOAD(vkCreateShadersEXT)(own.app.device, 1, &info, NULL, &shader));
    app_name(&own.app, VK_OBJECT_TYPE_SHADER_EXT, (uint64_t)shader, name);
    return shader;
}

static void draw_with_shaders(VkCommandBuffer commands)
{
    VkShaderStageFlagBits stages[] = {VK_SHADER_STAGE_FRAGMENT_BIT, VK_SHADER_STAGE_VERTEX_BIT};
    VkShaderEXT shaders[] = {create_shader(stages[0], "shade"), create_shader(stages[1], "place")};
    app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_INLINE);
    stage_draw(&own, commands);
    LOAD(vkCmdBindShadersEXT)(commands, 2, stages, shaders);
    vkCmdDraw(commands, 3, 1, 0, 0);
    LOAD(vkCmdBindShadersEXT)(commands, 1, stages, NULL);
    vkCmdDraw(commands, 3, 1, 0, 0);
    vkCmdEndRenderPass(commands);
}

static void shader_objects(void)
{
    VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
    VkShaderEXT shaders[] = {create_shader(stage, "named"), create_shader(stage, NULL)};
    VkCommandBuffer commands = primary(ONCE);
    stage_work(&own, commands, 1);
    for (int i = 0; i < 2; i++) {
        app_barrier(commands);
        LOAD(vkCmdBindShadersEXT)(commands, 1, &stage, &shaders[i]);
        vkCmdDispatch(commands, 1, 1, 1);
    }
    stage_work(&own, commands, 1);
    if (own.fake)
        draw_with_shaders(commands);
    run(commands);
    for (int i = 0; i < 2; i++)
        LOAD(vkDestroyShaderEXT)(own.app.device, shaders[i], NULL);
}

/* Two pipelines from identifiers of code, and one that is only linked, whose stages are ignored. */
static void pipelines_without_code(void)
{
    VkCommandBuffer commands = primary(ONCE);
    VkPipeline pipeline;
    for (uint8_t identifier = 0; identifier < 2; identifier++) {
        VkDebugUtilsObjectNameInfoEXT name = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                              .pObjectName = "cached"};
        VkPipelineShaderStageModuleIdentifierCreateInfoEXT known = {
            VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT, &name, 1, &identifier};
        VkComputePipelineCreateInfo info = {
            .stage = {.pNext = &known, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
        CHECK(vkCreateComputePipelines(own.app.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
        vkCmdDispatch(commands, 1, 1, 1);
    }
    run(commands);
    VkPipelineLibraryCreateInfoKHR parts = {VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR, NULL, 1, &own.painter};
    VkPipelineShaderStageCreateInfo nonsense = {.pSpecializationInfo = &(VkSpecializationInfo){.mapEntryCount = 1}};
    VkGraphicsPipelineCreateInfo linked = {.pNext = &parts, .stageCount = 1, .pStages = &nonsense};
    CHECK(vkCreateGraphicsPipelines(own.app.device, VK_NULL_HANDLE, 1, &linked, NULL, &pipeline));
}

/* The fake driver gives render passes that are alike one handle, as Vulkan allows. */
static void twin_passes(void)
{
    app_destroy_canvas(&own.app, app_create_canvas(&own.app, NULL, own.canvas.size, THREE_VIEWS));
    VkCommandBuffer commands = primary(ONCE);
    app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_INLINE);
    stage_draw(&own, commands);
    vkCmdEndRenderPass(commands);
    run(commands);
}

/* From the four layers of the canvas to four slices. */
static void copy_to_volume(void)
{
    VkExtent3D extent = {own.canvas.size.width, own.canvas.size.height, 4};
    VkImageCreateInfo info = {
        .imageType = VK_IMAGE_TYPE_3D, .format = VK_FORMAT_R8G8B8A8_UNORM, .extent = extent, .arrayLayers = 1};
    VkImage volume;
    CHECK(vkCreateImage(own.app.device, &info, NULL, &volume));
    VkImageCopy region = {.srcSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 4},
                          .dstSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                          .extent = extent};
    VkCommandBuffer commands = primary(ONCE);
    vkCmdCopyImage(commands, own.canvas.image, VK_IMAGE_LAYOUT_GENERAL, volume, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    run(commands);
}

/* Presents two windows one by one ten times, and then the first alone five times. Asks for images with no timeout. */
static void two_windows(void)
{
    static char places[2];
    VkCommandBuffer commands = primary(ONCE);
    stage_work(&own, commands, 1);
    run(commands);
    for (int i = 0; i < 25; i++) {
        VkSwapchainKHR swapchain = (VkSwapchainKHR)(void *)&places[i < 20 ? i % 2 : 0];
        uint32_t image = 0;
        CHECK(vkAcquireNextImageKHR(own.app.device, swapchain, 0, VK_NULL_HANDLE, VK_NULL_HANDLE, &image));
        VkPresentInfoKHR info = {.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                                 .swapchainCount = 1,
                                 .pSwapchains = &swapchain,
                                 .pImageIndices = &image};
        CHECK(vkQueuePresentKHR(own.app.queue, &info));
    }
}

static const VkPhysicalDeviceVulkan12Features address_features = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .bufferDeviceAddress = VK_TRUE};
static const VkPhysicalDeviceRayTracingPipelineFeaturesKHR ray_features = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR,
    .pNext = (void *)&address_features,
    .rayTracingPipeline = VK_TRUE};

/* A VkPhysicalDeviceShaderObjectFeaturesEXT, which older headers lack. */
static const struct {
    VkBaseInStructure header;
    VkBool32 shader_object;
} shader_features = {{(VkStructureType)1000482000, NULL}, VK_TRUE};

const habit object_habits[] = {
    {"rays",
     rays,
     {.features = &ray_features,
      .extensions = {VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME, VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                     VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME}},
     0},
    {"shader_objects", shader_objects, {.features = &shader_features, .extensions = {"VK_EXT_shader_object"}}, 0},
    {"pipelines_without_code", pipelines_without_code, {0}, 0},
    {"twin_passes", twin_passes, {0}, THREE_VIEWS},
    {"copy_to_volume", copy_to_volume, {0}, THREE_VIEWS},
    {"two_windows", two_windows, {.extensions = {VK_KHR_SWAPCHAIN_EXTENSION_NAME}}, 0},
    {0},
};
