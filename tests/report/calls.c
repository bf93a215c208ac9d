/* The calls of kerntime/report.h. */
#include "base/os/file.h"
#include "sample.h"
#include "support/test.h"

#include <kerntime/report.h>

#include <math.h>
#include <stdlib.h>

static const kt_report_finding *finding_with(const kt_report_finding *const *findings, size_t count, const char *id)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(findings[i]->id, id) == 0)
            return findings[i];
    fail_msg("no finding is %s", id);
    abort();
}

static void results_hold_the_totals_and_entries(void **state)
{
    kt_report *report;
    assert_ok(kt_report_create(*state, NULL, &report));
    const kt_report_results *results = kt_report_get_results(report);
    assert_true(results->is_complete);
    assert_int_equal(results->gpu_ns, 60 * 5100 * KT_MICROSECOND);
    assert_contains(results->verdict, "idle");

    assert_int_equal(results->operation_count, 4);
    const kt_report_entry *blur = results->operations[1];
    assert_string_equal(blur->name, "blur");
    assert_string_equal(blur->kind, "dispatch");
    assert_int_equal(blur->count, 60);
    assert_int_equal(blur->p99_ns, 3 * KT_MILLISECOND);
    assert_true(blur->host_ns == KT_ABSENT);
    assert_near(blur->bytes_per_second, 500e9, 1);
    assert_near(blur->bandwidth_utilisation, 0.5, 1e-9);
    assert_near(blur->groups, 240 * 135, 0);
    assert_true(isnan(blur->pool_hit_rate));

    size_t nested = 0;
    for (size_t i = 0; i < results->scope_count; i++) {
        const kt_report_entry *scope = results->scopes[i];
        if (strcmp(scope->name, "lighting") != 0)
            continue;
        assert_string_equal(scope->parent->name, "frame");
        assert_int_equal(scope->gpu_ns, 120 * KT_MILLISECOND);
        nested++;
    }
    assert_int_equal(nested, 1);
    kt_report_destroy(report);
}

static void the_desc_is_copied_and_obeyed(void **state)
{
    char filter[] = "bl*", title[] = "Nightly";
    kt_report *report;
    assert_ok(kt_report_create(*state,
                               &KT_DESC(kt_report_desc, .to_ns = 100 * KT_MILLISECOND, .filter = filter, .title = title,
                                        .peak_bytes_per_second = 2e12),
                               &report));
    title[0] = filter[0] = 'x';
    const kt_report_results *results = kt_report_get_results(report);
    assert_int_equal(results->operation_count, 1);
    assert_int_equal(results->operations[0]->count, 10);
    assert_near(results->operations[0]->bandwidth_utilisation, 0.25, 1e-9);
    char *text;
    assert_ok(kt_report_to_string(report, KT_REPORT_MARKDOWN, &text));
    assert_memory_equal(text, "# Nightly\n", 10);
    free(text);
    kt_report_destroy(report);
}

static void a_file_a_path_and_memory_get_the_same_bytes(void **state)
{
    kt_report *report;
    assert_ok(kt_report_create(*state, NULL, &report));
    for (kt_report_format format = KT_REPORT_TEXT; format <= KT_REPORT_HTML; format++) {
        char *text, *written;
        size_t size;
        kt_buffer saved = {0};
        FILE *file = open_memstream(&written, &size);
        assert_ok(kt_report_to_string(report, format, &text));
        assert_ok(kt_report_write(report, format, file));
        assert_ok(kt_report_save(report, format, test_path("report")));
        assert_ok(kt_read_file(test_path("report"), 1 << 20, &saved));
        fclose(file);
        assert_contains(text, "blur");
        assert_string_equal(written, text);
        assert_string_equal(kt_buffer_text(&saved), text);
        free(text);
        free(written);
        kt_buffer_free(&saved);
    }
    kt_report_destroy(report);
}

static void wrong_arguments_are_refused(void **state)
{
    const kt_report_desc wrong[] = {
        KT_DESC(kt_report_desc, .from_ns = -1),
        KT_DESC(kt_report_desc, .from_ns = 5, .to_ns = 5),
        KT_DESC(kt_report_desc, .from_ns = 100 * KT_SECOND),
        KT_DESC(kt_report_desc, .peak_bytes_per_second = NAN),
        KT_DESC(kt_report_desc, .html_bytes = 1000),
    };
    kt_report *report;
    for (size_t i = 0; i < KT_COUNT(wrong); i++) {
        assert_int_equal(kt_report_create(*state, &wrong[i], &report), KT_ERROR_ARGUMENT);
        assert_null(report);
    }
    assert_int_equal(kt_report_create(NULL, NULL, &report), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_report_write(NULL, KT_REPORT_TEXT, stdout), KT_ERROR_ARGUMENT);
    assert_null(kt_report_get_results(NULL));
    kt_report_destroy(NULL);
    kt_bottleneck_analysis_destroy(NULL);
}

