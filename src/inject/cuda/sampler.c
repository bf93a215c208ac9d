#include "inject/cuda/sampler.h"

#include "base/os/thread.h"
#include "inject/cuda/driver.h"
#include "inject/cuda/recorder.h"

#include <math.h>

#define INTERVAL_NS (100 * KT_MICROSECOND)
#define DECODE_PERIOD_NS (50 * KT_MILLISECOND)
#define HARDWARE_BUFFER_SIZE ((size_t)256 << 20)
#define IMAGE_SAMPLES 1024

/* CUPTI's parameter structs begin with their size, which a macro beside each gives. */
#define PARAMETERS(type, ...) ((type){.structSize = type##_STRUCT_SIZE, __VA_ARGS__})

#define TRY(call)                    \
    do {                             \
        CUptiResult tried_ = (call); \
        if (tried_ != CUPTI_SUCCESS) \
            return tried_;           \
    } while (0)

/* Some chips lack the last. */
enum {
    MULTIPROCESSORS,
    DRAM,
    TENSOR_CORES,
    METRIC_COUNT,
};

static const char *metrics[METRIC_COUNT] = {
    [MULTIPROCESSORS] = "sm__cycles_active.avg.pct_of_peak_sustained_elapsed",
    [DRAM] = "dram__bytes.sum",
    [TENSOR_CORES] = "sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed",
};

static const char *const counters[METRIC_COUNT] = {
    [MULTIPROCESSORS] = KT_COUNTER_MULTIPROCESSOR_ACTIVITY,
    [DRAM] = KT_COUNTER_DRAM_RATE,
    [TENSOR_CORES] = KT_COUNTER_TENSOR_ACTIVITY,
};

typedef KT_ARRAY(uint8_t) image;

typedef struct sampled_device {
    const gpu_device *device;
    CUpti_Profiler_Host_Object *host;
    CUpti_PmSampling_Object *sampling; /* null if it could not be set up, or has failed */
    size_t metric_count;
    image availability, config, samples;
    bool is_running, is_idle;
    int64_t end_ns; /* of the last sample written, or 0 if the counters stand at NaN */
} sampled_device;

static struct {
    kt_mutex lock;
    bool is_on, is_finished;
    kt_worker worker;
    sampled_device devices[DEVICE_LIMIT];
} self;

static void write_levels(const sampled_device *sampled, int64_t time_ns, const double levels[METRIC_COUNT])
{
    for (size_t i = 0; i < sampled->metric_count; i++)
        kt_stream_add(recorder.stream, &(kt_record){.kind = KT_EVENT_COUNTER,
                                                    .track = sampled->device->track,
                                                    .start_ns = time_ns,
                                                    .real = levels[i],
                                                    .name = counters[i]});
}

static void write_gap(sampled_device *sampled)
{
    if (sampled->end_ns)
        write_levels(sampled, sampled->end_ns, (const double[METRIC_COUNT]){NAN, NAN, NAN});
    sampled->end_ns = 0;
    sampled->is_idle = false;
}

static CUptiResult write_sample(sampled_device *sampled, size_t index)
{
    const image *samples = &sampled->samples;
    CUpti_PmSampling_CounterData_GetSampleInfo_Params span =
        PARAMETERS(CUpti_PmSampling_CounterData_GetSampleInfo_Params, .pPmSamplingObject = sampled->sampling,
                   .pCounterDataImage = samples->items, .counterDataImageSize = samples->count, .sampleIndex = index);
    TRY(driver.cuptiPmSamplingCounterDataGetSampleInfo(&span));
    double values[METRIC_COUNT] = {0};
    TRY(driver.cuptiProfilerHostEvaluateToGpuValues(
        &PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = sampled->host,
                    .pCounterDataImage = samples->items, .counterDataImageSize = samples->count, .rangeIndex = index,
                    .ppMetricNames = metrics, .numMetrics = sampled->metric_count, .pMetricValues = values)));
    int64_t start_ns = (int64_t)span.startTimestamp;
    int64_t end_ns = (int64_t)span.endTimestamp;
    if (end_ns <= start_ns || end_ns - start_ns > 4 * INTERVAL_NS)
        return CUPTI_SUCCESS; /* the first of a run, which reaches back to before it */
    if (start_ns - sampled->end_ns > INTERVAL_NS / 2)
        write_gap(sampled);

    /* Digits past these are noise, and would cost more in the trace than all the rest. */
    double levels[METRIC_COUNT] = {
        [MULTIPROCESSORS] = round(values[MULTIPROCESSORS] / 100 * 1024) / 1024,
        [DRAM] = round(values[DRAM] * 1e9 / (double)(end_ns - start_ns) / 0x1p28) * 0x1p28,
        [TENSOR_CORES] = round(values[TENSOR_CORES] / 100 * 1024) / 1024,
    };
    bool is_idle = levels[MULTIPROCESSORS] == 0 && levels[DRAM] == 0 && levels[TENSOR_CORES] == 0;
    if (!is_idle || !sampled->is_idle)
        write_levels(sampled, start_ns, levels);
    sampled->is_idle = is_idle;
    sampled->end_ns = end_ns;
    return CUPTI_SUCCESS;
}

