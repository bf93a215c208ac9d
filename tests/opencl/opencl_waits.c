/* Makes one queue wait for another and the host for both, or ends with work under way. The argument names the case. */
#include "opencl/setup.h"

#include <stdio.h>
#include <string.h>

static void wait_in_every_way(const lane *first, const lane *second)
{
    cl_event events[3];
    cl_uint values[SPIN_ITEMS];
    spin(first, 1, NULL);
    spin(first, 1, &events[0]);
    CHECK(clFlush(first->queue));
    CHECK(clEnqueueReadBuffer(second->queue, first->values, CL_FALSE, 0, sizeof values, values, 1, events, NULL));
    CHECK(clEnqueueMarkerWithWaitList(second->queue, 0, NULL, &events[1]));
    CHECK(clWaitForEvents(1, &events[1]));
    CHECK(clEnqueueBarrierWithWaitList(first->queue, 1, &events[1], NULL));
    spin(first, 1000000, &events[2]);
    CHECK(clFlush(first->queue));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE;)
        CHECK(clGetEventInfo(events[2], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    CHECK(clFinish(second->queue));
    for (int i = 0; i < 3; i++)
        CHECK(clReleaseEvent(events[i]));
}

int main(int argc, char **argv)
{
    static opencl opencl;
    static lane lanes[2];
    opencl = open_opencl();
    for (int i = 0; i < 2; i++)
        lanes[i] = open_lane(&opencl, 0);
    const char *way = argv[argc - 1];
    if (strcmp(way, "waits") == 0) {
        wait_in_every_way(&lanes[0], &lanes[1]);
        return 0;
    }
    spin(lanes, 1, NULL);
    CHECK(clFinish(lanes->queue));
    if (strcmp(way, "held-up") == 0) {
        cl_event never = clCreateUserEvent(opencl.context, NULL);
        CHECK(clEnqueueBarrierWithWaitList(lanes->queue, 1, &never, NULL));
    }
    spin(lanes, 1000000, NULL);
    CHECK(clFlush(lanes->queue));
    return 0;
}
