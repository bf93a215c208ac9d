/* Arranges the sections: as one screen, as a full report in text or Markdown, and as a recording's summary. */
#include "report/report.h"
#include "report/sections/sections.h"

enum {
    SCREEN_LINES = 50,
    FULL_ROWS = 20,
};

static void show_verdict(const kt_view *view)
{
    size_t line_limit = view->document->line_limit;
    view->document->line_limit = line_limit ? 5 : 0;
    kt_paragraph(view->document, KT_STRONG, "%s", view->analysis->verdict);
    view->document->line_limit = line_limit;
}

static void show_everything(const kt_report *report, kt_document *document)
{
    static void (*const sections[])(const kt_view *) = {
        show_verdict,          kt_show_findings,   kt_show_plan,        kt_show_ranks,      kt_show_devices,
        kt_show_critical_path, kt_show_stalls,     kt_show_frames,      kt_show_lines,      kt_show_operations,
        kt_show_passes,        kt_show_barriers,   kt_show_rollups,     kt_show_phases,     kt_show_modules,
        kt_show_operators,     kt_show_arithmetic, kt_show_collectives, kt_show_efficiency, kt_show_scopes,
        kt_show_calls,         kt_show_bottleneck, kt_show_memory,      kt_show_counters,   kt_show_metadata,
        kt_show_trust};
    kt_view view = {report->analysis, document, report->desc.top ? report->desc.top : FULL_ROWS,
                    SIZE_MAX,         true,     report->job};
    if (report->desc.has_frame)
        kt_show_chosen_frame(&view);
    for (size_t i = 0; !report->desc.has_frame && i < KT_COUNT(sections); i++)
        sections[i](&view);
    kt_document_close(document);
}

void kt_write_markdown_report(const kt_report *report, kt_buffer *out)
{
    kt_document document = {.out = out, .is_markdown = true};
    kt_title(&document, "%s", report->desc.title);
    show_everything(report, &document);
}

static void show_screen(const kt_view *view, bool is_brief)
{
    show_verdict(view);
    kt_show_findings(view);
    kt_show_plan(view);
    kt_show_ranks(view);
    kt_show_devices(view);
    if (!is_brief) {
        kt_show_stalls(view);
        kt_show_frames(view);
    } else if (view->analysis->graphics.passes.count) {
        kt_show_slowest_frames(view);
    }
    kt_show_lines(view);
    kt_show_operations(view);
    if (!is_brief) {
        kt_show_passes(view);
        kt_show_rollups(view);
        kt_show_phases(view);
        kt_show_modules(view);
        kt_show_arithmetic(view);
        kt_show_collectives(view);
        kt_show_scopes(view);
    }
    if (!view->analysis->operations.count) {
        kt_show_calls(view);
        kt_show_memory(view);
    }
    kt_show_trust(view);
}

static size_t count_lines(const kt_buffer *text)
{
    size_t count = 0;
    for (size_t i = 0; i < text->size; i++)
        count += text->bytes[i] == '\n';
    return count;
}

/* Findings of medium severity or more, which come before any table. */
static size_t count_urgent(const kt_analysis *analysis)
{
    size_t count = 0;
    while (count < KT_MIN(analysis->findings.count, 3) &&
           analysis->findings.items[count].severity >= KT_SEVERITY_MEDIUM)
        count++;
    return count;
}

/* Tries tighter and tighter layouts until one fits. */
static void write_screen(const kt_report *report, kt_buffer *out)
{
    static const struct {
        size_t rows, findings, line_limit;
        bool is_brief, drops_urgent;
    } layouts[] = {{20, 5, 5, false, false}, {12, 4, 5, false, false}, {8, 3, 5, false, false}, {5, 3, 4, false, false},
                   {4, 2, 4, false, false},  {3, 1, 4, false, false},  {5, 1, 5, true, false},  {3, 1, 4, true, false},
                   {2, 1, 3, true, false},   {2, 2, 4, true, true},    {1, 2, 3, true, true},   {2, 1, 4, true, true},
                   {2, 1, 2, true, true},    {1, 1, 1, true, true}};
    size_t top = report->desc.top;
    kt_buffer text = {0};
    for (size_t i = 0; i < KT_COUNT(layouts); i++) {
        text.size = 0;
        kt_document document = {
            .out = &text, .has_colour = report->desc.has_colour, .line_limit = layouts[i].line_limit};
        size_t findings = KT_MAX(layouts[i].findings, layouts[i].drops_urgent ? 0 : count_urgent(report->analysis));
        show_screen(&(kt_view){report->analysis, &document, top ? top : layouts[i].rows, findings, false, report->job},
                    layouts[i].is_brief);
        kt_document_close(&document);
        if (top || count_lines(&text) <= SCREEN_LINES)
            break;
    }
    kt_put_bytes(out, text.bytes, text.size);
    kt_document_release(&(kt_document){.out = out}, &text);
}

void kt_write_text_report(const kt_report *report, kt_buffer *out)
{
    if (report->desc.is_full || report->desc.has_frame)
        show_everything(report, &(kt_document){.out = out, .has_colour = report->desc.has_colour});
    else
        write_screen(report, out);
}

kt_status kt_report_print_summary(const kt_report *report, FILE *file)
{
    const kt_analysis *analysis = report->analysis;
    kt_buffer out = {.file = file};
    kt_document document = {.out = &out, .has_colour = report->desc.has_colour, .line_limit = 2};
    kt_view view = {.analysis = analysis, .document = &document, .rows = 3, .job = report->job};
    show_verdict(&view);
    if (report->job)
        kt_show_ranks(&view);
    else
        kt_show_device_table(&view);
    if (analysis->frames.count)
        kt_paragraph(&document, KT_PLAIN, "%s %s%s: p50 %s, p99 %s", kt_format_count(analysis->frames.count).text,
                     analysis->frames.noun, kt_plural(analysis->frames.count),
                     kt_format_time(analysis->frames.interval.p50_ns).text,
                     kt_format_time(analysis->frames.interval.p99_ns).text);
    if (analysis->operations.count)
        kt_show_operations(&view);
    else
        kt_show_scopes(&view);
    kt_show_placed_findings(&view);
    view.rows = analysis->trust.is_complete ? 0 : view.rows;
    kt_show_trust(&view);
    kt_document_close(&document);
    kt_status status = kt_buffer_finish(&out);
    kt_buffer_free(&out);
    return status;
}
