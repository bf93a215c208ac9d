/* The part of libcuda.so.1 that tells whether a context's work has finished. */
#include "fake.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wunused-parameter"

static atomic_int contexts, named_threads;
static char handle;
static char *device_memory; /* of the second context */

/* As in the real one, the count of captures is in a part that the context points to. A count of graphs is no such. */
typedef struct stream_list {
    unsigned live_graphs, captures;
} stream_list;

static struct CUctx_st {
    stream_list *streams;
    bool is_marked;
    char rest[1024];
} all[2];

static _Thread_local CUcontext current;

static bool is_last(CUcontext context)
{
    return context == &all[contexts - 1];
}

static void *handle_events(void *unused)
{
    prctl(PR_SET_NAME, "cuda-EvtHandlr");
    for (named_threads++;;)
        pause();
    return unused;
}

void fake_start_context_thread(void)
{
    all[contexts].streams = calloc(1, sizeof(stream_list));
    device_memory = mmap(NULL, 8 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigset_t every;
    sigset_t before;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    contexts += pthread_create(&(pthread_t){0}, NULL, handle_events, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    while (named_threads < contexts)
        usleep(100);
}

void fake_leave_kernel_waiting(void)
{
    fake_start_context_thread();
    fake.has_waiting_kernel = true;
}

static long long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

void fake_wait_with_lock(unsigned microseconds)
{
    fake.is_locked = true;
    for (long long end_us = now_us() + microseconds; now_us() < end_us;)
        for (volatile int spins = 0; spins < 1000; spins++)
            continue;
    fake.is_locked = false;
}

#define GIVES(name, result, value, ...) \
    CUresult name(__VA_ARGS__)          \
    {                                   \
        *(result) = (void *)(value);    \
        return CUDA_SUCCESS;            \
    }
#define SUCCEEDS(name, ...)    \
    CUresult name(__VA_ARGS__) \
    {                          \
        return CUDA_SUCCESS;   \
    }

GIVES(cuDevicePrimaryCtxRetain, context, &all[0], CUcontext *context, CUdevice device)
GIVES(cuCtxGetCurrent, context, NULL, CUcontext *context)
GIVES(cuCtxPopCurrent_v2, context, current, CUcontext *context)
GIVES(cuEventCreate, event, current, CUevent *event, unsigned flags)
GIVES(cuStreamCreate, stream, &handle, CUstream *stream, unsigned flags)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2, CUdevice device)
SUCCEEDS(cuStreamDestroy_v2, CUstream stream)
SUCCEEDS(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *mode)

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active)
{
    *flags = 0;
    *is_active = device == 0 && contexts > 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = 0;
    return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuPointerGetAttribute(void *context, CUpointer_attribute attribute, CUdeviceptr address)
{
    if (fake.has_bare_context || address - (uintptr_t)device_memory >= 8 << 20)
        return CUDA_ERROR_INVALID_VALUE;
    *(CUcontext *)context = &all[1];
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    current = context;
    current->streams->captures = is_last(context) ? fake.captures : 0;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event)
{
    ((CUcontext)event)->is_marked = false;
    fake.captures = fake.ends_capture_once_seen ? 0 : fake.captures;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    while (fake.is_locked)
        continue;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    fake.graphs++;
    current->streams->live_graphs++;
    current->streams->captures += !fake.hides_captures;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    current->streams->captures -= !fake.hides_captures;
    *graph = (CUgraph)&handle;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    current->streams->live_graphs--;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count)
{
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *id = fake.graphs;
    *(count ? count : &(size_t){0}) = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    if (fake.captures && is_last(context)) {
        (void)fputs("that would break the capture\n", stderr);
        _exit(71);
    }
    context->is_marked = true;
    return CUDA_SUCCESS;
}

/* A folder shows that a kernel that waits is being watched. */
CUresult cuEventQuery(CUevent event)
{
    if (!((CUcontext)event)->is_marked || !is_last((CUcontext)event))
        return CUDA_SUCCESS;
    if (fake.has_waiting_kernel) {
        mkdir("watched", 0700);
        return CUDA_ERROR_NOT_READY;
    }
    fake.has_shown_idle = true;
    return CUDA_SUCCESS;
}
