#include "report/report.h"

#include "report/render.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_HTML_BYTES 4000000
#define LEAST_HTML_BYTES 250000

static bool is_rate(double value)
{
    return isfinite(value) && value >= 0;
}

static kt_status check_desc(const kt_report_desc *desc)
{
    if (desc->from_ns < 0 || desc->to_ns < 0 || desc->budget_ns < 0)
        return kt_fail(KT_ERROR_ARGUMENT, "a report's range and budget cannot be negative");
    if (desc->to_ns && desc->to_ns <= desc->from_ns)
        return kt_fail(KT_ERROR_ARGUMENT, "a report's range must end after it starts");
    if (!is_rate(desc->peak_bytes_per_second) || !is_rate(desc->peak_operations_per_second))
        return kt_fail(KT_ERROR_ARGUMENT, "a stated peak must be a positive number");
    if (desc->html_bytes && desc->html_bytes < LEAST_HTML_BYTES)
        return kt_fail(KT_ERROR_ARGUMENT, "an HTML report needs at least %d bytes", LEAST_HTML_BYTES);
    return KT_OK;
}

const char *kt_recorded_command(const kt_trace *trace)
{
    KT_EACH(process, &trace->processes) {
        const char *command = kt_detail_text(&trace->tables, process->detail, KT_KEY_COMMAND);
        if (command && *command)
            return command;
    }
    return NULL;
}

static bool keep_text(kt_arena *arena, const char **text)
{
    return !*text || (*text = kt_arena_copy(arena, *text, strlen(*text)));
}

kt_status kt_report_begin(const kt_report_desc *given, kt_report **report)
{
    *report = KT_NEW(NULL, kt_report);
    if (!*report)
        return kt_fail_memory();
    kt_report_desc *desc = &(*report)->desc;
    KT_TRY(kt_read_desc(desc, sizeof *desc, given));
    KT_TRY(check_desc(desc));
    if (!desc->html_bytes)
        desc->html_bytes = DEFAULT_HTML_BYTES;
    kt_arena *arena = &(*report)->arena;
    if (!keep_text(arena, &desc->title) || !keep_text(arena, &desc->within) || !keep_text(arena, &desc->filter) ||
        !keep_text(arena, &desc->step))
        return kt_fail_memory();
    return KT_OK;
}

static kt_analysis_options options_of(const kt_report_desc *desc)
{
    return (kt_analysis_options){
        .from_ns = desc->from_ns,
        .to_ns = desc->to_ns,
        .within = desc->within,
        .filter = desc->filter,
        .step = desc->step,
        .has_frame = desc->has_frame,
        .frame = desc->frame,
        .budget_ns = desc->budget_ns,
        .peak_bytes_per_second = desc->peak_bytes_per_second,
        .peak_operations_per_second = desc->peak_operations_per_second,
    };
}

kt_status kt_report_begin_job(kt_report *report)
{
    kt_analysis_options options = options_of(&report->desc);
    return kt_job_create(&options, &report->job);
}

static kt_status refuse_frame(const kt_frame_summary *frames, uint64_t number)
{
    int64_t count = frames->count + frames->partial_count;
    if (!count)
        return kt_fail(KT_ERROR_ARGUMENT, "the trace has no frames or steps; --step says where they begin");
    return kt_fail(KT_ERROR_ARGUMENT, "there is no %s %" PRIu64 "; they run from 0 to %" PRId64, frames->noun, number,
                   count - 1);
}

kt_status kt_report_finish(kt_report *report)
{
    if (report->desc.has_frame && !report->analysis->graphics.chosen)
        return refuse_frame(&report->analysis->frames, report->desc.frame);
    if (!report->desc.title)
        report->desc.title = kt_recorded_command(report->analysis->trace);
    if (!report->desc.title)
        report->desc.title = "GPU profile";
    return kt_gather_results(report);
}

kt_status kt_report_analyse(kt_report *report, const kt_source *source, kt_progress progress)
{
    if (kt_holds_job(source->trace)) {
        KT_TRY(kt_report_begin_job(report));
        kt_source unlimited = *source;
        kt_source_narrow(&unlimited, 0, 0);
        KT_TRY(kt_job_analyse(report->job, &unlimited, &report->analysis));
    } else {
        kt_analysis_options options = options_of(&report->desc);
        KT_TRY(kt_analyse_source(source, &options, &(kt_analysis_hooks){.progress = progress}, &report->analysis));
    }
    return kt_report_finish(report);
}

kt_status kt_report_create(const kt_trace *trace, const kt_report_desc *desc, kt_report **report)
{
    if (report)
        *report = NULL;
    if (!trace || !report)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_report_create needs a trace and a place for the report");
    kt_report *made = NULL;
    kt_status status = kt_report_begin(desc, &made);
    kt_source source = kt_source_of(trace);
    if (status == KT_OK)
        status = kt_report_analyse(made, &source, (kt_progress){0});
    if (status == KT_OK)
        *report = made;
    else
        kt_report_destroy(made);
    return status;
}

void kt_report_destroy(kt_report *report)
{
    if (!report)
        return;
    kt_analysis_destroy(report->analysis);
    kt_job_destroy(report->job);
    kt_source_destroy(report->own_source);
    kt_arena_free(&report->arena);
    kt_free(NULL, report);
}

const kt_report_results *kt_report_get_results(const kt_report *report)
{
    return report ? &report->results : NULL;
}

kt_status kt_render_report(const kt_report *report, kt_report_format format, kt_buffer *out)
{
    switch (format) {
    case KT_REPORT_TEXT:
        kt_write_text_report(report, out);
        return KT_OK;
    case KT_REPORT_JSON:
        kt_write_json_report(report, SIZE_MAX, &(kt_json){.out = out, .indent_depth = 2}, NULL);
        return KT_OK;
    case KT_REPORT_MARKDOWN:
        kt_write_markdown_report(report, out);
        return KT_OK;
    case KT_REPORT_HTML:
        kt_write_html_report(report, out);
        return KT_OK;
    }
    return kt_fail(KT_ERROR_ARGUMENT, "%d is no format of report", (int)format);
}

static kt_status render(const void *report, kt_report_format format, kt_buffer *out)
{
    return kt_render_report(report, format, out);
}

kt_status kt_report_write(const kt_report *report, kt_report_format format, FILE *file)
{
    return kt_render_to_file((kt_rendering){__func__, render, report, format}, file);
}

kt_status kt_report_save(const kt_report *report, kt_report_format format, const char *path)
{
    return kt_render_to_path((kt_rendering){__func__, render, report, format}, path, KT_FILE_REPORT);
}

kt_status kt_report_to_string(const kt_report *report, kt_report_format format, char **text)
{
    return kt_render_to_string((kt_rendering){__func__, render, report, format}, text);
}
