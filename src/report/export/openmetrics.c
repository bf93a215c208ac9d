/* The report's totals and quantiles. Only gauges and summaries are used, which Prometheus's own text format and
 * OpenMetrics spell alike. */
#include "analysis/analysis.h"
#include "base/text.h"
#include "report/export/export.h"

#include <inttypes.h>

/* A name for each kernel would swamp a time-series database, so only the largest operations have series of their own.
 */
#define OPERATION_LIMIT 50
#define LABEL_LIMIT 120

typedef struct writer {
    const kt_analysis *analysis;
    kt_buffer *out;
    kt_buffer labels; /* of the samples that follow */
    const char *family;
} writer;

static void start_family(writer *writer, const char *name, const char *type, const char *help)
{
    writer->family = name;
    kt_buffer_clear(&writer->labels);
    kt_print(writer->out, "# HELP kerntime_%s %s\n# TYPE kerntime_%s %s\n", name, help, name, type);
}

static void add_label(writer *writer, const char *name, const char *value)
{
    if (!value || !value[0])
        return;
    kt_buffer *labels = &writer->labels;
    kt_print(labels, "%s%s=\"", labels->size ? "," : "", name);
    for (const char *end = value + kt_utf8_prefix(value, LABEL_LIMIT); value < end;) {
        uint32_t character = kt_utf8_next(&value);
        if (character == '"' || character == '\\' || character == '\n')
            kt_put_char(labels, '\\');
        bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
        kt_put_utf8(labels, character == '\n' ? 'n' : is_control ? KT_REPLACEMENT_CHARACTER : character);
    }
    kt_put_char(labels, '"');
}

static void add_number_label(writer *writer, const char *name, int64_t value)
{
    if (value >= 0)
        kt_print(&writer->labels, "%s%s=\"%" PRId64 "\"", writer->labels.size ? "," : "", name, value);
}

static void label_device(writer *writer, uint32_t device)
{
    const kt_trace *trace = writer->analysis->trace;
    kt_buffer_clear(&writer->labels);
    if (device == KT_NONE)
        return;
    const kt_process *process = &trace->processes.items[trace->devices.items[device].process];
    add_label(writer, "host", process->host);
    add_number_label(writer, "rank", process->rank);
    add_number_label(writer, "device", device);
}

static void put_series(writer *writer, const char *suffix)
{
    kt_print(writer->out, "kerntime_%s%s", writer->family, suffix);
    if (writer->labels.size)
        kt_print(writer->out, "{%s}", kt_buffer_text(&writer->labels));
}

/* What was not measured has no sample. */
static void put_count(writer *writer, const char *suffix, int64_t count)
{
    if (count == KT_ABSENT)
        return;
    put_series(writer, suffix);
    kt_print(writer->out, " %" PRId64 "\n", count);
}

static void put_seconds(writer *writer, const char *suffix, int64_t ns)
{
    if (ns < 0)
        return;
    put_series(writer, suffix);
    kt_print(writer->out, " %" PRId64 ".%09" PRId64 "\n", ns / KT_SECOND, ns % KT_SECOND);
}

static void put_part(writer *writer, const char *label, const char *value, int64_t ns)
{
    size_t size = writer->labels.size;
    add_label(writer, label, value);
    put_seconds(writer, "", ns);
    writer->labels.size = size;
}

static void put_summary(writer *writer, const kt_distribution *time)
{
    put_part(writer, "quantile", "0.5", time->p50_ns);
    put_part(writer, "quantile", "0.95", time->p95_ns);
    put_part(writer, "quantile", "0.99", time->p99_ns);
    put_seconds(writer, "_sum", time->total_ns);
    put_count(writer, "_count", time->count);
}

static void put_trust(writer *writer)
{
    const kt_trust *trust = &writer->analysis->trust;
    start_family(writer, "trace_complete", "gauge", "1 if no part of the trace is missing.");
    put_count(writer, "", trust->is_complete);
    start_family(writer, "samples", "gauge", "Samples, by what became of them.");
    static const char *const states[] = {"valid", "dropped", "invalid", "unsupported"};
    const int64_t counts[] = {trust->valid, trust->dropped, trust->invalid, trust->unsupported};
    for (size_t i = 0; i < KT_COUNT(states); i++) {
        kt_buffer_clear(&writer->labels);
        add_label(writer, "state", states[i]);
        put_count(writer, "", counts[i]);
    }
}

