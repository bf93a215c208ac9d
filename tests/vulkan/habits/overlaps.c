/* Habits in how a program lets its work overlap, and how it waits for it. */
#include "habits.h"

#include <stdio.h>
#include <stdlib.h>

static void dispatch(VkCommandBuffer commands, uint32_t groups)
{
    grind(&own.grinder, commands, groups, 50);
}

static void print_additions(void)
{
    if (own.fake)
        printf("%u %u\n", own.fake->timestamp_count, own.fake->barrier_count);
}

/* Ten alike; one alone; three copies; a fill with two dispatches. Prints the timestamps and barriers that ran. */
static void groups(void)
{
    app_buffer source = app_create_buffer(&own.app, "staging", 4096, true);
    app_buffer target = app_create_buffer(&own.app, "target", 4096, false);
    VkCommandBuffer commands = primary(ONCE);
    for (int i = 0; i < 10; i++)
        dispatch(commands, 10);
    app_barrier(commands);
    dispatch(commands, 20);
    app_barrier(commands);
    for (VkDeviceSize offset = 0; offset < 3000; offset += 1000)
        vkCmdCopyBuffer(commands, source.handle, target.handle, 1, &(VkBufferCopy){offset, offset, 1000});
    app_barrier(commands);
    vkCmdFillBuffer(commands, target.handle, 0, VK_WHOLE_SIZE, 0);
    dispatch(commands, 30);
    dispatch(commands, 30);
    run(commands);
    print_additions();
    app_destroy_buffer(&own.app, source);
    app_destroy_buffer(&own.app, target);
}

/* "left" and "right" share a group, and each has a dispatch of its own as well. */
static void labels_in_groups(void)
{
    VkCommandBuffer commands = primary(ONCE);
    LABELLED(commands, "all") {
        for (int i = 0; i < 3; i++)
            LABELLED(commands, "each")
                dispatch(commands, 10);
    }
    LABELLED(commands, "left") {
        stage_work(&own, commands, 20);
        stage_work(&own, commands, 1);
    }
    LABELLED(commands, "right") {
        dispatch(commands, 2);
        stage_work(&own, commands, 40);
    }
    run(commands);
    print_additions();
}

static void many_names(void)
{
    VkCommandBuffer commands = primary(ONCE);
    for (int i = 0; i < 200; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "part %d", i);
        app_name(&own.app, VK_OBJECT_TYPE_PIPELINE, (uint64_t)own.grinder.pipeline, name);
        dispatch(commands, 1);
    }
    run(commands);
}

/* Semaphores and fences */

static VkSemaphore create_semaphore(VkSemaphoreType kind)
{
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, kind, 0};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
    VkSemaphore semaphore;
    CHECK(vkCreateSemaphore(own.app.device, &info, NULL, &semaphore));
    return semaphore;
}

typedef struct step {
    const char *label;
    VkQueue queue;
    VkSemaphore wait, signal;
    uint64_t wait_value, signal_value;
    VkFence fence;
} step;

static VkCommandBuffer work_of(step step)
{
    VkCommandBuffer commands = primary(ONCE);
    LABELLED(commands, step.label)
        stage_work(&own, commands, 10);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

static void submit_first_form(step step)
{
    VkCommandBuffer commands = work_of(step);
    uint32_t waits = step.wait != VK_NULL_HANDLE;
    uint32_t signals = step.signal != VK_NULL_HANDLE;
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, waits, &step.wait_value, signals, &step.signal_value};
    VkSubmitInfo info = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, waits, &step.wait, &stages, 1, &commands, signals, &step.signal};
    CHECK(vkQueueSubmit(step.queue, 1, &info, step.fence));
}

static void submit_second_form(step step)
{
    VkStructureType type = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO;
    VkSemaphoreSubmitInfo wait = {type, NULL, step.wait, step.wait_value, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, 0};
    VkSemaphoreSubmitInfo signal = {type, NULL, step.signal, step.signal_value, wait.stageMask, 0};
    VkCommandBufferSubmitInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL, work_of(step), 0};
    VkSubmitInfo2 info = {VK_STRUCTURE_TYPE_SUBMIT_INFO_2, NULL,   0, step.wait != VK_NULL_HANDLE, &wait, 1, &commands,
                          step.signal != VK_NULL_HANDLE,   &signal};
    CHECK(vkQueueSubmit2(step.queue, 1, &info, step.fence));
}

