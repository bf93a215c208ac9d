#include "backend/probe.h"

#include "backend/opencl/driver.h"
#include "base/os/format.h"

#define PLATFORM_LIMIT 16
#define DEVICE_LIMIT 64

static bool fill_a_buffer(const kt_cl_driver *driver, cl_device_id device)
{
    const cl_uint pattern = 1;
    const size_t size = (size_t)1 << 20;
    cl_context context = driver->clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = context ? driver->clCreateCommandQueue(context, device, 0, NULL) : NULL;
    cl_mem buffer = queue ? driver->clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL) : NULL;
    bool has_run =
        buffer &&
        driver->clEnqueueFillBuffer(queue, buffer, &pattern, sizeof pattern, 0, size, 0, NULL, NULL) == CL_SUCCESS &&
        driver->clFinish(queue) == CL_SUCCESS;
    if (buffer)
        driver->clReleaseMemObject(buffer);
    if (queue)
        driver->clReleaseCommandQueue(queue);
    if (context)
        driver->clReleaseContext(context);
    return has_run;
}

static bool describe(const kt_probe *probe, const kt_cl_driver *driver, cl_device_id device)
{
    kt_cl_description description;
    if (kt_cl_describe(driver, device, &description) != KT_OK)
        return false;
    char timing[64];
    kt_format(timing, sizeof timing, "each command's own event, %lld ns resolution",
              (long long)description.resolution_ns);
    probe->found(probe->user, &(kt_probed_device){.name = description.name,
                                                  .driver = description.driver,
                                                  .timing = timing,
                                                  .is_software = description.is_software});
    return true;
}

kt_status kt_cl_probe(const kt_probe *probe)
{
    kt_cl_driver driver;
    KT_TRY(kt_cl_driver_load_to_run(&driver));
    cl_platform_id platforms[PLATFORM_LIMIT];
    cl_uint platform_count = 0;
    if (driver.clGetPlatformIDs(PLATFORM_LIMIT, platforms, &platform_count) != CL_SUCCESS || !platform_count)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the OpenCL loader finds no driver");

    bool has_found = false;
    bool wants_work = probe->runs_work;
    for (cl_uint platform = 0; platform < KT_MIN(platform_count, PLATFORM_LIMIT); platform++) {
        cl_device_id devices[DEVICE_LIMIT];
        cl_uint count = 0;
        if (driver.clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, DEVICE_LIMIT, devices, &count) != CL_SUCCESS)
            continue;
        for (cl_uint i = 0; i < KT_MIN(count, DEVICE_LIMIT); i++) {
            has_found |= describe(probe, &driver, devices[i]);
            wants_work = wants_work && !fill_a_buffer(&driver, devices[i]);
        }
    }
    return has_found ? KT_OK : kt_fail(KT_ERROR_UNSUPPORTED, "no OpenCL driver has a device");
}