static void a_failed_write_says_why_and_spares_the_old_file(void **state)
{
    kt_report *report;
    char old[8];
    assert_ok(kt_report_create(*state, NULL, &report));
    assert_ok(kt_report_save(report, KT_REPORT_JSON, test_path("kept")));
    assert_int_equal(kt_report_save(report, (kt_report_format)9, test_path("kept")), KT_ERROR_ARGUMENT);
    kt_read_line(test_path("kept"), old, sizeof old);
    assert_string_equal(old, "{");
    assert_int_equal(kt_report_save(report, KT_REPORT_TEXT, "/dev/full"), KT_ERROR_IO);
    assert_contains(kt_last_error(), "No space left");
    kt_report_destroy(report);
}

static void a_save_replaces_only_its_own_kind(void **state)
{
    kt_report *report;
    char line[16];
    FILE *script = fopen(test_path("train.py"), "w");
    fputs("print()\n", script);
    fclose(script);
    assert_ok(kt_report_create(*state, NULL, &report));
    assert_ok(kt_report_save(report, KT_REPORT_MARKDOWN, test_path("a report")));
    for (int i = 0; i < 2; i++)
        assert_ok(kt_trace_save_chrome(*state, test_path("rank0.json")));
    assert_true(kt_file_size(test_path("rank0.json.old")) > 0);

    assert_int_equal(kt_report_save(report, KT_REPORT_JSON, test_path("rank0.json")), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "is a Chrome JSON export, which a report would overwrite");
    assert_int_equal(kt_trace_save_chrome(*state, test_path("a report")), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_trace_save_chrome(*state, test_path("train.py")), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_report_save(report, KT_REPORT_TEXT, test_path("train.py")), KT_ERROR_ARGUMENT);
    kt_read_line(test_path("train.py"), line, sizeof line);
    assert_string_equal(line, "print()");
    kt_report_destroy(report);
}

static kt_bottleneck_analysis *copy_of_analysis(kt_trace *trace)
{
    kt_report *report;
    kt_bottleneck_analysis *first, *copy;
    assert_ok(kt_report_create(trace, NULL, &report));
    assert_ok(kt_bottleneck_analysis_create(report, &first));
    kt_report_destroy(report);
    kt_trace_destroy(trace);
    assert_ok(kt_bottleneck_analysis_copy(first, &copy));
    kt_bottleneck_analysis_destroy(first);
    return copy;
}

static void assert_prints(const kt_bottleneck_analysis *analysis, const char *part)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    assert_ok(kt_bottleneck_analysis_print(analysis, file));
    fclose(file);
    assert_contains(text, part);
    free(text);
}

static void a_bottleneck_analysis_outlives_its_sources(void **state)
{
    (void)state;
    kt_bottleneck_analysis *analysis = copy_of_analysis(sample_trace("physics"));
    assert_string_equal(analysis->primary_bottleneck, "kernel");
    assert_int_equal(analysis->total_runtime_ns, 625 * KT_MILLISECOND);
    assert_int_equal(analysis->time_distribution[0]->time_ns, 306 * KT_MILLISECOND);
    double percent = 0;
    for (size_t i = 0; i < analysis->type_count; i++)
        percent += analysis->time_distribution[i]->percent;
    assert_near(percent, 100, 1e-9);

    const kt_report_finding *finding = finding_with(analysis->suggestions, analysis->suggestion_count, "host_bound");
    assert_string_equal(finding->severity, "high");
    assert_string_equal(finding->device, "physics");
    assert_string_equal(finding->responsible, "physics");
    assert_near(finding->recoverable_ns, 240 * KT_MILLISECOND, 24 * KT_MILLISECOND);
    assert_true(finding->evidence_count > 0 && *finding->evidence[0]->key && *finding->evidence[0]->text);
    assert_prints(analysis, "Total runtime: 625 ms. Primary bottleneck: kernel.");
    assert_prints(analysis, "host_bound (high)");
    kt_bottleneck_analysis_destroy(analysis);
}

static kt_trace *start_trace(uint32_t *thread, uint32_t *queue)
{
    kt_trace *trace;
    assert_ok(kt_trace_create(NULL, &trace));
    uint32_t process = kt_trace_add_process(trace, (kt_process){.rank = -1}, (kt_fields){0});
    uint32_t device = kt_trace_add_device(trace, (kt_device){.process = process}, (kt_fields){0});
    *thread = kt_trace_add_track(trace, (kt_track){KT_TRACK_THREAD, process, KT_NONE, 1, NULL});
    *queue = kt_trace_add_track(trace, (kt_track){KT_TRACK_QUEUE, process, device, 1, NULL});
    return trace;
}

static kt_report *finish_and_report(kt_trace *trace)
{
    kt_report *report;
    assert_ok(kt_trace_finish(trace));
    assert_ok(kt_report_create(trace, NULL, &report));
    return report;
}

