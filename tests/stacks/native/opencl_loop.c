/* An OpenCL program that prepares each step's data while the device waits. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#define COUNT 4096

static float values[COUNT];

static void prepare(void)
{
    for (int i = 0; i < 1000 * COUNT; i++)                           /* host */
        values[i % COUNT] = values[(i + COUNT - 1) % COUNT] / 2 + 1; /* host too */
}

int main(void)
{
    const char *source = "kernel void twice(global float *values) { values[get_global_id(0)] *= 2; }";
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "twice", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof values, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    for (int step = 0; step < 12; step++) {
        prepare();
        clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof values, values, 0, NULL, NULL);
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, NULL); /* launch */
        clFinish(queue);
    }
    return 0;
}
