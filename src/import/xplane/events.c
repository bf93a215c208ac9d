/* The events on a plane's lines: a device's streams, or the host's threads. */
#include "analysis/model/calls.h"
#include "base/os/format.h"
#include "import/json.h"
#include "import/names.h"
#include "import/xla.h"
#include "import/xplane/xplane.h"

#include <stdlib.h>

enum {
    PLANE_LINES = 3
};
enum {
    LINE_ID = 1,
    LINE_NAME,
    LINE_START_NS,
    LINE_EVENTS
};
enum {
    EVENT_TYPE = 1,
    EVENT_OFFSET_PS,
    EVENT_DURATION_PS,
    EVENT_STATS,
    EVENT_OCCURRENCES
};

#define DETAILS_SIZE 256

typedef struct line {
    kt_xplane *xplane;
    kt_plane *plane;
    kt_bytes bytes;
    char name[128];
    int64_t start_ns;
    kt_track definition;
    uint32_t track;      /* 0 until it has an event */
    kt_event module, op; /* the scopes that are open on a stream, if they have names */
    uint32_t scope_link;
    kt_events spans; /* of a thread, until they have their stacks */
} line;

typedef struct entry {
    kt_event event;
    kt_bytes name;
    kt_stats stats;
} entry;

static uint32_t track_of(line *line)
{
    if (!line->track)
        line->track = kt_intake_track(&line->xplane->intake, line->definition);
    return line->track;
}

/* False for a sum over many events, or for one whose type was in a part of the file that is lost. */
static bool read_entry(line *line, kt_bytes bytes, entry *entry)
{
    kt_xplane *xplane = line->xplane;
    int64_t numbers[EVENT_OCCURRENCES + 1] = {0};
    entry->stats.present = 0;
    for (kt_message message = kt_message_in(bytes, &xplane->is_damaged); kt_next_field(&message);) {
        if (message.field == EVENT_STATS)
            kt_take_stat(xplane, line->plane, message.bytes, &entry->stats);
        else if (message.field < KT_COUNT(numbers))
            numbers[message.field] = (int64_t)message.number;
    }
    uint64_t place = kt_map_get(&line->plane->event_places, (uint64_t)numbers[EVENT_TYPE]);
    xplane->is_damaged |= !place;
    if (!place || numbers[EVENT_OCCURRENCES])
        return false;
    kt_event_type *type = &line->plane->event_types.items[place - 1];
    kt_take_stats_of_type(xplane, line->plane, type, &entry->stats);
    if (!type->string)
        type->string = kt_xplane_string(xplane, type->name);
    int64_t start_ns = line->start_ns + numbers[EVENT_OFFSET_PS] / 1000;
    entry->event =
        (kt_event){.start_ns = start_ns, .end_ns = start_ns + numbers[EVENT_DURATION_PS] / 1000, .name = type->string};
    entry->name = type->name;
    return true;
}

static void describe_operation(kt_xplane *xplane, entry *entry)
{
    char texts[3][DETAILS_SIZE];
    const kt_stats *stats = &entry->stats;
    kt_xla_details details = {kt_text_of(kt_stat_bytes(stats, KT_STAT_KERNEL_DETAILS), texts[0], DETAILS_SIZE),
                              kt_text_of(kt_stat_bytes(stats, KT_STAT_COPY_DETAILS), texts[1], DETAILS_SIZE),
                              kt_text_of(kt_stat_bytes(stats, KT_STAT_FILL_DETAILS), texts[2], DETAILS_SIZE),
                              kt_stat_integer(stats, KT_STAT_GRAPH) > 0};
    kt_intake_check(&xplane->intake, kt_xla_describe(&xplane->intake.trace->tables, &details, &entry->event));
    entry->event.link = kt_intake_link(&xplane->intake, xplane->process, kt_stat_integer(stats, KT_STAT_CORRELATION));
}

/* In a command buffer every kernel has the buffer as its `hlo_op`, and only its own name tells its instruction. */
static kt_instruction origin_of(kt_xplane *xplane, const entry *entry)
{
    const kt_stats *stats = &entry->stats;
    int64_t program = kt_stat_integer(stats, KT_STAT_PROGRAM);
    kt_instruction origin = kt_find_instruction(xplane, program, kt_stat_bytes(stats, KT_STAT_HLO_OP));
    if (!origin.stack && !origin.op_name)
        origin = kt_find_instruction(xplane, program, entry->name);
    if (!origin.op_name)
        origin.op_name = kt_xplane_string(xplane, kt_stat_bytes(stats, KT_STAT_OP_NAME));
    if (!origin.op_name && !kt_has_stat(stats, KT_STAT_HLO_MODULE))
        origin.op_name = kt_xplane_string(xplane, kt_stat_bytes(stats, KT_STAT_TF_OP));
    if (!origin.op_name)
        origin.op_name = kt_xplane_string(xplane, kt_stat_bytes(stats, KT_STAT_HLO_OP));
    return origin;
}

