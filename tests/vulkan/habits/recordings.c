/* Habits in how a program records, submits and ends. */
#include "habits.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *record_second_half(void *commands)
{
    stage_work(&own, commands, 20);
    app_end_label(&own.app, commands);
    CHECK(vkEndCommandBuffer(commands));
    return NULL;
}

static void split_label(void)
{
    VkCommandBuffer first = primary(ONCE);
    VkCommandBuffer second = primary(ONCE);
    pthread_t thread;
    if (pthread_create(&thread, NULL, record_second_half, second) || pthread_join(thread, NULL))
        abort();
    app_begin_label(&own.app, first, "split");
    stage_work(&own, first, 10);
    CHECK(vkEndCommandBuffer(first));

    VkDebugUtilsLabelEXT label = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = "on the queue"};
    LOAD(vkQueueBeginDebugUtilsLabelEXT)(own.app.queue, &label);
    submit(own.app.queue, 1, &first);
    submit(own.app.queue, 1, &second);
    LOAD(vkQueueEndDebugUtilsLabelEXT)(own.app.queue);
}

static VkCommandBuffer labelled_work(VkCommandBuffer commands, const char *label, uint32_t groups)
{
    LABELLED(commands, label)
        stage_work(&own, commands, groups);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

static void reuse(void)
{
    VkCommandBuffer overlapping = labelled_work(primary(SIMULTANEOUS), "overlapping", 10);
    submit(own.app.queue, 1, &overlapping);
    submit(own.app.queue, 2, (VkCommandBuffer[]){overlapping, overlapping});
    VkCommandBuffer in_turn = labelled_work(primary(0), "in turn", 20);
    for (int i = 0; i < 5; i++) {
        submit(own.app.queue, 1, &in_turn);
        wait_idle();
    }
    VkCommandBuffer secondary = labelled_work(stage_secondary(&own, SIMULTANEOUS), "secondary", 30);
    VkCommandBuffer commands = primary(ONCE);
    vkCmdExecuteCommands(commands, 2, (VkCommandBuffer[]){secondary, secondary});
    run(commands);
}

/* Enough draws that their queries, three each, meet the end of a pool. */
static void multiview(void)
{
    VkCommandBuffer commands = primary(ONCE);
    app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_INLINE);
    for (int i = 0; i < 100; i++)
        LABELLED(commands, "inline")
            stage_draw(&own, commands);
    vkCmdEndRenderPass(commands);

    VkCommandBuffer secondary = stage_secondary(&own, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
    LABELLED(secondary, "secondary")
        stage_draw(&own, secondary);
    CHECK(vkEndCommandBuffer(secondary));
    app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
    vkCmdExecuteCommands(commands, 1, &secondary);
    vkCmdEndRenderPass(commands);
    run(commands);
}

static void compute_after_pass(void)
{
    VkCommandBuffer commands = primary(ONCE);
    app_begin_pass(commands, &own.canvas, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdEndRenderPass(commands);
    grind(&own.grinder, commands, 64, 20000);
    run(commands);
}

static void tiler(void)
{
    own.fake->is_tiler = true;
    multiview();
}

static void clear_in_rendering(VkCommandBuffer commands, VkRenderingFlags flags)
{
    VkRenderingAttachmentInfo color = {.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                       .imageView = own.canvas.view,
                                       .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                       .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
    VkRenderingInfo info = {
        VK_STRUCTURE_TYPE_RENDERING_INFO, NULL, flags, {{0, 0}, own.canvas.size}, 1, 0, 1, &color, NULL, NULL};
    vkCmdBeginRendering(commands, &info);
    LABELLED(commands, "inside")
        if (own.fake)
            stage_draw(&own, commands);
    vkCmdEndRendering(commands);
}

static void ready_canvas(VkCommandBuffer commands)
{
    VkImageMemoryBarrier layout = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                   .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                   .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                   .image = own.canvas.image,
                                   .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL,
                         0, NULL, 1, &layout);
}

static void pass_in_secondary(void)
{
    VkCommandBuffer secondary = stage_secondary(&own, SIMULTANEOUS);
    clear_in_rendering(secondary, 0);
    CHECK(vkEndCommandBuffer(secondary));
    VkCommandBuffer commands = primary(ONCE);
    ready_canvas(commands);
    vkCmdExecuteCommands(commands, 1, &secondary);
    run(commands);
}

/* As Vulkan 1.4's extensions allow: a pass of secondaries has a draw of its own, and is ended by a newer command. */
static void newer_pass(void)
{
    VkCommandBuffer commands = primary(ONCE);
    VkRenderingInfo info = {.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                            .flags = VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT |
                                     VK_RENDERING_CONTENTS_INLINE_BIT_EXT};
    vkCmdBeginRendering(commands, &info);
    stage_draw(&own, commands);
    LOAD(vkCmdEndRendering2KHR)(commands, NULL);
    run(commands);
}

/* One pass in two command buffers, with a label that begins where no timestamp may be. */
static void suspend(void)
{
    VkCommandBuffer parts[] = {primary(SIMULTANEOUS), primary(ONCE)};
    ready_canvas(parts[0]);
    clear_in_rendering(parts[0], VK_RENDERING_SUSPENDING_BIT);
    LABELLED(parts[1], "around")
        clear_in_rendering(parts[1], VK_RENDERING_RESUMING_BIT);
    VkCommandBufferSubmitInfo infos[2];
    for (int i = 0; i < 2; i++) {
        CHECK(vkEndCommandBuffer(parts[i]));
        infos[i] = (VkCommandBufferSubmitInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL, parts[i], 0};
    }
    VkSubmitInfo2 info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .commandBufferInfoCount = 2, .pCommandBufferInfos = infos};
    CHECK(vkQueueSubmit2(own.app.queue, 1, &info, VK_NULL_HANDLE));
}

static VkCommandBuffer part_of_pass(VkCommandBuffer commands, VkRenderingFlags flags)
{
    if (!(flags & VK_RENDERING_RESUMING_BIT))
        ready_canvas(commands);
    clear_in_rendering(commands, flags);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

/* A pass with the same middle twice, then two passes with the same end, and then two whose ends share a secondary. */
static void repeated_parts(void)
{
    VkRenderingFlags suspends = VK_RENDERING_SUSPENDING_BIT;
    VkRenderingFlags resumes = VK_RENDERING_RESUMING_BIT;
    VkCommandBuffer starts[5];
    for (int i = 0; i < 5; i++)
        starts[i] = part_of_pass(primary(ONCE), suspends);
    VkCommandBuffer middle = part_of_pass(primary(SIMULTANEOUS), resumes | suspends);
    VkCommandBuffer end = part_of_pass(primary(SIMULTANEOUS), resumes);
    VkCommandBuffer secondary = part_of_pass(stage_secondary(&own, SIMULTANEOUS), resumes);
    VkCommandBuffer ends[] = {primary(ONCE), primary(ONCE)};
    for (int i = 0; i < 2; i++) {
        vkCmdExecuteCommands(ends[i], 1, &secondary);
        CHECK(vkEndCommandBuffer(ends[i]));
    }
    submit(own.app.queue, 4, (VkCommandBuffer[]){starts[0], middle, middle, end});
    submit(own.app.queue, 4, (VkCommandBuffer[]){starts[1], end, starts[2], end});
    submit(own.app.queue, 4, (VkCommandBuffer[]){starts[3], ends[0], starts[4], ends[1]});
}

static void late_semaphore(void)
{
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE,
                                      0};
    VkSemaphore semaphore;
    CHECK(vkCreateSemaphore(own.app.device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0},
                            NULL, &semaphore));
    VkCommandBuffer early = labelled_work(primary(ONCE), "early", 1);
    VkCommandBuffer late = labelled_work(primary(ONCE), "late", 1);
    submit(own.app.queue, 1, &early);
    wait_idle();
    VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, &(uint64_t){1}, 0, NULL};
    VkPipelineStageFlags waiting = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &semaphore, &waiting, 1, &late, 0, NULL};
    CHECK(vkQueueSubmit(own.app.queue, 1, &info, VK_NULL_HANDLE));
    usleep(50000);
    CHECK(vkSignalSemaphore(own.app.device,
                            &(VkSemaphoreSignalInfo){VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, semaphore, 1}));
    wait_idle();
    vkDestroySemaphore(own.app.device, semaphore, NULL);
}

