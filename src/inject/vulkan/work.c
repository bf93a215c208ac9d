/* Dispatches, ray-tracing launches and draws, each named after its pipeline or shader object. */
#include "inject/vulkan/commands.h"

/* VK_SHADER_STAGE_MESH_BIT_EXT, under the name that all headers have. */
#define MESH_STAGE VK_SHADER_STAGE_MESH_BIT_NV

void kt_layer_list_shader(kt_layer_state *state, VkObjectType type, uint64_t handle)
{
    kt_layer_shaders *shaders = &state->shaders;
    KT_EACH(shader, shaders)
        if (shader->handle == handle)
            return;
    shaders->has_others |= shaders->count == KT_SHADER_LIST_LIMIT;
    if (shaders->has_others)
        return;
    shaders->items[shaders->count].type = type;
    shaders->items[shaders->count++].handle = handle;
}

static void bind(kt_layer_command *command, kt_layer_pipeline *bound, VkObjectType type, uint64_t handle)
{
    bool is_for_draws = bound == &command->state.graphics || bound == &command->state.vertices;
    if (command->device->keeps_shaders)
        kt_layer_keep_use(command->device, type, handle);
    if (is_for_draws && handle) {
        command->state.can_draw = true;
        kt_layer_list_shader(&command->state, type, handle);
        kt_layer_begin_statistics(command);
    }
    if (!kt_layer_times(command, is_for_draws ? KT_DETAIL_DRAW : KT_DETAIL_PASS))
        return;
    kt_layer_object object = kt_layer_look_up(command->device, type, handle, bound->name);
    memcpy(bound->group_size, object.code.group_size, sizeof bound->group_size);
}

void kt_layer_CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    device->next.CmdBindPipeline(commands, point, pipeline);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (!command)
        return;
    kt_layer_pipeline *bound = point == VK_PIPELINE_BIND_POINT_GRAPHICS          ? &command->state.graphics
                               : point == VK_PIPELINE_BIND_POINT_COMPUTE         ? &command->state.compute
                               : point == VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR ? &command->state.rays
                                                                                 : NULL;
    if (bound)
        bind(command, bound, VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline);
    if (point == VK_PIPELINE_BIND_POINT_GRAPHICS)
        *command->state.vertices.name = '\0';
}

/* After a pipeline, a program has to bind every stage again, if only to null. */
void kt_layer_CmdBindShadersEXT(VkCommandBuffer commands, uint32_t count, const VkShaderStageFlagBits *stages,
                                const VkShaderEXT *shaders)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    device->next.CmdBindShadersEXT(commands, count, stages, shaders);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    for (uint32_t i = 0; command && i < count; i++) {
        uint64_t shader = shaders ? (uint64_t)shaders[i] : 0;
        if (stages[i] == VK_SHADER_STAGE_COMPUTE_BIT)
            bind(command, &command->state.compute, VK_OBJECT_TYPE_SHADER_EXT, shader);
        else if (stages[i] == VK_SHADER_STAGE_FRAGMENT_BIT)
            bind(command, &command->state.graphics, VK_OBJECT_TYPE_SHADER_EXT, shader);
        else if (shader && stages[i] & (VK_SHADER_STAGE_VERTEX_BIT | MESH_STAGE))
            bind(command, &command->state.vertices, VK_OBJECT_TYPE_SHADER_EXT, shader);
    }
}

/* `groups` is null where the GPU reads the counts from a buffer. */
static kt_fields grid_fields(const kt_layer_pipeline *pipeline, const uint32_t *groups,
                             kt_field fields[KT_LAYER_FIELD_LIMIT])
{
    size_t count = 0;
    const uint32_t *size = pipeline->group_size;
    for (int axis = 0; groups && axis < 3; axis++)
        fields[count++] = (kt_field){.key = (kt_key)(KT_KEY_GROUPS_X + axis), .integer = groups[axis]};
    for (int axis = 0; size[0] && size[1] && size[2] && axis < 3; axis++)
        fields[count++] = (kt_field){.key = (kt_key)(KT_KEY_GROUP_SIZE_X + axis), .integer = size[axis]};
    return (kt_fields){fields, count};
}

