/* The little that we use of NVML, whose header the driver does not ship and most toolkit installations leave out.
 * Every call gives 0 for success. Thread-safe. */
#ifndef KT_INJECT_CUDA_NVML_H
#define KT_INJECT_CUDA_NVML_H

#include "base/status.h"

enum {
    NVML_CLOCK_SM = 1,
    NVML_CLOCK_MEM = 2,
    NVML_TEMPERATURE_GPU = 0,
};

typedef struct nvml_memory {
    unsigned long long total, free, used;
} nvml_memory;

typedef struct nvml_process {
    unsigned pid;
    unsigned long long used; /* all ones if it is not known */
    unsigned gpu_instance, compute_instance;
} nvml_process;

typedef struct nvml_table {
    int (*nvmlInit_v2)(void);
    int (*nvmlDeviceGetHandleByUUID)(const char *uuid, void **device);
    int (*nvmlDeviceGetDeviceHandleFromMigDeviceHandle)(void *instance, void **device);
    int (*nvmlDeviceGetClockInfo)(void *device, int clock, unsigned *megahertz);
    int (*nvmlDeviceGetPowerUsage)(void *device, unsigned *milliwatts);
    int (*nvmlDeviceGetTemperature)(void *device, int sensor, unsigned *celsius);
    int (*nvmlDeviceGetMemoryInfo)(void *device, nvml_memory *memory);
    int (*nvmlDeviceGetCurrentClocksEventReasons)(void *device, unsigned long long *reasons);
    int (*nvmlDeviceGetComputeRunningProcesses_v2)(void *device, unsigned *count, nvml_process *processes);
} nvml_table;

/* May be used once nvml_find has succeeded. */
extern nvml_table nvml;

/* The two differ under MIG, where an instance has its own memory and processes but no clocks or sensors. */
typedef struct nvml_device {
    void *instance, *card;
} nvml_device;

/* By a device's identity. Starts NVML at first, which is slow. */
kt_status nvml_find(const char *identity, nvml_device *found);

#endif
