#include "fuzz.h"

#include "import/study_run.h"
#include "report/comparison.h"
#include "report/export/export.h"
#include "report/report.h"

#include <kerntime/import.h>

#include <stdlib.h>

static kt_exporter *const exporters[] = {kt_export_chrome, kt_export_perfetto, kt_export_csv, kt_export_folded};

void fuzz_fail(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: %s does not hold; the last error was: %s\n", file, line, condition, kt_last_error());
    abort();
}

void fuzz_write_file(const char *path, const void *bytes, size_t size)
{
    (void)remove(path); /* some file systems flush a file that was emptied and written again */
    FILE *file = fopen(path, "wb");
    fuzz_require(file && (!size || fwrite(bytes, 1, size, file) == size) && fclose(file) == 0);
}

static void check_events(const kt_trace *trace, const kt_events *events, kt_track_kind kind)
{
    KT_EACH(event, events) {
        fuzz_require(kt_event_is_sound(event) && event->track < trace->tracks.count);
        fuzz_require(kind == KT_TRACK_NONE || kt_event_track(trace, event)->kind == kind);
    }
}

static void compare_with_itself(kt_run *run, kt_buffer *out)
{
    const kt_runs side = {.items = run, .count = 1};
    kt_comparison comparison = {0};
    fuzz_require(kt_compare((kt_runs[]){side, side}, (kt_comparison_options){.threshold = 0.05}, &comparison) == KT_OK);
    fuzz_require(comparison.result != KT_GATE_FAILED);
    kt_write_comparison(&comparison, 10, &(kt_document){.out = out});
    kt_write_comparison_json(&comparison, out);
    kt_comparison_free(&comparison);
    kt_run_free(run);
}

static void compare(const kt_trace *trace, kt_buffer *out)
{
    kt_analysis *analysis;
    kt_run run;
    fuzz_require(kt_analyse(trace, NULL, &analysis) == KT_OK && kt_run_of(analysis, &run) == KT_OK);
    kt_analysis_destroy(analysis);
    compare_with_itself(&run, out);
}

static void report_on(const kt_trace *trace, kt_report_desc desc, kt_report_format format, kt_buffer *out)
{
    kt_report *report;
    kt_status status = kt_report_create(trace, &desc, &report);
    bool may_select_nothing = desc.from_ns || desc.within || desc.filter;
    fuzz_require(status == KT_OK || (status == KT_ERROR_ARGUMENT && may_select_nothing));
    fuzz_require(!report || kt_render_report(report, format, out) == KT_OK);
    kt_report_destroy(report);
}

static void export_part(const kt_trace *trace, int64_t from_ns, kt_exporter *exporter, kt_buffer *out)
{
    kt_source source = kt_source_of(trace);
    kt_source_narrow(&source, from_ns, 0);
    fuzz_require(exporter(&source, (kt_progress){0}, out) == KT_OK);
}

static void write_one_output(const kt_trace *trace, size_t choice, kt_buffer *out)
{
    int64_t middle_ns = trace->end_ns / 2 - trace->start_ns / 2;
    kt_report_format format = (kt_report_format)(choice % (KT_REPORT_HTML + 1));
    kt_exporter *exporter = exporters[choice % KT_COUNT(exporters)];
    switch (choice / KT_COUNT(exporters) % 8) {
    case 0:
        export_part(trace, 0, exporter, out);
        export_part(trace, middle_ns, exporter, out);
        break;
    case 1:
        export_part(trace, 0, kt_export_openmetrics, out);
        break;
    case 2:
        compare(trace, out);
        break;
    case 3:
        report_on(trace, KT_DESC(kt_report_desc, .from_ns = middle_ns, .budget_ns = KT_MILLISECOND), format, out);
        break;
    case 4:
        report_on(trace, KT_DESC(kt_report_desc, .within = "*e*", .filter = "*a*"), format, out);
        break;
    default:
        report_on(trace, KT_DESC(kt_report_desc, .is_full = choice % 3 == 0), format, out);
    }
}

void fuzz_use_trace(const char *path, size_t choice)
{
    kt_buffer out = {0};
    kt_trace *trace = NULL;
    kt_run study;
    kt_import_desc desc = KT_DESC(kt_import_desc, .paths = &path, .path_count = 1, .to_ns = choice % 7 == 0);
    if (kt_read_study(path, &study) == KT_OK) {
        compare_with_itself(&study, &out);
    } else if (kt_trace_import(&desc, &trace) == KT_OK) {
        check_events(trace, &trace->gpu, KT_TRACK_QUEUE);
        check_events(trace, &trace->host, KT_TRACK_THREAD);
        check_events(trace, &trace->marks, KT_TRACK_NONE);
        write_one_output(trace, choice, &out);
    }
    fuzz_require(kt_buffer_finish(&out) == KT_OK);
    kt_buffer_free(&out);
    kt_trace_destroy(trace);
}
