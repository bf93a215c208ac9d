/* The tests of the library's Vulkan scopes that need the fake driver, to stall, fail or count what it is asked. */
#include "base/buffer.h"
#include "fixture.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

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

int run_tests_on_the_fake(void)
{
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
    return cmocka_run_group_tests(on_the_fake, NULL, NULL);
}
