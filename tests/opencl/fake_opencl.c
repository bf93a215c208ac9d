#include "opencl/fake_opencl.h"

#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_NS INT64_C(5000000000)
#define DEVICE_EPOCH UINT64_C(1700000000000000000)

struct fake_opencl fake;

void fake_reset(void)
{
    fake = (struct fake_opencl){.now_ns = FIRST_NS};
}

int64_t fake_now_ns(void *user)
{
    (void)user;
    return fake.now_ns;
}

static cl_ulong device_time(int64_t host_ns)
{
    return DEVICE_EPOCH + (cl_ulong)(host_ns + (int64_t)(fake.drift * (double)(host_ns - FIRST_NS)));
}

cl_event fake_enqueue(int64_t start_ns, int64_t end_ns)
{
    int64_t queued_ns = fake.now_ns + 1000;
    cl_event event = malloc(sizeof *event);
    *event =
        (struct _cl_event){.references = 1,
                           .status = CL_QUEUED,
                           .times = {fake.stamps_no_queued_time ? 0 : device_time(queued_ns), device_time(queued_ns),
                                     device_time(queued_ns + start_ns), device_time(queued_ns + end_ns)}};
    fake.live_events++;
    fake.now_ns += 2000;
    return event;
}

static cl_int give(const void *answer, size_t size, size_t room, void *value)
{
    if (room < size)
        return CL_INVALID_VALUE;
    memcpy(value, answer, size);
    return CL_SUCCESS;
}

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                             cl_uint *count)
{
    (void)platform, (void)type, (void)room;
    devices[0] = &fake.device;
    *count = 1;
    return CL_SUCCESS;
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size)
{
    (void)size;
    if (device != &fake.device)
        return CL_INVALID_DEVICE;
    if (name == CL_DEVICE_TYPE)
        return give(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type), room, value);
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS)
        return give(&(cl_uint){96}, sizeof(cl_uint), room, value);
    if (name == CL_DEVICE_VENDOR_ID && fake.is_intel)
        return give(&(cl_uint){0x8086}, sizeof(cl_uint), room, value);
    if ((name == CL_DEVICE_NUM_SLICES_INTEL || name == CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL) && fake.is_intel)
        return give(&(cl_uint){name == CL_DEVICE_NUM_SLICES_INTEL ? 2 : 3}, sizeof(cl_uint), room, value);
    return name == CL_DEVICE_NAME ? give("fake", sizeof "fake", room, value) : CL_INVALID_VALUE;
}

static cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, size_t room, void *value, size_t *size)
{
    (void)size;
    if (name == CL_QUEUE_DEVICE)
        return give(&queue->device, sizeof(cl_device_id), room, value);
    return give(&queue->properties, sizeof queue->properties, room, value);
}

static cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void *value, size_t *size)
{
    (void)name, (void)size;
    return give(&(cl_int){event->status}, sizeof(cl_int), room, value);
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size)
{
    (void)size;
    if (event->status != CL_COMPLETE)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    if (event->profiling_error || event->leaves_output_untouched)
        return event->profiling_error;
    return give(&event->times[name - CL_PROFILING_COMMAND_QUEUED], sizeof(cl_ulong), room, value);
}

static cl_int retain_event(cl_event event)
{
    if (!event->references)
        return CL_INVALID_EVENT;
    event->references++;
    return CL_SUCCESS;
}

cl_int fake_release(cl_event event)
{
    if (--event->references == 0) {
        free(event);
        fake.live_events--;
    }
    return CL_SUCCESS;
}

kt_cl_function fake_function(const char *name)
{
    static const struct {
        const char *name;
        kt_cl_function function;
    } functions[] = {
        {"clGetDeviceIDs", (kt_cl_function)get_device_ids},
        {"clGetDeviceInfo", (kt_cl_function)get_device_info},
        {"clGetCommandQueueInfo", (kt_cl_function)get_queue_info},
        {"clGetEventInfo", (kt_cl_function)get_event_info},
        {"clGetEventProfilingInfo", (kt_cl_function)get_profiling_info},
        {"clRetainEvent", (kt_cl_function)retain_event},
        {"clReleaseEvent", (kt_cl_function)fake_release},
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(name, functions[i].name) == 0)
            return functions[i].function;
    return NULL;
}
