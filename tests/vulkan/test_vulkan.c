/* The library's Vulkan scopes, beyond the conformance suite. Each test runs with and without host query reset, on
 * whichever driver the environment names. Times are exact on the fake driver. */
#include "fixture.h"

static void scopes_work_in_multiview_passes_and_secondaries(void **state)
{
    (void)state;
    VkCommandBuffer inner = secondary(IN_PASS);
    KT_VK_SCOPE(gpu, inner, "secondary")
        stage_draw(&own, inner);
    VkCommandBuffer commands = plain(ONCE);
    KT_VK_SCOPE(gpu, commands, "inline") {
        app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_INLINE);
        kt_vk_set_view_mask(gpu, commands, THREE_VIEWS);
        for (int i = 0; i < 100; i++) /* past the end of a query pool */
            KT_VK_SCOPE(gpu, commands, "draw")
                stage_draw(&own, commands);
        kt_vk_set_view_mask(gpu, commands, 0);
        vkCmdEndRenderPass(commands);
    }
    KT_VK_SCOPE(gpu, commands, "executed") {
        app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
        kt_vk_execute(gpu, commands, 1, (VkCommandBuffer[]){ended(inner)});
        vkCmdEndRenderPass(commands);
    }
    submit(ended(commands));
    const kt_frame *frame = finish_frame();
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 103);
    assert_takes(scope_named(frame, "inline"), INT64_C(100) * FAKE_DRAW_NS);
    for (const kt_scope_result *draw = scope_named(frame, "draw"); draw && own.fake; draw = draw->next_sibling)
        assert_takes(draw, FAKE_DRAW_NS);
    assert_string_equal(scope_named(frame, "secondary")->parent->label, "executed");
}

static void a_scope_spans_command_buffers(void **state)
{
    (void)state;
    VkCommandBuffer first = plain(ONCE);
    VkCommandBuffer second = plain(ONCE);
    kt_scope both = kt_vk_begin(gpu, first, "both");
    with_work(first, "a", 10);
    kt_vk_end(gpu, with_work(second, "b", 20), both);
    submit(ended(first));
    submit(ended(second));
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "both(a,b)");
    assert_true(gpu_ns(frame->first_scope) >= gpu_ns(scope_named(frame, "a")) + gpu_ns(scope_named(frame, "b")));
    assert_int_equal(said.count, 0);
}

static void an_explicit_parent_may_be_on_another_command_buffer(void **state)
{
    (void)state;
    VkCommandBuffer first = plain(ONCE);
    VkCommandBuffer second = plain(ONCE);
    kt_scope parent = kt_vk_begin_static(gpu, first, "parent");
    kt_scope child = kt_vk_begin_in(gpu, second, parent, "child");
    kt_vk_end(gpu, with_work(second, "work", 10), child);
    kt_vk_end(gpu, first, parent);
    submit(ended(first));
    submit(ended(second));
    assert_string_equal(tree_of(finish_frame()), "parent(child(work))");
}

static void a_forgotten_recording_leaves_no_scopes(void **state)
{
    (void)state;
    VkCommandBuffer commands = ended(with_work(plain(ONCE), "forgotten", 10));
    kt_vk_forget(gpu, commands);
    app_begin_commands(commands, ONCE);
    submit(ended(with_work(commands, "kept", 10)));
    assert_string_equal(tree_of(finish_frame()), "kept");
    assert_int_equal(said.count, 0);
}

static void each_submit_of_a_recording_is_a_sample(void **state)
{
    (void)state;
    VkCommandBuffer overlapping = ended(with_work(plain(SIMULTANEOUS), "o", 10));
    VkCommandBuffer in_turn = ended(with_work(primary(own.app.family, 0), "t", 20));
    for (int i = 0; i < 3; i++)
        submit(overlapping);
    for (int i = 0; i < 3; i++) {
        vkDeviceWaitIdle(own.app.device);
        submit(in_turn);
    }
    const kt_frame *frame = finish_frame();
    assert_string_equal(tree_of(frame), "o,o,o,t,t,t");
    for (const kt_scope_result *scope = frame->first_scope; scope; scope = scope->next_sibling) {
        assert_takes(scope, *scope->label == 'o' ? 10000 : 20000);
        assert_true(!scope->next_sibling || scope->end_ns <= scope->next_sibling->start_ns + 2);
    }
}

