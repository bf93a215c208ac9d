/* The whole runtime by type of operation, and the totals. */
#include "report/sections/sections.h"

kt_table kt_variance_table(kt_document *document)
{
    static const kt_column columns[] = {{"(max-min)/mean", KT_NUMBER, 0},
                                        {"(p95-p50)/p50", KT_NUMBER, 0},
                                        {"Count", KT_NUMBER, 1},
                                        {"Type", KT_WORDS, 2},
                                        {"Name", KT_WORDS, 0}};
    return KT_TABLE(document, columns);
}

void kt_add_variance(kt_table *table, const kt_variable_operation *operation)
{
    kt_cell(table, kt_format_real(operation->spread).text);
    kt_cell(table, kt_format_real(operation->robust_spread).text);
    kt_cell_count(table, operation->count);
    kt_cell(table, operation->type);
    kt_cell(table, operation->name);
}

kt_table kt_time_share_table(kt_document *document)
{
    static const kt_column columns[] = {
        {"Type", KT_WORDS, 0}, {"Time", KT_NUMBER, 0}, {"Share", KT_NUMBER, 0}, {"", KT_BAR, 0}};
    return KT_TABLE(document, columns);
}

void kt_add_time_share(kt_table *table, const kt_time_share *share)
{
    kt_cell(table, share->type);
    kt_cell_time(table, share->time_ns);
    kt_cell_share(table, share->percent / 100);
    kt_cell_bar(table, KT_ACCENT, share->percent / 100);
}

static void show_variance(const kt_view *view, const kt_bottleneck_summary *bottleneck)
{
    size_t shown = kt_rows_shown(view, bottleneck->high_variance.count);
    if (!shown)
        return;
    kt_counted_heading(view, "High variance", shown, bottleneck->high_variance.count);
    kt_table table = kt_variance_table(view->document);
    for (const kt_variance *row = bottleneck->high_variance.items; shown--; row++)
        kt_add_variance(
            &table, &(kt_variable_operation){row->type, row->short_name, row->count, row->spread, row->robust_spread});
    kt_table_end(&table);
}

static void show_totals(kt_document *document, const kt_totals *totals)
{
    kt_item(document, KT_FAINT, "Totals:", "GPU %s, host %s", kt_format_time(totals->gpu_ns).text,
            kt_format_time(totals->host_ns).text);
    kt_item(document, KT_FAINT, "Utilisation:", "GPU %s, bandwidth %s, compute %s, pool hits %s",
            kt_format_share(totals->gpu_utilisation).text, kt_format_share(totals->bandwidth_utilisation).text,
            kt_format_share(totals->compute_efficiency).text, kt_format_share(totals->pool_efficiency).text);
    if (totals->efficiency_note)
        kt_item(document, KT_FAINT, "Note:", "%s", totals->efficiency_note);
}

void kt_show_bottleneck(const kt_view *view)
{
    const kt_bottleneck_summary *bottleneck = &view->analysis->bottleneck;
    if (!bottleneck->primary)
        return;
    kt_heading(view->document, "Runtime by type: %s in all; the primary bottleneck is %s",
               kt_format_time(bottleneck->total_runtime_ns).text, bottleneck->primary);
    kt_table table = kt_time_share_table(view->document);
    KT_EACH(share, &bottleneck->distribution)
        kt_add_time_share(&table, &(kt_time_share){share->type, share->time_ns, share->percent});
    kt_table_end(&table);
    show_totals(view->document, &view->analysis->totals);
    show_variance(view, bottleneck);
}
