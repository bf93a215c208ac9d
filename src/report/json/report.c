/* The JSON report, which docs/report.schema.json describes. */
#include "report/report.h"
#include "report/json/writer.h"
#include "report/quantities.h"

#define SCHEMA 1

static void put_trust(const kt_report_writer *out, const kt_trust *trust)
{
    kt_json_bool(out->json, "complete", trust->is_complete);
    INTEGER(trust, valid);
    INTEGER(trust, dropped);
    INTEGER(trust, invalid);
    INTEGER(trust, unsupported);
    INTEGER(trust, unlinked);
    INTEGER(trust, clock_error_ns);
    REAL(trust, recorded_share);
    INTEGER(trust, windows);
    REAL(trust, replay_error);
    TEXT(trust, recorder);
    kt_json_open_array(out->json, "notes");
    for (size_t i = 0; i < trust->notes.count && i < out->row_limit; i++)
        kt_json_text(out->json, NULL, trust->notes.items[i]);
    kt_json_close_array(out->json);
}

static void put_variance(const kt_report_writer *out, const kt_variance *variance)
{
    TEXT(variance, type);
    TEXT(variance, name);
    TEXT(variance, short_name);
    INTEGER(variance, count);
    REAL(variance, spread);
    REAL(variance, robust_spread);
}

static void put_bottleneck(const kt_report_writer *out, const kt_bottleneck_summary *bottleneck)
{
    TEXT(bottleneck, primary);
    INTEGER(bottleneck, total_runtime_ns);
    kt_json_open_object(out->json, "time_distribution");
    for (size_t i = 0; i < bottleneck->distribution.count && i < out->row_limit; i++)
        kt_json_real(out->json, bottleneck->distribution.items[i].type, bottleneck->distribution.items[i].percent);
    kt_json_close_object(out->json);
    ROWS("high_variance", bottleneck->high_variance, out->row_limit, put_variance);
}

static void put_totals(const kt_report_writer *out, const kt_totals *totals)
{
    INTEGER(totals, gpu_ns);
    INTEGER(totals, host_ns);
    REAL(totals, gpu_utilisation);
    REAL(totals, bandwidth_utilisation);
    REAL(totals, compute_efficiency);
    REAL(totals, pool_efficiency);
    TEXT(totals, efficiency_note);
}

static void put_evidence(const kt_report_writer *out, const kt_finding *finding)
{
    KT_EACH(evidence, &finding->evidence) {
        if (evidence->unit == KT_UNIT_TEXT)
            kt_json_text(out->json, evidence->key, evidence->text);
        else if (kt_is_whole_number(evidence->unit))
            kt_json_integer(out->json, evidence->key, evidence->integer);
        else
            kt_json_real(out->json, evidence->key, evidence->real);
    }
}

static void put_line_summary(const kt_report_writer *out, const kt_line_summary *row)
{
    kt_write_line(out, &row->line);
    INTEGER(row, count);
    INTEGER(row, gpu_ns);
    INTEGER(row, idle_ns);
}

static void put_finding(const kt_report_writer *out, const kt_finding *finding)
{
    TEXT(finding, id);
    kt_write_device_id(out, finding->device);
    kt_json_text(out->json, "severity", kt_severity_name(finding->severity));
    INTEGER(finding, recoverable_ns);
    REAL(finding, share);
    TEXT(finding, summary);
    OBJECT("evidence", finding, put_evidence);
    TEXT(finding, advice);
    TEXT(finding, responsible);
    OBJECT("example", &finding->example, kt_write_range);
    kt_write_source(out, &finding->source);
    ROWS("stack", finding->stack, SIZE_MAX, kt_write_line);
}

static void put_plan(const kt_report_writer *out, const kt_analysis *analysis)
{
    kt_json_open_array(out->json, "plan");
    KT_EACH(row, &analysis->plan) {
        kt_json_open_object(out->json, NULL);
        kt_json_open_array(out->json, "fixes");
        for (const kt_plan_row *made = analysis->plan.items; made <= row; made++)
            kt_json_text(out->json, NULL, made->id);
        kt_json_close_array(out->json);
        INTEGER(row, recoverable_ns);
        REAL(row, share);
        kt_json_close_object(out->json);
    }
    kt_json_close_array(out->json);
}

static void put_critical_path(const kt_report_writer *out, const kt_critical_path *path)
{
    INTEGER(path, length_ns);
    kt_json_open_object(out->json, "by_kind_ns");
    for (kt_path_kind kind = 0; kind < KT_PATH_KIND_COUNT; kind++)
        kt_json_integer(out->json, kt_path_kind_name(kind), path->by_kind_ns[kind]);
    kt_json_close_object(out->json);
}

static void put_metadata(const kt_report_writer *out, const kt_analysis *analysis)
{
    for (size_t i = 0; i < analysis->metadata.count && i < out->row_limit; i++)
        kt_json_text(out->json, analysis->metadata.items[i].key, analysis->metadata.items[i].value);
}

static void put_job_operation(const kt_report_writer *out, kt_operation_summary *const *operation)
{
    kt_write_operation(out, *operation);
}

static void put_report(const kt_report_writer *out, const kt_analysis *analysis)
{
    size_t limit = out->row_limit;
    kt_json_integer(out->json, "schema", SCHEMA);
    TEXT(analysis, verdict);
    OBJECT("range", &analysis->range, kt_write_range);
    OBJECT("trust", &analysis->trust, put_trust);
    ROWS("devices", analysis->devices, limit, kt_write_device);
    OBJECT("frames", &analysis->frames, kt_write_frames);
    if (out->job && limit == SIZE_MAX)
        ROWS("operations", out->job->operations, limit, put_job_operation);
    else
        ROWS("operations", analysis->operations, limit, kt_write_operation);
    kt_write_scopes(out);
    OBJECT("bottleneck", &analysis->bottleneck, put_bottleneck);
    ROWS("findings", analysis->findings, limit, put_finding);
    put_plan(out, analysis);
    OBJECT("critical_path", &analysis->critical_path, put_critical_path);
    ROWS("stalls", analysis->stalls, limit, kt_write_stall);
    OBJECT("totals", &analysis->totals, put_totals);
    ROWS("families", analysis->families, limit, kt_write_rollup);
    kt_write_drawing(out);
    ROWS("lines", analysis->lines.rows, limit, put_line_summary);
    ROWS("operators", analysis->operators, limit, kt_write_operator);
    kt_write_terms(out);
    ROWS("calls", analysis->calls, limit, kt_write_operation);
    ROWS("memory", analysis->memory, limit, kt_write_memory);
    ROWS("counters", analysis->counters, limit, kt_write_counter);
    OBJECT("metadata", analysis, put_metadata);
    if (out->job)
        OBJECT("job", out->job, kt_write_job);
    else
        kt_json_null(out->json, "job");
}

void kt_write_json_report(const kt_report *report, size_t row_limit, kt_json *json, const char *key)
{
    const kt_report_writer *out = &(kt_report_writer){json, report->analysis, row_limit, report->job};
    OBJECT(key, report->analysis, put_report);
}
