#include "analysis/model/names.h"
#include "base/os/format.h"
#include "report/sections/sections.h"

#include <inttypes.h>
#include <math.h>

#define MOST_CALLERS 4

static void show_evidence(const kt_view *view, const kt_finding *finding)
{
    kt_buffer text = {0};
    KT_EACH(evidence, &finding->evidence) {
        kt_put(&text, text.size ? "; " : "");
        kt_put_evidence_label(&text, evidence);
        kt_print(&text, " %s", evidence->unit == KT_UNIT_TEXT ? evidence->text : kt_format_evidence(evidence).text);
    }
    if (text.size)
        kt_item(view->document, KT_FAINT, "   Evidence:", "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

/* With no line, a frame is its function or its offset, and its binary is named once for a run of such frames. */
static void put_caller(kt_buffer *text, const kt_line *line, const kt_line *callee)
{
    if (line->line) {
        kt_put_line(text, line, SIZE_MAX);
        return;
    }
    kt_word function = kt_function_of(line->function ? line->function : "");
    if (function.length)
        kt_put_bytes(text, function.text, function.length);
    else if (line->function)
        kt_put(text, line->function);
    else
        kt_print(text, "0x%" PRIx64, line->offset);
    if (line->file && (!callee || callee->file != line->file))
        kt_print(text, " in %s", line->file);
}

/* The user's own frames: the line, and those that led to it. */
static void show_callers(const kt_view *view, const kt_finding *finding)
{
    kt_buffer text = {0};
    size_t count = 0;
    const kt_line *callee = NULL;
    KT_EACH(line, &finding->stack) {
        if (!line->is_users || ++count > MOST_CALLERS)
            continue;
        kt_put(&text, text.size ? ", from " : "");
        put_caller(&text, line, callee);
        callee = line;
    }
    if (count)
        kt_item(view->document, KT_FAINT, "   At:", "%s%s", kt_buffer_text(&text), count > MOST_CALLERS ? ", …" : "");
    kt_document_release(view->document, &text);
}

/* It is never cut, since its end may be the warning that results change. */
static void show_advice(const kt_view *view, const kt_finding *finding)
{
    size_t line_limit = view->document->line_limit;
    view->document->line_limit = 0;
    kt_item(view->document, KT_FAINT, "   Fix:", "%s", finding->advice);
    view->document->line_limit = line_limit;
}

static void show_headline(const kt_view *view, const kt_finding *finding, size_t number)
{
    static const kt_style styles[] = {[KT_SEVERITY_INFO] = KT_GOOD,
                                      [KT_SEVERITY_LOW] = KT_ACCENT,
                                      [KT_SEVERITY_MEDIUM] = KT_WARNING,
                                      [KT_SEVERITY_HIGH] = KT_BAD};
    kt_buffer text = {0};
    if (!view->document->is_markdown)
        kt_print(&text, "%zu. ", number);
    kt_print(&text, "%s (%s)", finding->id, kt_severity_name(finding->severity));
    const kt_trace *trace = view->analysis->trace;
    const kt_device *device = finding->device == KT_NONE ? NULL : &trace->devices.items[finding->device];
    if (view->job && device && trace->processes.items[device->process].rank >= 0)
        kt_print(&text, " on rank %d", trace->processes.items[device->process].rank);
    else if (view->analysis->devices.count > 1 && device)
        kt_print(&text, " on GPU %u", finding->device);
    if (finding->recoverable_ns > 0)
        kt_print(&text, ": predicted saving %s", kt_format_time(finding->recoverable_ns).text);
    if (finding->recoverable_ns > 0 && isfinite(finding->share))
        kt_print(&text, ", %s of the steady state", kt_format_share(finding->share).text);
    kt_style style = view->document->is_markdown ? KT_STRONG : styles[finding->severity];
    kt_paragraph(view->document, style, "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

void kt_show_findings(const kt_view *view)
{
    const kt_analysis *analysis = view->analysis;
    size_t shown = KT_MIN(view->findings, analysis->findings.count);
    if (!shown)
        return;
    kt_counted_heading(view, "Findings", shown, analysis->findings.count);
    for (size_t i = 0; i < shown; i++) {
        const kt_finding *finding = &analysis->findings.items[i];
        show_headline(view, finding, i + 1);
        if (view->document->is_markdown)
            kt_paragraph(view->document, KT_PLAIN, "%s", finding->summary);
        else if (!strstr(analysis->verdict, finding->summary))
            kt_item(view->document, KT_PLAIN, "  ", "%s", finding->summary);
        show_advice(view, finding);
        if (view->is_full) {
            show_callers(view, finding);
            show_evidence(view, finding);
        }
    }
}

void kt_show_placed_findings(const kt_view *view)
{
    size_t shown = 0;
    KT_EACH(finding, &view->analysis->findings) {
        if (!finding->source.file || finding->severity == KT_SEVERITY_INFO ||
            strstr(view->analysis->verdict, finding->summary) || shown == view->rows)
            continue;
        if (!shown++)
            kt_heading(view->document, "Also worth fixing");
        kt_item(view->document, KT_PLAIN, "-", "%s", finding->summary);
    }
}

void kt_show_plan(const kt_view *view)
{
    static const kt_column columns[] = {
        {"Fix", KT_WORDS, 0}, {"Saving so far", KT_NUMBER, 0}, {"Share", KT_NUMBER, 0}, {"", KT_BAR, 0}};
    const kt_analysis *analysis = view->analysis;
    if (analysis->plan.count < 2 || view->findings < 2)
        return;
    kt_heading(view->document, "Plan");
    kt_table table = KT_TABLE(view->document, columns);
    KT_EACH(row, &analysis->plan) {
        char label[64];
        kt_format(label, sizeof label, "%s%s", row == analysis->plan.items ? "" : "then ", row->id);
        kt_cell(&table, label);
        kt_cell_time(&table, row->recoverable_ns);
        kt_cell_share(&table, row->share);
        kt_cell_bar(&table, KT_GOOD, row->share);
    }
    kt_table_end(&table);
}

void kt_show_critical_path(const kt_view *view)
{
    static const kt_column columns[] = {
        {"", KT_WORDS, 0}, {"Time", KT_NUMBER, 0}, {"Share", KT_NUMBER, 0}, {"", KT_BAR, 0}};
    const kt_critical_path *path = &view->analysis->critical_path;
    if (!path->length_ns)
        return;
    kt_heading(view->document, "Critical path of the steady state: %s", kt_format_time(path->length_ns).text);
    kt_table table = KT_TABLE(view->document, columns);
    for (kt_path_kind kind = 0; kind < KT_PATH_KIND_COUNT; kind++) {
        if (!path->by_kind_ns[kind])
            continue;
        kt_cell(&table, kt_path_kind_name(kind));
        kt_cell_time(&table, path->by_kind_ns[kind]);
        kt_cell_share(&table, kt_ratio(path->by_kind_ns[kind], path->length_ns));
        kt_cell_bar(&table, KT_ACCENT, kt_ratio(path->by_kind_ns[kind], path->length_ns));
    }
    kt_table_end(&table);
}

static void show_longest_stall(const kt_view *view)
{
    const kt_stall *stall = &view->analysis->stalls.items[0];
    char label[64] = "One-off stall:";
    if (view->analysis->stalls.count > 1)
        kt_format(label, sizeof label, "Longest of %zu one-off stalls:", view->analysis->stalls.count);
    kt_item(view->document, KT_FAINT, label, "%s of %s%s%s, at %s",
            kt_format_time(stall->range.end_ns - stall->range.start_ns).text, kt_cause_label(stall->cause),
            stall->responsible ? " in " : "", stall->responsible ? stall->responsible : "",
            kt_format_time(stall->range.start_ns - view->analysis->trace->start_ns).text);
}

void kt_show_stalls(const kt_view *view)
{
    static const kt_column columns[] = {{"Length", KT_NUMBER, 0}, {"At", KT_NUMBER, 0},    {"GPU", KT_NUMBER, 0},
                                        {"Cause", KT_WORDS, 0},   {"During", KT_WORDS, 1}, {"In", KT_WORDS, 0}};
    const kt_analysis *analysis = view->analysis;
    size_t shown = kt_rows_shown(view, analysis->stalls.count);
    if (!shown)
        return;
    if (!view->is_full) {
        show_longest_stall(view);
        return;
    }
    kt_counted_heading(view, "One-off stalls, which the findings leave out", shown, analysis->stalls.count);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_stall *stall = analysis->stalls.items; shown--; stall++) {
        kt_cell_time(&table, stall->range.end_ns - stall->range.start_ns);
        kt_cell_time(&table, stall->range.start_ns - analysis->trace->start_ns);
        kt_cell_device(&table, view, stall->device);
        kt_cell(&table, kt_cause_label(stall->cause));
        kt_cell(&table, stall->is_warm_up ? "warm-up" : "");
        kt_cell(&table, stall->responsible);
    }
    kt_table_end(&table);
}
