/* kerntime's own Chrome JSON, which holds all that a trace does. report/export/chrome.c writes it. */
#include "import/chrome/chrome.h"

static unsigned kind_of(kt_value category)
{
    static const char prefix[] = "kerntime.";
    if (category.size < sizeof prefix || memcmp(category.text, prefix, sizeof prefix - 1) != 0)
        return 0;
    kt_value name = {category.text + sizeof prefix - 1, category.size - (uint32_t)(sizeof prefix - 1), category.form};
    for (unsigned kind = 1; kind < KT_EVENT_KIND_LIMIT; kind++)
        if (kt_event_kind_name(kind) && kt_value_is(name, kt_event_kind_name(kind)))
            return kind;
    return 0;
}

static int64_t integer_or(kt_value value, int64_t fallback)
{
    int64_t integer = kt_value_integer(value);
    return integer == KT_ABSENT ? fallback : integer;
}

/* 0 for one that the document has not defined. */
static uint32_t stack_named(const kt_chrome *chrome, kt_value id)
{
    return (uint32_t)kt_map_get(&chrome->stacks, (uint64_t)kt_value_integer(id));
}

static void define_stack(kt_chrome *chrome, kt_value definition)
{
    int64_t id = kt_value_integer(kt_member(definition, "stack"));
    int64_t line = integer_or(kt_member(definition, "line"), 0);
    kt_stack_frame frame = {
        .function = kt_chrome_text(chrome, kt_member(definition, "function")),
        .file = kt_chrome_text(chrome, kt_member(definition, "file")),
        .line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0,
        .module_class = kt_chrome_text(chrome, kt_member(definition, "module")),
        .binary = kt_chrome_text(chrome, kt_member(definition, "binary")),
        .build_id = kt_chrome_text(chrome, kt_member(definition, "build_id")),
        .offset = (uint64_t)integer_or(kt_member(definition, "offset"), 0),
    };
    kt_tables *tables = &chrome->trace->tables;
    uint32_t caller = stack_named(chrome, kt_member(definition, "caller"));
    uint32_t stack = kt_chrome_checked(chrome, kt_add_stack(tables, caller, kt_add_stack_frame(tables, &frame)));
    if (id > 0 && stack && !kt_map_put(&chrome->stacks, (uint64_t)id, stack))
        kt_chrome_check(chrome, kt_fail_memory());
}

bool kt_native_take(kt_chrome *chrome, const kt_entry *entry)
{
    if (kt_value_is(kt_entry_get(entry, KT_ENTRY_CAT), "kerntime.stack")) {
        define_stack(chrome, kt_entry_get(entry, KT_ENTRY_KERNTIME));
        return true;
    }
    kt_event event = {.kind = kind_of(kt_entry_get(entry, KT_ENTRY_CAT)) & (KT_EVENT_KIND_LIMIT - 1)};
    if (!event.kind)
        return false;
    chrome->is_native = true;
    if (!kt_chrome_read_times(chrome, entry, &event))
        return true;
    kt_value own = kt_entry_get(entry, KT_ENTRY_KERNTIME);
    kt_value arguments = kt_entry_get(entry, KT_ENTRY_ARGS);
    if (event.kind == KT_EVENT_COUNTER) {
        event.real = kt_value_real(kt_member(arguments, "value"));
        arguments = kt_member(own, "attributes");
    } else if (!kt_has_span(event.kind)) {
        int64_t value = kt_value_integer(kt_member(own, "value"));
        event.value = value == KT_ABSENT ? 0 : value;
    }
    int64_t flags = kt_value_integer(kt_member(own, "flags"));
    event.flags = flags & KT_EVENT_STORED_FLAGS;
    int64_t link = kt_value_integer(kt_member(own, "link"));
    event.link = kt_chrome_link(chrome, link);
    event.name = kt_chrome_string(chrome, kt_entry_get(entry, KT_ENTRY_NAME));
    kt_field_list fields;
    fields.count = 0;
    kt_list_members(chrome, &fields, arguments, "");
    event.detail = kt_with_stack(&chrome->trace->tables, kt_chrome_detail(chrome, &fields),
                                 stack_named(chrome, kt_member(own, "stack")));

    bool has_track = kt_has_span(event.kind) || kt_entry_integer(entry, KT_ENTRY_TID) != 0;
    kt_track_kind kind = kt_is_on_gpu(event.kind) ? KT_TRACK_QUEUE
                         : kt_is_mark(event.kind) ? KT_TRACK_DEVICE
                                                  : KT_TRACK_THREAD;
    kt_lane_key key = {
        .pid = kt_chrome_id(chrome, kt_entry_get(entry, KT_ENTRY_PID)),
        .tid = kt_chrome_id(chrome, kt_entry_get(entry, KT_ENTRY_TID)),
        .kind = kind,
    };
    kt_chrome_add(chrome, event, has_track ? kt_chrome_lane(chrome, key) : 0);
    return true;
}

