#include "report/json/writer.h"

void kt_write_moment(const kt_report_writer *out, const char *key, int64_t time_ns)
{
    kt_json_integer(out->json, key, time_ns == KT_ABSENT ? KT_ABSENT : time_ns - out->analysis->trace->start_ns);
}

void kt_write_range(const kt_report_writer *out, const kt_range *range)
{
    kt_write_moment(out, "start_ns", range->start_ns);
    kt_write_moment(out, "end_ns", range->end_ns);
}

void kt_write_device_id(const kt_report_writer *out, uint32_t device)
{
    kt_json_integer(out->json, "device", device == KT_NONE ? KT_ABSENT : device);
}

void kt_write_distribution(const kt_report_writer *out, const kt_distribution *time)
{
    INTEGER(time, count);
    INTEGER(time, total_ns);
    INTEGER(time, mean_ns);
    INTEGER(time, stddev_ns);
    INTEGER(time, min_ns);
    INTEGER(time, p50_ns);
    INTEGER(time, p95_ns);
    INTEGER(time, p99_ns);
    INTEGER(time, max_ns);
}

void kt_write_histogram(const kt_report_writer *out, const kt_histogram *histogram, const kt_distribution *time)
{
    size_t bins = time->max_ns != KT_ABSENT ? KT_HISTOGRAM_BINS : 0;
    kt_json_open_object(out->json, "histogram");
    kt_json_open_array(out->json, "edges_ns");
    for (size_t bin = 0; bins && bin <= bins; bin++)
        kt_json_integer(out->json, NULL, kt_histogram_edge(time, bin));
    kt_json_close_array(out->json);
    kt_json_open_array(out->json, "counts");
    for (size_t bin = 0; bin < bins; bin++)
        kt_json_integer(out->json, NULL, histogram->counts[bin]);
    kt_json_close_array(out->json);
    kt_json_close_object(out->json);
}

void kt_write_line(const kt_report_writer *out, const kt_line *line)
{
    TEXT(line, file);
    kt_json_integer(out->json, "line", line->line ? (int64_t)line->line : KT_ABSENT);
    TEXT(line, function);
}

void kt_write_source(const kt_report_writer *out, const kt_line *source)
{
    if (source->file)
        OBJECT("source", source, kt_write_line);
    else
        kt_json_null(out->json, "source");
}
