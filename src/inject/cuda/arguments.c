#include "inject/cuda/arguments.h"

#include "base/memory.h"

#include <string.h>

#define NO_STREAM UINT8_MAX

typedef struct signature {
    uint8_t action;
    uint8_t stream, event; /* their offsets among the parameters */
    bool is_per_thread;    /* stream 0 is the thread's own */
} signature;

#define ID(name) CUPTI_DRIVER_TRACE_CBID_##name
#define AT(name, member) offsetof(name##_params, member)

/* A call and its twin for per-thread default streams, which has the same parameters. */
#define TWINS(name, suffix, action, stream, event) \
    [ID(name)] = {ACTION_##action, stream, event, false}, [ID(name##suffix)] = {ACTION_##action, stream, event, true}
#define ON_STREAM(name, action) TWINS(name, _ptsz, action, AT(name, hStream), 0)
#define WITH_EVENT(name, action) TWINS(name, _ptsz, action, AT(name, hStream), AT(name, hEvent))
#define WORK(name) ON_STREAM(name, GIVE_WORK)
#define DEFAULT_WORK(name) TWINS(name, _ptds, GIVE_WORK, NO_STREAM, 0)

static const signature signatures[] = {
    WITH_EVENT(cuEventRecord, RECORD_EVENT),
    WITH_EVENT(cuEventRecordWithFlags, RECORD_EVENT),
    WITH_EVENT(cuStreamWaitEvent, HOLD_STREAM),
    ON_STREAM(cuStreamSynchronize, AWAIT_STREAM),
    ON_STREAM(cuStreamQuery, POLL_STREAM),
    [ID(cuEventSynchronize)] = {.action = ACTION_AWAIT_EVENT, .event = AT(cuEventSynchronize, hEvent)},
    [ID(cuEventQuery)] = {.action = ACTION_POLL_EVENT, .event = AT(cuEventQuery, hEvent)},

    [ID(cuStreamCreate)] = {.action = ACTION_CREATE_STREAM},
    [ID(cuStreamCreateWithPriority)] = {.action = ACTION_CREATE_STREAM},
    ON_STREAM(cuStreamBeginCapture_v2, BEGIN_CAPTURE),
    ON_STREAM(cuStreamBeginCaptureToGraph, BEGIN_CAPTURE),
    ON_STREAM(cuStreamEndCapture, END_CAPTURE),

    WORK(cuLaunchKernel),
    TWINS(cuLaunchKernelEx, _ptsz, GIVE_WORK, 0, 0),
    WORK(cuLaunchCooperativeKernel),
    WORK(cuGraphLaunch),
    WORK(cuMemcpyAsync),
    WORK(cuMemcpyPeerAsync),
    WORK(cuMemcpyHtoDAsync_v2),
    WORK(cuMemcpyDtoHAsync_v2),
    WORK(cuMemcpyDtoDAsync_v2),
    WORK(cuMemcpy2DAsync_v2),
    WORK(cuMemcpy3DAsync_v2),
    WORK(cuMemsetD8Async),
    WORK(cuMemsetD16Async),
    WORK(cuMemsetD32Async),
    WORK(cuMemsetD2D8Async),
    DEFAULT_WORK(cuMemcpy),
    DEFAULT_WORK(cuMemcpyPeer),
    DEFAULT_WORK(cuMemcpyHtoD_v2),
    DEFAULT_WORK(cuMemcpyDtoH_v2),
    DEFAULT_WORK(cuMemcpyDtoD_v2),
    DEFAULT_WORK(cuMemcpy2D_v2),
    DEFAULT_WORK(cuMemcpy2DUnaligned_v2),
    DEFAULT_WORK(cuMemcpy3D_v2),
    DEFAULT_WORK(cuMemsetD8_v2),
    DEFAULT_WORK(cuMemsetD16_v2),
    DEFAULT_WORK(cuMemsetD32_v2),
    DEFAULT_WORK(cuMemsetD2D8_v2),
};

call_action arguments_action(CUpti_CallbackId id)
{
    return id < KT_COUNT(signatures) ? signatures[id].action : ACTION_NONE;
}

static void *handle_at(const void *parameters, size_t offset)
{
    return *(void *const *)(const void *)((const char *)parameters + offset);
}

CUstream arguments_stream(CUpti_CallbackId id, const void *parameters)
{
    const signature *signature = &signatures[id];
    CUstream stream = NULL;
    if (signature->action == ACTION_CREATE_STREAM)
        stream = *((const cuStreamCreate_params *)parameters)->phStream;
    else if (id == ID(cuLaunchKernelEx) || id == ID(cuLaunchKernelEx_ptsz))
        stream = ((const cuLaunchKernelEx_params *)parameters)->config->hStream;
    else if (signature->stream != NO_STREAM)
        stream = handle_at(parameters, signature->stream);
    return stream ? stream : signature->is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

CUevent arguments_event(CUpti_CallbackId id, const void *parameters)
{
    return handle_at(parameters, signatures[id].event);
}

_Static_assert(AT(cuStreamCreate, Flags) == AT(cuStreamCreateWithPriority, flags), "they begin alike");

bool arguments_ask_for_blocking(const void *parameters)
{
    return !(((const cuStreamCreate_params *)parameters)->Flags & CU_STREAM_NON_BLOCKING);
}
