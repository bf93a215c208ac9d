/* Prints all that a .ktrace file holds as JSON, for tests that assert on single events. */
#include "base/json_writer.h"
#include "base/os/file.h"
#include "trace/reader.h"

static void write_detail(kt_json *json, const kt_trace *trace, uint32_t detail)
{
    kt_attributes attributes = kt_detail(&trace->tables, detail);
    KT_EACH(attribute, &attributes) {
        kt_field field = kt_attribute_field(&trace->tables, attribute);
        if (field.type == KT_TEXT)
            kt_json_text(json, field.custom, field.text);
        else if (field.type == KT_REAL)
            kt_json_real(json, field.custom, field.real);
        else
            kt_json_integer(json, field.custom, field.integer);
    }
}

/* Innermost first. */
static void write_stack(kt_json *json, const kt_tables *tables, uint32_t stack)
{
    kt_json_open_array(json, "stack");
    for (; stack; stack = kt_stack_node_at(tables, stack).parent) {
        kt_stack_frame frame = kt_stack_frame_at(tables, kt_stack_node_at(tables, stack).frame);
        kt_json_open_object(json, NULL);
        kt_json_text(json, "function", frame.function);
        kt_json_text(json, "file", frame.file);
        kt_json_integer(json, "line", frame.line);
        if (frame.module_class[0])
            kt_json_text(json, "class", frame.module_class);
        if (frame.binary[0]) {
            kt_json_text(json, "binary", frame.binary);
            kt_json_text(json, "build_id", frame.build_id);
            kt_json_integer(json, "offset", (int64_t)frame.offset);
        }
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
}

static void write_event(kt_json *json, const kt_trace *trace, const kt_event *event)
{
    const kt_track *track = kt_event_track(trace, event);
    kt_json_open_object(json, NULL);
    kt_json_text(json, "kind", kt_event_kind_name(event->kind));
    kt_json_text(json, "name", kt_event_name(trace, event));
    kt_json_text(json, "track", track->name);
    kt_json_integer(json, "process", track->process == KT_NONE ? KT_ABSENT : trace->processes.items[track->process].id);
    kt_json_integer(json, "start", event->start_ns);
    if (event->kind == KT_EVENT_COUNTER)
        kt_json_real(json, "value", event->real);
    else
        kt_json_integer(json, kt_has_span(event->kind) ? "end" : "value", event->value);
    kt_json_bool(json, "partial", event->flags & KT_EVENT_PARTIAL);
    if (event->kind == KT_EVENT_MEMORY)
        kt_json_integer(json, "link", event->link);
    const kt_event *launch = kt_is_on_gpu(event->kind) ? kt_launch_of(trace, event) : NULL;
    if (launch) {
        kt_json_text(json, "launch", kt_event_name(trace, launch));
        kt_json_integer(json, "launch_start", launch->start_ns);
    }
    write_detail(json, trace, event->detail);
    if (kt_event_stack(trace, event))
        write_stack(json, &trace->tables, kt_event_stack(trace, event));
    kt_json_close_object(json);
}

static void write_trace(kt_json *json, const kt_trace *trace)
{
    kt_json_open_object(json, NULL);
    kt_json_open_array(json, "devices");
    KT_EACH(device, &trace->devices) {
        kt_json_open_object(json, NULL);
        kt_json_text(json, "name", device->name);
        kt_json_text(json, "identity", device->identity);
        write_detail(json, trace, device->detail);
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
    kt_json_open_array(json, "events");
    const kt_events *const all[] = {&trace->gpu, &trace->host, &trace->marks};
    for (size_t i = 0; i < KT_COUNT(all); i++)
        KT_EACH(event, all[i])
            write_event(json, trace, event);
    kt_json_close_array(json);
    kt_json_close_object(json);
}

static kt_status list(const char *path, kt_trace *trace)
{
    kt_buffer file = {0};
    kt_reader reader = {.trace = trace};
    kt_status status = kt_read_file(path, SIZE_MAX / 2, &file);
    if (status == KT_OK)
        status = kt_reader_close(&reader, kt_reader_feed(&reader, file.bytes, file.size));
    kt_buffer_free(&file);
    KT_TRY(status);
    KT_TRY(kt_trace_finish(trace));
    kt_buffer out = {.file = stdout};
    write_trace(&(kt_json){.out = &out, .indent_depth = 2}, trace);
    status = kt_buffer_finish(&out);
    kt_buffer_free(&out);
    return status;
}

int main(int count, char **arguments)
{
    kt_trace *trace = NULL;
    kt_status status = count == 2 ? kt_trace_create(NULL, &trace) : kt_fail(KT_ERROR_ARGUMENT, "give one trace");
    if (status == KT_OK)
        status = list(arguments[1], trace);
    if (status != KT_OK)
        (void)fprintf(stderr, "%s\n", kt_last_error());
    kt_trace_destroy(trace);
    return status != KT_OK;
}
