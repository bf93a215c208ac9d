/* Steps that the program does not mark: right, or absent. */
#include "program.h"

#include "analysis/timeline/timeline.h"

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

static void run_layers(program *program, int count, const char *scope, bool waits)
{
    static const char *const names[] = {"norm", "project", "attend", "project", "norm", "feed", "activate", "project"};
    for (int layer = 0; layer < count; layer++) {
        int64_t start_ns = program->now_ns++;
        for (size_t i = 0; i < KT_COUNT(names); i++) {
            launch(program, names[i], 100 * US);
            if (waits && i == 4)
                wait_for_gpu(program);
        }
        if (scope)
            end_scope(program, KT_EVENT_HOST_SCOPE, scope, start_ns);
    }
}

static void infer(program *program, int layers, const char *scope, bool waits)
{
    launch(program, "embed", 100 * US);
    run_layers(program, layers, scope, waits);
    launch(program, "head", 100 * US);
}

static void expect_steps(program *program, int64_t count)
{
    assert_int_equal(analyse(program)->frames.count, count);
    end_program(program);
}

static void the_layers_of_one_pass_are_no_steps(void **state)
{
    (void)state;
    static const char *const scopes[] = {NULL, "layer", "attention and feed"};
    for (size_t i = 0; i < 2 * KT_COUNT(scopes); i++) {
        program program = start_program("cuda");
        copy(&program, "host_to_device", 1024, false, US);
        infer(&program, 32, scopes[i / 2], i % 2);
        copy(&program, "device_to_host", 1024, false, US);
        expect_steps(&program, 0);
    }
    program program = start_program("cuda");
    run_layers(&program, 32, NULL, false);
    expect_steps(&program, 0);

    program = start_program("cuda");
    run_layers(&program, 32, "Decoder", true);
    end_scope(&program, KT_EVENT_HOST_SCOPE, "model.py(12): forward", -1);
    expect_steps(&program, 0);
}

static void passes_are_steps_though_only_their_layers_have_scopes(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 12; i++)
        infer(&program, 24, "attention and feed", false);
    expect_steps(&program, 12);
}

static void round_trips_of_uneven_length_are_steps(void **state)
{
    (void)state;
    uint64_t seed = 3;
    program program = start_program("cuda");
    for (int i = 0; i < 30; i++) {
        copy(&program, "host_to_device", 1 << 20, false, 50 * US);
        run_layers(&program, 5 + (int)test_random(&seed, 20), NULL, i % 2);
        copy(&program, "device_to_host", 1 << 20, false, 50 * US);
        wait_for_gpu(&program);
    }
    expect_steps(&program, 30);
}

static void submit(program *program, kt_event_kind kind, const char *name)
{
    launch_as(program, kind, name, 100 * US, NO_FIELDS);
    wait_for_gpu(program);
}

static void a_frames_submits_are_no_steps(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    for (int i = 0; i < 30; i++) {
        submit(&program, KT_EVENT_COPY, "copy buffer");
        for (int filter = 0; filter < 16; filter++)
            submit(&program, KT_EVENT_DISPATCH, filter % 2 ? "flip" : "mirror");
        submit(&program, KT_EVENT_COPY, "copy buffer");
    }
    expect_steps(&program, 30);
}

static void reading_back_every_few_steps_makes_them_no_longer(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 1; i <= 50; i++) {
        train(&program);
        if (i % 10 == 0) {
            copy(&program, "device_to_host", 4, false, US);
            wait_for_gpu(&program);
        }
    }
    expect_steps(&program, 50);
}

static void a_wait_around_a_loop_of_read_backs_ends_the_step(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 12; i++) {
        for (int item = 0; item < 100; item++) {
            launch(&program, "sum", 10 * US);
            copy(&program, "device_to_host", 4, false, US);
            wait_in(&program, KT_EVENT_SYNC_CALL, "wait for the stream");
        }
        wait_in(&program, KT_EVENT_SYNC_CALL, "wait for the device");
    }
    expect_steps(&program, 12);
}

static void a_wait_after_each_launch_makes_no_steps(void **state)
{
    (void)state;
    uint64_t seed = 7;
    program program = start_program("cuda");
    for (int i = 0; i < 500; i++)
        submit(&program, KT_EVENT_KERNEL, (char[]){(char)('a' + test_random(&seed, 20)), 0});
    expect_steps(&program, 0);
}