static void put_devices(writer *writer)
{
    const kt_analysis *analysis = writer->analysis;
    start_family(writer, "device_info", "gauge", "Always 1; the labels say what each device is.");
    KT_EACH(device, &analysis->devices) {
        label_device(writer, device->device);
        add_label(writer, "device_name", device->name);
        add_label(writer, "api", device->api);
        add_label(writer, "software", device->is_software ? "true" : "false");
        put_count(writer, "", 1);
    }
    start_family(writer, "device_span_seconds", "gauge",
                 "From the start of the first operation to the end of the last.");
    KT_EACH(device, &analysis->devices) {
        label_device(writer, device->device);
        put_seconds(writer, "", device->whole.span_ns);
    }
    start_family(writer, "device_busy_seconds", "gauge", "Busy time, by activity; the parts add up.");
    KT_EACH(device, &analysis->devices) {
        label_device(writer, device->device);
        put_part(writer, "activity", "compute", device->whole.compute_ns);
        put_part(writer, "activity", "exposed_copy", device->whole.exposed_copy_ns);
        put_part(writer, "activity", "exposed_communication", device->whole.exposed_communication_ns);
    }
    start_family(writer, "device_idle_seconds", "gauge", "Idle time, by cause; the parts add up.");
    KT_EACH(device, &analysis->devices) {
        label_device(writer, device->device);
        for (kt_cause cause = 0; cause < KT_CAUSE_COUNT; cause++)
            put_part(writer, "cause", kt_cause_name(cause), device->whole.idle_by_cause[cause]);
    }
}

/* A series may appear only once, and names can become alike on their way into a label. */
static bool is_new_series(writer *writer, kt_interner *seen)
{
    size_t count = kt_interner_count(seen);
    return kt_intern(seen, writer->labels.bytes, writer->labels.size) == count;
}

static kt_status put_operations(writer *writer)
{
    const kt_analysis *analysis = writer->analysis;
    kt_distribution *rest = kt_allocate(NULL, analysis->trace->devices.count, sizeof *rest);
    if (!rest)
        return kt_fail_memory();
    start_family(writer, "operation_seconds", "summary",
                 "GPU time of the largest operations; the rest are of kind other.");
    kt_interner seen = {0};
    KT_EACH(operation, &analysis->operations) {
        label_device(writer, operation->device);
        add_label(writer, "kind", kt_event_kind_name(operation->kind));
        add_label(writer, "name", operation->short_name);
        if (kt_interner_count(&seen) <= OPERATION_LIMIT && is_new_series(writer, &seen)) {
            put_summary(writer, &operation->time);
        } else {
            kt_accumulate(&rest[operation->device].count, operation->time.count);
            kt_accumulate(&rest[operation->device].total_ns, operation->time.total_ns);
        }
    }
    for (uint32_t device = 0; device < analysis->trace->devices.count; device++) {
        label_device(writer, device);
        add_label(writer, "kind", "other");
        if (rest[device].count) {
            put_seconds(writer, "_sum", rest[device].total_ns);
            put_count(writer, "_count", rest[device].count);
        }
    }
    kt_interner_free(&seen);
    kt_free(NULL, rest);
    return KT_OK;
}

static void put_findings(writer *writer)
{
    start_family(writer, "finding_recoverable_seconds", "gauge",
                 "The time that fixing a finding is predicted to save.");
    KT_EACH(finding, &writer->analysis->findings) {
        label_device(writer, finding->device);
        put_part(writer, "finding", finding->id, finding->recoverable_ns);
    }
}

static void put_frames_and_memory(writer *writer)
{
    const kt_analysis *analysis = writer->analysis;
    start_family(writer, "frame_seconds", "summary", "The length of whole frames or steps.");
    if (analysis->frames.count)
        put_summary(writer, &analysis->frames.interval);
    start_family(writer, "memory_peak_bytes", "gauge", "The most memory that was allocated at once.");
    kt_interner seen = {0};
    KT_EACH(memory, &analysis->memory) {
        label_device(writer, memory->device);
        add_label(writer, "memory", memory->kind);
        if (is_new_series(writer, &seen))
            put_count(writer, "", memory->peak_bytes);
    }
    kt_interner_free(&seen);
}

kt_status kt_export_openmetrics(const kt_source *source, kt_progress progress, kt_buffer *out)
{
    int64_t start_ns = source->trace->start_ns;
    kt_analysis_options options = {
        .from_ns = source->from_ns > -KT_TIME_LIMIT_NS ? source->from_ns - start_ns : 0,
        .to_ns = source->to_ns < KT_TIME_LIMIT_NS ? source->to_ns - start_ns : 0,
    };
    kt_analysis *analysis;
    KT_TRY(kt_analyse_source(source, &options, &(kt_analysis_hooks){.progress = progress}, &analysis));
    writer writer = {.analysis = analysis, .out = out};
    put_trust(&writer);
    put_devices(&writer);
    kt_status status = put_operations(&writer);
    put_findings(&writer);
    put_frames_and_memory(&writer);
    kt_put(out, "# EOF\n");
    kt_buffer_free(&writer.labels);
    kt_analysis_destroy(analysis);
    return status == KT_OK ? kt_buffer_finish(out) : status;
}
