/* A Vulkan program that runs until SIGTERM, with a new thread and new labels in every frame. Once all that is
 * bounded has had time to fill, it slows down and writes to stdout the bytes of heap in use after each frame. */
#include "app.h"
#include "base/os/format.h"
#include "base/os/thread.h"

#include <kerntime/vulkan.h>

#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#define WARM_UP_FRAMES 2500

typedef struct server {
    app app;
    app_buffer buffer;
    kt_profiler *profiler;
    kt_vk *gpu;
} server;

static void *serve(void *user)
{
    server *server = user;
    char label[32];
    kt_format(label, sizeof label, "request %u", server->app.frame_count);
    kt_set_thread_name(server->profiler, label);
    kt_scope request = kt_begin(server->profiler, label);
    kt_scope_set_metadata(request, "client", label);

    const app_frame *frame = app_begin_frame(&server->app);
    kt_scope scope = kt_vk_begin(server->gpu, frame->commands, label);
    app_begin_label(&server->app, frame->commands, label);
    vkCmdFillBuffer(frame->commands, server->buffer.handle, 0, VK_WHOLE_SIZE, 0);
    app_end_label(&server->app, frame->commands);
    kt_vk_end(server->gpu, frame->commands, scope);
    VkSubmitInfo submit = app_end_commands(&frame->commands);
    CHECK(kt_vk_submit(server->gpu, server->app.queue, 1, &submit, frame->fence));
    kt_end(request);
    return NULL;
}

static bool run_frame(server *server)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, server) != 0 || pthread_join(thread, NULL) != 0)
        return false;
    for (const kt_frame *frame; kt_poll_frame(server->profiler, &frame) == KT_OK;)
        continue;
    return kt_end_frame(server->profiler) == KT_OK;
}

static bool log_and_rest(void)
{
    struct mallinfo2 heap = mallinfo2();
    uint64_t bytes = heap.uordblks + heap.hblkhd;
    kt_sleep_ns(20 * KT_MILLISECOND);
    return write(STDOUT_FILENO, &bytes, sizeof bytes) == sizeof bytes;
}

static volatile sig_atomic_t should_end;

static void end_soon(int number)
{
    should_end = number;
}

int main(void)
{
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = end_soon, .sa_flags = SA_RESTART}, NULL);
    static server server;
    app *app = &server.app;
    app_open(app, &(app_options){.wants_timing = true});
    server.buffer = app_create_buffer(app, NULL, 256, false);
    kt_vk_desc desc =
        KT_DESC(kt_vk_desc, .instance = app->instance, .physical_device = app->card, .device = app->device,
                .queue_family = app->family, .has_host_query_reset = app->has_host_query_reset);

    /* The default history would take long to fill, and look like a leak until then. */
    if (kt_profiler_create(&KT_DESC(kt_profiler_desc, .history_bytes = 64 << 10), &server.profiler) != KT_OK ||
        kt_vk_create(server.profiler, &desc, &server.gpu) != KT_OK)
        return 1;
    while (!should_end && run_frame(&server) && (app->frame_count < WARM_UP_FRAMES || log_and_rest()))
        continue;
    return !should_end;
}
