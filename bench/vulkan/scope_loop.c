#include "scope_loop.h"

#include "app.h"
#include "median.h"

#define FRAMES 41

double time_scopes(const scope_side *side)
{
    app app;
    app_open(&app, &(app_options){.has_no_labels = true});
    side->open(&(scope_device){app.instance, app.card, app.device, app.family, app.queue,
                               app_create_commands(&app, app.pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY)});
    double times[FRAMES];
    for (int i = 0; i < FRAMES; i++) {
        const app_frame *frame = app_begin_frame(&app);
        side->prepare(frame->commands);
        double start = app_seconds();
        side->record(frame->commands);
        times[i] = app_seconds() - start;
        VkSubmitInfo submit = app_end_commands(&frame->commands);
        CHECK(side->submit(app.queue, 1, &submit, frame->fence));
        CHECK(vkDeviceWaitIdle(app.device)); /* or a software device would compete for the core */
    }
    side->close();
    app_close(&app);
    return 1e9 * median(times, FRAMES) / SCOPES_PER_FRAME;
}
