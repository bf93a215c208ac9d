#include "backend/opencl/headless.h"

#define PLATFORM_LIMIT 16
#define DEVICE_LIMIT 64

kt_status kt_cl_visit_devices(void (*visit)(void *user, const kt_cl_headless *headless), void *user)
{
    kt_cl_headless headless;
    const kt_cl_driver *driver = &headless.driver;
    KT_TRY(kt_cl_driver_load_for_work(&headless.driver, NULL));
    cl_platform_id platforms[PLATFORM_LIMIT];
    cl_uint platform_count = 0;
    if (driver->clGetPlatformIDs(PLATFORM_LIMIT, platforms, &platform_count) != CL_SUCCESS || !platform_count)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the OpenCL loader finds no driver");

    bool has_found = false;
    for (cl_uint platform = 0; platform < KT_MIN(platform_count, PLATFORM_LIMIT); platform++) {
        cl_device_id devices[DEVICE_LIMIT];
        cl_uint count = 0;
        if (driver->clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, DEVICE_LIMIT, devices, &count) !=
            CL_SUCCESS)
            continue;
        for (cl_uint i = 0; i < KT_MIN(count, DEVICE_LIMIT); i++) {
            headless.device = devices[i];
            if (kt_cl_describe(driver, headless.device, &headless.description) != KT_OK)
                continue;
            has_found = true;
            visit(user, &headless);
        }
    }
    return has_found ? KT_OK : kt_fail(KT_ERROR_UNSUPPORTED, "no OpenCL driver has a device");
}
