/* What only the fake driver can stage: a day of uptime, a second device, faults, resets and shortages. */
#include "card.h"
#include "core/profiler.h"
#include "fake_driver.h"
#include "support/inspect.h"
#include "support/scarce.h"
#include "support/test.h"

#include <sys/wait.h>
#include <unistd.h>

#define HOUR (3600 * KT_SECOND)

static kt_profiler *profiler;
static kt_cuda *gpu;
static caught diagnostics;
static scarcity supply;

static kt_status try_start(void)
{
    diagnostics = (caught){0};
    kt_profiler_desc desc =
        KT_DESC(kt_profiler_desc, .log = catch_into(&diagnostics), .allocator = {reallocate_scarcely, &supply});
    KT_TRY(kt_profiler_create_with(&desc, (kt_profiler_options){.time.now_ns = fake_cuda_now_ns}, &profiler));
    return kt_cuda_create(profiler, NULL, &gpu);
}

static int set_up(void **state)
{
    (void)state;
    assert_ok(try_start());
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    kt_profiler_destroy(profiler);
    profiler = NULL;
    assert_int_equal(supply.live_blocks, 0);
    assert_int_equal(fake_cuda_live_events(), 0);
    return 0;
}

static const kt_frame *finish_frame(void)
{
    const kt_frame *frame;
    wait_for(card.streams[0]);
    assert_ok(kt_end_frame(profiler));
    assert_ok(kt_poll_frame(profiler, &frame));
    return frame;
}

/* A scope of exactly 5 us, as it is queued behind other work. */
static void time_five_microseconds(const char *label)
{
    spin(card.streams[0], KT_MILLISECOND);
    time_spin(gpu, card.streams[0], label, 5 * KT_MICROSECOND - FAKE_CUDA_BIAS_NS);
}

static void a_short_scope_is_exact_after_a_day(void **state)
{
    (void)state;
    for (int day = 0; day < 3; day++) {
        int64_t before_ns = fake_cuda_now_ns(NULL);
        time_five_microseconds("short");
        const kt_scope_result *scope = finish_frame()->first_scope;
        assert_near(gpu_ns(scope), 5 * KT_MICROSECOND, 100);
        assert_near(scope->start_ns, before_ns + KT_MILLISECOND, 20 * KT_MICROSECOND);
        fake_cuda_pass_time(24 * HOUR + 1234567);
    }
}

static void a_short_scope_is_exact_when_it_is_read_a_day_later(void **state)
{
    (void)state;
    kt_lock(&profiler->collect_lock);
    time_five_microseconds("short");
    time_spin(gpu, card.streams[0], "long", 24 * HOUR);
    wait_for(card.streams[0]);
    kt_unlock(&profiler->collect_lock);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "short,long");
    assert_near(gpu_ns(frame->first_scope), 5 * KT_MICROSECOND, 100);
    assert_near(gpu_ns(scope_named(frame, "long")), 24 * HOUR, 24 * HOUR / 1e6);
}

static void a_short_scope_is_exact_when_its_end_waits_behind_a_day_of_work(void **state)
{
    (void)state;
    spin(card.streams[0], KT_MILLISECOND);
    KT_CUDA_SCOPE(gpu, card.streams[0], "short") {
        kt_cuda_end(gpu, card.streams[0], kt_cuda_begin(gpu, card.streams[0], "publishes the begin"));
        kt_flush(profiler);
        kt_lock(&profiler->collect_lock);
        spin(card.streams[0], 5 * KT_MICROSECOND - FAKE_CUDA_BIAS_NS);
    }
    time_spin(gpu, card.streams[0], "long", 24 * HOUR + 1234567);
    kt_unlock(&profiler->collect_lock);
    for (int i = 0; i < 3; i++) {
        kt_flush(profiler);
        fake_cuda_pass_time(100 * KT_MILLISECOND);
    }
    assert_near(gpu_ns(scope_named(finish_frame(), "short")), 5 * KT_MICROSECOND, 100);
}

