/* libcupti's PM sampling, on a GPU that moves 2^41 bytes a second with its multiprocessors half active. */
#include "fake.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef struct image {
    size_t capacity, count;
    uint64_t start;
} image;

static struct {
    uint64_t interval, decoded_until, stopped_at;
    size_t capacity;
} self;

#define SUCCEEDS(function, type)           \
    CUptiResult function(type *parameters) \
    {                                      \
        return CUPTI_SUCCESS;              \
    }

SUCCEEDS(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params)
SUCCEEDS(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params)
SUCCEEDS(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params)
SUCCEEDS(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params)
SUCCEEDS(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params)
SUCCEEDS(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params)
SUCCEEDS(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params)
SUCCEEDS(cuptiPmSamplingDisable, CUpti_PmSampling_Disable_Params)

CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params *parameters)
{
    parameters->counterAvailabilityImageSize = 8;
    return fake.forbids_counters ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *parameters)
{
    parameters->pPmSamplingObject = (CUpti_PmSampling_Object *)&self;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *parameters)
{
    self.interval = parameters->samplingInterval;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *parameters)
{
    self.decoded_until = fake_cupti_now();
    self.stopped_at = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *parameters)
{
    self.stopped_at = fake_cupti_now();
    return CUPTI_SUCCESS;
}

/* Holds fewer samples than were asked for, so that decoding takes several turns. */
CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *parameters)
{
    self.capacity = parameters->maxSamples / 8;
    parameters->counterDataSize = sizeof(image);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params *parameters)
{
    *(image *)(void *)parameters->pCounterData = (image){.capacity = self.capacity};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *parameters)
{
    image *samples = (void *)parameters->pCounterDataImage;
    size_t ready = ((self.stopped_at ? self.stopped_at : fake_cupti_now()) - self.decoded_until) / self.interval;
    samples->start = self.decoded_until;
    samples->count = ready < samples->capacity ? ready : samples->capacity;
    self.decoded_until += samples->count * self.interval;
    parameters->decodeStopReason = samples->count < ready ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                                          : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *parameters)
{
    parameters->numCompletedSamples = ((const image *)(const void *)parameters->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *parameters)
{
    const image *samples = (const void *)parameters->pCounterDataImage;
    parameters->startTimestamp = samples->start + parameters->sampleIndex * self.interval;
    parameters->endTimestamp = parameters->startTimestamp + self.interval;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *parameters)
{
    for (size_t i = 0; i < parameters->numMetrics; i++) {
        const char *metric = parameters->ppMetricNames[i];
        parameters->pMetricValues[i] = strstr(metric, "dram")     ? 0x1p41 * (double)self.interval / 1e9
                                       : strstr(metric, "tensor") ? 25
                                                                  : 50;
    }
    return CUPTI_SUCCESS;
}
