/* Shaders and pipelines: the time that building them takes, and the names and sizes that they give to work. */
#include "backend/vulkan/chain.h"
#include "base/hash.h"
#include "base/os/format.h"
#include "inject/vulkan/objects.h"

static kt_layer_object read_module(kt_layer_device *device, const VkShaderModuleCreateInfo *info)
{
    size_t word_count = info->codeSize / sizeof *info->pCode;
    kt_spirv_entries entries = {0};
    kt_spirv_read(info->pCode, word_count, &entries);
    kt_layer_module *module = kt_allocate(NULL, 1, sizeof *module + entries.count * sizeof *entries.items);
    if (module) {
        kt_spirv_hint(info->pCode, word_count, module->hint);
        KT_EACH(entry, &entries)
            module->entries[module->entry_count++] = *entry;
    }
    kt_array_free(&entries);
    if (device->keeps_shaders)
        kt_keep_shader(&device->shaders, kt_layer_stream(device), info->pCode, info->codeSize);
    return (kt_layer_object){
        .type = VK_OBJECT_TYPE_SHADER_MODULE, .extra = module, .code.hash = kt_hash_bytes(info->pCode, info->codeSize)};
}

VkResult kt_layer_CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo *info,
                                     const VkAllocationCallbacks *allocator, VkShaderModule *module)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.CreateShaderModule(handle, info, allocator, module);
    kt_layer_note_call(device, KT_EVENT_MODULE_LOAD_CALL, "vkCreateShaderModule", start_ns, result);
    if (result == VK_SUCCESS)
        kt_layer_remember(device, (uint64_t)*module, read_module(device, info));
    return result;
}

/* A pipeline or a shader object, as its stages are gone through. */
typedef struct summary {
    kt_layer_object pipeline;
    char title[KT_LAYER_NAME_SIZE]; /* the main stage's entry point, after its module's name if that has one */
    int rank;                       /* of that stage */
    KT_ARRAY(kt_layer_stage) stages;
} summary;

static uint32_t specialised_size(kt_spirv_dimension dimension, const VkSpecializationInfo *constants)
{
    for (uint32_t i = 0; dimension.is_specialised && constants && i < constants->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &constants->pMapEntries[i];
        if (entry->constantID == dimension.specialisation && entry->size == sizeof dimension.size)
            memcpy(&dimension.size, (const char *)constants->pData + entry->offset, sizeof dimension.size);
    }
    return dimension.size;
}

/* An entry point with a name of its own says more than any hint. */
static void take_title(summary *own, const VkPipelineShaderStageCreateInfo *stage, const kt_layer_object *module)
{
    int rank = stage->stage & (VK_SHADER_STAGE_FRAGMENT_BIT | VK_SHADER_STAGE_RAYGEN_BIT_KHR) ? 2 : 1;
    if (rank <= own->rank)
        return;
    const kt_layer_module *read = module->extra;
    bool is_plain = strstr(stage->pName, "main") || strstr(stage->pName, "Main");
    const char *prefix = module->name ? module->name : read && is_plain ? read->hint : "";
    kt_format(own->title, sizeof own->title, "%s%s%s", prefix, *prefix ? ":" : "", stage->pName);
    own->rank = rank;
}

static void add_module(summary *own, const VkPipelineShaderStageCreateInfo *stage, const kt_layer_object *module)
{
    uint64_t *hash = &own->pipeline.code.hash;
    *hash = kt_hash_mix(*hash, module->code.hash);
    const VkSpecializationInfo *constants = stage->pSpecializationInfo;
    for (uint32_t i = 0; constants && i < constants->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &constants->pMapEntries[i];
        *hash = kt_hash_mix(kt_hash_mix(*hash, entry->constantID),
                            kt_hash_bytes((const char *)constants->pData + entry->offset, entry->size));
    }
    take_title(own, stage, module);

    const kt_layer_module *read = module->extra;
    if (!read)
        return;
    (void)kt_array_push(&own->stages, (kt_layer_stage){stage->stage, module->code.hash});
    for (size_t i = 0; stage->stage == VK_SHADER_STAGE_COMPUTE_BIT && i < read->entry_count; i++)
        for (size_t axis = 0; axis < 3 && read->entries[i].name_hash == kt_hash_text(stage->pName); axis++)
            own->pipeline.code.group_size[axis] = specialised_size(read->entries[i].dimensions[axis], constants);
}

