#include "opencl/setup.h"

#include <stdio.h>
#include <stdlib.h>

/* PoCL leaks its compiler whenever it has to build a kernel. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak, visibility("default"))) const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void)
{
    return "leak:libpocl\nleak:libLLVM\n";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static const char *source = "kernel void spin(global uint *values, uint steps) {\n"
                            "    uint value = values[get_global_id(0)] + get_global_id(0);\n"
                            "    for (uint i = 0; i < steps; i++)\n"
                            "        value = value * 1664525u + (value >> 13) + 1u;\n"
                            "    values[get_global_id(0)] = value;\n"
                            "}\n";

void check_opencl(cl_int error, const char *call)
{
    if (error != CL_SUCCESS) {
        fprintf(stderr, "%s failed with error %d\n", call, error);
        exit(1);
    }
}

static cl_device_id first_device(cl_device_type type)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; i++)
        if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS)
            return device;
    return NULL;
}

opencl open_opencl(void)
{
    opencl made = {.device = first_device(CL_DEVICE_TYPE_GPU)};
    made.is_gpu = made.device;
    if (!made.device && !(made.device = first_device(CL_DEVICE_TYPE_ALL))) {
        fputs("there is no OpenCL device; install one such as PoCL\n", stderr);
        exit(getenv("CI") ? 1 : 77);
    }
    cl_int error;
    made.context = clCreateContext(NULL, 1, &made.device, NULL, NULL, &error);
    CHECK(error);
    made.program = clCreateProgramWithSource(made.context, 1, &source, NULL, &error);
    CHECK(error);
    CHECK(clBuildProgram(made.program, 0, NULL, "", NULL, NULL));
    return made;
}

void close_opencl(opencl *opencl)
{
    CHECK(clReleaseProgram(opencl->program));
    CHECK(clReleaseContext(opencl->context));
}

lane open_lane(const opencl *opencl, cl_command_queue_properties properties)
{
    cl_uint zeros[SPIN_ITEMS] = {0};
    cl_int error;
    lane made = {.queue = clCreateCommandQueue(opencl->context, opencl->device, properties, &error)};
    CHECK(error);
    made.spin = clCreateKernel(opencl->program, "spin", &error);
    CHECK(error);
    made.values = clCreateBuffer(opencl->context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &error);
    CHECK(error);
    CHECK(clSetKernelArg(made.spin, 0, sizeof(cl_mem), &made.values));
    return made;
}

void close_lane(lane *lane)
{
    CHECK(clReleaseKernel(lane->spin));
    CHECK(clReleaseMemObject(lane->values));
    CHECK(clReleaseCommandQueue(lane->queue));
}

void spin(const lane *lane, cl_uint steps, cl_event *event)
{
    CHECK(clSetKernelArg(lane->spin, 1, sizeof steps, &steps));
    CHECK(clEnqueueNDRangeKernel(lane->queue, lane->spin, 1, NULL, &(size_t){SPIN_ITEMS}, &(size_t){SPIN_GROUP}, 0,
                                 NULL, event));
}
