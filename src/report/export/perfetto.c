/* Perfetto's native format: one sequence of TracePackets that hold track events.
 * https://perfetto.dev/docs/reference/synthetic-track-event */
#include "analysis/model/calls.h"
#include "analysis/model/origins.h"
#include "base/hash.h"
#include "report/export/export.h"
#include "report/export/rows.h"

#include <math.h>

/* Field numbers and enumerators, from protos/perfetto/trace. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
    STATE_CLEARED = 1,
    NEEDS_STATE = 2,

    INTERNED_CATEGORY = 1,
    INTERNED_NAME = 2,
    INTERNED_KEY = 3,
    INTERNED_VALUE = 29,
    ENTRY_ID = 1,
    ENTRY_TEXT = 2,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    COUNTER_UNIT_NAME = 6,

    EVENT_CATEGORY = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_LEVEL = 44,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48,
    TYPE_BEGIN = 1,
    TYPE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,

    ANNOTATION_KEY = 1,
    ANNOTATION_INTEGER = 4,
    ANNOTATION_REAL = 5,
    ANNOTATION_TEXT = 6,
    ANNOTATION_INTERNED_TEXT = 17,
};

/* A deeper stack shows its innermost frames. */
#define MOST_FRAMES 1024

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
};

/* A track's uuid is its number among those of its sort, and then its sort. */
typedef enum sort {
    PROCESS = 1,
    DEVICE,
    ROW,
    COUNTER,
} sort;

typedef struct writer {
    const kt_source *source;
    const kt_shard *shard;
    const kt_trace *trace; /* the shard's */
    kt_progress progress;
    kt_buffer *out;
    int64_t origin_ns;
    kt_origin *origins;
    kt_rows rows;
    kt_buffer packet, message, interned, part, title;
    kt_map is_interned;               /* by table and number */
    kt_map counters;                  /* by track and name, its place in `levels` plus 1 */
    KT_ARRAY(double) levels;          /* of the counters that sum memory events */
    KT_ARRAY(uint32_t) next_launched; /* for each GPU event, the next with the same launch, plus 1 */
    bool has_failed;
} writer;

static uint64_t uuid_of(sort sort, uint64_t number)
{
    return number << 3 | sort;
}

static void put_number(kt_buffer *out, unsigned field, uint64_t value)
{
    kt_put_varint(out, field << 3 | WIRE_VARINT);
    kt_put_varint(out, value);
}

static void put_fixed(kt_buffer *out, unsigned field, uint64_t value)
{
    kt_put_varint(out, field << 3 | WIRE_FIXED64);
    for (unsigned shift = 0; shift < 64; shift += 8)
        kt_put_char(out, (char)(value >> shift));
}

static void put_double(kt_buffer *out, unsigned field, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_fixed(out, field, bits);
}

/* Moves what `message` holds into a field of `out`. */
static void put_message(kt_buffer *out, unsigned field, kt_buffer *message)
{
    kt_put_varint(out, field << 3 | WIRE_BYTES);
    kt_put_varint(out, message->size);
    kt_put_bytes(out, message->bytes, message->size);
    if (!out->error)
        out->error = message->error;
    kt_buffer_clear(message);
}

static void put_text(kt_buffer *out, unsigned field, const char *text)
{
    kt_buffer valid = {0};
    kt_put_valid(&valid, text);
    put_message(out, field, &valid);
    kt_buffer_free(&valid);
}

static void send_packet(writer *writer, unsigned flags)
{
    put_number(&writer->packet, PACKET_SEQUENCE, 1);
    if (flags)
        put_number(&writer->packet, PACKET_FLAGS, flags);
    put_message(writer->out, TRACE_PACKET, &writer->packet);
}

/* Sends a track's descriptor, with whatever writer->message holds already. */
static void send_track(writer *writer, uint64_t uuid, uint64_t parent, const char *name)
{
    put_number(&writer->message, TRACK_UUID, uuid);
    put_text(&writer->message, TRACK_NAME, name);
    if (parent)
        put_number(&writer->message, TRACK_PARENT, parent);
    put_message(&writer->packet, PACKET_TRACK, &writer->message);
    send_packet(writer, 0);
}

