#include "backend/testbed.h"

#include "backend/opencl/headless.h"

#include <kerntime/opencl_bench.h>

/* mad, since fma is emulated, very slowly, where the hardware has none. */
static const char kernels_source[] =
    "#define PARAMETERS global const float4 *source, global float *target, uint rounds, float factor, float term\n"
    "#define ADVANCE(x) x = mad(x, (float8)factor, (float8)term);\n"
    "#define STEP ADVANCE(a) ADVANCE(b) ADVANCE(c) ADVANCE(d)\n"
    "kernel void kerntime_stream(PARAMETERS)\n"
    "{\n"
    "    ((global float4 *)target)[get_global_id(0)] = source[get_global_id(0)];\n"
    "}\n"
    "kernel void kerntime_arithmetic(PARAMETERS)\n"
    "{\n"
    "    float8 a = (float)(get_global_id(0) % 8) + (float8)(0, 1, 2, 3, 4, 5, 6, 7);\n"
    "    float8 b = a + 8, c = a + 16, d = a + 24;\n"
    "    for (uint i = 0; i < rounds; i++) {\n"
    "        STEP STEP STEP STEP STEP STEP STEP STEP\n"
    "    }\n"
    "    a += b + c + d;\n"
    "    target[get_global_id(0)] = dot(a.lo + a.hi, (float4)1);\n"
    "}\n"
    "kernel void kerntime_empty(PARAMETERS) {}\n";

typedef struct cl_testbed {
    kt_testbed base;
    const kt_cl_driver *driver;
    cl_context context;
    cl_command_queue queue;
    cl_mem source, target, host;
    cl_program program;
    cl_kernel kernels[KT_BUILTIN_KERNEL_COUNT];
} cl_testbed;

static cl_int enqueue(const cl_testbed *testbed, kt_builtin_job job)
{
    const kt_cl_driver *driver = testbed->driver;
    cl_command_queue queue = testbed->queue;
    cl_event *event = kt_cl_event(testbed->base.runner->backend, queue);
    size_t bytes = testbed->base.bytes;
    size_t group_size = KT_BUILTIN_GROUP_SIZE;
    size_t threads = job.groups * group_size;
    switch (job.builtin) {
    case KT_BUILTIN_COPY:
        return driver->clEnqueueCopyBuffer(queue, testbed->source, testbed->target, 0, 0, bytes, 0, NULL, event);
    case KT_BUILTIN_UPLOAD:
        return driver->clEnqueueWriteBuffer(queue, testbed->source, CL_FALSE, 0, bytes, testbed->base.host, 0, NULL,
                                            event);
    case KT_BUILTIN_DOWNLOAD:
        return driver->clEnqueueReadBuffer(queue, testbed->target, CL_FALSE, 0, bytes, testbed->base.host, 0, NULL,
                                           event);
    default:
        driver->clSetKernelArg(testbed->kernels[job.builtin], 2, sizeof job.rounds, &job.rounds);
        return driver->clEnqueueNDRangeKernel(queue, testbed->kernels[job.builtin], 1, NULL, &threads, &group_size, 0,
                                              NULL, event);
    }
}

static kt_status launch(kt_testbed *base, kt_builtin_job job)
{
    return kt_cl_check(enqueue((cl_testbed *)base, job), "enqueue the work");
}

