/* Frames and steps that the program marks: their statistics, and the steady state that they give. */
#include "program.h"

static void frames_have_percentiles_lows_and_a_budget(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    for (int64_t i = 0; i < 200; i++) {
        launch_as(&program, KT_EVENT_PASS, "scene", 4 * MS, NO_FIELDS);
        wait_for_gpu(&program);
        program.now_ns = program.frame_start_ns + (i == 100 ? 30 * MS : i == 150 ? 50 * MS : 10 * MS);
        put(&program, program.thread, KT_EVENT_FRAME, "present", program.frame_start_ns, program.now_ns - 1, NO_FIELDS);
        end_frame(&program, "frame");
    }
    launch_as(&program, KT_EVENT_PASS, "scene", 4 * MS, NO_FIELDS);
    end_frame(&program, "frame");
    kt_array_last(&program.trace->marks)->flags = KT_EVENT_PARTIAL;

    const kt_frame_summary *frames = &analyse_with(&program, (kt_analysis_options){.budget_ns = 16 * MS})->frames;
    assert_string_equal(frames->series, "frame");
    assert_int_equal(frames->count, 200);
    assert_int_equal(frames->partial_count, 1);
    assert_int_equal(frames->interval.p99_ns, 10 * MS);
    assert_int_equal(frames->slowest_percent_ns, 40 * MS);
    assert_near(frames->slowest_percent_per_second, 25, 1e-9);
    assert_int_equal(frames->over_budget_count, 2);
    assert_int_equal(frames->gpu_busy.p50_ns, 4 * MS);
    assert_int_equal(frames->host.p50_ns, 6 * MS - WAKE_NS);
    assert_int_equal(frames->slow_count, 2);
    assert_string_equal(frames->differences.items[0].name, "unmarked host code");
    assert_int_equal(frames->differences.items[0].slow_ns - frames->differences.items[0].usual_ns, 30 * MS);
    end_program(&program);
}

static void work_belongs_to_the_step_that_launched_it(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 40; i++) {
        launch(&program, "work", 5 * MS);
        if (i % 10 == 9)
            wait_for_gpu(&program);
        end_frame(&program, "step");
    }
    const kt_analysis *analysis = analyse(&program);
    assert_int_equal(kt_frame_of(analysis, program.trace, &program.trace->gpu.items[3]), 3);
    assert_int_equal(analysis->frames.gpu_busy.min_ns, 5 * MS);
    assert_int_equal(analysis->frames.records.items[9].syncs, 1);
    assert_true(analysis->frames.is_paced_by_gpu);
    assert_near(analysis->frames.interval.p50_ns, 5 * MS, 2 * BETWEEN_NS);
    assert_int_equal(analysis->frames.slow_count, 0); /* every tenth only waits for the nine before it */
    end_program(&program);
}

static void threads_that_step_side_by_side_are_not_spliced(void **state)
{
    (void)state;
    program program = start_program("cuda");
    uint32_t threads[] = {program.thread, add_thread(&program, 8, "second"), add_thread(&program, 9, "third")};
    for (int64_t i = 0; i < 48; i++)
        put(&program, threads[i % 3], KT_EVENT_FRAME, "step", i * MS, (i + 3) * MS, NO_FIELDS);
    const kt_frame_summary *frames = &analyse(&program)->frames;
    assert_int_equal(frames->count, 16);
    assert_int_equal(frames->interval.min_ns, 3 * MS);
    end_program(&program);
}

static void another_threads_few_marks_do_not_swallow_the_steps(void **state)
{
    (void)state;
    program program = start_program("cuda");
    uint32_t evaluator = add_thread(&program, 8, "evaluator");
    put(&program, evaluator, KT_EVENT_FRAME, "step", 0, 10 * MS, NO_FIELDS);
    put(&program, evaluator, KT_EVENT_FRAME, "step", 50 * MS + 900 * US, 51 * MS + 300 * US, NO_FIELDS);
    for (int64_t i = 1; i <= 100; i++)
        put(&program, program.thread, KT_EVENT_FRAME, "step", i * MS, (i + 1) * MS, NO_FIELDS);
    const kt_frame_summary *frames = &analyse(&program)->frames;
    assert_int_equal(frames->count, 100);
    assert_int_equal(frames->interval.min_ns, MS);
    assert_int_equal(frames->interval.max_ns, MS);
    assert_true(has_note(program.analysis, "one thread's"));
    end_program(&program);
}