/* Submits a copy three times to each queue. Prints each queue's family, index and valid bits. */
static void families(void)
{
    app_buffer source = app_create_buffer(&own.app, "staging", 1 << 16, true);
    for (uint32_t family = 0; family < own.app.family_count; family++) {
        VkQueueFamilyProperties about = own.app.families[family];
        for (uint32_t index = 0; index < about.queueCount && index < 2; index++) {
            VkCommandBuffer commands = stage_primary(&own, family, 0);
            if (about.queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT)) {
                app_barrier(commands);
                vkCmdCopyBuffer(commands, source.handle, own.grinder.values.handle, 1,
                                &(VkBufferCopy){.size = 1 << 16});
            }
            CHECK(vkEndCommandBuffer(commands));
            for (int i = 0; i < 3; i++) {
                submit(stage_queue(&own, family, index), 1, &commands);
                wait_idle();
            }
            printf("%u.%u %u\n", family, index, about.timestampValidBits);
        }
    }
    app_destroy_buffer(&own.app, source);
}

/* Prints how many timestamps were written. */
static void neighbours(void)
{
    fake_novelty novelty = (fake_novelty)vkGetDeviceProcAddr(own.app.device, FAKE_NOVELTY);
    VkCommandBuffer commands = primary(ONCE);
    for (int i = 0; i < 10; i++) {
        if (novelty)
            novelty(commands, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
        stage_work(&own, commands, 50);
    }
    run(commands);
    printf("%u\n", own.fake->timestamp_count);
}

/* Dispatches of three lengths, with and without barriers, and then with each thing that ends such a run. The barriers
 * order nothing but compute. */
static void uneven_dispatches(void)
{
    VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    VkCommandBuffer secondary = stage_secondary(&own, ONCE);
    grind(&own.grinder, secondary, 100, 10000);
    CHECK(vkEndCommandBuffer(secondary));
    VkCommandBuffer commands = primary(ONCE);
    for (uint32_t i = 0; i < 12; i++) {
        if (i < 6)
            vkCmdPipelineBarrier(commands, compute, compute, 0, 1, &barrier, 0, NULL, 0, NULL);
        grind(&own.grinder, commands, 100 * (1 + i % 3), 10000 * (1 + i % 3));
    }
    vkCmdFillBuffer(commands, own.grinder.values.handle, 0, VK_WHOLE_SIZE, 0);
    grind(&own.grinder, commands, 100, 10000);
    vkCmdExecuteCommands(commands, 1, &secondary);
    LABELLED(commands, "label")
        grind(&own.grinder, commands, 100, 10000);
    grind(&own.grinder, commands, 100, 10000);
    ready_canvas(commands);
    run(commands);
}

static void performance_counters(void)
{
    VkAcquireProfilingLockInfoKHR lock = {.sType = VK_STRUCTURE_TYPE_ACQUIRE_PROFILING_LOCK_INFO_KHR};
    CHECK(LOAD(vkAcquireProfilingLockKHR)(own.app.device, &lock));
    submit(own.app.queue, 1, (VkCommandBuffer[]){labelled_work(primary(ONCE), "counted", 10)});
    wait_idle();
    LOAD(vkReleaseProfilingLockKHR)(own.app.device);
    printf("%u\n", own.fake->timestamp_count);
    submit(own.app.queue, 1, (VkCommandBuffer[]){labelled_work(primary(ONCE), "after", 20)});
}

/* Prints the nanoseconds from each submit to its fence. */
static void long_dispatch(void)
{
    for (int i = 0; i < 5; i++) {
        const app_frame *frame = app_begin_frame(&own.app);
        grind(&own.grinder, frame->commands, 4096, 1000000);
        VkSubmitInfo info = app_end_commands(&frame->commands);
        double start = app_seconds();
        CHECK(vkQueueSubmit(own.app.queue, 1, &info, frame->fence));
        CHECK(vkWaitForFences(own.app.device, 1, &frame->fence, VK_TRUE, UINT64_MAX));
        printf("%.0f\n", 1e9 * (app_seconds() - start));
    }
}

/* Submits a command buffer that was recorded at the start, and one that is recorded each time, for a second. */
static void keep_going(void)
{
    VkCommandBuffer old = labelled_work(primary(0), "old", 10);
    for (int i = 0; i < 100; i++) {
        submit(own.app.queue, 1, &old);
        submit(own.app.queue, 1, (VkCommandBuffer[]){labelled_work(primary(ONCE), "fresh", 20)});
        wait_idle();
        usleep(10000);
    }
}

static void phases(void)
{
    VkCommandBuffer other = labelled_work(primary(0), "other", 10);
    VkCommandBuffer wanted = labelled_work(primary(0), "wanted", 20);
    for (int i = 0; i < 6; i++) {
        submit(own.app.queue, 1, i % 2 ? &wanted : &other);
        wait_idle();
    }
}

/* Prints what the calls after the loss return. */
static void lose_device(void)
{
    submit(own.app.queue, 1, (VkCommandBuffer[]){labelled_work(primary(0), "before", 10)});
    wait_idle();
    usleep(100000);
    own.fake->is_stalled = true;
    VkCommandBuffer commands = labelled_work(primary(SIMULTANEOUS), "after", 10);
    submit(own.app.queue, 1, &commands);
    own.fake->is_lost = true;
    own.fake->is_stalled = false;
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    printf("%d\n", vkDeviceWaitIdle(own.app.device));
    printf("%d\n", vkQueueSubmit(own.app.queue, 1, &info, VK_NULL_HANDLE));
}

/* These are const, as a program's may be, and the second has hostQueryReset off. */
static const VkPhysicalDeviceVulkan13Features rendering_features = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
    .synchronization2 = VK_TRUE,
    .dynamicRendering = VK_TRUE};
