/* The program's debug labels, as GPU scopes and as triggers. They balance on a queue, not in a command buffer. */
#include "inject/vulkan/commands.h"

static bool is_trigger(const kt_layer_device *device, const char *label)
{
    const kt_control *control = kt_stream_control(kt_layer_stream(device));
    return control->trigger == KT_TRIGGER_SCOPE && label &&
           strncmp(label, control->trigger_scope, sizeof control->trigger_scope) == 0;
}

static void descend(kt_layer_nesting *nesting, bool into_trigger)
{
    if (into_trigger && !nesting->is_in_trigger)
        *nesting = (kt_layer_nesting){nesting->depth, nesting->depth, true};
    nesting->depth++;
}

static void ascend(kt_layer_nesting *nesting)
{
    nesting->depth--;
    nesting->is_in_trigger &= nesting->depth > nesting->trigger_depth;
}

static void hold_trigger(kt_layer_device *device, kt_layer_queue *queue, bool holds)
{
    if (queue->holds_trigger != holds)
        kt_stream_trigger(kt_layer_stream(device), holds);
    queue->holds_trigger = holds;
}

void kt_layer_follow_labels(kt_layer_device *device, kt_layer_queue *queue, const kt_layer_label_effect *effect)
{
    kt_layer_nesting *nesting = &queue->command_labels;
    nesting->is_in_trigger &= nesting->depth + effect->lowest_depth > nesting->trigger_depth;
    if (effect->end.is_in_trigger && !nesting->is_in_trigger)
        *nesting = (kt_layer_nesting){nesting->depth, nesting->depth + effect->end.trigger_depth, true};
    nesting->depth += effect->end.depth;
    if (effect->has_trigger)
        hold_trigger(device, queue, true);
}

void kt_layer_settle_trigger(kt_layer_device *device, kt_layer_queue *queue)
{
    hold_trigger(device, queue, queue->command_labels.is_in_trigger || queue->queue_labels.is_in_trigger);
}

/* In command buffers */

static size_t open_label_start(const kt_buffer *labels)
{
    size_t start = labels->size - 1;
    while (start && labels->bytes[start - 1])
        start--;
    return start;
}

const char *kt_layer_open_label(const kt_layer_command *command)
{
    const kt_buffer *labels = &command->open_labels;
    return labels->size && !labels->error ? labels->bytes + open_label_start(labels) : NULL;
}

static void begin_label(kt_layer_device *device, VkCommandBuffer commands, const char *label)
{
    kt_layer_command *command = kt_layer_watches(device) ? kt_layer_command_of(device, commands) : NULL;
    if (!command)
        return;
    label = label ? label : "";
    bool triggers = is_trigger(device, label);
    descend(&command->state.labels.end, triggers);
    command->state.labels.has_trigger |= triggers;
    if (device->detail < KT_DETAIL_PASS)
        return;
    kt_put_bytes(&command->open_labels, label, strlen(label) + 1);
    kt_layer_mark_label(command, label);
}

static void end_label(kt_layer_device *device, VkCommandBuffer commands)
{
    kt_layer_command *command = kt_layer_watches(device) ? kt_layer_command_of(device, commands) : NULL;
    if (!command)
        return;
    kt_layer_label_effect *effect = &command->state.labels;
    ascend(&effect->end);
    effect->lowest_depth = KT_MIN(effect->lowest_depth, effect->end.depth);
    if (device->detail < KT_DETAIL_PASS)
        return;
    if (command->open_labels.size)
        command->open_labels.size = open_label_start(&command->open_labels);
    kt_layer_mark_label(command, NULL);
}

void kt_layer_CmdBeginDebugUtilsLabelEXT(VkCommandBuffer commands, const VkDebugUtilsLabelEXT *label)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    device->next.CmdBeginDebugUtilsLabelEXT(commands, label);
    begin_label(device, commands, label->pLabelName);
}

void kt_layer_CmdEndDebugUtilsLabelEXT(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    end_label(device, commands);
    device->next.CmdEndDebugUtilsLabelEXT(commands);
}

void kt_layer_CmdDebugMarkerBeginEXT(VkCommandBuffer commands, const VkDebugMarkerMarkerInfoEXT *marker)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    device->next.CmdDebugMarkerBeginEXT(commands, marker);
    begin_label(device, commands, marker->pMarkerName);
}

void kt_layer_CmdDebugMarkerEndEXT(VkCommandBuffer commands)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    end_label(device, commands);
    device->next.CmdDebugMarkerEndEXT(commands);
}

/* On queues. Such a label spans the work that is submitted inside it, so it needs no timestamp of its own. */

/* A null label is an end. */
static void submit_mark(kt_layer_device *device, const kt_layer_queue *queue, const char *label)
{
    kt_gpu *gpu = &device->vk->gpu;
    kt_vk_queue *target = device->detail >= KT_DETAIL_PASS ? kt_layer_use_queue(device, queue) : NULL;
    kt_recorder *recorder = target ? kt_gpu_add_recorder(gpu, (uintptr_t)queue->handle, NULL) : NULL;
    if (!recorder)
        return;
    if (label)
        kt_recorder_begin_loose(recorder, KT_EVENT_GPU_SCOPE, label, KT_SLOT_HULL, (kt_fields){0});
    else
        kt_recorder_end_loose(recorder, KT_EVENT_GPU_SCOPE, KT_SLOT_HULL);
    kt_batch *batch = kt_batch_create(target->core);
    kt_batch_add(target->core, batch, recorder);
    kt_batch_submit(batch, 0, kt_now_ns());
    kt_gpu_remove_recorder(gpu, recorder);
}

void kt_layer_QueueBeginDebugUtilsLabelEXT(VkQueue handle, const VkDebugUtilsLabelEXT *label)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    kt_layer_queue *queue = kt_layer_find_queue(device, handle);
    device->next.QueueBeginDebugUtilsLabelEXT(handle, label);
    if (!queue)
        return;
    descend(&queue->queue_labels, is_trigger(device, label->pLabelName));
    kt_layer_settle_trigger(device, queue);
    submit_mark(device, queue, label->pLabelName ? label->pLabelName : "");
}

void kt_layer_QueueEndDebugUtilsLabelEXT(VkQueue handle)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    kt_layer_queue *queue = kt_layer_find_queue(device, handle);
    if (queue && queue->queue_labels.depth) {
        submit_mark(device, queue, NULL);
        ascend(&queue->queue_labels);
        kt_layer_settle_trigger(device, queue);
    }
    device->next.QueueEndDebugUtilsLabelEXT(handle);
}