/* Sends a track event, with whatever writer->message holds already. */
static void send_event(writer *writer, unsigned type, uint64_t uuid, int64_t time_ns)
{
    put_number(&writer->message, EVENT_TYPE, type);
    put_number(&writer->message, EVENT_TRACK, uuid);
    put_number(&writer->packet, PACKET_TIMESTAMP, (uint64_t)KT_MAX(time_ns - writer->origin_ns, 0));
    put_message(&writer->packet, PACKET_EVENT, &writer->message);
    if (writer->interned.size)
        put_message(&writer->packet, PACKET_INTERNED, &writer->interned);
    send_packet(writer, NEEDS_STATE);
}

static void send_end(void *writer, uint32_t row, int64_t end_ns)
{
    send_event(writer, TYPE_END, uuid_of(ROW, row), end_ns);
}

static bool is_interned(const writer *writer, unsigned table, uint64_t number)
{
    return kt_map_get(&writer->is_interned, number << 5 | table);
}

/* The id of a text, which goes out with the next event if it is new. */
static uint64_t intern(writer *writer, unsigned table, uint64_t number, const char *text)
{
    uint64_t id = number + 1;
    if (!is_interned(writer, table, number)) {
        writer->has_failed |= !kt_map_put(&writer->is_interned, number << 5 | table, 1);
        put_number(&writer->part, ENTRY_ID, id);
        put_text(&writer->part, ENTRY_TEXT, text);
        put_message(&writer->interned, table, &writer->part);
    }
    return id;
}

static uint64_t group_of(const kt_track *track)
{
    if (track->kind == KT_TRACK_NONE)
        return 0;
    return track->device == KT_NONE ? uuid_of(PROCESS, track->process) : uuid_of(DEVICE, track->device);
}

/* Memory shows as the sum of what the trace saw allocated and freed, for each kind. */
static void send_level(writer *writer, const kt_event *event)
{
    const kt_tables *tables = &writer->trace->tables;
    bool is_memory = event->kind == KT_EVENT_MEMORY;
    const char *name = kt_string(tables, event->name);
    const char *unit = kt_detail_text(tables, event->detail, KT_KEY_UNIT);
    if (is_memory) {
        const char *kind = kt_detail_text(tables, event->detail, KT_KEY_MEMORY);
        kt_buffer_clear(&writer->title);
        kt_print(&writer->title, "%s memory, allocated less freed", kind ? kind : "device");
        name = kt_buffer_text(&writer->title);
        unit = "bytes";
    }
    uint64_t group = group_of(kt_event_track(writer->trace, event));
    uint64_t key = kt_hash_mix(kt_hash_text(name), group);
    uint64_t place = kt_map_get(&writer->counters, key);
    if (!place) {
        place = writer->levels.count + 1;
        if (!kt_array_push(&writer->levels, 0) || !kt_map_put(&writer->counters, key, place)) {
            writer->has_failed = true;
            return;
        }
        if (unit)
            put_text(&writer->part, COUNTER_UNIT_NAME, unit);
        put_message(&writer->message, TRACK_COUNTER, &writer->part);
        send_track(writer, uuid_of(COUNTER, place), group, name);
    }
    double *level = &writer->levels.items[place - 1];
    if (is_memory && kt_detail_integer(tables, event->detail, KT_KEY_HELD) == 1)
        *level = 0;
    *level = is_memory ? *level + (double)event->value : event->real;
    put_double(&writer->message, EVENT_LEVEL, *level);
    send_event(writer, TYPE_COUNTER, uuid_of(COUNTER, place), event->start_ns);
}

static void put_annotation(writer *writer, uint32_t key, kt_field field)
{
    uint64_t id = intern(writer, INTERNED_KEY, key, kt_string(&writer->trace->tables, key));
    put_number(&writer->part, ANNOTATION_KEY, id);
    if (field.type == KT_TEXT)
        put_text(&writer->part, ANNOTATION_TEXT, field.text);
    else if (field.type == KT_REAL)
        put_double(&writer->part, ANNOTATION_REAL, field.real);
    else
        put_number(&writer->part, ANNOTATION_INTEGER, (uint64_t)field.integer);
    put_message(&writer->message, EVENT_ANNOTATION, &writer->part);
}

