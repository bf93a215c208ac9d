/* RFC 4180, with an event on each row. Every row names its host, rank and run, so that many files read as one table. */
#include "report/export/context.h"
#include "report/export/export.h"

#include <math.h>

#define HEADER                                                                                              \
    "id,kind,name,start_ns,duration_ns,value,launch_id,partial,host,rank,pid,device,device_name,api,track," \
    "track_id,trace_start_unix_ns,attributes,step,scope,operator,module,file,line,function,stack\n"

/* The column `stack` has no more of the user's frames than this. */
#define MOST_FRAMES 32

typedef struct writer {
    const kt_source *source;
    const kt_shard *shard;
    const kt_trace *trace; /* the shard's */
    kt_progress progress;
    kt_buffer *out;
    kt_buffer valid, attributes;
    uint32_t detail; /* the one in `attributes` */
    kt_context_finder contexts;
    kt_buffer callers;
    uint32_t source_stack; /* the one in `callers` */
} writer;

static void put_integer(writer *writer, int64_t value)
{
    if (value != KT_ABSENT)
        kt_put_integer(writer->out, value);
    kt_put_char(writer->out, ',');
}

/* U+0080 to U+009F, among which is a one-character start of an escape sequence. */
static bool is_wide_control(const char *text)
{
    return (unsigned char)text[0] == 0xc2 && (unsigned char)text[1] < 0xa0;
}

/* A spreadsheet would run a cell that begins like a formula, and a terminal would obey an escape. */
static void put_cell(writer *writer, const char *text)
{
    kt_buffer *out = writer->out;
    kt_buffer_clear(&writer->valid);
    kt_put_valid(&writer->valid, text);
    text = kt_buffer_text(&writer->valid);
    if (!text[0])
        return;
    kt_put(out, strchr("=+-@\t\r", text[0]) ? "\"'" : "\"");
    for (;; text++) {
        const char *run = text;
        while ((unsigned char)*text >= ' ' ? *text != '"' && *text != 0x7f && !is_wide_control(text)
                                           : *text == '\n' || *text == '\t')
            text++;
        kt_put_bytes(out, run, (size_t)(text - run));
        if (!*text)
            break;
        text += is_wide_control(text);
        if (*text == '"')
            kt_put(out, "\"\"");
        else
            kt_print(out, "\\x%02x", (unsigned char)*text);
    }
    kt_put_char(out, '"');
}

static void put_text(writer *writer, const char *text)
{
    if (text)
        put_cell(writer, text);
    kt_put_char(writer->out, ',');
}

static void put_place(writer *writer, const kt_track *track)
{
    const kt_trace *trace = writer->trace;
    const kt_process *process = track->process != KT_NONE ? &trace->processes.items[track->process] : NULL;
    const kt_device *device = track->device != KT_NONE ? &trace->devices.items[track->device] : NULL;
    put_text(writer, process ? process->host : "");
    put_integer(writer, process && process->rank >= 0 ? process->rank : KT_ABSENT);
    put_integer(writer, process ? process->id : KT_ABSENT);
    put_integer(writer, device ? (int64_t)track->device : KT_ABSENT);
    put_text(writer, device ? device->name : "");
    put_text(writer, device ? device->api : "");
    put_text(writer, track->name);
    put_integer(writer,
                track->kind == KT_TRACK_THREAD || track->kind == KT_TRACK_QUEUE ? (int64_t)track->id : KT_ABSENT);
}

static void list_callers(writer *writer, uint32_t source)
{
    const kt_tables *tables = &writer->trace->tables;
    kt_buffer_clear(&writer->callers);
    writer->source_stack = source;
    for (size_t count = 0; source && count < MOST_FRAMES; count++) {
        kt_stack_node node = kt_stack_node_at(tables, source);
        kt_put(&writer->callers, count ? " < " : "");
        kt_put_frame(&writer->callers, tables, node.frame, SIZE_MAX);
        source = writer->contexts.model->origins[node.parent].source;
    }
}

static void put_context(writer *writer, const kt_event *event)
{
    kt_context context = kt_context_of(&writer->contexts, event);
    kt_line line = kt_line_of(&writer->trace->tables, context.line);
    put_integer(writer, context.step);
    put_text(writer, context.scope);
    put_text(writer, context.operator_name);
    put_text(writer, context.module);
    put_text(writer, line.file);
    put_integer(writer, line.line ? (int64_t)line.line : KT_ABSENT);
    put_text(writer, line.function);
    uint32_t source = writer->contexts.model->origins[context.stack].source;
    if (source != writer->source_stack)
        list_callers(writer, source);
    put_cell(writer, kt_buffer_text(&writer->callers));
}

static void put_row(writer *writer, const kt_event *event)
{
    const kt_trace *trace = writer->trace;
    put_integer(writer, (int64_t)kt_event_number(writer->shard, event));
    kt_put(writer->out, kt_event_kind_name(event->kind));
    kt_put_char(writer->out, ',');
    put_text(writer, kt_event_name(trace, event));
    put_integer(writer, kt_has_time(event) ? event->start_ns - trace->start_ns : KT_ABSENT);
    put_integer(writer, kt_has_time(event) && kt_has_span(event->kind) ? kt_event_duration_ns(event) : KT_ABSENT);
    if (event->kind == KT_EVENT_COUNTER && isfinite(event->real))
        kt_put_real(writer->out, event->real);
    put_integer(writer, kt_has_integer_value(event) ? event->value : KT_ABSENT);
    put_integer(writer, kt_launch_number(writer->source, writer->shard, event));
    put_integer(writer, (event->flags & KT_EVENT_PARTIAL) != 0);
    put_place(writer, kt_event_track(trace, event));
    put_integer(writer, kt_start_unix_ns(trace));
    bool has_attributes = kt_detail(&trace->tables, event->detail).count;
    if (has_attributes && event->detail != writer->detail) {
        writer->detail = event->detail;
        kt_buffer_clear(&writer->attributes);
        kt_put_attributes(&writer->attributes, &trace->tables, event->detail);
    }
    put_text(writer, has_attributes ? kt_buffer_text(&writer->attributes) : NULL);
    put_context(writer, event);
    kt_put_char(writer->out, '\n');
}

static kt_status put_shard(void *user, const kt_shard *shard)
{
    writer *writer = user;
    writer->shard = shard;
    writer->trace = shard->trace;
    KT_TRY(kt_context_finder_enter(&writer->contexts, shard->trace));
    kt_walk walk = {writer->source, shard, writer->progress, .out = writer->out};
    for (const kt_event *event; (event = kt_walk_next(&walk));) {
        if (!kt_is_edge(event->kind))
            put_row(writer, event);
        if (writer->valid.error || writer->attributes.error || writer->callers.error)
            return kt_fail_memory();
    }
    return kt_buffer_finish(writer->out);
}

kt_status kt_export_csv(const kt_source *source, kt_progress progress, kt_buffer *out)
{
    writer writer = {.source = source, .progress = progress, .out = out};
    kt_put(out, HEADER);
    kt_status status = kt_context_finder_open(&writer.contexts, source);
    if (status == KT_OK)
        status = kt_visit_shards(source, progress, put_shard, &writer);
    kt_context_finder_close(&writer.contexts);
    kt_buffer_free(&writer.callers);
    kt_buffer_free(&writer.valid);
    kt_buffer_free(&writer.attributes);
    return status;
}
