/* Busy and idle time, its causes, the steady state, and what the options and windows select. */
#include "program.h"

#include <math.h>

static void put_work(program *program, uint32_t queue, kt_event_kind kind, const char *name, int64_t start_ns,
                     int64_t end_ns)
{
    put(program, queue, kind, name, start_ns, end_ns, NO_FIELDS);
}

static void an_empty_trace_has_no_findings(void **state)
{
    (void)state;
    program program = start_program("cuda");
    const kt_analysis *analysis = analyse(&program);
    assert_string_equal(analysis->verdict, "The trace is empty.");
    assert_null(analysis->bottleneck.primary);
    assert_int_equal(analysis->devices.count + analysis->findings.count, 0);
    assert_int_equal(analysis->frames.interval.p50_ns, KT_ABSENT);
    assert_true(isnan(analysis->totals.gpu_utilisation));
    end_program(&program);
}

static void overlap_counts_once_and_compute_hides_the_rest(void **state)
{
    (void)state;
    program program = start_program("cuda");
    put_work(&program, program.queue, KT_EVENT_KERNEL, "a", 0, 10);
    put_work(&program, program.queue, KT_EVENT_KERNEL, "b", 5, 20);
    put_work(&program, add_queue(&program, 2), KT_EVENT_COMMUNICATION, "c", 15, 30);
    put_work(&program, add_queue(&program, 3), KT_EVENT_COPY, "d", 0, 37);
    put_work(&program, program.queue, KT_EVENT_FILL, "e", 50, 52);
    const kt_device_summary *device = analyse(&program)->devices.items;
    assert_int_equal(device->whole.span_ns, 52);
    assert_int_equal(device->whole.compute_ns, 20);
    assert_int_equal(device->whole.exposed_communication_ns, 10);
    assert_int_equal(device->whole.exposed_copy_ns, 9);
    assert_int_equal(device->whole.idle_by_cause[KT_CAUSE_UNKNOWN], 13);
    assert_int_equal(device->queues.count, 3);
    KT_EACH(queue, &device->queues)
        assert_true(queue->track != program.queue || (queue->busy_ns == 22 && queue->operations == 3));
    assert_int_equal(program.analysis->trust.unlinked, 5);
    end_program(&program);
}

static void nested_work_counts_once(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    put_work(&program, program.queue, KT_EVENT_DRAW, "draw", 10, 50); /* shares both timestamps with its pass */
    put_work(&program, program.queue, KT_EVENT_PASS, "pass", 10, 50);
    put_work(&program, program.queue, KT_EVENT_COPY, "copy", 60, 80);
    put_work(&program, program.queue, KT_EVENT_BATCH, "batch", 0, 100);
    const kt_analysis *analysis = analyse(&program);
    assert_int_equal(analysis->devices.items[0].whole.compute_ns, 80);
    assert_int_equal(analysis->devices.items[0].whole.exposed_copy_ns, 20);
    assert_int_equal(row_named(analysis, "batch")->self_ns, 40);
    assert_int_equal(row_named(analysis, "pass")->self_ns, 0);
    assert_near(row_named(analysis, "draw")->share, 0.4, 1e-12);
    assert_near(analysis->bottleneck.distribution.items[0].percent, 80, 1e-9);
    end_program(&program);
}

static void a_gpu_seen_through_two_apis_counts_once(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    put_work(&program, program.queue, KT_EVENT_DISPATCH, "main", 10, 50);
    program.device = kt_trace_add_device(program.trace, (kt_device){.api = "webgpu", .name = "card"}, NO_FIELDS);
    put_work(&program, add_queue(&program, 1), KT_EVENT_GPU_SCOPE, "blur", 5, 55);
    const kt_analysis *analysis = analyse(&program);
    assert_int_equal(analysis->devices.count, 1);
    assert_int_equal(analysis->totals.gpu_ns, 40);
    assert_int_equal(node_named(analysis, "blur")->gpu_ns, 50);
    end_program(&program);
}

