#include "inject/cuda/utilization.h"

#include "base/os/format.h"
#include "inject/cuda/nvml.h"
#include "inject/redirect/bindings.h"

#define READING_DELAY_NS (20 * KT_MILLISECOND) /* allowed from a period's end until NVML shows it */
#define BUSY_PERCENT 90                        /* a kernel that waits keeps it at 100 */

static bool has_context(CUdevice device)
{
    unsigned flags = 0;
    int is_active = 0;
    CUdevice current = -1;
    return (driver.cuDevicePrimaryCtxGetState(device, &flags, &is_active) == CUDA_SUCCESS && is_active) ||
           (driver.cuCtxGetDevice(&current) == CUDA_SUCCESS && current == device);
}

static kt_status list_gpus(bool takes_all, gpu_list *list)
{
    CUdevice device;
    for (uint32_t i = 0; i < DEVICE_LIMIT && driver.cuDeviceGet(&device, (int)i) == CUDA_SUCCESS; i++) {
        if (!takes_all && !has_context(device))
            continue;
        char identity[IDENTITY_SIZE];
        devices_write_identity(i, device, identity);
        nvml_device found;
        KT_TRY(nvml_find(identity, &found));
        if (nvml.nvmlDeviceGetUtilizationRates(found.instance, &(nvml_utilization){0}) != 0)
            return kt_fail(KT_ERROR_UNSUPPORTED, "NVML does not tell whether GPU %u is idle, as under MIG", i);
        list->items[list->count++] = (watched_gpu){.ordinal = i, .handle = found.instance};
    }
    return KT_OK;
}

static kt_status open_list(gpu_list *list, bool has_any_context)
{
    if (bindings_want("cuStreamWaitValue") || bindings_want("cuStreamBatchMemOp"))
        return kt_fail(KT_ERROR_UNSUPPORTED, "its streams may wait for values in memory, which NVML does not see");
    KT_TRY(list_gpus(false, list));
    return list->count || !has_any_context ? KT_OK : list_gpus(true, list); /* one that it made may be anywhere */
}

void utilization_open(gpu_list *list, bool has_any_context)
{
    if (open_list(list, has_any_context) != KT_OK)
        kt_format(list->obstacle, sizeof list->obstacle, "%s", kt_last_error());
}

/* Nothing has been launched for `quiet_ns`, so a GPU that was idle at any moment of that time has no work left.
 * A reading of 0 shows that if its period ended in that time, and any reading short of busy if it also began in it. */
static void look_at(watched_gpu *gpu, int64_t quiet_ns)
{
    nvml_utilization reading;
    int64_t shown_ns = quiet_ns - READING_DELAY_NS;
    if (gpu->has_drained || shown_ns < 0 || nvml.nvmlDeviceGetUtilizationRates(gpu->handle, &reading) != 0)
        return;
    if (reading.gpu_percent == 0)
        gpu->has_drained = gpu->has_been_busy || shown_ns > NVML_LONGEST_PERIOD_NS;
    else
        gpu->has_drained = reading.gpu_percent < BUSY_PERCENT && shown_ns > 2 * NVML_LONGEST_PERIOD_NS;
    gpu->has_been_busy |= reading.gpu_percent > 0;
}

const watched_gpu *utilization_find_busy(gpu_list *list, int64_t quiet_ns)
{
    const watched_gpu *busy = NULL;
    KT_EACH(gpu, list) {
        look_at(gpu, quiet_ns);
        busy = busy || gpu->has_drained ? busy : gpu;
    }
    return busy;
}