/* The annotations that a stack gives. Their keys are numbered after the trace's strings. */
typedef enum stack_note {
    SOURCE,
    STACK,
} stack_note;

/* Of a frame for the first, and of a stack for the second. */
static void put_stack_note(writer *writer, stack_note note, uint32_t subject)
{
    const kt_tables *tables = &writer->trace->tables;
    uint64_t number = (uint64_t)subject << 1 | note;
    kt_buffer *text = &writer->title;
    kt_buffer_clear(text);
    bool is_new = !is_interned(writer, INTERNED_VALUE, number);
    if (is_new && note == SOURCE)
        kt_put_frame(text, tables, subject, SIZE_MAX);
    for (size_t count = 0; is_new && note == STACK && subject && count < MOST_FRAMES; count++) {
        kt_put(text, count ? "\n" : "");
        kt_put_frame(text, tables, kt_stack_node_at(tables, subject).frame, SIZE_MAX);
        subject = kt_stack_node_at(tables, subject).parent;
    }
    uint64_t value = intern(writer, INTERNED_VALUE, number, kt_buffer_text(text));
    uint64_t key =
        intern(writer, INTERNED_KEY, kt_interner_count(&tables->strings) + note, note == SOURCE ? "source" : "stack");
    put_number(&writer->part, ANNOTATION_KEY, key);
    put_number(&writer->part, ANNOTATION_INTERNED_TEXT, value);
    put_message(&writer->message, EVENT_ANNOTATION, &writer->part);
}

/* The slices of traced Python calls show their stacks by how they nest. */
static void put_stack(writer *writer, const kt_event *event)
{
    uint32_t stack = kt_event_stack(writer->trace, event);
    if (!stack || kt_is_python_call(writer->trace, event))
        return;
    uint32_t source = writer->origins[stack].source;
    if (source)
        put_stack_note(writer, SOURCE, kt_stack_node_at(&writer->trace->tables, source).frame);
    put_stack_note(writer, STACK, stack);
}

/* An arrow cannot point back in time, as one may where clocks are matched roughly. */
static bool has_arrow(const writer *writer, const kt_event *event)
{
    bool is_drawn = kt_is_operation(event->kind) && kt_has_time(event) && kt_is_in_range(writer->source, event);
    const kt_event *launch = is_drawn ? kt_launch_in_range(writer->source, writer->shard, event) : NULL;
    return launch && kt_is_call(launch->kind) && kt_has_time(launch) && launch->start_ns <= event->start_ns;
}

/* Each arrow is a flow of its own, with a name that every shard can work out. The first has its launch's number. */
static uint64_t flow_of(const writer *writer, const kt_event *work)
{
    const kt_event *launch = kt_launch_of(writer->trace, work);
    uint64_t number = kt_event_number(writer->shard, launch);
    if (kt_first_launched_by(writer->trace, launch) == work)
        return number;
    uint64_t what = (uint64_t)work->name << 32 | work->track;
    return kt_hash_mix(kt_hash_mix(kt_hash_mix(kt_hash_mix(0, number), what), (uint64_t)work->start_ns),
                       (uint64_t)work->end_ns);
}

static void put_arrows(writer *writer, const kt_event *event)
{
    const kt_event *gpu = writer->trace->gpu.items;
    if (has_arrow(writer, event))
        put_fixed(&writer->message, EVENT_FLOW_END, flow_of(writer, event));
    if (kt_awaits_work(writer->shard, event))
        put_fixed(&writer->message, EVENT_FLOW, kt_event_number(writer->shard, event));
    for (uint32_t place = kt_is_call(event->kind) ? event->link : 0; place;
         place = writer->next_launched.items[place - 1])
        if (has_arrow(writer, &gpu[place - 1]))
            put_fixed(&writer->message, EVENT_FLOW, flow_of(writer, &gpu[place - 1]));
}

