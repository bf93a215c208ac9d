/* Reports: where a trace's time went and what to fix first, as values to read and as documents to write.
 *
 *     kt_report *report;
 *     if (kt_report_create(trace, NULL, &report) == KT_OK)
 *         kt_report_write(report, KT_REPORT_TEXT, stdout);
 *     kt_report_destroy(report);
 *
 * A report never changes, so any number of threads may use it. What was not measured is KT_ABSENT, NaN or null, by its
 * type. Shares run from 0 to 1. kerntime allocates every struct that it hands out, and later versions add fields at
 * the end; that is why lists are arrays of pointers. */
#ifndef KERNTIME_REPORT_H
#define KERNTIME_REPORT_H

#include <kerntime/trace.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Making a report */

typedef struct kt_report kt_report;

typedef struct kt_report_desc {
    size_t size;

    int64_t from_ns, to_ns; /* the part to analyse, counted from the trace's start; a to_ns of 0 is its end */
    const char *within;     /* a glob: analyse only the time inside scopes or operators with such a name */
    const char *filter;     /* a glob: list only such operations and scopes. Busy and idle still count all work */
    int64_t budget_ns;      /* count the frames that take longer */
    double peak_bytes_per_second, peak_operations_per_second; /* in place of those measured on the device */

    const char *title; /* of the Markdown and the HTML; by default the program that was recorded */
    size_t top;        /* rows in each table of text or Markdown; default 20, or for brief text what fits a screen */
    size_t html_bytes; /* the size that a page is summarised to; default 4,000,000, and at least 250,000 */
    bool is_full;      /* text has every section, as Markdown does, and not only the first screen */
    bool has_colour;   /* text has a terminal's colour codes */

    const char *step; /* a glob: a step begins at each mark, scope, operator, call or operation with such a name */

    bool has_frame; /* text and Markdown are of one frame in full, and JSON has it too */
    uint64_t frame; /* its number, as the report gives it */
} kt_report_desc;

/* Analyses a trace, which must outlive the report. A null desc gives the defaults; text in the desc is copied.
 * With several ranks in the trace, the results' operations and scopes are those of the rank that stands out most. */
KT_API kt_status kt_report_create(const kt_trace *trace, const kt_report_desc *desc, kt_report **report);
KT_API void kt_report_destroy(kt_report *report);

/* Writing it. Every format is UTF-8, and the same in every locale. */

typedef enum kt_report_format {
    KT_REPORT_TEXT = 0,
    KT_REPORT_JSON = 1,
    KT_REPORT_MARKDOWN = 2,
    KT_REPORT_HTML = 3,
} kt_report_format;

/* Flushes the file and leaves it open. */
KT_API kt_status kt_report_write(const kt_report *report, kt_report_format format, FILE *file);

/* The file appears whole or not at all; after a failure, one that was there is as it was. It replaces only an
 * earlier report or an empty file, and fails with KT_ERROR_ARGUMENT on any other. */
KT_API kt_status kt_report_save(const kt_report *report, kt_report_format format, const char *path);

/* Sets *text to a string that the caller releases with free(). */
KT_API kt_status kt_report_to_string(const kt_report *report, kt_report_format format, char **text);

/* Reading it */

typedef struct kt_report_evidence {
    const char *key;  /* as in the JSON */
    const char *text; /* as people read it, with its unit */
    double value;     /* in ns, bytes or the like; NaN where the evidence is a name */
} kt_report_evidence;

typedef struct kt_report_finding {
    const char *id;         /* such as "sync_stall" */
    const char *severity;   /* "high", "medium", "low" or "info" */
    const char *device;     /* its name */
    int64_t recoverable_ns; /* a prediction of what the fix would save; absent where there is no time to recover */
    const char *summary, *advice;
    const char *responsible; /* the scope, operator or operation */
    const kt_report_evidence *const *evidence;
    size_t evidence_count;
    const char *file, *function; /* of the user's line that is responsible; null where they are not known */
    uint32_t line;               /* 0 likewise */
} kt_report_finding;

/* All the executions of one GPU operation, of one path of scopes, or of one label and type of sample. */
typedef struct kt_report_entry {
    const char *name;
    const char *kind;                     /* as in the JSON: "kernel", "copy", "gpu_scope", "host_scope" and so on */
    const struct kt_report_entry *parent; /* the scope around a scope */
    int64_t count;
    int64_t gpu_ns, host_ns;                                 /* in all */
    int64_t mean_ns, min_ns, p50_ns, p95_ns, p99_ns, max_ns; /* on the host for a host scope or a sample */
    double bytes_per_second, operations_per_second;
    double bandwidth_utilisation, compute_efficiency; /* shares of the device's peaks */
    double groups, group_size;                        /* means: workgroups in a launch, and threads in each */
    double occupancy, workgroup_utilisation, pool_hit_rate;
    const char *type; /* a sample's */
} kt_report_entry;

typedef struct kt_report_results {
    const char *verdict;
    bool is_complete;        /* nothing is known to be missing from the trace */
    int64_t gpu_ns, host_ns; /* summed over devices and over threads */
    double gpu_utilisation, bandwidth_utilisation, compute_efficiency, pool_efficiency;
    const kt_report_finding *const *findings; /* what to fix first comes first */
    size_t finding_count;
    const kt_report_entry *const *operations; /* largest total first */
    size_t operation_count;
    const kt_report_entry *const *scopes; /* each before those inside it */
    size_t scope_count;
    const kt_report_entry *const *samples; /* from kt_add_sample and kt_add_timer; largest total first */
    size_t sample_count;
} kt_report_results;

/* Valid until the report is destroyed. Null for a null report. */
KT_API const kt_report_results *kt_report_get_results(const kt_report *report);

/* The bottleneck analysis: a value of its own, which outlives the report and the trace. */

typedef struct kt_time_share {
    const char *type; /* "kernel", "transfer", "sync", "compile", "host", "idle" and so on, or the program's own */
    int64_t time_ns;
    double percent; /* of the total runtime */
} kt_time_share;

typedef struct kt_variable_operation {
    const char *type, *name;
    int64_t count;
    double spread;        /* (max - min) / mean, which is above 2 */
    double robust_spread; /* (p95 - p50) / p50 */
} kt_variable_operation;

typedef struct kt_bottleneck_analysis {
    const char *primary_bottleneck; /* the type with the largest share; null for an empty trace */
    int64_t total_runtime_ns;
    const kt_time_share *const *time_distribution; /* largest first; adds up to the total runtime */
    size_t type_count;
    const kt_variable_operation *const *high_variance_operations;
    size_t high_variance_count;
    const kt_report_finding *const *suggestions;
    size_t suggestion_count;
} kt_bottleneck_analysis;

KT_API kt_status kt_bottleneck_analysis_create(const kt_report *report, kt_bottleneck_analysis **analysis);
KT_API kt_status kt_bottleneck_analysis_copy(const kt_bottleneck_analysis *analysis, kt_bottleneck_analysis **copy);
KT_API kt_status kt_bottleneck_analysis_print(const kt_bottleneck_analysis *analysis, FILE *file);
KT_API void kt_bottleneck_analysis_destroy(kt_bottleneck_analysis *analysis);

#ifdef __cplusplus
}
#endif

#endif
