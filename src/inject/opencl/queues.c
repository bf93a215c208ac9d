/* Turns profiling on for every queue, and keeps that and the layer's own references from the program. */
#include "inject/opencl/layer.h"

#include "base/os/format.h"

#include <string.h>

#define PROPERTY_LIMIT 64

#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_COMPILE_CALL) |                            \
     KT_CALL_BIT(KT_EVENT_MODULE_LOAD_CALL) | KT_CALL_BIT(KT_EVENT_STARTUP_CALL))

static kt_mutex lock; /* for the maps, and for each queue's `properties` */
static kt_map devices, queues;
static kt_map retains; /* of each queue and context: the program's references besides its first */

static void *look_up(const kt_map *map, const void *handle)
{
    kt_lock(&lock);
    uintptr_t found = kt_map_get(map, (uintptr_t)handle);
    kt_unlock(&lock);
    return (void *)found;
}

/* The item that the map holds afterwards. */
static void *put(kt_map *map, const void *handle, void *item)
{
    kt_lock(&lock);
    bool has_room = kt_map_put(map, (uintptr_t)handle, (uintptr_t)item);
    kt_unlock(&lock);
    if (has_room)
        return item;
    kt_free(NULL, item);
    return NULL;
}

device *find_device(cl_device_id handle)
{
    kt_stream *stream = layer_stream();
    device *found = look_up(&devices, handle);
    if (found || !stream)
        return found;
    device *made = KT_NEW(NULL, device);
    if (!made || kt_cl_describe(&next, handle, &made->description) != KT_OK) {
        kt_free(NULL, made);
        return NULL;
    }
    const kt_cl_description *description = &made->description;
    made->clock = (kt_gpu_clock){.period_ns = 1, .bits = 64};
    made->calibrator.resolution_ns = description->resolution_ns;
    made->index = kt_stream_device(stream, kt_cl_trace_device(description),
                                   (kt_fields){description->fields, KT_COUNT(description->fields)});
    made->track = kt_stream_device_track(stream, made->index);
    kt_stream_describe_device(
        stream, made->index,
        KT_FIELDS(KT_TEXT_FIELD(RECORDER, "OpenCL layer"), KT_INTEGER_FIELD(VISIBLE_CALLS, VISIBLE_CALLS)));
    kt_stream_outlast_drivers(stream);
    return put(&devices, handle, made);
}

static queue *add_queue(cl_command_queue handle, device *device)
{
    queue *made = KT_NEW(NULL, queue);
    if (!made)
        return NULL;
    char name[32];
    kt_format(name, sizeof name, "queue %u", atomic_fetch_add(&device->queue_count, 1));
    made->device = device;
    made->track = kt_stream_queue_track(layer_stream(), device->index, (uintptr_t)handle, name);
    return put(&queues, handle, made);
}

/* Asks the driver about a queue that is new. */
static queue *adopt_queue(cl_command_queue handle)
{
    cl_device_id owner[1];
    cl_command_queue_properties properties;
    if (next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof owner, owner, NULL) != CL_SUCCESS ||
        next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL) != CL_SUCCESS)
        return NULL;
    device *device = find_device(owner[0]);
    queue *queue = look_up(&queues, handle);
    if (!queue || queue->device != device)
        queue = device ? add_queue(handle, device) : NULL;
    if (queue) {
        queue->is_profiled = properties & CL_QUEUE_PROFILING_ENABLE;
        queue->is_in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        queue->hides_profiling = false;
    }
    return queue;
}

queue *find_queue(cl_command_queue handle)
{
    queue *found = look_up(&queues, handle);
    return found || !handle ? found : adopt_queue(handle);
}

/* Creating queues */

static bool needs_profiling(cl_command_queue_properties properties)
{
    return !(properties & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) && layer_stream();
}

/* `properties` has `count` items with its final zero. */
static cl_command_queue created(cl_command_queue handle, bool hides_profiling, const cl_queue_properties *properties,
                                size_t count)
{
    queue *queue = handle ? adopt_queue(handle) : NULL;
    if (!queue || !hides_profiling)
        return handle;
    kt_lock(&lock);
    queue->properties.count = 0;
    if (count && kt_array_resize(&queue->properties, count))
        memcpy(queue->properties.items, properties, count * sizeof *properties);
    queue->hides_profiling = true;
    kt_unlock(&lock);
    return handle;
}

static cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                     cl_int *error)
{
    cl_command_queue handle = NULL;
    if (needs_profiling(properties))
        handle = next.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, error);
    if (handle)
        return created(handle, true, NULL, 0);
    return created(next.clCreateCommandQueue(context, device, properties, error), false, NULL, 0);
}

static cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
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

/* What the program is told. Drivers count an event as a reference to its queue and its context, so the events that
 * have finished are released before any count is read. */

static queue *find_if_hiding(cl_command_queue handle)
{
    queue *queue = look_up(&queues, handle);
    return queue && queue->hides_profiling ? queue : NULL;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t room, void *value,
                             size_t *size)
{
    if (name == CL_QUEUE_REFERENCE_COUNT)
        collect();
    queue *hiding = name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_PROPERTIES_ARRAY ? find_if_hiding(handle) : NULL;
    if (hiding && name == CL_QUEUE_PROPERTIES_ARRAY) {
        size_t ignored;
        cl_int error = next.clGetCommandQueueInfo(handle, name, 0, NULL, &ignored);
        kt_lock(&lock);
        if (error == CL_SUCCESS)
            error = answer(hiding->properties.items, hiding->properties.count * sizeof(cl_queue_properties), room,
                           value, size);
        kt_unlock(&lock);
        return error;
    }
    cl_int error = next.clGetCommandQueueInfo(handle, name, room, value, size);
    if (hiding && value && error == CL_SUCCESS)
        *(cl_command_queue_properties *)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return error;
}

static cl_int get_context_info(cl_context context, cl_context_info name, size_t room, void *value, size_t *size)
{
    if (name == CL_CONTEXT_REFERENCE_COUNT)
        collect();
    return next.clGetContextInfo(context, name, room, value, size);
}

static cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void *value, size_t *size)
{
    if (name == CL_EVENT_REFERENCE_COUNT && value)
        return get_reference_count(event, room, value, size);
    return next.clGetEventInfo(event, name, room, value, size);
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size)
{
    cl_command_queue owner[1] = {NULL};
    if (next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof owner, owner, NULL) == CL_SUCCESS &&
        find_if_hiding(owner[0]))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next.clGetEventProfilingInfo(event, name, room, value, size);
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

static cl_int retain_queue(cl_command_queue handle)
{
    return note_retain(handle, next.clRetainCommandQueue(handle));
}

static cl_int retain_context(cl_context context)
{
    return note_retain(context, next.clRetainContext(context));
}

static cl_int release_queue(cl_command_queue handle)
{
    before_release(handle);
    return next.clReleaseCommandQueue(handle);
}

static cl_int release_context(cl_context context)
{
    before_release(context);
    return next.clReleaseContext(context);
}

void hook_queues(kt_cl_driver *table)
{
    table->clCreateCommandQueue = create_queue;
    table->clCreateCommandQueueWithProperties = create_queue_with_properties;
    table->clGetCommandQueueInfo = get_queue_info;
    table->clGetContextInfo = get_context_info;
    table->clGetEventInfo = get_event_info;
    table->clGetEventProfilingInfo = get_profiling_info;
    table->clRetainCommandQueue = retain_queue;
    table->clRetainContext = retain_context;
    table->clReleaseCommandQueue = release_queue;
    table->clReleaseContext = release_context;
}
