/* What only CUDA has: default streams, captures and the events' bias. It runs on the fake driver and on a GPU. */
#include "card.h"
#include "support/inspect.h"
#include "support/test.h"

#include "base/os/thread.h"
#include "core/profiler.h"

#include <stdlib.h>
#include <string.h>

#define SPIN_NS KT_MILLISECOND

/* Holds a stream while the host queues what comes next, so that the host's own delays are not timed. */
#define GATE_NS (20 * KT_MILLISECOND)

static kt_profiler *profiler;
static kt_cuda *gpu;
static _Atomic unsigned diagnostic_count;

static void count_diagnostic(void *user, kt_diagnostic id, const char *message)
{
    (void)user, (void)id;
    printf("diagnostic: %s\n", message);
    diagnostic_count++;
}

static int set_up(void **state)
{
    (void)state;
    diagnostic_count = 0;
    assert_ok(kt_profiler_create(&KT_DESC(kt_profiler_desc, .log.write = count_diagnostic), &profiler));
    assert_ok(kt_cuda_create(profiler, NULL, &gpu));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    kt_profiler_destroy(profiler);
    return 0;
}

static int64_t duration_of(const kt_scope_result *scope)
{
    if (scope->timing != KT_TIMING_VALID)
        fail_msg("\"%s\" is untimed: %s", scope->label, scope->reason);
    return scope->end_ns - scope->start_ns;
}

static int64_t shortest_root(const kt_frame *frame)
{
    int64_t shortest_ns = INT64_MAX;
    for (const kt_scope_result *scope = frame->first_scope; scope; scope = scope->next_sibling)
        shortest_ns = KT_MIN(shortest_ns, duration_of(scope));
    return shortest_ns;
}

static void a_millisecond_reads_within_one_percent_on_any_stream(void **state)
{
    (void)state;
    kt_cu_stream streams[] = {card.streams[0], card.streams[1], NULL, KT_CU_STREAM_LEGACY, KT_CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < KT_COUNT(streams); i++) {
        spin(streams[i], GATE_NS);
        for (int repeat = 0; repeat < 5; repeat++)
            time_spin(gpu, streams[i], "spin", SPIN_NS);
        const kt_frame *frame = await_frame(profiler);
        assert_int_equal(frame->scope_count, 5);
        printf("stream %zu: %lld ns\n", i, (long long)shortest_root(frame));
        assert_near(shortest_root(frame), SPIN_NS, SPIN_NS / 100);
    }
    assert_int_equal(diagnostic_count, 0);
}

static void the_bias_is_what_a_short_scope_reads_over_and_is_in_the_trace(void **state)
{
    (void)state;
    int64_t bias_ns = kt_cuda_timer_bias_ns(gpu);
    spin(card.streams[0], GATE_NS);
    for (int repeat = 0; repeat < 20; repeat++)
        time_spin(gpu, card.streams[0], "short", 20 * KT_MICROSECOND);
    int64_t excess_ns = shortest_root(await_frame(profiler)) - 20 * KT_MICROSECOND;
    printf("bias %lld ns; a 20 us kernel read %lld ns over\n", (long long)bias_ns, (long long)excess_ns);
    assert_in_range(bias_ns, 1, 20 * KT_MICROSECOND);
    assert_near(excess_ns, bias_ns, 1.5 * KT_MICROSECOND);

    kt_trace *trace;
    assert_ok(kt_stream_snapshot(profiler->stream, &trace));
    assert_int_equal(trace->devices.count, 1);
    assert_int_equal(kt_detail_integer(&trace->tables, trace->devices.items[0].detail, KT_KEY_TIMER_BIAS_NS), bias_ns);
    assert_int_equal(strlen(trace->devices.items[0].identity), strlen("GPU-01234567-0123-0123-0123-0123456789ab"));
    kt_trace_destroy(trace);
}

static void creating_leaves_a_running_kernel_running(void **state)
{
    (void)state;
    spin(card.streams[0], KT_SECOND);
    kt_cu_event finished;
    card.driver.create_event(&finished, 0);
    card.driver.record_event(finished, card.streams[0]);
    kt_cuda *other;
    assert_ok(kt_cuda_create(profiler, NULL, &other));
    assert_int_equal(card.driver.query_event(finished), KT_CU_ERROR_NOT_READY);
    card.driver.destroy_event(finished);
    wait_for(card.streams[0]);
}

