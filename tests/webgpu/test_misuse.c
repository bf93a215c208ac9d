/* Scopes that are put together wrongly, on the fake driver. The program's encoder must stay valid through it all. */
#include "scripted.h"

static void a_scope_left_open_is_given_up_when_its_encoder_is_finished(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    begin(encoder, "early return");
    leaf(encoder, "child", 10);
    submit(encoder);
    assert_string_equal(tree_of(finish_frame()), "early return?(child)");
    expect_diagnostic(KT_DIAGNOSTIC_UNENDED_SCOPE, "early return");
    submit_leaf("next", 10);
    assert_string_equal(tree_of(finish_frame()), "next");
}

static void a_scope_left_open_in_a_pass_is_given_up_when_that_ends(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    kt_wgpu_object pass = begin_pass(encoder, "pass", false);
    begin(pass, "forgotten");
    end_pass(pass);
    leaf(encoder, "after", 10);
    submit(encoder);
    assert_string_equal(tree_of(finish_frame()), "pass(forgotten?),after");
    expect_diagnostic(KT_DIAGNOSTIC_UNENDED_SCOPE, "forgotten");
}

static void abandoning_scopes_inside_a_pass_leaves_its_groups_balanced(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    begin(encoder, "outer");
    kt_wgpu_object pass = begin_pass(encoder, "pass", false);
    begin(pass, "inner");
    kt_abandon_scopes(profiler);
    leaf(pass, "recovered", 10);
    begin(pass, "forgotten");
    end_pass(pass);
    leaf(encoder, "after", 10);
    submit(encoder);
    assert_string_equal(tree_of(finish_frame()), "outer?(pass?(inner?)),recovered,forgotten?,after");
}

static void an_encoder_is_not_written_to_while_its_pass_is_open(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    kt_wgpu_object pass = begin_pass(encoder, "pass", false);
    kt_wgpu_end_(gpu, encoder, begin(encoder, "misplaced"));
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "misplaced");
    end_pass(pass);

    kt_scope outer = begin(encoder, "outer");
    pass = begin_pass(encoder, NULL, false);
    kt_wgpu_end_(gpu, pass, outer);
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "outer");
    end_pass(pass);
    submit(encoder);
    assert_string_equal(tree_of(finish_frame()), "pass(misplaced?),outer?");
}

static void a_pass_that_kerntime_did_not_begin_holds_no_scopes(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    kt_wgpu_object pass = {KT_WGPU_COMPUTE_PASS, fake_driver.begin_pass(encoder.handle, 0, NULL, NULL, 0)};
    leaf(pass, "unknown", 10);
    end_pass(pass);
    submit(encoder);
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "kt_wgpu_begin_compute_pass");
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 1);
}

static void a_pass_that_kerntime_did_not_end_keeps_its_time(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    for (int i = 0; i < 2; i++) {
        kt_wgpu_object pass = begin_pass(encoder, "pass", false);
        fake_webgpu_work(pass, 50);
        fake_driver.end_pass(pass);
        fake_driver.release(pass);
    }
    submit(encoder);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "pass,pass");
    assert_int_equal(gpu_ns(frame->first_scope), 50);
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "kt_wgpu_end_compute_pass");
}

static void too_many_open_passes_lose_only_the_scopes_inside_them(void **state)
{
    (void)state;
    enum {
        COUNT = 300
    };
    kt_wgpu_object encoders[COUNT];
    kt_wgpu_object passes[COUNT];
    for (int i = 0; i < COUNT; i++) {
        encoders[i] = new_encoder();
        passes[i] = begin_pass(encoders[i], "pass", false);
    }
    for (int i = 0; i < COUNT; i++) {
        leaf(passes[i], "inner", 10);
        end_pass(passes[i]);
        submit(encoders[i]);
    }
    for (const kt_scope_result *scope = finish_frame()->first_scope; scope; scope = scope->next_sibling)
        assert_int_equal(gpu_ns(scope), 10);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID) + kt_get_tally(profiler, KT_TALLY_DROPPED), 2 * COUNT);
}

static void stale_and_null_handles_are_ignored(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    kt_wgpu_object other = new_encoder();
    kt_scope scope = begin(encoder, "scope");
    kt_wgpu_end_(gpu, other, scope);
    expect_diagnostic(KT_DIAGNOSTIC_UNMATCHED_END, "none open");
    kt_wgpu_end_(gpu, encoder, scope);

    void *commands = kt_wgpu_finish_(gpu, encoder.handle, NULL);
    assert_null(begin(encoder, "too late").recorder);
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "finished");
    assert_null(begin((kt_wgpu_object){KT_WGPU_ENCODER, NULL}, "nowhere").recorder);
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "null");
    assert_null(kt_wgpu_begin_(NULL, other, "no device").recorder);
    kt_wgpu_resolve_(NULL);
    kt_wgpu_destroy_(NULL);

    submit_all(1, &commands);
    fake_driver.release(encoder);
    fake_driver.release(other);
    assert_string_equal(tree_of(finish_frame()), "scope");
}

static void markers_follow_their_switch_and_are_utf8(void **state)
{
    (void)state;
    kt_wgpu_object encoder = new_encoder();
    kt_scope marked = begin(encoder, "caf\xc3\xa9 \xff");
    kt_enable_markers(profiler, false);
    kt_scope unmarked = begin(encoder, "unmarked");
    kt_enable_markers(profiler, true);
    kt_wgpu_end_(gpu, encoder, unmarked);
    kt_enable_markers(profiler, false);
    kt_wgpu_end_(gpu, encoder, marked);
    submit(encoder);
    assert_int_equal(fake.group_count, 1);
}

static void a_pass_with_its_own_timestamps_is_timed_from_outside_if_possible(void **state)
{
    (void)state;
    for (unsigned in_encoders = 0; in_encoders <= KT_WGPU_IN_ENCODERS; in_encoders += KT_WGPU_IN_ENCODERS) {
        restart(
            (kt_wgpu_device_desc){.capabilities = KT_WGPU_AT_PASS_BOUNDARIES | in_encoders, .timestamp_period_ns = 1});
        kt_wgpu_object encoder = new_encoder();
        kt_wgpu_object pass = begin_pass(encoder, "pass", true);
        fake_webgpu_work(pass, 50);
        end_pass(pass);
        submit(encoder);
        const kt_scope_result *scope = finish_frame()->first_scope;
        if (in_encoders)
            assert_int_equal(gpu_ns(scope), 50);
        else
            assert_contains(scope->reason, "timestampWrites");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(a_scope_left_open_is_given_up_when_its_encoder_is_finished),
        SCRIPTED(a_scope_left_open_in_a_pass_is_given_up_when_that_ends),
        SCRIPTED(abandoning_scopes_inside_a_pass_leaves_its_groups_balanced),
        SCRIPTED(an_encoder_is_not_written_to_while_its_pass_is_open),
        SCRIPTED(a_pass_that_kerntime_did_not_begin_holds_no_scopes),
        SCRIPTED(a_pass_that_kerntime_did_not_end_keeps_its_time),
        SCRIPTED(too_many_open_passes_lose_only_the_scopes_inside_them),
        SCRIPTED(stale_and_null_handles_are_ignored),
        SCRIPTED(markers_follow_their_switch_and_are_utf8),
        SCRIPTED(a_pass_with_its_own_timestamps_is_timed_from_outside_if_possible),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
