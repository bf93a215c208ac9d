#include "backend/testbed.h"

#if __has_include(<testbed.comp.h>)
#include "backend/vulkan/buffer.h"
#include "backend/vulkan/headless.h"

#include <testbed.comp.h>

/* Every device takes a row of this many groups. */
#define ROW_GROUPS 4096U

#define FUNCTIONS(X)              \
    X(CreateShaderModule)         \
    X(DestroyShaderModule)        \
    X(CreateDescriptorSetLayout)  \
    X(DestroyDescriptorSetLayout) \
    X(CreatePipelineLayout)       \
    X(DestroyPipelineLayout)      \
    X(CreateComputePipelines)     \
    X(DestroyPipeline)            \
    X(CreateDescriptorPool)       \
    X(DestroyDescriptorPool)      \
    X(AllocateDescriptorSets)     \
    X(UpdateDescriptorSets)       \
    X(CmdBindPipeline)            \
    X(CmdBindDescriptorSets)      \
    X(CmdPushConstants)           \
    X(CmdDispatch)                \
    X(CmdCopyBuffer)

typedef struct constants {
    uint32_t rounds;
    float factor, term;
} constants;

typedef struct vk_testbed {
    kt_testbed base;
    FUNCTIONS(KT_VK_MEMBER)
    VkDevice device;
    kt_vk_buffer source, target, host;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool descriptors;
    VkDescriptorSet set;
    VkShaderModule module;
    VkPipelineLayout layout;
    VkPipeline kernels[KT_BUILTIN_KERNEL_COUNT];
} vk_testbed;

static kt_status launch(kt_testbed *base, kt_builtin_job job)
{
    const vk_testbed *testbed = (vk_testbed *)base;
    VkCommandBuffer commands = base->runner->commands;
    if (job.builtin >= KT_BUILTIN_KERNEL_COUNT) {
        const kt_vk_buffer *routes[][2] = {[KT_BUILTIN_COPY] = {&testbed->source, &testbed->target},
                                           [KT_BUILTIN_UPLOAD] = {&testbed->host, &testbed->source},
                                           [KT_BUILTIN_DOWNLOAD] = {&testbed->target, &testbed->host}};
        testbed->CmdCopyBuffer(commands, routes[job.builtin][0]->handle, routes[job.builtin][1]->handle, 1,
                               &(VkBufferCopy){.size = base->bytes});
        return KT_OK;
    }
    VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
    testbed->CmdBindPipeline(commands, point, testbed->kernels[job.builtin]);
    testbed->CmdBindDescriptorSets(commands, point, testbed->layout, 0, 1, &testbed->set, 0, NULL);
    testbed->CmdPushConstants(commands, testbed->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(constants),
                              &(constants){job.rounds, 1, 1});
    testbed->CmdDispatch(commands, KT_MIN(job.groups, ROW_GROUPS), KT_MAX(job.groups / ROW_GROUPS, 1), 1);
    return KT_OK;
}

static kt_status create_set(vk_testbed *testbed)
{
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding bindings[] = {{0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
                                               {1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 2, .pBindings = bindings};
    KT_VK_TRY_CREATE(testbed, CreateDescriptorSetLayout, &testbed->set_layout, testbed->device, &layout);
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){type, 2}};
    KT_VK_TRY_CREATE(testbed, CreateDescriptorPool, &testbed->descriptors, testbed->device, &pool);
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, testbed->descriptors, 1,
                                       &testbed->set_layout};
    KT_VK_TRY(testbed, AllocateDescriptorSets, testbed->device, &set, &testbed->set);
    VkDescriptorBufferInfo buffers[] = {{testbed->source.handle, 0, VK_WHOLE_SIZE},
                                        {testbed->target.handle, 0, VK_WHOLE_SIZE}};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = testbed->set,
                                  .descriptorCount = 2,
                                  .descriptorType = type,
                                  .pBufferInfo = buffers};
    testbed->UpdateDescriptorSets(testbed->device, 1, &write, 0, NULL);
    return KT_OK;
}

