#include "report/sections/sections.h"

static void add_distribution(kt_table *table, const char *label, const kt_distribution *time)
{
    if (!time->count)
        return;
    kt_cell(table, label);
    kt_cell_time(table, time->mean_ns);
    const int64_t spread_ns[] = {time->min_ns, time->p50_ns, time->p95_ns, time->p99_ns, time->max_ns};
    for (size_t i = 0; i < KT_COUNT(spread_ns); i++)
        kt_cell_time(table, time->count > 1 ? spread_ns[i] : KT_ABSENT);
}

static void show_heading(const kt_view *view, const kt_frame_summary *frames)
{
    kt_buffer text = {0};
    kt_print(&text, "%s %s%s%s", kt_format_count(frames->count).text, frames->is_inferred ? "inferred " : "",
             frames->noun, kt_plural(frames->count));
    if (!frames->is_inferred && strcmp(frames->series, frames->noun) != 0)
        kt_print(&text, " of \"%.*s\"", (int)kt_utf8_prefix(frames->series, KT_SHORT_NAME_LIMIT), frames->series);
    if (frames->count > 1)
        kt_print(&text, ": %s a second%s", kt_format_real(frames->per_second).text,
                 frames->is_paced_by_gpu ? " on the GPU" : "");
    if (frames->count >= 100) /* with fewer, it is only the longest one again */
        kt_print(&text, ", 1%% low %s", kt_format_real(frames->slowest_percent_per_second).text);
    if (frames->slow_count)
        kt_print(&text, "; %s slow", kt_format_count(frames->slow_count).text);
    if (frames->budget_ns != KT_ABSENT)
        kt_print(&text, "; %s over the budget of %s", kt_format_count(frames->over_budget_count).text,
                 kt_format_time(frames->budget_ns).text);
    if (frames->partial_count)
        kt_print(&text, "; %s partial, left out", kt_format_count(frames->partial_count).text);
    kt_heading(view->document, "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

static void show_differences(const kt_view *view, const kt_frame_summary *frames)
{
    static const kt_column columns[] = {
        {"Usual", KT_NUMBER, 0}, {"Slow", KT_NUMBER, 0}, {"Kind", KT_WORDS, 1}, {"Name", KT_WORDS, 0}};
    size_t shown = kt_rows_shown(view, frames->differences.count);
    if (!shown)
        return;
    kt_heading(view->document, "What took longer in the slow %ss", frames->noun);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_frame_difference *difference = frames->differences.items; shown--; difference++) {
        kt_cell_time(&table, difference->usual_ns);
        kt_cell_time(&table, difference->slow_ns);
        kt_cell(&table, difference->kind);
        kt_cell(&table, difference->name);
    }
    kt_table_end(&table);
}

void kt_show_frames(const kt_view *view)
{
    static const kt_column columns[] = {{"", KT_WORDS, 0},     {"Mean", KT_NUMBER, 0}, {"Min", KT_NUMBER, 0},
                                        {"p50", KT_NUMBER, 0}, {"p95", KT_NUMBER, 0},  {"p99", KT_NUMBER, 0},
                                        {"Max", KT_NUMBER, 0}};
    const kt_frame_summary *frames = &view->analysis->frames;
    if (!frames->count)
        return;
    show_heading(view, frames);
    kt_table table = KT_TABLE(view->document, columns);
    add_distribution(&table, "interval", &frames->interval);
    add_distribution(&table, "host", &frames->host);
    add_distribution(&table, "GPU busy", &frames->gpu_busy);
    kt_table_end(&table);
    kt_show_slowest_frames(view);
    if (view->is_full)
        show_differences(view, frames);
}
