/* The OpenCL back end on a fake driver: exact times, bad timestamps, drifting clocks and bad input. */
#include "backend/opencl/driver.h"
#include "core/profiler.h"
#include "opencl/fake_opencl.h"
#include "support/failing_allocator.h"
#include "support/inspect.h"
#include "support/test.h"

static kt_profiler *profiler;
static kt_cl *gpu;
static caught diagnostics;
static struct _cl_command_queue profiled_queue = {&fake.device, CL_QUEUE_PROFILING_ENABLE};
static struct _cl_command_queue *const queue = &profiled_queue;

static kt_status create(kt_allocator allocator)
{
    diagnostics = (caught){0};
    gpu = NULL;
    KT_TRY(kt_profiler_create_with(&KT_DESC(kt_profiler_desc, .allocator = allocator, .log = catch_into(&diagnostics)),
                                   (kt_profiler_options){.time = {fake_now_ns, NULL}}, &profiler));
    return kt_cl_create(profiler, &KT_DESC(kt_cl_desc, .device = &fake.device, .get_function = fake_function), &gpu);
}

static int set_up(void **state)
{
    (void)state;
    fake_reset();
    return create((kt_allocator){0});
}

/* Every test ends with all its events released, and no diagnostic that it did not look at. */
static int tear_down(void **state)
{
    (void)state;
    kt_profiler_destroy(profiler);
    return fake.live_events || diagnostics.count ? -1 : 0;
}

static void expect_diagnostic(kt_diagnostic id, const char *part)
{
    assert_int_equal(diagnostics.count, 1);
    assert_int_equal(diagnostics.id, id);
    assert_contains(diagnostics.message, part);
    diagnostics.count = 0;
}

/* Gives the command's event to the open scopes; the caller keeps a reference until `finish`. */
static cl_event enqueue(int64_t start_ns, int64_t end_ns)
{
    cl_event *place = kt_cl_event(gpu, queue);
    cl_event event = fake_enqueue(start_ns, end_ns);
    if (place) {
        event->references++;
        *place = event;
    }
    return event;
}

static cl_event leaf(const char *label, int64_t start_ns, int64_t end_ns)
{
    kt_scope scope = kt_cl_begin(gpu, queue, label);
    cl_event event = enqueue(start_ns, end_ns);
    kt_cl_end(gpu, queue, scope);
    return event;
}

static void finish(cl_event event, cl_int status)
{
    fake.now_ns += KT_MILLISECOND;
    event->status = status;
    fake_release(event);
}

static const kt_frame *finish_frame(void)
{
    const kt_frame *frame;
    assert_ok(kt_end_frame(profiler));
    assert_ok(kt_poll_frame(profiler, &frame));
    return frame;
}

static void a_scope_is_the_hull_of_its_commands_however_they_overlap(void **state)
{
    (void)state;
    int64_t called_ns = fake.now_ns;
    kt_scope outer = kt_cl_begin_static(gpu, queue, "outer");
    cl_event slow = leaf("slow", 50000, 900000);
    cl_event quick = leaf("quick", 8000, 9000); /* enqueued 2 µs later, it overtakes the other */
    kt_cl_end(gpu, queue, kt_cl_begin(gpu, queue, "empty"));
    kt_cl_end(gpu, queue, outer);
    assert_ok(kt_end_frame(profiler));

    const kt_frame *frame;
    finish(quick, CL_COMPLETE);
    assert_int_equal(kt_poll_frame(profiler, &frame), KT_NOT_READY);
    finish(slow, CL_COMPLETE);
    assert_ok(kt_poll_frame(profiler, &frame));
    assert_string_equal(tree_of(frame), "outer(slow,quick,empty?)");
    assert_int_equal(gpu_ns(scope_named(frame, "slow")), 850000);
    assert_int_equal(gpu_ns(scope_named(frame, "quick")), 1000);
    assert_int_equal(gpu_ns(frame->first_scope), 890000);
    assert_int_equal(scope_named(frame, "empty")->timing, KT_TIMING_OFF);
    assert_in_range(frame->clock_error_ns, 1000, 2001);
    assert_near(scope_named(frame, "slow")->start_ns, called_ns + 51000, frame->clock_error_ns);
    assert_int_equal(fake.live_events, 0);
}

