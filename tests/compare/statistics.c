/* The statistics of a comparison, on simulated runs whose truth is known. */
#include "analysis/compare/comparison.h"
#include "support/test.h"

#include <math.h>

#define NAMES 200
#define STEPS 200
#define RUNS 5
#define STEP_NOISE 0.05
#define CORRELATION 0.8
#define RUN_NOISE 0.02
#define TRIALS 300

static uint64_t seed = 1;

/* The sum of four uniform numbers: near enough to normal, and quick. */
static double normal(void)
{
    uint64_t bits = kt_hash_mix(kt_hash_mix(0, ++seed), 1);
    double sum = (double)((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48));
    return (sum / 65535 - 2) * sqrt(3);
}

typedef struct noise {
    size_t steps;
    double correlation, between_runs;
} noise;

static const noise usual = {STEPS, CORRELATION, RUN_NOISE};

static void correlated_noise(double series[STEPS], double correlation)
{
    series[0] = STEP_NOISE * normal();
    for (size_t step = 1; step < STEPS; step++)
        series[step] = correlation * series[step - 1] + STEP_NOISE * sqrt(1 - correlation * correlation) * normal();
}

/* Step noise and run noise move all the names together, which is the hardest case for the gate, and each name has
 * run noise of its own besides. */
static kt_run simulate(double factor, noise noise)
{
    double series[STEPS];
    correlated_noise(series, noise.correlation);
    kt_batches step_times = {.length = noise.steps};
    factor *= 1 + noise.between_runs * normal();
    for (size_t step = 0; step < noise.steps; step++)
        kt_batches_add(&step_times, step, factor * (1 + series[step]));
    kt_estimate unit = kt_batches_mean(&step_times);

    kt_run run = {.noun = "step", .frame_count = noise.steps};
    double total_ns = 0;
    for (int number = 0; number < NAMES; number++) {
        double ns = 1000 * (number + 1) * (1 + noise.between_runs * normal());
        const char *name = kt_arena_format(&run.arena, "kernel %d", number);
        kt_measure measure = {KT_EVENT_KERNEL, name, name, "", 0, 0, .time = {kt_estimate_times(unit, ns)}};
        assert_true(kt_array_push(&run.measures, measure));
        total_ns += ns;
    }
    run.metrics[KT_FOR_EACH_FRAME][KT_METRIC_TIME] = kt_estimate_times(unit, total_ns);
    return run;
}

typedef struct outcomes {
    int failed, with_a_changed_row, covered;
} outcomes;

static outcomes try_often(double factor, size_t run_count, noise noise)
{
    outcomes counts = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        kt_run runs[KT_SIDE_COUNT][RUNS];
        for (size_t i = 0; i < run_count; i++) {
            runs[KT_BASE][i] = simulate(1, noise);
            runs[KT_NEWER][i] = simulate(factor, noise);
        }
        const kt_runs sides[] = {{.items = runs[KT_BASE], .count = run_count},
                                 {.items = runs[KT_NEWER], .count = run_count}};
        kt_comparison comparison;
        assert_ok(kt_compare(sides, (kt_comparison_options){.threshold = 0.05}, &comparison));
        assert_int_equal(comparison.rows.count, NAMES);
        bool has_changed_row = false;
        KT_EACH(row, &comparison.rows)
            has_changed_row |= row->change.verdict == KT_VERDICT_SLOWER || row->change.verdict == KT_VERDICT_FASTER;
        double truth = (factor - 1) * 1000 * NAMES * (NAMES + 1) / 2;
        counts.failed += comparison.result == KT_GATE_FAILED;
        counts.with_a_changed_row += has_changed_row;
        counts.covered += comparison.gate.low <= truth && truth <= comparison.gate.high;
        kt_comparison_free(&comparison);
        for (size_t i = 0; i < KT_SIDE_COUNT * run_count; i++)
            kt_run_free(&runs[i % KT_SIDE_COUNT][i / KT_SIDE_COUNT]);
    }
    print_message("of %d: %d failed, %d had a changed row, %d intervals held the truth\n", TRIALS, counts.failed,
                  counts.with_a_changed_row, counts.covered);
    return counts;
}

static void identical_workloads_pass(void **state)
{
    (void)state;
    outcomes counts = try_often(1, RUNS, usual);
    assert_true(counts.failed <= TRIALS / 100);
    assert_true(counts.with_a_changed_row <= TRIALS / 20);
    assert_true(counts.covered >= TRIALS * 92 / 100);
}

static void a_slowdown_of_a_tenth_is_caught(void **state)
{
    (void)state;
    assert_true(try_often(1.1, RUNS, usual).failed >= TRIALS * 95 / 100);
}

/* Treating the steps as independent would cover the truth in only half of the trials. */
static void one_runs_interval_allows_for_correlation(void **state)
{
    (void)state;
    assert_true(try_often(1, 1, (noise){STEPS, CORRELATION, 0}).covered >= TRIALS * 92 / 100);
}

/* Few batches may seem to move together by chance, and two steps may seem to have no scatter. */
static void one_run_of_a_few_steps_raises_few_false_alarms(void **state)
{
    (void)state;
    for (size_t steps = 2; steps <= KT_FEWEST_SAMPLES + 1; steps++)
        assert_true(try_often(1, 1, (noise){.steps = steps}).failed <= TRIALS / 25);
}

static void students_reach_agrees_with_the_tables(void **state)
{
    (void)state;
    kt_student student = {.risk = 0.05};
    assert_near(kt_student_reach(&student, 1), 12.706, 0.001);
    assert_near(kt_student_reach(&student, 2), 4.303, 0.001);
    assert_near(kt_student_reach(&student, 9.7), 2.262, 0.001);
    assert_near(kt_student_reach(&student, 1000), 1.984, 0.001);
    assert_near(kt_student_reach(&(kt_student){.risk = 0.001}, 8), 5.041, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(identical_workloads_pass),
        cmocka_unit_test(a_slowdown_of_a_tenth_is_caught),
        cmocka_unit_test(one_runs_interval_allows_for_correlation),
        cmocka_unit_test(one_run_of_a_few_steps_raises_few_false_alarms),
        cmocka_unit_test(students_reach_agrees_with_the_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
