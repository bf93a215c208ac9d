/* Chrome JSON that viewers open and that import/native.c reads back whole. What viewers have no place for goes in
 * members named "kerntime", which they ignore. */
#include "base/json_writer.h"
#include "report/export/export.h"
#include "report/export/rows.h"
#include "report/render.h"

#include <math.h>

#define LAYOUT_VERSION 1

typedef struct writer {
    const kt_source *source;
    const kt_shard *shard;
    const kt_trace *trace; /* the shard's */
    kt_progress progress;
    kt_buffer *out;
    int64_t origin_ns;
    kt_rows rows;
    kt_buffer title;
    bool has_entries;
} writer;

static void put_attributes(kt_json *json, const char *key, const kt_trace *trace, uint32_t detail)
{
    if (kt_detail(&trace->tables, detail).count) {
        kt_json_member(json, key);
        kt_put_attributes(json->out, &trace->tables, detail);
    }
}

static void put_processes_and_devices(kt_json *json, const kt_trace *trace)
{
    kt_json_open_array(json, "processes");
    KT_EACH(process, &trace->processes) {
        kt_json_open_object(json, NULL);
        kt_json_text(json, "host", process->host);
        kt_json_text(json, "clock", process->clock);
        kt_json_integer(json, "wall_offset_ns", process->wall_offset_ns);
        kt_json_integer(json, "id", process->id);
        kt_json_integer(json, "rank", process->rank < 0 ? KT_ABSENT : process->rank);
        put_attributes(json, "attributes", trace, process->detail);
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
    kt_json_open_array(json, "devices");
    KT_EACH(device, &trace->devices) {
        kt_json_open_object(json, NULL);
        kt_json_integer(json, "process", device->process);
        kt_json_text(json, "api", device->api);
        kt_json_text(json, "name", device->name);
        kt_json_text(json, "identity", device->identity);
        put_attributes(json, "attributes", trace, device->detail);
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
}

static void put_definitions(const writer *writer)
{
    const kt_trace *trace = writer->trace;
    kt_json json = {.out = writer->out};
    kt_json_open_object(&json, NULL);
    kt_json_integer(&json, "version", LAYOUT_VERSION);
    kt_json_integer(&json, "origin_ns", writer->origin_ns);
    put_processes_and_devices(&json, trace);
    kt_json_open_array(&json, "tracks");
    KT_EACH(track, &trace->tracks) {
        if (track->kind == KT_TRACK_NONE)
            continue;
        kt_json_open_object(&json, NULL);
        kt_json_text(&json, "kind", kt_track_kind_name(track->kind));
        kt_json_integer(&json, "process", track->process);
        kt_json_integer(&json, "device", track->device == KT_NONE ? KT_ABSENT : (int64_t)track->device);
        kt_json_integer(&json, "id", (int64_t)track->id);
        kt_json_text(&json, "name", track->name);
        kt_json_close_object(&json);
    }
    kt_json_close_array(&json);
    kt_json_close_object(&json);
}

/* Each device shows as a process. */
static int64_t pid_of(const kt_trace *trace, const kt_track *track)
{
    if (track->kind == KT_TRACK_NONE)
        return 0;
    return track->device == KT_NONE ? 1 + track->process : 1 + (int64_t)trace->processes.count + track->device;
}

static int64_t tid_of(const kt_trace *trace, const kt_row *row)
{
    return row->track ? row->track + (int64_t)row->order * (int64_t)(trace->tracks.count - 1) : 0;
}

/* The caller adds members and then the closing brace. */
static kt_json open_entry(writer *writer, const char *phase, const char *name, int64_t pid, int64_t tid)
{
    kt_put(writer->out, writer->has_entries ? ",\n{" : "\n{");
    writer->has_entries = true;
    kt_json json = {.out = writer->out, .depth = 1};
    kt_json_text(&json, "ph", phase);
    kt_json_text(&json, "name", name);
    kt_json_integer(&json, "pid", pid);
    kt_json_integer(&json, "tid", tid);
    return json;
}

static void put_title(writer *writer, const char *what, int64_t pid, int64_t tid, const char *title)
{
    kt_json json = open_entry(writer, "M", what, pid, tid);
    kt_json_open_object(&json, "args");
    kt_json_text(&json, "name", title);
    kt_json_close_object(&json);
    kt_put_char(writer->out, '}');
}

static void put_microseconds(kt_json *json, const char *key, int64_t ns)
{
    kt_json_integer(json, key, ns / 1000);
    int rest = (int)(ns % 1000);
    if (rest)
        kt_put_bytes(json->out,
                     (char[]){'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10), (char)('0' + rest % 10)}, 4);
}

/* A viewer refuses an arrow that points back in time, as one may where clocks are matched roughly. */
static void put_arrow(kt_json *json, const writer *writer, const kt_event *event)
{
    bool is_launch = kt_is_call(event->kind) && (event->link || kt_awaits_work(writer->shard, event));
    const kt_event *launch = is_launch                      ? event
                             : kt_is_operation(event->kind) ? kt_launch_in_range(writer->source, writer->shard, event)
                                                            : NULL;
    if (!launch || !kt_is_call(launch->kind) || !kt_has_time(launch) || !kt_has_time(event) ||
        (!is_launch && event->start_ns <= launch->start_ns))
        return;
    kt_json_integer(json, "bind_id", (int64_t)kt_event_number(writer->shard, launch));
    kt_json_bool(json, is_launch ? "flow_out" : "flow_in", true);
}

static void put_own_members(kt_json *json, const writer *writer, const kt_event *event)
{
    const kt_trace *trace = writer->trace;
    bool is_counter = event->kind == KT_EVENT_COUNTER;
    bool has_value = !kt_has_span(event->kind) && !is_counter && event->value;
    bool launches_nothing = kt_is_call(event->kind) && !event->link && !trace->is_continued;
    uint64_t link = launches_nothing ? 0 : kt_written_link(writer->source, writer->shard, event);
    uint32_t stack = kt_detail_stack(&trace->tables, event->detail);
    if (!link && !stack && !event->flags && !has_value && !(is_counter && event->detail))
        return;
    kt_json_open_object(json, "kerntime");
    if (link)
        kt_json_integer(json, "link", (int64_t)link);
    if (stack)
        kt_json_integer(json, "stack", stack);
    if (event->flags)
        kt_json_integer(json, "flags", event->flags);
    if (has_value)
        kt_json_integer(json, "value", event->value);
    if (is_counter)
        put_attributes(json, "attributes", trace, event->detail);
    kt_json_close_object(json);
}

/* An edge goes as metadata, which viewers do not draw. */
static const char *phase_of(const kt_event *event)
{
    if (event->kind == KT_EVENT_COUNTER && isfinite(event->real))
        return "C";
    return kt_is_edge(event->kind) ? "M" : kt_has_span(event->kind) && kt_has_time(event) ? "X" : "i";
}

static void put_event(writer *writer, const kt_event *event, const kt_row *row)
{
    const kt_trace *trace = writer->trace;
    const char *phase = phase_of(event);
    kt_json json = open_entry(writer, phase, kt_event_name(trace, event), pid_of(trace, kt_event_track(trace, event)),
                              tid_of(trace, row));
    kt_put(writer->out, ",\"cat\":\"kerntime.");
    kt_put(writer->out, kt_event_kind_name(event->kind));
    kt_put_char(writer->out, '"');
    put_microseconds(&json, "ts", event->track ? KT_MAX(event->start_ns - writer->origin_ns, 0) : 0);
    if (kt_has_span(event->kind))
        put_microseconds(&json, "dur", kt_event_duration_ns(event));
    if (*phase == 'i')
        kt_json_text(&json, "s", event->track ? "t" : "g");
    if (*phase == 'C') {
        kt_put(writer->out, ",\"args\":{\"value\":");
        kt_put_real(writer->out, event->real);
        kt_put_char(writer->out, '}');
    } else if (event->kind != KT_EVENT_COUNTER) {
        put_attributes(&json, "args", trace, event->detail);
    }
    put_arrow(&json, writer, event);
    put_own_members(&json, writer, event);
    kt_put_char(writer->out, '}');
}

static void put_known_text(kt_json *json, const char *key, const char *text)
{
    if (text[0])
        kt_json_text(json, key, text);
}

/* Each is an entry of metadata, after that of its caller and before the events. */
static void put_stacks(writer *writer)
{
    const kt_tables *tables = &writer->trace->tables;
    for (uint32_t stack = 1; stack < kt_interner_count(&tables->stacks); stack++) {
        kt_stack_node node = kt_stack_node_at(tables, stack);
        kt_stack_frame frame = kt_stack_frame_at(tables, node.frame);
        kt_json json = open_entry(writer, "M", "stack", 0, 0);
        kt_json_text(&json, "cat", "kerntime.stack");
        kt_json_open_object(&json, "kerntime");
        kt_json_integer(&json, "stack", stack);
        kt_json_integer(&json, "caller", node.parent);
        put_known_text(&json, "function", frame.function);
        put_known_text(&json, "file", frame.file);
        kt_json_integer(&json, "line", frame.line);
        put_known_text(&json, "module", frame.module_class);
        put_known_text(&json, "binary", frame.binary);
        put_known_text(&json, "build_id", frame.build_id);
        if (frame.offset)
            kt_json_integer(&json, "offset", (int64_t)frame.offset);
        kt_json_close_object(&json);
        kt_put_char(writer->out, '}');
    }
}

static void put_head(writer *writer)
{
    const kt_trace *trace = writer->trace;
    writer->origin_ns = kt_earliest_time(writer->source, writer->shard);
    kt_put(writer->out, "{\"displayTimeUnit\":\"ns\",\"kerntime\":");
    put_definitions(writer);
    kt_put(writer->out, ",\"traceEvents\":[");
    for (uint32_t i = 0; i < trace->processes.count; i++)
        put_title(writer, "process_name", 1 + i, 0, kt_process_title(trace, i, &writer->title));
    for (uint32_t i = 0; i < trace->devices.count; i++)
        put_title(writer, "process_name", 1 + (int64_t)trace->processes.count + i, 0,
                  kt_device_title(trace, i, &writer->title));
    put_stacks(writer);
}

static kt_status put_on_row(writer *writer, const kt_event *event)
{
    const kt_trace *trace = writer->trace;
    size_t row_count = writer->rows.rows.count;
    uint32_t number = kt_rows_place(&writer->rows, event);
    if (number == KT_NONE)
        return kt_fail_memory();
    const kt_row *row = &writer->rows.rows.items[number];
    if (number == row_count && event->track)
        put_title(writer, "thread_name", pid_of(trace, kt_event_track(trace, event)), tid_of(trace, row),
                  kt_row_title(trace, row, &writer->title));
    put_event(writer, event, row);
    return KT_OK;
}

static kt_status put_shard(void *user, const kt_shard *shard)
{
    writer *writer = user;
    bool is_first = !writer->shard;
    writer->shard = shard;
    writer->trace = shard->trace;
    if (is_first)
        put_head(writer);
    kt_walk walk = {writer->source, shard, writer->progress, .out = writer->out};
    for (const kt_event *event; (event = kt_walk_next(&walk));) {
        if (kt_is_edge(event->kind))
            put_event(writer, event, &(kt_row){.track = event->track});
        else
            KT_TRY(put_on_row(writer, event));
    }
    return kt_buffer_finish(writer->out);
}

kt_status kt_export_chrome(const kt_source *source, kt_progress progress, kt_buffer *out)
{
    writer writer = {.source = source, .progress = progress, .out = out};
    kt_status status = kt_visit_shards(source, progress, put_shard, &writer);
    kt_put(out, "\n]}\n");
    kt_rows_finish(&writer.rows);
    kt_buffer_free(&writer.title);
    return status == KT_OK ? kt_buffer_finish(out) : status;
}

static kt_status render(const void *trace, kt_report_format format, kt_buffer *out)
{
    (void)format;
    kt_source source = kt_source_of(trace);
    return kt_export_chrome(&source, (kt_progress){0}, out);
}

kt_status kt_trace_save_chrome(const kt_trace *trace, const char *path)
{
    if (!trace || !path)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_trace_save_chrome needs a trace and a path");
    return kt_render_to_path((kt_rendering){__func__, render, trace, KT_REPORT_JSON}, path, KT_FILE_CHROME);
}