static const char *name_of(const kt_layer_pipeline *pipeline, const char *plain_name)
{
    return *pipeline->name ? pipeline->name : plain_name;
}

static void add_grid(kt_layer_command *command, const kt_layer_pipeline *pipeline, const char *plain_name,
                     const uint32_t *groups)
{
    kt_field fields[KT_LAYER_FIELD_LIMIT];
    kt_layer_add_member(command, KT_EVENT_DISPATCH, name_of(pipeline, plain_name),
                        grid_fields(pipeline, groups, fields));
}

#define DISPATCH(Name, pipeline, groups, ...) \
    KT_LAYER_TIME(Name, add_grid(command, &command->state.pipeline, "vk" #Name, groups), __VA_ARGS__)

void kt_layer_CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_enter(device, commands, KT_DETAIL_PASS);
    if (!command) {
        device->next.CmdDispatch(commands, x, y, z);
        return;
    }
    const kt_layer_pipeline *pipeline = &command->state.compute;
    kt_field fields[KT_LAYER_FIELD_LIMIT];
    kt_slot launch = kt_layer_add_dispatch(command, name_of(pipeline, "vkCmdDispatch"),
                                           grid_fields(pipeline, (uint32_t[]){x, y, z}, fields));
    device->next.CmdDispatch(commands, x, y, z);
    if (kt_slot_is_timed(launch))
        kt_vk_write_timestamp(device->vk, command->recorder, launch, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT);
}

void kt_layer_CmdDispatchBase(VkCommandBuffer commands, uint32_t base_x, uint32_t base_y, uint32_t base_z, uint32_t x,
                              uint32_t y, uint32_t z)
{
    const uint32_t groups[] = {x, y, z};
    DISPATCH(CmdDispatchBase, compute, groups, base_x, base_y, base_z, x, y, z);
}

void kt_layer_CmdDispatchIndirect(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset)
{
    DISPATCH(CmdDispatchIndirect, compute, NULL, buffer, offset);
}

/* A launch's grid counts rays, which the driver groups as it likes, so it has no workgroup size. */
void kt_layer_CmdTraceRaysKHR(VkCommandBuffer commands, const VkStridedDeviceAddressRegionKHR *generation,
                              const VkStridedDeviceAddressRegionKHR *miss, const VkStridedDeviceAddressRegionKHR *hit,
                              const VkStridedDeviceAddressRegionKHR *callable, uint32_t x, uint32_t y, uint32_t z)
{
    const uint32_t rays[] = {x, y, z};
    DISPATCH(CmdTraceRaysKHR, rays, rays, generation, miss, hit, callable, x, y, z);
}

void kt_layer_CmdTraceRaysIndirectKHR(VkCommandBuffer commands, const VkStridedDeviceAddressRegionKHR *generation,
                                      const VkStridedDeviceAddressRegionKHR *miss,
                                      const VkStridedDeviceAddressRegionKHR *hit,
                                      const VkStridedDeviceAddressRegionKHR *callable, VkDeviceAddress address)
{
    DISPATCH(CmdTraceRaysIndirectKHR, rays, NULL, generation, miss, hit, callable, address);
}

#ifdef VK_KHR_ray_tracing_maintenance1
void kt_layer_CmdTraceRaysIndirect2KHR(VkCommandBuffer commands, VkDeviceAddress address)
{
    DISPATCH(CmdTraceRaysIndirect2KHR, rays, NULL, address);
}
#endif

void kt_layer_CmdBuildAccelerationStructuresKHR(VkCommandBuffer commands, uint32_t count,
                                                const VkAccelerationStructureBuildGeometryInfoKHR *infos,
                                                const VkAccelerationStructureBuildRangeInfoKHR *const *ranges)
{
    KT_LAYER_TIME(CmdBuildAccelerationStructuresKHR,
                  kt_layer_add_member(command, KT_EVENT_DISPATCH, "build acceleration structures", (kt_fields){0}),
                  count, infos, ranges);
}

static const char *name_of_draw(const kt_layer_state *state, const char *plain_name)
{
    return name_of(&state->graphics, name_of(&state->vertices, plain_name));
}

#define TIME_DRAW(Name, name, ...)                                                    \
    do {                                                                              \
        kt_layer_device *device = kt_layer_device_of(commands);                       \
        kt_layer_command *command = kt_layer_enter(device, commands, KT_DETAIL_DRAW); \
        if (command) {                                                                \
            kt_layer_begin_operation(command, KT_EVENT_DRAW, name);                   \
            kt_layer_precede_work(command);                                           \
        }                                                                             \
        device->next.Name(commands, __VA_ARGS__);                                     \
        if (command)                                                                  \
            kt_layer_end_operation(command, KT_EVENT_DRAW);                           \
    } while (0)

#define DRAW(Name, ...) TIME_DRAW(Name, name_of_draw(&command->state, "vk" #Name), __VA_ARGS__)

void kt_layer_CmdDraw(VkCommandBuffer commands, uint32_t vertices, uint32_t instances, uint32_t first_vertex,
                      uint32_t first_instance)
{
    DRAW(CmdDraw, vertices, instances, first_vertex, first_instance);
}

void kt_layer_CmdDrawIndexed(VkCommandBuffer commands, uint32_t indices, uint32_t instances, uint32_t first_index,
                             int32_t vertex_offset, uint32_t first_instance)
{
    DRAW(CmdDrawIndexed, indices, instances, first_index, vertex_offset, first_instance);
}

void kt_layer_CmdDrawMultiEXT(VkCommandBuffer commands, uint32_t count, const VkMultiDrawInfoEXT *draws,
                              uint32_t instances, uint32_t first_instance, uint32_t stride)
{
    DRAW(CmdDrawMultiEXT, count, draws, instances, first_instance, stride);
}

void kt_layer_CmdDrawMultiIndexedEXT(VkCommandBuffer commands, uint32_t count, const VkMultiDrawIndexedInfoEXT *draws,
                                     uint32_t instances, uint32_t first_instance, uint32_t stride,
                                     const int32_t *vertex_offset)
{
    DRAW(CmdDrawMultiIndexedEXT, count, draws, instances, first_instance, stride, vertex_offset);
}

#define INDIRECT_DRAW_HOOK(Name)                                                                         \
    void kt_layer_##Name(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, uint32_t count, \
                         uint32_t stride)                                                                \
    {                                                                                                    \
        DRAW(Name, buffer, offset, count, stride);                                                       \
    }

