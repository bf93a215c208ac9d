#include "trace/trace.h"

#include "base/hash.h"
#include "base/os/format.h"
#include "base/os/process.h"
#include "trace/command.h"

#define LINK_BLOCK_PAGES 64

kt_status kt_trace_create(const kt_allocator *allocator, kt_trace **trace)
{
    kt_trace *made = *trace = KT_NEW(allocator, kt_trace);
    if (!made)
        return kt_fail_memory();
    made->tables.strings = made->tables.details = made->identities = kt_interner_with(allocator);
    made->tables.frames = made->tables.stacks = kt_interner_with(allocator);
    made->processes.allocator = made->devices.allocator = made->tracks.allocator = allocator;
    made->gpu.allocator = made->host.allocator = made->marks.allocator = allocator;
    made->identified.allocator = made->link_pages.numbers.allocator = allocator;
    if (kt_tables_reset(&made->tables) &&
        kt_array_push(&made->tracks, (kt_track){.process = KT_NONE, .device = KT_NONE, .name = ""}))
        return KT_OK;
    kt_trace_destroy(made);
    *trace = NULL;
    return kt_fail_memory();
}

kt_trace kt_trace_sharing(const kt_trace *sealed)
{
    kt_trace trace = *sealed;
    trace.gpu = trace.host = trace.marks = (kt_events){.allocator = sealed->gpu.allocator};
    trace.link_pages = (kt_link_pages){.numbers.allocator = sealed->gpu.allocator};
    return trace;
}

void kt_trace_free_events(kt_trace *trace)
{
    kt_array_free(&trace->gpu);
    kt_array_free(&trace->host);
    kt_array_free(&trace->marks);
    kt_forget_links(trace);
}

void kt_trace_destroy(kt_trace *trace)
{
    if (!trace)
        return;
    kt_tables_free(&trace->tables);
    kt_array_free(&trace->processes);
    kt_array_free(&trace->devices);
    kt_array_free(&trace->tracks);
    kt_trace_free_events(trace);
    kt_interner_free(&trace->identities);
    kt_array_free(&trace->identified);
    kt_free(trace->gpu.allocator, trace);
}

static uint32_t no_memory(void)
{
    (void)kt_fail_memory();
    return KT_NONE;
}

/* Replaces the text by the trace's own copy, which is the same pointer for the same text. */
static bool keep(kt_trace *trace, const char **text)
{
    uint32_t string = kt_add_string(&trace->tables, *text);
    if (string != KT_NONE)
        *text = kt_string(&trace->tables, string);
    return string != KT_NONE;
}

typedef struct identity {
    uint64_t parts[6];
} identity;

/* The index that this identity has, which is `next` if it is new. */
static uint32_t identify(kt_trace *trace, identity identity, size_t next)
{
    if (!kt_array_reserve(&trace->identified, trace->identified.count + 1))
        return KT_NONE;
    uint32_t number = kt_intern(&trace->identities, &identity, sizeof identity);
    if (number == KT_NONE)
        return KT_NONE;
    if (number > trace->identified.count)
        trace->identified.items[trace->identified.count++] = (uint32_t)next;
    return trace->identified.items[number - 1];
}

static uint32_t find_known(const kt_trace *trace, identity identity)
{
    uint32_t number = kt_interner_find(&trace->identities, &identity, sizeof identity);
    return number == KT_NONE ? KT_NONE : trace->identified.items[number - 1];
}

static bool extend(kt_trace *trace, uint32_t *detail, kt_fields fields)
{
    uint32_t extended = kt_extend_detail(&trace->tables, *detail, fields);
    if (extended != KT_NONE)
        *detail = extended;
    return extended != KT_NONE;
}

/* A reader gives each key by its name. */
static bool has_key(const kt_trace *trace, const kt_field *field, kt_key key)
{
    return field->key ? field->key == key : field->custom && strcmp(field->custom, kt_string(&trace->tables, key)) == 0;
}

/* A command that does not say whether its arguments were wanted loses them here, before any table has seen them. */
static bool describe_process(kt_trace *trace, uint32_t *detail, kt_fields fields)
{
    bool is_settled = false;
    KT_EACH(field, &fields)
        is_settled |= has_key(trace, field, KT_KEY_ARGUMENTS);
    if (is_settled)
        return extend(trace, detail, fields);
    KT_EACH(field, &fields) {
        char command[KT_COMMAND_SIZE];
        kt_field kept = *field;
        if (has_key(trace, field, KT_KEY_COMMAND) && kept.type == KT_TEXT && kept.text)
            kept.text = kt_shorten_command(kept.text, command);
        if (!extend(trace, detail, (kt_fields){&kept, 1}))
            return false;
    }
    return true;
}

