/* The OpenGL back end on a fake driver: exact times, odd timers, the program's state, and bad input. */
#include "core/profiler.h"
#include "opengl/fake_opengl.h"
#include "support/failing_allocator.h"
#include "support/inspect.h"
#include "support/test.h"

#define DISJOINT_TIMER "GL_EXT_disjoint_timer_query"

static kt_profiler *profiler;
static kt_gl *gpu;
static caught diagnostics;

static kt_status create(kt_allocator allocator)
{
    kt_gl_desc desc = fake_desc();
    diagnostics = (caught){0};
    gpu = NULL;
    KT_TRY(kt_profiler_create_with(&KT_DESC(kt_profiler_desc, .allocator = allocator, .log = catch_into(&diagnostics)),
                                   (kt_profiler_options){.time = {fake_now_ns, NULL}}, &profiler));
    return kt_gl_create(profiler, &desc, &gpu);
}

static void start(void)
{
    assert_ok(create((kt_allocator){0}));
}

/* In no test may kerntime raise a GL error or wait. */
static void stop(void)
{
    kt_profiler_destroy(profiler);
    profiler = NULL;
    assert_int_equal(fake.errors, 0);
    assert_int_equal(fake.waits, 0);
    assert_int_equal(diagnostics.count, 0);
    if (fake.is_current && !fake.is_lost)
        assert_int_equal(fake.live_queries + fake.group_depth, 0);
}

static void leaf(const char *label, int64_t ns)
{
    kt_scope scope = kt_gl_begin(gpu, label);
    fake.now_ns += ns;
    kt_gl_end(gpu, scope);
}

static const kt_frame *finish_frame(void)
{
    const kt_frame *frame;
    assert_ok(kt_end_frame(profiler));
    assert_ok(kt_poll_frame(profiler, &frame));
    return frame;
}

static void each_kind_of_context_gives_exact_times(void **state)
{
    (void)state;
    const char *const contexts[][2] = {
        {"2.1", "GL_one GL_ARB_timer_query"}, {"3.2", "GL_ARB_timer_query"},     {"3.3.0 Vendor 1.2", ""}, {"4.6", ""},
        {"OpenGL ES 2.0", DISJOINT_TIMER},    {"OpenGL ES 3.2", DISJOINT_TIMER},
    };
    for (size_t i = 0; i < KT_COUNT(contexts); i++) {
        fake_reset(contexts[i][0], contexts[i][1]);
        start();
        int64_t start_ns = fake.now_ns;
        KT_GL_SCOPE(gpu, "outer") {
            leaf("first", 1234);
            kt_gl_end(gpu, kt_gl_begin_in(gpu, (kt_scope){0}, "root"));
            leaf("second", 5000);
        }
        const kt_frame *frame = finish_frame();
        assert_string_equal(tree_of(frame), "outer(first,second),root");
        assert_int_equal(gpu_ns(frame->first_scope), 6234);
        assert_int_equal(scope_named(frame, "second")->start_ns, start_ns + 1234);
        stop();
    }
}

static void a_context_without_timestamps_says_why(void **state)
{
    (void)state;
    const char *const contexts[][3] = {
        {"2.1", "GL_ARB_timer_query_not", "GL_ARB_timer_query"},
        {"OpenGL ES 3.2", "", DISJOINT_TIMER},
        {"OpenGL ES 3.0", DISJOINT_TIMER, "no bits"},
        {"4.6", "", "no bits"},
    };
    for (size_t i = 0; i < KT_COUNT(contexts); i++) {
        fake_reset(contexts[i][0], contexts[i][1]);
        fake.counter_bits = i < 2 ? 64 : 0;
        start();
        assert_int_equal(diagnostics.id, KT_DIAGNOSTIC_UNSUPPORTED);
        assert_contains(diagnostics.message, contexts[i][2]);
        diagnostics.count--;
        leaf("work", 1000);
        assert_int_equal(finish_frame()->first_scope->timing, KT_TIMING_UNSUPPORTED);
        assert_int_equal(fake.last_name, 0);
        stop();
    }
}

static void disjoint_time_spoils_what_it_touched_and_reaches_the_program(void **state)
{
    (void)state;
    fake_reset("OpenGL ES 3.2", DISJOINT_TIMER);
    start();
    leaf("before", 1000);
    kt_flush(profiler);
    kt_scope across = kt_gl_begin(gpu, "across");
    leaf("read in time", 1000);
    kt_flush(profiler);
    leaf("unread", 1000);
    fake.is_disjoint = true;
    kt_flush(profiler);
    leaf("after", 1000);
    kt_gl_end(gpu, across);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "before,across?(read in time,unread?,after)");
    assert_contains(scope_named(frame, "across")->reason, "disjoint");
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_INVALID), 2);
    assert_true(kt_gl_was_disjoint(gpu));
    assert_false(kt_gl_was_disjoint(gpu));

    leaf("told by the program", 1000);
    fake.is_disjoint = true;
    assert_true(kt_gl_was_disjoint(gpu));
    assert_string_equal(tree_of(finish_frame()), "told by the program?");
    stop();
}

static void a_narrow_drifting_clock_is_followed_for_an_hour(void **state)
{
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        fake_reset("4.6", "");
        fake.counter_bits = variant % 2 ? 30 : 36;
        fake.drift = variant % 2 ? 100e-6 : -100e-6;
        fake.has_stuck_clock = variant >= 2;
        start();
        for (int round = 0; round < 3600; round++, fake.now_ns += 700 * KT_MILLISECOND) {
            int64_t called_ns = fake.now_ns;
            leaf("work", 300 * KT_MILLISECOND);
            const kt_frame *frame = finish_frame();
            assert_string_equal(tree_of(frame), "work");
            assert_near(gpu_ns(frame->first_scope), 300 * KT_MILLISECOND, 31 * KT_MICROSECOND);
            assert_near(frame->first_scope->start_ns, called_ns,
                        frame->clock_error_ns + (round ? 1 : 31 * KT_MICROSECOND));
            assert_true(fake.has_stuck_clock || frame->clock_error_ns < 200 * KT_MICROSECOND);
        }
        stop();
    }
}

