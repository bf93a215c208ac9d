#include "cli/live/view.h"

#include "report/sections/sections.h"

#include <inttypes.h>

#define MOST_OUTPUT_ROWS 8

/* Time before a device's first operation and after its last is not in its span, but a watcher counts it as idle. */
static double busy_share(const kt_analysis *analysis, const kt_device_summary *device)
{
    int64_t watched_ns = analysis->trust.windows ? 0 : analysis->range.end_ns - analysis->range.start_ns;
    return kt_ratio(device->whole.busy_ns, KT_MAX(watched_ns, device->whole.span_ns));
}

static const char *caveat_of(const cli_view *view)
{
    if (view->is_damaged)
        return "part of the trace is damaged";
    return view->analysis && view->analysis->trust.dropped ? "some samples were dropped" : NULL;
}

static const char *main_idle_cause(const kt_breakdown *breakdown)
{
    kt_cause largest = 0;
    for (kt_cause cause = 0; cause < KT_CAUSE_COUNT; cause++)
        largest = breakdown->idle_by_cause[cause] > breakdown->idle_by_cause[largest] ? cause : largest;
    return breakdown->idle_ns ? kt_cause_label(largest) : NULL;
}

static void show_devices(kt_document *document, const kt_analysis *analysis, size_t limit)
{
    static const kt_column columns[] = {
        {"Busy", KT_NUMBER, 0}, {"", KT_BAR, 2},   {"Most idle on", KT_WORDS, 3},
        {"API", KT_WORDS, 4},   {"", KT_WORDS, 1}, {"Device", KT_WORDS, 0},
    };
    kt_heading(document, "GPU, over the last %s",
               kt_format_time(analysis->range.end_ns - analysis->range.start_ns).text);
    kt_table table = KT_TABLE(document, columns);
    for (size_t i = 0; i < KT_MIN(analysis->devices.count, limit); i++) {
        const kt_device_summary *device = &analysis->devices.items[i];
        kt_cell_share(&table, busy_share(analysis, device));
        kt_cell_bar(&table, KT_GOOD, busy_share(analysis, device));
        kt_cell(&table, main_idle_cause(&device->whole));
        kt_cell_styled(&table, KT_FAINT, device->api);
        kt_cell_styled(&table, KT_WARNING, device->is_software ? "software" : NULL);
        kt_cell(&table, device->name);
    }
    kt_table_end(&table);
}

/* Each cell is the slowest of the frames that it stands for, so that no spike is lost. */
static void put_sparkline(kt_buffer *out, const kt_frame_summary *frames, size_t width)
{
    static const char *const levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = frames->records.count;
    size_t cells = KT_MIN(width, count);
    for (size_t cell = 0; cell < cells; cell++) {
        int64_t slowest_ns = 0;
        for (size_t i = cell * count / cells; i < (cell + 1) * count / cells; i++) {
            const kt_frame_record *frame = &frames->records.items[i];
            if (!frame->is_partial)
                slowest_ns = KT_MAX(slowest_ns, frame->interval_ns);
        }
        double share = slowest_ns ? kt_ratio(slowest_ns, frames->interval.max_ns) : 0;
        kt_put(out, share > 0 ? levels[(size_t)(KT_MIN(share, 1) * 7 + 0.5)] : " ");
    }
}

static void show_frames(kt_document *document, const kt_frame_summary *frames)
{
    if (!frames->count)
        return;
    kt_heading(document, "%s %ss a second: p50 %s, p99 %s, max %s", kt_format_real(frames->per_second).text,
               frames->noun, kt_format_time(frames->interval.p50_ns).text, kt_format_time(frames->interval.p99_ns).text,
               kt_format_time(frames->interval.max_ns).text);
    kt_put_spaces(document->out, document->indent);
    kt_begin_style(document, KT_ACCENT);
    put_sparkline(document->out, frames, kt_document_width(document) - document->indent);
    kt_end_style(document, KT_ACCENT);
    kt_put_char(document->out, '\n');
}

static void show_finding(kt_document *document, const kt_analysis *analysis)
{
    if (analysis->findings.count) {
        const kt_finding *finding = analysis->findings.items;
        kt_heading(document, "First finding");
        kt_item(document, finding->severity >= KT_SEVERITY_MEDIUM ? KT_BAD : KT_ACCENT, finding->id, "%s",
                finding->summary);
    }
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n' || !text[1];
    return count;
}

