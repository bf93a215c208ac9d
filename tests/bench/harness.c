/* The harness and the study, on a kernel whose times are scripted. */
#include "base/os/file.h"
#include "fake_runner.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

static fake_runner *runner;

static struct kernel {
    int64_t ns, noise_ns, creep_ns;
    uint64_t seed;
    unsigned dispatch_count, failing_dispatch;
    float values[3], expected[3];
} kernel;

static int set_up(void **state)
{
    (void)state;
    kernel = (struct kernel){.ns = 100000, .values = {1, 2, 3}, .expected = {1, 2, 3.75F}};
    runner = fake_runner_create();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    kt_runner_destroy(&runner->runner);
    return 0;
}

static bool dispatch(const kt_launch *launch)
{
    /* The first dispatches are slow, as on cold clocks. */
    int64_t cold_ns = ++kernel.dispatch_count < 20 ? 5 * kernel.ns : 0;
    kernel.ns += kernel.creep_ns;
    fake_dispatch(launch, kernel.ns + cold_ns + (int64_t)test_random(&kernel.seed, (uint64_t)kernel.noise_ns + 1));
    return kernel.dispatch_count != kernel.failing_dispatch;
}

static bool transfer(const kt_launch *launch)
{
    (void)launch;
    runner->now_ns += 2 * KT_MILLISECOND;
    return true;
}

static bool refuse(const kt_launch *launch)
{
    (void)launch;
    return false;
}

#define BENCH(...) (&KT_DESC(kt_bench_desc, .dispatch = dispatch, __VA_ARGS__))

static kt_bench_result *run(const kt_bench_desc *desc)
{
    static kt_bench_result *result;
    kt_bench_result_destroy(result);
    assert_ok(kt_bench_run(&runner->runner, desc, &result));
    return result;
}

static void a_steady_kernel_converges_after_its_warm_up(void **state)
{
    (void)state;
    kt_bench_result *result = run(BENCH(.work = {.bytes_read = 100700, .operations = 201400}, .flushes_cache = true));
    assert_int_equal(result->kind, KT_MEASUREMENT_GPU_TIMESTAMPS);
    assert_int_equal(result->median_ns, 100000 + FAKE_BIAS_NS);
    assert_int_equal(result->max_ns, result->median_ns);
    assert_int_equal(result->timer_bias_ns, FAKE_BIAS_NS);
    assert_true(result->has_converged && result->is_correct && result->warning_count == 0);
    assert_near(result->gigabytes_per_second, 1, 1e-9);
    assert_near(result->operations_per_second, 2e9, 1);
    assert_int_equal(runner->flush_count, kernel.dispatch_count);
    assert_true(runner->now_ns < KT_SECOND + 200 * KT_MILLISECOND);
}

static void the_interval_holds_the_true_median(void **state)
{
    (void)state;
    kernel.noise_ns = 20000;
    int hits = 0;
    for (int trial = 0; trial < 200; trial++) {
        kt_bench_result *result = run(BENCH(.precision = 0.01, .warm_up_ns = 20 * KT_MILLISECOND));
        int64_t true_ns = 110000 + FAKE_BIAS_NS;
        hits += result->interval_low_ns <= true_ns && true_ns <= result->interval_high_ns;
        assert_true(result->is_noisy);
        assert_near(result->spread_ns, 10000, 3000);
    }
    assert_in_range(hits, 180, 200);
}

static void slowing_down_and_running_out_of_time_are_warned_of(void **state)
{
    (void)state;
    kernel.creep_ns = 60;
    kt_bench_result *result = run(BENCH(.time_limit_ns = 100 * KT_MILLISECOND));
    assert_true(result->is_throttled && !result->has_converged);
    assert_contains(result->warnings[0], "slower as it ran");
    kernel.creep_ns = 0;
    runner->throttle_reason = "power cap";
    assert_contains(run(BENCH(.user = NULL))->warnings[0], "power cap");
}

