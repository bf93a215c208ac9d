/* From queries to times, on the fake driver: resolving, mapping, and all that can go wrong on the way. */
#include "scripted.h"

static uint64_t spoil_three_scopes(uint64_t ticks, uint64_t number)
{
    switch (number) {
    case 3:
        return ticks - 2000; /* an end before its begin */
    case 5:                  /* an end of zero */
    case 6:                  /* and both, as Metal gives for an empty pass */
    case 7:
        return 0;
    default:
        return ticks;
    }
}

static void reversed_and_zero_timestamps_are_invalid_and_counted(void **state)
{
    (void)state;
    fake.tamper = spoil_three_scopes;
    kt_wgpu_object encoder = new_encoder();
    for (int i = 0; i < 3; i++)
        leaf(encoder, "work", 1000);
    end_pass(begin_pass(encoder, "work", false));
    leaf(encoder, "work", 3000);
    submit(encoder);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "work,work?,work?,work?,work");
    assert_int_equal(gpu_ns(frame->first_scope), 1000);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_INVALID), 3);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 2);

    kt_trace *trace;
    assert_ok(kt_take_snapshot(profiler, &trace));
    assert_in_range(trace->end_ns - trace->start_ns, 6000, 10000);
    kt_trace_destroy(trace);
}

static void any_period_gives_the_same_durations(void **state)
{
    (void)state;
    static const double periods[] = {1, 52.0833, 83.333};
    for (size_t i = 0; i < KT_COUNT(periods); i++) {
        restart((kt_wgpu_device_desc){.capabilities = ALL_CAPABILITIES, .timestamp_period_ns = periods[i]});
        submit_leaf("work", 5 * KT_MILLISECOND);
        assert_near(gpu_ns(finish_frame()->first_scope), 5 * KT_MILLISECOND, periods[i] + 1);
    }
}

static void an_unknown_period_is_not_guessed_and_a_negative_one_is_refused(void **state)
{
    (void)state;
    restart((kt_wgpu_device_desc){.capabilities = ALL_CAPABILITIES});
    expect_diagnostic(KT_DIAGNOSTIC_UNSUPPORTED, "period is unknown");
    submit_leaf("work", 1000);
    const kt_scope_result *scope = finish_frame()->first_scope;
    assert_int_equal(scope->timing, KT_TIMING_UNSUPPORTED);
    assert_contains(scope->reason, "period_ns");

    stop_scripted(NULL);
    assert_int_equal(try_start((kt_wgpu_device_desc){.timestamp_period_ns = -1}), KT_ERROR_ARGUMENT);
    assert_null(gpu);
}

static void every_resolve_of_a_frame_keeps_its_own_values(void **state)
{
    (void)state;
    static const int counts[] = {1, 3, 17, 33, 300};
    for (int is_manual = 0; is_manual < 2; is_manual++) {
        restart((kt_wgpu_device_desc){
            .capabilities = ALL_CAPABILITIES, .timestamp_period_ns = 1, .resolves_manually = is_manual});
        int64_t ns = 0;
        for (size_t i = 0; i < KT_COUNT(counts); i++) {
            kt_wgpu_object encoder = new_encoder();
            for (int scope = 0; scope < counts[i]; scope++)
                leaf(encoder, "work", ++ns);
            submit(encoder);
            if (i != 2)
                kt_wgpu_resolve_(gpu);
        }
        int64_t expected_ns = 0;
        for (const kt_scope_result *scope = finish_frame()->first_scope; scope; scope = scope->next_sibling)
            assert_int_equal(gpu_ns(scope), ++expected_ns);
        assert_int_equal(expected_ns, ns);
        assert_int_equal(fake.submit_count, is_manual ? 9 : 5);
    }
}

static void a_hundred_command_buffers_may_share_a_submit(void **state)
{
    (void)state;
    void *commands[100];
    for (size_t i = KT_COUNT(commands); i-- > 0;) {
        kt_wgpu_object encoder = new_encoder();
        leaf(encoder, "work", (int64_t)i + 1);
        commands[i] = finish(encoder);
    }
    submit_all(KT_COUNT(commands), commands);
    int64_t expected_ns = 0;
    for (const kt_scope_result *scope = finish_frame()->first_scope; scope; scope = scope->next_sibling)
        assert_int_equal(gpu_ns(scope), ++expected_ns);
    assert_int_equal(expected_ns, KT_COUNT(commands));
}

static void unresolved_scopes_stop_the_frame_and_lose_nothing(void **state)
{
    (void)state;
    restart(
        (kt_wgpu_device_desc){.capabilities = ALL_CAPABILITIES, .timestamp_period_ns = 1, .resolves_manually = true});
    kt_wgpu_object encoder = new_encoder();
    leaf(encoder, "a", 10);
    leaf(encoder, "b", 10);
    assert_int_equal(kt_end_frame(profiler), KT_ERROR_UNRESOLVED);
    assert_contains(kt_last_error(), "2 unresolved scopes: pass the encoder to kt_wgpu_finish");
    submit(encoder);
    submit_leaf("c", 10);
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_int_equal(kt_end_frame(profiler), KT_ERROR_UNRESOLVED);
        assert_contains(kt_last_error(), "3 unresolved scopes: call kt_wgpu_resolve");
    }
    kt_wgpu_resolve_(gpu);
    assert_string_equal(tree_of(finish_frame()), "a,b,c");

    submit_leaf("never resolved", 10);
    kt_wgpu_destroy_(gpu);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 1);
}

