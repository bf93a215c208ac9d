/* GPU operations, what they add up to, and API calls. */
#include "report/sections/sections.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static int most_self_time_first(const void *left, const void *right)
{
    const kt_operation_summary *a = *(const kt_operation_summary *const *)left;
    const kt_operation_summary *b = *(const kt_operation_summary *const *)right;
    if (a->self_ns != b->self_ns)
        return a->self_ns > b->self_ns ? -1 : 1;
    return (a > b) - (a < b);
}

static void put_summaries(const kt_view *view, const kt_operation_summary *const *rows, size_t count)
{
    static const kt_column columns[] = {{"Share", KT_NUMBER, 0}, {"", KT_BAR, 1},         {"Self", KT_NUMBER, 2},
                                        {"Total", KT_NUMBER, 0}, {"Count", KT_NUMBER, 0}, {"p50", KT_NUMBER, 3},
                                        {"p99", KT_NUMBER, 4},   {"Max", KT_NUMBER, 6},   {"Memory", KT_NUMBER, 0},
                                        {"GPU", KT_NUMBER, 0},   {"Kind", KT_WORDS, 5},   {"Name", KT_WORDS, 0}};
    bool has_nesting = false;
    for (size_t i = 0; i < count; i++)
        has_nesting |= rows[i]->self_ns != rows[i]->time.total_ns;
    kt_table table = KT_TABLE(view->document, columns);
    for (size_t i = 0; i < count; i++) {
        const kt_operation_summary *row = rows[i];
        kt_cell_share(&table, row->share);
        kt_cell_bar(&table, KT_ACCENT, row->share);
        kt_cell_time(&table, has_nesting ? row->self_ns : KT_ABSENT);
        kt_cell_time(&table, row->time.total_ns);
        kt_cell_count(&table, row->time.count);
        kt_cell_time(&table, row->time.p50_ns);
        kt_cell_time(&table, row->time.p99_ns);
        kt_cell_time(&table, row->time.max_ns);
        kt_cell(&table,
                row->efficiency.sampled_count ? kt_format_byte_rate(row->efficiency.bytes_per_second).text : "");
        kt_cell_device(&table, view, row->device);
        kt_cell_styled(&table, KT_FAINT, kt_is_on_gpu(row->kind) ? kt_event_kind_name(row->kind) : row->family);
        kt_cell(&table, row->short_name);
    }
    kt_table_end(&table);
}

static void put_members(const kt_view *view, const kt_operation_summary *row)
{
    enum {
        LISTED = 8
    };
    size_t shown = view->is_full ? row->members.count : KT_MIN(row->members.count, LISTED);
    kt_buffer text = {0};
    for (size_t i = 0; i < shown; i++)
        kt_print(&text, "%s%s × %s", i ? ", " : "", kt_format_count(row->members.items[i].count).text,
                 row->members.items[i].name);
    kt_item(view->document, KT_FAINT, "Timed together:", "%s%s in %s group%s", kt_buffer_text(&text),
            shown < row->members.count ? " and more" : "", kt_format_count(row->group_count).text,
            row->group_count == 1 ? "" : "s");
    kt_document_release(view->document, &text);
}

static void put_groups(const kt_view *view, const kt_operation_summary *const *rows, size_t count)
{
    bool has_groups = false;
    bool has_bursts = false;
    for (size_t i = 0; i < count; i++) {
        if (rows[i]->group_count)
            put_members(view, rows[i]);
        has_groups |= rows[i]->group_count > 0;
        has_bursts |= kt_is_call(rows[i]->kind) && rows[i]->time.p50_ns == KT_ABSENT;
    }
    if (has_bursts)
        kt_paragraph(view->document, KT_FAINT,
                     "Draws that follow each other closely are timed together, so they have no p50, p99 or max. "
                     "To time each, record with --detail draw.");
    if (has_groups)
        kt_paragraph(view->document, KT_FAINT,
                     "Work with no barrier between may overlap, so p50, p99 and max take each group as one. "
                     "To time each member alone, record with --isolate.");
}

