#include "support/conformance.h"

#include "base/os/file.h"
#include "base/os/format.h"
#include "base/os/process.h"
#include "support/inspect.h"
#include "support/test.h"

#include <kerntime/metrics.h>
#include <stdlib.h>

static const rig *api;
static kt_profiler *profiler;
static caught diagnostics;
static unsigned errors_before;

static int set_up(void **state)
{
    (void)state;
    diagnostics = (caught){0};
    errors_before = api->error_count ? api->error_count() : 0;
    kt_remove_file(test_path("conformance.ktrace")); /* a later profiler of one run would add to it */
    assert_ok(kt_profiler_create(
        &KT_DESC(kt_profiler_desc, .output = test_path("conformance.ktrace"), .log = catch_into(&diagnostics)),
        &profiler));
    assert_ok(api->attach(profiler));
    return 0;
}

static void shut_down(void)
{
    if (!profiler)
        return;
    api->wait();
    api->detach();
    kt_profiler_destroy(profiler);
    profiler = NULL;
}

static int tear_down(void **state)
{
    (void)state;
    shut_down();
    if (diagnostics.count)
        print_error("a diagnostic that the test did not expect: %s\n", diagnostics.message);
    return diagnostics.count || (api->error_count && api->error_count() != errors_before) ? -1 : 0;
}

static void expect_diagnostic(kt_diagnostic id, const char *part)
{
    assert_int_equal(diagnostics.count, 1);
    assert_int_equal(diagnostics.id, id);
    assert_contains(diagnostics.message, part);
    diagnostics.count = 0;
}

static void leaf(unsigned lane, const char *label, unsigned amount)
{
    kt_scope scope = api->begin(lane, label);
    api->work(lane, amount);
    api->end(lane, scope);
}

static void submit_leaf(const char *label, unsigned amount)
{
    api->start(0);
    leaf(0, label, amount);
    api->submit(0);
}

/* Some drivers deliver results a moment after the work has finished. */
static const kt_frame *next_frame(void)
{
    const kt_frame *frame = NULL;
    for (int64_t deadline_ns = kt_now_ns() + 20 * KT_SECOND; kt_now_ns() < deadline_ns; kt_sleep_ns(KT_MILLISECOND)) {
        api->wait();
        if (kt_poll_frame(profiler, &frame) == KT_OK)
            break;
    }
    assert_non_null(frame);
    return frame;
}

static const kt_frame *finish_frame(void)
{
    assert_ok(kt_end_frame(profiler));
    return next_frame();
}

static kt_trace *final_trace(void)
{
    shut_down();
    kt_trace *trace;
    assert_ok(kt_trace_open(test_path("conformance.ktrace"), &trace));
    return trace;
}

/* Other programs on the device can only lengthen a time, so the shortest of each is compared. If they lengthen every
 * one, the large scope grows until it outweighs them. */
static void scopes_nest_and_more_work_takes_longer(void **state)
{
    (void)state;
    int64_t small_ns = INT64_MAX;
    int64_t large_ns = INT64_MAX;
    for (uint64_t round = 0; round < 5 || large_ns <= 2 * small_ns; round++) {
        assert_in_range(round, 0, 99);
        if (round % 20 == 0)
            large_ns = INT64_MAX;
        api->start(0);
        kt_scope outer = api->begin(0, "outer");
        leaf(0, "small", 100);
        leaf(0, "large", 2000U << round / 20);
        api->end(0, outer);
        api->submit(0);
        const kt_frame *frame = finish_frame();
        assert_string_equal(tree_of(frame), "outer(small,large)");
        assert_int_equal(frame->number, round);
        const kt_scope_result *small = scope_named(frame, "small");
        const kt_scope_result *large = scope_named(frame, "large");
        /* A scope whose ends arrive apart may see the clock recalibrated between them. */
        assert_true(small->start_ns >= frame->first_scope->start_ns - frame->clock_error_ns);
        assert_true(large->end_ns <= frame->first_scope->end_ns + frame->clock_error_ns);
        assert_true(gpu_ns(frame->first_scope) >= gpu_ns(large) && gpu_ns(large) > 0);
        assert_ptr_equal(large->parent, frame->first_scope);
        assert_int_equal(large->thread_id, kt_thread_id());
        small_ns = KT_MIN(small_ns, gpu_ns(small));
        large_ns = KT_MIN(large_ns, gpu_ns(large));
    }
}