static void each_part_of_a_gap_has_its_own_cause(void **state)
{
    (void)state;
    program program = start_program("cuda");
    launch(&program, "a", 100 * US);
    program.now_ns += 1100 * US;
    call(&program, KT_EVENT_ALLOCATION_CALL, "allocate", 300 * US);
    call(&program, KT_EVENT_COMPILE_CALL, "compile", 700 * US);
    call(&program, KT_EVENT_OVERHEAD, "flush", 40 * US);
    program.gpu_free_ns = program.now_ns + 5 * MS; /* as if it waited for a semaphore */
    launch(&program, "b", 100 * US);
    const int64_t *causes = analyse(&program)->devices.items[0].whole.idle_by_cause;
    assert_int_equal(causes[KT_CAUSE_HOST], MS);
    assert_int_equal(causes[KT_CAUSE_ALLOCATION], 300 * US);
    assert_int_equal(causes[KT_CAUSE_COMPILATION], 700 * US);
    assert_int_equal(causes[KT_CAUSE_PROFILER], 40 * US);
    assert_int_equal(causes[KT_CAUSE_LAUNCH], CALL_NS + 50 * US);
    assert_int_equal(causes[KT_CAUSE_DEPENDENCY], 5 * MS + BETWEEN_NS - CALL_NS - 50 * US);
    end_program(&program);
}

static void launches_have_a_delay_and_a_depth(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 4; i++)
        launch(&program, "work", MS);
    const kt_device_summary *device = analyse(&program)->devices.items;
    assert_int_equal(device->launch_delay.min_ns, CALL_NS);
    assert_int_equal(device->launch_delay.max_ns, 3 * (MS + BETWEEN_NS) - 2 * CALL_NS);
    assert_int_equal(device->max_queue_depth, 2);
    assert_near(device->mean_queue_depth, 0.75, 0);
    end_program(&program);
}

static void step(program *program, int64_t pause_ns)
{
    program->now_ns += pause_ns;
    launch(program, "forward", 2 * MS);
    launch(program, "backward", 3 * MS);
    wait_for_gpu(program);
}

static void start_up_and_a_one_off_stall_are_listed_apart(void **state)
{
    (void)state;
    program program = start_program("cuda");
    launch(&program, "initialise", MS);
    call(&program, KT_EVENT_COMPILE_CALL, "compile", 2 * KT_SECOND);
    for (int i = 0; i < 30; i++) {
        if (i == 20)
            call(&program, KT_EVENT_HOST_SCOPE, "checkpoint", 500 * MS);
        step(&program, 0);
    }
    const kt_analysis *analysis = analyse(&program);
    assert_string_equal(analysis->findings.items[0].id, "gpu_bound");
    assert_contains(analysis->verdict, "leaving out 2.00 s of start-up and 500 ms in a one-off stall");
    assert_near(analysis->devices.items[0].steady.span_ns, 150 * MS, MS);
    assert_int_equal(analysis->stalls.count, 2);
    assert_true(analysis->stalls.items[0].is_warm_up);
    assert_int_equal(analysis->stalls.items[0].cause, KT_CAUSE_COMPILATION);
    assert_string_equal(analysis->stalls.items[1].responsible, "checkpoint");
    end_program(&program);
}

static void irregular_pauses_are_no_work_and_regular_ones_are_host_code(void **state)
{
    (void)state;
    uint64_t seed = 1;
    program server = start_program("cuda");
    program trainer = start_program("cuda");
    for (int i = 0; i < 40; i++) {
        step(&server, 10 * MS + (int64_t)test_random(&seed, 400 * MS));
        step(&trainer, 200 * MS + (int64_t)test_random(&seed, 20 * MS));
    }
    const kt_breakdown *whole = &analyse(&server)->devices.items[0].whole;
    assert_near(whole->idle_by_cause[KT_CAUSE_NO_WORK], whole->idle_ns, MS);
    assert_string_equal(server.analysis->findings.items[0].id, "gpu_bound");
    assert_contains(server.analysis->verdict, "with no work offered");
    assert_int_equal(server.analysis->frames.slow_count, 0);
    assert_string_equal(analyse(&trainer)->findings.items[0].id, "host_bound");
    assert_int_equal(trainer.analysis->devices.items[0].whole.idle_by_cause[KT_CAUSE_NO_WORK], 0);
    end_program(&server);
    end_program(&trainer);
}

