#include "backend/cuda/spin.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLE_COUNT 15

/* The kernel is off by up to one step of its clock: 32 ns on Hopper, and about 1 us before it. */
#define SAMPLE_NS INT64_C(10240)

/* Holds the stream until every sample is queued, so that no launch's latency is taken for bias. */
#define GATE_NS (600 * KT_MICROSECOND)

static const char spin_ptx[] = ".version 6.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry kerntime_spin(.param .u64 duration)\n"
                               "{\n"
                               "    .reg .u64 %deadline, %now;\n"
                               "    .reg .pred %is_early;\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    ld.param.u64 %deadline, [duration];\n"
                               "    add.u64 %deadline, %deadline, %now;\n"
                               "again:\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    setp.lt.u64 %is_early, %now, %deadline;\n"
                               "    @%is_early bra again;\n"
                               "    ret;\n"
                               "}\n";

kt_status kt_cuda_spinner_load(kt_cuda_spinner *spinner, const kt_cuda_driver *driver)
{
    *spinner = (kt_cuda_spinner){.driver = driver};
    KT_TRY(kt_cuda_check(driver, driver->load_module(&spinner->module, spin_ptx), "compile a kernel"));
    kt_cu_result result = driver->get_kernel(&spinner->kernel, spinner->module, "kerntime_spin");
    if (result != KT_CU_SUCCESS)
        kt_cuda_spinner_unload(spinner);
    return kt_cuda_check(driver, result, "load a kernel");
}

void kt_cuda_spinner_unload(kt_cuda_spinner *spinner)
{
    spinner->driver->unload_module(spinner->module);
}

kt_status kt_cuda_spin(const kt_cuda_spinner *spinner, kt_cu_stream stream, uint64_t ns)
{
    kt_cu_result result = spinner->driver->launch(spinner->kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns}, NULL);
    return kt_cuda_check(spinner->driver, result, "launch a kernel");
}

static int compare_floats(const void *left, const void *right)
{
    float a = *(const float *)left;
    float b = *(const float *)right;
    return (a > b) - (a < b);
}

static kt_status time_samples(const kt_cuda_spinner *spinner, kt_cu_stream stream, kt_cu_event *events, float *ms)
{
    const kt_cuda_driver *driver = spinner->driver;
    for (size_t i = 0; i <= SAMPLE_COUNT; i++)
        KT_TRY(kt_cuda_check(driver, driver->create_event(&events[i], 0), "create an event"));
    for (size_t i = 0; i <= SAMPLE_COUNT; i++) {
        KT_TRY(kt_cuda_spin(spinner, stream, i ? SAMPLE_NS : GATE_NS));
        KT_TRY(kt_cuda_check(driver, driver->record_event(events[i], stream), "record an event"));
    }
    KT_TRY(kt_cuda_check(driver, driver->synchronize_stream(stream), "run a kernel"));
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        KT_TRY(kt_cuda_check(driver, driver->get_elapsed_ms(&ms[i], events[i], events[i + 1]), "read an event"));
    return KT_OK;
}

kt_status kt_cuda_measure_bias(const kt_cuda_driver *driver, int64_t *bias_ns)
{
    kt_cuda_spinner spinner;
    KT_TRY(kt_cuda_spinner_load(&spinner, driver));
    kt_cu_event events[SAMPLE_COUNT + 1] = {0};
    float ms[SAMPLE_COUNT];
    kt_cu_stream stream = NULL;
    kt_status status =
        kt_cuda_check(driver, driver->create_stream(&stream, KT_CU_STREAM_NON_BLOCKING), "create a stream");
    if (status == KT_OK)
        status = time_samples(&spinner, stream, events, ms);
    if (status == KT_OK) {
        qsort(ms, SAMPLE_COUNT, sizeof *ms, compare_floats);
        *bias_ns = llround((double)ms[SAMPLE_COUNT / 2] * KT_MILLISECOND) - SAMPLE_NS;
    }
    for (size_t i = 0; i <= SAMPLE_COUNT && events[i]; i++)
        driver->destroy_event(events[i]);
    if (stream)
        driver->destroy_stream(stream);
    kt_cuda_spinner_unload(&spinner);
    return status;
}
