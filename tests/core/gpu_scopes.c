/* GPU scopes and frames: reuse, spans, parents, limits and losses. */
#include "scripted.h"

#include <stdlib.h>

static void start(void)
{
    start_scripted((kt_profiler_desc){0}, (fake_desc){0});
}

static void a_list_recorded_once_gives_a_sample_for_each_submit(void **state)
{
    (void)state;
    start();
    leaf(2, "secondary", 300);
    kt_scope outer = fake_begin(fake, 1, "outer");
    fake_execute(fake, 1, 2);
    fake_end(fake, 1, outer);
    fake_submit(fake, 0, 1);
    run(1);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "outer(secondary),outer(secondary)");
    assert_int_equal(frame->first_scope->next_sibling->start_ns, frame->first_scope->start_ns + 300);
    kt_times on_gpu;
    kt_times on_host;
    kt_get_statistics(profiler, "outer", &on_gpu, &on_host);
    assert_int_equal(on_gpu.count, 2);
    assert_int_equal(on_host.count, 1);
    kt_trace *trace = snapshot();
    assert_int_equal(count_events(trace, KT_EVENT_GPU_SCOPE, "secondary"), 2);
    assert_int_equal(count_events(trace, KT_EVENT_RECORDING, "secondary"), 1);
    kt_trace_destroy(trace);
}

static void a_scope_spans_lists(void **state)
{
    (void)state;
    start();
    kt_scope span = fake_begin(fake, 1, "span");
    leaf(1, "a", 100);
    leaf(2, "b", 200);
    fake_end(fake, 2, span);
    fake_submit(fake, 0, 1);
    run(2);
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "span(a,b)");
    assert_int_equal(gpu_ns(frame->first_scope), 300);
    assert_int_equal(fake->marker_depth, 0);
    assert_int_equal(diagnostics.count, 0);
}

static void an_explicit_parent_may_be_submitted_after_its_child(void **state)
{
    (void)state;
    start();
    kt_scope root = fake_begin(fake, 1, "root");
    kt_scope parent = fake_begin(fake, 1, "parent");
    kt_scope child = fake_begin_in(fake, 2, parent, "child");
    leaf(2, "grandchild", 10);
    fake_end(fake, 2, child);
    fake_end(fake, 1, fake_begin_in(fake, 1, (kt_scope){0}, "apart"));
    fake_end(fake, 1, parent);
    fake_end(fake, 1, root);
    run(2);
    run(1);
    assert_string_equal(tree_of(finish_frame()), "root(parent(child(grandchild))),apart");
    kt_trace *trace = snapshot();
    const kt_event *event = event_named(trace, KT_EVENT_GPU_SCOPE, "grandchild");
    assert_string_equal(kt_detail_text(&trace->tables, event->detail, KT_KEY_PARENT), "root\x1fparent\x1f"
                                                                                      "child");
    kt_trace_destroy(trace);

    fake_end(fake, 1, fake_begin_in(fake, 1, parent, "orphan"));
    run(1);
    assert_string_equal(tree_of(finish_frame()), "orphan");
    assert_int_equal(diagnostics.id, KT_DIAGNOSTIC_MISUSE);
}

static void overlapping_queues_keep_their_true_lengths(void **state)
{
    (void)state;
    start();
    leaf(1, "a", 10000);
    fake_submit(fake, 0, 1);
    now_ns += 5000;
    leaf(2, "b", 15000);
    now_ns = fake_submit(fake, 1, 2);
    const kt_frame *frame = finish_frame();
    assert_int_equal(gpu_ns(scope_named(frame, "a")), 10000);
    assert_int_equal(gpu_ns(scope_named(frame, "b")), 15000);
    assert_int_equal(scope_named(frame, "b")->end_ns - scope_named(frame, "a")->start_ns, 20000);
}

static void a_scope_submitted_without_its_end_spoils_one_frame_only(void **state)
{
    (void)state;
    start();
    fake_begin(fake, 1, "early return");
    run(1);
    assert_ok(kt_end_frame(profiler));
    leaf(1, "next", 10);
    run(1);
    assert_string_equal(tree_of(finish_frame()), "early return?");
    const kt_frame *frame;
    assert_ok(kt_poll_frame(profiler, &frame));
    assert_string_equal(tree_of(frame), "next");
    assert_int_equal(diagnostics.count, 1);
    assert_contains(diagnostics.message, "early return");
}