static void scopes_lie_between_their_begin_call_and_the_wait_for_them(void **state)
{
    (void)state;
    int64_t least_lead_ns = INT64_MAX;
    int64_t largest_error_ns = 0;
    for (int round = 0; round < 60; round++) {
        time_spin(gpu, card.streams[0], "prompt", 10 * KT_MICROSECOND);
        wait_for(card.streams[0]);
        int64_t waited_ns = kt_now_ns();
        const kt_frame *frame = await_frame(profiler);
        const kt_scope_result *scope = frame->first_scope;
        assert_true(duration_of(scope) >= 10 * KT_MICROSECOND);
        assert_true(scope->start_ns >= scope->host_start_ns - frame->clock_error_ns);
        assert_true(scope->end_ns <= waited_ns + frame->clock_error_ns);
        least_lead_ns = KT_MIN(least_lead_ns, scope->start_ns - scope->host_start_ns);
        largest_error_ns = KT_MAX(largest_error_ns, frame->clock_error_ns);
        kt_sleep_ns(10 * KT_MILLISECOND);
    }
    printf("starts at least %lld ns after the call; clock error at most %lld ns\n", (long long)least_lead_ns,
           (long long)largest_error_ns);
}

/* Its first events are long past when its last one lets the collector at them. */
static void short_scopes_stay_exact_behind_a_long_one(void **state)
{
    (void)state;
    spin(card.streams[0], GATE_NS);
    for (int repeat = 0; repeat < 5; repeat++)
        time_spin(gpu, card.streams[0], "short", SPIN_NS);
    time_spin(gpu, card.streams[0], "long", 400 * KT_MILLISECOND);
    assert_near(shortest_root(await_frame(profiler)), SPIN_NS, SPIN_NS / 100);
}

static void *poll_until_told(void *is_done)
{
    while (!atomic_load((atomic_bool *)is_done)) {
        kt_flush(profiler);
        kt_sleep_ns(50 * KT_MICROSECOND);
    }
    return NULL;
}

static cu_graph capture_under_polling(kt_cu_stream stream)
{
    atomic_bool is_done = false;
    pthread_t poller;
    time_spin(gpu, stream, "before", GATE_NS);
    time_spin(gpu, KT_CU_STREAM_LEGACY, "before, on the legacy stream", GATE_NS);
    assert_int_equal(card.graphs.begin_capture(stream, CU_CAPTURE_MODE_GLOBAL), 0);
    assert_int_equal(pthread_create(&poller, NULL, poll_until_told, &is_done), 0);
    KT_CUDA_SCOPE(gpu, stream, "captured") {
        spin(stream, SPIN_NS);
    }
    KT_CUDA_SCOPE(gpu, KT_CU_STREAM_LEGACY, "barred") {
        kt_sleep_ns(3 * GATE_NS);
    }
    is_done = true;
    pthread_join(poller, NULL);
    cu_graph graph;
    assert_int_equal(card.graphs.end_capture(stream, &graph), 0);
    return graph;
}

static void a_capture_is_left_whole_and_its_replays_can_be_timed(void **state)
{
    (void)state;
    kt_cu_stream stream = card.streams[1];
    cu_graph graph = capture_under_polling(stream);
    size_t node_count;
    assert_int_equal(card.graphs.get_nodes(graph, NULL, &node_count), 0);
    assert_int_equal(node_count, 1);
    const kt_frame *frame = await_frame(profiler);
    assert_int_equal(frame->scope_count, 4);
    for (const kt_scope_result *scope = frame->first_scope; scope; scope = scope->next_sibling) {
        if (strncmp(scope->label, "before", strlen("before")) == 0) {
            assert_true(duration_of(scope) >= GATE_NS);
        } else {
            assert_int_equal(scope->timing, KT_TIMING_UNSUPPORTED);
            assert_contains(scope->reason, "captured");
        }
    }

    cu_program program;
    assert_int_equal(card.graphs.instantiate(&program, graph, 0), 0);
    spin(stream, GATE_NS);
    for (int replay = 0; replay < 3; replay++) {
        KT_CUDA_SCOPE(gpu, stream, "replay") {
            assert_int_equal(card.graphs.launch(program, stream), 0);
        }
    }
    frame = await_frame(profiler);
    assert_int_equal(frame->scope_count, 3);
    assert_near(shortest_root(frame), SPIN_NS, SPIN_NS / 20);
    card.graphs.destroy_program(program);
    card.graphs.destroy_graph(graph);
}

static void a_scope_may_span_a_whole_capture_but_not_half_of_one(void **state)
{
    (void)state;
    kt_cu_stream stream = card.streams[0];
    cu_graph graph;
    KT_CUDA_SCOPE(gpu, stream, "whole") {
        kt_scope half = kt_cuda_begin(gpu, stream, "half");
        assert_int_equal(card.graphs.begin_capture(stream, CU_CAPTURE_MODE_GLOBAL), 0);
        kt_cuda_end(gpu, stream, half);
        assert_int_equal(card.graphs.end_capture(stream, &graph), 0);
    }
    card.graphs.destroy_graph(graph);
    const kt_scope_result *whole = await_frame(profiler)->first_scope;
    assert_int_equal(whole->timing, KT_TIMING_VALID);
    assert_int_equal(whole->first_child->timing, KT_TIMING_UNSUPPORTED);
}

