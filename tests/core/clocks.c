/* From a device's ticks to host time: periods, wraps, drift, and timestamps that cannot be right. */
#include "scripted.h"

#include <stdlib.h>

#define LAUNCH_NS 5000
#define HOUR (3600 * KT_SECOND)

static const kt_scope_result *time_one(int64_t ns)
{
    leaf(1, "work", ns);
    run(1);
    return finish_frame()->first_scope;
}

static void every_period_gives_the_same_durations(void **state)
{
    (void)state;
    const double periods[] = {1, 52.0833, 83.333};
    for (size_t i = 0; i < KT_COUNT(periods); i++) {
        start_scripted((kt_profiler_desc){0}, (fake_desc){.period_ns = periods[i]});
        int64_t submit_ns = now_ns;
        const kt_scope_result *scope = time_one(2500000);
        assert_near(gpu_ns(scope), 2500000, periods[i] - 1);
        assert_near(scope->start_ns, submit_ns + LAUNCH_NS, periods[i] - 1);
    }
}

static void counters_of_any_width_wrap(void **state)
{
    (void)state;
    const unsigned widths[] = {32, 36, 48, 64};
    for (size_t i = 0; i < KT_COUNT(widths); i++) {
        uint64_t highest = UINT64_MAX >> (64 - widths[i]);
        start_scripted((kt_profiler_desc){0}, (fake_desc){.bits = widths[i], .first_ticks = highest - 100000});
        for (int gap = 0; gap < 4; gap++) {
            int64_t submit_ns = now_ns;
            const kt_scope_result *scope = time_one(KT_MILLISECOND);
            assert_int_equal(gpu_ns(scope), KT_MILLISECOND);
            assert_int_equal(scope->start_ns, submit_ns + LAUNCH_NS);
            now_ns += 250 * KT_SECOND; /* several wraps of the narrow ones */
        }
    }
}

static void a_batch_collected_many_wraps_late_is_placed_after_its_submit(void **state)
{
    (void)state;
    start_scripted((kt_profiler_desc){0}, (fake_desc){.bits = 32});
    int64_t submit_ns = now_ns;
    leaf(1, "work", KT_MILLISECOND);
    run(1);
    now_ns += 60 * KT_SECOND;
    const kt_scope_result *scope = finish_frame()->first_scope;
    assert_int_equal(scope->start_ns, submit_ns + LAUNCH_NS);
    assert_int_equal(gpu_ns(scope), KT_MILLISECOND);
}

static uint64_t spoil(uint64_t ticks, uint64_t number)
{
    const uint64_t spoiled[] = {
        ticks,
        ticks - 1500, /* a small step back, which is no wrap */
        ticks,
        0, /* no end */
        0,
        0, /* no data */
        ticks,
        ticks + 30 * KT_SECOND, /* an end that has not come yet */
        ticks - 30 * KT_SECOND,
        ticks, /* a stale start */
    };
    return number < KT_COUNT(spoiled) ? spoiled[number] : ticks;
}

static void wrong_timestamps_are_marked_counted_and_kept_out(void **state)
{
    (void)state;
    start_scripted((kt_profiler_desc){0}, (fake_desc){.bits = 36, .first_ticks = 40 * KT_SECOND});
    fake->tamper = spoil;
    for (int i = 0; i < 6; i++)
        leaf(1, "s", 1000);
    int64_t submit_ns = now_ns;
    run(1);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "s?,s?,s?,s?,s?,s");
    assert_int_equal(frame->first_scope->timing, KT_TIMING_INVALID);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_INVALID), 5);

    kt_times times;
    kt_get_statistics(profiler, "s", &times, NULL);
    assert_int_equal(times.count, 1);
    assert_int_equal(times.max_ns, 1000);
    kt_trace *trace = snapshot();
    assert_int_equal(sum_marks(trace, KT_EVENT_INVALID), 5);
    assert_int_equal(trace->start_ns, submit_ns);
    assert_int_equal(trace->end_ns, now_ns);
    kt_trace_destroy(trace);
}

