/* Keeps the recorder's references from the program. Drivers count an event as a reference to its queue and its context,
 * so the events that have finished are released before any count is read, and before either is to go. */
#include "inject/opencl/recorder/recorder.h"

static kt_mutex lock;
static kt_map retains; /* of each queue and context: the program's references besides its first */

KT_API cl_int clGetContextInfo(cl_context context, cl_context_info name, size_t room, void *value, size_t *size)
{
    if (name == CL_CONTEXT_REFERENCE_COUNT)
        collect();
    return next.clGetContextInfo(context, name, room, value, size);
}

KT_API cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value, size_t *size)
{
    if (name == CL_EVENT_REFERENCE_COUNT && value)
        return get_reference_count(event, room, value, size);
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && value)
        return poll_event(event, room, value, size);
    return next.clGetEventInfo(event, name, room, value, size);
}

/* Collecting looks at every unfinished command, and C++ wrappers retain and release a queue for each launch. So only
 * the program's last release collects. */

static cl_int note_retain(const void *handle, cl_int error)
{
    kt_lock(&lock);
    if (error == CL_SUCCESS)
        kt_map_put(&retains, (uintptr_t)handle, kt_map_get(&retains, (uintptr_t)handle) + 1);
    kt_unlock(&lock);
    return error;
}

static void before_release(const void *handle)
{
    kt_lock(&lock);
    uint64_t others = kt_map_take(&retains, (uintptr_t)handle);
    if (others > 1)
        kt_map_put(&retains, (uintptr_t)handle, others - 1);
    kt_unlock(&lock);
    if (!others)
        collect();
}

KT_API cl_int clRetainCommandQueue(cl_command_queue handle)
{
    return note_retain(handle, next.clRetainCommandQueue(handle));
}

KT_API cl_int clRetainContext(cl_context context)
{
    return note_retain(context, next.clRetainContext(context));
}

KT_API cl_int clReleaseCommandQueue(cl_command_queue handle)
{
    before_release(handle);
    return next.clReleaseCommandQueue(handle);
}

KT_API cl_int clReleaseContext(cl_context context)
{
    before_release(context);
    return next.clReleaseContext(context);
}
