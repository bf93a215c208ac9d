/* The library's Vulkan scopes, beyond the conformance suite. Each test runs with and without host query reset, on
 * whichever driver the environment names. Times are exact on the fake driver, and some tests need it. */
#include "base/buffer.h"
#include "stage.h"
#include "support/inspect.h"
#include "support/test.h"

#include <kerntime/vulkan.h>

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define IN_PASS VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT

static stage own;
static caught said;
static kt_profiler *profiler;
static kt_vk *gpu;

static kt_vk_desc usual_desc(void)
{
    return KT_DESC(kt_vk_desc, .instance = own.app.instance, .physical_device = own.app.card, .device = own.app.device,
                   .queue_family = own.app.family, .has_host_query_reset = own.app.has_host_query_reset);
}

static int attach(void **state)
{
    (void)state;
    said = (caught){0};
    kt_vk_desc desc = usual_desc();
    assert_ok(kt_profiler_create(&KT_DESC(kt_profiler_desc, .log = catch_into(&said)), &profiler));
    assert_ok(kt_vk_create(profiler, &desc, &gpu));
    return 0;
}

static int detach(void **state)
{
    (void)state;
    vkDeviceWaitIdle(own.app.device);
    kt_profiler_destroy(profiler);
    assert_int_equal(own.app.complaint_count, 0);
    return 0;
}

static VkCommandBuffer described(VkCommandBuffer commands, uint32_t family, VkCommandBufferLevel level,
                                 VkCommandBufferUsageFlags usage)
{
    kt_vk_describe(gpu, commands,
                   &KT_DESC(kt_vk_command_desc, .queue_family = family, .level = level, .usage = usage,
                            .view_mask = usage & IN_PASS ? THREE_VIEWS : 0));
    return commands;
}

static VkCommandBuffer plain(VkCommandBufferUsageFlags usage)
{
    return stage_primary(&own, own.app.family, usage);
}

static VkCommandBuffer primary(uint32_t family, VkCommandBufferUsageFlags usage)
{
    return described(stage_primary(&own, family, usage), family, VK_COMMAND_BUFFER_LEVEL_PRIMARY, usage);
}

static VkCommandBuffer secondary(VkCommandBufferUsageFlags usage)
{
    return described(stage_secondary(&own, usage), own.app.family, VK_COMMAND_BUFFER_LEVEL_SECONDARY, usage);
}

static VkCommandBuffer ended(VkCommandBuffer commands)
{
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

static VkCommandBuffer with_work(VkCommandBuffer commands, const char *label, uint32_t groups)
{
    app_barrier(commands);
    kt_scope scope = kt_vk_begin(gpu, commands, label);
    grind(&own.grinder, commands, groups, 50);
    kt_vk_end(gpu, commands, scope);
    return commands;
}

static VkResult submit_to(VkQueue queue, VkCommandBuffer commands)
{
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    return kt_vk_submit(gpu, queue, 1, &info, VK_NULL_HANDLE);
}

static void submit(VkCommandBuffer commands)
{
    CHECK(submit_to(own.app.queue, commands));
}

static const kt_frame *finish_frame(void)
{
    const kt_frame *frame;
    vkDeviceWaitIdle(own.app.device);
    assert_ok(kt_end_frame(profiler));
    assert_ok(kt_poll_frame(profiler, &frame));
    return frame;
}

static void assert_takes(const kt_scope_result *scope, int64_t fake_ns)
{
    assert_int_equal(scope->timing, KT_TIMING_VALID);
    if (own.fake)
        assert_near(gpu_ns(scope), fake_ns, 2);
    else
        assert_true(gpu_ns(scope) > 0);
}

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

static void a_recording_on_two_queues_at_once_is_dropped(void **state)
{
    (void)state;
    VkCommandBuffer commands = ended(with_work(plain(SIMULTANEOUS), "s", 10));
    own.fake->is_stalled = true;
    for (uint32_t i = 0; i < 4; i++) {
        CHECK(submit_to(stage_queue(&own, FAKE_GRAPHICS, i % 2), commands));
        if (i >= 1) {
            own.fake->is_stalled = false;
            vkDeviceWaitIdle(own.app.device);
        }
    }
    assert_string_equal(tree_of(finish_frame()), "s?,s?,s,s");
}

static void described_recordings_need_no_commands_of_ours(void **state)
{
    (void)state;
    unsigned before = own.fake->query_copy_count;
    VkCommandBuffer commands = ended(with_work(primary(FAKE_GRAPHICS, ONCE), "s", 10));
    VkDeviceGroupSubmitInfo group = {.sType = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO,
                                     .commandBufferCount = 1,
                                     .pCommandBufferDeviceMasks = &(uint32_t){1}};
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .pNext = &group, .commandBufferCount = 1, .pCommandBuffers = &commands};
    CHECK(kt_vk_submit(gpu, own.app.queue, 1, &info, VK_NULL_HANDLE));
    assert_takes(finish_frame()->first_scope, 10000);
    assert_int_equal(own.fake->query_copy_count - before, !own.app.has_host_query_reset);
}