static void a_secondary_that_runs_twice_loses_one_sample_and_says_so(void **state)
{
    (void)state;
    VkCommandBuffer twice = ended(with_work(secondary(SIMULTANEOUS), "s", 10));
    VkCommandBuffer commands = primary(own.app.family, ONCE);
    kt_vk_execute(gpu, commands, 2, (VkCommandBuffer[]){twice, twice});
    submit(ended(commands));
    assert_string_equal(tree_of(finish_frame()), "s?,s");
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 1);
}

static void a_recording_without_scopes_shows_none_of_the_last_one(void **state)
{
    (void)state;
    VkCommandBuffer commands = ended(with_work(plain(ONCE), "once", 10));
    submit(commands);
    assert_string_equal(tree_of(finish_frame()), "once");
    app_begin_commands(commands, ONCE);
    stage_work(&own, commands, 1);
    submit(ended(commands));
    assert_string_equal(tree_of(finish_frame()), "");
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 0);
}

static void every_family_is_timed_or_says_why_not(void **state)
{
    (void)state;
    for (uint32_t family = 0; family < own.app.family_count; family++) {
        VkQueueFamilyProperties about = own.app.families[family];
        bool can_copy = about.queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
        bool can_fill = can_copy || about.queueFlags & VK_QUEUE_TRANSFER_BIT;
        VkCommandBuffer commands = primary(family, 0);
        KT_VK_SCOPE(gpu, commands, "fill")
            if (can_fill)
                vkCmdFillBuffer(commands, own.grinder.values.handle, 0, VK_WHOLE_SIZE, 1);
        ended(commands);
        for (int i = 0; i < 2; i++) {
            vkDeviceWaitIdle(own.app.device);
            CHECK(submit_to(stage_queue(&own, family, 0), commands));
        }
        const kt_frame *frame = finish_frame();
        bool is_timed = about.timestampValidBits && (can_copy || own.app.has_host_query_reset);
        assert_string_equal(tree_of(frame), is_timed ? "fill,fill" : "fill?,fill?");
        if (!is_timed)
            assert_contains(frame->first_scope->reason, about.timestampValidBits ? "hostQueryReset" : "no timestamps");
        else if (can_fill)
            assert_takes(frame->first_scope, FAKE_FILL_NS);
    }
}

static void an_unmatched_end_gives_one_diagnostic_and_the_next_frame_is_right(void **state)
{
    (void)state;
    VkCommandBuffer commands = plain(ONCE);
    kt_scope scope = kt_vk_begin(gpu, commands, "twice");
    kt_vk_end(gpu, commands, scope);
    kt_vk_end(gpu, commands, scope);
    submit(ended(commands));
    assert_string_equal(tree_of(finish_frame()), "twice");
    assert_int_equal(said.count, 1);
    assert_contains(said.message, "twice");
    submit(ended(with_work(plain(ONCE), "next", 10)));
    assert_string_equal(tree_of(finish_frame()), "next");
}

static void bad_arguments_are_refused_and_a_null_gpu_still_submits(void **state)
{
    (void)state;
    kt_vk *other = gpu;
    assert_int_equal(kt_vk_create(profiler, NULL, &other), KT_ERROR_ARGUMENT);
    assert_null(other);
    kt_vk_desc desc = usual_desc();
    desc.queue_family = 31;
    assert_int_equal(kt_vk_create(profiler, &desc, &other), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "no queue family 31");
    desc = usual_desc();
    desc.timestamp_period_ns = -1;
    assert_int_equal(kt_vk_create(profiler, &desc, &other), KT_ERROR_ARGUMENT);
    assert_null(kt_vk_begin(gpu, VK_NULL_HANDLE, "nowhere").recorder);
    assert_int_equal(said.id, KT_DIAGNOSTIC_MISUSE);

    const app_frame *frame = app_begin_frame(&own.app);
    KT_VK_SCOPE(NULL, frame->commands, "nothing")
        stage_work(&own, frame->commands, 1);
    VkSubmitInfo info = app_end_commands(&frame->commands);
    assert_int_equal(kt_vk_submit(NULL, own.app.queue, 1, &info, frame->fence), VK_SUCCESS);
    assert_int_equal(vkWaitForFences(own.app.device, 1, &frame->fence, VK_TRUE, 10 * KT_SECOND), VK_SUCCESS);
}

