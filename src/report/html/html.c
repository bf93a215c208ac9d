/* The one-file page: its style, its data as JSON that page/types.js describes, and the script that draws it. */
#include "report/html/assets.h"
#include "report/html/preview.h"
#include "report/html/stacks.h"
#include "report/html/timeline.h"
#include "report/quantities.h"
#include "report/report.h"

enum {
    MOST_ROWS = 4096,
    LONGEST_TITLE = 300,
    MARKUP_BYTES = 1024,
};

/* The policy makes the browser itself refuse any request, whatever a trace's text holds. */
static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<title>kerntime</title>\n";

static const char body[] = "<body>\n<noscript>This report needs JavaScript. "
                           "<code>kerntime report --format markdown</code> gives one that does not.</noscript>\n";

static void put_evidence(kt_json *json, const kt_finding *finding, kt_buffer *label)
{
    kt_json_open_array(json, NULL);
    KT_EACH(evidence, &finding->evidence) {
        label->size = 0;
        kt_put_evidence_label(label, evidence);
        kt_json_open_array(json, NULL);
        kt_json_text(json, NULL, kt_buffer_text(label));
        kt_json_text(json, NULL, evidence->unit == KT_UNIT_TEXT ? evidence->text : kt_format_evidence(evidence).text);
        kt_json_close_array(json);
    }
    kt_json_close_array(json);
}

/* The words that the page needs beside the JSON report. */
static void put_captions(kt_json *json, const kt_report *report, size_t row_limit)
{
    const kt_analysis *analysis = report->analysis;
    kt_buffer text = {0};
    kt_put_bytes(&text, report->desc.title, kt_utf8_prefix(report->desc.title, LONGEST_TITLE));
    kt_json_text(json, "title", kt_buffer_text(&text));
    kt_json_text(json, "version", kt_version());
    kt_json_bool(json, "lines_start_functions", analysis->lines.are_function_starts);
    kt_json_open_object(json, "causes");
    for (kt_cause cause = 0; cause < KT_CAUSE_COUNT; cause++)
        kt_json_text(json, kt_cause_name(cause), kt_cause_label(cause));
    kt_json_close_object(json);
    kt_json_open_array(json, "evidence");
    for (size_t i = 0; i < analysis->findings.count && i < row_limit; i++)
        put_evidence(json, &analysis->findings.items[i], &text);
    kt_json_close_array(json);
    if (text.error)
        json->out->error = text.error;
    kt_buffer_free(&text);
}

static void put_cut_lists(kt_json *json, const kt_analysis *analysis, size_t row_limit)
{
    const struct {
        const char *name;
        size_t count;
    } lists[] = {
        {"devices", analysis->devices.count},       {"findings", analysis->findings.count},
        {"stalls", analysis->stalls.count},         {"frames", analysis->frames.records.count},
        {"operations", analysis->operations.count}, {"operators", analysis->operators.count},
        {"modules", analysis->modules.count},       {"collectives", analysis->collectives.count},
        {"lines", analysis->lines.rows.count},      {"calls", analysis->calls.count},
        {"scopes", analysis->scopes.count},         {"kinds of memory", analysis->memory.count},
        {"counters", analysis->counters.count},     {"metadata keys", analysis->metadata.count},
        {"notes", analysis->trust.notes.count},
    };
    kt_json_integer(json, "row_limit", (int64_t)row_limit);
    kt_json_open_object(json, "cut_lists");
    for (size_t i = 0; i < KT_COUNT(lists); i++)
        if (lists[i].count > row_limit)
            kt_json_integer(json, lists[i].name, (int64_t)lists[i].count);
    kt_json_close_object(json);
}

/* Shortens the lists until they fit in `room`, if one row of each does. */
static void make_summary(const kt_report *report, size_t room, kt_buffer *summary)
{
    for (size_t row_limit = MOST_ROWS; row_limit && (!summary->size || summary->size > room); row_limit /= 2) {
        summary->size = 0;
        kt_json json = {.out = summary, .for_html = true};
        kt_json_open_object(&json, NULL);
        put_captions(&json, report, row_limit);
        put_cut_lists(&json, report->analysis, row_limit);
        kt_write_stack_times(&json, report->analysis, row_limit);
        kt_write_json_report(report, row_limit, &json, "report");
        kt_json_close_object(&json);
    }
}

void kt_write_html_report(const kt_report *report, kt_buffer *out)
{
    const char *style = (const char *)kt_page_style, *script = (const char *)kt_page_script;
    size_t room = report->desc.html_bytes - MARKUP_BYTES - strlen(style) - strlen(script);
    kt_buffer summary = {0}, preview = {0};
    kt_write_preview(report->analysis, room / 6, &preview);
    room -= preview.size;
    make_summary(report, room / 2, &summary);
    if (summary.error || preview.error)
        out->error = summary.error ? summary.error : preview.error;

    kt_print(out, "%s<style>\n%s</style>\n%s", head, style, body);
    kt_put(out, "<script type=\"application/json\" id=\"summary-data\">");
    kt_put_bytes(out, summary.bytes, summary.size);
    kt_put(out, "</script>\n<script type=\"application/json\" id=\"preview-data\">");
    kt_put_bytes(out, preview.bytes, preview.size);
    kt_put(out, "</script>\n<script type=\"application/json\" id=\"timeline-data\">");
    kt_write_timeline(report->analysis, room - KT_MIN(summary.size, room / 4 * 3), out);
    kt_print(out, "</script>\n<script>\n\"use strict\";\n%smain();\n</script>\n</html>\n", script);
    kt_buffer_free(&summary);
    kt_buffer_free(&preview);
}