static void bad_timestamps_are_counted_and_spoil_only_the_scopes_around_them(void **state)
{
    (void)state;
    finish(leaf("good", 1000, 4000), CL_COMPLETE);
    kt_scope outer = kt_cl_begin(gpu, queue, "outer");
    finish(leaf("failed", 1000, 2000), CL_OUT_OF_RESOURCES);
    finish(leaf("sound", 1000, 6000), CL_COMPLETE);
    kt_cl_end(gpu, queue, outer);
    finish(leaf("reversed", 2000, 1000), CL_COMPLETE);
    finish(leaf("early", -5 * KT_MILLISECOND, 1000), CL_COMPLETE);
    cl_event event = leaf("untouched", 1000, 2000);
    event->leaves_output_untouched = true;
    finish(event, CL_COMPLETE);
    event = leaf("stray", 1000, 2000);
    event->times[3] = UINT64_MAX - 7;
    finish(event, CL_COMPLETE);
    event = leaf("refused", 1000, 2000);
    event->profiling_error = CL_PROFILING_INFO_NOT_AVAILABLE;
    finish(event, CL_COMPLETE);

    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "good,outer?(failed?,sound),reversed?,early?,untouched?,stray?,refused?");
    assert_int_equal(gpu_ns(scope_named(frame, "good")) + gpu_ns(scope_named(frame, "sound")), 8000);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 2);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_INVALID), 6);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 1);
}

/* Returns the largest error that a frame stated. */
static int64_t run_for_an_hour(int64_t pause_ns)
{
    int64_t largest_ns = 0;
    for (int64_t end_ns = fake.now_ns + 3600 * KT_SECOND; fake.now_ns < end_ns; fake.now_ns += pause_ns) {
        int64_t called_ns = fake.now_ns;
        finish(leaf("work", 3000, 8000), CL_COMPLETE);
        const kt_frame *frame = finish_frame();
        assert_string_equal(tree_of(frame), "work");
        assert_near(gpu_ns(frame->first_scope), 5000, 2);
        assert_true(frame->first_scope->start_ns >= called_ns);
        assert_near(frame->first_scope->start_ns, called_ns + 4000, frame->clock_error_ns);
        largest_ns = KT_MAX(largest_ns, frame->clock_error_ns);
    }
    return largest_ns;
}

static void a_fast_clock_is_followed(void **state)
{
    (void)state;
    fake.drift = 100e-6;
    assert_in_range(run_for_an_hour(KT_SECOND), 1, 110 * KT_MICROSECOND);
}

static void a_slow_clock_is_followed(void **state)
{
    (void)state;
    fake.drift = -100e-6;
    assert_in_range(run_for_an_hour(100 * KT_MILLISECOND), 1, 20 * KT_MICROSECOND);
}

static void with_no_queued_times_the_clock_is_estimated(void **state)
{
    (void)state;
    fake.drift = -90e-6;
    fake.stamps_no_queued_time = true;
    assert_in_range(run_for_an_hour(KT_SECOND), 1, 2 * KT_MILLISECOND);
    kt_trace *trace;
    assert_ok(kt_take_snapshot(profiler, &trace));
    assert_int_equal(kt_detail_integer(&trace->tables, trace->devices.items[0].detail, KT_KEY_CLOCK_ESTIMATED), 1);
    kt_trace_destroy(trace);
}

static void the_programs_events_keep_their_references(void **state)
{
    (void)state;
    cl_event outside = fake_enqueue(1000, 2000);
    kt_cl_add_event(gpu, queue, outside);
    assert_null(kt_cl_event(gpu, queue));
    assert_int_equal(outside->references, 1);
    fake_release(outside);

    kt_scope scope = kt_cl_begin(gpu, queue, "own");
    assert_non_null(kt_cl_event(gpu, queue)); /* and the enqueue fails */
    cl_event event = fake_enqueue(1000, 2500);
    kt_cl_add_event(gpu, queue, event);
    kt_cl_add_event(gpu, queue, NULL);
    kt_cl_add_event(gpu, queue, &(struct _cl_event){0});
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "no valid event");
    kt_cl_end(gpu, queue, scope);
    fake.now_ns += KT_MILLISECOND;
    event->status = CL_COMPLETE;
    assert_int_equal(gpu_ns(finish_frame()->first_scope), 1500);
    assert_int_equal(event->references, 1);
    fake_release(event);
}

