/* A scope around one command. An enqueue varies by more than a scope costs, so both sides do without: each scope is
 * given the event of a command that has run already, and its only driver call on this thread is clRetainEvent. Such an
 * event is older than its scope, so the scopes' times come from the host's clock. */
#include "opencl/setup.h"
#include "scope_cost.h"

#include <dlfcn.h>
#include <kerntime/opencl.h>
#include <string.h>

static lane only_lane;
static kt_cl *gpu;
static cl_event events[BURST];
static bool holds_references;
static _Atomic int64_t burst_ns;

static void scopes(void)
{
    burst_ns = kt_now_ns();
    for (int i = 0; i < BURST; i++)
        KT_CL_SCOPE(gpu, only_lane.queue, "scope")
            kt_cl_add_event(gpu, only_lane.queue, events[i]);
}

static void bare_calls(void)
{
    for (int i = 0; i < BURST; i++)
        clRetainEvent(events[i]);
    holds_references = true;
}

static void settle(void)
{
    for (int i = 0; holds_references && i < BURST; i++)
        CHECK(clReleaseEvent(events[i]));
    holds_references = false;
}

static cl_int say_burst_time(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size)
{
    cl_int error = clGetEventProfilingInfo(event, name, room, value, size);
    *(cl_ulong *)value = name < CL_PROFILING_COMMAND_START ? 0 : (cl_ulong)burst_ns;
    return error;
}

static kt_cl_function find(const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    kt_cl_function function;
    memcpy(&function, &address, sizeof function);
    return strcmp(name, "clGetEventProfilingInfo") == 0 ? (kt_cl_function)say_burst_time : function;
}

int main(void)
{
    opencl opencl = open_opencl();
    only_lane = open_lane(&opencl, CL_QUEUE_PROFILING_ENABLE);
    scope_cost cost = {.scopes = scopes, .bare_calls = bare_calls, .settle = settle};
    if (kt_profiler_create(NULL, &cost.profiler) != KT_OK ||
        kt_cl_create(cost.profiler, &KT_DESC(kt_cl_desc, .device = opencl.device, .get_function = find), &gpu) != KT_OK)
        return 2;
    for (int i = 0; i < BURST; i++)
        spin(&only_lane, 1, &events[i]);
    CHECK(clFinish(only_lane.queue));
    int status = print_scope_cost(&cost);
    kt_profiler_destroy(cost.profiler);
    return status;
}
