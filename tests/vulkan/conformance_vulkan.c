/* The conformance suite on the best Vulkan device, twice: as a program that tells the library nothing, and as one that
 * enables the optional features and describes its command buffers. */
#include "scene.h"
#include "support/conformance.h"
#include "support/test.h"

#include <kerntime/vulkan.h>

#define SUBMITS_BETWEEN_WAITS 17

typedef struct lane {
    VkCommandPool pool;
    VkCommandBuffer ring[SUBMITS_BETWEEN_WAITS];
    unsigned started;
    VkCommandBuffer commands;
} lane;

static app program;
static grinder worker;
static lane lanes[RIG_LANES];
static kt_vk *gpu;

static kt_status attach(kt_profiler *profiler)
{
    return kt_vk_create(profiler,
                        &KT_DESC(kt_vk_desc, .instance = program.instance, .physical_device = program.card,
                                 .device = program.device, .queue_family = program.family,
                                 .has_host_query_reset = program.has_host_query_reset),
                        &gpu);
}

static void detach(void)
{
    kt_vk_destroy(gpu);
    gpu = NULL;
}

static void start(unsigned index)
{
    lane *own = &lanes[index];
    own->commands = own->ring[own->started++ % SUBMITS_BETWEEN_WAITS];
    VkCommandBufferUsageFlags usage = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
    app_begin_commands(own->commands, usage);
    if (program.has_host_query_reset)
        kt_vk_describe(gpu, own->commands,
                       &KT_DESC(kt_vk_command_desc, .queue_family = program.family, .usage = usage));
}

static kt_scope begin(unsigned index, const char *label)
{
    return kt_vk_begin(gpu, lanes[index].commands, label);
}

static kt_scope begin_in(unsigned index, kt_scope parent, const char *label)
{
    return kt_vk_begin_in(gpu, lanes[index].commands, parent, label);
}

static void work(unsigned index, unsigned amount)
{
    bool is_software = program.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    app_barrier(lanes[index].commands);
    grind(&worker, lanes[index].commands, is_software ? 1 + amount / 25 : amount, amount * (is_software ? 10 : 100));
}

static void end(unsigned index, kt_scope scope)
{
    kt_vk_end(gpu, lanes[index].commands, scope);
}

static void submit(unsigned index)
{
    VkSubmitInfo info = app_end_commands(&lanes[index].commands);
    assert_int_equal(kt_vk_submit(gpu, program.queue, 1, &info, VK_NULL_HANDLE), VK_SUCCESS);
}

static void wait_idle(void)
{
    assert_int_equal(vkDeviceWaitIdle(program.device), VK_SUCCESS);
}

static unsigned error_count(void)
{
    return program.complaint_count;
}

static int run(bool wants_timing)
{
    app_open(&program, &(app_options){.wants_timing = wants_timing});
    worker = grinder_create(&program, NULL);
    for (lane *own = lanes; own != lanes + RIG_LANES; own++) {
        own->pool = app_create_pool(&program, program.family);
        for (size_t i = 0; i < SUBMITS_BETWEEN_WAITS; i++)
            own->ring[i] = app_create_commands(&program, own->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    }
    int status = run_conformance(&(rig){.api = "vulkan",
                                        .lane_count = RIG_LANES,
                                        .has_threads = true,
                                        .attach = attach,
                                        .detach = detach,
                                        .start = start,
                                        .begin = begin,
                                        .begin_in = begin_in,
                                        .work = work,
                                        .end = end,
                                        .submit = submit,
                                        .wait = wait_idle,
                                        .error_count = error_count});
    for (lane *own = lanes; own != lanes + RIG_LANES; own++)
        vkDestroyCommandPool(program.device, own->pool, NULL);
    grinder_destroy(&worker);
    app_close(&program);
    return status;
}

int main(void)
{
    int status = run(true);
    bool is_software =
        program.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; /* whose queries are always copied */
    return is_software ? status : run(false) | status;
}