/* Streams */

static void close_scope(line *line, kt_event *scope)
{
    if (scope->name)
        kt_intake_add(&line->xplane->intake, *scope, track_of(line));
    scope->name = 0;
}

/* XLA's module and operation become scopes around the work that they have in a row. */
static void extend_scope(line *line, kt_event *scope, uint32_t name, uint32_t parent, const kt_event *work, bool is_new)
{
    if (is_new || scope->name != name) {
        close_scope(line, scope);
        *scope =
            (kt_event){.kind = KT_EVENT_GPU_SCOPE, .start_ns = work->start_ns, .end_ns = work->end_ns, .name = name};
        if (parent)
            scope->detail = kt_intake_detail(
                &line->xplane->intake,
                KT_FIELDS(KT_TEXT_FIELD(PARENT, kt_string(&line->xplane->intake.trace->tables, parent))));
    }
    scope->end_ns = KT_MAX(scope->end_ns, work->end_ns);
}

static void take_operation(line *line, entry *entry)
{
    kt_xplane *xplane = line->xplane;
    if (kt_has_suffix(kt_event_name(xplane->intake.trace, &entry->event), ".kd") &&
        entry->name.size > 3) /* ROCm's symbol */
        entry->event.name = kt_xplane_string(xplane, (kt_bytes){entry->name.start, entry->name.size - 3});
    describe_operation(xplane, entry);
    kt_instruction origin = origin_of(xplane, entry);
    kt_event *work = &entry->event;
    work->detail = kt_intake_with_stack(&xplane->intake, work->detail, origin.stack);
    kt_intake_add(&xplane->intake, *work, track_of(line));

    uint32_t module = kt_xplane_string(xplane, kt_stat_bytes(&entry->stats, KT_STAT_HLO_MODULE));
    bool is_new = work->link != line->scope_link || module != line->module.name;
    extend_scope(line, &line->op, origin.op_name, module, work, is_new);
    extend_scope(line, &line->module, module, 0, work, is_new);
    line->scope_link = work->link;
}

/* Threads */

/* An allocator is named like "GPU_0_bfc", and says with each change what it holds in all. */
static void take_allocation(kt_xplane *xplane, const entry *entry, bool is_free)
{
    char allocator[64];
    kt_text_of(kt_stat_bytes(&entry->stats, KT_STAT_ALLOCATOR), allocator, sizeof allocator);
    uint64_t device = kt_starts_with(allocator, "GPU_") && kt_is_digit(allocator[4])
                          ? kt_map_get(&xplane->devices, strtoull(allocator + 4, NULL, 10))
                          : 0;
    if (!device)
        return;
    kt_intake *intake = &xplane->intake;
    kt_track track = {KT_TRACK_DEVICE, xplane->process, .device = (uint32_t)device - 1};
    kt_event mark = {.start_ns = entry->event.start_ns,
                     .value = kt_stat_integer(&entry->stats, KT_STAT_ALLOCATION_BYTES)};
    mark.name = kt_intake_string(intake, "buffer");
    mark.detail = kt_intake_detail(intake, KT_FIELDS(KT_TEXT_FIELD(MEMORY, "device")));
    kt_intake_change_memory(intake,
                            (kt_memory_change){mark, (uint64_t)kt_stat_integer(&entry->stats, KT_STAT_ADDRESS),
                                               kt_stat_integer(&entry->stats, KT_STAT_ALLOCATED_BYTES),
                                               .is_free = is_free},
                            kt_intake_track(intake, track));
}

/* A graph's launch is named like "cuGraphLaunch (CudaGraph:2)". */
static void make_call(kt_xplane *xplane, entry *entry)
{
    describe_operation(xplane, entry);
    const char *name = kt_event_name(xplane->intake.trace, &entry->event);
    entry->event.kind = kt_xla_kind_of_call(name, entry->event.kind) & (KT_EVENT_KIND_LIMIT - 1);
    entry->event.detail = kt_intake_with_stack(&xplane->intake, 0, origin_of(xplane, entry).stack);
    if (kt_api_of_call(name))
        entry->event.name = kt_xplane_string(xplane, (kt_bytes){name, strcspn(name, " ")});
}