static CUptiResult decode(sampled_device *sampled)
{
    image *samples = &sampled->samples;
    for (;;) {
        TRY(driver.cuptiPmSamplingCounterDataImageInitialize(
            &PARAMETERS(CUpti_PmSampling_CounterDataImage_Initialize_Params, .pPmSamplingObject = sampled->sampling,
                        .counterDataSize = samples->count, .pCounterData = samples->items)));
        CUpti_PmSampling_DecodeData_Params decoded =
            PARAMETERS(CUpti_PmSampling_DecodeData_Params, .pPmSamplingObject = sampled->sampling,
                       .pCounterDataImage = samples->items, .counterDataImageSize = samples->count);
        TRY(driver.cuptiPmSamplingDecodeData(&decoded));
        CUpti_PmSampling_GetCounterDataInfo_Params info =
            PARAMETERS(CUpti_PmSampling_GetCounterDataInfo_Params, .pCounterDataImage = samples->items,
                       .counterDataImageSize = samples->count);
        TRY(driver.cuptiPmSamplingGetCounterDataInfo(&info));
        for (size_t i = 0; i < info.numCompletedSamples; i++)
            TRY(write_sample(sampled, i));
        if (decoded.overflow)
            return CUPTI_ERROR_OUT_OF_MEMORY;
        if (decoded.decodeStopReason != CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL &&
            info.numCompletedSamples < IMAGE_SAMPLES)
            return CUPTI_SUCCESS;
    }
}

static CUptiResult set_running(sampled_device *sampled, bool runs)
{
    if (sampled->is_running == runs)
        return CUPTI_SUCCESS;
    sampled->is_running = runs;
    if (runs)
        return driver.cuptiPmSamplingStart(
            &PARAMETERS(CUpti_PmSampling_Start_Params, .pPmSamplingObject = sampled->sampling));
    TRY(driver.cuptiPmSamplingStop(&PARAMETERS(CUpti_PmSampling_Stop_Params, .pPmSamplingObject = sampled->sampling)));
    TRY(decode(sampled));
    write_gap(sampled);
    return CUPTI_SUCCESS;
}

static void release(sampled_device *sampled)
{
    write_gap(sampled);
    if (sampled->sampling)
        driver.cuptiPmSamplingDisable(
            &PARAMETERS(CUpti_PmSampling_Disable_Params, .pPmSamplingObject = sampled->sampling));
    if (sampled->host)
        driver.cuptiProfilerHostDeinitialize(
            &PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = sampled->host));
    kt_array_free(&sampled->availability);
    kt_array_free(&sampled->config);
    kt_array_free(&sampled->samples);
    *sampled = (sampled_device){.device = sampled->device};
}

static void give_up_unless_done(sampled_device *sampled, CUptiResult result)
{
    if (result == CUPTI_SUCCESS)
        return;
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
        result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES)
        recorder_warn(false, "This user may not read the GPU's counters, so the rest is recorded without them. Run as "
                             "root (in a container, with --cap-add SYS_ADMIN), or put `options nvidia "
                             "NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d/nvidia.conf and reboot.");
    else if (sampled->is_running && result == CUPTI_ERROR_OUT_OF_MEMORY)
        recorder_warn(false, "The counters of GPU %u stop early: they came faster than they could be read.",
                      sampled->device->ordinal);
    else
        recorder_warn(false,
                      "The counters of GPU %u cannot be sampled (%s), so the rest is recorded without them. Only one "
                      "process at a time can sample a GPU, and DCGM or Nsight may be doing so.",
                      sampled->device->ordinal, driver_result_name(result));
    release(sampled);
}

static CUptiResult read_availability(sampled_device *sampled)
{
    CUpti_PmSampling_GetCounterAvailability_Params availability =
        PARAMETERS(CUpti_PmSampling_GetCounterAvailability_Params, .deviceIndex = sampled->device->ordinal);
    TRY(driver.cuptiPmSamplingGetCounterAvailability(&availability));
    if (!kt_array_resize(&sampled->availability, availability.counterAvailabilityImageSize))
        return CUPTI_ERROR_OUT_OF_MEMORY;
    availability.pCounterAvailabilityImage = sampled->availability.items;
    return driver.cuptiPmSamplingGetCounterAvailability(&availability);
}

