/* vulkan_habits NAME: an unchanged program with one of the habits that trip profilers up, for the layer to record.
 * It fails if a validation layer complains, and exits with 77 if the device lacks what the habit needs. */
#include "habits.h"

#include <string.h>

stage own;

VkCommandBuffer primary(VkCommandBufferUsageFlags usage)
{
    return stage_primary(&own, own.app.family, usage);
}

void submit(VkQueue queue, uint32_t count, const VkCommandBuffer *commands)
{
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = count, .pCommandBuffers = commands};
    CHECK(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
}

void wait_idle(void)
{
    CHECK(vkDeviceWaitIdle(own.app.device));
}

void run(VkCommandBuffer commands)
{
    CHECK(vkEndCommandBuffer(commands));
    submit(own.app.queue, 1, &commands);
    wait_idle();
}

static const habit *find(const habit *habits, const char *name)
{
    while (habits->name && strcmp(habits->name, name) != 0)
        habits++;
    return habits->name ? habits : NULL;
}

static bool device_has(const char *extension)
{
    app_choose_device(&own.app, &(app_options){0});
    bool has_it = app_has_extension(&own.app, extension);
    app_close(&own.app);
    return has_it;
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    const habit *habit = find(recording_habits, arguments[1]);
    habit = habit ? habit : find(object_habits, arguments[1]);
    habit = habit ? habit : find(overlap_habits, arguments[1]);
    habit = habit ? habit : find(drawing_habits, arguments[1]);
    if (!habit)
        return 2;
    if (habit->options.extensions[0] && !device_has(habit->options.extensions[0]))
        return 77;
    stage_open(&own, habit->options, habit->view_mask);
    habit->run();
    stage_close(&own);
    return own.app.complaint_count != 0;
}
