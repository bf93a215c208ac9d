/* libnvidia-ml.so.1, for a GPU that has no temperature sensor. */
#include "fake.h"

#include <unistd.h>

#define INVALID_ARGUMENT 2
#define NOT_SUPPORTED 3
#define NO_PERMISSION 4
#define NOT_FOUND 6
#define FIRST_UUID "-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf"

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

int nvmlInit_v2(void)
{
    return 0;
}

/* A handle is the address of one of these. An instance has no clocks or sensors, and its card hides the rest. */
static char card, instance;

#define FOR_CARDS(result) (device == &instance ? INVALID_ARGUMENT : (result))
#define FOR_USERS(result) (device == &card && fake.is_mig_instance ? NO_PERMISSION : (result))

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device)
{
    if (!strcmp(uuid, fake.is_mig_instance ? "MIG" FIRST_UUID : "GPU" FIRST_UUID))
        *device = fake.is_mig_instance ? &instance : &card;
    else
        return NOT_FOUND;
    return 0;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void *device, void **parent)
{
    *parent = &card;
    return device == &instance ? 0 : INVALID_ARGUMENT;
}

int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *megahertz)
{
    *megahertz = clock == 1 ? 1980 : 2619;
    return FOR_CARDS(clock == 1 || clock == 2 ? 0 : NOT_SUPPORTED);
}

int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts)
{
    *milliwatts = 350500;
    return FOR_CARDS(0);
}

int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius)
{
    *celsius = 0;
    return NOT_SUPPORTED;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long total_free_used[3])
{
    memcpy(total_free_used, (unsigned long long[]){8000, 5000, 3000}, 3 * sizeof *total_free_used);
    return FOR_USERS(0);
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
    return FOR_USERS(0);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons)
{
    fake.has_been_monitored = true;
    *reasons = fake.throttle_reasons;
    return FOR_CARDS(0);
}