static void several_dispatches_spread_the_bias(void **state)
{
    (void)state;
    kernel.ns = 2000;
    assert_contains(run(BENCH(.user = NULL))->warnings[0], "dispatches_per_sample");
    kt_bench_result *result = run(BENCH(.dispatches_per_sample = 100));
    assert_int_equal(result->median_ns, 2000 + FAKE_BIAS_NS / 100);
    assert_int_equal(result->warning_count, 0);
}

static void host_time_is_never_called_gpu_time(void **state)
{
    (void)state;
    runner->has_no_timestamps = true;
    kt_bench_result *result = run(BENCH(.work.bytes_read = 1000));
    assert_int_equal(result->kind, KT_MEASUREMENT_HOST_TIME);
    assert_int_equal(result->median_ns, 100000 + FAKE_LATENCY_NS);
    assert_true(isnan(result->gigabytes_per_second));
}

static void outputs_are_checked(void **state)
{
    (void)state;
    kt_bench_output output = {"colour", kernel.values, kernel.expected, 3, 3, 0.75};
    const kt_bench_check *check = run(BENCH(.outputs = &output, .output_count = 1))->checks[0];
    assert_true(check->has_passed && check->max_error == 0.75 && check->mean_error == 0.25);
    output.tolerance = 0.5;
    assert_false(run(BENCH(.outputs = &output, .output_count = 1))->is_correct);
    output.tolerance = 9;
    output.count = 2;
    assert_contains(run(BENCH(.outputs = &output, .output_count = 1))->warnings[0], "2 values and its reference 3");
    output.count = 3;
    kernel.values[0] = NAN;
    check = run(BENCH(.outputs = &output, .output_count = 1))->checks[0];
    assert_true(!check->has_passed && isnan(check->mean_error));
}

static char *text_of(const kt_study *study, kt_report_format format)
{
    static char *text;
    free(text);
    assert_ok(kt_study_to_string(study, format, &text));
    return text;
}

static void a_study_goes_on_past_failures_and_says_what_it_measured(void **state)
{
    (void)state;
    kt_study *study;
    assert_ok(kt_study_create(
        &KT_DESC(kt_study_desc, .kernel_name = "blur", .output_names = (const char *[]){"depth", NULL}), &study));
    assert_contains(text_of(study, KT_REPORT_JSON), "\"measurement_kind\": \"not_measured\"");
    kt_bench_output output = {"colour", kernel.values, kernel.expected, 3, 3, 1};
    const kt_bench_desc *good = BENCH(.upload = transfer, .readback = transfer, .outputs = &output, .output_count = 1,
                                      .work.group_size = {8, 8});
    const kt_scenario_desc *scenario = &KT_DESC(kt_scenario_desc, .label = "a|<b>", .width = 3840, .height = 2160);
    assert_ok(kt_study_run(study, &runner->runner, scenario, good));
    assert_true(study->actual_gpu_timing_measured && study->measurement_kind == KT_MEASUREMENT_GPU_TIMESTAMPS);
    assert_near(study->entries[0]->total_ms, 4.1007, 1e-9);
    assert_string_equal(study->entries[0]->resolution_tier, "4k");

    kernel.failing_dispatch = kernel.dispatch_count + 30;
    assert_ok(kt_study_run(study, &runner->runner, scenario, good));
    assert_ok(kt_study_run(study, &runner->runner, scenario, BENCH(.readback = refuse)));
    assert_ok(kt_study_run(study, NULL, scenario, good));
    assert_ok(kt_study_run(study, &runner->runner, scenario, good));
    assert_ok(kt_study_add_note(study, "a note"));
    kt_study *copy;
    assert_ok(kt_study_copy(study, &copy));
    kt_study_destroy(study);

    assert_true(!copy->actual_gpu_timing_measured && copy->measurement_kind == KT_MEASUREMENT_MIXED);
    assert_contains(copy->entries[1]->notes[0], "dispatch callback failed");
    assert_contains(copy->entries[2]->notes[0], "readback callback failed");
    assert_true(!copy->entries[3]->gpu_path_available && isnan(copy->entries[3]->dispatch_ms));
    assert_near(copy->entries[4]->dispatch_ms, 0.1007, 1e-9);
    const char *const parts[] = {"\"mean_abs_colour_delta_vs_cpu\": 0.25",
                                 "\"mean_abs_colour_delta_vs_cpu\": null",
                                 "\"mean_abs_depth_delta_vs_cpu\": null",
                                 "\"workgroup_size\": [8, 8, 1]",
                                 "\"adapter_name\": null",
                                 "\"shader_language\": null",
                                 "\"a note\""};
    for (size_t i = 0; i < KT_COUNT(parts); i++)
        assert_contains(text_of(copy, KT_REPORT_JSON), parts[i]);
    assert_null(strstr(text_of(copy, KT_REPORT_MARKDOWN), "a|<b>"));
    assert_contains(text_of(copy, KT_REPORT_TEXT), "within 0.75");
    assert_int_equal(kt_study_write(copy, KT_REPORT_HTML, stdout), KT_ERROR_UNSUPPORTED);
    kt_study_destroy(copy);
}