static void two_devices_keep_apart_and_the_current_context_stays(void **state)
{
    (void)state;
    kt_cu_context second;
    kt_cuda *other;
    card.driver.retain_primary_context(&second, 1);
    assert_ok(kt_cuda_create(profiler, &KT_DESC(kt_cuda_desc, .context = second, .skips_bias = true), &other));
    assert_true(kt_cuda_timer_bias_ns(other) == KT_ABSENT);
    assert_near(kt_cuda_timer_bias_ns(gpu), FAKE_CUDA_BIAS_NS, 2);

    time_five_microseconds("first");
    kt_cuda_end(other, NULL, kt_cuda_begin(other, NULL, "second"));
    kt_cuda_end(other, card.streams[0], kt_cuda_begin(other, card.streams[0], "foreign stream"));
    assert_int_equal(diagnostics.count, 1);
    assert_contains(diagnostics.message, "this kt_cuda's device");
    const kt_frame *frame = finish_frame();
    assert_int_equal(scope_named(frame, "second")->timing, KT_TIMING_VALID);
    assert_int_equal(scope_named(frame, "foreign stream")->timing, KT_TIMING_DROPPED);
    kt_cu_context current;
    card.driver.get_context(&current);
    assert_ptr_equal(current, card.context);

    kt_trace *trace;
    assert_ok(kt_take_snapshot(profiler, &trace));
    const kt_track *track = kt_event_track(trace, event_named(trace, KT_EVENT_GPU_SCOPE, "second"));
    assert_string_equal(trace->devices.items[track->device].name, "Fake GPU 1");
    assert_string_equal(trace->devices.items[track->device].identity, "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1");
    kt_trace_destroy(trace);
}

static void *begin_and_leave(void *scope)
{
    *(kt_scope *)scope = kt_cuda_begin(gpu, card.streams[0], "left behind");
    return NULL;
}

static void a_scope_ends_only_where_it_began(void **state)
{
    (void)state;
    kt_scope host = kt_begin(profiler, "host");
    kt_cuda_end(gpu, card.streams[0], host);
    kt_end(host);
    kt_scope scope;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, begin_and_leave, &scope), 0);
    pthread_join(thread, NULL);
    kt_cuda_end(gpu, card.streams[0], scope);
    assert_int_equal(diagnostics.count, 1);
    assert_int_equal(diagnostics.id, KT_DIAGNOSTIC_UNMATCHED_END);

    kt_cuda_end(NULL, NULL, kt_cuda_begin(NULL, NULL, "nowhere"));
    kt_cuda_destroy(NULL);
    kt_cuda *refused = gpu;
    assert_int_equal(kt_cuda_create(NULL, NULL, &refused), KT_ERROR_ARGUMENT);
    assert_null(refused);
    kt_cuda_destroy(gpu);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_INVALID), 1);
}

static void *time_one_scope(void *unused)
{
    time_spin(gpu, card.streams[0], "visitor", 1);
    return unused;
}

static void threads_may_come_and_go_for_ever(void **state)
{
    (void)state;
    for (int i = 0; i < 1000; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, time_one_scope, NULL), 0);
        pthread_join(thread, NULL);
        assert_string_equal(tree_of(finish_frame()), "visitor");
    }
    assert_true(fake_cuda_live_events() < 500L * 128);
}

/* Nothing here ends a frame. The flushes only bound how long another thread can hold collection up. */
static void *serve_requests(void *unused)
{
    card.driver.push_context(card.context);
    for (int request = 1; request <= 3000; request++) {
        kt_cu_stream stream;
        card.driver.create_stream(&stream, KT_CU_STREAM_NON_BLOCKING);
        time_spin(gpu, stream, "request", KT_MICROSECOND);
        card.driver.destroy_stream(stream);
        if (request % 200 == 0)
            kt_flush(profiler);
    }
    return unused;
}