static void one_thread_of_a_pool_has_not_the_programs_steps(void **state)
{
    (void)state;
    program program = start_program("cuda");
    uint32_t threads[] = {program.thread, add_thread(&program, 8, "worker"), add_thread(&program, 9, "worker")};
    for (size_t i = 0; i < 30; i++) {
        program.thread = threads[i % KT_COUNT(threads)];
        train(&program);
        wait_for_gpu(&program);
    }
    expect_steps(&program, 0);
}

static void two_threads_may_share_out_a_step(void **state)
{
    (void)state;
    program program = start_program("cuda");
    uint32_t threads[] = {program.thread, add_thread(&program, 8, "helper")};
    for (int i = 0; i < 20; i++) {
        program.thread = threads[0];
        train(&program);
        program.thread = threads[1];
        run_layers(&program, 3, NULL, false);
    }
    expect_steps(&program, 20);
}

static void filling_the_weights_is_not_the_loop(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 400; i++) {
        launch(&program, "randomise", 2 * US);
        launch(&program, "cast", 2 * US);
    }
    for (int i = 0; i < 5; i++)
        train(&program);
    expect_steps(&program, 5);
}

static void the_user_can_name_the_steps(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 3; i++) {
        infer(&program, 10, "layer", false);
        end_frame(&program, "batch");
    }
    static const struct {
        const char *glob, *series;
        int64_t count, partial_count;
    } cases[] = {{"bat*", "batch", 3, 0}, {"layer", "layer", 30, 0}, {"emb?d", "embed", 3, 0}, {"head", "head", 2, 1}};
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_frame_summary *frames = &analyse_with(&program, (kt_analysis_options){.step = cases[i].glob})->frames;
        assert_string_equal(frames->series, cases[i].series);
        assert_int_equal(frames->count, cases[i].count);
        assert_int_equal(frames->partial_count, cases[i].partial_count);
        assert_false(frames->is_guess);
    }
    kt_analysis *analysis;
    assert_int_equal(kt_analyse(program.trace, &(kt_analysis_options){.step = "absent"}, &analysis), KT_ERROR_ARGUMENT);
    end_program(&program);
}

static kt_step_series series_of(program *program)
{
    analyse(program);
    kt_arena kept = {0};
    kt_workspace workspace;
    kt_workspace_init(&workspace, NULL);
    workspace.kept = &kept;
    const kt_model *model = kt_build_model(&workspace, program->trace);
    kt_step_series series = kt_build_timeline(&workspace, model, &(kt_analysis_options){0})->step_series;
    kt_workspace_free(&workspace);
    kt_arena_free(&kept);
    return series;
}

static void a_later_shard_follows_the_series_and_has_no_start_up(void **state)
{
    (void)state;
    program earlier = start_program("cuda");
    program later = start_program("cuda");
    for (int i = 0; i < 10; i++)
        train(&earlier);
    kt_step_series series = series_of(&earlier);
    train(&later);
    later.now_ns += KT_SECOND;
    launch(&later, "evaluate", MS);
    later.trace->is_continuation = later.trace->is_continued = true;
    const kt_analysis *analysis = analyse_with(&later, (kt_analysis_options){.step_series = &series});
    assert_int_equal(analysis->frames.count, 1);
    assert_int_equal(analysis->frames.records.items[0].operations, 27);
    assert_int_equal(analysis->devices.items[0].steady.busy_ns, analysis->devices.items[0].whole.busy_ns);
    end_program(&earlier);
    end_program(&later);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_are_the_longest_pattern_that_repeats),
        cmocka_unit_test(a_compilers_tuning_is_not_the_loop),
        cmocka_unit_test(work_with_no_pattern_has_no_steps),
        cmocka_unit_test(a_repeated_scope_marks_the_steps),
        cmocka_unit_test(the_layers_of_one_pass_are_no_steps),
        cmocka_unit_test(passes_are_steps_though_only_their_layers_have_scopes),
        cmocka_unit_test(round_trips_of_uneven_length_are_steps),
        cmocka_unit_test(a_frames_submits_are_no_steps),
        cmocka_unit_test(reading_back_every_few_steps_makes_them_no_longer),
        cmocka_unit_test(a_wait_around_a_loop_of_read_backs_ends_the_step),
        cmocka_unit_test(a_wait_after_each_launch_makes_no_steps),
        cmocka_unit_test(one_thread_of_a_pool_has_not_the_programs_steps),
        cmocka_unit_test(two_threads_may_share_out_a_step),
        cmocka_unit_test(filling_the_weights_is_not_the_loop),
        cmocka_unit_test(the_user_can_name_the_steps),
        cmocka_unit_test(a_later_shard_follows_the_series_and_has_no_start_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
