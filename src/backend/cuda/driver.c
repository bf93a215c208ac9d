#include "backend/cuda/driver.h"

#include "base/os/library.h"

#include <stdio.h>

static kt_function find(void *library, const char *symbol, const char **missing)
{
    kt_function function = kt_library_function(library, symbol);
    if (!function)
        *missing = symbol;
    return function;
}

#define LOAD(member, symbol, parameters) \
    driver->member = (__typeof__(driver->member))find(driver->library, #symbol, &missing);

kt_status kt_cuda_load_driver(kt_cuda_driver *driver)
{
    void *library = driver->library = kt_library_load("libcuda.so.1");
    if (!library)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no CUDA driver: %s", kt_last_error());

    const char *missing = NULL;
    KT_CU_FUNCTIONS(LOAD)
    if (missing)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the CUDA driver lacks %s: it must be for CUDA 12.0 or later", missing);

    /* The second version of one names a MIG instance rather than its card; that of the other does not poll. */
    if (kt_library_function(library, "cuDeviceGetUuid_v2"))
        LOAD(get_uuid, cuDeviceGetUuid_v2, )
    if (kt_library_function(library, "cuEventElapsedTime_v2"))
        LOAD(get_elapsed_ms, cuEventElapsedTime_v2, )

    return kt_cuda_check(driver, driver->init(0), "start") == KT_OK ? KT_OK : KT_ERROR_UNSUPPORTED;
}

kt_status kt_cuda_load_memory_calls(kt_cuda_driver *driver)
{
    const char *missing = NULL;
    KT_CU_MEMORY_FUNCTIONS(LOAD)
    return missing ? kt_fail(KT_ERROR_UNSUPPORTED, "the CUDA driver lacks %s", missing) : KT_OK;
}

kt_status kt_cuda_check(const kt_cuda_driver *driver, kt_cu_result result, const char *action)
{
    if (result == KT_CU_SUCCESS)
        return KT_OK;
    const char *text = NULL;
    driver->get_error_string(result, &text);
    return kt_fail(result == KT_CU_ERROR_OUT_OF_MEMORY ? KT_ERROR_MEMORY : KT_ERROR_DRIVER,
                   "CUDA cannot %s: %s (error %u)", action, text ? text : "no reason given", result);
}

kt_status kt_cuda_name_device(const kt_cuda_driver *driver, int device, kt_cuda_names *names)
{
    uint8_t uuid[16];
    int version;
    KT_TRY(kt_cuda_check(driver, driver->get_name(names->device, sizeof names->device, device), "name the device"));
    KT_TRY(kt_cuda_check(driver, driver->get_uuid(uuid, device), "identify the device"));
    KT_TRY(kt_cuda_check(driver, driver->get_version(&version), "give its version"));

    snprintf(names->driver, sizeof names->driver, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    char *end = names->identity + snprintf(names->identity, sizeof names->identity, "GPU");
    for (size_t i = 0; i < sizeof uuid; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, sizeof "-00", starts_group ? "-%02x" : "%02x", uuid[i]);
    }
    return KT_OK;
}
