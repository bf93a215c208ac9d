#include "opencl/setup.h"
#include "suite.h"

#include <kerntime/opencl_bench.h>

static lane current;

static void work(const kt_launch *launch, unsigned amount)
{
    spin(&current, 4000 * amount, kt_cl_event(launch->gpu, launch->commands));
}

static int test_queue(const opencl *device, cl_command_queue_properties properties)
{
    current = open_lane(device, properties);
    subject subject = {.api = "opencl", .work = work, .has_no_timestamps = !properties};
    kt_cl_desc desc = KT_DESC(kt_cl_desc, .device = device->device);
    int failures = test_runner(kt_cl_runner_create(&desc, current.queue, &subject.runner), &subject);
    close_lane(&current);
    return failures;
}

int main(void)
{
    opencl device = open_opencl();
    int failures = test_queue(&device, CL_QUEUE_PROFILING_ENABLE) +
                   test_queue(&device, CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) +
                   test_queue(&device, 0);
    close_opencl(&device);
    return failures;
}
