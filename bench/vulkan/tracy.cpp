// Prints the nanoseconds that recording one of Tracy's Vulkan zones takes.
#define TRACY_ENABLE
#define TRACY_IMPORTS
#include "scope_loop.h"
#include "tracy_viewer.hpp"

#include <tracy/TracyVulkan.hpp>

#include <cstdio>

static TracyVkCtx context;

static void open_context(const scope_device *device)
{
    context = TracyVkContext(device->card, device->device, device->queue, device->spare);
}

static void collect(VkCommandBuffer commands)
{
    TracyVkCollect(context, commands);
}

static void record(VkCommandBuffer commands)
{
    for (int i = 0; i < SCOPES_PER_FRAME; i++) {
        TracyVkZone(context, commands, "scope");
    }
}

static void close_context()
{
    TracyVkDestroy(context);
}

int main()
{
    if (!start_tracy_viewer())
        _exit(2);
    scope_side side = {open_context, collect, record, vkQueueSubmit, close_context};
    print_scope_times(&side, 1);
    _exit(std::fflush(stdout));
}
