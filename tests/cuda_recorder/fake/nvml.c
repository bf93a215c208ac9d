/* libnvidia-ml.so.1, for a GPU that has no temperature sensor. */
#include "fake.h"

#include <unistd.h>

#define NOT_SUPPORTED 3
#define NOT_FOUND 6

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device)
{
    *device = &fake;
    return strcmp(uuid, "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf") ? NOT_FOUND : 0;
}

int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *megahertz)
{
    *megahertz = clock == 1 ? 1980 : 2619;
    return clock == 1 || clock == 2 ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts)
{
    *milliwatts = 350500;
    return 0;
}

int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius)
{
    *celsius = 0;
    return NOT_SUPPORTED;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long total_free_used[3])
{
    memcpy(total_free_used, (unsigned long long[]){8000, 5000, 3000}, 3 * sizeof *total_free_used);
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned *count, void *list)
{
    struct {
        unsigned pid;
        unsigned long long used;
        unsigned instances[2];
    } processes[] = {{(unsigned)getpid() + 1, 2000, {0}}, {(unsigned)getpid(), 900, {0}}};
    memcpy(list, processes, sizeof processes);
    *count = 2;
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons)
{
    *reasons = fake.throttle_reasons;
    return 0;
}
