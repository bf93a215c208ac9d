/* Runs one kernel, and then an empty command buffer three times. Prints "absent" if the driver has none. */
#include "opencl/setup.h"

#include <stdio.h>
#include <string.h>

/* Spelt out, since the extension is provisional and headers differ. */
static void *(*create)(cl_uint count, const cl_command_queue *queues, const void *properties, cl_int *error);
static cl_int (*finalize)(void *commands);
static cl_int (*enqueue)(cl_uint count, cl_command_queue *queues, void *commands, cl_uint wait_count,
                         const cl_event *waits, cl_event *event);
static cl_int (*release)(void *commands);

static bool find(const opencl *opencl, const char *name, void *function)
{
    cl_platform_id platform[1];
    CHECK(clGetDeviceInfo(opencl->device, CL_DEVICE_PLATFORM, sizeof platform, platform, NULL));
    void *address = clGetExtensionFunctionAddressForPlatform(platform[0], name);
    memcpy(function, &address, sizeof address);
    return address;
}

int main(void)
{
    opencl opencl = open_opencl();
    lane lane = open_lane(&opencl, 0);
    spin(&lane, 1, NULL);
    if (find(&opencl, "clCreateCommandBufferKHR", &create) && find(&opencl, "clFinalizeCommandBufferKHR", &finalize) &&
        find(&opencl, "clEnqueueCommandBufferKHR", &enqueue) && find(&opencl, "clReleaseCommandBufferKHR", &release)) {
        cl_int error;
        void *commands = create(1, &lane.queue, NULL, &error);
        CHECK(error);
        printf("before it is finalized: %d\n", enqueue(0, NULL, commands, 0, NULL, NULL));
        CHECK(finalize(commands));
        for (int run = 0; run < 3; run++) {
            CHECK(enqueue(0, NULL, commands, 0, NULL, NULL));
            CHECK(clFinish(lane.queue));
        }
        CHECK(release(commands));
    } else {
        puts("absent");
    }
    CHECK(clFinish(lane.queue));
    close_lane(&lane);
    close_opencl(&opencl);
    return 0;
}