static void threads_that_take_turns_share_the_steps(void **state)
{
    (void)state;
    program program = start_program("cuda");
    uint32_t threads[] = {program.thread, add_thread(&program, 8, "second"), add_thread(&program, 9, "third")};
    for (int64_t i = 0; i < 48; i++)
        put(&program, threads[i % 3], KT_EVENT_FRAME, "step", i * MS, (i + 1) * MS + 100 * US, NO_FIELDS);
    const kt_frame_summary *frames = &analyse(&program)->frames;
    assert_int_equal(frames->count, 48);
    assert_int_equal(frames->interval.p50_ns, MS);
    assert_false(has_note(program.analysis, "one thread's"));
    end_program(&program);
}

static void a_stated_range_takes_in_host_time_but_no_rest(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 2; i++) {
        launch(&program, "work", MS);
        wait_for_gpu(&program);
        program.now_ns += KT_SECOND;
    }
    launch(&program, "work", MS);
    kt_analysis_options near = {.from_ns = KT_SECOND - 9 * MS, .to_ns = KT_SECOND + 11 * MS};
    const kt_device_summary *device = analyse_with(&program, near)->devices.items;
    assert_int_equal(device->whole.span_ns, MS);
    assert_int_equal(device->steady.span_ns, 20 * MS);
    kt_analysis_options wide = {.from_ns = 500 * MS, .to_ns = 1500 * MS};
    assert_int_equal(analyse_with(&program, wide)->devices.items->steady.span_ns, MS);
    end_program(&program);
}

static void the_rate_is_the_gpus_when_the_host_is_a_little_ahead(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 10; i++) {
        launch(&program, "work", 10 * MS);
        program.now_ns += 9 * MS;
        end_frame(&program, "step");
    }
    assert_near(analyse(&program)->frames.per_second, 100, 0.1);
    end_program(&program);
}

static void a_steps_host_time_counts_outside_the_span(void **state)
{
    (void)state;
    program program = start_program("cuda");
    program.now_ns += 90 * MS;
    launch(&program, "work", MS);
    wait_for_gpu(&program);
    program.now_ns = 100 * MS;
    end_frame(&program, "step");
    const kt_device_summary *device = analyse(&program)->devices.items;
    assert_int_equal(device->whole.span_ns, MS);
    assert_int_equal(device->steady.span_ns, 100 * MS);
    assert_int_equal(device->steady.idle_ns, 99 * MS);
    end_program(&program);
}

static void saving_in_the_last_step_is_not_steady(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 10; i++) {
        launch(&program, "work", 10 * MS);
        wait_for_gpu(&program);
        program.now_ns += i == 9 ? KT_SECOND : 0;
        end_frame(&program, "step");
    }
    assert_near(analyse(&program)->devices.items[0].steady.span_ns, 100 * MS, MS);
    end_program(&program);
}

static void a_first_step_with_most_of_the_work_is_not_start_up(void **state)
{
    (void)state;
    program program = start_program("cuda");
    copy(&program, "host_to_device", 1 << 30, false, KT_SECOND);
    wait_for_gpu(&program);
    program.frame_start_ns = program.now_ns;
    for (int i = 0; i < 20; i++) {
        launch(&program, i ? "decode" : "prefill", i ? MS : 500 * MS);
        wait_for_gpu(&program);
        end_frame(&program, "step");
    }
    assert_int_equal(analyse(&program)->devices.items[0].steady.busy_ns, 519 * MS);
    end_program(&program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_have_percentiles_lows_and_a_budget),
        cmocka_unit_test(work_belongs_to_the_step_that_launched_it),
        cmocka_unit_test(threads_that_step_side_by_side_are_not_spliced),
        cmocka_unit_test(another_threads_few_marks_do_not_swallow_the_steps),
        cmocka_unit_test(threads_that_take_turns_share_the_steps),
        cmocka_unit_test(a_stated_range_takes_in_host_time_but_no_rest),
        cmocka_unit_test(the_rate_is_the_gpus_when_the_host_is_a_little_ahead),
        cmocka_unit_test(a_steps_host_time_counts_outside_the_span),
        cmocka_unit_test(saving_in_the_last_step_is_not_steady),
        cmocka_unit_test(a_first_step_with_most_of_the_work_is_not_start_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