static void an_encoder_may_be_recorded_a_frame_ahead(void **state)
{
    (void)state;
    kt_wgpu_object ahead = new_encoder();
    leaf(ahead, "later", 10);
    submit_leaf("now", 10);
    assert_string_equal(tree_of(finish_frame()), "now");
    submit(ahead);
    assert_string_equal(tree_of(finish_frame()), "later");
}

static void dropped_encoders_are_never_resolved_and_do_not_pile_up(void **state)
{
    (void)state;
    enum {
        FRAMES = 3000
    };
    for (int number = 0; number < FRAMES; number++) {
        kt_wgpu_object encoder = new_encoder();
        leaf(encoder, "dropped", 1);
        if (number % 2)
            fake_driver.release(encoder);
        else
            fake_driver.release((kt_wgpu_object){KT_WGPU_COMMAND_BUFFER, finish(encoder)});
        submit_leaf("kept", 16 * KT_MILLISECOND);
        assert_string_equal(tree_of(finish_frame()), "kept");
        assert_true(fake.live_objects < 1000);
    }
    expect_diagnostic(KT_DIAGNOSTIC_DROPPED, "never went through");
    kt_wgpu_destroy_(gpu);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), FRAMES);
}

static void an_encoder_that_was_given_up_on_cannot_spoil_others(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    leaf(encoder, "late", 777);
    void *late = finish(encoder);
    while (!diagnostics.count) {
        submit_leaf("filler", 16 * KT_MILLISECOND);
        finish_frame();
    }
    void *commands[] = {NULL, NULL, NULL, late};
    for (int i = 0; i < 3; i++) {
        encoder = new_encoder();
        leaf(encoder, "prompt", 10);
        commands[i] = finish(encoder);
    }
    submit_all(KT_COUNT(commands), commands);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "prompt,prompt,prompt");
    for (const kt_scope_result *scope = frame->first_scope; scope; scope = scope->next_sibling)
        assert_int_equal(gpu_ns(scope), 10);
}

static void a_discarded_encoder_leaves_no_trace(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    begin(encoder, "open");
    kt_wgpu_forget_(gpu, encoder.handle);
    fake_driver.release(encoder);
    assert_int_equal(finish_frame()->scope_count, 0);
    kt_wgpu_destroy_(gpu);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED) + diagnostics.count, 0);
}

static void a_stall_drops_newer_frames_and_destroying_in_it_is_safe(void **state)
{
    (void)state;
    const kt_frame *frame;
    fake.is_stalled = true;
    for (int number = 0; number < 100; number++) {
        submit_leaf("stalled", 10);
        assert_ok(kt_end_frame(profiler));
        assert_int_equal(kt_poll_frame(profiler, &frame), KT_NOT_READY);
    }
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED_FRAMES), 97);
    kt_wgpu_destroy_(gpu);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 100);
}

static void lowering_the_limit_keeps_the_oldest_frames(void **state)
{
    (void)state;
    fake.is_stalled = true;
    for (int number = 0; number < 3; number++) {
        submit_leaf("work", 10 + number);
        assert_ok(kt_end_frame(profiler));
    }
    assert_ok(kt_set_max_pending_frames(profiler, 1));
    fake.is_stalled = false;
    const kt_frame *frame;
    assert_ok(kt_poll_frame(profiler, &frame));
    assert_int_equal(gpu_ns(frame->first_scope), 10);
    assert_int_equal(kt_poll_frame(profiler, &frame), KT_NOT_READY);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED_FRAMES), 2);
}

static void expect_loss(const char *tree, kt_timing timing)
{
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), tree);
    assert_int_equal(frame->first_scope->timing, timing);
    submit_leaf("next", 42);
    assert_int_equal(gpu_ns(finish_frame()->first_scope), 42);
}

static void a_failed_map_does_not_block_later_frames(void **state)
{
    (void)state;
    fake.failing_maps = 1;
    submit_leaf("unmapped", 10);
    expect_loss("unmapped?", KT_TIMING_DROPPED);
    expect_diagnostic(KT_DIAGNOSTIC_DRIVER, "could not be read back");
}

static void a_refused_submit_does_not_repeat_earlier_times(void **state)
{
    (void)state;
    submit_leaf("earlier", 10);
    finish_frame();
    fake.refuses_submits = true;
    submit_leaf("refused", 10);
    fake.refuses_submits = false;
    expect_loss("refused?", KT_TIMING_INVALID);
}