static void wait_for_value(VkSemaphore semaphore, uint64_t value)
{
    VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &semaphore, &value};
    CHECK(vkWaitSemaphores(own.app.device, &info, UINT64_MAX));
}

static void waits_of_queues(void)
{
    if (own.app.families[own.app.family].queueCount < 2)
        exit(77);
    VkQueue one = own.app.queue;
    VkQueue two = stage_queue(&own, own.app.family, 1);
    VkSemaphore binary = create_semaphore(VK_SEMAPHORE_TYPE_BINARY);
    VkSemaphore timeline = create_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
    submit_first_form((step){"binary", one, .signal = binary});
    submit_second_form((step){"after binary", two, .wait = binary});
    submit_first_form((step){"ten", one, .signal = timeline, .signal_value = 10});
    submit_second_form((step){"twenty", one, .signal = timeline, .signal_value = 20});
    submit_first_form((step){"after 7", two, .wait = timeline, .wait_value = 7});
    submit_first_form((step){"after 11", two, .wait = timeline, .wait_value = 11});
    submit_first_form((step){"same queue", one, .wait = timeline, .wait_value = 20});
    submit_second_form((step){"after 25", two, .wait = timeline, .wait_value = 25});
    submit_first_form((step){"thirty", one, .signal = timeline, .signal_value = 30});
    wait_for_value(timeline, 30);
    CHECK(vkSignalSemaphore(own.app.device,
                            &(VkSemaphoreSignalInfo){VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, timeline, 40}));
    submit_first_form((step){"fifty", one, .signal = timeline, .signal_value = 50});
    submit_first_form((step){"after the host", two, .wait = timeline, .wait_value = 35});
    wait_idle();
    vkDestroySemaphore(own.app.device, binary, NULL);
    vkDestroySemaphore(own.app.device, timeline, NULL);
}

static void waits_of_the_host(void)
{
    VkDevice device = own.app.device;
    VkQueue queue = own.app.queue;
    VkFence fence = own.app.frames[0].fence;
    VkSemaphore timeline = create_semaphore(VK_SEMAPHORE_TYPE_TIMELINE);
    CHECK(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX)); /* it was made set */
    CHECK(vkResetFences(device, 1, &fence));
    submit_first_form((step){"waited", queue, .fence = fence});
    CHECK(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(device, 1, &fence));
    submit_second_form((step){"polled", queue, .fence = fence});
    for (int successes = 0; successes < 3;)
        successes += vkGetFenceStatus(device, fence) == VK_SUCCESS;

    /* More signals than the layer keeps, of which the first is long past. */
    for (uint64_t value = 1; value <= (own.fake ? 1500 : 1); value++)
        submit_first_form((step){"filler", queue, .signal = timeline, .signal_value = value});
    if (own.fake)
        wait_for_value(timeline, 1);
    submit_first_form((step){"counted", queue, .signal = timeline, .signal_value = 2000});
    submit_first_form((step){"later", queue, .signal = timeline, .signal_value = 3000});
    wait_for_value(timeline, own.fake ? 1999 : 2000); /* the validation layer hangs on a value that is passed over */
    submit_first_form((step){"idle", queue, .fence = VK_NULL_HANDLE});
    CHECK(vkQueueWaitIdle(queue));
    for (int i = 0; i < 3; i++)
        CHECK(vkGetSemaphoreCounterValue(device, timeline, &(uint64_t){0}));
    vkDestroySemaphore(device, timeline, NULL);
}

static void exit_under_work(void)
{
    VkCommandBuffer commands = primary(ONCE);
    grind(&own.grinder, commands, own.fake ? 200000 : 64, 50000);
    CHECK(vkEndCommandBuffer(commands));
    submit(own.app.queue, 1, &commands);
    exit(0);
}

static const VkPhysicalDeviceVulkan13Features submit_features = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .synchronization2 = VK_TRUE};
static const VkPhysicalDeviceVulkan12Features wait_features = {
    .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
    .pNext = (void *)&submit_features,
    .timelineSemaphore = VK_TRUE};

const habit overlap_habits[] = {
    {"groups", groups, {0}, 0},
    {"labels_in_groups", labels_in_groups, {0}, 0},
    {"many_names", many_names, {0}, 0},
    {"waits_of_queues", waits_of_queues, {.features = &wait_features}, 0},
    {"waits_of_the_host", waits_of_the_host, {.features = &wait_features}, 0},
    {"exit_under_work", exit_under_work, {0}, 0},
    {0},
};
