#include "backend/probe.h"

#include "backend/cuda/spin.h"

static kt_status run_work(const kt_cuda_driver *driver)
{
    kt_cuda_spinner spinner;
    KT_TRY(kt_cuda_spinner_load(&spinner, driver));
    kt_status status = kt_cuda_spin(&spinner, NULL, 10 * KT_MICROSECOND);
    if (status == KT_OK)
        status = kt_cuda_check(driver, driver->synchronize_stream(NULL), "run a kernel");
    kt_cuda_spinner_unload(&spinner);
    return status;
}

static kt_status run_work_on(const kt_cuda_driver *driver, int device)
{
    kt_cu_context context;
    KT_TRY(kt_cuda_check(driver, driver->retain_primary_context(&context, device), "open the device"));
    kt_status status = kt_cuda_check(driver, driver->push_context(context), "use the device");
    if (status == KT_OK) {
        status = run_work(driver);
        driver->pop_context(&context);
    }
    driver->release_primary_context(device);
    return status;
}

kt_status kt_cuda_probe(const kt_probe *probe)
{
    kt_cuda_driver driver;
    int count;
    KT_TRY(kt_cuda_load_driver(&driver));
    KT_TRY(kt_cuda_check(&driver, driver.count_devices(&count), "count its devices"));
    if (!count)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the CUDA driver has no device");

    for (int ordinal = 0; ordinal < count; ordinal++) {
        int device;
        kt_cuda_names names;
        KT_TRY(kt_cuda_check(&driver, driver.get_device(&device, ordinal), "find a device"));
        KT_TRY(kt_cuda_name_device(&driver, device, &names));
        probe->found(probe->user,
                     &(kt_probed_device){.name = names.device, .driver = names.driver, .timing = "events, calibrated"});
        if (probe->runs_work && ordinal == 0)
            KT_TRY(run_work_on(&driver, device));
    }
    return KT_OK;
}
