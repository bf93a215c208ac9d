/* opencl_kernels [STEPS MODE]: prints the seconds that a run of kernels takes. In the mode "queued" they are enqueued
 * back to back, and in "waited" each is waited for. With "-profiled" added each has the event that any profiler needs.
 * With no arguments it prints the steps that make a kernel take 100 µs, and whether the device is a GPU. */
#include "opencl/setup.h"

#include <kerntime/base.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_NS 100000.0
#define KERNEL_COUNT 2000

static double kernel_ns(const lane *lane, cl_uint steps)
{
    double shortest_ns = 1e18;
    for (int try = 0; try < 20; try++) {
        cl_event event;
        cl_ulong start;
        cl_ulong end;
        spin(lane, steps, &event);
        CHECK(clFinish(lane->queue));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        CHECK(clReleaseEvent(event));
        shortest_ns = (double)(end - start) < shortest_ns ? (double)(end - start) : shortest_ns;
    }
    return shortest_ns;
}

static double run(const lane *lane, cl_uint steps, int count, const char *mode)
{
    bool waits = strstr(mode, "waited");
    bool has_events = strstr(mode, "profiled");
    int64_t start_ns = kt_now_ns();
    while (count--) {
        cl_event event;
        spin(lane, steps, has_events ? &event : NULL);
        if (has_events)
            CHECK(clReleaseEvent(event));
        if (waits)
            CHECK(clFinish(lane->queue));
    }
    CHECK(clFinish(lane->queue));
    return (double)(kt_now_ns() - start_ns) / 1e9;
}

int main(int argc, char **argv)
{
    opencl opencl = open_opencl();
    lane lane = open_lane(&opencl, argc < 3 || strstr(argv[2], "profiled") ? CL_QUEUE_PROFILING_ENABLE : 0);
    if (argc < 3) {
        double steps = 1000;
        for (int round = 0; round < 5; round++)
            steps *= KERNEL_NS / kernel_ns(&lane, (cl_uint)steps);
        printf("%.0f %d\n", steps, opencl.is_gpu);
    } else {
        cl_uint steps = (cl_uint)strtoul(argv[1], NULL, 10);
        run(&lane, steps, KERNEL_COUNT / 10, argv[2]);
        printf("%.6f\n", run(&lane, steps, KERNEL_COUNT, argv[2]));
    }
    close_lane(&lane);
    close_opencl(&opencl);
    return 0;
}