static void a_refused_submit_can_be_retried(void **state)
{
    (void)state;
    VkCommandBuffer commands = ended(with_work(plain(ONCE), "s", 10));
    VkCommandBufferSubmitInfo entry = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                       .commandBuffer = commands};
    VkSubmitInfo2 info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .commandBufferInfoCount = 1, .pCommandBufferInfos = &entry};
    own.fake->fails_submit = true;
    assert_int_equal(kt_vk_submit2(gpu, own.app.queue, 1, &info, VK_NULL_HANDLE), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_int_equal(kt_vk_submit2(gpu, own.app.queue, 1, &info, VK_NULL_HANDLE), VK_SUCCESS);
    assert_string_equal(tree_of(finish_frame()), "s");
}

static void a_lost_device_gives_one_diagnostic_and_its_frames(void **state)
{
    (void)state;
    VkCommandBuffer commands = ended(with_work(plain(SIMULTANEOUS), "s", 10));
    own.fake->is_stalled = true;
    submit(commands);
    own.fake->is_lost = true;
    assert_string_equal(tree_of(finish_frame()), "s?");
    assert_int_equal(submit_to(own.app.queue, commands), VK_ERROR_DEVICE_LOST);
    assert_int_equal(said.count, 1);
    assert_int_equal(said.id, KT_DIAGNOSTIC_DRIVER);
    own.fake->is_stalled = false;
    vkDeviceWaitIdle(own.app.device);
    own.fake->is_lost = false;
}

static void destroying_waits_for_running_work_and_leaks_nothing(void **state)
{
    (void)state;
    VkCommandBuffer commands = plain(ONCE);
    int objects_before = own.fake->object_count;
    submit(ended(with_work(commands, "s", 100000)));
    kt_vk_destroy(gpu);
    assert_int_equal(own.fake->object_count, objects_before);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 1);
}

/* The fake driver would use freed memory if the work's objects had gone. */
static void destroying_leaves_stuck_work_alone(void **state)
{
    (void)state;
    own.fake->is_stalled = true;
    submit(ended(with_work(plain(ONCE), "s", 10)));
    int objects_before = own.fake->object_count;
    kt_vk_destroy(gpu);
    assert_int_equal(own.fake->object_count, objects_before);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 1);
    own.fake->is_stalled = false;
}

/* A loader for a driver that has only the KHR extension. As a real one does, it hands out the EXT's query anyway. */
static unsigned domain_query_count;

static VkResult count_domain_query(VkPhysicalDevice card, uint32_t *count, VkTimeDomainEXT *domains)
{
    domain_query_count++;
    return ((PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)vkGetInstanceProcAddr(
        own.app.instance, "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT"))(card, count, domains);
}

static PFN_vkVoidFunction get_from_newer_device(VkDevice device, const char *name)
{
    if (strcmp(name, "vkGetCalibratedTimestampsEXT") == 0)
        return NULL;
    return vkGetDeviceProcAddr(device,
                               strcmp(name, "vkGetCalibratedTimestampsKHR") ? name : "vkGetCalibratedTimestampsEXT");
}