#define COUNTED_DRAW_HOOK(Name)                                                                            \
    void kt_layer_##Name(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, VkBuffer counter, \
                         VkDeviceSize counter_offset, uint32_t limit, uint32_t stride)                     \
    {                                                                                                      \
        DRAW(Name, buffer, offset, counter, counter_offset, limit, stride);                                \
    }

INDIRECT_DRAW_HOOK(CmdDrawIndirect)
INDIRECT_DRAW_HOOK(CmdDrawIndexedIndirect)
COUNTED_DRAW_HOOK(CmdDrawIndirectCount)
COUNTED_DRAW_HOOK(CmdDrawIndexedIndirectCount)

#ifdef VK_EXT_mesh_shader
INDIRECT_DRAW_HOOK(CmdDrawMeshTasksIndirectEXT)
COUNTED_DRAW_HOOK(CmdDrawMeshTasksIndirectCountEXT)

void kt_layer_CmdDrawMeshTasksEXT(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    DRAW(CmdDrawMeshTasksEXT, x, y, z);
}
#endif

void kt_layer_CmdClearAttachments(VkCommandBuffer commands, uint32_t count, const VkClearAttachment *attachments,
                                  uint32_t rectangle_count, const VkClearRect *rectangles)
{
    TIME_DRAW(CmdClearAttachments, "clear attachments", count, attachments, rectangle_count, rectangles);
}