static void take_host_event(line *line, entry *entry)
{
    kt_xplane *xplane = line->xplane;
    kt_event *event = &entry->event;
    const char *name = kt_event_name(xplane->intake.trace, event);
    if (kt_has_stat(&entry->stats, KT_STAT_ALLOCATOR) && kt_starts_with(name, "Memory")) {
        take_allocation(xplane, entry, !strcmp(name, "MemoryDeallocation"));
        return;
    }
    if (kt_has_stat(&entry->stats, KT_STAT_STEP))
        event->kind = KT_EVENT_FRAME;
    else if (kt_has_stat(&entry->stats, KT_STAT_CORRELATION) || kt_api_of_call(name))
        make_call(xplane, entry);
    else if (kt_starts_with(line->name, "Host Threads/")) /* CUPTI's lines, whose other events are its overhead */
        event->kind = KT_EVENT_OVERHEAD;
    else
        event->kind = KT_EVENT_HOST_SCOPE;
    /* XLA marks the flow of work between its threads with events of no length. */
    if (event->kind != KT_EVENT_HOST_SCOPE || event->end_ns != event->start_ns)
        kt_intake_keep(&xplane->intake, kt_array_push(&line->spans, *event));
}

/* Lines */

static void open_line(kt_xplane *xplane, kt_plane *plane, kt_bytes bytes, uint32_t device, line *line)
{
    kt_field_value header[LINE_START_NS + 1];
    kt_read_fields(bytes, &xplane->is_damaged, header, KT_COUNT(header));
    *line = (struct line){xplane, plane, bytes, .start_ns = kt_clamp_time((int64_t)header[LINE_START_NS].number)};
    kt_text_of(header[LINE_NAME].bytes, line->name, sizeof line->name);
    line->definition = (kt_track){device == KT_NONE ? KT_TRACK_THREAD : KT_TRACK_QUEUE, xplane->process, device,
                                  header[LINE_ID].number, line->name};
    /* Times count from the profile's start, but for those of a writer that left them on the wall clock. */
    if (xplane->intake.base_ns > 0 && line->start_ns >= xplane->intake.base_ns / 2)
        line->start_ns -= xplane->intake.base_ns;
}

static int64_t read_line(line *line, void (*take)(struct line *, entry *))
{
    kt_xplane *xplane = line->xplane;
    int64_t count = 0;
    for (kt_message message = kt_message_in(line->bytes, &xplane->is_damaged);
         xplane->intake.status == KT_OK && kt_next_field(&message);) {
        entry entry;
        count += message.field == LINE_EVENTS;
        if (take && message.field == LINE_EVENTS && read_entry(line, message.bytes, &entry))
            take(line, &entry);
    }
    close_scope(line, &line->op);
    close_scope(line, &line->module);
    return count;
}

/* A device's other lines, such as "XLA Modules", show the same work again. On a TPU they are all that there is. */
void kt_read_device_lines(kt_xplane *xplane, kt_plane *plane, uint32_t device)
{
    int64_t counts[2] = {0};
    for (kt_message message = kt_message_in(plane->bytes, &xplane->is_damaged); kt_next_field(&message);) {
        if (message.field != PLANE_LINES)
            continue;
        line line;
        open_line(xplane, plane, message.bytes, device, &line);
        bool is_stream = device != KT_NONE && (!*line.name || kt_starts_with(line.name, "Stream"));
        counts[is_stream] += read_line(&line, is_stream ? take_operation : NULL);
    }
    char reason[128];
    kt_format(reason, sizeof reason, "kerntime does not understand the events of %s", plane->name);
    if (!counts[true])
        kt_intake_count(&xplane->intake, KT_EVENT_UNSUPPORTED, reason, counts[false]);
}

void kt_read_host_lines(kt_xplane *xplane, kt_plane *plane)
{
    for (kt_message message = kt_message_in(plane->bytes, &xplane->is_damaged); kt_next_field(&message);) {
        if (message.field != PLANE_LINES)
            continue;
        line line;
        open_line(xplane, plane, message.bytes, KT_NONE, &line);
        read_line(&line, take_host_event);
        if (line.spans.count)
            kt_add_thread_spans(xplane, &line.spans, track_of(&line));
        kt_array_free(&line.spans);
    }
}