static void send_slice(writer *writer, const kt_event *event)
{
    const kt_trace *trace = writer->trace;
    size_t row_count = writer->rows.rows.count;
    uint32_t row = kt_rows_place(&writer->rows, event);
    writer->has_failed |= row == KT_NONE;
    if (row == row_count)
        send_track(writer, uuid_of(ROW, row), group_of(kt_event_track(trace, event)),
                   kt_row_title(trace, &writer->rows.rows.items[row], &writer->title));
    put_number(&writer->message, EVENT_CATEGORY,
               intern(writer, INTERNED_CATEGORY, event->kind, kt_event_kind_name(event->kind)));
    put_number(&writer->message, EVENT_NAME, intern(writer, INTERNED_NAME, event->name, kt_event_name(trace, event)));
    kt_attributes attributes = kt_detail(&trace->tables, event->detail);
    KT_EACH(attribute, &attributes)
        put_annotation(writer, attribute->key, kt_attribute_field(&trace->tables, attribute));
    if (!kt_has_span(event->kind) && event->value)
        put_annotation(writer, KT_KEY_VALUE, KT_INTEGER_FIELD(VALUE, event->value));
    put_stack(writer, event);
    put_arrows(writer, event);
    send_event(writer, kt_has_span(event->kind) && kt_has_time(event) ? TYPE_BEGIN : TYPE_INSTANT, uuid_of(ROW, row),
               event->track ? event->start_ns : writer->origin_ns);
}

static bool chain_launches(writer *writer)
{
    const kt_trace *trace = writer->trace;
    uint32_t *first = kt_allocate(NULL, trace->host.count + 1, sizeof *first);
    bool is_good = first && kt_array_resize(&writer->next_launched, trace->gpu.count);
    for (uint32_t place = (uint32_t)trace->gpu.count; is_good && place; place--) {
        uint32_t launch = trace->gpu.items[place - 1].link;
        writer->next_launched.items[place - 1] = first[launch];
        first[launch] = place;
    }
    kt_free(NULL, first);
    return is_good;
}

static void free_writer(writer *writer)
{
    kt_buffer *const buffers[] = {&writer->packet, &writer->message, &writer->interned, &writer->part, &writer->title};
    for (size_t i = 0; i < KT_COUNT(buffers); i++)
        kt_buffer_free(buffers[i]);
    kt_map_free(&writer->is_interned);
    kt_map_free(&writer->counters);
    kt_free(NULL, writer->origins);
    kt_array_free(&writer->levels);
    kt_array_free(&writer->next_launched);
}

static void send_head(writer *writer)
{
    const kt_trace *trace = writer->trace;
    writer->origin_ns = kt_earliest_time(writer->source, writer->shard);
    send_packet(writer, STATE_CLEARED);
    for (uint32_t i = 0; i < trace->processes.count; i++)
        send_track(writer, uuid_of(PROCESS, i), 0, kt_process_title(trace, i, &writer->title));
    for (uint32_t i = 0; i < trace->devices.count; i++)
        send_track(writer, uuid_of(DEVICE, i), 0, kt_device_title(trace, i, &writer->title));
}

static kt_status send_shard(void *user, const kt_shard *shard)
{
    writer *writer = user;
    bool is_first = !writer->shard;
    writer->shard = shard;
    writer->trace = shard->trace;
    if (is_first)
        send_head(writer);
    writer->has_failed = !chain_launches(writer);
    kt_walk walk = {writer->source, shard, writer->progress, .out = writer->out};
    for (const kt_event *event; !writer->has_failed && (event = kt_walk_next(&walk));) {
        if (event->kind == KT_EVENT_MEMORY || (event->kind == KT_EVENT_COUNTER && isfinite(event->real)))
            send_level(writer, event);
        else if (event->kind != KT_EVENT_COUNTER && !kt_is_edge(event->kind))
            send_slice(writer, event);
    }
    return writer->has_failed ? kt_fail_memory() : kt_buffer_finish(writer->out);
}

kt_status kt_export_perfetto(const kt_source *source, kt_progress progress, kt_buffer *out)
{
    writer writer = {.source = source, .progress = progress, .out = out};
    writer.rows = (kt_rows){.close = send_end, .user = &writer};
    writer.origins = kt_find_origins(NULL, &source->trace->tables);
    kt_status status = writer.origins ? kt_visit_shards(source, progress, send_shard, &writer) : kt_fail_memory();
    kt_rows_finish(&writer.rows);
    free_writer(&writer);
    return status == KT_OK ? kt_buffer_finish(out) : status;
}