static void times_lie_between_submit_and_completion(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++) {
        api->start(0);
        int64_t before_ns = kt_now_ns();
        leaf(0, "work", 100);
        if (!api->runs_as_recorded)
            before_ns = kt_now_ns();
        api->submit(0);
        const kt_frame *frame = finish_frame();
        int64_t after_ns = kt_now_ns();
        assert_string_equal(tree_of(frame), "work");
        assert_in_range(frame->first_scope->start_ns, before_ns - frame->clock_error_ns,
                        after_ns + frame->clock_error_ns);
        assert_true(frame->first_scope->end_ns <= after_ns + frame->clock_error_ns);
    }
}

static void a_limit_of_one_keeps_the_oldest_frame(void **state)
{
    (void)state;
    assert_int_equal(kt_set_max_pending_frames(profiler, 0), KT_ERROR_ARGUMENT);
    assert_ok(kt_set_max_pending_frames(profiler, 1));
    submit_leaf("first", 1);
    assert_ok(kt_end_frame(profiler));
    submit_leaf("second", 1);
    assert_string_equal(tree_of(finish_frame()), "first");
    const kt_frame *frame;
    assert_int_equal(kt_poll_frame(profiler, &frame), KT_NOT_READY);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED_FRAMES), 1);

    submit_leaf("third", 1);
    frame = finish_frame();
    assert_string_equal(tree_of(frame), "third");
    assert_int_equal(frame->number, 2);
    kt_trace *trace = final_trace();
    assert_int_equal(count_events(trace, KT_EVENT_GPU_SCOPE, "second"), 1);
    kt_trace_destroy(trace);
}

static void an_open_scope_stops_the_frame_and_loses_nothing(void **state)
{
    (void)state;
    api->start(0);
    leaf(0, "before", 1);
    kt_scope open = api->begin(0, "left open");
    api->work(0, 1);
    for (int try = 0; try < 2; try++) {
        assert_int_equal(kt_end_frame(profiler), KT_ERROR_OPEN_SCOPE);
        assert_contains(kt_last_error(), "left open");
    }
    api->end(0, open);
    api->submit(0);
    assert_string_equal(tree_of(finish_frame()), "before,left open");
}

static void switches_may_change_inside_a_scope(void **state)
{
    (void)state;
    api->start(0);
    kt_scope timed = api->begin(0, "timed");
    api->work(0, 1);
    kt_enable_timer(profiler, false);
    kt_enable_markers(profiler, false);
    kt_scope untimed = api->begin(0, "untimed");
    kt_enable_timer(profiler, true);
    kt_enable_markers(profiler, true);
    leaf(0, "child", 1);
    api->end(0, untimed);
    kt_enable_timer(profiler, false);
    kt_enable_markers(profiler, false);
    api->end(0, timed);
    api->submit(0);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "timed(untimed?(child))");
    assert_int_equal(scope_named(frame, "untimed")->timing, KT_TIMING_OFF);
    assert_true(scope_named(frame, "untimed")->start_ns == KT_ABSENT);
}

static void a_parent_may_be_chosen(void **state)
{
    (void)state;
    api->start(0);
    kt_scope outer = api->begin(0, "outer");
    kt_scope inner = api->begin(0, "inner");
    const kt_scope parents[] = {outer, {0}};
    for (size_t i = 0; i < KT_COUNT(parents); i++) {
        kt_scope scope = api->begin_in(0, parents[i], i ? "root" : "sibling");
        api->work(0, 1);
        api->end(0, scope);
    }
    api->end(0, inner);
    api->end(0, outer);
    api->submit(0);
    assert_string_equal(tree_of(finish_frame()), "outer(inner,sibling),root");
}

static void interleaved_lanes_keep_separate_trees(void **state)
{
    (void)state;
    api->start(0);
    api->start(1);
    kt_scope left = api->begin(0, "left");
    kt_scope right = api->begin(1, "right");
    leaf(0, "a", 1);
    leaf(1, "b", 1);
    api->end(0, left);
    api->end(1, right);
    api->submit(0);
    api->submit(1);
    assert_string_equal(tree_of(finish_frame()), "left(a),right(b)");
}

