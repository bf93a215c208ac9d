/* What waits for what. An event goes by its handle, and so does the end of a queue, for clFinish. */
#include "inject/opencl/recorder/recorder.h"

static void mark(call call, kt_event_kind kind, uint32_t track, int64_t at_ns, const void *object)
{
    kt_stream_add(call.stream,
                  &(kt_record){.kind = kind, .track = track, .start_ns = at_ns, .value = (int64_t)(uintptr_t)object});
}

void note_order(call call, const queue *queue, cl_uint wait_count, const cl_event *waits, const cl_event *event)
{
    for (cl_uint i = 0; i < wait_count; i++)
        mark(call, KT_EVENT_WAIT, queue->track, call.start_ns, waits[i]);
    if (event)
        mark(call, KT_EVENT_SIGNAL, queue->track, call.start_ns, *event);
}

/* Markers and barriers */

static cl_int ordered(call call, const char *name, cl_command_queue handle, cl_uint wait_count, const cl_event *waits,
                      const cl_event *event, cl_int error)
{
    call_end(call, KT_EVENT_OTHER_CALL, name, 0);
    const queue *queue = call.stream && error == CL_SUCCESS ? find_queue(handle) : NULL;
    if (queue)
        note_order(call, queue, wait_count, waits, event);
    return error;
}

KT_API cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *waits, cl_event *event)
{
    call call = call_begin();
    cl_int error = next.clEnqueueMarkerWithWaitList(queue, count, waits, event);
    return ordered(call, __func__, queue, count, waits, event, error);
}

KT_API cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *waits,
                                           cl_event *event)
{
    call call = call_begin();
    cl_int error = next.clEnqueueBarrierWithWaitList(queue, count, waits, event);
    return ordered(call, __func__, queue, count, waits, event, error);
}

KT_API cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    call call = call_begin();
    return ordered(call, __func__, queue, 0, NULL, event, next.clEnqueueMarker(queue, event));
}

KT_API cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *waits)
{
    call call = call_begin();
    return ordered(call, __func__, queue, count, waits, NULL, next.clEnqueueWaitForEvents(queue, count, waits));
}

/* Waits of the host */

KT_API cl_int clFinish(cl_command_queue handle)
{
    call call = call_begin();
    const queue *queue = call.stream ? known_queue(handle) : NULL;
    if (queue)
        mark(call, KT_EVENT_SIGNAL, queue->track, call.start_ns, handle);
    cl_int error = next.clFinish(handle);
    int64_t end_ns = call_end(call, KT_EVENT_SYNC_CALL, __func__, 0);
    if (queue && error == CL_SUCCESS)
        mark(call, KT_EVENT_WAIT, thread_track(call.stream), end_ns, handle);
    return error;
}

KT_API cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    call call = call_begin();
    cl_int error = next.clWaitForEvents(count, events);
    int64_t end_ns = call_end(call, KT_EVENT_SYNC_CALL, __func__, 0);
    for (cl_uint i = 0; call.stream && error == CL_SUCCESS && i < count; i++)
        mark(call, KT_EVENT_WAIT, thread_track(call.stream), end_ns, events[i]);
    return error;
}

cl_int poll_event(cl_event event, size_t room, cl_int *status, size_t *size)
{
    call call = call_begin();
    cl_int error = next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, room, status, size);
    bool is_set = error == CL_SUCCESS && *status <= CL_COMPLETE;
    if (!call.stream || !kt_keeps_poll(&polling, (uintptr_t)event, is_set, call.start_ns))
        return error;
    kt_polling loop = polling;
    int64_t end_ns = call_end(call, KT_EVENT_OTHER_CALL, "clGetEventInfo", 0);
    polling = loop;
    if (is_set)
        mark(call, KT_EVENT_WAIT, thread_track(call.stream), end_ns, event);
    return error;
}