/* The trace's numbers for what the document defines, in its order. */
typedef KT_ARRAY(uint32_t) numbers;

static uint32_t number_at(const numbers *numbers, kt_value index)
{
    uint64_t place = (uint64_t)kt_value_integer(index);
    return place < numbers->count ? numbers->items[place] : KT_NONE;
}

static void keep_number(kt_chrome *chrome, numbers *numbers, uint32_t number)
{
    kt_chrome_keep(chrome, kt_array_push(numbers, number));
}

static uint32_t define_process(kt_chrome *chrome, kt_value definition)
{
    int64_t rank = kt_value_integer(kt_member(definition, "rank"));
    kt_process process = {
        .host = kt_chrome_text(chrome, kt_member(definition, "host")),
        .clock = kt_chrome_text(chrome, kt_member(definition, "clock")),
        .wall_offset_ns = integer_or(kt_member(definition, "wall_offset_ns"), 0),
        .id = integer_or(kt_member(definition, "id"), 0),
        .rank = rank >= 0 && rank <= INT32_MAX ? (int32_t)rank : -1,
    };
    kt_field_list fields = {0};
    kt_list_members(chrome, &fields, kt_member(definition, "attributes"), "");
    return kt_trace_add_process(chrome->trace, process, (kt_fields){fields.items, fields.count});
}

static uint32_t define_device(kt_chrome *chrome, kt_value definition, const numbers *processes)
{
    kt_device device = {
        .process = number_at(processes, kt_member(definition, "process")),
        .api = kt_chrome_text(chrome, kt_member(definition, "api")),
        .name = kt_chrome_text(chrome, kt_member(definition, "name")),
        .identity = kt_chrome_text(chrome, kt_member(definition, "identity")),
    };
    kt_field_list fields = {0};
    kt_list_members(chrome, &fields, kt_member(definition, "attributes"), "");
    return kt_trace_add_device(chrome->trace, device, (kt_fields){fields.items, fields.count});
}

static uint32_t define_track(kt_chrome *chrome, kt_value definition, const numbers *processes, const numbers *devices)
{
    kt_value kind = kt_member(definition, "kind");
    kt_track track = {
        .kind = kt_value_is(kind, "thread")  ? KT_TRACK_THREAD
                : kt_value_is(kind, "queue") ? KT_TRACK_QUEUE
                                             : KT_TRACK_DEVICE,
        .process = number_at(processes, kt_member(definition, "process")),
        .device = number_at(devices, kt_member(definition, "device")),
        .id = (uint64_t)integer_or(kt_member(definition, "id"), 0),
        .name = kt_chrome_text(chrome, kt_member(definition, "name")),
    };
    return kt_trace_add_track(chrome->trace, track);
}

/* A track's rows have the tids track + 1 + n * (the number of tracks). A lane whose definition is missing or does not
 * fit is left to become a track as any other document's would. */
static void assign_tracks(kt_chrome *chrome, const numbers *tracks)
{
    KT_EACH(lane, &chrome->lanes) {
        uint32_t track = tracks->items[(lane->key.tid.number - 1) % tracks->count];
        bool holds_marks = lane->key.kind == KT_TRACK_DEVICE;
        if (track != KT_NONE && (holds_marks || chrome->trace->tracks.items[track].kind == lane->key.kind))
            lane->track = track;
    }
}

void kt_native_settle(kt_chrome *chrome)
{
    const kt_buffer *kept = &chrome->definitions;
    if (!kept->size)
        return;
    kt_value all = {kept->bytes, (uint32_t)(kept->size - KT_INPUT_PADDING), KT_FORM_OBJECT};
    int64_t origin_ns = integer_or(kt_member(all, "origin_ns"), 0);
    chrome->base_ns = KT_MAX(KT_MIN(origin_ns, KT_TIME_LIMIT_NS), -KT_TIME_LIMIT_NS);
    numbers processes = {0};
    numbers devices = {0};
    numbers tracks = {0};
    for (kt_members list = kt_members_of(kt_member(all, "processes")); kt_next_member(&list);)
        keep_number(chrome, &processes, define_process(chrome, list.value));
    for (kt_members list = kt_members_of(kt_member(all, "devices")); kt_next_member(&list);)
        keep_number(chrome, &devices, define_device(chrome, list.value, &processes));
    for (kt_members list = kt_members_of(kt_member(all, "tracks")); kt_next_member(&list);)
        keep_number(chrome, &tracks, define_track(chrome, list.value, &processes, &devices));
    if (tracks.count)
        assign_tracks(chrome, &tracks);
    kt_array_free(&processes);
    kt_array_free(&devices);
    kt_array_free(&tracks);
}
