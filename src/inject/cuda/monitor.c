#include "inject/cuda/monitor.h"

#include "base/os/thread.h"
#include "inject/cuda/nvml.h"
#include "inject/cuda/recorder.h"

#include <limits.h>
#include <math.h>
#include <unistd.h>

#define PROCESS_LIMIT 128
#define PERIOD_NS (100 * KT_MILLISECOND)

/* The reasons that are neither idleness nor a setting, the more telling ones first. */
static const struct {
    unsigned long long bit;
    const char *reason;
} throttles[] = {
    {0x40, "hardware thermal slowdown"},
    {0x80, "power brake"},
    {0x08, "hardware slowdown"},
    {0x20, "thermal limit"},
    {0x04, "power cap"},
};

enum {
    MULTIPROCESSOR_CLOCK,
    MEMORY_CLOCK,
    POWER,
    TEMPERATURE,
    MEMORY_USED,
    PROCESS_MEMORY,
    THROTTLED,
    COUNTER_COUNT,
};

static const struct {
    const char *name, *unit;
} counters[COUNTER_COUNT] = {
    [MULTIPROCESSOR_CLOCK] = {"multiprocessor_clock_hz", "Hz"},
    [MEMORY_CLOCK] = {"memory_clock_hz", "Hz"},
    [POWER] = {"power_watts", "W"},
    [TEMPERATURE] = {"temperature_celsius", "°C"},
    [MEMORY_USED] = {KT_COUNTER_MEMORY_USED, "bytes"},
    [PROCESS_MEMORY] = {KT_COUNTER_PROCESS_MEMORY, "bytes"},
    [THROTTLED] = {KT_COUNTER_THROTTLED, NULL},
};

typedef struct reading {
    double level; /* NaN for none */
    const char *reason;
} reading;

typedef struct watched_device {
    bool is_looked_up;
    nvml_device handles; /* null if NVML does not know it */
    reading written[COUNTER_COUNT];
    int64_t written_ns;
} watched_device;

static struct {
    const gpu_device *_Atomic wanted[DEVICE_LIMIT];
    atomic_bool is_started;
    kt_worker worker;
    watched_device watched[DEVICE_LIMIT];
} self;

static void look_up(const gpu_device *device, watched_device *watched)
{
    watched->is_looked_up = true;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        watched->written[i].level = NAN;
    if (nvml_find(device->identity, &watched->handles) != KT_OK)
        kt_stream_note(recorder.stream, false, "Clocks, power and throttling are not known for GPU %u: %s.",
                       device->ordinal, kt_last_error());
}

static void read_counters(nvml_device handles, reading readings[COUNTER_COUNT])
{
    unsigned value = 0;
    nvml_memory memory;
    unsigned long long reasons = 0;
    if (nvml.nvmlDeviceGetClockInfo(handles.card, NVML_CLOCK_SM, &value) == 0)
        readings[MULTIPROCESSOR_CLOCK].level = value * 1e6;
    if (nvml.nvmlDeviceGetClockInfo(handles.card, NVML_CLOCK_MEM, &value) == 0)
        readings[MEMORY_CLOCK].level = value * 1e6;
    if (nvml.nvmlDeviceGetPowerUsage(handles.card, &value) == 0)
        readings[POWER].level = value / 1e3;
    if (nvml.nvmlDeviceGetTemperature(handles.card, NVML_TEMPERATURE_GPU, &value) == 0)
        readings[TEMPERATURE].level = value;
    if (nvml.nvmlDeviceGetMemoryInfo(handles.instance, &memory) == 0)
        readings[MEMORY_USED].level = (double)memory.used;
    if (nvml.nvmlDeviceGetCurrentClocksEventReasons(handles.card, &reasons) != 0)
        return;
    readings[THROTTLED].level = 0;
    for (size_t i = KT_COUNT(throttles); i--;)
        if (reasons & throttles[i].bit)
            readings[THROTTLED] = (reading){1, throttles[i].reason};
}

/* In a container NVML may list processes by the host's ids. Then only one that is alone can be told to be this one. */
static double read_process_memory(void *handle)
{
    nvml_process processes[PROCESS_LIMIT];
    unsigned count = PROCESS_LIMIT;
    if (nvml.nvmlDeviceGetComputeRunningProcesses_v2(handle, &count, processes) != 0)
        return NAN;
    for (unsigned i = 0; i < count; i++)
        if ((count == 1 || processes[i].pid == (unsigned)getpid()) && processes[i].used != ULLONG_MAX)
            return (double)processes[i].used;
    return NAN;
}

/* Writes the counters that changed, and all of them once a second, so that a ring keeps the steady ones too. */
static void update(const gpu_device *device, watched_device *watched, bool is_on)
{
    reading readings[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        readings[i] = (reading){.level = NAN};
    if (is_on)
        read_counters(watched->handles, readings);
    /* Listing processes is slow, and their use changes with the device's. */
    if (readings[MEMORY_USED].level == watched->written[MEMORY_USED].level)
        readings[PROCESS_MEMORY] = watched->written[PROCESS_MEMORY];
    else if (!isnan(readings[MEMORY_USED].level))
        readings[PROCESS_MEMORY].level = read_process_memory(watched->handles.instance);
    int64_t now_ns = kt_now_ns();
    bool repeats = now_ns - watched->written_ns >= KT_SECOND;
    if (repeats)
        watched->written_ns = now_ns;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        reading was = watched->written[i];
        reading is = watched->written[i] = readings[i];
        if (isnan(is.level) ? isnan(was.level) : !repeats && is.level == was.level && is.reason == was.reason)
            continue;
        kt_stream_add(recorder.stream, &(kt_record){.kind = KT_EVENT_COUNTER,
                                                    .track = device->track,
                                                    .start_ns = now_ns,
                                                    .real = is.level,
                                                    .name = counters[i].name,
                                                    .fields = KT_FIELDS(KT_TEXT_FIELD(UNIT, counters[i].unit),
                                                                        KT_TEXT_FIELD(REASON, is.reason))});
    }
}

static void tick(void *user)
{
    (void)user;
    bool is_on = kt_stream_is_recording(recorder.stream);
    for (size_t ordinal = 0; ordinal < DEVICE_LIMIT; ordinal++) {
        const gpu_device *device = self.wanted[ordinal];
        watched_device *watched = &self.watched[ordinal];
        if (device && is_on && !watched->is_looked_up)
            look_up(device, watched);
        if (device && watched->handles.instance)
            update(device, watched, is_on);
    }
}

void monitor_watch(const gpu_device *device)
{
    self.wanted[device->ordinal] = device;
    if (atomic_exchange(&self.is_started, true))
        return;
    self.worker.tick = tick;
    self.worker.period_ns = PERIOD_NS;
    if (kt_worker_start(&self.worker) != KT_OK)
        recorder_warn(false, "Clocks, power and throttling are not recorded: %s.", kt_last_error());
}

void monitor_finish(void)
{
    if (atomic_exchange(&self.is_started, true))
        kt_worker_stop(&self.worker);
}
