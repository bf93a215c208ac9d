#include "support/test.h"

#include "cli/recording/schedule.h"

static void check_phase(cli_schedule schedule, int64_t now_ns, bool is_open, int64_t end_ns)
{
    cli_phase phase = cli_phase_at(&schedule, now_ns);
    assert_int_equal(phase.is_open, is_open);
    assert_int_equal(phase.end_ns, end_ns);
}

static void delay_and_duration_make_one_window(void **state)
{
    (void)state;
    check_phase((cli_schedule){.start_ns = 100}, 100, true, CLI_NEVER);
    cli_schedule schedule = {.start_ns = 100, .delay_ns = 10, .duration_ns = 5};
    check_phase(schedule, 109, false, 110);
    check_phase(schedule, 110, true, 115);
    check_phase(schedule, 115, false, CLI_NEVER);
    assert_false(cli_schedule_is_over(&schedule, 100));
    assert_true(cli_schedule_is_over(&schedule, 115));
}

static void samples_start_after_the_delay_and_end_with_the_duration(void **state)
{
    (void)state;
    cli_schedule schedule = {.start_ns = 0, .delay_ns = 7, .duration_ns = 62, .on_ns = 3, .period_ns = 30};
    check_phase(schedule, 7, true, 10);
    check_phase(schedule, 10, false, 37);
    check_phase(schedule, 39, true, 40);
    check_phase(schedule, 67, true, 69);
    schedule.duration_ns = 60;
    check_phase(schedule, 40, false, CLI_NEVER);
}

static void an_awaited_trigger_never_opens(void **state)
{
    (void)state;
    check_phase((cli_schedule){.start_ns = CLI_NEVER, .delay_ns = 9, .duration_ns = 9}, 1000, false, CLI_NEVER);
}

static void a_sample_is_a_window_and_a_period(void **state)
{
    (void)state;
    cli_schedule schedule = {0};
    assert_ok(cli_parse_sample("500ms/1min", &schedule));
    assert_int_equal(schedule.on_ns, 500 * KT_MILLISECOND);
    assert_int_equal(schedule.period_ns, 60 * KT_SECOND);
    const char *const wrong[] = {"1s", "1s/", "/1s", "2s/1s", "1ms/1s", "1s/2s/3s"};
    for (size_t i = 0; i < KT_COUNT(wrong); i++)
        assert_int_equal(cli_parse_sample(wrong[i], &schedule), KT_ERROR_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(delay_and_duration_make_one_window),
        cmocka_unit_test(samples_start_after_the_delay_and_end_with_the_duration),
        cmocka_unit_test(an_awaited_trigger_never_opens),
        cmocka_unit_test(a_sample_is_a_window_and_a_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