/* Each frame's result is there as soon as its own fence is, and is neither stale nor zero. */
static void a_recording_that_is_never_submitted_holds_nothing_up(void **state)
{
    (void)state;
    bool is_software = own.app.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    unsigned frames = is_software ? 50 : own.fake ? 2000 : 10000;
    unsigned scopes = own.fake ? 100 : 2;
    ended(with_work(plain(ONCE), "never", 1));
    unsigned pools_before = own.fake ? own.fake->query_pool_count : 0;
    int64_t latest_ns = 0;
    for (unsigned number = 0; number < frames; number++) {
        const app_frame *slot = app_begin_frame(&own.app);
        for (unsigned i = 0; i < scopes; i++)
            with_work(slot->commands, "work", 1);
        VkSubmitInfo info = app_end_commands(&slot->commands);
        CHECK(kt_vk_submit(gpu, own.app.queue, 1, &info, slot->fence));
        CHECK(vkWaitForFences(own.app.device, 1, &slot->fence, VK_TRUE, UINT64_MAX));
        assert_ok(kt_end_frame(profiler));
        const kt_frame *frame;
        assert_ok(kt_poll_frame(profiler, &frame));
        assert_takes(frame->first_scope, 1000);
        assert_true(frame->first_scope->start_ns > latest_ns);
        latest_ns = frame->first_scope->start_ns;
    }
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), frames * scopes);
    if (own.fake)
        assert_in_range(own.fake->query_pool_count - pools_before, 1, 2 * APP_FRAMES_IN_FLIGHT);
}

static void scopes_that_are_never_submitted_get_one_diagnostic(void **state)
{
    (void)state;
    for (int i = 0; i < 20; i++)
        finish_frame();
    ended(with_work(plain(ONCE), "unseen", 1));
    finish_frame();
    assert_int_equal(said.count, 0);
    for (int i = 0; i < 20; i++)
        assert_null(finish_frame()->first_scope);
    assert_int_equal(said.count, 1);
    assert_contains(said.message, "kt_vk_submit in place of vkQueueSubmit");
}

static void so_do_those_of_a_program_that_ends_no_frames(void **state)
{
    (void)state;
    ended(with_work(plain(ONCE), "unseen", 1));
    kt_vk_destroy(gpu);
    assert_int_equal(said.count, 1);
    assert_contains(said.message, "kt_vk_submit in place of vkQueueSubmit");
}

int main(void)
{
    const struct CMUnitTest anywhere[] = {
        TEST(scopes_work_in_multiview_passes_and_secondaries),
        TEST(scopes_that_are_never_submitted_get_one_diagnostic),
        TEST(so_do_those_of_a_program_that_ends_no_frames),
        TEST(a_scope_spans_command_buffers),
        TEST(an_explicit_parent_may_be_on_another_command_buffer),
        TEST(a_forgotten_recording_leaves_no_scopes),
        TEST(each_submit_of_a_recording_is_a_sample),
        TEST(a_secondary_that_runs_twice_loses_one_sample_and_says_so),
        TEST(a_recording_without_scopes_shows_none_of_the_last_one),
        TEST(every_family_is_timed_or_says_why_not),
        TEST(an_unmatched_end_gives_one_diagnostic_and_the_next_frame_is_right),
        TEST(bad_arguments_are_refused_and_a_null_gpu_still_submits),
        TEST(a_recording_that_is_never_submitted_holds_nothing_up),
    };
    int failures = 0;
    for (int wants_timing = 0; wants_timing < 2; wants_timing++) {
        stage_open(&own, (app_options){.wants_timing = wants_timing}, THREE_VIEWS);
        failures += cmocka_run_group_tests(anywhere, NULL, NULL);
        if (own.fake)
            failures += run_tests_on_the_fake();
        stage_close(&own);
    }
    return failures || own.app.complaint_count;
}