static void a_scope_leaked_on_a_stream_is_given_up(void **state)
{
    (void)state;
    for (int is_asked = 0; is_asked < 2; is_asked++) {
        start_scripted((kt_profiler_desc){0}, (fake_desc){.runs_as_recorded = true});
        fake_begin(fake, 1, "leak");
        assert_int_equal(kt_end_frame(profiler), KT_ERROR_OPEN_SCOPE);
        if (is_asked)
            kt_abandon_scopes(profiler);
        leaf(1, "later", 10);
        run(1);
        assert_string_equal(tree_of(finish_frame()), is_asked ? "leak?,later" : "leak?(later)");
        leaf(1, "next", 10);
        run(1);
        assert_string_equal(tree_of(finish_frame()), "next");
        assert_int_equal(diagnostics.count, 1);
        assert_int_equal(fake->marker_depth, 0);
    }
}

static void scopes_nest_thousands_deep(void **state)
{
    (void)state;
    start();
    static kt_scope scopes[5000];
    for (size_t i = 0; i < KT_COUNT(scopes); i++)
        scopes[i] = fake_begin(fake, 1, "level");
    for (size_t i = KT_COUNT(scopes); i--;)
        fake_end(fake, 1, scopes[i]);
    run(1);
    size_t depth = 0;
    for (const kt_scope_result *scope = finish_frame()->first_scope; scope; scope = scope->first_child)
        depth += scope->timing == KT_TIMING_VALID;
    assert_int_equal(depth, KT_COUNT(scopes));
}

static void a_stalled_gpu_keeps_the_oldest_frames(void **state)
{
    (void)state;
    start();
    fake->is_stalled = true;
    const kt_frame *frame;
    for (int i = 0; i < 100; i++) {
        leaf(1, "work", 10);
        run(1);
        assert_ok(kt_end_frame(profiler));
        assert_int_equal(kt_poll_frame(profiler, &frame), KT_NOT_READY);
    }
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED_FRAMES), 97); /* three may be pending by default */
    assert_ok(kt_set_max_pending_frames(profiler, 2));
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED_FRAMES), 98);
    fake->is_stalled = false;
    for (uint64_t number = 0; number < 2; number++) {
        assert_ok(kt_poll_frame(profiler, &frame));
        assert_int_equal(frame->number, number);
    }
    assert_int_equal(kt_poll_frame(profiler, &frame), KT_NOT_READY);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 100);
}

static void a_list_that_is_never_submitted_holds_nothing_up(void **state)
{
    (void)state;
    start();
    leaf(2, "never", 10);
    for (int i = 0; i < 8000; i++) {
        for (int j = 0; j < 25; j++)
            leaf(1, "work", 10);
        run(1);
        assert_int_equal(finish_frame()->scope_count, 25);
    }
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 200000);
    assert_in_range(fake->block_count, 2, 3);
}

static void losses_do_not_block_later_frames(void **state)
{
    (void)state;
    start();
    fake->fails_to_create_blocks = true;
    leaf(1, "no query", 10);
    run(1);
    assert_int_equal(finish_frame()->first_scope->timing, KT_TIMING_DROPPED);
    assert_int_equal(diagnostics.id, KT_DIAGNOSTIC_DRIVER);

    fake->fails_to_create_blocks = false;
    fake->loses_batches = true;
    leaf(1, "lost", 10);
    run(1);
    assert_string_equal(tree_of(finish_frame()), "lost?");
    fake->loses_batches = false;
    leaf(1, "fine", 10);
    run(1);
    assert_string_equal(tree_of(finish_frame()), "fine");

    fake->is_stalled = true;
    leaf(1, "device lost", 10);
    run(1);
    kt_gpu_lose(&fake->gpu);
    assert_string_equal(tree_of(finish_frame()), "device lost?");
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 3);
}

static void what_does_not_fit_is_counted(void **state)
{
    (void)state;
    for (int is_stream = 0; is_stream < 2; is_stream++) {
        start_scripted((kt_profiler_desc){.buffer_bytes = 1, .max_frame_scopes = 100},
                       (fake_desc){.runs_as_recorded = is_stream});
        static kt_scope scopes[5000];
        for (size_t i = 0; i < KT_COUNT(scopes); i++)
            scopes[i] = fake_begin(fake, 1, "level");
        for (size_t i = KT_COUNT(scopes); i--;)
            fake_end(fake, 1, scopes[i]);
        run(1);
        const kt_frame *frame = finish_frame();
        assert_true(frame->scope_count <= 100 && frame->omitted_count > 3000);
        leaf(1, "next", 10);
        run(1);
        const kt_scope_result *next = finish_frame()->first_scope;
        kt_times times;
        kt_get_statistics(profiler, "next", &times, NULL);
        assert_true(next && times.last_ns == 10);
        kt_flush(profiler);
        assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID) + kt_get_tally(profiler, KT_TALLY_DROPPED), 5001);
    }
}

