/* The inside of a report, and the writer of each format. Writers leave their failures in the buffer. */
#ifndef KT_REPORT_REPORT_H
#define KT_REPORT_REPORT_H

#include "analysis/job/job.h"
#include "base/json_writer.h"

#include <kerntime/report.h>

struct kt_report {
    kt_report_desc desc; /* with its text in the arena; the title is never null */
    kt_analysis *analysis;
    kt_job *job;           /* null unless there are several ranks */
    kt_source *own_source; /* null if the trace is the caller's */
    kt_report_results results;
    kt_arena arena;
};

/* The steps of making one: begin, and then either analyse, or begin a job, finish that and finish the report.
 * After any failure the caller destroys the report. */
kt_status kt_report_begin(const kt_report_desc *given, kt_report **report);
kt_status kt_report_analyse(kt_report *report, const kt_source *source, kt_progress progress);
kt_status kt_report_begin_job(kt_report *report);
kt_status kt_report_finish(kt_report *report);

/* Fails only for a format that is none. */
kt_status kt_render_report(const kt_report *report, kt_report_format format, kt_buffer *out);

void kt_write_text_report(const kt_report *report, kt_buffer *out);
void kt_write_markdown_report(const kt_report *report, kt_buffer *out);
void kt_write_html_report(const kt_report *report, kt_buffer *out);

/* The report as a JSON object. Of each list longer than `row_limit`, it keeps the rows that took the most time.
 * With any limit, a job's operations are those of its detailed rank. */
void kt_write_json_report(const kt_report *report, size_t row_limit, kt_json *json, const char *key);

/* The few lines that a recording ends with. */
kt_status kt_report_print_summary(const kt_report *report, FILE *file);

/* The command line of the first process that has one, or null. */
const char *kt_recorded_command(const kt_trace *trace);

/* Fills in report->results from the analysis. */
kt_status kt_gather_results(kt_report *report);

/* Room for one of the public lists, which is never null for being empty. */
static inline void *kt_allocate_pointers(kt_arena *arena, size_t count)
{
    return kt_arena_allocate(arena, (count + 1) * sizeof(void *));
}

/* Marks the `limit` scopes that matter most, by their places in analysis->scopes. Those around them are among them,
 * except that with `may_skip` the middle of a chain that does nothing but call on is left out.
 * The caller frees the marks. Null when memory runs out. */
bool *kt_choose_scopes(const kt_analysis *analysis, size_t limit, bool may_skip);

#endif