static void *record_a_thousand(void *lane_number)
{
    unsigned lane = *(const unsigned *)lane_number;
    for (int i = 0; i < 1000; i++) {
        char label[32];
        kt_format(label, sizeof label, "%u.%d", lane, i);
        leaf(lane, label, 1);
    }
    return NULL;
}

static void two_threads_record_at_once(void **state)
{
    (void)state;
    unsigned lanes[RIG_LANES] = {0, 1};
    pthread_t threads[RIG_LANES];
    for (unsigned lane = 0; lane < RIG_LANES; lane++)
        api->start(lane);
    for (unsigned lane = 0; lane < RIG_LANES; lane++)
        assert_int_equal(pthread_create(&threads[lane], NULL, record_a_thousand, &lanes[lane]), 0);
    for (unsigned lane = 0; lane < RIG_LANES; lane++) {
        pthread_join(threads[lane], NULL);
        api->submit(lane);
    }
    long next[RIG_LANES] = {0};
    for (const kt_scope_result *scope = finish_frame()->first_scope; scope; scope = scope->next_sibling) {
        assert_int_equal(scope->timing, KT_TIMING_VALID);
        assert_int_equal(scope->process_id, kt_process_id());
        assert_int_not_equal(scope->thread_id, kt_thread_id());
        assert_int_equal(strtol(scope->label + 2, NULL, 10), next[scope->label[0] == '1']++);
    }
    assert_int_equal(next[0], 1000);
    assert_int_equal(next[1], 1000);
}

static void ten_thousand_scopes_are_all_timed(void **state)
{
    (void)state;
    api->start(0);
    for (int i = 0; i < 10000; i++)
        leaf(0, "one of many", 1);
    api->submit(0);
    const kt_frame *frame = finish_frame();
    assert_int_equal(frame->scope_count, 10000);
    assert_int_equal(frame->omitted_count, 0);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 10000);
}

static void unmatched_ends_give_one_diagnostic_each(void **state)
{
    (void)state;
    api->start(0);
    kt_scope twice = api->begin(0, "twice");
    api->work(0, 1);
    api->end(0, twice);
    api->end(0, twice);
    api->end(0, (kt_scope){0});
    api->submit(0);
    assert_string_equal(tree_of(finish_frame()), "twice");
    expect_diagnostic(KT_DIAGNOSTIC_UNMATCHED_END, "twice");

    api->start(0);
    kt_scope outer = api->begin(0, "outer");
    api->work(0, 1);
    api->begin(0, "forgotten");
    api->end(0, outer);
    api->submit(0);
    assert_string_equal(tree_of(finish_frame()), "outer(forgotten?)");
    expect_diagnostic(KT_DIAGNOSTIC_UNENDED_SCOPE, "forgotten");

    submit_leaf("next", 1);
    assert_string_equal(tree_of(finish_frame()), "next");
}

static void any_label_is_taken(void **state)
{
    (void)state;
    static char huge[100000];
    memset(huge, 'x', sizeof huge - 1);
    api->start(0);
    leaf(0, huge, 1);
    leaf(0, "\xff\xfe not UTF-8 \"\n", 1);
    leaf(0, "", 1);
    leaf(0, NULL, 1);
    api->submit(0);
    const kt_frame *frame = finish_frame();
    assert_int_equal(frame->scope_count, 4);
    assert_int_equal(strlen(frame->first_scope->label), KT_LABEL_LIMIT);
    assert_string_equal(frame->first_scope->next_sibling->label, "\xff\xfe not UTF-8 \"\n");
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 4);
}

