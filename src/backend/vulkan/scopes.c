#include "backend/vulkan/device.h"

static void misuse(const kt_vk *vk, const char *what)
{
    kt_diagnose(&vk->gpu.profiler->diagnostics, KT_DIAGNOSTIC_MISUSE, "%s", what);
}

/* Why the command buffer can hold no timestamp, or 0. A query must be reset between any two executions. */
static kt_slot find_refusal(const kt_vk *vk, const kt_vk_command *command)
{
    bool is_simultaneous = command->usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    bool is_in_pass = command->is_said_to_resume ||
                      (command->is_secondary && command->usage & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
    bool can_copy = kt_vk_family_can_copy(&vk->card, command->family);
    if (!vk->card.families[command->family].timestampValidBits)
        return KT_VK_NO_TIMESTAMPS;
    if (!can_copy && !vk->has_host_reset)
        return KT_VK_NO_HOST_RESET;
    return is_simultaneous && (is_in_pass || !can_copy) ? KT_VK_NO_RESET_BETWEEN : 0;
}

void kt_vk_restart(kt_vk *vk, kt_recorder *recorder)
{
    kt_recorder_reset(recorder);
    kt_vk_command *command = kt_vk_command_of(recorder);
    command->refusal = find_refusal(vk, command);
    command->slot_count = !command->refusal;
    command->is_simultaneous = command->usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    command->resumes = command->is_said_to_resume;
    command->resets_inline = command->is_simultaneous && command->is_secondary;
    kt_vk_command_set_views(command, command->first_view_mask);
}

void kt_vk_adopt(kt_recorder *primary, kt_recorder *secondary)
{
    kt_recorder_execute(primary, secondary);
    atomic_store(&secondary->is_submitted, true);
    kt_vk_command_of(primary)->is_simultaneous |= kt_vk_command_of(secondary)->is_simultaneous;
}

/* A command buffer that is new to us, or is being recorded again. */
static kt_recorder *start_recording(kt_vk *vk, VkCommandBuffer commands)
{
    if (kt_profiler_is_inherited(vk->gpu.profiler))
        return NULL;
    if (!commands) {
        misuse(vk, "a Vulkan call of kerntime's was given a null command buffer");
        return NULL;
    }
    kt_recorder *recorder = kt_vk_find_recorder(vk, commands);
    if (!recorder) {
        recorder = kt_gpu_add_recorder(&vk->gpu, (uintptr_t)commands, NULL);
        if (!recorder)
            return NULL;
        bool may_overlap = kt_vk_family_can_copy(&vk->card, vk->default_family);
        *kt_vk_command_of(recorder) =
            (kt_vk_command){.handle = commands,
                            .family = vk->default_family,
                            .usage = may_overlap ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT : 0};
    }
    kt_vk_restart(vk, recorder);
    return recorder;
}

/* Null unless a recording is under way. */
KT_INLINE kt_recorder *find_recording(kt_vk *vk, VkCommandBuffer commands)
{
    kt_recorder *recorder = kt_vk_find_recorder(vk, commands);
    return recorder && !atomic_load_explicit(&recorder->is_submitted, memory_order_relaxed) ? recorder : NULL;
}

static kt_recorder *recording(kt_vk *vk, VkCommandBuffer commands)
{
    kt_recorder *recorder = commands ? find_recording(vk, commands) : NULL;
    return recorder ? recorder : start_recording(vk, commands);
}

static void begin_marker(const kt_vk *vk, kt_recorder *recorder, kt_open_scope *open)
{
    VkDebugUtilsLabelEXT label = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
                                  .pLabelName = kt_recorder_label(recorder, open)};
    kt_vk_own_calls(vk, true);
    vk->driver.CmdBeginLabel(kt_vk_command_of(recorder)->handle, &label);
    kt_vk_own_calls(vk, false);
    open->has_marker = true;
}

void kt_vk_end_marker(kt_gpu *gpu, kt_recorder *recorder)
{
    const kt_vk *vk = (kt_vk *)gpu;
    kt_vk_own_calls(vk, true);
    vk->driver.CmdEndLabel(kt_vk_command_of(recorder)->handle);
    kt_vk_own_calls(vk, false);
}

static bool wants_markers(const kt_vk *vk)
{
    return vk->driver.CmdBeginLabel && kt_markers_are_on(vk->gpu.profiler);
}

/* The usual begin and end call nothing of ours, which spares them saving registers. They need a timestamp to be one
 * slot that is at hand. */
KT_INLINE bool can_stamp_quickly(kt_recorder *recorder)
{
    const kt_vk_command *command = kt_vk_command_of(recorder);
    return command->slot_count == 1 && !command->resets_inline && kt_recorder_has_slots(recorder, 1);
}

