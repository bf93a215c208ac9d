/* Frames that the program marks, and steps that it does not. */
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
    assert_int_equal(kt_frame_of(analysis, &program.trace->gpu.items[3]), 3);
    assert_int_equal(analysis->frames.gpu_busy.min_ns, 5 * MS);
    assert_int_equal(analysis->frames.records.items[9].syncs, 1);
    assert_int_equal(analysis->frames.slow_count, 0); /* every tenth only waits for the nine before it */
    end_program(&program);
}

static void train(program *program)
{
    launch(program, "embed", 100 * US);
    for (int layer = 0; layer < 12; layer++) {
        launch(program, "attend", 200 * US);
        launch(program, "feed", 300 * US);
    }
    launch(program, "update", 100 * US);
    launch(program, "update", 100 * US);
}

static void steps_are_the_longest_pattern_that_repeats(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int layer = 0; layer < 12; layer++)
        launch(&program, "initialise", 10 * US);
    for (int i = 0; i < 25; i++)
        train(&program);
    const kt_frame_summary *frames = &analyse(&program)->frames;
    assert_true(frames->is_inferred);
    assert_int_equal(frames->count, 25);
    KT_EACH(frame, &frames->records)
        assert_int_equal(frame->gpu_busy_ns, 6300 * US);
    end_program(&program);
}

static void a_compilers_tuning_is_not_the_loop(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 200; i++) {
        call(&program, KT_EVENT_MODULE_LOAD_CALL, "load", MS);
        launch(&program, "candidate", 100 * US);
        wait_for_gpu(&program);
    }
    for (int i = 0; i < 4; i++)
        train(&program);
    assert_int_equal(analyse(&program)->frames.count, 4);
    assert_string_equal(program.analysis->findings.items[0].id, "gpu_bound");
    end_program(&program);
}

static void work_with_no_pattern_has_no_steps(void **state)
{
    (void)state;
    uint64_t seed = 7;
    program program = start_program("cuda");
    for (int i = 0; i < 500; i++)
        launch(&program, (char[]){(char)('a' + test_random(&seed, 20)), 0}, 100 * US);
    assert_null(analyse(&program)->frames.series);
    end_program(&program);
}

static void a_repeated_scope_marks_the_steps(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 8; i++) {
        int64_t start_ns = program.now_ns++;
        for (int token = 0; token <= i; token++)
            train(&program);
        wait_for_gpu(&program);
        end_scope(&program, KT_EVENT_HOST_SCOPE, (char[]){'s', 't', 'e', 'p', ' ', (char)('0' + i), 0}, start_ns);
    }
    end_scope(&program, KT_EVENT_HOST_SCOPE, "main", -1);
    const kt_frame_summary *frames = &analyse(&program)->frames;
    assert_string_equal(frames->series, "step #");
    assert_int_equal(frames->count, 8);
    assert_int_equal(frames->records.items[7].operations, 8 * 27);
    end_program(&program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_have_percentiles_lows_and_a_budget),
        cmocka_unit_test(work_belongs_to_the_step_that_launched_it),
        cmocka_unit_test(steps_are_the_longest_pattern_that_repeats),
        cmocka_unit_test(a_compilers_tuning_is_not_the_loop),
        cmocka_unit_test(work_with_no_pattern_has_no_steps),
        cmocka_unit_test(a_repeated_scope_marks_the_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