static void only_recorded_windows_count(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int64_t window = 0; window < 3; window++) {
        program.now_ns = window * KT_SECOND;
        put(&program, program.thread, KT_EVENT_WINDOW, "", program.now_ns, program.now_ns + 100 * MS, NO_FIELDS);
        launch(&program, "work", window ? 90 * MS : 120 * MS); /* the first outlasts its window */
    }
    const kt_analysis *analysis = analyse(&program);
    assert_int_equal(analysis->devices.items[0].whole.span_ns, 300 * MS);
    assert_int_equal(analysis->devices.items[0].whole.idle_ns, 0);
    assert_near(analysis->trust.recorded_share, 0.1, 1e-12);
    assert_true(has_note(analysis, "3 windows, which saw 10.0% of the run"));
    end_program(&program);
}

static void options_narrow_the_analysis(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 4; i++) {
        int64_t start_ns = program.now_ns = i * 10 * MS;
        launch(&program, "forward", 2 * MS);
        end_scope(&program, KT_EVENT_HOST_SCOPE, "model [eval]", start_ns - 1);
        launch(&program, "backward", 3 * MS);
    }
    const kt_analysis *analysis = analyse_with(&program, (kt_analysis_options){.within = "model [*"});
    assert_int_equal(analysis->devices.items[0].operations, 4);
    assert_int_equal(analysis->devices.items[0].whole.span_ns, 8 * MS);

    analysis = analyse_with(&program, (kt_analysis_options){.from_ns = 9 * MS, .to_ns = 21 * MS + CALL_NS + 1});
    assert_int_equal(analysis->devices.items[0].operations, 3);
    assert_int_equal(analysis->devices.items[0].whole.busy_ns, 6 * MS);

    analysis = analyse_with(&program, (kt_analysis_options){.filter = "back*"});
    assert_int_equal(analysis->operations.count, 1);
    assert_near(analysis->operations.items[0].share, 0.6, 1e-12);
    assert_int_equal(analysis->devices.items[0].whole.busy_ns, 20 * MS);

    kt_analysis *refused;
    assert_int_equal(kt_analyse(program.trace, &(kt_analysis_options){.within = "absent"}, &refused),
                     KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "\"absent\"");
    assert_int_equal(kt_analyse(program.trace, &(kt_analysis_options){.from_ns = KT_SECOND}, &refused),
                     KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "only 35.0 ms long");
    end_program(&program);
}

static void losses_and_throttling_are_pointed_out(void **state)
{
    (void)state;
    program program = start_program("cuda");
    launch(&program, "work", 10 * MS);
    put(&program, 0, KT_EVENT_INVALID, "reversed", 0, 2, NO_FIELDS);
    put(&program, 0, KT_EVENT_DROPPED, "the buffer was full", 0, 1200, NO_FIELDS);
    put(&program, program.counters, KT_EVENT_CALIBRATION, "", 0, 900, NO_FIELDS);
    put_counter(&program, KT_COUNTER_THROTTLED, 2 * MS, 1, KT_FIELDS(KT_TEXT_FIELD(REASON, "power cap")));
    put_counter(&program, KT_COUNTER_THROTTLED, 6 * MS, 0, NO_FIELDS);
    const kt_analysis *analysis = analyse(&program);
    assert_false(analysis->trust.is_complete);
    assert_int_equal(analysis->trust.valid, 1);
    assert_int_equal(analysis->trust.invalid, 2);
    assert_int_equal(analysis->trust.dropped, 1200);
    assert_int_equal(analysis->trust.clock_error_ns, 900);
    assert_true(has_note(analysis, "1,200 samples were dropped: the buffer was full"));
    assert_true(has_note(analysis, "4.00 ms (power cap)"));
    assert_true(has_note(analysis, "Recorded by simulator"));
    assert_contains(analysis->verdict, "throttled for 4.00 ms");
    end_program(&program);
}