static void a_device_that_is_out_of_memory_loses_only_times(void **state)
{
    (void)state;
    for (int has_query_set = 0; has_query_set < 2; has_query_set++) {
        start_scripted(NULL);
        kt_wgpu_object encoder = new_encoder();
        fake.is_out_of_memory = !has_query_set;
        leaf(encoder, "starved", 10);
        fake.is_out_of_memory = true;
        submit(encoder);
        fake.is_out_of_memory = false;
        assert_int_equal(fake.submit_count, 1);
        expect_loss("starved?", KT_TIMING_DROPPED);
    }
}

static void submit_from_a_callback(void)
{
    submit_leaf("inner", 10);
}

static void the_programs_callbacks_may_submit(void **state)
{
    (void)state;
    fake.on_poll = submit_from_a_callback;
    submit_leaf("outer", 10);
    assert_string_equal(tree_of(finish_frame()), "outer,inner");
}

static void query_sets_grow_and_are_reused(void **state)
{
    (void)state;
    long early_objects = 0;
    for (int number = 0; number < 5; number++) {
        kt_wgpu_object encoder = new_encoder();
        for (int i = 0; i < 10000; i++)
            leaf(encoder, "work", 1);
        submit(encoder);
        assert_int_equal(finish_frame()->scope_count, 10000);
        early_objects = number ? early_objects : fake.live_objects;
    }
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 50000);
    assert_in_range(fake.query_set_count, 20000 / 4096, 100);
    assert_int_equal(fake.live_objects, early_objects);
}

static void use_everything(void)
{
    for (int number = 0; number < 2; number++) {
        kt_wgpu_object encoder = new_encoder();
        kt_scope outer = begin(encoder, "outer");
        kt_wgpu_object pass = begin_pass(encoder, "pass", false);
        for (int i = 0; i < 140; i++)
            leaf(pass, "leaf", 100);
        end_pass(pass);
        kt_wgpu_end_(gpu, encoder, outer);
        submit(encoder);
        kt_wgpu_resolve_(gpu);
        kt_end_frame(profiler);
        for (const kt_frame *frame; kt_poll_frame(profiler, &frame) == KT_OK;) {
            for (const kt_scope_result *scope = frame->first_scope; scope; scope = scope->first_child)
                assert_true(scope->timing || gpu_ns(scope) == (strcmp(scope->label, "leaf") ? 14000 : 100));
        }
    }
    assert_true(fake.now_ns > 1000 * KT_SECOND + 28000); /* the program's own work went through */
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    stop_scripted(NULL);
    for (int variant = 0; variant < 4; variant++) {
        long call = 0;
        do {
            supply = (scarcity){.failing_call = ++call, .keeps_failing = variant & 1};
            kt_status status = try_start((kt_wgpu_device_desc){
                .capabilities = ALL_CAPABILITIES, .timestamp_period_ns = 1, .resolves_manually = variant & 2});
            if (status == KT_OK)
                use_everything();
            else
                assert_int_equal(status, KT_ERROR_MEMORY);
            stop_scripted(NULL);
        } while (supply.calls >= call);
        assert_true(call > 50);
    }
    supply = (scarcity){0};
}

static uint64_t make_the_fourth_scope_start_long_ago(uint64_t ticks, uint64_t number)
{
    return number == 6 ? ticks - KT_SECOND : ticks;
}

static void a_stray_timestamp_does_not_move_its_neighbours(void **state)
{
    (void)state;
    fake.tamper = make_the_fourth_scope_start_long_ago;
    submit_leaf("first", 1000);
    finish_frame();
    kt_wgpu_object encoder = new_encoder();
    for (int i = 0; i < 3; i++)
        leaf(encoder, "work", 1000);
    int64_t submit_ns = fake.now_ns;
    submit(encoder);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "work,work,work?");
    assert_in_range(frame->first_scope->start_ns, submit_ns, fake.now_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(reversed_and_zero_timestamps_are_invalid_and_counted),
        SCRIPTED(any_period_gives_the_same_durations),
        SCRIPTED(an_unknown_period_is_not_guessed_and_a_negative_one_is_refused),
        SCRIPTED(every_resolve_of_a_frame_keeps_its_own_values),
        SCRIPTED(a_hundred_command_buffers_may_share_a_submit),
        SCRIPTED(unresolved_scopes_stop_the_frame_and_lose_nothing),
        SCRIPTED(an_encoder_may_be_recorded_a_frame_ahead),
        SCRIPTED(dropped_encoders_are_never_resolved_and_do_not_pile_up),
        SCRIPTED(an_encoder_that_was_given_up_on_cannot_spoil_others),
        SCRIPTED(a_discarded_encoder_leaves_no_trace),
        SCRIPTED(a_stall_drops_newer_frames_and_destroying_in_it_is_safe),
        SCRIPTED(lowering_the_limit_keeps_the_oldest_frames),
        SCRIPTED(a_failed_map_does_not_block_later_frames),
        SCRIPTED(a_refused_submit_does_not_repeat_earlier_times),
        SCRIPTED(a_device_that_is_out_of_memory_loses_only_times),
        SCRIPTED(the_programs_callbacks_may_submit),
        SCRIPTED(query_sets_grow_and_are_reused),
        SCRIPTED(every_allocation_may_fail),
        SCRIPTED(a_stray_timestamp_does_not_move_its_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
