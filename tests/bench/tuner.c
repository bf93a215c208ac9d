/* The tuner, and the file that it and the peaks are kept in. */
#include "base/os/format.h"
#include "base/store.h"
#include "fake_runner.h"
#include "support/inspect.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FAILING = 1,
    WRONG = 2,
    BEST = 5,
    CLOSE = 6
};

static const int64_t candidate_ns[] = {300000, 1000, 1000, 150000, 120000, 100000, 100100, 104000, 800000, 200000};
static const kt_candidate candidates[KT_COUNT(candidate_ns)] = {{.group_size = {32}}, {.name = "tab\tand %"}};
static uint64_t seed;
static float value;
static const float expected = 1;
static const kt_bench_output output = {"sum", &value, &expected, 1, 1, 0};
static caught diagnostics;

static bool dispatch(const kt_launch *launch)
{
    value = launch->candidate == WRONG ? 2 : 1;
    fake_dispatch(launch, candidate_ns[launch->candidate] + (int64_t)test_random(&seed, 3000));
    return launch->candidate != FAILING;
}

static const kt_bench_desc bench = {.size = sizeof bench, .dispatch = dispatch, .outputs = &output, .output_count = 1};

static kt_tuning *tune(const char *path, const char *key)
{
    static kt_tuning *tuning;
    kt_tuning_destroy(tuning);
    fake_runner *runner = fake_runner_create();
    diagnostics = (caught){0};
    assert_ok(
        kt_tune(&runner->runner,
                &KT_DESC(kt_tune_desc, .key = key, .candidates = candidates, .candidate_count = KT_COUNT(candidates),
                         .bench = &bench, .path = path, .log = catch_into(&diagnostics)),
                &tuning));
    kt_runner_destroy(&runner->runner);
    assert_true(tuning->best == BEST || tuning->best == CLOSE);
    return tuning;
}