static void results_hold_samples_as_host_time(void **state)
{
    (void)state;
    uint32_t thread, queue;
    kt_trace *trace = start_trace(&thread, &queue);
    kt_event sample = {.kind = KT_EVENT_EXTERNAL, .track = thread, .name = kt_add_string(&trace->tables, "decode")};
    sample.detail =
        kt_add_detail(&trace->tables, KT_FIELDS(KT_TEXT_FIELD(TYPE, "video"), KT_INTEGER_FIELD(BYTES_READ, 15000000)));
    for (int ms = 10; ms <= 20; ms += 5) {
        sample.end_ns = ms * KT_MILLISECOND;
        assert_ok(kt_trace_add_event(trace, &sample));
    }
    assert_ok(kt_trace_add_event(trace, &(kt_event){.kind = KT_EVENT_SYNC_CALL, .track = thread, .end_ns = 5}));
    kt_report *report = finish_and_report(trace);
    const kt_report_results *results = kt_report_get_results(report);
    assert_int_equal(results->sample_count, 1);
    const kt_report_entry *entry = results->samples[0];
    assert_string_equal(entry->name, "decode");
    assert_string_equal(entry->kind, "sample");
    assert_string_equal(entry->type, "video");
    assert_int_equal(entry->host_ns, 45 * KT_MILLISECOND);
    assert_int_equal(entry->mean_ns, 15 * KT_MILLISECOND);
    assert_true(entry->gpu_ns == KT_ABSENT);
    assert_near(entry->bytes_per_second, 1e9, 1);
    kt_report_destroy(report);
    kt_trace_destroy(trace);
}

static void the_first_screen_has_sampled_bandwidth(void **state)
{
    (void)state;
    uint32_t thread, queue;
    kt_trace *trace = start_trace(&thread, &queue);
    kt_event rate = {
        .kind = KT_EVENT_COUNTER, .real = 2.5e12, .name = kt_add_string(&trace->tables, KT_COUNTER_DRAM_RATE)};
    rate.track = kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_DEVICE});
    for (; rate.start_ns <= 1000; rate.start_ns += 100)
        assert_ok(kt_trace_add_event(trace, &rate));
    assert_ok(kt_trace_add_event(trace, &(kt_event){.kind = KT_EVENT_KERNEL, .track = queue, .end_ns = 1000}));
    kt_report *report = finish_and_report(trace);
    char *text;
    assert_ok(kt_report_to_string(report, KT_REPORT_TEXT, &text));
    assert_contains(text, "2.5 TB/s");
    free(text);
    kt_report_destroy(report);
    kt_trace_destroy(trace);
}

static void uneven_operations_are_listed(void **state)
{
    (void)state;
    uint32_t thread, queue;
    kt_trace *trace = start_trace(&thread, &queue);
    kt_event copy = {.kind = KT_EVENT_COPY, .track = queue, .name = kt_add_string(&trace->tables, "upload")};
    for (int i = 0; i < 10; i++) {
        copy.start_ns = copy.end_ns;
        copy.end_ns += (i == 5 ? 31 : 1) * KT_MILLISECOND;
        assert_ok(kt_trace_add_event(trace, &copy));
    }
    assert_ok(kt_trace_finish(trace));
    kt_bottleneck_analysis *analysis = copy_of_analysis(trace);
    assert_string_equal(analysis->primary_bottleneck, "transfer");
    assert_int_equal(analysis->high_variance_count, 1);
    assert_string_equal(analysis->high_variance_operations[0]->name, "upload");
    assert_near(analysis->high_variance_operations[0]->spread, 7.5, 1e-9);
    assert_prints(analysis, "transfer  upload");
    kt_bottleneck_analysis_destroy(analysis);
}

static void an_empty_trace_has_no_bottleneck(void **state)
{
    (void)state;
    kt_trace *trace;
    assert_ok(kt_trace_create(NULL, &trace));
    assert_ok(kt_trace_finish(trace));
    kt_bottleneck_analysis *analysis = copy_of_analysis(trace);
    assert_null(analysis->primary_bottleneck);
    assert_int_equal(analysis->type_count + analysis->high_variance_count + analysis->suggestion_count, 0);
    assert_prints(analysis, "Primary bottleneck: none.");
    kt_bottleneck_analysis_destroy(analysis);
}

static int make_trace(void **state)
{
    *state = sample_trace("physics");
    return 0;
}

static int destroy_trace(void **state)
{
    kt_trace_destroy(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_hold_the_totals_and_entries),
        cmocka_unit_test(the_desc_is_copied_and_obeyed),
        cmocka_unit_test(a_file_a_path_and_memory_get_the_same_bytes),
        cmocka_unit_test(wrong_arguments_are_refused),
        cmocka_unit_test(a_failed_write_says_why_and_spares_the_old_file),
        cmocka_unit_test(a_save_replaces_only_its_own_kind),
        cmocka_unit_test(a_bottleneck_analysis_outlives_its_sources),
        cmocka_unit_test(results_hold_samples_as_host_time),
        cmocka_unit_test(the_first_screen_has_sampled_bandwidth),
        cmocka_unit_test(uneven_operations_are_listed),
        cmocka_unit_test(an_empty_trace_has_no_bottleneck),
    };
    return cmocka_run_group_tests(tests, make_trace, destroy_trace);
}