static void a_frame_prints_as_a_tree(void **state)
{
    (void)state;
    start();
    kt_scope outer = fake_begin(fake, 1, "outer");
    leaf(1, "\x1b[31m", 1500000);
    fake_end(fake, 1, outer);
    kt_enable_timer(profiler, false);
    leaf(1, "off", 10);
    run(1);
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    assert_ok(kt_frame_print(finish_frame(), file));
    assert_int_equal(fclose(file), 0);
    assert_contains(text, "frame 0\n  outer                                           1.500 ms\n    \\x1b[31m ");
    assert_contains(text, "\n  off                                               n/a (the timer was off)\n");
    free(text);
}

static void a_burst_of_scopes_reaches_the_trace_whole(void **state)
{
    (void)state;
    start();
    for (int i = 0; i < 70000; i++)
        leaf(1, "burst", 10);
    run(1);
    kt_trace *trace = snapshot();
    assert_int_equal(count_events(trace, KT_EVENT_GPU_SCOPE, "burst"), 70000);
    assert_int_equal(sum_marks(trace, KT_EVENT_DROPPED), 0);
    kt_trace_destroy(trace);
}

static void a_scope_that_cannot_be_written_is_counted_once(void **state)
{
    (void)state;
    start();
    for (int i = 0; i < 70000; i++)
        leaf(1, "burst", 10);
    run(1);
    kt_lock(&profiler->threads_lock); /* holds the writer up */
    kt_status status = kt_end_frame(profiler);
    kt_unlock(&profiler->threads_lock);
    assert_ok(status);
    kt_trace *trace = snapshot();
    int64_t written = (int64_t)count_events(trace, KT_EVENT_GPU_SCOPE, "burst");
    assert_in_range(written + sum_marks(trace, KT_EVENT_DROPPED), 70000, 70001); /* the frame's mark may be lost too */
    kt_trace_destroy(trace);
}

static void a_flood_of_one_diagnostic_does_not_hide_another(void **state)
{
    (void)state;
    start();
    for (char label[2] = "!"; label[0] <= '~'; label[0]++) {
        kt_scope scope = kt_begin(profiler, label);
        kt_end(scope);
        kt_end(scope);
    }
    assert_int_equal(diagnostics.count, 32);
    kt_gpu_lose(&fake->gpu);
    assert_contains(diagnostics.message, "the device was lost");
}

static void a_stream_with_too_many_batches_loses_none_uncounted(void **state)
{
    (void)state;
    start_scripted((kt_profiler_desc){0}, (fake_desc){.runs_as_recorded = true});
    fake->is_stalled = true;
    for (int i = 0; i < 16500; i++) {
        leaf(1, "waiting", 10);
        kt_gpu_collect(&fake->gpu);
    }
    fake_destroy(fake);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 16500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(a_list_recorded_once_gives_a_sample_for_each_submit),
        SCRIPTED(a_scope_spans_lists),
        SCRIPTED(an_explicit_parent_may_be_submitted_after_its_child),
        SCRIPTED(overlapping_queues_keep_their_true_lengths),
        SCRIPTED(a_scope_submitted_without_its_end_spoils_one_frame_only),
        SCRIPTED(a_scope_leaked_on_a_stream_is_given_up),
        SCRIPTED(scopes_nest_thousands_deep),
        SCRIPTED(a_stalled_gpu_keeps_the_oldest_frames),
        SCRIPTED(a_list_that_is_never_submitted_holds_nothing_up),
        SCRIPTED(losses_do_not_block_later_frames),
        SCRIPTED(what_does_not_fit_is_counted),
        SCRIPTED(a_frame_prints_as_a_tree),
        SCRIPTED(a_burst_of_scopes_reaches_the_trace_whole),
        SCRIPTED(a_scope_that_cannot_be_written_is_counted_once),
        SCRIPTED(a_flood_of_one_diagnostic_does_not_hide_another),
        SCRIPTED(a_stream_with_too_many_batches_loses_none_uncounted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
