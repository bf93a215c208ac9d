#include "backend/opencl/work.h"

#include "base/os/library.h"

#define FUNCTIONS(X)                \
    X(clGetPlatformIDs)             \
    X(clCreateContext)              \
    X(clReleaseContext)             \
    X(clCreateCommandQueue)         \
    X(clReleaseCommandQueue)        \
    X(clCreateBuffer)               \
    X(clReleaseMemObject)           \
    X(clCreateProgramWithSource)    \
    X(clBuildProgram)               \
    X(clReleaseProgram)             \
    X(clCreateKernel)               \
    X(clSetKernelArg)               \
    X(clReleaseKernel)              \
    X(clCreateUserEvent)            \
    X(clSetUserEventStatus)         \
    X(clEnqueueBarrierWithWaitList) \
    X(clEnqueueNDRangeKernel)       \
    X(clEnqueueFillBuffer)          \
    X(clEnqueueCopyBuffer)          \
    X(clEnqueueReadBuffer)          \
    X(clEnqueueWriteBuffer)         \
    X(clEnqueueMapBuffer)           \
    X(clEnqueueUnmapMemObject)      \
    X(clFinish)

static kt_function find(kt_cl_function (*get_function)(const char *name), const char *name, const char **missing)
{
    kt_function function =
        get_function ? get_function(name) : kt_library_function(kt_library_load("libOpenCL.so.1"), name);
    if (!function)
        *missing = name;
    return function;
}

kt_status kt_cl_load_for_work(kt_cl_driver *driver, kt_cl_function (*get_function)(const char *name))
{
    KT_TRY(kt_cl_driver_load(driver, get_function));
    const char *missing = NULL;
#define LOAD(name) driver->name = (__typeof__(driver->name))find(get_function, #name, &missing);
    FUNCTIONS(LOAD)
#undef LOAD
    return missing ? kt_fail(KT_ERROR_UNSUPPORTED, "the OpenCL loader lacks %s", missing) : KT_OK;
}

kt_status kt_cl_check(cl_int error, const char *action)
{
    return error == CL_SUCCESS ? KT_OK : kt_fail(KT_ERROR_DRIVER, "OpenCL cannot %s (error %d)", action, error);
}