/* The hash of the identifier that stands for a stage's code, or 0. */
static uint64_t identifier_hash(const VkPipelineShaderStageCreateInfo *stage)
{
#ifdef VK_EXT_shader_module_identifier
    const VkPipelineShaderStageModuleIdentifierCreateInfoEXT *known =
        kt_vk_chain_find(stage->pNext, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT);
    if (known && known->identifierSize)
        return kt_hash_bytes(known->pIdentifier, known->identifierSize);
#endif
    (void)stage;
    return 0;
}

/* In place of a module, a stage may carry its code or an identifier of it, and a name. */
static void add_stage(kt_layer_device *device, summary *own, const VkPipelineShaderStageCreateInfo *stage)
{
    kt_lock(&device->lock);
    const kt_layer_object *module = kt_layer_find(device, VK_OBJECT_TYPE_SHADER_MODULE, (uint64_t)stage->module);
    if (module)
        add_module(own, stage, module);
    kt_unlock(&device->lock);
    if (module)
        return;
    const VkShaderModuleCreateInfo *code = kt_vk_chain_find(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    const VkDebugUtilsObjectNameInfoEXT *naming =
        kt_vk_chain_find(stage->pNext, VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT);
    kt_layer_object carried = code ? read_module(device, code) : (kt_layer_object){.code.hash = identifier_hash(stage)};
    carried.name = naming ? (char *)naming->pObjectName : NULL;
    add_module(own, stage, &carried);
    kt_free(NULL, carried.extra);
}

static void add_library(kt_layer_device *device, summary *own, VkPipeline handle)
{
    kt_lock(&device->lock);
    const kt_layer_object *library = kt_layer_find(device, VK_OBJECT_TYPE_PIPELINE, (uint64_t)handle);
    const kt_layer_program *program = library ? library->extra : NULL;
    own->pipeline.code.hash = kt_hash_mix(own->pipeline.code.hash, library ? library->code.hash : 0);
    if (program && program->rank > own->rank) {
        kt_format(own->title, sizeof own->title, "%.*s", (int)(strrchr(program->name, '#') - program->name),
                  program->name);
        own->rank = program->rank;
    }
    for (size_t i = 0; program && i < program->stage_count; i++)
        (void)kt_array_push(&own->stages, program->stages[i]);
    kt_unlock(&device->lock);
}

static void remember_summary(kt_layer_device *device, uint64_t handle, summary *own)
{
    size_t count = device->keeps_shaders ? own->stages.count : 0;
    kt_layer_program *program = own->pipeline.extra =
        kt_allocate(NULL, 1, sizeof *program + count * sizeof *program->stages);
    if (program) {
        kt_format(program->name, sizeof program->name, "%.140s#%08x", *own->title ? own->title : "pipeline",
                  (uint32_t)own->pipeline.code.hash);
        program->rank = own->rank;
        for (; program->stage_count < count; program->stage_count++)
            program->stages[program->stage_count] = own->stages.items[program->stage_count];
    }
    kt_array_free(&own->stages);
    kt_layer_remember(device, handle, own->pipeline);
}

/* As glslang has them, in the order of the stages' bits. */
static const char *ending_of(VkShaderStageFlagBits stage)
{
    static const char *const endings[] = {"vert.spv",  "tesc.spv",  "tese.spv", "geom.spv", "frag.spv",
                                          "comp.spv",  "task.spv",  "mesh.spv", "rgen.spv", "rahit.spv",
                                          "rchit.spv", "rmiss.spv", "rint.spv", "rcall.spv"};
    size_t bit = (size_t)__builtin_ffs((int)stage) - 1;
    return bit < KT_COUNT(endings) ? endings[bit] : "spv";
}

void kt_layer_keep_use(kt_layer_device *device, VkObjectType type, uint64_t handle)
{
    char name[KT_LAYER_NAME_SIZE];
    kt_lock(&device->lock);
    const kt_layer_object *object = kt_layer_find(device, type, handle);
    const kt_layer_program *program = object ? object->extra : NULL;
    kt_layer_copy_name(name, kt_layer_name_of(object));
    for (size_t i = 0; program && i < program->stage_count; i++)
        kt_keep_shader_use(&device->shaders, kt_layer_stream(device), name, ending_of(program->stages[i].stage),
                           program->stages[i].code);
    kt_unlock(&device->lock);
}

static void remember_pipeline(kt_layer_device *device, VkPipeline pipeline,
                              const VkPipelineShaderStageCreateInfo *stages, uint32_t stage_count,
                              const VkPipelineLibraryCreateInfoKHR *libraries)
{
    if (!pipeline)
        return;
    summary own = {.pipeline.type = VK_OBJECT_TYPE_PIPELINE};
    for (uint32_t i = 0; i < stage_count; i++)
        add_stage(device, &own, &stages[i]);
    for (uint32_t i = 0; libraries && i < libraries->libraryCount; i++)
        add_library(device, &own, libraries->pLibraries[i]);
    remember_summary(device, (uint64_t)pipeline, &own);
}

VkResult kt_layer_CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                         const VkComputePipelineCreateInfo *infos,
                                         const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.CreateComputePipelines(handle, cache, count, infos, allocator, pipelines);
    kt_layer_note_call(device, KT_EVENT_COMPILE_CALL, "vkCreateComputePipelines", start_ns, result);
    for (uint32_t i = 0; result >= VK_SUCCESS && i < count; i++)
        remember_pipeline(device, pipelines[i], &infos[i].stage, 1, NULL);
    return result;
}

