/* The watch of `record --trigger slow`, on jobs that a scripted clock plays. */
#include "trace/pace.h"

#include "support/test.h"

#define TICK_NS (10 * KT_MILLISECOND)

/* Kernels with numbers from `first` up to `end`, spread evenly over the first part of each step. */
typedef struct phase {
    unsigned first, end;
    double step_ms, noise, busy_share;
} phase;

static const phase training = {0, 30, 40, 0.1, 1};
static const phase quick_evaluation = {0, 10, 12, 0.1, 1};
static const phase slow_evaluation = {0, 10, 150, 0.1, 1};

typedef struct job {
    kt_pace *pace;
    int64_t now_ns, tick_ns, alarm_ns;
    uint64_t seed;
    int alarms;
    kt_slowdown slowdown;
} job;

static job new_job(void)
{
    return (job){KT_NEW(NULL, kt_pace), .now_ns = KT_SECOND, .tick_ns = KT_SECOND, .seed = 1};
}

static void pass(job *job, double ms)
{
    job->now_ns += (int64_t)(ms * KT_MILLISECOND);
    for (; job->tick_ns < job->now_ns; job->tick_ns += TICK_NS) {
        if (kt_pace_watch(job->pace, job->tick_ns, &job->slowdown)) {
            job->alarms++;
            job->alarm_ns = job->tick_ns;
        }
    }
}

static void play(job *job, phase phase, double seconds)
{
    for (int64_t end_ns = job->now_ns + (int64_t)(seconds * KT_SECOND); job->now_ns < end_ns;) {
        job->seed = job->seed * 6364136223846793005U + 1442695040888963407U;
        double step_ms = phase.step_ms * (1 + phase.noise * ((double)(job->seed >> 40) / (1 << 23) - 1));
        for (unsigned kernel = phase.first; kernel < phase.end; kernel++) {
            kt_pace_count(job->pace, KT_BEAT_LAUNCH, 0x7f0000001000 + 0x1a0 * kernel);
            pass(job, step_ms * phase.busy_share / (phase.end - phase.first));
        }
        pass(job, step_ms * (1 - phase.busy_share));
    }
}

static phase slower(phase phase, double ratio)
{
    phase.step_ms *= ratio;
    return phase;
}

static void assert_caught(job *job, phase phase, double ratio, double within_s)
{
    int alarms = job->alarms;
    int64_t start_ns = job->now_ns;
    play(job, slower(phase, ratio), within_s + 20);
    assert_int_equal(job->alarms, alarms + 1);
    assert_true(job->alarm_ns - start_ns < within_s * KT_SECOND);
    assert_float_equal(job->slowdown.ratio, ratio, 0.1 * ratio);
    assert_true(job->slowdown.round_ns > 0.8 * ratio * phase.step_ms * KT_MILLISECOND);
}

static void a_slowdown_is_caught_within_seconds_or_steps(void **state)
{
    (void)state;
    static const struct {
        phase phase;
        double ratio, within_s;
    } cases[] = {
        {{0, 30, 40, 0.1, 1}, 1.25, 4},    {{0, 30, 2, 0.5, 1}, 1.3, 4},  {{0, 1, 16.7, 0.05, 1}, 2, 4},
        {{0, 30, 300, 0.02, 0.1}, 1.3, 5}, {{0, 30, 40, 0.1, 1}, 50, 15}, {{0, 30, 4000, 0.02, 0.2}, 1.3, 35},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        job job = new_job();
        play(&job, cases[i].phase, 65);
        assert_int_equal(job.alarms, 0);
        assert_int_equal(job.pace->steady_kinds, 1 << KT_BEAT_LAUNCH);
        assert_caught(&job, cases[i].phase, cases[i].ratio, cases[i].within_s);
        kt_pace_destroy(job.pace);
    }
}

static void a_slowdown_may_bring_kernels_of_its_own(void **state)
{
    (void)state;
    job job = new_job();
    play(&job, training, 30);
    assert_caught(&job, (phase){0, 45, 40, 0.1, 1}, 1.5, 4);
    kt_pace_destroy(job.pace);
}

static void start_up_evaluations_and_checkpoints_are_no_slowdowns(void **state)
{
    (void)state;
    job job = new_job();
    play(&job, (phase){50, 60, 1, 0.9, 1}, 10); /* weights are made, and kernels are tuned */
    play(&job, slower(training, 30), 3);
    for (int epoch = 0; epoch < 2; epoch++) {
        play(&job, training, 30);
        play(&job, slow_evaluation, epoch ? 5 : 70);
        play(&job, training, 20);
        pass(&job, 30000);
        play(&job, slow_evaluation, 10);
        play(&job, training, 20);
        play(&job, quick_evaluation, epoch ? 5 : 70);
        play(&job, training, 10);
        pass(&job, 2000);
    }
    assert_int_equal(job.alarms, 0);
    play(&job, training, 20);
    assert_caught(&job, training, 1.5, 4);
    kt_pace_destroy(job.pace);
}

static void a_slowdown_that_begins_with_an_evaluations_end_is_caught(void **state)
{
    (void)state;
    job job = new_job();
    play(&job, training, 40);
    play(&job, quick_evaluation, 4);
    assert_caught(&job, training, 1.5, 4);
    kt_pace_destroy(job.pace);
}

static void noise_a_speed_up_and_a_moments_delay_are_none(void **state)
{
    (void)state;
    job job = new_job();
    play(&job, (phase){0, 30, 100, 0.9, 1}, 180);
    play(&job, training, 40);
    play(&job, slower(training, 3), 1.5);
    play(&job, training, 10);
    play(&job, slower(training, 1.08), 20);
    assert_int_equal(job.alarms, 0);
    kt_pace_destroy(job.pace);
}

static void one_that_comes_back_is_told_once_an_hour_unless_it_is_worse(void **state)
{
    (void)state;
    job job = new_job();
    for (int i = 0; i < 3; i++) {
        play(&job, training, 40);
        play(&job, slower(training, 1.5), 6);
    }
    assert_int_equal(job.alarms, 1);
    play(&job, training, 40);
    assert_caught(&job, training, 3, 4);
    job.tick_ns = job.now_ns += 3600 * KT_SECOND;
    play(&job, training, 40);
    assert_caught(&job, training, 1.5, 4);
    kt_pace_destroy(job.pace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slowdown_is_caught_within_seconds_or_steps),
        cmocka_unit_test(a_slowdown_may_bring_kernels_of_its_own),
        cmocka_unit_test(start_up_evaluations_and_checkpoints_are_no_slowdowns),
        cmocka_unit_test(a_slowdown_that_begins_with_an_evaluations_end_is_caught),
        cmocka_unit_test(noise_a_speed_up_and_a_moments_delay_are_none),
        cmocka_unit_test(one_that_comes_back_is_told_once_an_hour_unless_it_is_worse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
