/* A CUDA scope beside its four driver calls: each end asks whether the stream is capturing, and records an event. */
#include "backend/cuda/driver.h"
#include "scope_cost.h"

#include <kerntime/cuda.h>

static kt_profiler *profiler;
static kt_cuda *gpu;
static kt_cuda_driver driver;
static kt_cu_stream stream;
static kt_cu_event events[2 * BURST];

static void scopes(void)
{
    for (int i = 0; i < BURST; i++)
        KT_CUDA_SCOPE(gpu, stream, "scope")
            __asm__ volatile("");
}

static void bare_calls(void)
{
    for (size_t i = 0; i < KT_COUNT(events); i++) {
        unsigned status;
        driver.get_capture_status(stream, &status);
        driver.record_event(events[i], stream);
    }
}

static void settle(void)
{
    driver.synchronize_stream(stream);
}

static kt_status prepare(void)
{
    kt_cu_context context;
    KT_TRY(kt_cuda_load_driver(&driver));
    KT_TRY(kt_cuda_check(&driver, driver.retain_primary_context(&context, 0), "open the device"));
    KT_TRY(kt_cuda_check(&driver, driver.push_context(context), "use the device"));
    KT_TRY(kt_cuda_check(&driver, driver.create_stream(&stream, KT_CU_STREAM_NON_BLOCKING), "create a stream"));
    for (size_t i = 0; i < KT_COUNT(events); i++)
        KT_TRY(kt_cuda_check(&driver, driver.create_event(&events[i], 0), "create an event"));
    KT_TRY(kt_profiler_create(NULL, &profiler));
    return kt_cuda_create(profiler, NULL, &gpu);
}

int main(void)
{
    kt_status status = prepare();
    if (status != KT_OK) {
        puts(kt_last_error());
        return status == KT_ERROR_UNSUPPORTED ? 77 : 1;
    }
    int exit_status = print_scope_cost(&(scope_cost){profiler, scopes, bare_calls, settle});
    kt_profiler_destroy(profiler);
    return exit_status;
}
