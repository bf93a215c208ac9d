/* Four common mistakes, each with its fix, for `kerntime record` to diagnose:
 *
 *     kerntime record -- build/examples/faults_vulkan wait          # says what the fix would save
 *     kerntime record -- build/examples/faults_vulkan wait fixed    # saves it
 *
 * Each prints how long its frames took. */
#include "scene.h"

#include <stdio.h>
#include <string.h>

#define FRAMES 200
#define SCRATCH_BYTES (UINT64_C(64) << 20)

typedef struct workload {
    app app;
    grinder grinder;
    uint32_t groups;
    app_buffer scratch; /* what a frame clears first, if anything */
    uint32_t level[1 << 16];
    volatile uint32_t visible_count;
} workload;

static void submit_work(workload *work, uint32_t rounds)
{
    const app_frame *frame = app_begin_frame(&work->app);
    app_barrier(frame->commands);
    if (work->scratch.handle)
        vkCmdFillBuffer(frame->commands, work->scratch.handle, 0, 4096, 0);
    grind(&work->grinder, frame->commands, work->groups, rounds);
    VkSubmitInfo submit = app_end_commands(&frame->commands);
    CHECK(vkQueueSubmit(work->app.queue, 1, &submit, frame->fence));
}

/* Waiting after every submit empties the queue. The fix waits only when a frame's resources are needed again. */
static void run_wait(workload *work, bool is_fixed)
{
    for (int step = 0; step < 5 * FRAMES; step++) {
        submit_work(work, 5000);
        if (!is_fixed)
            CHECK(vkQueueWaitIdle(work->app.queue));
    }
}

/* A constant that changes every frame is baked into a new pipeline. The fix keeps one, as a push constant allows. */
static void run_pipeline(workload *work, bool is_fixed)
{
    VkPipeline first = work->grinder.pipeline;
    VkPipeline made[FRAMES] = {0};
    uint32_t seed = (uint32_t)(uint64_t)(app_seconds() * 1e6); /* so that the driver's cache on disk cannot help */
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (!is_fixed)
            work->grinder.pipeline = made[frame] = grinder_compile(&work->app, "grind", (seed + frame) << 1 | 1);
        submit_work(work, 4000);
    }
    CHECK(vkDeviceWaitIdle(work->app.device));
    for (uint32_t frame = 0; frame < FRAMES; frame++)
        vkDestroyPipeline(work->app.device, made[frame], NULL);
    work->grinder.pipeline = first;
}

/* Each frame allocates its scratch memory, and frees that of a frame that has finished. The fix reuses them. */
static void run_allocation(workload *work, bool is_fixed)
{
    app_buffer ring[APP_FRAMES_IN_FLIGHT + 1] = {0};
    for (int frame = 0; frame < FRAMES; frame++) {
        app_buffer *oldest = &ring[frame % (APP_FRAMES_IN_FLIGHT + 1)];
        if (!is_fixed || !oldest->handle) {
            app_destroy_buffer(&work->app, *oldest);
            *oldest = app_create_buffer(&work->app, "scratch", SCRATCH_BYTES, false);
        }
        work->scratch = *oldest;
        submit_work(work, 2000);
    }
    CHECK(vkDeviceWaitIdle(work->app.device));
    for (int i = 0; i <= APP_FRAMES_IN_FLIGHT; i++)
        app_destroy_buffer(&work->app, ring[i]);
}

static void cull_level(workload *work)
{
    uint32_t state = work->visible_count | 1;
    for (int sweep = 0; sweep < 10; sweep++)
        for (size_t i = 0; i < sizeof work->level / sizeof *work->level; i++)
            state = work->level[i] = (state ^ state >> 13) * 0x5bd1e995U + work->level[i];
    work->visible_count = state;
}

/* The host goes over a level that never changes before every frame. The fix does it once. */
static void run_host(workload *work, bool is_fixed)
{
    for (int frame = 0; frame < FRAMES; frame++) {
        if (!is_fixed || frame == 0)
            cull_level(work);
        submit_work(work, 4000);
    }
}

static const struct fault {
    const char *name;
    void (*run)(workload *work, bool is_fixed);
} faults[] = {{"wait", run_wait}, {"pipeline", run_pipeline}, {"allocation", run_allocation}, {"host", run_host}, {0}};

int main(int count, char **arguments)
{
    const struct fault *fault = faults;
    while (count > 1 && fault->name && strcmp(fault->name, arguments[1]) != 0)
        fault++;
    bool is_fixed = count == 3 && strcmp(arguments[2], "fixed") == 0;
    if (!fault->name || count > 2 + is_fixed) {
        (void)fprintf(stderr, "usage: faults_vulkan [wait|pipeline|allocation|host [fixed]]\n");
        return 2;
    }
    static workload work;
    app_open(&work.app, &(app_options){0});
    work.grinder = grinder_create(&work.app, "grind");
    work.groups = work.app.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? 2 : 4096;
    double start = app_seconds();
    fault->run(&work, is_fixed);
    CHECK(vkDeviceWaitIdle(work.app.device));
    printf("%s%s: %.1f ms\n", fault->name, is_fixed ? ", fixed" : "", 1e3 * (app_seconds() - start));
    grinder_destroy(&work.grinder);
    app_close(&work.app);
    return 0;
}
