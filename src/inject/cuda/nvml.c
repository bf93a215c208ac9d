#include "inject/cuda/nvml.h"

#include "base/os/format.h"
#include "base/os/library.h"
#include "base/os/thread.h"

#include <string.h>

nvml_table nvml;

static bool is_started;

static void start(void)
{
    void *library = kt_library_load("libnvidia-ml.so.1");
#define LOAD_AS(name, symbol) (nvml.name = (__typeof__(nvml.name))kt_library_function(library, #symbol))
#define LOAD(name) LOAD_AS(name, name)
    is_started = library && LOAD(nvmlInit_v2) && LOAD(nvmlDeviceGetHandleByUUID) &&
                 LOAD(nvmlDeviceGetDeviceHandleFromMigDeviceHandle) && LOAD(nvmlDeviceGetClockInfo) &&
                 LOAD(nvmlDeviceGetPowerUsage) && LOAD(nvmlDeviceGetTemperature) && LOAD(nvmlDeviceGetMemoryInfo) &&
                 LOAD(nvmlDeviceGetComputeRunningProcesses_v2) &&
                 (LOAD(nvmlDeviceGetCurrentClocksEventReasons) || /* it had the other name before driver 535 */
                  LOAD_AS(nvmlDeviceGetCurrentClocksEventReasons, nvmlDeviceGetCurrentClocksThrottleReasons)) &&
                 nvml.nvmlInit_v2() == 0;
#undef LOAD
#undef LOAD_AS
}

kt_status nvml_find(const char *identity, nvml_device *found)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (!is_started)
        return kt_fail(KT_ERROR_UNSUPPORTED, "libnvidia-ml.so.1 could not be started");
    /* CUDA gives an instance's UUID as it does a card's, and NVML knows it by another prefix. */
    char name[64];
    kt_format(name, sizeof name, "MIG%s", identity + strcspn(identity, "-"));
    void *handle = NULL;
    if (nvml.nvmlDeviceGetHandleByUUID(identity, &handle) == 0) {
        *found = (nvml_device){handle, handle};
        return KT_OK;
    }
    if (nvml.nvmlDeviceGetHandleByUUID(name, &handle) != 0)
        return kt_fail(KT_ERROR_UNSUPPORTED, "NVML does not list it");
    void *card = NULL;
    bool has_card = nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(handle, &card) == 0;
    *found = (nvml_device){handle, has_card ? card : handle};
    return KT_OK;
}
