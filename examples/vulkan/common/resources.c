#include "app.h"

static VkDeviceMemory allocate(const app *app, VkMemoryRequirements needs, VkMemoryPropertyFlags wanted)
{
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(app->card, &all);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (all.memoryTypes[type].propertyFlags & wanted) != wanted)
        type++;
    VkDeviceMemory memory;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, type};
    VkMemoryAllocateFlagsInfo addressed = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, NULL,
                                           VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, 0};
    if (app->buffer_usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        info.pNext = &addressed;
    CHECK(vkAllocateMemory(app->device, &info, NULL, &memory));
    return memory;
}

app_buffer app_create_buffer(const app *app, const char *name, VkDeviceSize bytes, bool is_on_host)
{
    app_buffer buffer = {0};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = bytes,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT | app->buffer_usage};
    CHECK(vkCreateBuffer(app->device, &info, NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(app->device, buffer.handle, &needs);
    buffer.memory = allocate(app, needs,
                             is_on_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                                        : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    CHECK(vkBindBufferMemory(app->device, buffer.handle, buffer.memory, 0));
    if (is_on_host)
        CHECK(vkMapMemory(app->device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped));
    app_name(app, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer.handle, name);
    return buffer;
}

void app_destroy_buffer(const app *app, app_buffer buffer)
{
    vkDestroyBuffer(app->device, buffer.handle, NULL);
    vkFreeMemory(app->device, buffer.memory, NULL);
}

VkDescriptorSet app_create_set(const app *app, app_buffer source, app_buffer target)
{
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, app->descriptors, 1,
                                        &app->set_layout};
    VkDescriptorSet set;
    CHECK(vkAllocateDescriptorSets(app->device, &info, &set));
    VkDescriptorBufferInfo buffers[] = {{source.handle, 0, VK_WHOLE_SIZE}, {target.handle, 0, VK_WHOLE_SIZE}};
    for (uint32_t i = 0; i < 2; i++) {
        VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = set,
                                      .dstBinding = i,
                                      .descriptorCount = 1,
                                      .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                      .pBufferInfo = &buffers[i]};
        vkUpdateDescriptorSets(app->device, 1, &write, 0, NULL);
    }
    return set;
}

VkShaderModule app_create_module(const app *app, app_code code)
{
    VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0, code.bytes, code.words};
    VkShaderModule module;
    CHECK(vkCreateShaderModule(app->device, &info, NULL, &module));
    return module;
}

static VkPipelineShaderStageCreateInfo create_stage(const app *app, VkShaderStageFlagBits stage, app_code code)
{
    return (VkPipelineShaderStageCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = stage,
                                             .module = app_create_module(app, code),
                                             .pName = "main"};
}

VkPipeline app_create_kernel(const app *app, const char *name, app_code code, uint32_t variant)
{
    VkSpecializationInfo constants = {1, &(VkSpecializationMapEntry){0, 0, sizeof variant}, sizeof variant, &variant};
    VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = create_stage(app, VK_SHADER_STAGE_COMPUTE_BIT, code),
                                        .layout = app->layout};
    info.stage.pSpecializationInfo = variant ? &constants : NULL;
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(app->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(app->device, info.stage.module, NULL);
    app_name(app, VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, name);
    return pipeline;
}

void app_bind(const app *app, VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline,
              VkDescriptorSet set, const uint32_t constants[4])
{
    vkCmdBindPipeline(commands, point, pipeline);
    vkCmdBindDescriptorSets(commands, point, app->layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, app->layout, VK_SHADER_STAGE_ALL, 0, 16, constants);
}