static void calibration_ends_and_states_its_error_when_it_gets_worse(void **state)
{
    (void)state;
    start_scripted((kt_profiler_desc){0}, (fake_desc){0});
    fake->calibration_error_ns = 500;
    leaf(1, "work", 1000);
    run(1);
    assert_int_equal(finish_frame()->clock_error_ns, 500);

    fake->calibration_error_ns = 5000;
    uint64_t tries = fake->calibration_count;
    now_ns += KT_SECOND;
    leaf(1, "work", 1000);
    run(1);
    assert_true(finish_frame()->clock_error_ns >= 5000);
    assert_in_range(fake->calibration_count - tries, 1, 4);
}

/* Returns the largest error that was stated after the first minute. */
static int64_t follow_for_an_hour(void)
{
    int64_t worst_ns = 0;
    for (int64_t start_ns = now_ns; now_ns < start_ns + HOUR; now_ns += KT_SECOND / 3) {
        int64_t true_ns = now_ns + LAUNCH_NS;
        leaf(1, "work", 10 * KT_MILLISECOND);
        run(1);
        const kt_frame *frame = finish_frame();
        assert_int_equal(frame->first_scope->timing, KT_TIMING_VALID);
        assert_near(frame->first_scope->start_ns, true_ns, frame->clock_error_ns + 1100);
        assert_near(gpu_ns(frame->first_scope), 10 * KT_MILLISECOND, 1100);
        if (now_ns > start_ns + 60 * KT_SECOND)
            worst_ns = KT_MAX(worst_ns, frame->clock_error_ns);
    }
    return worst_ns;
}

static void drift_is_followed_within_the_stated_error(void **state)
{
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        start_scripted((kt_profiler_desc){0}, (fake_desc){.drift = sign * 100e-6, .period_ns = 52.0833, .bits = 36});
        fake->calibration_error_ns = 800;
        assert_true(follow_for_an_hour() < 4000);
    }
}

static void a_timer_stuck_at_zero_leaves_an_estimate_that_says_so(void **state)
{
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        start_scripted((kt_profiler_desc){0}, (fake_desc){.drift = sign * 90e-6});
        fake->timer_is_stuck = true;
        assert_true(follow_for_an_hour() < 11 * KT_MILLISECOND);
        kt_trace *trace = snapshot();
        assert_int_equal(kt_detail_integer(&trace->tables, trace->devices.items[0].detail, KT_KEY_CLOCK_ESTIMATED), 1);
        kt_trace_destroy(trace);
    }
}

static void a_clock_that_jumps_is_found_again(void **state)
{
    (void)state;
    start_scripted((kt_profiler_desc){0}, (fake_desc){0});
    time_one(1000);
    fake->desc.first_ticks += 7 * (uint64_t)HOUR;
    int64_t submit_ns = now_ns;
    const kt_scope_result *scope = time_one(1000);
    assert_int_equal(scope->start_ns, submit_ns + LAUNCH_NS);
    assert_int_equal(gpu_ns(scope), 1000);
}

static void precision_holds_after_a_day(void **state)
{
    (void)state;
    start_scripted((kt_profiler_desc){0}, (fake_desc){0});
    time_one(5000);
    now_ns += 24 * HOUR;
    assert_int_equal(gpu_ns(time_one(5001)), 5001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(every_period_gives_the_same_durations),
        SCRIPTED(counters_of_any_width_wrap),
        SCRIPTED(a_batch_collected_many_wraps_late_is_placed_after_its_submit),
        SCRIPTED(wrong_timestamps_are_marked_counted_and_kept_out),
        SCRIPTED(calibration_ends_and_states_its_error_when_it_gets_worse),
        SCRIPTED(drift_is_followed_within_the_stated_error),
        SCRIPTED(a_timer_stuck_at_zero_leaves_an_estimate_that_says_so),
        SCRIPTED(a_clock_that_jumps_is_found_again),
        SCRIPTED(precision_holds_after_a_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
