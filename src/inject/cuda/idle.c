#include "inject/cuda/idle.h"

#include "base/os/process.h"
#include "base/os/thread.h"
#include "inject/cuda/devices.h"
#include "inject/cuda/lease.h"
#include "inject/cuda/nvml.h"
#include "inject/host/finisher.h"
#include "trace/visit.h"

#define POLL_PERIOD_NS (5 * KT_MILLISECOND)
#define READING_DELAY_NS (20 * KT_MILLISECOND) /* allowed from a period's end until NVML shows it */
#define BUSY_PERCENT 90                        /* a kernel that waits keeps it at 100 */

typedef struct gpu {
    uint32_t ordinal;
    void *handle;
    bool has_been_busy, has_drained;
} gpu;

typedef struct gpu_list {
    gpu items[DEVICE_LIMIT];
    size_t count;
} gpu_list;

static kt_status refuse(const gpu *gpu, const char *finding)
{
    return kt_fail(KT_ERROR_UNSUPPORTED,
                   "CUPTI would hang it if a kernel is waiting for a later launch, and that cannot be ruled out on GPU "
                   "%u: %s. Start it under 'kerntime record', or set " KT_IDLE_CHECK_VARIABLE
                   "=1 if it has no such kernel",
                   gpu->ordinal, finding);
}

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
        gpu *gpu = &list->items[list->count++];
        gpu->ordinal = i;
        char identity[IDENTITY_SIZE];
        devices_write_identity(i, device, identity);
        nvml_device found;
        if (nvml_find(identity, &found) != KT_OK)
            return refuse(gpu, kt_last_error());
        gpu->handle = found.instance;
        if (nvml.nvmlDeviceGetUtilizationRates(gpu->handle, &(nvml_utilization){0}) != 0)
            return refuse(gpu, "NVML does not tell whether it is idle, as under MIG");
    }
    return KT_OK;
}

/* Nothing has been launched for `quiet_ns`, so a GPU that was idle at any moment of that time has no work left.
 * A reading of 0 shows that if its period ended in that time, and any reading short of busy if it also began in it. */
static void look_at(gpu *gpu, int64_t quiet_ns)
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

static kt_status wait_until_drained(gpu_list *list)
{
    for (int64_t start_ns = kt_now_ns();; kt_sleep_ns(POLL_PERIOD_NS)) {
        int64_t quiet_ns = kt_now_ns() - start_ns;
        const gpu *busy = NULL;
        KT_EACH(gpu, list) {
            look_at(gpu, quiet_ns);
            busy = busy || gpu->has_drained ? busy : gpu;
        }
        if (!busy)
            return KT_OK;
        if (quiet_ns > KT_IDLE_PATIENCE_NS)
            return refuse(busy, "it stayed busy for 3 s while kerntime waited, as it also does with long work or "
                                "another process's");
    }
}

static kt_status fail_for_no_pause(void)
{
    return kt_fail(KT_NOT_READY, "kerntime gave up before CUPTI could start");
}

static kt_status wait_in_pause(const kt_session *pauser, gpu_list *list)
{
    _Atomic uint32_t *pause = &pauser->control->pause;
    pauser->control->finisher = kt_finisher();
    for (*pause = KT_PAUSE_WANTED; *pause == KT_PAUSE_WANTED; kt_sleep_ns(POLL_PERIOD_NS))
        if (!lease_is_held(pauser->folder))
            return fail_for_no_pause();
    KT_TRY(wait_until_drained(list));

    /* The threads have gone on if `record` was killed. */
    bool is_paused = lease_is_held(pauser->folder) &&
                     atomic_compare_exchange_strong(pause, &(uint32_t){KT_PAUSE_BEGUN}, KT_PAUSE_STARTING);
    return is_paused ? KT_OK : fail_for_no_pause();
}

kt_status idle_wait(const kt_session *pauser)
{
    if (kt_environment(KT_IDLE_CHECK_VARIABLE) || (pauser && pauser->control->skips_idle_check) ||
        !driver_has_started())
        return KT_OK;
    gpu_list list = {0};
    KT_TRY(list_gpus(false, &list));
    if (!pauser)
        return wait_until_drained(&list);
    if (!list.count) /* its threads may have made contexts of their own, anywhere */
        KT_TRY(list_gpus(true, &list));
    return wait_in_pause(pauser, &list);
}

void idle_end(const kt_session *pauser)
{
    if (pauser)
        pauser->control->pause = KT_PAUSE_NONE;
}