static void a_study_names_each_kind_of_measurement_and_is_saved(void **state)
{
    (void)state;
    kt_study *study;
    assert_ok(kt_study_create(NULL, &study));
    runner->has_no_timestamps = true;
    assert_ok(kt_study_run(study, &runner->runner, &KT_DESC(kt_scenario_desc, .label = "late", .frame_index = 41),
                           BENCH(.user = NULL)));
    assert_string_equal(kt_measurement_kind_name(study->measurement_kind), "host_time");
    assert_false(study->actual_gpu_timing_measured);
    assert_int_equal(study->entries[0]->frame_index, 41);

    assert_int_equal(kt_study_skip(study, NULL, "no label"), KT_ERROR_ARGUMENT);
    assert_ok(kt_study_skip(study, &KT_DESC(kt_scenario_desc, .label = "huge"), "It does not fit."));
    assert_int_equal(study->entry_count, 2);
    assert_null(study->entries[1]->result);
    assert_string_equal(study->entries[1]->notes[0], "It does not fit.");

    kt_buffer saved = {0};
    static const kt_report_format formats[] = {KT_REPORT_JSON, KT_REPORT_TEXT, KT_REPORT_MARKDOWN, KT_REPORT_JSON};
    for (size_t i = 0; i < KT_COUNT(formats); i++)
        assert_ok(kt_study_save(study, formats[i], test_path("study.json")));
    assert_int_equal(kt_study_save(study, KT_REPORT_HTML, test_path("study.json")), KT_ERROR_UNSUPPORTED);
    assert_true(kt_file_size(test_path("study.json.old")) > 0); /* its times cannot be had again */
    assert_ok(kt_read_file(test_path("study.json"), 1 << 20, &saved));
    assert_string_equal(kt_buffer_text(&saved), text_of(study, KT_REPORT_JSON));
    const char *const parts[] = {"\"measurement_kind\": \"mixed\"", "\"measurement_kind\": \"host_time\"",
                                 "\"measurement_kind\": \"not_measured\"", "\"frame_index\": 41"};
    for (size_t i = 0; i < KT_COUNT(parts); i++)
        assert_contains(kt_buffer_text(&saved), parts[i]);
    kt_buffer_free(&saved);
    kt_study_destroy(study);
}

#define ON_FAKE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_FAKE(a_steady_kernel_converges_after_its_warm_up),
        ON_FAKE(the_interval_holds_the_true_median),
        ON_FAKE(slowing_down_and_running_out_of_time_are_warned_of),
        ON_FAKE(several_dispatches_spread_the_bias),
        ON_FAKE(host_time_is_never_called_gpu_time),
        ON_FAKE(outputs_are_checked),
        ON_FAKE(a_study_goes_on_past_failures_and_says_what_it_measured),
        ON_FAKE(a_study_names_each_kind_of_measurement_and_is_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
