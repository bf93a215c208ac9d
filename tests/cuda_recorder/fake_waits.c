#include "fake_waits.h"

#include "base/os/thread.h"
#include "fake/fake.h"

#include <stdio.h>

/* The fake's id for a stream is its handle. */
#define FIRST ((CUstream)11)
#define SECOND ((CUstream)12)
#define EVENT ((CUevent)100)

#define TRY(outcome, name, ...)  \
    fake_make_call(&(fake_call){ \
        .id = CUPTI_DRIVER_TRACE_CBID_##name, .result = CUDA_##outcome, .parameters = &(name##_params){__VA_ARGS__}})
#define CALL(...) TRY(SUCCESS, __VA_ARGS__)

void use_events(void)
{
    CALL(cuStreamWaitEvent, SECOND, EVENT, 0);
    CALL(cuEventSynchronize, EVENT);
    for (int i = 0; i < 2; i++) {
        CALL(cuEventRecord, EVENT, FIRST);
        CALL(cuStreamWaitEvent, SECOND, EVENT, 0);
    }
    TRY(ERROR_INVALID_HANDLE, cuEventRecord, EVENT, SECOND);
    CALL(cuEventSynchronize, EVENT);
    CALL(cuStreamSynchronize, NULL);
    CALL(cuStreamSynchronize_ptsz, NULL);
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize});
}

void use_blocking_streams(void)
{
    CALL(cuStreamCreate, &(CUstream){FIRST}, 0);
    CALL(cuStreamCreate, &(CUstream){SECOND}, CU_STREAM_NON_BLOCKING);
    CUstream order[] = {NULL, SECOND, FIRST, FIRST, SECOND, NULL, NULL, FIRST};
    for (size_t i = 0; i < KT_COUNT(order); i++)
        CALL(cuMemsetD8Async, .hStream = order[i]);
    CALL(cuMemcpyHtoD_v2, 0);
}

void poll_in_loops(void)
{
    CALL(cuEventRecord, EVENT, FIRST);
    for (int i = 0; i < 50000; i++)
        TRY(ERROR_NOT_READY, cuEventQuery, EVENT);
    for (int i = 0; i < 50000; i++) {
        CALL(cuEventQuery, EVENT);
        CALL(cuStreamQuery, FIRST);
        TRY(ERROR_NOT_READY, cuStreamQuery, SECOND);
    }
    for (int i = 0; i < 3; i++) {
        kt_sleep_ns(KT_MILLISECOND);
        TRY(ERROR_NOT_READY, cuStreamQuery, FIRST);
    }
    kt_sleep_ns(KT_MILLISECOND);
    CALL(cuStreamQuery, FIRST);
}

void capture_events(void)
{
    CALL(cuStreamBeginCapture_v2, .hStream = FIRST);
    CALL(cuEventRecord, EVENT, FIRST);
    CALL(cuStreamWaitEvent, SECOND, EVENT, 0);
    CALL(cuEventRecord, EVENT, SECOND);
    CALL(cuStreamWaitEvent, FIRST, EVENT, 0);
    CALL(cuStreamEndCapture, .hStream = FIRST);
    CALL(cuStreamWaitEvent, SECOND, EVENT, 0);
    CALL(cuEventRecord, EVENT, SECOND);
}

#if __has_include(<nvtx3/nvToolsExtPayload.h>)

#include <nvtx3/nvToolsExtPayload.h>

#define FIRST_SCHEMA (1 << 24)

typedef struct arguments {
    uint64_t communicator;
    size_t bytes;
    int ranks;
} arguments;

static nvtxDomainHandle_t nccl;

static void register_schema(uint64_t id, nvtxPayloadSchemaEntry_t second)
{
    nvtxPayloadSchemaEntry_t entries[] = {{.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64, .name = "NCCL communicator ID"},
                                          second};
    nvtxPayloadSchemaRegister(nccl, &(nvtxPayloadSchemaAttr_t){.entries = entries, .numEntries = 2, .schemaId = id});
}

static void push(const char *name, const arguments *given)
{
    nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event, .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
    nvtxPayloadData_t data = {FIRST_SCHEMA + 1, sizeof *given, given};
    if (given) {
        event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        event.reserved0 = 1;
        event.payload.ullValue = (uintptr_t)&data;
    }
    nvtxDomainRangePushEx(nccl, &event);
}

static void create(uint64_t communicator, int ranks)
{
    push("ncclCommInitRank", NULL);
    nvtxRangePopPayload(nccl,
                        &(nvtxPayloadData_t){FIRST_SCHEMA, sizeof(arguments), &(arguments){communicator, 0, ranks}}, 1);
}

/* A null kernel is a call inside a group. */
static void call(const char *name, const arguments *given, const char *kernel)
{
    push(name, given);
    if (kernel)
        fake_launch(kernel);
    nvtxDomainRangePop(nccl);
}

void run_collectives(void)
{
    nccl = nvtxDomainCreateA("NCCL");
    register_schema(FIRST_SCHEMA, (nvtxPayloadSchemaEntry_t){.type = NVTX_PAYLOAD_ENTRY_TYPE_INT,
                                                             .name = "No. of ranks",
                                                             .offset = offsetof(arguments, ranks)});
    register_schema(FIRST_SCHEMA + 1, (nvtxPayloadSchemaEntry_t){.type = NVTX_PAYLOAD_ENTRY_TYPE_SIZE,
                                                                 .name = "Message size [bytes]",
                                                                 .offset = offsetof(arguments, bytes)});
    create(0xa, 8);
    create(0xb, 2);
    call("ncclAllReduce", &(arguments){0xa, 100, 0}, "alone");
    call("ncclAllGather", &(arguments){0xb, 100, 0}, "gathered");
    call("ncclSend", &(arguments){0xa, 100, 0}, NULL);
    fake_launch("unrelated");
    call("ncclRecv", &(arguments){0xa, 100, 0}, NULL);
    call("ncclGroupEnd", NULL, "grouped");
    call("ncclAllReduce", &(arguments){0xa, 100, 0}, NULL);
    call("ncclAllReduce", &(arguments){0xb, 100, 0}, NULL);
    call("ncclGroupEnd", NULL, "mixed");
}

#else

void run_collectives(void)
{
    puts("absent");
}

#endif
