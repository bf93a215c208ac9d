#include "inject/vulkan/groups.h"

#include "base/os/format.h"
#include "core/notes.h"
#include "inject/vulkan/commands.h"

/* What the attributes of one event have room for. Members of further names are listed together. */
#define MEMBER_LIMIT (KT_FIELD_LIMIT - KT_LAYER_FIELD_LIMIT - 6)
#define KEY_BYTE_LIMIT (KT_NOTE_LIMIT - 16 * KT_FIELD_LIMIT)
#define OTHERS "(others)"

#define NAMED_MEMBERS 3
#define PREFIX_SIZE (sizeof KT_MEMBER_KEY_PREFIX - 1)

void kt_layer_group_clear(kt_layer_group *group)
{
    group->count = 0;
    group->is_complete = false;
    group->members.count = group->labels.count = group->key_bytes = 0;
    kt_buffer_clear(&group->text);
}

void kt_layer_group_free(kt_layer_group *group)
{
    kt_array_free(&group->members);
    kt_array_free(&group->labels);
    kt_buffer_free(&group->text);
}

/* Members */

static const char *name_of(const kt_layer_group *group, const kt_layer_member *member)
{
    return group->text.bytes + member->key + PREFIX_SIZE;
}

static kt_layer_member *find_member(const kt_layer_group *group, const char *name)
{
    KT_EACH(member, &group->members)
        if (strcmp(name_of(group, member), name) == 0)
            return member;
    return NULL;
}

static bool list_member(kt_layer_group *group, const char *name)
{
    kt_layer_member *known = find_member(group, name);
    if (!known && (group->members.count >= MEMBER_LIMIT || group->key_bytes + strlen(name) > KEY_BYTE_LIMIT)) {
        name = OTHERS;
        known = find_member(group, name);
    }
    if (known)
        return ++known->count;
    size_t key = group->text.size;
    kt_put(&group->text, KT_MEMBER_KEY_PREFIX);
    kt_put_bytes(&group->text, name, strlen(name) + 1);
    group->key_bytes += group->text.size - key;
    return !group->text.error && kt_array_push(&group->members, (kt_layer_member){key, 1});
}

/* Bytes add up, and a direction stays if all have it. A grid says nothing of work that ran beside other work. */
static void merge_fields(kt_layer_group *group, kt_fields added)
{
    size_t count = 0;
    for (size_t i = 0; i < group->field_count; i++) {
        kt_field kept = group->fields[i];
        KT_EACH(field, &added) {
            if (field->key != kept.key)
                continue;
            if (kept.key == KT_KEY_BYTES)
                kept.integer += field->integer;
            if (kept.key == KT_KEY_BYTES || (kept.key == KT_KEY_DIRECTION && strcmp(kept.text, field->text) == 0))
                group->fields[count++] = kept;
        }
    }
    group->field_count = count;
}

static void open_group(kt_layer_command *command, kt_event_kind kind, kt_slot start, kt_fields fields)
{
    kt_layer_group *group = &command->group;
    group->barrier = command->state.barrier;
    group->kind = kind;
    group->start = start;
    group->is_plain_compute = true;
    group->field_count = 0;
    KT_EACH(field, &fields)
        group->fields[group->field_count++] = *field;
}

/* Writing the marks */

static void put_label(kt_recorder *recorder, const char *name, kt_slot slot, uint64_t host_ticks)
{
    if (name)
        kt_recorder_begin_label(recorder, name, slot, host_ticks);
    else
        kt_recorder_end_label(recorder, slot, host_ticks);
}

static void put_held_labels(const kt_layer_command *command, size_t first, size_t end, kt_slot slot)
{
    const kt_layer_group *group = &command->group;
    for (size_t i = first; i < end; i++) {
        const kt_layer_held_label *label = &group->labels.items[i];
        put_label(command->recorder, label->is_end ? NULL : group->text.bytes + label->name, slot, label->host_ticks);
    }
}

/* How many of the held labels come before the place where only those around the whole group are open. */
static size_t outermost_place(const kt_layer_group *group)
{
    size_t place = 0;
    int64_t depth = 0;
    int64_t lowest = 0;
    for (size_t i = 0; i < group->inner_labels; i++) {
        depth += group->labels.items[i].is_end ? -1 : 1;
        if (depth < lowest) {
            lowest = depth;
            place = i + 1;
        }
    }
    return place;
}

