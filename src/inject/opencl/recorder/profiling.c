/* Turns profiling on for every queue, and keeps that from the program. */
#include "inject/opencl/recorder/recorder.h"

#include <string.h>

static bool needs_profiling(cl_command_queue_properties properties)
{
    return !(properties & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) && recorder_stream();
}

/* `properties` has `count` items with its final zero. */
static cl_command_queue created(cl_command_queue handle, bool hides_profiling, const cl_queue_properties *properties,
                                size_t count)
{
    queue *queue = handle ? adopt_queue(handle) : NULL;
    if (!queue || !hides_profiling)
        return handle;
    queue->given_count = count;
    if (count)
        memcpy(queue->given, properties, count * sizeof *properties);
    queue->hides_profiling = true;
    return handle;
}

KT_API cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                             cl_command_queue_properties properties, cl_int *error)
{
    cl_command_queue handle = NULL;
    if (needs_profiling(properties))
        handle = next.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, error);
    if (handle)
        return created(handle, true, NULL, 0);
    return created(next.clCreateCommandQueue(context, device, properties, error), false, NULL, 0);
}

KT_API cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                           const cl_queue_properties *properties, cl_int *error)
{
    cl_queue_properties changed[PROPERTY_LIMIT + 3] = {0};
    cl_queue_properties *flags = NULL;
    size_t count = 0;
    for (; properties && properties[count] && count < PROPERTY_LIMIT; count += 2) {
        memcpy(&changed[count], &properties[count], 2 * sizeof *properties);
        if (properties[count] == CL_QUEUE_PROPERTIES)
            flags = &changed[count + 1];
    }
    if (!flags) {
        changed[count] = CL_QUEUE_PROPERTIES;
        flags = &changed[count + 1];
    }

    cl_command_queue handle = NULL;
    if (count < PROPERTY_LIMIT && needs_profiling(*flags)) {
        *flags |= CL_QUEUE_PROFILING_ENABLE;
        handle = next.clCreateCommandQueueWithProperties(context, device, changed, error);
    }
    if (handle)
        return created(handle, true, properties, properties ? count + 1 : 0);
    return created(next.clCreateCommandQueueWithProperties(context, device, properties, error), false, NULL, 0);
}

static const queue *find_if_hiding(cl_command_queue handle)
{
    const queue *queue = known_queue(handle);
    return queue && queue->hides_profiling ? queue : NULL;
}

/* A driver should give back the list that it got, but NVIDIA's gives only what it understood. So the question goes to
 * a twin of the queue, made as the program asked. */
static cl_int get_given_properties(cl_command_queue handle, const queue *queue, size_t room, void *value, size_t *size)
{
    size_t ignored;
    cl_int error = next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &ignored);
    if (error != CL_SUCCESS)
        return error;
    cl_context context[1] = {NULL};
    cl_device_id device[1] = {NULL};
    next.clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof context, context, NULL);
    next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof device, device, NULL);
    cl_command_queue twin =
        queue->given_count ? next.clCreateCommandQueueWithProperties(context[0], device[0], queue->given, NULL) : NULL;
    if (!twin)
        return answer(queue->given, queue->given_count * sizeof *queue->given, room, value, size);
    error = next.clGetCommandQueueInfo(twin, CL_QUEUE_PROPERTIES_ARRAY, room, value, size);
    next.clReleaseCommandQueue(twin);
    return error;
}

KT_API cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name, size_t room, void *value,
                                    size_t *size)
{
    if (name == CL_QUEUE_REFERENCE_COUNT)
        collect(); /* see references.c */
    const queue *hiding =
        name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_PROPERTIES_ARRAY ? find_if_hiding(handle) : NULL;
    if (hiding && name == CL_QUEUE_PROPERTIES_ARRAY)
        return get_given_properties(handle, hiding, room, value, size);
    cl_int error = next.clGetCommandQueueInfo(handle, name, room, value, size);
    if (hiding && value && error == CL_SUCCESS)
        *(cl_command_queue_properties *)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return error;
}

KT_API cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size)
{
    cl_command_queue owner[1] = {NULL};
    if (next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof owner, owner, NULL) == CL_SUCCESS &&
        find_if_hiding(owner[0]))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next.clGetEventProfilingInfo(event, name, room, value, size);
}
