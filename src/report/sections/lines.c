#include "report/sections/sections.h"

void kt_show_lines(const kt_view *view)
{
    static const kt_column columns[] = {{"GPU", KT_NUMBER, 0},   {"", KT_BAR, 2},       {"GPU idle", KT_NUMBER, 0},
                                        {"Count", KT_NUMBER, 1}, {"Line", KT_WORDS, 0}, {"Function", KT_WORDS, 0}};
    const kt_line_table *lines = &view->analysis->lines;
    size_t shown = kt_rows_shown(view, lines->rows.count);
    if (!shown)
        return;
    int64_t longest_ns = 0;
    KT_EACH(row, &lines->rows)
        longest_ns = KT_MAX(longest_ns, row->gpu_ns);
    kt_counted_heading(view, lines->are_function_starts ? "Lines where functions start" : "Lines", shown,
                       lines->rows.count);
    kt_table table = KT_TABLE(view->document, columns);
    kt_buffer text = {0};
    for (const kt_line_summary *row = lines->rows.items; shown--; row++) {
        text.size = 0;
        kt_put_line(&text, &row->line, view->is_full ? SIZE_MAX : 1);
        kt_cell_time(&table, row->gpu_ns);
        kt_cell_bar(&table, KT_ACCENT, kt_ratio(row->gpu_ns, longest_ns));
        kt_cell_time(&table, row->idle_ns);
        kt_cell_count(&table, row->count);
        kt_cell(&table, kt_buffer_text(&text));
        kt_cell(&table, row->line.function);
    }
    kt_document_release(view->document, &text);
    kt_table_end(&table);
}
