/* A job's row for each rank. */
#include "report/sections/sections.h"

static void cell_remark(kt_table *table, const kt_rank *rank)
{
    if (rank->delay_ns != KT_ABSENT)
        kt_cell_styled(table, KT_BAD, "straggler");
    else if (!rank->trust.is_complete)
        kt_cell_styled(table, KT_BAD, "incomplete");
    else
        kt_cell_styled(table, KT_WARNING, rank->devices.count ? "" : "no GPU work");
}

void kt_show_ranks(const kt_view *view)
{
    static const kt_column columns[] = {
        {"Rank", KT_NUMBER, 0},          {"Host", KT_WORDS, 2},  {"Span", KT_NUMBER, 0},  {"Compute", KT_NUMBER, 0},
        {"Communication", KT_NUMBER, 0}, {"Idle", KT_NUMBER, 0}, {"Steps", KT_NUMBER, 4}, {"Step p50", KT_NUMBER, 3},
        {"Waited for", KT_NUMBER, 1},    {"", KT_WORDS, 0}};
    const kt_job *job = view->job;
    if (!job)
        return;
    size_t shown = view->is_full ? job->rows.count : KT_MIN(KT_MAX(view->rows, 8), job->rows.count);
    kt_counted_heading(view, "Ranks, outliers first", shown, job->rows.count);
    kt_table table = KT_TABLE(view->document, columns);
    for (size_t i = 0; i < shown; i++) {
        const kt_rank *rank = job->rows.items[i];
        kt_cell_count(&table, rank->number);
        kt_cell(&table, rank->host);
        kt_cell_time(&table, rank->whole.span_ns);
        kt_cell_time(&table, rank->whole.compute_ns);
        kt_cell_time(&table, rank->whole.exposed_communication_ns);
        kt_cell_time(&table, rank->whole.idle_ns);
        kt_cell_count(&table, rank->steps ? rank->steps : KT_ABSENT);
        kt_cell_time(&table, rank->step_p50_ns);
        kt_cell(&table, rank->delay_ns == KT_ABSENT ? "" : kt_format_time(rank->delay_ns).text);
        cell_remark(&table, rank);
    }
    kt_table_end(&table);
    kt_item(view->document, KT_FAINT, "In detail:", "the tables below are of rank %d alone.", job->detailed->number);
}