/* Each device gets one kernel in each of two rounds, so its only gap spans the launches on all the others. */
static const kt_breakdown *go_round_devices(program *program, uint32_t count)
{
    uint32_t queues[100];
    for (uint32_t i = 0; i < count; i++) {
        char identity[] = {(char)('!' + i), 0};
        program->device = kt_trace_add_device(
            program->trace, (kt_device){.process = program->process, .identity = identity}, NO_FIELDS);
        queues[i] = add_queue(program, 1);
    }
    for (uint32_t i = 0; i < 2 * count; i++) {
        program->queue = queues[i % count];
        launch(program, "k", US);
    }
    return &analyse(program)->devices.items[0].whole;
}

static void a_thread_with_a_crowd_of_devices_is_followed_only_near_each_launch(void **state)
{
    (void)state;
    program few = start_program("cuda"), many = start_program("cuda");
    assert_int_equal(go_round_devices(&few, 64)->idle_by_cause[KT_CAUSE_LAUNCH], 64 * CALL_NS - US);
    assert_false(has_note(few.analysis, "more than 64 devices"));
    const kt_breakdown *whole = go_round_devices(&many, 100);
    assert_int_equal(whole->idle_by_cause[KT_CAUSE_LAUNCH], 32 * CALL_NS);
    assert_int_equal(whole->idle_by_cause[KT_CAUSE_UNKNOWN], 68 * CALL_NS - US);
    assert_true(has_note(many.analysis, "more than 64 devices"));
    end_program(&few);
    end_program(&many);
}

static void many_short_compilations_on_another_thread_add_up_exactly(void **state)
{
    (void)state;
    program program = start_program("cuda");
    uint32_t compiler = add_thread(&program, 2, "compiler");
    launch(&program, "before", US);
    for (int64_t i = 0; i < 500; i++)
        put(&program, compiler, KT_EVENT_COMPILE_CALL, "compile", MS + i * MS, MS + i * MS + i, NO_FIELDS);
    program.now_ns = KT_SECOND;
    launch(&program, "after", US);
    const kt_breakdown *whole = &analyse(&program)->devices.items[0].whole;
    assert_int_equal(whole->idle_by_cause[KT_CAUSE_COMPILATION], 499 * 500 / 2);
    assert_int_equal(whole->idle_by_cause[KT_CAUSE_HOST], whole->idle_ns - CALL_NS - 499 * 500 / 2);
    end_program(&program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_trace_has_no_findings),
        cmocka_unit_test(overlap_counts_once_and_compute_hides_the_rest),
        cmocka_unit_test(nested_work_counts_once),
        cmocka_unit_test(a_gpu_seen_through_two_apis_counts_once),
        cmocka_unit_test(each_part_of_a_gap_has_its_own_cause),
        cmocka_unit_test(a_thread_with_a_crowd_of_devices_is_followed_only_near_each_launch),
        cmocka_unit_test(many_short_compilations_on_another_thread_add_up_exactly),
        cmocka_unit_test(launches_have_a_delay_and_a_depth),
        cmocka_unit_test(start_up_and_a_one_off_stall_are_listed_apart),
        cmocka_unit_test(irregular_pauses_are_no_work_and_regular_ones_are_host_code),
        cmocka_unit_test(only_recorded_windows_count),
        cmocka_unit_test(options_narrow_the_analysis),
        cmocka_unit_test(losses_and_throttling_are_pointed_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