static PFN_vkVoidFunction get_from_newer_instance(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT") == 0)
        return abort;
    if (strcmp(name, "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR") == 0)
        return (PFN_vkVoidFunction)count_domain_query;
    return strcmp(name, "vkGetDeviceProcAddr") ? vkGetInstanceProcAddr(instance, name)
                                               : (PFN_vkVoidFunction)get_from_newer_device;
}

static void time_domains_are_asked_of_the_extension_that_is_enabled(void **state)
{
    (void)state;
    kt_vk_desc desc = usual_desc();
    desc.get_instance_proc_addr = get_from_newer_instance;
    kt_vk_destroy(gpu);
    domain_query_count = 0;
    assert_ok(kt_vk_create(profiler, &desc, &gpu));
    assert_int_equal(domain_query_count > 0, own.app.has_host_query_reset); /* which comes with calibration here */
}

static _Atomic int failing_allocation;

static void *failing_reallocate(void *user, void *memory, size_t size)
{
    (void)user;
    if (size && failing_allocation > 0 && --failing_allocation == 0)
        return NULL;
    if (size)
        return realloc(memory, size);
    free(memory);
    return NULL;
}

/* Whether the failure came to pass. */
static bool run_with_failure(VkCommandBuffer commands, int number, bool is_in_driver)
{
    int objects = own.fake->object_count;
    kt_vk_desc desc = usual_desc();
    kt_profiler_desc hooks =
        KT_DESC(kt_profiler_desc, .allocator = {failing_reallocate, NULL}, .log = catch_into(&said));
    assert_ok(kt_profiler_create(&hooks, &profiler));
    failing_allocation = is_in_driver ? 0 : number;
    own.fake->failing_creation = is_in_driver ? number : 0;
    kt_vk_create(profiler, &desc, &gpu);
    for (int i = 0; i < 2; i++) {
        app_begin_commands(commands, ONCE);
        submit(ended(with_work(commands, "s", 10)));
        vkDeviceWaitIdle(own.app.device);
        kt_end_frame(profiler);
        for (const kt_frame *frame; kt_poll_frame(profiler, &frame) == KT_OK;)
            if (frame->first_scope && frame->first_scope->timing == KT_TIMING_VALID)
                assert_takes(frame->first_scope, 10000);
    }
    kt_profiler_destroy(profiler);
    profiler = NULL;
    assert_int_equal(own.fake->object_count, objects);
    bool has_failed = !failing_allocation && !own.fake->failing_creation;
    failing_allocation = own.fake->failing_creation = 0;
    return has_failed;
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    kt_profiler_destroy(profiler);
    VkCommandBuffer commands = plain(ONCE);
    own.fake->allows_missing_reset = !own.app.has_host_query_reset;
    for (int is_in_driver = 0; is_in_driver < 2; is_in_driver++) {
        int number = 1;
        while (run_with_failure(commands, number, is_in_driver))
            number++;
        assert_true(number > 5);
    }
    own.fake->allows_missing_reset = false;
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

/* An exit handler for each would stay on the C library's list, which every dlclose goes through. */
static void devices_that_come_and_go_leave_nothing_behind(void **state)
{
    (void)state;
    kt_vk_desc desc = usual_desc();
    size_t bytes_before = 0;
    for (int i = 0; i < 5000; i++) {
        bytes_before = i == 100 ? mallinfo2().uordblks : bytes_before;
        kt_vk_destroy(gpu);
        assert_ok(kt_vk_create(profiler, &desc, &gpu));
    }
    assert_in_range(mallinfo2().uordblks, 0, bytes_before + 50000);
}

static VkCommandBuffer part_of_pass(VkRenderingFlags flags)
{
    VkCommandBuffer commands = plain(SIMULTANEOUS);
    kt_vk_describe(
        gpu, commands,
        &KT_DESC(kt_vk_command_desc, .usage = SIMULTANEOUS, .resumes_pass = flags & VK_RENDERING_RESUMING_BIT));
    vkCmdBeginRendering(commands, &(VkRenderingInfo){.sType = VK_STRUCTURE_TYPE_RENDERING_INFO, .flags = flags});
    KT_VK_SCOPE(gpu, commands, "part")
        stage_draw(&own, commands);
    vkCmdEndRendering(commands);
    return ended(commands);
}

/* The fake driver would abort. */
static void nothing_comes_between_the_parts_of_a_pass_when_one_is_given_twice(void **state)
{
    (void)state;
    VkCommandBuffer middle = part_of_pass(VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT);
    VkCommandBuffer parts[] = {part_of_pass(VK_RENDERING_SUSPENDING_BIT), middle, middle,
                               part_of_pass(VK_RENDERING_RESUMING_BIT)};
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 4, .pCommandBuffers = parts};
    CHECK(kt_vk_submit(gpu, own.app.queue, 1, &info, VK_NULL_HANDLE));
    const kt_scope_result *first = finish_frame()->first_scope;
    assert_takes(first, FAKE_DRAW_NS);
    assert_int_equal(first->next_sibling->timing, KT_TIMING_UNSUPPORTED);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, attach, detach)