static void streams_may_come_and_go_for_ever(void **state)
{
    (void)state;
    kt_scope serving = kt_cuda_begin(gpu, card.streams[0], "serving");
    pthread_t threads[3];
    for (size_t i = 0; i < KT_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, serve_requests, NULL), 0);
    for (size_t i = 0; i < KT_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    kt_cuda_end(gpu, card.streams[0], serving);
    fake_cuda_pass_time(KT_MILLISECOND);
    kt_flush(profiler);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 9001);
    assert_int_equal(diagnostics.count, 0);

    kt_trace *trace;
    assert_ok(kt_take_snapshot(profiler, &trace));
    size_t queue_count = 0;
    size_t later_count = 0;
    KT_EACH(track, &trace->tracks)
        queue_count += track->kind == KT_TRACK_QUEUE;
    KT_EACH(event, &trace->gpu)
        later_count += strcmp(kt_event_track(trace, event)->name, "later streams") == 0;
    assert_int_equal(queue_count, 1024 + 1);
    assert_int_equal(later_count, 9001 - 1024);
    kt_trace_destroy(trace);
}

static void work_outlasts_a_stream_whose_handle_is_reused(void **state)
{
    (void)state;
    kt_lock(&profiler->collect_lock);
    time_spin(gpu, card.streams[0], "slow", KT_SECOND - FAKE_CUDA_BIAS_NS);
    fake_cuda_reuse_handle(card.streams[0]);
    time_five_microseconds("quick");
    wait_for(card.streams[0]);
    kt_unlock(&profiler->collect_lock);
    kt_flush(profiler);
    fake_cuda_pass_time(KT_SECOND);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "slow,quick");
    assert_near(gpu_ns(frame->first_scope), KT_SECOND, KT_MICROSECOND);
}

static void a_fault_gives_one_diagnostic_and_frames_go_on(void **state)
{
    (void)state;
    time_five_microseconds("in flight");
    fake_cuda_fault(card.context);
    assert_string_equal(tree_of(finish_frame()), "in flight?");
    time_five_microseconds("after");
    assert_contains(finish_frame()->first_scope->reason, "lost");
    assert_int_equal(diagnostics.count, 1);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 2);
    kt_cuda_destroy(gpu);
    fake_cuda_reset(card.context);
}

static void the_events_of_a_context_that_was_reset_are_left_alone(void **state)
{
    (void)state;
    time_five_microseconds("in flight");
    fake_cuda_reset(card.context);
    assert_string_equal(tree_of(finish_frame()), "in flight?");
    time_five_microseconds("after");
    assert_string_equal(tree_of(finish_frame()), "after?");
    assert_contains(diagnostics.message, "lost");
}

static void a_scope_leaves_them_alone_before_the_collector_has_noticed(void **state)
{
    (void)state;
    kt_scope across = kt_cuda_begin(gpu, card.streams[0], "across");
    kt_lock(&profiler->collect_lock);
    fake_cuda_reset(card.context);
    kt_cuda_end(gpu, card.streams[0], across);
    time_five_microseconds("after");
    kt_unlock(&profiler->collect_lock);
    assert_string_equal(tree_of(finish_frame()), "across?,after?");
}

static void a_shortage_of_events_loses_only_times(void **state)
{
    (void)state;
    fake_cuda_limit_events(5);
    time_five_microseconds("starved");
    assert_string_equal(tree_of(finish_frame()), "starved?");
    assert_contains(diagnostics.message, "create an event");
    fake_cuda_limit_events(-1);
    time_five_microseconds("fed");
    assert_string_equal(tree_of(finish_frame()), "fed");

    for (long count = 0; count < 4; count++) {
        tear_down(NULL);
        fake_cuda_limit_events(count);
        assert_int_equal(try_start(), count < 2 ? KT_ERROR_MEMORY : KT_OK);
        assert_true(kt_cuda_timer_bias_ns(gpu) == KT_ABSENT);
    }
    fake_cuda_limit_events(-1);
}

