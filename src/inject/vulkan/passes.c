/* Render passes and dynamic rendering. A pass is timed from outside, since a tiler runs its draws all together. */
#include "backend/vulkan/chain.h"
#include "base/os/format.h"
#include "inject/vulkan/commands.h"
#include "inject/vulkan/formats.h"

/* Render pass objects and framebuffers */

static kt_layer_object with_array(VkObjectType type, uint32_t count, const void *items, size_t size)
{
    void *copy = count ? kt_allocate(NULL, count, size) : NULL;
    if (copy && items)
        memcpy(copy, items, count * size);
    return (kt_layer_object){.type = type, .extra = copy, .count = copy ? count : 0};
}

VkResult kt_layer_CreateRenderPass(VkDevice handle, const VkRenderPassCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkRenderPass *pass)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateRenderPass(handle, info, allocator, pass);
    const VkRenderPassMultiviewCreateInfo *views =
        kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
    if (result == VK_SUCCESS)
        kt_layer_remember(device, (uint64_t)*pass,
                          with_array(VK_OBJECT_TYPE_RENDER_PASS, views ? views->subpassCount : 0,
                                     views ? views->pViewMasks : NULL, sizeof(uint32_t)));
    return result;
}

VkResult kt_layer_CreateRenderPass2(VkDevice handle, const VkRenderPassCreateInfo2 *info,
                                    const VkAllocationCallbacks *allocator, VkRenderPass *pass)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateRenderPass2(handle, info, allocator, pass);
    if (result != VK_SUCCESS)
        return result;
    kt_layer_object object = with_array(VK_OBJECT_TYPE_RENDER_PASS, info->subpassCount, NULL, sizeof(uint32_t));
    for (uint32_t i = 0; i < object.count; i++)
        ((uint32_t *)object.extra)[i] = info->pSubpasses[i].viewMask;
    kt_layer_remember(device, (uint64_t)*pass, object);
    return result;
}

VkResult kt_layer_CreateFramebuffer(VkDevice handle, const VkFramebufferCreateInfo *info,
                                    const VkAllocationCallbacks *allocator, VkFramebuffer *framebuffer)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateFramebuffer(handle, info, allocator, framebuffer);
    uint32_t count = info->flags & VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT ? 0 : info->attachmentCount;
    if (result == VK_SUCCESS)
        kt_layer_remember(device, (uint64_t)*framebuffer,
                          with_array(VK_OBJECT_TYPE_FRAMEBUFFER, count, info->pAttachments, sizeof(VkImageView)));
    return result;
}

static uint32_t views_of(kt_layer_device *device, VkRenderPass pass, uint32_t subpass)
{
    kt_lock(&device->lock);
    const kt_layer_object *object = kt_layer_find(device, VK_OBJECT_TYPE_RENDER_PASS, (uint64_t)pass);
    uint32_t mask = object && subpass < object->count ? ((const uint32_t *)object->extra)[subpass] : 0;
    kt_unlock(&device->lock);
    return mask;
}

