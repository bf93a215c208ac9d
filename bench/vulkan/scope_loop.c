#include "scope_loop.h"

#include "app.h"
#include "median.h"

#include <stdio.h>

#define FRAMES 41

static double time_frame(app *app, const scope_side *side)
{
    const app_frame *frame = app_begin_frame(app);
    if (side->prepare)
        side->prepare(frame->commands);
    double start = app_seconds();
    side->record(frame->commands);
    double seconds = app_seconds() - start;
    VkSubmitInfo submit = app_end_commands(&frame->commands);
    CHECK(side->submit(app->queue, 1, &submit, frame->fence));
    CHECK(vkDeviceWaitIdle(app->device)); /* or a software device would compete for the core */
    return seconds;
}

void print_scope_times(const scope_side *sides, int count)
{
    app app;
    app_open(&app, &(app_options){.has_no_labels = true});
    for (int side = 0; side < count; side++)
        if (sides[side].open)
            sides[side].open(&(scope_device){app.instance, app.card, app.device, app.family, app.queue,
                                             app_create_commands(&app, app.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY)});
    double times[SIDE_LIMIT][FRAMES];
    for (int frame = 0; frame < FRAMES; frame++)
        for (int side = 0; side < count; side++)
            times[side][frame] = time_frame(&app, &sides[side]);
    for (int side = 0; side < count; side++) {
        if (sides[side].close)
            sides[side].close();
        printf("%.2f\n", 1e9 * median(times[side], FRAMES) / SCOPES_PER_FRAME);
    }
    app_close(&app);
}