uint32_t kt_trace_add_process(kt_trace *trace, kt_process process, kt_fields fields)
{
    if (!keep(trace, &process.host) || !keep(trace, &process.clock))
        return no_memory();
    identity key = {
        {'p', (uintptr_t)process.host, (uintptr_t)process.clock, (uint64_t)process.id, (uint64_t)process.rank}};
    if (trace->is_sealed)
        return find_known(trace, key);
    if (!kt_array_reserve(&trace->processes, trace->processes.count + 1))
        return no_memory();
    uint32_t index = identify(trace, key, trace->processes.count);
    process.detail = 0;
    if (index == trace->processes.count)
        trace->processes.items[trace->processes.count++] = process;
    bool is_added = index != KT_NONE && describe_process(trace, &trace->processes.items[index].detail, fields);
    return is_added ? index : no_memory();
}

uint32_t kt_trace_add_device(kt_trace *trace, kt_device device, kt_fields fields)
{
    if (device.process == KT_NONE)
        return KT_NONE;
    if (!keep(trace, &device.api) || !keep(trace, &device.name) || !keep(trace, &device.identity))
        return no_memory();
    const kt_process *process = &trace->processes.items[device.process];
    identity key = {{'d', (uintptr_t)process->host, (uint64_t)process->rank, (uintptr_t)device.api,
                     (uintptr_t)device.name, (uintptr_t)device.identity}};
    if (trace->is_sealed)
        return find_known(trace, key);
    if (!kt_array_reserve(&trace->devices, trace->devices.count + 1))
        return no_memory();
    uint32_t index = identify(trace, key, trace->devices.count);
    device.detail = 0;
    if (index == trace->devices.count)
        trace->devices.items[trace->devices.count++] = device;
    return index != KT_NONE && extend(trace, &trace->devices.items[index].detail, fields) ? index : no_memory();
}

uint32_t kt_trace_add_track(kt_trace *trace, kt_track track)
{
    if (track.kind == KT_TRACK_THREAD)
        track.device = KT_NONE;
    if (track.process == KT_NONE || (track.kind != KT_TRACK_THREAD && track.device == KT_NONE))
        return KT_NONE;
    if (trace->tracks.count >= KT_TRACK_LIMIT) {
        kt_set_error("the trace has more than the limit of %d threads and queues", KT_TRACK_LIMIT);
        return KT_NONE;
    }
    if (!keep(trace, &track.name))
        return no_memory();
    identity key = {{'t', track.kind, track.process, track.device, track.id}};
    if (trace->is_sealed)
        return find_known(trace, key);
    if (!kt_array_reserve(&trace->tracks, trace->tracks.count + 1))
        return no_memory();
    uint32_t index = identify(trace, key, trace->tracks.count);
    if (index == KT_NONE)
        return no_memory();
    if (index == trace->tracks.count)
        trace->tracks.items[trace->tracks.count++] = track;
    else if (track.name[0])
        trace->tracks.items[index].name = track.name;
    return index;
}

/* Ids mostly count up, and then a block of pages at a time keeps the map small. Sparse ids get single pages, so that
 * there is never more than a page for each time that a link was asked for. */
uint32_t kt_trace_link(kt_trace *trace, uint64_t source, uint64_t id)
{
    kt_link_pages *pages = &trace->link_pages;
    pages->asked_count++;
    uint64_t origin = kt_hash_mix(0, source);
    uint64_t page_key = origin + id / KT_LINK_PAGE;
    uint64_t page = kt_map_get(&pages->numbers, page_key);
    if (page)
        return (uint32_t)(page * KT_LINK_PAGE + id % KT_LINK_PAGE);

    uint64_t key = kt_hash_mix(origin, 1) + id / KT_LINK_PAGE / LINK_BLOCK_PAGES;
    uint64_t size = LINK_BLOCK_PAGES;
    if (!(page = kt_map_get(&pages->numbers, key))) {
        if (pages->count + size > pages->asked_count) {
            key = page_key;
            size = 1;
        }
        page = pages->count + 1;
        if (page + size > KT_NONE / KT_LINK_PAGE || !kt_map_put(&pages->numbers, key, page))
            return no_memory();
        pages->count += size;
    }
    return (uint32_t)(page * KT_LINK_PAGE + id % (size * KT_LINK_PAGE));
}

void kt_forget_links(kt_trace *trace)
{
    kt_map_free(&trace->link_pages.numbers);
    trace->link_pages.count = trace->link_pages.asked_count = 0;
}

void kt_hide_home(char *sentence)
{
    const char *home = kt_environment("HOME");
    for (char *path = strchr(sentence, '/'); path; path = strchr(path + 1, '/')) {
        char room[KT_PATH_SIZE];
        if ((path == sentence || path[-1] == ' ') && kt_without_home(path, home, room) == room)
            memcpy(path, room, strlen(room) + 1);
    }
}

kt_status kt_trace_add_note(kt_trace *trace, bool is_incomplete, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    kt_hide_home(text);
    kt_event note = {.kind = KT_EVENT_NOTE, .name = kt_add_string(&trace->tables, text), .value = is_incomplete};
    return kt_trace_add_event(trace, &note);
}
