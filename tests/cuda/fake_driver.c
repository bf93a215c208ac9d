#include "fake_driver.h"

#include "graphs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DECLARE(member, symbol, parameters) KT_API kt_cu_result symbol parameters;
KT_CU_FUNCTIONS(DECLARE)
CU_GRAPH_FUNCTIONS(DECLARE)

enum {
    DEVICE_COUNT = 2,
    CALL_NS = 200,
    ERROR_INVALID_CONTEXT = 201,
    ERROR_ILLEGAL_ADDRESS = 700,
    ERROR_CAPTURE_UNSUPPORTED = 900,
    ERROR_CAPTURE_INVALIDATED = 901,
};

struct CUstream_st {
    kt_cu_context context;
    unsigned long long id;
    int64_t busy_until_ns;
    bool is_blocking;
};

struct CUctx_st {
    unsigned long long resets;
    bool has_faulted;
    long live_events;
    struct CUstream_st legacy;
};

struct CUevent_st {
    kt_cu_context context;
    unsigned long long resets;
    int64_t ns; /* 0 until it is recorded */
    kt_cu_event next_free;
};

struct CUgraph_st {
    size_t node_count;
    int64_t ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[DEVICE_COUNT];
static _Atomic int64_t scripted_ns;
static unsigned long long last_stream_id;
static long events_left = -1;
static struct CUevent_st events[1 << 17];
static kt_cu_event free_events;
static struct CUstream_st streams[1 << 14];
static size_t used_events, used_streams;

static struct {
    kt_cu_stream stream;
    struct CUgraph_st graph;
    bool is_spoiled;
} capture;

static _Thread_local struct {
    kt_cu_context stack[8];
    size_t depth;
    unsigned capture_mode;
    struct CUstream_st streams[DEVICE_COUNT];
} thread;

static void unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

#define LOCKED __attribute__((cleanup(unlock), unused)) const int locked = pthread_mutex_lock(&lock)

/* Steering */

int64_t fake_cuda_now_ns(void *unused)
{
    (void)unused;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return scripted_ns ? scripted_ns : now.tv_sec * KT_SECOND + now.tv_nsec;
}

void fake_cuda_script_time(void)
{
    scripted_ns = fake_cuda_now_ns(NULL);
}

void fake_cuda_pass_time(int64_t ns)
{
    if (scripted_ns)
        scripted_ns += ns;
}

static int64_t event_delay_ns;

void fake_cuda_delay_events(int64_t ns)
{
    LOCKED;
    event_delay_ns = ns;
}

void fake_cuda_limit_events(long count)
{
    LOCKED;
    events_left = count;
}

long fake_cuda_live_events(void)
{
    LOCKED;
    return contexts[0].live_events + contexts[1].live_events;
}

void fake_cuda_reuse_handle(kt_cu_stream stream)
{
    LOCKED;
    stream->id = ++last_stream_id;
    stream->busy_until_ns = 0;
}

void fake_cuda_fault(kt_cu_context context)
{
    LOCKED;
    context->has_faulted = true;
}

void fake_cuda_reset(kt_cu_context context)
{
    LOCKED;
    context->resets++;
    context->live_events = 0;
    context->has_faulted = false;
}

/* Devices and contexts */

static kt_cu_context current(void)
{
    return thread.depth ? thread.stack[thread.depth - 1] : NULL;
}

/* Defines a call that only hands out a value. */
#define ANSWER(symbol, parameters, ...) \
    kt_cu_result symbol parameters      \
    {                                   \
        __VA_ARGS__;                    \
        return KT_CU_SUCCESS;           \
    }

ANSWER(cuInit, (unsigned flags), (void)flags)
ANSWER(cuGetErrorString, (kt_cu_result result, const char **text), *text = result ? "the fake refuses" : "no error")
ANSWER(cuDriverGetVersion, (int *version), *version = 12040)
ANSWER(cuDeviceGetCount, (int *count), *count = DEVICE_COUNT)
ANSWER(cuDeviceGet, (int *device, int ordinal), *device = ordinal)
ANSWER(cuDeviceGetName, (char *name, int size, int device), snprintf(name, (size_t)size, "Fake GPU %d", device))
ANSWER(cuDeviceGetUuid, (void *uuid, int device), memset(uuid, 0xa0 + device, 16))
ANSWER(cuDeviceTotalMem_v2, (size_t * bytes, int device), *bytes = (size_t)(device + 1) << 30)
ANSWER(cuDeviceGetAttribute, (int *value, unsigned attribute, int device), *value = (int)attribute + device)
ANSWER(cuDevicePrimaryCtxRetain, (kt_cu_context * context, int device), *context = &contexts[device])
ANSWER(cuDevicePrimaryCtxRelease_v2, (int device), (void)device)
ANSWER(cuCtxGetCurrent, (kt_cu_context * context), *context = current())
ANSWER(cuCtxGetDevice, (int *device), *device = (int)(current() - contexts))
ANSWER(cuCtxGetId, (kt_cu_context context, unsigned long long *id), LOCKED; *id = context->resets)
ANSWER(cuCtxPushCurrent_v2, (kt_cu_context context), thread.stack[thread.depth++] = context)
ANSWER(cuCtxPopCurrent_v2, (kt_cu_context * context), *context = thread.stack[--thread.depth])
ANSWER(cuModuleUnload, (kt_cu_module module), (void)module)
ANSWER(cuModuleGetFunction, (kt_cu_kernel * kernel, kt_cu_module module, const char *name), (void)module, (void)name;
       *kernel = NULL)

/* Streams */

/* Null for a default stream where no context is current. */
static kt_cu_stream resolve(kt_cu_stream stream)
{
    if ((uintptr_t)stream > (uintptr_t)KT_CU_STREAM_PER_THREAD)
        return stream;
    if (!current())
        return NULL;
    stream = stream == KT_CU_STREAM_PER_THREAD ? &thread.streams[current() - contexts] : &current()->legacy;
    if (!stream->id)
        *stream = (struct CUstream_st){.context = current(), .id = ++last_stream_id, .is_blocking = true};
    return stream;
}

kt_cu_result cuStreamCreate(kt_cu_stream *stream, unsigned flags)
{
    LOCKED;
    if (used_streams == KT_COUNT(streams))
        return KT_CU_ERROR_OUT_OF_MEMORY;
    *stream = &streams[used_streams++];
    **stream = (struct CUstream_st){.context = current(), .id = ++last_stream_id, .is_blocking = !flags};
    return KT_CU_SUCCESS;
}

ANSWER(cuStreamDestroy_v2, (kt_cu_stream stream), stream->context = NULL)
ANSWER(cuStreamGetId, (kt_cu_stream stream, unsigned long long *id), LOCKED; *id = resolve(stream)->id)

/* Queues work, and returns when it will have finished. */
static int64_t occupy(kt_cu_stream stream, int64_t ns)
{
    fake_cuda_pass_time(CALL_NS);
    int64_t now_ns = fake_cuda_now_ns(NULL);
    return stream->busy_until_ns = KT_MAX(stream->busy_until_ns, now_ns) + ns;
}

kt_cu_result cuStreamSynchronize(kt_cu_stream stream)
{
    pthread_mutex_lock(&lock);
    int64_t until_ns = occupy(resolve(stream), 0);
    pthread_mutex_unlock(&lock);
    for (int64_t left_ns; (left_ns = until_ns - fake_cuda_now_ns(NULL)) > 0;) {
        if (scripted_ns)
            fake_cuda_pass_time(left_ns);
        else
            nanosleep(&(struct timespec){.tv_nsec = KT_MIN(left_ns, KT_MILLISECOND)}, NULL);
    }
    return KT_CU_SUCCESS;
}

/* The real one may wait for the kernels that are running. */
kt_cu_result cuModuleLoadData(kt_cu_module *module, const void *image)
{
    (void)image;
    *module = NULL;
    for (size_t i = 0; scripted_ns && i < used_streams; i++)
        if (streams[i].context == current())
            cuStreamSynchronize(&streams[i]);
    return KT_CU_SUCCESS;
}

kt_cu_result cuLaunchKernel(kt_cu_kernel kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                            unsigned size_x, unsigned size_y, unsigned size_z, unsigned shared_bytes,
                            kt_cu_stream stream, void **arguments, void **extra)
{
    (void)kernel, (void)groups_x, (void)groups_y, (void)groups_z, (void)size_x, (void)size_y, (void)size_z;
    (void)shared_bytes, (void)extra;
    LOCKED;
    int64_t ns = *(const int64_t *)arguments[0] + FAKE_CUDA_BIAS_NS;
    stream = resolve(stream);
    if (stream == capture.stream)
        capture.graph = (struct CUgraph_st){capture.graph.node_count + 1, capture.graph.ns + ns};
    else
        occupy(stream, ns);
    return KT_CU_SUCCESS;
}

/* Captures */

static bool is_barred_by_capture(kt_cu_stream stream)
{
    return capture.stream && capture.stream->is_blocking && stream == &capture.stream->context->legacy;
}

static kt_cu_result spoil_capture(void)
{
    capture.is_spoiled = true;
    return ERROR_CAPTURE_UNSUPPORTED;
}

kt_cu_result cuThreadExchangeStreamCaptureMode(unsigned *mode)
{
    unsigned previous = thread.capture_mode;
    thread.capture_mode = *mode;
    *mode = previous;
    return KT_CU_SUCCESS;
}

kt_cu_result cuStreamIsCapturing(kt_cu_stream stream, unsigned *status)
{
    LOCKED;
    stream = resolve(stream);
    if (!stream)
        return ERROR_INVALID_CONTEXT;
    *status = stream == capture.stream;
    return is_barred_by_capture(stream) ? KT_CU_ERROR_STREAM_CAPTURE_IMPLICIT : KT_CU_SUCCESS;
}

ANSWER(cuStreamBeginCapture_v2, (kt_cu_stream stream, unsigned mode), LOCKED; (void)mode;
       memset(&capture, 0, sizeof capture); capture.stream = resolve(stream))

kt_cu_result cuStreamEndCapture(kt_cu_stream stream, cu_graph *graph)
{
    (void)stream;
    LOCKED;
    capture.stream = NULL;
    *graph = &capture.graph;
    return capture.is_spoiled ? ERROR_CAPTURE_INVALIDATED : KT_CU_SUCCESS;
}

ANSWER(cuGraphGetNodes, (cu_graph graph, void *nodes, size_t *count), (void)nodes; *count = graph->node_count)
ANSWER(cuGraphInstantiateWithFlags, (cu_program * program, cu_graph graph, unsigned long long flags), (void)flags;
       *program = (cu_program)graph)
ANSWER(cuGraphLaunch, (cu_program program, kt_cu_stream stream), LOCKED;
       occupy(resolve(stream), ((cu_graph)program)->ns))
ANSWER(cuGraphExecDestroy, (cu_program program), (void)program)
ANSWER(cuGraphDestroy, (cu_graph graph), (void)graph)

/* Events */

static kt_cu_result check_event(kt_cu_event event)
{
    if (!event->context || event->resets != event->context->resets)
        abort();
    return event->context->has_faulted ? ERROR_ILLEGAL_ADDRESS : KT_CU_SUCCESS;
}

kt_cu_result cuEventCreate(kt_cu_event *event, unsigned flags)
{
    (void)flags;
    LOCKED;
    if (!events_left || used_events == KT_COUNT(events))
        return KT_CU_ERROR_OUT_OF_MEMORY;
    kt_cu_event created = free_events ? free_events : &events[used_events++];
    free_events = created->next_free;
    *created = (struct CUevent_st){.context = current(), .resets = current()->resets};
    *event = created;
    events_left--;
    current()->live_events++;
    return KT_CU_SUCCESS;
}

kt_cu_result cuEventDestroy_v2(kt_cu_event event)
{
    LOCKED;
    check_event(event);
    event->context->live_events--;
    *event = (struct CUevent_st){.next_free = free_events};
    free_events = event;
    return KT_CU_SUCCESS;
}

kt_cu_result cuEventRecord(kt_cu_event event, kt_cu_stream stream)
{
    LOCKED;
    stream = resolve(stream);
    if (!stream)
        return ERROR_INVALID_CONTEXT;
    if (stream->context != event->context)
        return KT_CU_ERROR_INVALID_HANDLE;
    /* The real one accepts an event in a capture, and is spoiled later, when that is queried. */
    if (stream == capture.stream || is_barred_by_capture(stream))
        return spoil_capture();
    event->ns = occupy(stream, 0) + event_delay_ns;
    return check_event(event);
}

kt_cu_result cuEventQuery(kt_cu_event event)
{
    LOCKED;
    fake_cuda_pass_time(CALL_NS);
    if (capture.stream && thread.capture_mode != KT_CU_STREAM_CAPTURE_MODE_RELAXED)
        return spoil_capture();
    kt_cu_result result = check_event(event);
    return result || event->ns <= fake_cuda_now_ns(NULL) ? result : KT_CU_ERROR_NOT_READY;
}

kt_cu_result cuEventElapsedTime(float *ms, kt_cu_event start, kt_cu_event end)
{
    LOCKED;
    if (check_event(start) || check_event(end) || !start->ns || !end->ns)
        return KT_CU_ERROR_INVALID_HANDLE;
    if (KT_MAX(start->ns, end->ns) > fake_cuda_now_ns(NULL))
        return KT_CU_ERROR_NOT_READY;
    *ms = (float)((double)(end->ns - start->ns) / KT_MILLISECOND);
    return KT_CU_SUCCESS;
}
