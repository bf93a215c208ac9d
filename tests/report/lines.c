/* A finding's line, through the public calls. */
#include "support/test.h"

#include <kerntime/import.h>
#include <kerntime/report.h>

static void a_finding_keeps_its_line(void **state)
{
    (void)state;
    const char *path = test_path("lines.json");
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("{\"traceEvents\": ["
          "{\"ph\": \"X\", \"cat\": \"python_function\", \"name\": \"train.py(41): step\", \"pid\": 9, \"tid\": 9,"
          " \"ts\": 0, \"dur\": 9},"
          "{\"ph\": \"X\", \"cat\": \"cuda_runtime\", \"name\": \"cudaLaunchKernel\", \"pid\": 9, \"tid\": 9,"
          " \"ts\": 1, \"dur\": 4, \"args\": {\"correlation\": 1}},"
          "{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"scan\", \"pid\": 0, \"tid\": 7,"
          " \"ts\": 8, \"dur\": 900, \"args\": {\"correlation\": 1, \"device\": 0, \"stream\": 7}}]}",
          file);
    assert_int_equal(fclose(file), 0);
    kt_trace *trace;
    assert_ok(kt_trace_import(&KT_DESC(kt_import_desc, .paths = &path, .path_count = 1), &trace));
    kt_report *report;
    kt_bottleneck_analysis *analysis;
    assert_ok(kt_report_create(trace, NULL, &report));
    assert_ok(kt_bottleneck_analysis_create(report, &analysis));
    kt_report_destroy(report);
    kt_trace_destroy(trace);

    assert_int_equal(analysis->suggestion_count, 1);
    const kt_report_finding *finding = analysis->suggestions[0];
    assert_string_equal(finding->file, "train.py");
    assert_string_equal(finding->function, "step");
    assert_int_equal(finding->line, 41);
    kt_bottleneck_analysis_destroy(analysis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_finding_keeps_its_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