/* A null `parent` is the scope that is open. */
static __attribute__((noinline)) kt_scope begin(kt_vk *vk, VkCommandBuffer commands, const kt_scope *parent,
                                                const kt_scope_label *label)
{
    if (!vk)
        return (kt_scope){0};
    kt_profiler *profiler = vk->gpu.profiler;
    kt_recorder *recorder = recording(vk, commands);
    if (KT_UNLIKELY(!recorder)) {
        if (commands && !kt_profiler_is_inherited(profiler))
            kt_profiler_count(profiler, KT_TIMING_DROPPED, "out of memory", 1);
        return (kt_scope){0};
    }
    const kt_vk_command *command = kt_vk_command_of(recorder);
    bool is_on = kt_timer_is_on(profiler);
    uint32_t count = is_on ? command->slot_count : 0;
    kt_slot reason = is_on ? command->refusal : KT_SLOT_TIMER_OFF;
    kt_open_scope *open = parent ? kt_recorder_begin_in(recorder, *parent, label, count, reason)
                                 : kt_recorder_begin(recorder, *label, count, reason);
    if (KT_UNLIKELY(!open))
        return (kt_scope){0};
    if (wants_markers(vk))
        begin_marker(vk, recorder, open);
    if (kt_slot_is_timed(open->slot))
        kt_vk_write_timestamp(vk, recorder, open->slot, KT_VK_TIMESTAMP_STAGE);
    return kt_recorder_handle(recorder, open);
}

KT_INLINE kt_scope begin_static(kt_vk *gpu, VkCommandBuffer commands, kt_scope_label label)
{
    uint32_t thread = kt_known_thread_id;
    kt_recorder *recorder = KT_LIKELY(gpu && commands) ? find_recording(gpu, commands) : NULL;
    if (KT_UNLIKELY(!recorder || !thread || !kt_timer_is_on(gpu->gpu.profiler) || wants_markers(gpu) ||
                    !can_stamp_quickly(recorder) || !kt_recorder_can_push_quickly(recorder, label)))
        return begin(gpu, commands, NULL, KT_PASS_ON(label));
    const kt_vk_block *block = recorder->block->driver;
    kt_slot slot = kt_recorder_use_slots(recorder, 1);
    kt_scope scope = kt_recorder_handle(recorder, kt_recorder_push_quickly(recorder, label, slot, thread));
    gpu->driver.CmdWriteTimestamp(commands, KT_VK_TIMESTAMP_STAGE, block->pool,
                                  block->first_query + kt_slot_place(slot));
    return scope;
}

kt_scope kt_vk_begin_at_(kt_vk *gpu, VkCommandBuffer commands, const char *label, const char *file, int line)
{
    kt_scope_label copied = kt_copied_label(label, file, line);
    return begin(gpu, commands, NULL, &copied);
}

kt_scope kt_vk_begin_static_at_(kt_vk *gpu, VkCommandBuffer commands, const char *label, const char *file, int line)
{
    return begin_static(gpu, commands, kt_static_label(label, file, line));
}

kt_scope kt_vk_begin_in_at_(kt_vk *gpu, VkCommandBuffer commands, kt_scope parent, const char *label, const char *file,
                            int line)
{
    kt_scope_label copied = kt_copied_label(label, file, line);
    return begin(gpu, commands, &parent, &copied);
}

kt_scope(kt_vk_begin)(kt_vk *gpu, VkCommandBuffer commands, const char *label)
{
    return kt_vk_begin_at_(gpu, commands, label, NULL, 0);
}

kt_scope(kt_vk_begin_static)(kt_vk *gpu, VkCommandBuffer commands, const char *label)
{
    return begin_static(gpu, commands, kt_static_label(label, NULL, 0));
}

kt_scope(kt_vk_begin_in)(kt_vk *gpu, VkCommandBuffer commands, kt_scope parent, const char *label)
{
    return kt_vk_begin_in_at_(gpu, commands, parent, label, NULL, 0);
}

static void end_elsewhere(kt_vk *vk, VkCommandBuffer commands, kt_scope scope)
{
    if (scope.recorder->gpu != &vk->gpu) {
        misuse(vk, "kt_vk_end was given a host scope or a scope of another device");
        return;
    }
    kt_recorder *recorder = recording(vk, commands);
    if (!recorder)
        return;
    bool has_marker = kt_scope_hand_over(scope);
    kt_recorder_end_foreign(recorder, scope, kt_vk_stamp(vk, recorder, false));
    if (has_marker)
        kt_vk_end_marker(&vk->gpu, recorder);
}

