#include "backend/opencl/driver.h"

#include "base/os/format.h"
#include "base/os/library.h"

#include <string.h>

#define LOADER "libOpenCL.so.1"

typedef struct entry {
    const char *name;
    size_t offset;
} entry;

#define ENTRY(name)                         \
    {                                       \
#name, offsetof(kt_cl_driver, name) \
    }

static const entry for_scopes[] = {
    ENTRY(clGetDeviceIDs), ENTRY(clGetDeviceInfo),         ENTRY(clGetCommandQueueInfo), ENTRY(clGetEventInfo),
    ENTRY(clRetainEvent),  ENTRY(clGetEventProfilingInfo), ENTRY(clReleaseEvent),
};

static const entry for_work[] = {
    ENTRY(clGetPlatformIDs),        ENTRY(clCreateContext),
    ENTRY(clReleaseContext),        ENTRY(clCreateCommandQueue),
    ENTRY(clReleaseCommandQueue),   ENTRY(clCreateBuffer),
    ENTRY(clReleaseMemObject),      ENTRY(clCreateProgramWithSource),
    ENTRY(clBuildProgram),          ENTRY(clReleaseProgram),
    ENTRY(clCreateKernel),          ENTRY(clSetKernelArg),
    ENTRY(clReleaseKernel),         ENTRY(clCreateUserEvent),
    ENTRY(clSetUserEventStatus),    ENTRY(clEnqueueBarrierWithWaitList),
    ENTRY(clEnqueueNDRangeKernel),  ENTRY(clEnqueueFillBuffer),
    ENTRY(clEnqueueCopyBuffer),     ENTRY(clEnqueueReadBuffer),
    ENTRY(clEnqueueWriteBuffer),    ENTRY(clEnqueueMapBuffer),
    ENTRY(clEnqueueUnmapMemObject), ENTRY(clFinish),
};

static kt_status load(kt_cl_driver *driver, kt_cl_function (*get_function)(const char *), const entry *entries,
                      size_t count)
{
    void *library = get_function ? NULL : kt_library_load(LOADER);
    if (!get_function && !library)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no OpenCL loader: %s", kt_last_error());
    for (const entry *entry = entries; entry < entries + count; entry++) {
        kt_function function = get_function ? get_function(entry->name) : kt_library_function(library, entry->name);
        if (!function)
            return kt_fail(KT_ERROR_UNSUPPORTED, "the OpenCL loader lacks %s", entry->name);
        memcpy((char *)driver + entry->offset, &function, sizeof function);
    }
    return KT_OK;
}

kt_status kt_cl_driver_load(kt_cl_driver *driver, kt_cl_function (*get_function)(const char *name))
{
    return load(driver, get_function, for_scopes, KT_COUNT(for_scopes));
}

kt_status kt_cl_driver_load_for_work(kt_cl_driver *driver, kt_cl_function (*get_function)(const char *name))
{
    KT_TRY(kt_cl_driver_load(driver, get_function));
    return load(driver, get_function, for_work, KT_COUNT(for_work));
}

kt_status kt_cl_check(cl_int error, const char *action)
{
    return error == CL_SUCCESS ? KT_OK : kt_fail(KT_ERROR_DRIVER, "OpenCL cannot %s (error %d)", action, error);
}

#define ASK(driver, device, name, answer) (driver)->clGetDeviceInfo(device, name, sizeof(answer), &(answer), NULL)