static CUptiResult schedule_metrics(sampled_device *sampled, size_t count)
{
    TRY(read_availability(sampled));
    CUpti_Device_GetChipName_Params chip =
        PARAMETERS(CUpti_Device_GetChipName_Params, .deviceIndex = sampled->device->ordinal);
    TRY(driver.cuptiDeviceGetChipName(&chip));
    CUpti_Profiler_Host_Initialize_Params host =
        PARAMETERS(CUpti_Profiler_Host_Initialize_Params, .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING,
                   .pChipName = chip.pChipName, .pCounterAvailabilityImage = sampled->availability.items);
    TRY(driver.cuptiProfilerHostInitialize(&host));
    sampled->host = host.pHostObject;
    sampled->metric_count = count;
    TRY(driver.cuptiProfilerHostConfigAddMetrics(&PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params,
                                                             .pHostObject = sampled->host, .ppMetricNames = metrics,
                                                             .numMetrics = count)));
    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = sampled->host);
    TRY(driver.cuptiProfilerHostGetConfigImageSize(&size));
    if (!kt_array_resize(&sampled->config, size.configImageSize))
        return CUPTI_ERROR_OUT_OF_MEMORY;
    return driver.cuptiProfilerHostGetConfigImage(
        &PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = sampled->host,
                    .configImageSize = sampled->config.count, .pConfigImage = sampled->config.items));
}

static CUptiResult configure(sampled_device *sampled, CUpti_PmSampling_TriggerMode trigger)
{
    return driver.cuptiPmSamplingSetConfig(&PARAMETERS(
        CUpti_PmSampling_SetConfig_Params, .pPmSamplingObject = sampled->sampling, .configSize = sampled->config.count,
        .pConfig = sampled->config.items, .hardwareBufferSize = HARDWARE_BUFFER_SIZE, .samplingInterval = INTERVAL_NS,
        .triggerMode = trigger));
}

static CUptiResult set_up(sampled_device *sampled)
{
    TRY(driver.cuptiProfilerInitialize(&PARAMETERS(CUpti_Profiler_Initialize_Params, .pPriv = NULL)));
    if (schedule_metrics(sampled, METRIC_COUNT) != CUPTI_SUCCESS) {
        release(sampled);
        TRY(schedule_metrics(sampled, METRIC_COUNT - 1));
    }
    CUpti_PmSampling_Enable_Params enabled =
        PARAMETERS(CUpti_PmSampling_Enable_Params, .deviceIndex = sampled->device->ordinal);
    TRY(driver.cuptiPmSamplingEnable(&enabled));
    sampled->sampling = enabled.pPmSamplingObject;

    /* Turing and the A100 can only count cycles, which last a little under a nanosecond. */
    if (configure(sampled, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL) != CUPTI_SUCCESS)
        TRY(configure(sampled, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL));
    CUpti_PmSampling_GetCounterDataSize_Params size =
        PARAMETERS(CUpti_PmSampling_GetCounterDataSize_Params, .pPmSamplingObject = sampled->sampling,
                   .pMetricNames = metrics, .numMetrics = sampled->metric_count, .maxSamples = IMAGE_SAMPLES);
    TRY(driver.cuptiPmSamplingGetCounterDataSize(&size));
    if (!kt_array_resize(&sampled->samples, size.counterDataSize))
        return CUPTI_ERROR_OUT_OF_MEMORY;
    kt_stream_describe_device(recorder.stream, sampled->device->index,
                              KT_FIELDS({.custom = "sample_interval_ns", .integer = INTERVAL_NS}));
    return set_running(sampled, self.is_on);
}

static void tick(void *user)
{
    (void)user;
    kt_lock(&self.lock);
    for (sampled_device *sampled = self.devices; sampled < self.devices + DEVICE_LIMIT; sampled++)
        if (sampled->is_running)
            give_up_unless_done(sampled, decode(sampled));
    kt_unlock(&self.lock);
}

void sampler_watch(const gpu_device *device)
{
    if (!driver.can_sample) {
        recorder_warn(false, "--counters needs the CUPTI of CUDA 12.6 or later, and this process has %s at %s.",
                      driver.cupti_name, driver.cupti_path);
        return;
    }
    kt_lock(&self.lock);
    sampled_device *sampled = &self.devices[device->ordinal];
    if (!sampled->device && !self.is_finished) {
        sampled->device = device;
        give_up_unless_done(sampled, set_up(sampled));
    }
    if (sampled->sampling && !self.worker.tick) {
        self.worker.tick = tick;
        self.worker.period_ns = DECODE_PERIOD_NS;
        if (kt_worker_start(&self.worker) != KT_OK)
            give_up_unless_done(sampled, CUPTI_ERROR_MAX_LIMIT_REACHED);
    }
    kt_unlock(&self.lock);
}

void sampler_switch(bool on)
{
    kt_lock(&self.lock);
    self.is_on = on;
    for (sampled_device *sampled = self.devices; sampled < self.devices + DEVICE_LIMIT; sampled++)
        if (sampled->sampling)
            give_up_unless_done(sampled, set_running(sampled, on));
    kt_unlock(&self.lock);
}

void sampler_finish(void)
{
    sampler_switch(false);
    kt_lock(&self.lock);
    self.is_finished = true;
    for (sampled_device *sampled = self.devices; sampled < self.devices + DEVICE_LIMIT; sampled++)
        release(sampled);
    kt_unlock(&self.lock);
    kt_worker_stop(&self.worker);
}
