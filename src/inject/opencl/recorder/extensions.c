/* Command buffers, which a program reaches through a function's address and not through the loader. The extension lets
 * a driver give their events any times between submission and completion, so they are counted and not timed. */
#include "inject/opencl/recorder/recorder.h"

#include <string.h>

#define ENQUEUE_NAME "clEnqueueCommandBufferKHR"

/* Spelt out, since older headers lack it. */
typedef cl_int enqueue_function(cl_uint queue_count, cl_command_queue *queues, void *commands, cl_uint wait_count,
                                const cl_event *waits, cl_event *event);

/* C has no cast between the two kinds of pointer. */
typedef union symbol {
    void *address;
    enqueue_function *function;
} symbol;

static enqueue_function *_Atomic next_enqueue;

static cl_int enqueue_command_buffer(cl_uint queue_count, cl_command_queue *queues, void *commands, cl_uint wait_count,
                                     const cl_event *waits, cl_event *event)
{
    call call = call_begin();
    cl_int error = next_enqueue(queue_count, queues, commands, wait_count, waits, event);
    call_end(call, KT_EVENT_LAUNCH_CALL, ENQUEUE_NAME, 0);
    if (call.stream && error == CL_SUCCESS)
        kt_stream_count(call.stream, KT_EVENT_UNSUPPORTED, "OpenCL gives no times for the work in a command buffer", 1);
    return error;
}

KT_API void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    symbol found = {next.clGetExtensionFunctionAddressForPlatform(platform, name)};
    if (!found.address || strcmp(name, ENQUEUE_NAME) != 0)
        return found.address;
    enqueue_function *known = NULL;
    if (atomic_compare_exchange_strong(&next_enqueue, &known, found.function) || known == found.function)
        return (symbol){.function = enqueue_command_buffer}.address;
    if (recorder_stream())
        kt_stream_note(recorder_stream(), false, "OpenCL command buffers were counted on only one platform.");
    return found.address;
}