static void a_stalled_gpu_is_never_waited_for(void **state)
{
    (void)state;
    fake_reset("4.6", "");
    fake.query_buffer = 7;
    fake.is_stalled = true;
    start();
    const kt_frame *frame;
    for (int i = 0; i < 10000; i++)
        leaf("work", 100);
    assert_ok(kt_end_frame(profiler));
    assert_int_equal(kt_poll_frame(profiler, &frame), KT_NOT_READY);
    fake.is_stalled = false;
    assert_ok(kt_poll_frame(profiler, &frame));
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 10000);
    assert_int_equal(fake.query_buffer, 7);
    stop();
}

static void a_program_that_never_polls_reuses_its_queries(void **state)
{
    (void)state;
    fake_reset("4.6", "");
    start();
    for (int i = 0; i < 100000; i++)
        leaf("work", 100);
    kt_gl_destroy(gpu);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 100000);
    assert_in_range(fake.last_name, 1, 5000);
    stop();
}

static void no_call_is_made_while_another_context_is_current(void **state)
{
    (void)state;
    fake_reset("4.6", "");
    start();
    leaf("first", 1000);
    fake.is_current = false;
    const kt_frame *frame;
    assert_ok(kt_end_frame(profiler));
    assert_int_equal(kt_poll_frame(profiler, &frame), KT_NOT_READY);
    fake.is_current = true;
    assert_ok(kt_poll_frame(profiler, &frame));
    assert_string_equal(tree_of(frame), "first");

    leaf("second", 1000);
    fake.is_current = false;
    kt_gl_destroy(gpu);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 1);
    stop();
}

static void a_lost_context_gives_no_times(void **state)
{
    (void)state;
    fake_reset("4.6", "");
    start();
    leaf("in flight", 1000);
    fake.is_lost = true;
    leaf("later", 1000);
    assert_string_equal(tree_of(finish_frame()), "in flight?,later?");
    for (int i = 0; i < 1000; i++)
        leaf("with no queries to be had", 1000);
    finish_frame();
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 0);
    assert_contains(diagnostics.message, "has been lost");
    diagnostics.count--;
    stop();
}

static void markers_fit_the_drivers_limits(void **state)
{
    (void)state;
    fake_reset("4.6", "");
    start();
    leaf("cut before the two-byte letter\xc3\xa9", 1);
    assert_string_equal(fake.last_group, "cut before the two-byte letter");
    kt_scope outermost = kt_gl_begin(gpu, "outermost");
    for (int depth = 1; depth < 100; depth++)
        kt_gl_begin_static(gpu, "left open");
    kt_gl_end(gpu, outermost);
    assert_int_equal(fake.deepest_group, 16);
    diagnostics.count--;
    kt_enable_markers(profiler, false);
    leaf("unmarked", 1);
    assert_string_equal(fake.last_group, "left open");
    stop();
}

static void null_and_wrong_arguments_are_refused(void **state)
{
    (void)state;
    fake_reset("4.6", "");
    start();
    kt_gl *other = gpu;
    kt_gl_desc desc = fake_desc();
    assert_int_equal(kt_gl_create(NULL, &desc, &other), KT_ERROR_ARGUMENT);
    assert_null(other);
    assert_int_equal(kt_gl_create(profiler, &desc, NULL), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_gl_create(profiler, NULL, &other), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "no EGL or GLX context is current");
    fake.is_current = false;
    assert_int_equal(kt_gl_create(profiler, &desc, &other), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "no OpenGL context is current");
    fake.is_current = true;

    KT_GL_SCOPE(NULL, "no gpu")
        assert_false(kt_gl_was_disjoint(NULL));
    assert_null(kt_gl_begin_in(NULL, (kt_scope){0}, "no gpu").recorder);
    kt_gl_destroy(NULL);
    stop();
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
    for (failing_allocator failing = {0}; failing_next(&failing);) {
        fake_reset("4.6", "");
        kt_status status = create(failing_allocator_of(&failing));
        assert_true(status == KT_OK || status == KT_ERROR_MEMORY);
        for (int i = 0; i < 300; i++)
            leaf("work", 1000);
        const kt_frame *frame;
        if (kt_end_frame(profiler) == KT_OK && kt_poll_frame(profiler, &frame) == KT_OK)
            for (const kt_scope_result *scope = frame->first_scope; scope; scope = scope->next_sibling)
                assert_true(scope->timing != KT_TIMING_VALID || gpu_ns(scope) == 1000);
        kt_profiler_destroy(profiler);
        assert_int_equal(fake.errors + fake.live_queries + fake.group_depth, 0);
        assert_int_equal(failing.live, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_context_gives_exact_times),
        cmocka_unit_test(a_context_without_timestamps_says_why),
        cmocka_unit_test(disjoint_time_spoils_what_it_touched_and_reaches_the_program),
        cmocka_unit_test(a_narrow_drifting_clock_is_followed_for_an_hour),
        cmocka_unit_test(a_stalled_gpu_is_never_waited_for),
        cmocka_unit_test(a_program_that_never_polls_reuses_its_queries),
        cmocka_unit_test(no_call_is_made_while_another_context_is_current),
        cmocka_unit_test(a_lost_context_gives_no_times),
        cmocka_unit_test(markers_fit_the_drivers_limits),
        cmocka_unit_test(null_and_wrong_arguments_are_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
