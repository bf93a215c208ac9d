#include "suite.h"

#include "backend/runner.h"
#include "base/os/thread.h"

#define DAWDLE_NS (20 * KT_MILLISECOND)
#define ATTEMPTS 30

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

static int64_t shortest(kt_bench_desc desc, int64_t so_far_ns)
{
    int64_t ns = measure(desc).min_ns;
    return KT_MIN(ns, so_far_ns);
}

/* On a busy machine every sample of a software device may take milliseconds, however little is in it. So a comparison
 * that fails is tried with more work, twice. */
static unsigned outweigh_load(unsigned scale)
{
    assert_in_range(scale, 1, 4);
    return 4 * scale;
}

/* Other programs can only lengthen a time, and may do so for the whole of a brief run, so one sample is proof. */
static bool reads_under(kt_bench_desc desc, int64_t ns)
{
    for (int attempt = 0; attempt < 3 * ATTEMPTS; attempt++)
        if (measure(desc).min_ns < ns)
            return true;
    return false;
}

/* Likewise the shortest of each is nearest the truth. */
static bool reads_under_share(kt_bench_desc desc, kt_bench_desc yardstick, double share)
{
    int64_t shortest_ns = INT64_MAX;
    int64_t yardstick_ns = INT64_MAX;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        yardstick_ns = shortest(yardstick, yardstick_ns);
        shortest_ns = shortest(desc, shortest_ns);
        if ((double)shortest_ns < share * (double)yardstick_ns)
            return true;
    }
    return false;
}

static void more_work_reads_longer(void **state)
{
    (void)state;
    unsigned scale = 1;
    while (!reads_under_share(brief(&(job){.amount = 1}), brief(&(job){.amount = 32 * scale}), 0.5))
        scale = outweigh_load(scale);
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
    job job = {.amount = 2};
    kt_bench_desc several = brief(&job);
    several.dispatches_per_sample = 8;
    for (unsigned scale = 1; !reads_under_share(several, brief(&job), 4); job.amount = 2 * scale)
        scale = outweigh_load(scale);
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
