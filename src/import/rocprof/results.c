/* The row in the registry for rocprofv3's JSON: {"rocprofiler-sdk-tool": [one object for each process]}.
 * An object's keys may be in any order, so its records are held until it ends. */
#include "base/os/format.h"
#include "import/names.h"
#include "import/rocprof/rocprof.h"
#include "import/rocprof/walk.h"

#include <inttypes.h>

#define TOOL_KEY "rocprofiler-sdk-tool"

typedef struct held_call {
    kt_rocprof_call call;
    uint32_t kind, operation;
} held_call;

typedef struct held_allocation {
    kt_rocprof_allocation allocation;
    uint32_t kind, operation;
} held_allocation;

/* One process's. */
typedef struct results {
    kt_intake *intake;
    kt_json_walk *walk;
    kt_rocprof rocprof;
    kt_buffer text;
    char host[256], command[1024];
    int64_t process_id;

    kt_interner names;
    kt_map name_numbers, messages; /* by a kind and one more than an operation; by a correlation */
    KT_ARRAY(kt_rocprof_dispatch) dispatches;
    KT_ARRAY(kt_rocprof_copy) copies;
    KT_ARRAY(held_call) calls;
    KT_ARRAY(held_allocation) allocations;
} results;

static bool recognises(const kt_input *input, const char *path)
{
    (void)path;
    const char *first = kt_skip_space(input->next);
    return *first == '{' && kt_starts_with(kt_skip_space(first + 1), "\"" TOOL_KEY "\"");
}

static const char *text_of(results *results, kt_value value)
{
    kt_buffer_clear(&results->text);
    kt_put_value(&results->text, value);
    return kt_buffer_text(&results->text);
}

static int64_t integer_in(kt_value object, const char *key)
{
    return kt_value_integer(kt_member(object, key));
}

static int64_t handle_in(kt_value object, const char *key)
{
    return integer_in(kt_member(object, key), "handle");
}

/* Definitions */

static void read_metadata(results *results, kt_value metadata)
{
    results->process_id = KT_MAX(integer_in(metadata, "pid"), 0);
    kt_format(results->host, sizeof results->host, "%s",
              text_of(results, kt_member(kt_member(metadata, "node"), "hostname")));
    kt_buffer_clear(&results->text);
    for (kt_members words = kt_members_of(kt_member(metadata, "command")); kt_next_member(&words);) {
        kt_put(&results->text, results->text.size ? " " : "");
        kt_put_value(&results->text, words.value);
    }
    kt_format(results->command, sizeof results->command, "%s", kt_buffer_text(&results->text));
}

static void keep_name(results *results, kt_map *numbers, uint64_t key, kt_value value)
{
    const char *text = text_of(results, value);
    uint32_t number = kt_intern(&results->names, text, strlen(text));
    kt_intake_keep(results->intake, !number || (number != KT_NONE && kt_map_put(numbers, key, number)));
}

static const char *name_at(const results *results, const kt_map *numbers, uint64_t key)
{
    uint32_t number = (uint32_t)kt_map_get(numbers, key);
    return number ? kt_interner_get(&results->names, number).bytes : NULL;
}

static uint64_t name_key(uint32_t kind, uint32_t operation)
{
    return (uint64_t)kind << 32 | (uint32_t)(operation + 1);
}

static void read_kinds(results *results)
{
    uint32_t kind = 0;
    KT_WALK(results->walk, '[')
    {
        kt_value names = kt_json_take(results->walk);
        keep_name(results, &results->name_numbers, name_key(kind, KT_NONE), kt_member(names, "kind"));
        uint32_t operation = 0;
        for (kt_members operations = kt_members_of(kt_member(names, "operations")); kt_next_member(&operations);)
            keep_name(results, &results->name_numbers, name_key(kind, operation++), operations.value);
        kind++;
    }
}

static void take_message(results *results, kt_value pair)
{
    keep_name(results, &results->messages, (uint64_t)integer_in(pair, "key"), kt_member(pair, "value"));
}

static void take_agent(results *results, kt_value agent)
{
    kt_rocprof_add_agent(&results->rocprof, handle_in(agent, "id"), agent.text, agent.size);
}