/* Its UUID if the driver has cl_khr_device_uuid, or else its place in its platform's list. */
static void identify(const kt_cl_driver *driver, cl_device_id device, char *identity, size_t size)
{
    cl_uchar uuid[CL_UUID_SIZE_KHR] = {0};
    if (ASK(driver, device, CL_DEVICE_UUID_KHR, uuid) == CL_SUCCESS) {
        for (size_t i = 0; i < sizeof uuid; i++)
            kt_format(&identity[2 * i], size - 2 * i, "%02x", uuid[i]);
        return;
    }
    cl_platform_id platform[1] = {NULL};
    cl_device_id devices[64];
    cl_uint count = 0;
    cl_uint place = 0;
    if (ASK(driver, device, CL_DEVICE_PLATFORM, platform) == CL_SUCCESS)
        driver->clGetDeviceIDs(platform[0], CL_DEVICE_TYPE_ALL, KT_COUNT(devices), devices, &count);
    while (place < KT_MIN(count, KT_COUNT(devices)) && devices[place] != device)
        place++;
    kt_format(identity, size, "%u", place);
}

/* On Intel's GPUs a compute unit is an execution unit, and a workgroup runs on a subslice of 8 or 16 of those. The two
 * names are from cl_intel_device_attribute_query. 0 if it is not known. */
static cl_uint count_multiprocessors(const kt_cl_driver *driver, cl_device_id device, cl_device_type type)
{
    enum {
        VENDOR_INTEL = 0x8086,
        NUM_SLICES_INTEL = 0x4252,
        NUM_SUB_SLICES_PER_SLICE_INTEL = 0x4253,
    };
    cl_uint vendor = 0;
    cl_uint count = 0;
    cl_uint slices = 0;
    ASK(driver, device, CL_DEVICE_VENDOR_ID, vendor);
    if (vendor != VENDOR_INTEL || !(type & CL_DEVICE_TYPE_GPU)) {
        ASK(driver, device, CL_DEVICE_MAX_COMPUTE_UNITS, count);
        return count;
    }
    ASK(driver, device, NUM_SLICES_INTEL, slices);
    ASK(driver, device, NUM_SUB_SLICES_PER_SLICE_INTEL, count);
    return slices * count;
}

kt_status kt_cl_describe(const kt_cl_driver *driver, cl_device_id device, kt_cl_description *description)
{
    cl_device_type type = 0;
    cl_int error = ASK(driver, device, CL_DEVICE_TYPE, type);
    if (error != CL_SUCCESS)
        return kt_fail(KT_ERROR_DRIVER, "clGetDeviceInfo failed with error %d: is the device a valid one?", error);

    char name[1024] = "OpenCL device";
    char version[1024] = "";
    char driver_version[1024] = "";
    size_t resolution_ns = 1;
    cl_ulong memory_bytes = 0;
    cl_bool is_unified = CL_FALSE;
    ASK(driver, device, CL_DEVICE_NAME, name);
    ASK(driver, device, CL_DEVICE_VERSION, version);
    ASK(driver, device, CL_DRIVER_VERSION, driver_version);
    ASK(driver, device, CL_DEVICE_PROFILING_TIMER_RESOLUTION, resolution_ns);
    ASK(driver, device, CL_DEVICE_GLOBAL_MEM_SIZE, memory_bytes);
    ASK(driver, device, CL_DEVICE_HOST_UNIFIED_MEMORY, is_unified);

    cl_uint multiprocessors = count_multiprocessors(driver, device, type);
    bool is_software = type & CL_DEVICE_TYPE_CPU;
    *description = (kt_cl_description){
        .is_software = is_software,
        .shares_host_memory = is_unified,
        .resolution_ns = (int64_t)KT_MIN(KT_MAX(resolution_ns, 1), (size_t)KT_SECOND),
        .fields = {KT_TEXT_FIELD(DRIVER, description->driver), KT_INTEGER_FIELD(SOFTWARE, is_software),
                   KT_INTEGER_FIELD(MEMORY_BYTES, memory_bytes),
                   multiprocessors ? KT_INTEGER_FIELD(MULTIPROCESSORS, multiprocessors)
                                   : KT_TEXT_FIELD(MULTIPROCESSORS, NULL)},
    };
    kt_format(description->name, sizeof description->name, "%s", name);
    kt_format(description->driver, sizeof description->driver, "%s, %s", driver_version, version);
    identify(driver, device, description->identity, sizeof description->identity);
    return KT_OK;
}