static void queues_that_cannot_be_timed_say_why(void **state)
{
    (void)state;
    struct _cl_command_queue other = {&fake.device, 0};
    KT_CL_SCOPE(gpu, &other, "plain")
        assert_null(kt_cl_event(gpu, &other));
    expect_diagnostic(KT_DIAGNOSTIC_UNSUPPORTED, "CL_QUEUE_PROFILING_ENABLE");
    other = (struct _cl_command_queue){&(struct _cl_device_id){0}, CL_QUEUE_PROFILING_ENABLE};
    KT_CL_SCOPE(gpu, &other, "foreign")
        assert_null(kt_cl_event(gpu, &other));
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "kt_cl_desc.device");

    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "plain?,foreign?");
    assert_contains(frame->first_scope->reason, "CL_QUEUE_PROFILING_ENABLE");
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_UNSUPPORTED), 2);
}

static void an_explicit_parent_may_be_on_another_queue(void **state)
{
    (void)state;
    struct _cl_command_queue other = profiled_queue;
    kt_scope parent = kt_cl_begin(gpu, &other, "parent");
    kt_scope child = kt_cl_begin_in(gpu, queue, parent, "child");
    finish(enqueue(1000, 2000), CL_COMPLETE);
    kt_cl_end(gpu, &other, child);
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "somewhere else");
    kt_cl_end(gpu, queue, child);
    kt_cl_end(gpu, &other, parent);
    assert_string_equal(tree_of(finish_frame()), "parent?(child)");
}

static cl_event run_on(cl_command_queue other)
{
    cl_event event = NULL;
    KT_CL_SCOPE(gpu, other, "request")
        kt_cl_add_event(gpu, other, event = fake_enqueue(1000, 2000));
    return event;
}

/* More queues than the buffer has pages for. Each is forgotten while its work is still running. */
static void forgotten_queues_may_come_and_go_for_ever(void **state)
{
    (void)state;
    static struct _cl_command_queue queues[6000];
    for (size_t i = 0; i < KT_COUNT(queues); i++) {
        queues[i] = profiled_queue;
        cl_event event = run_on(&queues[i]);
        kt_cl_forget(gpu, &queues[i]);
        finish(event, CL_COMPLETE);
    }
    kt_flush(profiler);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 0);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), KT_COUNT(queues));
}

static void a_forgotten_queues_handle_may_come_back_as_another(void **state)
{
    (void)state;
    struct _cl_command_queue other = profiled_queue;
    cl_event event = run_on(&other);
    kt_cl_begin(gpu, &other, "left open");
    kt_cl_forget(gpu, &other);
    expect_diagnostic(KT_DIAGNOSTIC_UNENDED_SCOPE, "left open");
    kt_cl_forget(gpu, &other);
    kt_cl_forget(NULL, &other);
    other.properties = 0;
    finish(run_on(&other), CL_COMPLETE);
    expect_diagnostic(KT_DIAGNOSTIC_UNSUPPORTED, "CL_QUEUE_PROFILING_ENABLE");
    finish(event, CL_COMPLETE);
    assert_string_equal(tree_of(finish_frame()), "request,left open?,request?");
}

static kt_cl_function find_nothing(const char *name)
{
    (void)name;
    return NULL;
}

