/* The conformance suite on the system's OpenCL. With the argument "out-of-order" it uses such queues. */
#include "opencl/setup.h"
#include "support/conformance.h"
#include "support/test.h"

#include <kerntime/opencl.h>

static opencl system_opencl;
static lane lanes[RIG_LANES];
static bool is_out_of_order;
static kt_cl *gpu;

static kt_status attach(kt_profiler *profiler)
{
    return kt_cl_create(profiler, &KT_DESC(kt_cl_desc, .device = system_opencl.device), &gpu);
}

static void detach(void)
{
    kt_cl_destroy(gpu);
}

static void start(unsigned lane)
{
    (void)lane;
}

static kt_scope begin(unsigned lane, const char *label)
{
    return kt_cl_begin(gpu, lanes[lane].queue, label);
}

static kt_scope begin_in(unsigned lane, kt_scope parent, const char *label)
{
    return kt_cl_begin_in(gpu, lanes[lane].queue, parent, label);
}

/* One lane lends kerntime its events, and the other borrows kerntime's. */
static void work(unsigned lane, unsigned amount)
{
    cl_command_queue queue = lanes[lane].queue;
    cl_event event = NULL;
    spin(&lanes[lane], amount == 1 ? 1 : amount * 20, lane == is_out_of_order ? kt_cl_event(gpu, queue) : &event);
    if (event) {
        kt_cl_add_event(gpu, queue, event);
        CHECK(clReleaseEvent(event));
    }
    if (is_out_of_order && amount > 1)
        CHECK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
}

static void end(unsigned lane, kt_scope scope)
{
    kt_cl_end(gpu, lanes[lane].queue, scope);
}

static void submit(unsigned lane)
{
    CHECK(clFlush(lanes[lane].queue));
}

static void finish(void)
{
    for (unsigned lane = 0; lane < RIG_LANES; lane++)
        CHECK(clFinish(lanes[lane].queue));
}

int main(int argc, char **argv)
{
    is_out_of_order = argc > 1 && strcmp(argv[1], "out-of-order") == 0;
    system_opencl = open_opencl();
    for (unsigned lane = 0; lane < RIG_LANES; lane++)
        lanes[lane] = open_lane(&system_opencl, CL_QUEUE_PROFILING_ENABLE |
                                                    (is_out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0));
    int status = run_conformance(&(rig){.api = "opencl",
                                        .lane_count = RIG_LANES,
                                        .has_threads = true,
                                        .runs_as_recorded = true,
                                        .attach = attach,
                                        .detach = detach,
                                        .start = start,
                                        .begin = begin,
                                        .begin_in = begin_in,
                                        .work = work,
                                        .end = end,
                                        .submit = submit,
                                        .wait = finish});
    for (unsigned lane = 0; lane < RIG_LANES; lane++)
        close_lane(&lanes[lane]);
    close_opencl(&system_opencl);
    return status;
}