static kt_status create_buffers(cl_testbed *testbed)
{
    const kt_cl_driver *driver = testbed->driver;
    size_t bytes = testbed->base.bytes;
    cl_int error;
    testbed->source = driver->clCreateBuffer(testbed->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    if (testbed->source)
        testbed->target = driver->clCreateBuffer(testbed->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    /* Mapping such a buffer is OpenCL's way to pinned memory. */
    if (testbed->target)
        testbed->host = driver->clCreateBuffer(testbed->context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &error);
    if (testbed->host)
        testbed->base.host = driver->clEnqueueMapBuffer(testbed->queue, testbed->host, CL_TRUE,
                                                        CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &error);
    return kt_cl_check(error, "create a buffer");
}

static kt_status create_kernels(cl_testbed *testbed)
{
    static const char *const names[] = {"kerntime_stream", "kerntime_arithmetic", "kerntime_empty"};
    const kt_cl_driver *driver = testbed->driver;
    cl_int error;
    testbed->program =
        driver->clCreateProgramWithSource(testbed->context, 1, &(const char *){kernels_source}, NULL, &error);
    if (testbed->program)
        error = driver->clBuildProgram(testbed->program, 0, NULL, "-w", NULL, NULL);
    KT_TRY(kt_cl_check(error, "build the kernels"));
    for (size_t i = 0; i < KT_COUNT(names); i++) {
        cl_kernel kernel = testbed->kernels[i] = driver->clCreateKernel(testbed->program, names[i], &error);
        KT_TRY(kt_cl_check(error, "create a kernel"));
        /* An argument that is refused shows when the kernel is enqueued. */
        driver->clSetKernelArg(kernel, 0, sizeof(cl_mem), &testbed->source);
        driver->clSetKernelArg(kernel, 1, sizeof(cl_mem), &testbed->target);
        driver->clSetKernelArg(kernel, 3, sizeof(float), &(float){1});
        driver->clSetKernelArg(kernel, 4, sizeof(float), &(float){1});
    }
    return KT_OK;
}

static kt_status set_up(cl_testbed *testbed, cl_device_id device, bool is_software)
{
    const kt_cl_driver *driver = testbed->driver;
    cl_ulong memory_bytes = 0;
    cl_ulong largest_buffer = 0;
    driver->clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory_bytes, &memory_bytes, NULL);
    driver->clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest_buffer, &largest_buffer, NULL);
    testbed->base.bytes = kt_testbed_bytes(memory_bytes, largest_buffer, is_software);
    cl_int error;
    testbed->context = driver->clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    if (testbed->context)
        testbed->queue = driver->clCreateCommandQueue(testbed->context, device, CL_QUEUE_PROFILING_ENABLE, &error);
    KT_TRY(kt_cl_check(error, "open the device"));
    KT_TRY(create_buffers(testbed));
    KT_TRY(create_kernels(testbed));
    return kt_cl_runner_create(&KT_DESC(kt_cl_desc, .device = device), testbed->queue, &testbed->base.runner);
}

static void tear_down(const cl_testbed *testbed)
{
    const kt_cl_driver *driver = testbed->driver;
    kt_runner_destroy(testbed->base.runner);
    for (size_t i = 0; i < KT_BUILTIN_KERNEL_COUNT && testbed->kernels[i]; i++)
        driver->clReleaseKernel(testbed->kernels[i]);
    if (testbed->program)
        driver->clReleaseProgram(testbed->program);
    if (testbed->base.host) {
        driver->clEnqueueUnmapMemObject(testbed->queue, testbed->host, testbed->base.host, 0, NULL, NULL);
        driver->clFinish(testbed->queue);
    }
    const cl_mem buffers[] = {testbed->source, testbed->target, testbed->host};
    for (size_t i = 0; i < 3 && buffers[i]; i++)
        driver->clReleaseMemObject(buffers[i]);
    if (testbed->queue)
        driver->clReleaseCommandQueue(testbed->queue);
    if (testbed->context)
        driver->clReleaseContext(testbed->context);
}

static void visit(void *user, const kt_cl_headless *headless)
{
    const kt_testbed_visitor *visitor = user;
    cl_testbed testbed = {.base.launch = launch, .driver = &headless->driver};
    kt_status status = set_up(&testbed, headless->device, headless->description.is_software);
    visitor->visit(visitor->user, headless->description.name, status == KT_OK ? &testbed.base : NULL);
    tear_down(&testbed);
}

kt_status kt_cl_visit_testbeds(kt_testbed_visitor visitor)
{
    return kt_cl_visit_devices(visit, &visitor);
}