KT_INLINE bool began_in(const kt_vk *vk, VkCommandBuffer commands, kt_scope scope)
{
    return commands && scope.recorder->gpu == &vk->gpu &&
           atomic_load_explicit(&scope.recorder->key, memory_order_relaxed) == (uintptr_t)commands;
}

static __attribute__((noinline)) void end(kt_vk *vk, VkCommandBuffer commands, kt_scope scope)
{
    if (!began_in(vk, commands, scope)) {
        end_elsewhere(vk, commands, scope);
        return;
    }
    kt_recorder *recorder = scope.recorder;
    const kt_open_scope *open = kt_recorder_closing(recorder, scope);
    if (!open)
        return;
    kt_slot slot = kt_slot_is_timed(open->slot) ? kt_vk_stamp(vk, recorder, false) : open->slot;
    if (open->has_marker)
        kt_vk_end_marker(&vk->gpu, recorder);
    kt_recorder_end(recorder, slot);
}

void kt_vk_end(kt_vk *gpu, VkCommandBuffer commands, kt_scope scope)
{
    kt_recorder *recorder = scope.recorder;
    if (KT_UNLIKELY(!gpu || !recorder))
        return;
    const kt_open_scope *open =
        began_in(gpu, commands, scope) && kt_scope_is_innermost(scope) ? &recorder->open.items[scope.id >> 32] : NULL;
    if (KT_UNLIKELY(!open || !kt_slot_is_timed(open->slot) || open->has_marker || !can_stamp_quickly(recorder) ||
                    !kt_recorder_can_pop_quickly(recorder))) {
        end(gpu, commands, scope);
        return;
    }
    const kt_vk_block *block = recorder->block->driver;
    kt_slot slot = kt_recorder_use_slots(recorder, 1);
    kt_recorder_pop(recorder, slot, kt_cycles());
    gpu->driver.CmdWriteTimestamp(commands, KT_VK_TIMESTAMP_STAGE, block->pool,
                                  block->first_query + kt_slot_place(slot));
}

void kt_vk_describe(kt_vk *gpu, VkCommandBuffer commands, const kt_vk_command_desc *desc)
{
    kt_recorder *recorder = gpu ? recording(gpu, commands) : NULL;
    if (!recorder)
        return;
    kt_vk_command_desc own;
    if (kt_read_desc(&own, sizeof own, desc) != KT_OK) {
        misuse(gpu, kt_last_error());
        return;
    }
    if (own.queue_family >= KT_VK_FAMILY_LIMIT || !gpu->card.families[own.queue_family].queueCount) {
        misuse(gpu, "kt_vk_describe was given a queue family that the device does not have");
        return;
    }
    *kt_vk_command_of(recorder) = (kt_vk_command){.handle = commands,
                                                  .family = own.queue_family,
                                                  .usage = own.usage,
                                                  .first_view_mask = own.view_mask,
                                                  .is_said_to_resume = own.resumes_pass,
                                                  .is_secondary = own.level == VK_COMMAND_BUFFER_LEVEL_SECONDARY};
    kt_vk_restart(gpu, recorder);
}

void kt_vk_set_view_mask(kt_vk *gpu, VkCommandBuffer commands, uint32_t view_mask)
{
    kt_recorder *recorder = gpu ? recording(gpu, commands) : NULL;
    if (recorder)
        kt_vk_command_set_views(kt_vk_command_of(recorder), view_mask);
}

void kt_vk_forget(kt_vk *gpu, VkCommandBuffer commands)
{
    kt_recorder *recorder = gpu && commands ? kt_vk_find_recorder(gpu, commands) : NULL;
    if (recorder && !kt_profiler_is_inherited(gpu->gpu.profiler))
        kt_gpu_remove_recorder(&gpu->gpu, recorder);
}

void kt_vk_execute(kt_vk *gpu, VkCommandBuffer commands, uint32_t count, const VkCommandBuffer *secondaries)
{
    PFN_vkCmdExecuteCommands execute =
        gpu ? gpu->driver.CmdExecuteCommands : (PFN_vkCmdExecuteCommands)kt_vk_loader_function("vkCmdExecuteCommands");
    if (execute)
        execute(commands, count, secondaries);
    kt_recorder *primary = gpu ? recording(gpu, commands) : NULL;
    for (uint32_t i = 0; primary && i < count; i++) {
        kt_recorder *secondary = kt_vk_find_recorder(gpu, secondaries[i]);
        if (secondary)
            kt_vk_adopt(primary, secondary);
    }
}