uint32_t kt_layer_inherited_views(kt_layer_device *device, const VkCommandBufferInheritanceInfo *inheritance)
{
    if (inheritance->renderPass)
        return views_of(device, inheritance->renderPass, inheritance->subpass);
    const VkCommandBufferInheritanceRenderingInfo *rendering =
        kt_vk_chain_find(inheritance->pNext, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
    return rendering ? rendering->viewMask : 0;
}

/* Names. These need the device's lock. */

typedef struct phrase {
    char text[KT_LAYER_NAME_SIZE];
    size_t size;
} phrase;

/* A pass's name and its target, which differ in that the name prefers what the program calls things. */
typedef struct title {
    phrase name, target;
    int64_t pixels;
    bool has_attachment;
} title;

static title title_of_area(VkRect2D area)
{
    title own = {.pixels = (int64_t)area.extent.width * area.extent.height};
    own.name.size = kt_format(own.name.text, sizeof own.name.text, "%ux%u", area.extent.width, area.extent.height);
    own.target = own.name;
    return own;
}

static const char *name_of(kt_layer_device *device, VkObjectType type, uint64_t handle)
{
    return kt_layer_name_of(kt_layer_find(device, type, handle));
}

static void extend(phrase *own, const char *separator, const char *word)
{
    if (own->size < sizeof own->text)
        own->size += kt_format(own->text + own->size, sizeof own->text - own->size, "%s%s", separator, word);
}

static void add_attachment(kt_layer_device *device, title *own, VkImageView handle)
{
    const kt_layer_object *view = kt_layer_find(device, VK_OBJECT_TYPE_IMAGE_VIEW, (uint64_t)handle);
    if (!view)
        return;
    const char *name = view->name ? view->name : name_of(device, VK_OBJECT_TYPE_IMAGE, (uint64_t)view->image.image);
    const char *format = kt_layer_format_name(view->image.format);
    extend(&own->name, own->has_attachment ? "+" : " ", name ? name : format);
    extend(&own->target, own->has_attachment ? "+" : " ", format);
    own->has_attachment = true;
}

static title title_of_render_pass(kt_layer_device *device, const VkRenderPassBeginInfo *info)
{
    title own = title_of_area(info->renderArea);
    const kt_layer_object *framebuffer = kt_layer_find(device, VK_OBJECT_TYPE_FRAMEBUFFER, (uint64_t)info->framebuffer);
    const VkRenderPassAttachmentBeginInfo *given =
        kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO);
    for (uint32_t i = 0; given && i < given->attachmentCount; i++)
        add_attachment(device, &own, given->pAttachments[i]);
    for (uint32_t i = 0; framebuffer && i < framebuffer->count; i++)
        add_attachment(device, &own, ((const VkImageView *)framebuffer->extra)[i]);
    const char *name = name_of(device, VK_OBJECT_TYPE_RENDER_PASS, (uint64_t)info->renderPass);
    if (name || (framebuffer && framebuffer->name))
        kt_layer_copy_name(own.name.text, name ? name : framebuffer->name);
    return own;
}

static title title_of_rendering(kt_layer_device *device, const VkRenderingInfo *info)
{
    title own = title_of_area(info->renderArea);
    for (uint32_t i = 0; i < info->colorAttachmentCount; i++)
        add_attachment(device, &own, info->pColorAttachments[i].imageView);
    const VkRenderingAttachmentInfo *depth = info->pDepthAttachment ? info->pDepthAttachment : info->pStencilAttachment;
    if (depth)
        add_attachment(device, &own, depth->imageView);
    return own;
}

/* A pass that binds nothing is given nothing: it may only clear, and its draws are not seen. */
static void put_shaders(kt_layer_command *command)
{
    kt_layer_shaders *shaders = &command->state.shaders;
    kt_shader_list list = {0};
    kt_lock(&command->device->lock);
    KT_EACH(shader, shaders)
        kt_shader_list_add(&list, name_of(command->device, shader->type, shader->handle));
    kt_unlock(&command->device->lock);
    kt_recorder_note_loose(command->recorder, KT_EVENT_PASS,
                           KT_FIELDS(KT_TEXT_FIELD(SHADERS, kt_shader_list_end(&list, shaders->has_others))));
    shaders->count = 0;
    shaders->has_others = false;
}

/* Timing */

/* Whether the pass needs its end marked. One that is suspended and resumed is a single operation, and the command
 * buffers that it joins are a single batch. */
static bool leave_pass(kt_layer_command *command)
{
    kt_layer_state *state = &command->state;
    state->phase = state->will_suspend ? KT_PHASE_SUSPENDED : KT_PHASE_OUTSIDE_PASS;
    state->has_shared = false;
    kt_vk_command_set_views(&command->base, 0);
    return !state->will_suspend && kt_layer_times(command, KT_DETAIL_PASS);
}

void kt_layer_close_pass(kt_layer_command *command)
{
    kt_layer_phase phase = command->state.phase;
    if ((phase == KT_PHASE_INSIDE_PASS || phase == KT_PHASE_SECONDARIES) && leave_pass(command))
        kt_recorder_end_loose(command->recorder, KT_EVENT_PASS, KT_VK_UNSEEN_END);
}

/* One of the two infos is given. */
static void begin_pass(kt_layer_command *command, const VkRenderPassBeginInfo *pass, const VkRenderingInfo *rendering)
{
    kt_layer_close_pass(command);
    kt_layer_start(command);
    if (kt_layer_times(command, KT_DETAIL_PASS)) {
        kt_lock(&command->device->lock);
        title own = pass ? title_of_render_pass(command->device, pass) : title_of_rendering(command->device, rendering);
        kt_unlock(&command->device->lock);
        const char *label = kt_layer_open_label(command);
        label = label && *label ? label : own.name.text;
        kt_layer_begin_operation(command, KT_EVENT_PASS, label);
        kt_recorder_note_loose(command->recorder, KT_EVENT_PASS,
                               KT_FIELDS(KT_TEXT_FIELD(TARGET, own.target.text), KT_INTEGER_FIELD(PIXELS, own.pixels)));
        kt_layer_put_barrier(command, KT_EVENT_PASS, &command->state.barrier);
        command->state.uncounted_pass = kt_hash_text(label) | 1;
    }
    kt_layer_precede_work(command);
}

