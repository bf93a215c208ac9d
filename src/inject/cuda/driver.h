/* The CUDA driver and CUPTI, loaded at run time. */
#ifndef KT_INJECT_CUDA_DRIVER_H
#define KT_INJECT_CUDA_DRIVER_H

#include "base/os/file.h"

#include <cupti.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#define DRIVER_FUNCTIONS(X) \
    X(cuDriverGetVersion)   \
    X(cuGetErrorName)       \
    X(cuDeviceGet)          \
    X(cuDeviceGetName)      \
    X(cuDeviceGetUuid_v2)   \
    X(cuDeviceTotalMem_v2)  \
    X(cuDeviceGetAttribute)

/* The driver has them all from 12.5 on. */
#define CONTEXT_FUNCTIONS(X)             \
    X(cuPointerGetAttribute)             \
    X(cuCtxGetCurrent)                   \
    X(cuCtxGetDevice)                    \
    X(cuDevicePrimaryCtxGetState)        \
    X(cuDevicePrimaryCtxRetain)          \
    X(cuDevicePrimaryCtxRelease_v2)      \
    X(cuCtxPushCurrent_v2)               \
    X(cuCtxPopCurrent_v2)                \
    X(cuCtxRecordEvent)                  \
    X(cuEventCreate)                     \
    X(cuEventRecord)                     \
    X(cuEventQuery)                      \
    X(cuEventDestroy_v2)                 \
    X(cuStreamCreate)                    \
    X(cuStreamDestroy_v2)                \
    X(cuStreamBeginCapture_v2)           \
    X(cuStreamGetCaptureInfo_v3)         \
    X(cuStreamEndCapture)                \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuGraphDestroy)

#define TRACING_FUNCTIONS(X)                      \
    X(cuptiGetVersion)                            \
    X(cuptiGetResultString)                       \
    X(cuptiActivitySetAttribute)                  \
    X(cuptiSubscribe)                             \
    X(cuptiUnsubscribe)                           \
    X(cuptiEnableCallback)                        \
    X(cuptiEnableDomain)                          \
    X(cuptiGetCallbackName)                       \
    X(cuptiGetDeviceId)                           \
    X(cuptiGetStreamIdEx)                         \
    X(cuptiGetGraphNodeId)                        \
    X(cuptiSetThreadIdType)                       \
    X(cuptiActivityRegisterTimestampCallback)     \
    X(cuptiActivityRegisterCallbacks)             \
    X(cuptiActivityConfigureUnifiedMemoryCounter) \
    X(cuptiActivityEnable)                        \
    X(cuptiActivityDisable)                       \
    X(cuptiActivityFlushAll)                      \
    X(cuptiActivityGetNextRecord)                 \
    X(cuptiActivityGetNumDroppedRecords)

/* For a guest that calls their _v2. An old CUPTI lacks the last two. */
#define GUEST_FUNCTIONS(X)                    \
    X(cuptiActivityGetAttribute)              \
    X(cuptiActivityPushExternalCorrelationId) \
    X(cuptiActivityPopExternalCorrelationId)  \
    X(cuptiActivityEnableDriverApi)           \
    X(cuptiActivityEnableRuntimeApi)

/* CUPTI has these from 12.6 on. */
#define SAMPLING_FUNCTIONS(X)                    \
    X(cuptiProfilerInitialize)                   \
    X(cuptiDeviceGetChipName)                    \
    X(cuptiProfilerHostInitialize)               \
    X(cuptiProfilerHostDeinitialize)             \
    X(cuptiProfilerHostConfigAddMetrics)         \
    X(cuptiProfilerHostGetConfigImageSize)       \
    X(cuptiProfilerHostGetConfigImage)           \
    X(cuptiProfilerHostEvaluateToGpuValues)      \
    X(cuptiPmSamplingGetCounterAvailability)     \
    X(cuptiPmSamplingEnable)                     \
    X(cuptiPmSamplingDisable)                    \
    X(cuptiPmSamplingSetConfig)                  \
    X(cuptiPmSamplingStart)                      \
    X(cuptiPmSamplingStop)                       \
    X(cuptiPmSamplingDecodeData)                 \
    X(cuptiPmSamplingGetCounterDataSize)         \
    X(cuptiPmSamplingCounterDataImageInitialize) \
    X(cuptiPmSamplingGetCounterDataInfo)         \
    X(cuptiPmSamplingCounterDataGetSampleInfo)

typedef struct driver_table {
#define DECLARE(name) __typeof__(name) *name;
    DRIVER_FUNCTIONS(DECLARE)
    CONTEXT_FUNCTIONS(DECLARE)
    TRACING_FUNCTIONS(DECLARE)
    SAMPLING_FUNCTIONS(DECLARE)
    GUEST_FUNCTIONS(DECLARE)
#undef DECLARE
    void *cuda, *cupti; /* the libraries */
    bool can_watch_contexts, can_sample;
    int cuda_version;  /* the newest that the driver runs, as 13000 for 13.0 */
    int runtime_major; /* of the program, or 0 if it has no runtime as a library */
    char cupti_name[32];
    char cupti_path[KT_PATH_SIZE];
} driver_table;

extern driver_table driver;

/* Fills the table, with a CUPTI that suits this process. `chosen` is the path of one, or empty. The message of a
 * failure says what to install. */
kt_status driver_load(const char *chosen);

/* Whether the program has started CUDA. It has not in a forked child, where CUPTI would hang. Needs no table. */
bool driver_has_started(void);

/* As "CUPTI_ERROR_NOT_INITIALIZED". */
const char *driver_result_name(CUptiResult result);

#endif
