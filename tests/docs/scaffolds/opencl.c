#include "opencl/setup.h"

int main(void)
{
    opencl opencl = open_opencl();
    lane lane = open_lane(&opencl, CL_QUEUE_PROFILING_ENABLE);
    cl_device_id device = opencl.device;
    cl_command_queue queue = lane.queue;
    cl_kernel rows = lane.spin, columns = lane.spin;
    size_t size[] = {SPIN_ITEMS, 1};
    spin(&lane, 1000, NULL); /* which sets the kernel's arguments */
    kt_profiler *profiler;
    if (kt_profiler_create(NULL, &profiler) != KT_OK)
        return 1;

    /* The page's code goes here. */

    CHECK(clFinish(queue));
    kt_profiler_destroy(profiler);
    close_lane(&lane);
    close_opencl(&opencl);
    return 0;
}
