/* Runs a known number of each kind of command, and prints all that a layer might disturb. */
#include "opencl/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define BUFFER_BYTES 4096

static void print_queue(const char *name, cl_command_queue queue)
{
    cl_command_queue_properties flags;
    cl_queue_properties list[8];
    size_t size = 0;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    cl_int error = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    printf("%s: flags %lu, list status %d, list", name, (unsigned long)flags, error);
    for (size_t i = 0; error == CL_SUCCESS && i < size / sizeof *list; i++)
        printf(" %lu", (unsigned long)list[i]);

    cl_event marker;
    cl_ulong time;
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    CHECK(clWaitForEvents(1, &marker));
    printf(", profiling status %d\n",
           clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    CHECK(clReleaseEvent(marker));
}

static void print_queues(const opencl *opencl)
{
    const cl_queue_properties *lists[] = {
        NULL,
        (const cl_queue_properties[]){0},
        (const cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
        (const cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
        (const cl_queue_properties[]){0x7777, 1, 0},
    };
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        cl_int error;
        cl_command_queue queue = clCreateCommandQueueWithProperties(opencl->context, opencl->device, lists[i], &error);
        printf("creating a queue gave %d\n", error);
        if (queue) {
            print_queue("queue with a list", queue);
            CHECK(clReleaseCommandQueue(queue));
        }
    }
}

static cl_uint references(cl_event event)
{
    cl_uint count;
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

/* A driver lets go of its own references a moment after the wait returns. */
static void settle(const lane *lane)
{
    CHECK(clFinish(lane->queue));
    usleep(100000);
}

/* Two kernels, of which the first is held back while its event is looked at. */
static void print_references(const opencl *opencl, const lane *lane)
{
    cl_event gate = clCreateUserEvent(opencl->context, NULL);
    cl_event held;
    CHECK(clEnqueueBarrierWithWaitList(lane->queue, 1, &gate, NULL));
    spin(lane, 1, &held);
    spin(lane, 1, NULL);
    printf("references while queued: %u\n", references(held));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    settle(lane);
    printf("references when done: %u\n", references(held));
    CHECK(clReleaseEvent(held));
    CHECK(clReleaseEvent(gate));
    cl_uint count;
    CHECK(clGetCommandQueueInfo(lane->queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("references to the queue: %u\n", count);
}

static void move_buffers(const opencl *opencl, cl_command_queue queue)
{
    static unsigned char host[BUFFER_BYTES];
    const cl_uint pattern = 0x01020304;
    cl_mem first = clCreateBuffer(opencl->context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL, NULL);
    cl_mem second = clCreateBuffer(opencl->context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL, NULL);
    CHECK(clEnqueueFillBuffer(queue, first, &pattern, sizeof pattern, 0, BUFFER_BYTES, 0, NULL, NULL));
    CHECK(clEnqueueWriteBuffer(queue, first, CL_TRUE, 0, 100, host, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, first, second, 0, 0, 2048, 0, NULL, NULL));
    unsigned char *mapped = clEnqueueMapBuffer(queue, second, CL_TRUE, CL_MAP_READ, 0, 512, 0, NULL, NULL, NULL);
    printf("mapped %u %u\n", mapped[99], mapped[100]);
    CHECK(clEnqueueUnmapMemObject(queue, second, mapped, 0, NULL, NULL));
    printf("reading past the end gave %d\n",
           clEnqueueReadBuffer(queue, first, CL_TRUE, 1, BUFFER_BYTES, host, 0, NULL, NULL));
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(first));
    CHECK(clReleaseMemObject(second));
}

static void move_an_image(const opencl *opencl, cl_command_queue queue)
{
    unsigned char pixels[4][8][4];
    const size_t origin[3] = {0};
    const cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem image = clCreateImage(opencl->context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &desc, NULL, NULL);
    CHECK(clEnqueueFillImage(queue, image, (cl_uint[4]){9, 8, 7, 6}, origin, (size_t[]){16, 16, 1}, 0, NULL, NULL));
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, origin, (size_t[]){8, 4, 1}, 0, 0, pixels, 0, NULL, NULL));
    printf("pixel %u\n", pixels[3][7][1]);
    CHECK(clReleaseMemObject(image));
}

int main(void)
{
    opencl opencl = open_opencl();
    lane lane = open_lane(&opencl, 0);
    print_queue("plain queue", lane.queue);
    print_queues(&opencl);
    for (int i = 0; i < 10; i++)
        spin(&lane, 1000, NULL);
    fflush(stdout);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    settle(&lane);
    print_references(&opencl, &lane);
    move_buffers(&opencl, lane.queue);
    move_an_image(&opencl, lane.queue);

    cl_uint values[SPIN_ITEMS];
    CHECK(clEnqueueReadBuffer(lane.queue, lane.values, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    printf("result %u\n", values[SPIN_ITEMS - 1]);
    settle(&lane);
    close_lane(&lane);
    close_opencl(&opencl);
    return 0;
}
