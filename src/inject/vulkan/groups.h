/* Dispatches, copies and fills, timed between the program's own barriers.
 *
 * Work with no barrier between may overlap, and a timestamp in its midst would keep it from doing so. So it is timed as
 * one operation, a *group*, which lists its members. A group of one is that operation itself. Only the command after a
 * group shows that it is complete, so its marks, and those of the labels among its members, wait until then. */
#ifndef KT_INJECT_VULKAN_GROUPS_H
#define KT_INJECT_VULKAN_GROUPS_H

#include "core/recorder.h"

#define KT_LAYER_FIELD_LIMIT 6

struct kt_layer_command;

/* One barrier or several in a row, of those that are worth a programmer's attention. All zeros is none. */
typedef struct kt_layer_barrier {
    bool drains, changes_layout;
    bool is_timed;
    kt_slot before, after;
} kt_layer_barrier;

/* The members of one name. */
typedef struct kt_layer_member {
    size_t key; /* in the group's text */
    uint32_t count;
} kt_layer_member;

typedef struct kt_layer_held_label {
    bool is_end;
    size_t name; /* in the group's text */
    uint64_t host_ticks;
} kt_layer_held_label;

typedef struct kt_layer_group {
    uint32_t count; /* 0 while none is open */
    kt_event_kind kind;
    kt_slot start;
    kt_layer_barrier barrier;              /* before it */
    kt_field fields[KT_LAYER_FIELD_LIMIT]; /* that hold for all of it */
    size_t field_count;
    bool is_plain_compute; /* each member is a vkCmdDispatch */
    bool is_complete;      /* a barrier has come, and its end waits for the launch after that */

    KT_ARRAY(kt_layer_member) members;
    size_t key_bytes;
    KT_ARRAY(kt_layer_held_label) labels;
    size_t inner_labels; /* those that came before its last member */
    kt_buffer text;
} kt_layer_group;

/* Call it before the driver's command. The text of the fields must be static. */
void kt_layer_add_member(struct kt_layer_command *command, kt_event_kind kind, const char *name, kt_fields fields);

/* Likewise for a vkCmdDispatch. If the slot is timed, write it at the top of the pipe after the driver's command. */
kt_slot kt_layer_add_dispatch(struct kt_layer_command *command, const char *name, kt_fields fields);

/* Call it before a barrier. `orders_compute`: later dispatches wait for earlier ones, and it does nothing more. */
void kt_layer_complete_group(struct kt_layer_command *command, bool orders_compute);

/* Ends the open group, if any, before a command that must not be charged to it. kt_layer_stamp does so. */
void kt_layer_end_group(struct kt_layer_command *command);

/* Begins a label's scope, or with null ends one. */
void kt_layer_mark_label(struct kt_layer_command *command, const char *name);

/* Forgets what it holds, and keeps the memory. */
void kt_layer_group_clear(kt_layer_group *group);
void kt_layer_group_free(kt_layer_group *group);

#endif
