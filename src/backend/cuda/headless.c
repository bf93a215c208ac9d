#include "backend/cuda/headless.h"

kt_status kt_cuda_count_devices(kt_cuda_driver *driver, int *count)
{
    KT_TRY(kt_cuda_load_driver(driver));
    KT_TRY(kt_cuda_check(driver, driver->count_devices(count), "count its devices"));
    return *count ? KT_OK : kt_fail(KT_ERROR_UNSUPPORTED, "the CUDA driver has no device");
}

kt_status kt_cuda_find_device(const kt_cuda_driver *driver, int ordinal, int *device, kt_cuda_names *names)
{
    KT_TRY(kt_cuda_check(driver, driver->get_device(device, ordinal), "find a device"));
    return kt_cuda_name_device(driver, *device, names);
}

kt_status kt_cuda_open_device(const kt_cuda_driver *driver, int device)
{
    kt_cu_context context;
    KT_TRY(kt_cuda_check(driver, driver->retain_primary_context(&context, device), "open the device"));
    kt_status status = kt_cuda_check(driver, driver->push_context(context), "use the device");
    if (status != KT_OK)
        driver->release_primary_context(device);
    return status;
}

void kt_cuda_close_device(const kt_cuda_driver *driver, int device)
{
    kt_cu_context popped;
    driver->pop_context(&popped);
    driver->release_primary_context(device);
}
