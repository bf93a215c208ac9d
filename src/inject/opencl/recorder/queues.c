/* The devices and queues that the program uses, by their handles. */
#include "inject/opencl/recorder/recorder.h"

#include "base/os/format.h"

#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_COMPILE_CALL) |                            \
     KT_CALL_BIT(KT_EVENT_MODULE_LOAD_CALL) | KT_CALL_BIT(KT_EVENT_STARTUP_CALL))

static kt_mutex lock;
static kt_map devices, queues;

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
    kt_stream *stream = recorder_stream();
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
        KT_FIELDS(KT_TEXT_FIELD(RECORDER, "OpenCL hooks"), KT_INTEGER_FIELD(VISIBLE_CALLS, VISIBLE_CALLS)));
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
    made->track = kt_stream_queue_track(recorder_stream(), device->index, (uintptr_t)handle, name);
    return put(&queues, handle, made);
}

queue *known_queue(cl_command_queue handle)
{
    return look_up(&queues, handle);
}

queue *adopt_queue(cl_command_queue handle)
{
    cl_device_id owner[1];
    cl_command_queue_properties properties;
    if (next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof owner, owner, NULL) != CL_SUCCESS ||
        next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL) != CL_SUCCESS)
        return NULL;
    device *device = find_device(owner[0]);
    queue *queue = known_queue(handle);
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
    queue *found = known_queue(handle);
    return found || !handle ? found : adopt_queue(handle);
}