static void create_image(const app *app, app_canvas *canvas, uint32_t layers)
{
    VkImageCreateInfo image = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {canvas->size.width, canvas->size.height, 1},
                               .mipLevels = 1,
                               .arrayLayers = layers,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    CHECK(vkCreateImage(app->device, &image, NULL, &canvas->image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(app->device, canvas->image, &needs);
    canvas->memory = allocate(app, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    CHECK(vkBindImageMemory(app->device, canvas->image, canvas->memory, 0));
    VkImageViewCreateInfo view = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = canvas->image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                                  .format = image.format,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layers}};
    CHECK(vkCreateImageView(app->device, &view, NULL, &canvas->view));
}

static VkRenderPass create_pass(const app *app, uint32_t view_mask)
{
    VkAttachmentDescription attachment = {.format = VK_FORMAT_R8G8B8A8_UNORM,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                          .finalLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                    .pColorAttachments =
                                        &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL}};
    VkPipelineStageFlags output = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    VkPipelineStageFlags transfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
    VkAccessFlags writes = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT;
    VkSubpassDependency dependencies[] = {
        {VK_SUBPASS_EXTERNAL, 0, output | transfer, output, writes, writes | VK_ACCESS_COLOR_ATTACHMENT_READ_BIT, 0},
        {0, VK_SUBPASS_EXTERNAL, output, transfer, writes, VK_ACCESS_TRANSFER_READ_BIT, 0},
    };
    VkRenderPassMultiviewCreateInfo views = {
        .sType = VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO, .subpassCount = 1, .pViewMasks = &view_mask};
    VkRenderPassCreateInfo info = {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   view_mask ? &views : NULL,
                                   0,
                                   1,
                                   &attachment,
                                   1,
                                   &subpass,
                                   2,
                                   dependencies};
    VkRenderPass pass;
    CHECK(vkCreateRenderPass(app->device, &info, NULL, &pass));
    return pass;
}

app_canvas app_create_canvas(const app *app, const char *name, VkExtent2D size, uint32_t view_mask)
{
    app_canvas canvas = {.size = size, .pass = create_pass(app, view_mask)};
    create_image(app, &canvas, 32 - (uint32_t)__builtin_clz(view_mask | 1));
    VkFramebufferCreateInfo info = {
        VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, NULL, 0, canvas.pass, 1, &canvas.view, size.width, size.height, 1};
    CHECK(vkCreateFramebuffer(app->device, &info, NULL, &canvas.framebuffer));
    app_name(app, VK_OBJECT_TYPE_IMAGE, (uint64_t)canvas.image, name);
    return canvas;
}

void app_destroy_canvas(const app *app, app_canvas canvas)
{
    vkDestroyFramebuffer(app->device, canvas.framebuffer, NULL);
    vkDestroyRenderPass(app->device, canvas.pass, NULL);
    vkDestroyImageView(app->device, canvas.view, NULL);
    vkDestroyImage(app->device, canvas.image, NULL);
    vkFreeMemory(app->device, canvas.memory, NULL);
}

void app_begin_pass(VkCommandBuffer commands, const app_canvas *canvas, VkSubpassContents contents)
{
    VkClearValue black = {0};
    VkRenderPassBeginInfo info = {VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                  NULL,
                                  canvas->pass,
                                  canvas->framebuffer,
                                  {{0, 0}, canvas->size},
                                  1,
                                  &black};
    vkCmdBeginRenderPass(commands, &info, contents);
}

VkPipeline app_create_painter(const app *app, const char *name, const app_canvas *canvas, app_code vertex,
                              app_code fragment)
{
    VkPipelineShaderStageCreateInfo stages[] = {create_stage(app, VK_SHADER_STAGE_VERTEX_BIT, vertex),
                                                create_stage(app, VK_SHADER_STAGE_FRAGMENT_BIT, fragment)};
    VkPipelineVertexInputStateCreateInfo input = {.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
    VkPipelineInputAssemblyStateCreateInfo assembly = {.sType =
                                                           VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                                                       .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    VkViewport viewport = {0, 0, (float)canvas->size.width, (float)canvas->size.height, 0, 1};
    VkRect2D scissor = {{0, 0}, canvas->size};
    VkPipelineViewportStateCreateInfo view = {
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, NULL, 0, 1, &viewport, 1, &scissor};
    VkPipelineRasterizationStateCreateInfo raster = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo samples = {.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                    .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    VkPipelineColorBlendAttachmentState adding = {.blendEnable = VK_TRUE,
                                                  .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                  .dstColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                  .srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
                                                  .colorWriteMask = 0xf};
    VkPipelineColorBlendStateCreateInfo blend = {.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                 .attachmentCount = 1,
                                                 .pAttachments = &adding};
    VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                         .stageCount = 2,
                                         .pStages = stages,
                                         .pVertexInputState = &input,
                                         .pInputAssemblyState = &assembly,
                                         .pViewportState = &view,
                                         .pRasterizationState = &raster,
                                         .pMultisampleState = &samples,
                                         .pColorBlendState = &blend,
                                         .layout = app->layout,
                                         .renderPass = canvas->pass};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(app->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(app->device, stages[0].module, NULL);
    vkDestroyShaderModule(app->device, stages[1].module, NULL);
    app_name(app, VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, name);
    return pipeline;
}
