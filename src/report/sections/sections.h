/* The sections of the text and Markdown reports. Each writes nothing when it has nothing to say. */
#ifndef KT_REPORT_SECTIONS_SECTIONS_H
#define KT_REPORT_SECTIONS_SECTIONS_H

#include "analysis/job/job.h"
#include "report/quantities.h"
#include "report/table.h"

#include <kerntime/report.h>

typedef struct kt_view {
    const kt_analysis *analysis;
    kt_document *document;
    size_t rows;     /* in each table */
    size_t findings; /* at most */
    bool is_full;
    const kt_job *job; /* or null */
} kt_view;

void kt_show_findings(const kt_view *view);
void kt_show_placed_findings(const kt_view *view);
void kt_show_plan(const kt_view *view);
void kt_show_critical_path(const kt_view *view);
void kt_show_ranks(const kt_view *view);
void kt_show_stalls(const kt_view *view);
void kt_show_devices(const kt_view *view);
void kt_show_device_table(const kt_view *view);
void kt_show_frames(const kt_view *view);
void kt_show_slowest_frames(const kt_view *view);
void kt_show_chosen_frame(const kt_view *view);
void kt_show_passes(const kt_view *view);
void kt_show_barriers(const kt_view *view);
void kt_show_operations(const kt_view *view);
void kt_show_efficiency(const kt_view *view);
void kt_show_rollups(const kt_view *view);
void kt_show_lines(const kt_view *view);
void kt_show_operators(const kt_view *view);
void kt_show_arithmetic(const kt_view *view);
void kt_show_phases(const kt_view *view);
void kt_show_modules(const kt_view *view);
void kt_show_collectives(const kt_view *view);
void kt_show_calls(const kt_view *view);
void kt_show_scopes(const kt_view *view);
void kt_show_bottleneck(const kt_view *view);
void kt_show_memory(const kt_view *view);
void kt_show_counters(const kt_view *view);
void kt_show_metadata(const kt_view *view);
void kt_show_trust(const kt_view *view);

/* The two tables that kt_bottleneck_analysis_print has too. */
kt_table kt_time_share_table(kt_document *document);
void kt_add_time_share(kt_table *table, const kt_time_share *share);
kt_table kt_variance_table(kt_document *document);
void kt_add_variance(kt_table *table, const kt_variable_operation *operation);

static inline size_t kt_rows_shown(const kt_view *view, size_t count)
{
    return KT_MIN(view->rows, count);
}

/* "Operations", or "Operations (8 of 31)" when some are left out. */
void kt_counted_heading(const kt_view *view, const char *title, size_t shown, size_t count);

/* The device's number where the trace has several, and else nothing, which leaves the column out. */
void kt_cell_device(kt_table *table, const kt_view *view, uint32_t device);

#endif
