/* A program's command buffer while it is recorded: where timestamps may go, and when neighbours can share one. */
#ifndef KT_INJECT_VULKAN_COMMANDS_H
#define KT_INJECT_VULKAN_COMMANDS_H

#include "inject/shader_list.h"
#include "inject/vulkan/groups.h"
#include "inject/vulkan/objects.h"

typedef enum kt_layer_phase {
    /* No command yet, and the first may resume a render pass, before which nothing may come. */
    KT_PHASE_UNSTARTED,
    KT_PHASE_OUTSIDE_PASS,
    KT_PHASE_INSIDE_PASS,
    KT_PHASE_SECONDARIES, /* in a subpass that may hold nothing else */
    KT_PHASE_SUSPENDED,
} kt_layer_phase;

/* A bound pipeline or shader object. */
typedef struct kt_layer_pipeline {
    char name[KT_LAYER_NAME_SIZE]; /* "" if none is bound */
    uint32_t group_size[3];
} kt_layer_pipeline;

/* What a recording's labels do to the nesting of the queue that it runs on. Depths count from its start. */
typedef struct kt_layer_label_effect {
    kt_layer_nesting end;
    int32_t lowest_depth;
    bool has_trigger;
} kt_layer_label_effect;

/* The pipelines and shader objects that were bound since the last pass. They are named only when this one ends, to
 * spare the lock. */
typedef struct kt_layer_shaders {
    struct {
        VkObjectType type;
        uint64_t handle;
    } items[KT_SHADER_LIST_LIMIT];
    size_t count;
    bool has_others;
} kt_layer_shaders;

/* What starts afresh with each recording. */
typedef struct kt_layer_state {
    bool is_timed;          /* otherwise it keeps only its labels, which may pair up with those of others */
    bool may_hold_counters; /* which is why it is not timed */
    kt_layer_phase phase;
    bool will_suspend; /* the pass that it is in */
    VkRenderPass render_pass;
    uint32_t subpass;
    bool has_shared; /* `shared` is the latest timestamp, and no work has come since */
    bool is_past_barrier;
    kt_slot shared;
    bool is_unsettled;        /* no barrier has followed the latest timestamp */
    kt_layer_barrier barrier; /* that has come since the latest work */
    uint32_t barrier_count;
    const kt_vk_block *counting; /* has the query of statistics that is active, or is null */
    kt_slot statistics;
    uint64_t uncounted_pass; /* a hash of its name, until it is known whether it is counted; or else 0 */
    bool can_draw;           /* something has been bound for that */
    kt_layer_shaders shaders;
    kt_layer_label_effect labels;
    kt_layer_pipeline compute, rays;
    kt_layer_pipeline graphics, vertices; /* with shader objects: the fragment shader, and the vertex or mesh shader */
} kt_layer_state;

typedef struct kt_layer_command {
    kt_vk_command base;
    kt_layer_device *device;
    kt_recorder *recorder;
    kt_layer_state state;
    bool is_fleeting; /* it is recorded for each submit, so what is sampled in it does not run for ever */
    uint32_t recording_count;
    kt_layer_group group;
    kt_buffer open_labels;                      /* those that it began itself, each with its zero */
    struct kt_layer_command *next, **pool_link; /* among those of its pool */
} kt_layer_command;

/* Null for one that is not recorded: ours, a protected one, or any on a device that is not. */
static inline kt_layer_command *kt_layer_command_of(const kt_layer_device *device, VkCommandBuffer commands)
{
    kt_recorder *recorder = device->vk ? kt_vk_find_recorder(device->vk, commands) : NULL;
    return recorder ? (kt_layer_command *)kt_vk_command_of(recorder) : NULL;
}

/* Whether the recording is timed in this much detail. */
static inline bool kt_layer_times(const kt_layer_command *command, kt_detail_level detail)
{
    return command->state.is_timed && command->device->detail >= detail;
}

/* Call it before any command but one that resumes a pass. Starts the batch if this is the first. */
void kt_layer_start(kt_layer_command *command);

/* Call it before one that does. */
void kt_layer_resume(kt_layer_command *command);

/* A timestamp for this place in the recording: a neighbour's if that serves, and KT_SLOT_HULL if none is allowed. */
kt_slot kt_layer_stamp(kt_layer_command *command, bool is_for_begin);

/* Likewise, but leaves the open group alone. */
kt_slot kt_layer_take_stamp(kt_layer_command *command, bool is_for_begin);

/* Call it before a command that does work. Gives the command buffer if the work is to be timed. */
kt_layer_command *kt_layer_enter(kt_layer_device *device, VkCommandBuffer commands, kt_detail_level detail);

/* Call it between the last timestamp and a command that does work. kt_layer_enter does so for work that is not timed.
 */
void kt_layer_precede_work(kt_layer_command *command);

/* Call it before a barrier; see kt_layer_complete_group. */
void kt_layer_pass_barrier(kt_layer_command *command, bool orders_compute);

/* Gives a barrier to the operation of this kind that has just begun, or to the batch that it ends. */
void kt_layer_put_barrier(const kt_layer_command *command, kt_event_kind kind, const kt_layer_barrier *barrier);

/* statistics.c. Call the first just inside a pass and after each binding for draws, and the second before any command
 * that may end the pass. */
void kt_layer_begin_statistics(kt_layer_command *command);
void kt_layer_end_statistics(kt_layer_command *command, bool is_whole);

/* Adds to those of the pass. */
void kt_layer_list_shader(kt_layer_state *state, VkObjectType type, uint64_t handle);

/* For what is timed by itself: a batch, a pass or a draw. */
void kt_layer_begin_operation(kt_layer_command *command, kt_event_kind kind, const char *name);
void kt_layer_end_operation(kt_layer_command *command, kt_event_kind kind);

/* The body of a hook whose command joins a group. `add` adds it, with `command` in view. */
#define KT_LAYER_TIME(Name, add, ...)                                                 \
    do {                                                                              \
        kt_layer_device *device = kt_layer_device_of(commands);                       \
        kt_layer_command *command = kt_layer_enter(device, commands, KT_DETAIL_PASS); \
        if (command)                                                                  \
            add;                                                                      \
        device->next.Name(commands, __VA_ARGS__);                                     \
    } while (0)

/* The innermost open label that the recording began, or null. */
const char *kt_layer_open_label(const kt_layer_command *command);

/* Gives up a pass that is still open, which a command newer than our headers must have ended. */
void kt_layer_close_pass(kt_layer_command *command);

/* The view mask of the subpass that a secondary continues. */
uint32_t kt_layer_inherited_views(kt_layer_device *device, const VkCommandBufferInheritanceInfo *inheritance);

/* Forgets all of a pool's command buffers. */
void kt_layer_empty_pool(kt_layer_object *pool);

/* Has the queue hold the trigger while a submit or a label is inside it. */
void kt_layer_follow_labels(kt_layer_device *device, kt_layer_queue *queue, const kt_layer_label_effect *effect);
void kt_layer_settle_trigger(kt_layer_device *device, kt_layer_queue *queue);

#endif
