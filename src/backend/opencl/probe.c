#include "backend/probe.h"

#include "backend/opencl/headless.h"
#include "base/os/format.h"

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

/* `user` is a copy of the probe, whose runs_work is cleared once a device has run some. */
static void visit(void *user, const kt_cl_headless *headless)
{
    kt_probe *probe = user;
    const kt_cl_description *description = &headless->description;
    char timing[64];
    kt_format(timing, sizeof timing, "each command's own event, %lld ns resolution",
              (long long)description->resolution_ns);
    probe->found(probe->user, &(kt_probed_device){.name = description->name,
                                                  .driver = description->driver,
                                                  .timing = timing,
                                                  .is_software = description->is_software});
    if (probe->runs_work && fill_a_buffer(&headless->driver, headless->device))
        probe->runs_work = false;
}

kt_status kt_cl_probe(const kt_probe *probe)
{
    kt_probe copy = *probe;
    return kt_cl_visit_devices(visit, &copy);
}
