/* Clocks, power, temperature, memory use and throttling, as NVML reports them while recording is on. */
#ifndef KT_INJECT_CUDA_MONITOR_H
#define KT_INJECT_CUDA_MONITOR_H

#include "inject/cuda/devices.h"

/* Returns at once: NVML is slow to start, and is left to the monitor's thread. May be repeated. */
void monitor_watch(const gpu_device *device);
void monitor_finish(void);

#endif
