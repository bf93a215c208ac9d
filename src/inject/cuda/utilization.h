/* Asks NVML whether the GPUs have been idle. That harms no program, but it takes up to two seconds, counts the work of
 * other processes, and sees only kernels. The program must not be calling CUDA meanwhile. */
#ifndef KT_INJECT_CUDA_UTILIZATION_H
#define KT_INJECT_CUDA_UTILIZATION_H

#include "inject/cuda/devices.h"

typedef struct watched_gpu {
    uint32_t ordinal;
    void *handle;
    bool has_been_busy, has_drained;
} watched_gpu;

typedef struct gpu_list {
    watched_gpu items[DEVICE_LIMIT];
    size_t count;
    char obstacle[256]; /* why NVML cannot tell, or empty */
} gpu_list;

/* Begins with an empty list. It loads NVML, so no thread may be paused. */
void utilization_open(gpu_list *list, bool has_any_context);

/* One that may still have work, when nothing has been launched for that long; or null. */
const watched_gpu *utilization_find_busy(gpu_list *list, int64_t quiet_ns);

#endif
