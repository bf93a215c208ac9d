/* opencl_steps STEPS AMOUNT: each step runs one kernel, whose time is in proportion to AMOUNT, and waits for it. */
#include "opencl/setup.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: opencl_steps STEPS AMOUNT\n", stderr);
        return 2;
    }
    opencl opencl = open_opencl();
    lane lane = open_lane(&opencl, 0);
    for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
        spin(&lane, (cl_uint)strtoul(argv[2], NULL, 10), NULL);
        CHECK(clFinish(lane.queue));
    }
    close_lane(&lane);
    close_opencl(&opencl);
    return 0;
}