/* The stages are ignored, and may dangle, if the pipeline has no shaders of its own: it is a library for vertex input
 * or fragment output, or is only linked from libraries. */
static uint32_t count_stages(const VkGraphicsPipelineCreateInfo *info, const VkPipelineLibraryCreateInfoKHR *libraries)
{
    bool has_shaders = !(info->flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) && !(libraries && libraries->libraryCount);
#ifdef VK_EXT_graphics_pipeline_library
    const VkGraphicsPipelineLibraryCreateInfoEXT *part =
        kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
    if (part)
        has_shaders = part->flags & (VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
                                     VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT);
#endif
    return has_shaders && info->pStages ? info->stageCount : 0;
}

VkResult kt_layer_CreateGraphicsPipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                          const VkGraphicsPipelineCreateInfo *infos,
                                          const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.CreateGraphicsPipelines(handle, cache, count, infos, allocator, pipelines);
    kt_layer_note_call(device, KT_EVENT_COMPILE_CALL, "vkCreateGraphicsPipelines", start_ns, result);
    for (uint32_t i = 0; result >= VK_SUCCESS && i < count; i++) {
        const VkPipelineLibraryCreateInfoKHR *libraries =
            kt_vk_chain_find(infos[i].pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
        remember_pipeline(device, pipelines[i], infos[i].pStages, count_stages(&infos[i], libraries), libraries);
    }
    return result;
}

VkResult kt_layer_CreateRayTracingPipelinesKHR(VkDevice handle, VkDeferredOperationKHR deferred, VkPipelineCache cache,
                                               uint32_t count, const VkRayTracingPipelineCreateInfoKHR *infos,
                                               const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result =
        device->next.CreateRayTracingPipelinesKHR(handle, deferred, cache, count, infos, allocator, pipelines);
    kt_layer_note_call(device, KT_EVENT_COMPILE_CALL, "vkCreateRayTracingPipelinesKHR", start_ns, result);
    for (uint32_t i = 0; result >= VK_SUCCESS && result != VK_OPERATION_DEFERRED_KHR && i < count; i++)
        remember_pipeline(device, pipelines[i], infos[i].pStages, infos[i].stageCount, infos[i].pLibraryInfo);
    return result;
}

/* It gets the name that a pipeline of this one stage would have. */
static void remember_shader(kt_layer_device *device, VkShaderEXT shader, const VkShaderCreateInfoEXT *info)
{
    kt_layer_object code = {.code.hash = kt_hash_bytes(info->pCode, info->codeSize)};
    if (info->codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT)
        code = read_module(device, &(VkShaderModuleCreateInfo){.codeSize = info->codeSize, .pCode = info->pCode});
    VkPipelineShaderStageCreateInfo stage = {.stage = info->stage,
                                             .pName = info->pName ? info->pName : "shader",
                                             .pSpecializationInfo = info->pSpecializationInfo};
    summary own = {.pipeline.type = VK_OBJECT_TYPE_SHADER_EXT};
    add_module(&own, &stage, &code);
    kt_free(NULL, code.extra);
    remember_summary(device, (uint64_t)shader, &own);
}

VkResult kt_layer_CreateShadersEXT(VkDevice handle, uint32_t count, const VkShaderCreateInfoEXT *infos,
                                   const VkAllocationCallbacks *allocator, VkShaderEXT *shaders)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    int64_t start_ns = kt_now_ns();
    VkResult result = device->next.CreateShadersEXT(handle, count, infos, allocator, shaders);
    kt_layer_note_call(device, KT_EVENT_COMPILE_CALL, "vkCreateShadersEXT", start_ns, result);
    for (uint32_t i = 0; result >= VK_SUCCESS && i < count; i++)
        if (shaders[i])
            remember_shader(device, shaders[i], &infos[i]);
    return result;
}