static void enter_subpass(kt_layer_command *command, uint32_t view_mask, bool is_inline)
{
    command->state.phase = is_inline ? KT_PHASE_INSIDE_PASS : KT_PHASE_SECONDARIES;
    command->state.has_shared = false;
    kt_vk_command_set_views(&command->base, view_mask);
}

static void begin_render_pass(kt_layer_command *command, const VkRenderPassBeginInfo *info, VkSubpassContents contents)
{
    if (!command)
        return;
    begin_pass(command, info, NULL);
    command->state.render_pass = info->renderPass;
    command->state.subpass = 0;
    command->state.will_suspend = false;
    enter_subpass(command, views_of(command->device, info->renderPass, 0),
                  contents != VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
}

static const kt_layer_table *before_subpass(VkCommandBuffer commands, VkSubpassContents contents)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command) {
        kt_layer_end_statistics(command, false);
        enter_subpass(command, views_of(device, command->state.render_pass, ++command->state.subpass),
                      contents != VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    }
    return &device->next;
}

static void end_pass(kt_layer_command *command)
{
    if (!leave_pass(command))
        return;
    put_shaders(command);
    kt_layer_end_operation(command, KT_EVENT_PASS);
}

void kt_layer_CmdBeginRenderPass(VkCommandBuffer commands, const VkRenderPassBeginInfo *info,
                                 VkSubpassContents contents)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    begin_render_pass(command, info, contents);
    device->next.CmdBeginRenderPass(commands, info, contents);
    if (command)
        kt_layer_begin_statistics(command);
}

void kt_layer_CmdBeginRenderPass2(VkCommandBuffer commands, const VkRenderPassBeginInfo *info,
                                  const VkSubpassBeginInfo *subpass)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    begin_render_pass(command, info, subpass->contents);
    device->next.CmdBeginRenderPass2(commands, info, subpass);
    if (command)
        kt_layer_begin_statistics(command);
}

void kt_layer_CmdNextSubpass(VkCommandBuffer commands, VkSubpassContents contents)
{
    before_subpass(commands, contents)->CmdNextSubpass(commands, contents);
}

void kt_layer_CmdNextSubpass2(VkCommandBuffer commands, const VkSubpassBeginInfo *begin, const VkSubpassEndInfo *end)
{
    before_subpass(commands, begin->contents)->CmdNextSubpass2(commands, begin, end);
}

void kt_layer_CmdBeginRendering(VkCommandBuffer commands, const VkRenderingInfo *info)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command) {
        if (info->flags & VK_RENDERING_RESUMING_BIT)
            kt_layer_resume(command);
        else
            begin_pass(command, NULL, info);
        command->state.will_suspend = info->flags & VK_RENDERING_SUSPENDING_BIT;
        if (command->state.will_suspend)
            atomic_store(&device->has_suspended, true);
        enter_subpass(command, info->viewMask,
                      info->flags & VK_RENDERING_CONTENTS_INLINE_BIT_EXT ||
                          !(info->flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT));
    }
    device->next.CmdBeginRendering(commands, info);
    if (command)
        kt_layer_begin_statistics(command);
}

#define END_HOOK(Name, parameters, ...)                                    \
    void kt_layer_##Name parameters                                        \
    {                                                                      \
        kt_layer_device *device = kt_layer_device_of(commands);            \
        kt_layer_command *command = kt_layer_command_of(device, commands); \
        if (command)                                                       \
            kt_layer_end_statistics(command, true);                        \
        device->next.Name(__VA_ARGS__);                                    \
        if (command)                                                       \
            end_pass(command);                                             \
    }

END_HOOK(CmdEndRenderPass, (VkCommandBuffer commands), commands)
END_HOOK(CmdEndRenderPass2, (VkCommandBuffer commands, const VkSubpassEndInfo *end), commands, end)
END_HOOK(CmdEndRendering, (VkCommandBuffer commands), commands)
END_HOOK(CmdEndRendering2EXT, (VkCommandBuffer commands, const VkRenderingEndInfoEXT *end), commands, end)
END_HOOK(CmdEndRendering2KHR, (VkCommandBuffer commands, const VkRenderingEndInfoEXT *end), commands, end)
