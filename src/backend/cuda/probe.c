#include "backend/probe.h"

#include "backend/cuda/headless.h"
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

kt_status kt_cuda_probe(const kt_probe *probe)
{
    kt_cuda_driver driver;
    int count;
    KT_TRY(kt_cuda_count_devices(&driver, &count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        int device;
        kt_cuda_names names;
        KT_TRY(kt_cuda_find_device(&driver, ordinal, &device, &names));
        probe->found(probe->user,
                     &(kt_probed_device){.name = names.device, .driver = names.driver, .timing = "events, calibrated"});
        if (probe->runs_work && ordinal == 0) {
            KT_TRY(kt_cuda_open_device(&driver, device));
            kt_status status = run_work(&driver);
            kt_cuda_close_device(&driver, device);
            KT_TRY(status);
        }
    }
    return KT_OK;
}
