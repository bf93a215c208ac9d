/* The part of libcuda.so.1 that tells whether a context's work has finished. */
#include "fake.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wunused-parameter"

static atomic_int contexts, named_threads;
static char handle;
static CUevent marked;

static void *handle_events(void *unused)
{
    prctl(PR_SET_NAME, "cuda-EvtHandlr");
    for (named_threads++;;)
        pause();
    return unused;
}

void fake_start_context_thread(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    contexts += pthread_create(&(pthread_t){0}, NULL, handle_events, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    while (named_threads < contexts)
        usleep(100);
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

#define GIVES(name, result, ...)     \
    CUresult name(__VA_ARGS__)       \
    {                                \
        *(result) = (void *)&handle; \
        return CUDA_SUCCESS;         \
    }
#define SUCCEEDS(name, ...)    \
    CUresult name(__VA_ARGS__) \
    {                          \
        return CUDA_SUCCESS;   \
    }

GIVES(cuDevicePrimaryCtxRetain, context, CUcontext *context, CUdevice device)
GIVES(cuCtxPopCurrent_v2, context, CUcontext *context)
GIVES(cuEventCreate, event, CUevent *event, unsigned flags)
GIVES(cuStreamCreate, stream, CUstream *stream, unsigned flags)
GIVES(cuStreamEndCapture, graph, CUstream stream, CUgraph *graph)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2, CUdevice device)
SUCCEEDS(cuCtxPushCurrent_v2, CUcontext context)
SUCCEEDS(cuStreamDestroy_v2, CUstream stream)
SUCCEEDS(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *mode)
SUCCEEDS(cuGraphDestroy, CUgraph graph)

CUresult cuEventDestroy_v2(CUevent event)
{
    marked = NULL;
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
    if (fake.is_capturing) {
        (void)fputs("that would break the capture\n", stderr);
        _exit(71);
    }
    marked = event;
    return CUDA_SUCCESS;
}

/* With a second context, the kernel that waits is that one's. A folder shows that it is being watched. */
CUresult cuEventQuery(CUevent event)
{
    if (event != marked)
        return CUDA_SUCCESS;
    if (fake.has_waiting_kernel && contexts == 1) {
        mkdir("watched", 0700);
        return CUDA_ERROR_NOT_READY;
    }
    fake.has_shown_idle = true;
    return CUDA_SUCCESS;
}