/* In order of self time, or a command buffer would always come before the work inside it. */
static void show_summaries(const kt_view *view, const char *title, const kt_operation_summary *rows, size_t count)
{
    size_t shown = kt_rows_shown(view, count);
    if (!shown)
        return;
    const kt_operation_summary **ordered = kt_allocate(NULL, count, sizeof *ordered);
    if (!ordered) {
        view->document->out->error = ENOMEM;
        return;
    }
    for (size_t i = 0; i < count; i++)
        ordered[i] = &rows[i];
    qsort(ordered, count, sizeof *ordered, most_self_time_first);
    kt_counted_heading(view, title, shown, count);
    put_summaries(view, ordered, shown);
    put_groups(view, ordered, shown);
    kt_free(NULL, ordered);
}

void kt_show_operations(const kt_view *view)
{
    show_summaries(view, "GPU operations", view->analysis->operations.items, view->analysis->operations.count);
}

void kt_show_calls(const kt_view *view)
{
    show_summaries(view, "API calls, in host time", view->analysis->calls.items, view->analysis->calls.count);
}

static bool has_rates(const kt_efficiency *efficiency)
{
    return isfinite(efficiency->bytes_per_second) || isfinite(efficiency->operations_per_second) ||
           isfinite(efficiency->occupancy) || isfinite(efficiency->multiprocessor_activity);
}

static void add_efficiency(const kt_view *view, kt_table *table, const char *name, const kt_efficiency *efficiency)
{
    if (!has_rates(efficiency) || table->cells.count / table->column_count >= view->rows)
        return;
    if (!table->cells.count)
        kt_heading(view->document, "Throughput");
    kt_cell(table, kt_format_byte_rate(efficiency->bytes_per_second).text);
    kt_cell_share(table, efficiency->bandwidth_utilisation);
    kt_cell(table, kt_format_operation_rate(efficiency->operations_per_second).text);
    kt_cell_share(table, efficiency->compute_efficiency);
    kt_cell(table, kt_bound_name(efficiency->bound));
    kt_cell_share(table, efficiency->occupancy);
    kt_cell_share(table, efficiency->multiprocessor_activity);
    kt_cell_share(table, efficiency->tensor_activity);
    kt_cell(table, name);
}

void kt_show_efficiency(const kt_view *view)
{
    static const kt_column columns[] = {
        {"Memory", KT_NUMBER, 0},  {"Of peak", KT_NUMBER, 0}, {"Arithmetic", KT_NUMBER, 0},
        {"Of peak", KT_NUMBER, 0}, {"Bound", KT_WORDS, 1},    {"Occupancy", KT_NUMBER, 2},
        {"Active", KT_NUMBER, 0},  {"Tensor", KT_NUMBER, 3},  {"Name", KT_WORDS, 0}};
    kt_table table = KT_TABLE(view->document, columns);
    KT_EACH(scope, &view->analysis->scopes)
        add_efficiency(view, &table, scope->name, &scope->efficiency);
    KT_EACH(operation, &view->analysis->operations)
        add_efficiency(view, &table, operation->short_name, &operation->efficiency);
    kt_table_end(&table);
}

static void show_families(const kt_view *view)
{
    static const kt_column columns[] = {{"Share", KT_NUMBER, 0}, {"", KT_BAR, 2},        {"Total", KT_NUMBER, 0},
                                        {"Count", KT_NUMBER, 1}, {"Rate", KT_NUMBER, 0}, {"Name", KT_WORDS, 0}};
    size_t shown = kt_rows_shown(view, view->analysis->families.count);
    if (!shown)
        return;
    kt_counted_heading(view, "GPU time by family", shown, view->analysis->families.count);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_rollup *row = view->analysis->families.items; shown--; row++) {
        kt_cell_share(&table, row->share);
        kt_cell_bar(&table, KT_ACCENT, row->share);
        kt_cell_time(&table, row->gpu_ns);
        kt_cell_count(&table, row->count);
        kt_cell(&table, kt_format_operation_rate(row->operations_per_second).text);
        kt_cell(&table, row->name);
    }
    kt_table_end(&table);
}

static void show_largest_families(const kt_view *view)
{
    enum {
        LISTED = 4
    };
    const kt_analysis *analysis = view->analysis;
    kt_buffer text = {0};
    for (size_t i = 0; i < KT_MIN(analysis->families.count, LISTED); i++)
        kt_print(&text, "%s%s %s", i ? ", " : "", analysis->families.items[i].name,
                 kt_format_share(analysis->families.items[i].share).text);
    if (analysis->families.count > 1)
        kt_item(view->document, KT_FAINT, "By family:", "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

void kt_show_rollups(const kt_view *view)
{
    if (view->is_full)
        show_families(view);
    else
        show_largest_families(view);
}