/* Shows what a terminal would be left with, without letting the program drive this one. */
static void put_output_line(kt_document *document, const char *start, const char *end)
{
    kt_buffer line = {0};
    for (const char *next = start; next < end; next++) {
        if (*next == '\r' && next + 1 < end)
            kt_buffer_clear(&line);
        else if (*next == '\033' && next[1] == '[')
            next += 2 + strspn(next + 2, "0123456789;?");
        else if (*next != '\r')
            kt_put_char(&line, *next == '\t' ? ' ' : *next);
    }
    kt_buffer printable = {0};
    kt_put_printable(&printable, kt_buffer_text(&line));
    kt_put_spaces(document->out, document->indent);
    kt_put_fitted(document->out, kt_buffer_text(&printable), kt_document_width(document) - document->indent);
    kt_put_char(document->out, '\n');
    kt_buffer_free(&printable);
    kt_buffer_free(&line);
}

static void show_output(kt_document *document, const char *text, size_t rows)
{
    kt_heading(document, "Output, shown in full at the end");
    for (size_t left = count_lines(text); left; left--) {
        const char *end = text + strcspn(text, "\n");
        if (left <= rows)
            put_output_line(document, text, end);
        text = end + (*end != '\0');
    }
}

static void compose(kt_buffer *page, const cli_view *view, const cli_terminal *terminal)
{
    kt_document document = {.out = page, .has_colour = terminal->has_colour, .line_limit = 2};
    document.width = terminal->columns > 1 ? terminal->columns - 1 : 1;
    kt_paragraph(&document, KT_STRONG, "kerntime top: %s (%" PRId64 " s; %s)", view->title,
                 view->elapsed_ns / KT_SECOND, view->hint);
    if (caveat_of(view))
        kt_item(&document, KT_WARNING, "Incomplete:", "%s", caveat_of(view));
    size_t output_rows =
        view->output ? KT_MIN(count_lines(view->output), KT_MIN(terminal->rows / 6, MOST_OUTPUT_ROWS)) : 0;
    if (view->analysis) {
        show_devices(&document, view->analysis, KT_MAX(terminal->rows / 3, 1));
        show_frames(&document, &view->analysis->frames);
        show_finding(&document, view->analysis);

        /* Each heading takes two rows, and a table's titles one. */
        size_t taken = count_lines(kt_buffer_text(page)) + 3 + (output_rows ? output_rows + 2 : 0);
        size_t rows = terminal->rows > taken ? terminal->rows - taken : 1;
        kt_show_operations(&(kt_view){.analysis = view->analysis, .document = &document, .rows = rows});
    } else {
        kt_heading(&document, "%s", view->absence);
    }
    if (output_rows)
        show_output(&document, view->output, output_rows);
    kt_document_close(&document);
}

void cli_draw_screen(kt_buffer *out, const cli_view *view, const cli_terminal *terminal)
{
    kt_buffer page = {0};
    compose(&page, view, terminal);
    const char *line = kt_buffer_text(&page);
    for (unsigned row = 1; row <= terminal->rows; row++) {
        size_t length = strcspn(line, "\n");
        kt_print(out, "\033[%u;1H\033[K", row);
        kt_put_bytes(out, line, length);
        line += length + (line[length] != '\0');
    }
    kt_buffer_free(&page);
}

/* The list is by total time, in which a command buffer outranks all that it holds. */
static const kt_operation_summary *top_operation(const kt_analysis *analysis)
{
    const kt_operation_summary *top = analysis->operations.items;
    KT_EACH(operation, &analysis->operations)
        top = operation->self_ns > top->self_ns ? operation : top;
    return top;
}

void cli_draw_line(kt_buffer *out, const cli_view *view)
{
    const kt_analysis *analysis = view->analysis;
    kt_print(out, "%6.1f s  ", (double)view->elapsed_ns / 1e9);
    if (caveat_of(view))
        kt_print(out, "(%s)  ", caveat_of(view));
    if (!analysis) {
        kt_print(out, "%s\n", view->absence);
        return;
    }
    kt_put(out, "GPU busy");
    KT_EACH(device, &analysis->devices)
        kt_print(out, " %s%s", kt_format_share(busy_share(analysis, device)).text,
                 device->is_software ? " (software)" : "");
    if (analysis->frames.count)
        kt_print(out, "  %s p50 %s, p99 %s", analysis->frames.noun,
                 kt_format_time(analysis->frames.interval.p50_ns).text,
                 kt_format_time(analysis->frames.interval.p99_ns).text);
    if (analysis->findings.count)
        kt_print(out, "  %s", analysis->findings.items[0].id);
    if (analysis->operations.count) {
        const kt_operation_summary *top = top_operation(analysis);
        kt_print(out, "  top %s ", kt_format_share(top->share).text);
        kt_put_printable(out, top->short_name);
    }
    kt_put_char(out, '\n');
}