static void take_symbol(results *results, kt_value symbol)
{
    kt_rocprof_add_symbol(
        &results->rocprof, integer_in(symbol, "kernel_id"), text_of(results, kt_member(symbol, "kernel_name")),
        kt_sum(integer_in(symbol, "arch_vgpr_count"), KT_MAX(integer_in(symbol, "accum_vgpr_count"), 0)));
}

/* Records */

static kt_rocprof_record record_of(kt_value object)
{
    return (kt_rocprof_record){integer_in(object, "start_timestamp"), integer_in(object, "end_timestamp"),
                               integer_in(kt_member(object, "correlation_id"), "internal")};
}

static void take_dispatch(results *results, kt_value object)
{
    kt_value info = kt_member(object, "dispatch_info");
    kt_rocprof_dispatch dispatch = {record_of(object),
                                    handle_in(info, "agent_id"),
                                    handle_in(info, "queue_id"),
                                    handle_in(object, "stream_id"),
                                    integer_in(info, "kernel_id"),
                                    .shared_bytes = integer_in(info, "group_segment_size")};
    kt_value threads = kt_member(info, "grid_size");
    kt_value group_size = kt_member(info, "workgroup_size");
    for (size_t i = 0; i < 3; i++) {
        const char axis[] = {"xyz"[i], '\0'};
        dispatch.threads[i] = (uint32_t)integer_in(threads, axis);
        dispatch.group_size[i] = (uint32_t)integer_in(group_size, axis);
    }
    kt_intake_keep(results->intake, kt_array_push(&results->dispatches, dispatch));
}

static void take_copy(results *results, kt_value object)
{
    kt_rocprof_copy copy = {record_of(object), handle_in(object, "src_agent_id"), handle_in(object, "dst_agent_id"),
                            handle_in(object, "stream_id"), integer_in(object, "bytes")};
    kt_intake_keep(results->intake, kt_array_push(&results->copies, copy));
}

static void take_call(results *results, kt_value object)
{
    held_call held = {{record_of(object), .thread = integer_in(object, "thread_id")},
                      (uint32_t)integer_in(object, "kind"),
                      (uint32_t)integer_in(object, "operation")};
    for (kt_members arguments = kt_members_of(kt_member(object, "args")); kt_next_member(&arguments);) {
        kt_value name = kt_member(arguments.value, "name");
        bool is_event = kt_value_is(name, "event");
        if (!is_event && !kt_value_is(name, "stream") && !kt_value_is(name, "hStream"))
            continue;
        const char *value = text_of(results, kt_member(arguments.value, "value"));
        *(is_event ? &held.call.event : &held.call.stream) = kt_rocprof_handle(value, strlen(value));
    }
    kt_intake_keep(results->intake, kt_array_push(&results->calls, held));
}

static void take_allocation(results *results, kt_value object)
{
    const char *address = text_of(results, kt_member(object, "address"));
    held_allocation held = {{integer_in(object, "end_timestamp"), handle_in(object, "agent_id"),
                             integer_in(object, "allocation_size"),
                             .address = kt_rocprof_handle(address, strlen(address))},
                            (uint32_t)integer_in(object, "kind"),
                            (uint32_t)integer_in(object, "operation")};
    kt_intake_keep(results->intake, kt_array_push(&results->allocations, held));
}

/* The document */

static const struct {
    const char *parent, *key;
    void (*take)(results *results, kt_value entry);
} lists[] = {
    {"", "agents", take_agent},
    {"", "kernel_symbols", take_symbol},
    {"strings", "marker_api", take_message},
    {"buffer_records", "kernel_dispatch", take_dispatch},
    {"buffer_records", "memory_copy", take_copy},
    {"buffer_records", "memory_allocation", take_allocation},
    {"buffer_records", "hip_api", take_call},
    {"buffer_records", "hsa_api", take_call},
    {"buffer_records", "rccl_api", take_call},
    {"buffer_records", "marker_api", take_call},
};