static const VkPhysicalDeviceVulkan12Features core_features = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = VK_TRUE};

/* Destroys its instance but not its device, which drivers forgive, and lives on for a while. */
static void leak_device(void)
{
    VkCommandBuffer commands = primary(ONCE);
    stage_work(&own, commands, 10);
    run(commands);
    vkDestroyInstance(own.app.instance, NULL);
    usleep(300000);
    _exit(0); /* before a leak checker can object */
}

const habit recording_habits[] = {
    {"split_label", split_label, {0}, 0},
    {"reuse", reuse, {0}, 0},
    {"multiview", multiview, {0}, THREE_VIEWS},
    {"compute_after_pass", compute_after_pass, {0}, 0},
    {"tiler", tiler, {0}, 0},
    {"pass_in_secondary", pass_in_secondary, {.features = &rendering_features}, 0},
    {"newer_pass", newer_pass, {.features = &rendering_features}, 0},
    {"suspend", suspend, {.features = &rendering_features}, 0},
    {"repeated_parts", repeated_parts, {.features = &rendering_features}, 0},
    {"late_semaphore", late_semaphore, {.features = &core_features}, 0},
    {"families", families, {.features = &core_features}, 0},
    {"neighbours", neighbours, {0}, 0},
    {"novelty", neighbours, {.extensions = {FAKE_NOVELTY_EXTENSION}}, 0},
    {"novelty_first", neighbours, {.features = &rendering_features, .extensions = {FAKE_NOVELTY_EXTENSION}}, 0},
    {"tile_shading", neighbours, {.extensions = {"VK_QCOM_tile_shading"}}, 0},
    {"performance_counters", performance_counters, {.extensions = {VK_KHR_PERFORMANCE_QUERY_EXTENSION_NAME}}, 0},
    {"uneven_dispatches", uneven_dispatches, {0}, 0},
    {"long_dispatch", long_dispatch, {0}, 0},
    {"keep_going", keep_going, {0}, 0},
    {"phases", phases, {0}, 0},
    {"lose_device", lose_device, {0}, 0},
    {"leak_device", leak_device, {0}, 0},
    {0},
};
