#include "backend/testbed.h"

#if __has_include(<testbed.comp.h>)
#include "backend/vulkan/buffer.h"

#include <kerntime/vulkan_bench.h>
#include <testbed.comp.h>

/* Every device takes a row of this many groups. */
#define ROW_GROUPS 4096U

#define FUNCTIONS(X)              \
    X(DestroyInstance)            \
    X(CreateDevice)               \
    X(DestroyDevice)              \
    X(GetDeviceQueue)             \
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

typedef struct session {
    VkInstance instance;
    kt_vk_driver driver;
    FUNCTIONS(KT_VK_MEMBER)
} session;

typedef struct constants {
    uint32_t rounds;
    float factor, term;
} constants;

typedef struct vk_testbed {
    kt_testbed base;
    const session *session;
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
    const session *session = testbed->session;
    VkCommandBuffer commands = base->runner->commands;
    if (job.builtin >= KT_BUILTIN_KERNEL_COUNT) {
        const kt_vk_buffer *routes[][2] = {[KT_BUILTIN_COPY] = {&testbed->source, &testbed->target},
                                           [KT_BUILTIN_UPLOAD] = {&testbed->host, &testbed->source},
                                           [KT_BUILTIN_DOWNLOAD] = {&testbed->target, &testbed->host}};
        session->CmdCopyBuffer(commands, routes[job.builtin][0]->handle, routes[job.builtin][1]->handle, 1,
                               &(VkBufferCopy){.size = base->bytes});
        return KT_OK;
    }
    VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
    session->CmdBindPipeline(commands, point, testbed->kernels[job.builtin]);
    session->CmdBindDescriptorSets(commands, point, testbed->layout, 0, 1, &testbed->set, 0, NULL);
    session->CmdPushConstants(commands, testbed->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(constants),
                              &(constants){job.rounds, 1, 1});
    session->CmdDispatch(commands, KT_MIN(job.groups, ROW_GROUPS), KT_MAX(job.groups / ROW_GROUPS, 1), 1);
    return KT_OK;
}

static kt_status open_device(vk_testbed *testbed, const kt_vk_card *card)
{
    const session *session = testbed->session;
    uint32_t family = 0;
    while (family < KT_VK_FAMILY_LIMIT && !(card->families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        family++;
    if (family == KT_VK_FAMILY_LIMIT || card->properties.limits.maxComputeWorkGroupInvocations < KT_BUILTIN_GROUP_SIZE)
        return kt_fail(KT_ERROR_UNSUPPORTED, "it cannot run groups of %d threads", KT_BUILTIN_GROUP_SIZE);
    VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues};
    KT_VK_TRY(session, CreateDevice, card->handle, &device, NULL, &testbed->device);
    VkQueue queue;
    session->GetDeviceQueue(testbed->device, family, 0, &queue);
    return kt_vk_runner_create(&KT_DESC(kt_vk_desc, .instance = session->instance, .physical_device = card->handle,
                                        .device = testbed->device, .queue_family = family),
                               queue, &testbed->base.runner);
}

static kt_status create_set(vk_testbed *testbed)
{
    const session *session = testbed->session;
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding bindings[] = {{0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
                                               {1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 2, .pBindings = bindings};
    KT_VK_TRY(session, CreateDescriptorSetLayout, testbed->device, &layout, NULL, &testbed->set_layout);
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){type, 2}};
    KT_VK_TRY(session, CreateDescriptorPool, testbed->device, &pool, NULL, &testbed->descriptors);
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, testbed->descriptors, 1,
                                       &testbed->set_layout};
    KT_VK_TRY(session, AllocateDescriptorSets, testbed->device, &set, &testbed->set);
    VkDescriptorBufferInfo buffers[] = {{testbed->source.handle, 0, VK_WHOLE_SIZE},
                                        {testbed->target.handle, 0, VK_WHOLE_SIZE}};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = testbed->set,
                                  .descriptorCount = 2,
                                  .descriptorType = type,
                                  .pBufferInfo = buffers};
    session->UpdateDescriptorSets(testbed->device, 1, &write, 0, NULL);
    return KT_OK;
}