static kt_status create_kernels(vk_testbed *testbed)
{
    VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = sizeof kt_vk_builtins,
                                       .pCode = kt_vk_builtins};
    KT_VK_TRY_CREATE(testbed, CreateShaderModule, &testbed->module, testbed->device, &module);
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(constants)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &testbed->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &range};
    KT_VK_TRY_CREATE(testbed, CreatePipelineLayout, &testbed->layout, testbed->device, &layout);
    for (uint32_t builtin = 0; builtin < KT_BUILTIN_KERNEL_COUNT; builtin++) {
        VkSpecializationInfo choice = {1, &(VkSpecializationMapEntry){0, 0, sizeof builtin}, sizeof builtin, &builtin};
        VkComputePipelineCreateInfo pipeline = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                                .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                          .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                          .module = testbed->module,
                                                          .pName = "main",
                                                          .pSpecializationInfo = &choice},
                                                .layout = testbed->layout};
        KT_VK_TRY_CREATE(testbed, CreateComputePipelines, &testbed->kernels[builtin], testbed->device, VK_NULL_HANDLE,
                         1, &pipeline);
    }
    return KT_OK;
}

static kt_status set_up(vk_testbed *testbed, kt_vk_headless *headless, const kt_vk_card *card)
{
    const VkPhysicalDeviceLimits *limits = &card->properties.limits;
    if (KT_MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]) < KT_BUILTIN_GROUP_SIZE)
        return kt_fail(KT_ERROR_UNSUPPORTED, "it cannot run groups of %d threads", KT_BUILTIN_GROUP_SIZE);
    KT_TRY(kt_vk_headless_open(headless, card));
#define LOAD(name) testbed->name = KT_VK_FUNCTION(&headless->driver, name);
    FUNCTIONS(LOAD)
#undef LOAD
    testbed->base.runner = headless->runner;
    testbed->device = headless->device;
    const kt_vk *vk = headless->runner->backend;
    size_t bytes = testbed->base.bytes =
        kt_testbed_bytes(card->memory_bytes, limits->maxStorageBufferRange, card->is_software);
    KT_TRY(kt_vk_buffer_create(vk, bytes, false, &testbed->source));
    KT_TRY(kt_vk_buffer_create(vk, bytes, false, &testbed->target));
    KT_TRY(kt_vk_buffer_create(vk, bytes, true, &testbed->host));
    testbed->base.host = testbed->host.mapped;
    KT_TRY(create_set(testbed));
    return create_kernels(testbed);
}

static void tear_down(const vk_testbed *testbed)
{
    VkDevice device = testbed->device;
    if (!device)
        return;
    for (size_t i = 0; i < KT_BUILTIN_KERNEL_COUNT; i++)
        testbed->DestroyPipeline(device, testbed->kernels[i], NULL);
    testbed->DestroyPipelineLayout(device, testbed->layout, NULL);
    testbed->DestroyShaderModule(device, testbed->module, NULL);
    testbed->DestroyDescriptorPool(device, testbed->descriptors, NULL);
    testbed->DestroyDescriptorSetLayout(device, testbed->set_layout, NULL);
    kt_vk_buffer_destroy(testbed->base.runner->backend, testbed->host);
    kt_vk_buffer_destroy(testbed->base.runner->backend, testbed->target);
    kt_vk_buffer_destroy(testbed->base.runner->backend, testbed->source);
}

kt_status kt_vk_visit_testbeds(kt_testbed_visitor visitor)
{
    kt_vk_headless headless;
    KT_TRY(kt_vk_headless_load(&headless));
    for (uint32_t i = 0; i < headless.card_count; i++) {
        kt_vk_card card;
        kt_vk_card_read(&card, &headless.driver, headless.cards[i]);
        vk_testbed testbed = {.base.launch = launch};
        visitor.visit(visitor.user, card.properties.deviceName,
                      set_up(&testbed, &headless, &card) == KT_OK ? &testbed.base : NULL);
        tear_down(&testbed);
        kt_vk_headless_close(&headless);
    }
    kt_vk_headless_unload(&headless);
    return KT_OK;
}
#else
kt_status kt_vk_visit_testbeds(kt_testbed_visitor visitor)
{
    (void)visitor;
    return kt_fail(KT_ERROR_UNSUPPORTED, "this build has no Vulkan kernels: install glslang and build again");
}
#endif
