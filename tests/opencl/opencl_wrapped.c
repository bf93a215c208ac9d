/* Launches 1,000 kernels as C++ wrappers do, holding the queue and the context for the length of each launch. */
#include "opencl/setup.h"

int main(void)
{
    opencl opencl = open_opencl();
    lane lane = open_lane(&opencl, 0);
    for (int launch = 0; launch < 1000; launch++) {
        CHECK(clRetainContext(opencl.context));
        CHECK(clRetainCommandQueue(lane.queue));
        spin(&lane, 1, NULL);
        CHECK(clReleaseCommandQueue(lane.queue));
        CHECK(clReleaseContext(opencl.context));
    }
    CHECK(clFinish(lane.queue));
    close_lane(&lane);
    close_opencl(&opencl);
    return 0;
}