static void begin_several(const kt_layer_command *command)
{
    const kt_layer_group *group = &command->group;
    char name[KT_LABEL_LIMIT + 1];
    kt_field fields[KT_FIELD_LIMIT];
    size_t size = 0;
    size_t count = group->field_count;
    memcpy(fields, group->fields, count * sizeof *fields);
    fields[count++] = KT_INTEGER_FIELD(MEMBER_COUNT, group->count);
    for (size_t i = 0; i < group->members.count; i++) {
        const kt_layer_member *member = &group->members.items[i];
        fields[count++] = (kt_field){.custom = group->text.bytes + member->key, .integer = member->count};
        if (i <= NAMED_MEMBERS && size < sizeof name)
            size += kt_format(name + size, sizeof name - size, "%s%s", i ? " + " : "",
                              i < NAMED_MEMBERS ? name_of(group, member) : "others");
    }
    kt_recorder_begin_loose(command->recorder, group->kind, name, group->start, (kt_fields){fields, count});
}

static void put_group(kt_layer_command *command, kt_slot end)
{
    kt_layer_group *group = &command->group;
    size_t place = outermost_place(group);
    put_held_labels(command, 0, place, KT_SLOT_IN_GROUP);
    if (group->count > 1)
        begin_several(command);
    else
        kt_recorder_begin_loose(command->recorder, group->kind, name_of(group, group->members.items), group->start,
                                (kt_fields){group->fields, group->field_count});
    kt_layer_put_barrier(command, group->kind, &group->barrier);
    kt_recorder_end_loose(command->recorder, group->kind, end);
    put_held_labels(command, place, group->inner_labels, KT_SLOT_IN_GROUP);
    put_held_labels(command, group->inner_labels, group->labels.count, end);
    kt_layer_group_clear(group);
}

/* The recording is then dropped as a whole when it is submitted, and counted. */
static void run_out_of_memory(kt_layer_command *command)
{
    command->recorder->has_overflowed = true;
    command->recorder->scope_count += command->group.count + 1;
    kt_layer_group_clear(&command->group);
}

/* Commands */

void kt_layer_end_group(kt_layer_command *command)
{
    if (command->group.count)
        put_group(command, kt_layer_take_stamp(command, false));
}

/* On NVIDIA's driver a timestamp between two dispatches stops the GPU until it has been written, for about 1.6 µs. One
 * at the top of the pipe that follows a launch is written while the dispatch runs, and costs nothing. That driver holds
 * the whole pipe at a barrier, so the first launch after one is both the end of a group and the start of the next. */
void kt_layer_complete_group(kt_layer_command *command, bool orders_compute)
{
    kt_layer_group *group = &command->group;
    if (!group->count)
        return;
    bool can_wait = command->device->stamps_launches && command->base.slot_count && !command->base.resets_inline;
    if (can_wait && group->is_plain_compute && orders_compute)
        group->is_complete = true;
    else
        kt_layer_end_group(command);
}

static void isolate(kt_layer_command *command)
{
    if (!command->device->isolates || !command->group.count || command->group.is_complete)
        return;
    kt_layer_pass_barrier(command, true);
    command->device->next.CmdPipelineBarrier(command->base.handle, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                             VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
}

/* `launch` is the start of a new group, if it is timed. */
static void add(kt_layer_command *command, kt_event_kind kind, const char *name, kt_fields fields, kt_slot launch)
{
    kt_layer_group *group = &command->group;
    if (kt_slot_is_timed(launch)) {
        put_group(command, launch);
        open_group(command, kind, launch, fields);
    } else if (!group->count || group->is_complete) {
        open_group(command, kind, kt_layer_stamp(command, true), fields);
    } else {
        group->kind = KT_MIN(group->kind, kind); /* a dispatch hides a copy, as in the breakdown, and a copy a fill */
        merge_fields(group, fields);
    }
    kt_layer_precede_work(command);
    group->inner_labels = group->labels.count;
    if (list_member(group, name))
        group->count++;
    else
        run_out_of_memory(command);
}

void kt_layer_add_member(kt_layer_command *command, kt_event_kind kind, const char *name, kt_fields fields)
{
    isolate(command);
    add(command, kind, name, fields, KT_SLOT_HULL);
    command->group.is_plain_compute = false;
}

kt_slot kt_layer_add_dispatch(kt_layer_command *command, const char *name, kt_fields fields)
{
    isolate(command);
    kt_slot launch = command->group.is_complete ? kt_recorder_reserve(command->recorder, 1, true) : KT_SLOT_HULL;
    add(command, KT_EVENT_DISPATCH, name, fields, launch);
    return launch;
}

void kt_layer_mark_label(kt_layer_command *command, const char *name)
{
    kt_layer_group *group = &command->group;
    kt_layer_held_label label = {!name, group->text.size, kt_clock_ticks(&command->recorder->clock)};
    if (!group->count) {
        put_label(command->recorder, name, kt_layer_stamp(command, name), label.host_ticks);
        return;
    }
    if (name)
        kt_put_bytes(&group->text, name, strlen(name) + 1);
    if (group->text.error || !kt_array_push(&group->labels, label))
        run_out_of_memory(command);
}
