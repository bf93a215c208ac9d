/* A stream runs work as it is launched, so each round starts with a gate: a kernel that waits until the host has
 * launched the rest. */
#include "backend/runner.h"

#include "backend/cuda/device.h"
#include "backend/cuda/throttle.h"

#include <kerntime/cuda_bench.h>

static const char gate_ptx[] = ".version 6.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry kerntime_gate(.param .u64 latch, .param .u64 patience)\n"
                               "{\n"
                               "    .reg .u64 %latch, %deadline, %now;\n"
                               "    .reg .u32 %is_open;\n"
                               "    .reg .pred %waits;\n"
                               "    ld.param.u64 %latch, [latch];\n"
                               "    ld.param.u64 %deadline, [patience];\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    add.u64 %deadline, %deadline, %now;\n"
                               "again:\n"
                               "    ld.volatile.u32 %is_open, [%latch];\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    setp.eq.u32 %waits, %is_open, 0;\n"
                               "    setp.lt.and.u64 %waits, %now, %deadline, %waits;\n"
                               "    @%waits bra again;\n"
                               "    ret;\n"
                               "}\n";

typedef struct cuda_runner {
    kt_runner base;
    kt_cuda *cuda;
    kt_cuda_throttle throttle;
    kt_cu_stream own_stream;
    unsigned capture_mode;

    kt_cu_module module;
    kt_cu_kernel gate;
    _Atomic uint32_t *latch;
    kt_cu_address latch_address;

    kt_cu_address scratch; /* made by the first flush, which is in a round with no gate */
    size_t scratch_bytes;
} cuda_runner;

static cuda_runner *own(kt_runner *runner)
{
    return (cuda_runner *)runner;
}

static kt_status check(const cuda_runner *runner, kt_cu_result result, const char *action)
{
    return kt_cuda_check(&runner->cuda->driver, result, action);
}

static kt_status enter(cuda_runner *runner)
{
    return kt_cuda_enter(runner->cuda, &runner->capture_mode) ? KT_OK
                                                              : kt_fail(KT_ERROR_DRIVER, "the CUDA context is gone");
}

static kt_status start(kt_runner *base)
{
    cuda_runner *runner = own(base);
    KT_TRY(enter(runner));
    if (base->is_ungated)
        return KT_OK;
    *runner->latch = 0;
    void *arguments[] = {&runner->latch_address, &(uint64_t){KT_GATE_PATIENCE_NS}};
    kt_cu_result result =
        runner->cuda->driver.launch(runner->gate, 1, 1, 1, 1, 1, 1, 0, base->commands, arguments, NULL);
    if (result != KT_CU_SUCCESS)
        kt_cuda_leave(runner->cuda, runner->capture_mode);
    return check(runner, result, "launch a kernel");
}

static kt_status flush_cache(kt_runner *base)
{
    cuda_runner *runner = own(base);
    const kt_cuda_driver *driver = &runner->cuda->driver;
    if (!runner->scratch)
        KT_TRY(check(runner, driver->allocate(&runner->scratch, runner->scratch_bytes), "allocate memory"));
    return check(runner, driver->fill(runner->scratch, 1, runner->scratch_bytes, base->commands), "fill memory");
}

static kt_scope begin(kt_runner *base)
{
    return (kt_cuda_begin_static)(own(base)->cuda, base->commands, "sample");
}

static void end(kt_runner *base, kt_scope scope)
{
    kt_cuda_end(own(base)->cuda, base->commands, scope);
}

static kt_status finish(kt_runner *base)
{
    cuda_runner *runner = own(base);
    *runner->latch = 1;
    kt_cu_result result = runner->cuda->driver.synchronize_stream(base->commands);
    kt_cuda_leave(runner->cuda, runner->capture_mode);
    return check(runner, result, "run the work");
}

static const char *throttle_reason(kt_runner *base)
{
    return kt_cuda_throttle_reason(&own(base)->throttle);
}

static void destroy(kt_runner *base)
{
    cuda_runner *runner = own(base);
    const kt_cuda_driver *driver = &runner->cuda->driver;
    if (kt_cuda_enter(runner->cuda, &runner->capture_mode)) {
        if (runner->scratch)
            driver->release(runner->scratch);
        if (runner->latch)
            driver->release_host((void *)runner->latch);
        if (runner->module)
            driver->unload_module(runner->module);
        if (runner->own_stream)
            driver->destroy_stream(runner->own_stream);
        kt_cuda_leave(runner->cuda, runner->capture_mode);
    }
    kt_cuda_throttle_close(&runner->throttle);
    kt_cuda_destroy(runner->cuda);
}

static kt_status furnish(cuda_runner *runner, kt_cu_stream stream)
{
    const kt_cuda_driver *driver = &runner->cuda->driver;
    /* A blocking stream, which comes after the uploads that a program makes on the default one. */
    if (!stream)
        KT_TRY(check(runner, driver->create_stream(&runner->own_stream, 0), "create a stream"));
    runner->base.commands = stream ? stream : runner->own_stream;

    KT_TRY(check(runner, driver->load_module(&runner->module, gate_ptx), "compile a kernel"));
    KT_TRY(check(runner, driver->get_kernel(&runner->gate, runner->module, "kerntime_gate"), "load a kernel"));
    void *latch;
    KT_TRY(check(runner, driver->allocate_host(&latch, sizeof *runner->latch, KT_CU_MEMHOSTALLOC_DEVICEMAP),
                 "allocate pinned memory"));
    runner->latch = latch;
    KT_TRY(check(runner, driver->map_host(&runner->latch_address, latch, 0), "map pinned memory"));

    int cache_bytes;
    KT_TRY(check(runner,
                 driver->get_attribute(&cache_bytes, KT_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, runner->cuda->device),
                 "tell the size of its cache"));
    runner->scratch_bytes = 2 * (size_t)KT_MAX(cache_bytes, 1 << 20);
    runner->throttle = kt_cuda_throttle_open(kt_runner_device(&runner->base).device.identity);
    return KT_OK;
}

static kt_status set_up(cuda_runner *runner, const kt_cuda_desc *desc, kt_cu_stream stream)
{
    static const kt_runner_calls calls = {start, flush_cache, begin, end, NULL, finish, throttle_reason, destroy};
    KT_TRY(kt_cuda_create(runner->base.profiler, desc, &runner->cuda));
    runner->base.calls = &calls;
    runner->base.gpu = &runner->cuda->gpu;
    runner->base.has_gate = true;
    runner->base.backend = runner->cuda;
    (void)kt_cuda_timer_bias_ns(runner->cuda); /* the harness reads it from the device */
    KT_TRY(kt_cuda_load_memory_calls(&runner->cuda->driver));
    KT_TRY(enter(runner));
    kt_status status = furnish(runner, stream);
    kt_cuda_leave(runner->cuda, runner->capture_mode);
    return status;
}

kt_status kt_cuda_runner_create(const kt_cuda_desc *desc, struct CUstream_st *stream, kt_runner **runner)
{
    KT_TRY(kt_runner_create(sizeof(cuda_runner), runner));
    return kt_runner_hand_out(set_up(own(*runner), desc, stream), runner);
}