static void write_file(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void losers_drop_out_early_and_the_answer_is_remembered(void **state)
{
    (void)state;
    kt_tuning *tuning = tune(NULL, "sum");
    assert_int_equal(tuning->trials[FAILING]->outcome, KT_TRIAL_FAILED);
    assert_int_equal(tuning->trials[WRONG]->outcome, KT_TRIAL_WRONG);
    assert_int_equal(tuning->trials[tuning->best]->outcome, KT_TRIAL_BEST);
    assert_int_equal(tuning->trials[tuning->best == BEST ? CLOSE : BEST]->outcome, KT_TRIAL_CLOSE);
    assert_int_equal(tuning->trials[7]->outcome, KT_TRIAL_SLOWER);
    assert_true(4 * tuning->trials[4]->sample_count < tuning->trials[tuning->best]->sample_count);
    int64_t median_ns = tuning->median_ns;
    assert_false(tuning->is_remembered);
    assert_false(tune(NULL, "another")->is_remembered);
    tuning = tune(test_path("cache/kerntime/tuning"), "sum");
    assert_true(tuning->is_remembered && tuning->median_ns == median_ns && diagnostics.count == 0);
}

static float on_device;

/* The fastest candidate that does not fail writes nothing. */
static bool dispatch_to_device(const kt_launch *launch)
{
    on_device = launch->candidate == WRONG ? on_device : 1;
    return dispatch(launch);
}

static bool clear_device(const kt_launch *launch)
{
    (void)launch;
    on_device = 0;
    return true;
}

static bool read_device(const kt_launch *launch)
{
    (void)launch;
    value = on_device;
    return true;
}

static void no_candidate_passes_on_anothers_results(void **state)
{
    (void)state;
    kt_bench_desc on_gpu = bench;
    on_gpu.dispatch = dispatch_to_device;
    on_gpu.readback = read_device;
    kt_tune_desc desc = KT_DESC(kt_tune_desc, .key = "stale", .candidates = candidates,
                                .candidate_count = KT_COUNT(candidates), .bench = &on_gpu);
    fake_runner *runner = fake_runner_create();
    kt_tuning *tuning;
    assert_int_equal(kt_tune(&runner->runner, &desc, &tuning), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "upload callback");
    on_gpu.upload = clear_device;
    assert_ok(kt_tune(&runner->runner, &desc, &tuning));
    assert_int_equal(tuning->trials[WRONG]->outcome, KT_TRIAL_WRONG);
    kt_tuning_destroy(tuning);
    kt_runner_destroy(&runner->runner);
}

static void any_line_ending_is_read(void **state)
{
    (void)state;
    const char *const endings[] = {"\n", "\r\n", "\r", " \n\n"};
    for (size_t i = 0; i < KT_COUNT(endings); i++) {
        kt_buffer text = {0};
        kt_buffer value = {0};
        kt_print(&text, "kerntime-tuning 1%s%08x\tkey\t7%s", endings[i], kt_crc32c("key\t7", 5), endings[i]);
        assert_true(kt_store_find(&(kt_store){.kind = "tuning"}, text.bytes, text.size, "key", &value));
        assert_string_equal(kt_buffer_text(&value), "7");
        kt_buffer_free(&value);
        kt_buffer_free(&text);
    }
}

static void a_damaged_file_is_ignored_with_a_warning_and_rebuilt(void **state)
{
    (void)state;
    const char *path = test_path("damaged");
    tune(path, "kept");
    write_file(path, "a", "12345678\thalf a line");
    assert_false(tune(path, "new")->is_remembered);
    assert_contains(diagnostics.message, "damaged");
    assert_true(tune(path, "kept")->is_remembered && diagnostics.count == 0);

    write_file(test_path("cache/kerntime/tuning"), "w", "\x01 garbage");
    assert_true(!tune(NULL, "sum")->is_remembered && diagnostics.count == 1);
    assert_true(tune(NULL, "sum")->is_remembered && diagnostics.count == 0);
}

static void an_answer_that_makes_no_sense_is_measured_again(void **state)
{
    (void)state;
    const char *const answers[] = {"10 1000", "5", "5 -1000"};
    for (size_t i = 0; i < KT_COUNT(answers); i++) {
        kt_store store = {.kind = "tuning", .path = test_path("edited")};
        const char *key =
            "fake|Scripted GPU||sum|32x1x1,0x1x1:tab\tand %,0x1x1,0x1x1,0x1x1,0x1x1,0x1x1,0x1x1,0x1x1,0x1x1";
        assert_ok(kt_store_put(&store, key, "5 1000"));
        assert_true(tune(store.path, "sum")->is_remembered);
        assert_ok(kt_store_put(&store, key, answers[i]));
        assert_false(tune(store.path, "sum")->is_remembered);
    }
}

static void other_files_are_left_alone(void **state)
{
    (void)state;
    const char *const texts[] = {"kerntime-tuning 2\n", "my thesis\n"};
    for (size_t i = 0; i < KT_COUNT(texts); i++) {
        write_file(test_path("other"), "w", texts[i]);
        tune(test_path("other"), "sum");
        assert_contains(diagnostics.message, "left as it is");
        assert_int_equal(kt_file_size(test_path("other")), strlen(texts[i]));
    }
}

static void the_first_format_still_opens(void **state)
{
    (void)state;
    kt_tuning *tuning = tune(RELEASED "/tuning-v1", "sum");
    assert_true(tuning->is_remembered && tuning->best == CLOSE && tuning->median_ns == 123456 && !diagnostics.count);
}

static void writers_at_once_lose_nothing(void **state)
{
    (void)state;
    static kt_diagnostics to_stderr;
    kt_store store = {"tuning", test_path("shared"), &to_stderr};
    char key[32];
    for (int writer = 0; writer < 4; writer++) {
        if (fork() != 0)
            continue;
        for (int i = 0; i < 25; i++) {
            kt_format(key, sizeof key, "%d", 25 * writer + i);
            kt_store_put(&store, key, key);
        }
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    for (int i = 0; i < 100; i++) {
        kt_buffer value = {0};
        kt_format(key, sizeof key, "%d", i);
        assert_true(kt_store_get(&store, key, &value));
        assert_string_equal(kt_buffer_text(&value), key);
        kt_buffer_free(&value);
    }
}

static void measured_peaks_travel_in_later_traces(void **state)
{
    (void)state;
    kt_device_facts facts = {.device = {.api = "fake", .name = "Scripted GPU"}};
    assert_ok(kt_peaks_remember(facts, &(kt_peaks){{2.5e12, NAN, 5e10, 5e10, 4000}}));
    facts.driver = "a later one";
    assert_ok(kt_peaks_remember(facts, &(kt_peaks){{1, 1, 1, 1, 1}}));
    kt_profiler *profiler;
    fake_gpu *fake;
    kt_trace *trace;
    assert_ok(kt_profiler_create(NULL, &profiler));
    assert_ok(fake_create(profiler, NULL, &fake));
    assert_ok(kt_take_snapshot(profiler, &trace));
    uint32_t detail = trace->devices.items[0].detail;
    assert_near(kt_detail_real(&trace->tables, detail, KT_KEY_PEAK_BYTES_PER_SECOND), 2.5e12, 0);
    assert_true(isnan(kt_detail_real(&trace->tables, detail, KT_KEY_PEAK_OPERATIONS_PER_SECOND)));
    kt_trace_destroy(trace);
    kt_profiler_destroy(profiler);
}

int main(void)
{
    setenv("XDG_CACHE_HOME", test_path("cache"), 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(losers_drop_out_early_and_the_answer_is_remembered),
        cmocka_unit_test(no_candidate_passes_on_anothers_results),
        cmocka_unit_test(any_line_ending_is_read),
        cmocka_unit_test(a_damaged_file_is_ignored_with_a_warning_and_rebuilt),
        cmocka_unit_test(an_answer_that_makes_no_sense_is_measured_again),
        cmocka_unit_test(other_files_are_left_alone),
        cmocka_unit_test(the_first_format_still_opens),
        cmocka_unit_test(writers_at_once_lose_nothing),
        cmocka_unit_test(measured_peaks_travel_in_later_traces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
