#include "suite.h"

#include "backend/runner.h"
#include "base/os/thread.h"

#define DAWDLE_NS (20 * KT_MILLISECOND)
#define ATTEMPTS 100

static const subject *tested;

typedef struct job {
    unsigned amount;
    int64_t dawdle_ns;
    unsigned calls_left; /* until it fails; 0 for never */
} job;

static bool dispatch(const kt_launch *launch)
{
    job *job = launch->user;
    if (job->dawdle_ns)
        kt_sleep_ns(job->dawdle_ns);
    tested->work(launch, job->amount);
    return !job->calls_left || --job->calls_left;
}

static kt_bench_desc brief(job *job)
{
    return KT_DESC(kt_bench_desc, .user = job, .dispatch = dispatch, .time_limit_ns = 30 * KT_MILLISECOND,
                   .warm_up_ns = KT_MILLISECOND);
}

/* The pointers of what it returns are not to be followed. */
static kt_bench_result measure(kt_bench_desc desc)
{
    kt_bench_result *result;
    assert_ok(kt_bench_run(tested->runner, &desc, &result));
    assert_string_equal(result->api, tested->api);
    assert_int_equal(result->kind == KT_MEASUREMENT_HOST_TIME, tested->has_no_timestamps);
    assert_int_equal(result->invalid_count, 0);
    assert_in_range(result->median_ns, result->min_ns, result->max_ns);
    assert_ok(kt_bench_result_print(result, stdout));
    kt_bench_result copy = *result;
    kt_bench_result_destroy(result);
    return copy;
}

/* Other programs can only lengthen a time, and may do so for the whole of a brief run, so one sample is proof. */
static bool reads_under(kt_bench_desc desc, int64_t ns)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++)
        if (measure(desc).min_ns < ns)
            return true;
    return false;
}

/* Each attempt measures its yardstick anew, as the load on the machine comes and goes. */
static bool reads_under_share(kt_bench_desc desc, kt_bench_desc yardstick, double share)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double limit_ns = share * (double)measure(yardstick).min_ns;
        if ((double)measure(desc).min_ns < limit_ns)
            return true;
    }
    return false;
}

static void more_work_reads_longer(void **state)
{
    (void)state;
    /* On a busy machine a WebGPU sample on a software device takes some 8 ms, however little is in it. */
    bool is_sluggish = strcmp(tested->api, "webgpu") == 0 && kt_runner_device(tested->runner).is_software;
    assert_true(reads_under_share(brief(&(job){.amount = 1}), brief(&(job){.amount = is_sluggish ? 384 : 32}), 0.5));
}

static void the_samples_of_a_round_do_not_overlap(void **state)
{
    (void)state;
    kt_bench_result result = measure(brief(&(job){.amount = 1}));
    if (result.kind == KT_MEASUREMENT_GPU_TIMESTAMPS)
        assert_true(result.min_ns > result.median_ns / 2 && result.spread_ns < result.median_ns / 2);
}

static void several_dispatches_read_as_one(void **state)
{
    (void)state;
    kt_bench_desc single = brief(&(job){.amount = 2});
    kt_bench_desc several = single;
    several.dispatches_per_sample = 8;
    assert_true(reads_under_share(several, single, 4));
}

static void a_flush_is_outside_the_time(void **state)
{
    (void)state;
    kt_bench_desc desc = brief(&(job){.amount = 1});
    kt_bench_result warm = measure(desc);
    desc.flushes_cache = true;
    kt_bench_result cold = measure(desc);
    assert_true(cold.min_ns > 0);
    if (cold.kind == KT_MEASUREMENT_GPU_TIMESTAMPS)
        assert_near(cold.median_ns, warm.median_ns, 0.25 * (double)warm.median_ns);
}

static void a_slow_launch_is_outside_the_time(void **state)
{
    (void)state;
    if (!tested->has_no_timestamps && !tested->cannot_hold_queue) {
        kt_bench_desc desc = brief(&(job){.amount = 1, .dawdle_ns = DAWDLE_NS});
        desc.dispatches_per_sample = 2;
        assert_true(reads_under(desc, DAWDLE_NS / 2));
    }
}

static void a_failure_leaves_the_runner_usable(void **state)
{
    (void)state;
    kt_bench_result *result;
    kt_bench_desc desc = brief(&(job){.amount = 1, .calls_left = 3});
    assert_int_equal(kt_bench_run(tested->runner, &desc, &result), KT_ERROR_CALLBACK);
    assert_null(result);
    assert_true(measure(brief(&(job){.amount = 1})).sample_count > 0);
}

int test_runner(kt_status created, subject *subject)
{
    if (created != KT_OK) {
        print_error("no runner: %s\n", kt_last_error());
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_work_reads_longer),
        cmocka_unit_test(the_samples_of_a_round_do_not_overlap),
        cmocka_unit_test(several_dispatches_read_as_one),
        cmocka_unit_test(a_flush_is_outside_the_time),
        cmocka_unit_test(a_slow_launch_is_outside_the_time),
        cmocka_unit_test(a_failure_leaves_the_runner_usable),
    };
    tested = subject;
    int failures = cmocka_run_group_tests_name(subject->api, tests, NULL, NULL);
    kt_runner_destroy(subject->runner);
    return failures;
}