static void null_and_wrong_arguments_are_refused(void **state)
{
    (void)state;
    kt_cl *other = gpu;
    kt_cl_desc desc = KT_DESC(kt_cl_desc, .device = &(struct _cl_device_id){0}, .get_function = fake_function);
    assert_int_equal(kt_cl_create(profiler, NULL, &other), KT_ERROR_ARGUMENT);
    assert_null(other);
    assert_int_equal(kt_cl_create(NULL, &desc, &other), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_cl_create(profiler, &desc, NULL), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_cl_create(profiler, &desc, &other), KT_ERROR_DRIVER);
    desc.get_function = find_nothing;
    assert_int_equal(kt_cl_create(profiler, &desc, &other), KT_ERROR_UNSUPPORTED);
    assert_contains(kt_last_error(), "lacks cl");

    KT_CL_SCOPE(NULL, queue, "no gpu")
        assert_null(kt_cl_event(NULL, queue));
    kt_cl_destroy(NULL);
    assert_null(kt_cl_begin(gpu, NULL, "no queue").recorder);
    expect_diagnostic(KT_DIAGNOSTIC_MISUSE, "null queue");
    kt_scope scope = kt_cl_begin(gpu, queue, "open");
    kt_cl_end(gpu, NULL, scope);
    expect_diagnostic(KT_DIAGNOSTIC_UNMATCHED_END, "queue");
    kt_cl_end(gpu, queue, scope);
}

static void destroying_releases_unfinished_events_and_counts_their_scopes(void **state)
{
    (void)state;
    for (int i = 0; i < 1000; i++)
        fake_release(leaf("stuck", 1000, 2000));
    assert_ok(kt_end_frame(profiler));
    kt_cl_begin(gpu, queue, "open");
    fake_release(enqueue(1000, 2000));
    assert_int_equal(fake.live_events, 1001);
    kt_cl_destroy(gpu);
    assert_int_equal(fake.live_events, 0);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 1000);
    diagnostics.count = 0;
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
    kt_profiler_destroy(profiler);
    for (failing_allocator failing = {0}; failing_next(&failing);) {
        kt_status status = create(failing_allocator_of(&failing));
        assert_true(status == KT_OK || status == KT_ERROR_MEMORY);
        for (int i = 0; i < 300; i++)
            finish(leaf("work", 1000, 2000), CL_COMPLETE);
        const kt_frame *frame;
        if (kt_end_frame(profiler) == KT_OK && kt_poll_frame(profiler, &frame) == KT_OK)
            for (const kt_scope_result *scope = frame->first_scope; scope; scope = scope->next_sibling)
                assert_true(scope->timing != KT_TIMING_VALID || gpu_ns(scope) == 1000);
        kt_profiler_destroy(profiler);
        assert_int_equal(fake.live_events, 0);
        assert_int_equal(failing.live, 0);
    }
    assert_ok(create((kt_allocator){0}));
}

static void intels_multiprocessors_are_its_subslices(void **state)
{
    (void)state;
    kt_cl_driver driver;
    kt_cl_description description;
    assert_ok(kt_cl_driver_load(&driver, fake_function));
    for (int is_intel = 0; is_intel < 2; is_intel++) {
        fake.is_intel = is_intel;
        assert_ok(kt_cl_describe(&driver, &fake.device, &description));
        assert_int_equal(description.fields[3].key, KT_KEY_MULTIPROCESSORS);
        assert_int_equal(description.fields[3].integer, is_intel ? 6 : 96);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_scope_is_the_hull_of_its_commands_however_they_overlap),
        TEST(bad_timestamps_are_counted_and_spoil_only_the_scopes_around_them),
        TEST(a_fast_clock_is_followed),
        TEST(a_slow_clock_is_followed),
        TEST(with_no_queued_times_the_clock_is_estimated),
        TEST(the_programs_events_keep_their_references),
        TEST(queues_that_cannot_be_timed_say_why),
        TEST(an_explicit_parent_may_be_on_another_queue),
        TEST(forgotten_queues_may_come_and_go_for_ever),
        TEST(a_forgotten_queues_handle_may_come_back_as_another),
        TEST(null_and_wrong_arguments_are_refused),
        TEST(destroying_releases_unfinished_events_and_counts_their_scopes),
        TEST(any_allocation_may_fail),
        TEST(intels_multiprocessors_are_its_subslices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