static kt_buffer labels;

static void note_label(VkCommandBuffer commands, const VkDebugUtilsLabelEXT *label)
{
    (void)commands;
    kt_print(&labels, "%s(", label->pLabelName);
}

static void note_label_end(VkCommandBuffer commands)
{
    (void)commands;
    kt_print(&labels, ")");
}

static PFN_vkVoidFunction get_noting_labels(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkCmdBeginDebugUtilsLabelEXT") == 0)
        return (PFN_vkVoidFunction)note_label;
    return strcmp(name, "vkCmdEndDebugUtilsLabelEXT") ? vkGetInstanceProcAddr(instance, name)
                                                      : (PFN_vkVoidFunction)note_label_end;
}

static void markers_are_debug_labels_and_pair_up_across_switches(void **state)
{
    (void)state;
    kt_vk_desc desc = usual_desc();
    desc.get_instance_proc_addr = get_noting_labels;
    kt_vk_destroy(gpu);
    assert_ok(kt_vk_create(profiler, &desc, &gpu));
    VkCommandBuffer commands = plain(ONCE);
    KT_VK_SCOPE(gpu, commands, "outer") {
        kt_enable_markers(profiler, false);
        KT_VK_SCOPE(gpu, commands, "unmarked") {
            kt_enable_markers(profiler, true);
            with_work(commands, "inner", 1);
        }
        kt_enable_markers(profiler, false);
    }
    submit(ended(commands));
    assert_string_equal(kt_buffer_text(&labels), "outer(inner())");
    kt_buffer_free(&labels);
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
    const struct CMUnitTest on_the_fake[] = {
        TEST(a_recording_on_two_queues_at_once_is_dropped),
        TEST(described_recordings_need_no_commands_of_ours),
        TEST(markers_are_debug_labels_and_pair_up_across_switches),
        TEST(a_refused_submit_can_be_retried),
        TEST(a_lost_device_gives_one_diagnostic_and_its_frames),
        TEST(time_domains_are_asked_of_the_extension_that_is_enabled),
        TEST(devices_that_come_and_go_leave_nothing_behind),
        TEST(every_allocation_may_fail),
        TEST(destroying_waits_for_running_work_and_leaks_nothing),
        TEST(nothing_comes_between_the_parts_of_a_pass_when_one_is_given_twice),
        TEST(destroying_leaves_stuck_work_alone),
    };
    int failures = 0;
    for (int wants_timing = 0; wants_timing < 2; wants_timing++) {
        stage_open(&own, (app_options){.wants_timing = wants_timing}, THREE_VIEWS);
        failures += cmocka_run_group_tests(anywhere, NULL, NULL);
        if (own.fake)
            failures += cmocka_run_group_tests(on_the_fake, NULL, NULL);
        stage_close(&own);
    }
    return failures || own.app.complaint_count;
}