static void read_list(results *results, const char *parent)
{
    kt_json_walk *walk = results->walk;
    size_t row = 0;
    while (row < KT_COUNT(lists) && (strcmp(lists[row].parent, parent) != 0 || strcmp(lists[row].key, walk->key) != 0))
        row++;
    if (row == KT_COUNT(lists)) {
        kt_json_skip(walk);
        return;
    }
    KT_WALK(walk, '[')
    {
        kt_value entry = kt_json_take(walk);
        if (entry.form == KT_FORM_OBJECT)
            lists[row].take(results, entry);
        walk->has_stopped |= results->intake->status != KT_OK;
    }
}

static void read_members(results *results)
{
    kt_json_walk *walk = results->walk;
    KT_WALK(walk, '{')
    {
        if (!strcmp(walk->key, "metadata")) {
            read_metadata(results, kt_json_take(walk));
        } else if (!strcmp(walk->key, "buffer_records")) {
            KT_WALK(walk, '{')
            read_list(results, "buffer_records");
        } else if (!strcmp(walk->key, "strings")) {
            KT_WALK(walk, '{')
            strcmp(walk->key, "buffer_records") == 0 ? read_kinds(results) : read_list(results, "strings");
        } else {
            read_list(results, "");
        }
    }
}

static void hand_over(results *results)
{
    kt_rocprof *rocprof = &results->rocprof;
    KT_EACH(held, &results->calls) {
        const char *kind = name_at(results, &results->name_numbers, name_key(held->kind, KT_NONE));
        const char *name = kind && kt_starts_with(kind, "MARKER_")
                               ? name_at(results, &results->messages, (uint64_t)held->call.record.correlation)
                               : name_at(results, &results->name_numbers, name_key(held->kind, held->operation));
        kt_rocprof_add_call(rocprof, &held->call, kind ? kind : "", name);
    }
    KT_EACH(dispatch, &results->dispatches)
        kt_rocprof_add_dispatch(rocprof, dispatch);
    KT_EACH(copy, &results->copies)
        kt_rocprof_add_copy(rocprof, copy);
    KT_EACH(held, &results->allocations) {
        const char *name = name_at(results, &results->name_numbers, name_key(held->kind, held->operation));
        held->allocation.is_free = name && kt_has_suffix(name, "_FREE");
        kt_rocprof_add_allocation(rocprof, &held->allocation);
    }
}

static void read_process(kt_intake *intake, kt_json_walk *walk)
{
    results results = {intake, walk, .rocprof.intake = intake};
    read_members(&results);
    kt_rocprof_name_process(&results.rocprof, (kt_process){results.host, .id = results.process_id, .rank = -1},
                            KT_FIELDS(KT_TEXT_FIELD(COMMAND, *results.command ? results.command : NULL)));
    if (intake->status == KT_OK)
        hand_over(&results);
    kt_rocprof_end(&results.rocprof);
    kt_buffer_free(&results.text);
    kt_interner_free(&results.names);
    kt_map_free(&results.name_numbers);
    kt_map_free(&results.messages);
    kt_array_free(&results.dispatches);
    kt_array_free(&results.copies);
    kt_array_free(&results.calls);
    kt_array_free(&results.allocations);
}

static kt_status read_results(kt_reading *reading)
{
    kt_intake intake;
    kt_intake_open(&intake, reading);
    kt_json_walk walk = {.input = reading->input};
    KT_WALK(&walk, '{')
    {
        if (strcmp(walk.key, TOOL_KEY) != 0)
            kt_json_skip(&walk);
        else
            KT_WALK(&walk, '[')
        read_process(&intake, &walk);
    }
    kt_intake_check(&intake, reading->input->status);
    uint64_t offset = kt_input_offset(reading->input);
    if (intake.status == KT_OK && walk.has_stopped && !intake.extents.count)
        intake.status =
            kt_fail(KT_ERROR_FORMAT, "it is cut or damaged at byte %" PRIu64 ", before its first record", offset);
    else if (intake.status == KT_OK && (walk.has_stopped || reading->input->is_damaged))
        kt_intake_note(&intake, true, "%s is cut or damaged at byte %" PRIu64 "; the records before that were read.",
                       reading->path, offset);
    return kt_intake_close(&intake);
}

const kt_format_reader kt_rocprof_reader = {.recognises = recognises, .read = read_results};