static kt_status create_kernels(vk_testbed *testbed)
{
    const session *session = testbed->session;
    VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = sizeof kt_vk_builtins,
                                       .pCode = kt_vk_builtins};
    KT_VK_TRY(session, CreateShaderModule, testbed->device, &module, NULL, &testbed->module);
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(constants)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &testbed->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &range};
    KT_VK_TRY(session, CreatePipelineLayout, testbed->device, &layout, NULL, &testbed->layout);
    for (uint32_t builtin = 0; builtin < KT_BUILTIN_KERNEL_COUNT; builtin++) {
        VkSpecializationInfo choice = {1, &(VkSpecializationMapEntry){0, 0, sizeof builtin}, sizeof builtin, &builtin};
        VkComputePipelineCreateInfo pipeline = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                                .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                          .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                          .module = testbed->module,
                                                          .pName = "main",
                                                          .pSpecializationInfo = &choice},
                                                .layout = testbed->layout};
        KT_VK_TRY(session, CreateComputePipelines, testbed->device, VK_NULL_HANDLE, 1, &pipeline, NULL,
                  &testbed->kernels[builtin]);
    }
    return KT_OK;
}

static kt_status set_up(vk_testbed *testbed, const kt_vk_card *card)
{
    KT_TRY(open_device(testbed, card));
    const kt_vk *vk = testbed->base.runner->backend;
    size_t bytes = testbed->base.bytes =
        kt_testbed_bytes(card->memory_bytes, card->properties.limits.maxStorageBufferRange, card->is_software);
    KT_TRY(kt_vk_buffer_create(vk, bytes, false, &testbed->source));
    KT_TRY(kt_vk_buffer_create(vk, bytes, false, &testbed->target));
    KT_TRY(kt_vk_buffer_create(vk, bytes, true, &testbed->host));
    testbed->base.host = testbed->host.mapped;
    KT_TRY(create_set(testbed));
    return create_kernels(testbed);
}

static void tear_down(const vk_testbed *testbed)
{
    const session *session = testbed->session;
    VkDevice device = testbed->device;
    if (testbed->base.runner) {
        for (size_t i = 0; i < KT_BUILTIN_KERNEL_COUNT; i++)
            session->DestroyPipeline(device, testbed->kernels[i], NULL);
        session->DestroyPipelineLayout(device, testbed->layout, NULL);
        session->DestroyShaderModule(device, testbed->module, NULL);
        session->DestroyDescriptorPool(device, testbed->descriptors, NULL);
        session->DestroyDescriptorSetLayout(device, testbed->set_layout, NULL);
        kt_vk_buffer_destroy(testbed->base.runner->backend, testbed->host);
        kt_vk_buffer_destroy(testbed->base.runner->backend, testbed->target);
        kt_vk_buffer_destroy(testbed->base.runner->backend, testbed->source);
        kt_runner_destroy(testbed->base.runner);
    }
    if (device)
        session->DestroyDevice(device, NULL);
}

static kt_status visit_devices(session *session, PFN_vkGetInstanceProcAddr get, kt_testbed_visitor visitor)
{
    KT_TRY(kt_vk_load_instance(&session->driver, get, session->instance));
    VkPhysicalDevice handles[KT_VK_CARD_LIMIT];
    uint32_t count = KT_VK_CARD_LIMIT;
    if (session->driver.EnumeratePhysicalDevices(session->instance, &count, handles) < VK_SUCCESS || !count)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no Vulkan driver has a device here");
    for (uint32_t i = 0; i < count; i++) {
        kt_vk_card card;
        kt_vk_card_read(&card, &session->driver, session->instance, handles[i]);
        vk_testbed testbed = {.base.launch = launch, .session = session};
        visitor.visit(visitor.user, card.properties.deviceName,
                      set_up(&testbed, &card) == KT_OK ? &testbed.base : NULL);
        tear_down(&testbed);
    }
    return KT_OK;
}

kt_status kt_vk_visit_testbeds(kt_testbed_visitor visitor)
{
    PFN_vkGetInstanceProcAddr get = (PFN_vkGetInstanceProcAddr)kt_vk_loader_function("vkGetInstanceProcAddr");
    if (!get)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no Vulkan loader: %s", kt_last_error());
    session session = {0};
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)get(NULL, "vkCreateInstance");
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    KT_TRY(kt_vk_check(create(&info, NULL, &session.instance), "vkCreateInstance"));
#define LOAD(name) session.name = (PFN_vk##name)get(session.instance, "vk" #name);
    FUNCTIONS(LOAD)
#undef LOAD
    kt_status status = visit_devices(&session, get, visitor);
    session.DestroyInstance(session.instance, NULL);
    return status;
}
#else
kt_status kt_vk_visit_testbeds(kt_testbed_visitor visitor)
{
    (void)visitor;
    return kt_fail(KT_ERROR_UNSUPPORTED, "this build has no Vulkan kernels: install glslang and build again");
}
#endif