static void creating_waits_for_none_of_the_programs_work(void **state)
{
    (void)state;
    int64_t before_ns = fake_cuda_now_ns(NULL);
    spin(card.streams[0], HOUR);
    kt_cuda *other;
    assert_ok(kt_cuda_create(profiler, NULL, &other));
    assert_true(fake_cuda_now_ns(NULL) - before_ns < KT_SECOND);
    wait_for(card.streams[0]);
}

static void a_forked_child_leaves_the_driver_alone(void **state)
{
    (void)state;
    kt_scope scope = kt_cuda_begin(gpu, card.streams[0], "parent");
    pid_t child = fork();
    if (!child) {
        int64_t before_ns = fake_cuda_now_ns(NULL); /* every call of the driver takes time */
        kt_cuda_end(gpu, card.streams[0], kt_cuda_begin(gpu, card.streams[0], "child"));
        kt_cuda_end(gpu, card.streams[0], scope);
        kt_cuda_destroy(gpu);
        _exit(fake_cuda_now_ns(NULL) != before_ns || diagnostics.count);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    kt_cuda_end(gpu, card.streams[0], scope);
    assert_string_equal(tree_of(finish_frame()), "parent");
}

static void use_everything(void)
{
    for (int number = 0; number < 2; number++) {
        KT_CUDA_SCOPE(gpu, card.streams[0], "outer") {
            for (int i = 0; i < 70; i++)
                time_five_microseconds("leaf");
        }
        wait_for(card.streams[0]);
        kt_end_frame(profiler);
        for (const kt_frame *frame; kt_poll_frame(profiler, &frame) == KT_OK;) {
            for (const kt_scope_result *scope = frame->first_scope; scope; scope = scope->first_child) {
                if (scope->timing == KT_TIMING_VALID && strcmp(scope->label, "leaf") == 0)
                    assert_near(gpu_ns(scope), 5 * KT_MICROSECOND, 100);
            }
        }
    }
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    tear_down(NULL);
    for (int keeps_failing = 0; keeps_failing < 2; keeps_failing++) {
        long call = 0;
        do {
            supply = (scarcity){.failing_call = ++call, .keeps_failing = keeps_failing};
            kt_status status = try_start();
            if (status == KT_OK)
                use_everything();
            else
                assert_int_equal(status, KT_ERROR_MEMORY);
            tear_down(NULL);
        } while (supply.calls >= call);
        assert_true(call > 50);
    }
    supply = (scarcity){0};
}

static void a_short_program_on_a_shared_device_is_timed(void **state)
{
    (void)state;
    kt_lock(&profiler->collect_lock);
    fake_cuda_delay_events(2 * KT_MILLISECOND);
    time_five_microseconds("short");
    fake_cuda_pass_time(10 * KT_MILLISECOND);
    kt_gpu_drop_pending(profiler->gpus); /* the one collection that a destroy makes */
    fake_cuda_delay_events(0);
    kt_unlock(&profiler->collect_lock);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 1);
}

int main(void)
{
    fake_cuda_script_time();
    if (!open_card())
        return 1;
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_short_scope_is_exact_after_a_day),
        TEST(a_short_scope_is_exact_when_it_is_read_a_day_later),
        TEST(a_short_scope_is_exact_when_its_end_waits_behind_a_day_of_work),
        TEST(a_short_program_on_a_shared_device_is_timed),
        TEST(two_devices_keep_apart_and_the_current_context_stays),
        TEST(a_scope_ends_only_where_it_began),
        TEST(threads_may_come_and_go_for_ever),
        TEST(streams_may_come_and_go_for_ever),
        TEST(work_outlasts_a_stream_whose_handle_is_reused),
        TEST(a_fault_gives_one_diagnostic_and_frames_go_on),
        TEST(the_events_of_a_context_that_was_reset_are_left_alone),
        TEST(a_scope_leaves_them_alone_before_the_collector_has_noticed),
        TEST(creating_waits_for_none_of_the_programs_work),
        TEST(a_shortage_of_events_loses_only_times),
        TEST(a_forked_child_leaves_the_driver_alone),
        TEST(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