/* These threads have no context current. */
static void *use_default_streams(void *unused)
{
    (void)unused;
    KT_CUDA_SCOPE(gpu, NULL, "legacy") {
        for (int i = 0; i < 100; i++)
            time_spin(gpu, NULL, "inner", KT_MICROSECOND);
    }
    time_on_per_thread_stream(gpu, SPIN_NS);
    wait_for(KT_CU_STREAM_PER_THREAD);
    return NULL;
}

static void threads_share_the_legacy_stream_and_each_has_its_own(void **state)
{
    (void)state;
    pthread_t threads[3];
    for (size_t i = 0; i < KT_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_default_streams, NULL), 0);
    for (size_t i = 0; i < KT_COUNT(threads); i++)
        pthread_join(threads[i], NULL);

    const kt_frame *frame = await_frame(profiler);
    assert_int_equal(frame->scope_count, KT_COUNT(threads) * 102);
    for (const kt_scope_result *root = frame->first_scope; root; root = root->next_sibling) {
        size_t child_count = 0;
        for (const kt_scope_result *child = root->first_child; child; child = child->next_sibling, child_count++)
            assert_true(duration_of(child) > 0 && child->thread_id == root->thread_id);
        bool is_legacy = strcmp(root->label, "legacy") == 0;
        assert_int_equal(child_count, is_legacy ? 100 : 0);
        assert_true(duration_of(root) >= (is_legacy ? 100 * KT_MICROSECOND : SPIN_NS));
    }
    kt_trace *trace;
    assert_ok(kt_stream_snapshot(profiler->stream, &trace));
    size_t queue_count = 0;
    KT_EACH(track, &trace->tracks)
        queue_count += track->kind == KT_TRACK_QUEUE;
    assert_int_equal(queue_count, 1 + KT_COUNT(threads));
    kt_trace_destroy(trace);
    assert_int_equal(diagnostic_count, 0);
}

static void a_scope_on_one_stream_can_be_the_parent_of_one_on_another(void **state)
{
    (void)state;
    kt_scope step = kt_cuda_begin(gpu, card.streams[0], "step");
    kt_cuda_end(gpu, card.streams[1], kt_cuda_begin_in(gpu, card.streams[1], step, "side"));
    kt_cuda_end(gpu, card.streams[0], step);
    const kt_scope_result *root = await_frame(profiler)->first_scope;
    assert_string_equal(root->label, "step");
    assert_string_equal(root->first_child->label, "side");
    assert_null(root->next_sibling);
}

static void a_scope_that_ends_on_another_stream_is_invalid(void **state)
{
    (void)state;
    kt_cuda_end(gpu, card.streams[1], kt_cuda_begin(gpu, card.streams[0], "strayed"));
    assert_int_equal(await_frame(profiler)->first_scope->timing, KT_TIMING_INVALID);
    assert_int_equal(diagnostic_count, 1);
}

/* Each stream is destroyed with its work to do, and the driver may give the next one the same handle. */
static void a_stream_for_each_request_loses_nothing(void **state)
{
    (void)state;
    for (int request = 0; request < 600; request++) {
        kt_cu_stream stream;
        assert_int_equal(card.driver.create_stream(&stream, KT_CU_STREAM_NON_BLOCKING), 0);
        time_spin(gpu, stream, "request", request % 100 ? KT_MICROSECOND : GATE_NS);
        assert_int_equal(card.driver.destroy_stream(stream), 0);
    }
    const kt_frame *frame = await_frame(profiler);
    assert_int_equal(frame->scope_count, 600);
    assert_true(shortest_root(frame) >= KT_MICROSECOND);
}

int main(void)
{
    if (!open_card())
        return TEST_SKIPPED;
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_millisecond_reads_within_one_percent_on_any_stream),
        TEST(creating_leaves_a_running_kernel_running),
        TEST(the_bias_is_what_a_short_scope_reads_over_and_is_in_the_trace),
        TEST(scopes_lie_between_their_begin_call_and_the_wait_for_them),
        TEST(short_scopes_stay_exact_behind_a_long_one),
        TEST(a_capture_is_left_whole_and_its_replays_can_be_timed),
        TEST(a_scope_may_span_a_whole_capture_but_not_half_of_one),
        TEST(threads_share_the_legacy_stream_and_each_has_its_own),
        TEST(a_stream_for_each_request_loses_nothing),
        TEST(a_scope_on_one_stream_can_be_the_parent_of_one_on_another),
        TEST(a_scope_that_ends_on_another_stream_is_invalid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