static void work_reaches_frames_profiles_and_the_trace(void **state)
{
    (void)state;
    api->start(0);
    kt_scope outer = api->begin(0, "outer");
    kt_scope blur = api->begin(0, "blur");
    kt_scope_set_work(blur, &(kt_work){.groups = {240, 135, 1}, .bytes_read = 3000, .bytes_written = 1000});
    kt_scope_set_metadata(blur, "radius", "5");
    api->work(0, 200);
    api->end(0, blur);
    api->end(0, outer);
    api->submit(0);
    const kt_scope_result *result = scope_named(finish_frame(), "blur");
    int64_t ns = gpu_ns(result);
    assert_int_equal(result->work.groups[1], 135);

    kt_profiles *profiles;
    assert_ok(kt_get_profiles(profiler, &profiles));
    assert_int_equal(profiles->count, 2);
    assert_near(profiles->items[0]->gigabytes_per_second, 4000.0 / (double)ns, 1e-9);
    kt_profiles_destroy(profiles);

    kt_trace *trace = final_trace();
    const kt_event *event = event_named(trace, KT_EVENT_GPU_SCOPE, "blur");
    assert_int_equal(kt_event_duration_ns(event), ns);
    assert_string_equal(kt_detail_text(&trace->tables, event->detail, KT_KEY_PARENT), "outer");
    assert_int_equal(kt_detail_integer(&trace->tables, event->detail, KT_KEY_BYTES_READ), 3000);
    kt_stack_node node = kt_stack_node_at(&trace->tables, kt_event_stack(trace, event));
    assert_contains(kt_stack_frame_at(&trace->tables, node.frame).file, "tests/"); /* the rig's begin call */
    assert_true(kt_stack_frame_at(&trace->tables, node.frame).line > 0);
    assert_non_null(kt_launch_of(trace, event));
    assert_string_equal(trace->devices.items[kt_event_track(trace, event)->device].api, api->api);
    assert_true(count_events(trace, KT_EVENT_CALIBRATION, NULL) > 0);
    kt_trace_destroy(trace);
}

static void a_program_with_no_frames_gets_a_whole_trace(void **state)
{
    (void)state;
    for (int i = 1; i <= 100; i++) {
        submit_leaf("unpolled", 1);
        if (i % 10 == 0)
            api->wait();
    }
    kt_trace *trace = final_trace();
    assert_int_equal(count_events(trace, KT_EVENT_GPU_SCOPE, "unpolled"), 100);
    assert_int_equal(count_events(trace, KT_EVENT_RECORDING, "unpolled"), 100);
    assert_int_equal(sum_marks(trace, KT_EVENT_DROPPED) + sum_marks(trace, KT_EVENT_INVALID), 0);
    assert_int_equal(sum_marks(trace, KT_EVENT_NOTE), 0);
    kt_trace_destroy(trace);
}

static void destroying_with_frames_in_flight_accounts_for_them(void **state)
{
    (void)state;
    for (int i = 0; i < 3; i++) {
        submit_leaf("in flight", 500);
        assert_ok(kt_end_frame(profiler));
    }
    api->detach();
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID) + kt_get_tally(profiler, KT_TALLY_DROPPED), 3);
    kt_profiler_destroy(profiler);
    profiler = NULL;
    api->wait();
}

#define CONFORMS(test) ((struct CMUnitTest)cmocka_unit_test_setup_teardown(test, set_up, tear_down))

int run_conformance(const rig *rig)
{
    api = rig;
    struct CMUnitTest tests[16] = {
        CONFORMS(scopes_nest_and_more_work_takes_longer),
        CONFORMS(times_lie_between_submit_and_completion),
        CONFORMS(a_limit_of_one_keeps_the_oldest_frame),
        CONFORMS(an_open_scope_stops_the_frame_and_loses_nothing),
        CONFORMS(switches_may_change_inside_a_scope),
        CONFORMS(a_parent_may_be_chosen),
        CONFORMS(ten_thousand_scopes_are_all_timed),
        CONFORMS(unmatched_ends_give_one_diagnostic_each),
        CONFORMS(any_label_is_taken),
        CONFORMS(work_reaches_frames_profiles_and_the_trace),
        CONFORMS(a_program_with_no_frames_gets_a_whole_trace),
        CONFORMS(destroying_with_frames_in_flight_accounts_for_them),
    };
    size_t count = 0;
    while (tests[count].name)
        count++;
    if (rig->lane_count >= RIG_LANES)
        tests[count++] = CONFORMS(interleaved_lanes_keep_separate_trees);
    if (rig->lane_count >= RIG_LANES && rig->has_threads)
        tests[count++] = CONFORMS(two_threads_record_at_once);
    return _cmocka_run_group_tests(rig->api, tests, count, NULL, NULL) ? 1 : 0;
}
