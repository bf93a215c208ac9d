/* A round is one encoder, so the GPU has all of it before it starts. WebGPU orders its passes by itself. */
#include "backend/runner.h"

#include "backend/webgpu/device.h"

#include <kerntime/webgpu_bench_driver.h>

#define FENCE_BYTES 8

typedef struct wgpu_runner {
    kt_runner base;
    kt_wgpu *wgpu;
    kt_wgpu_runner_driver driver;
    void *fence;   /* a buffer that each round clears last, and that can be mapped only after that */
    void *scratch; /* made by the first flush */
    size_t scratch_bytes;
} wgpu_runner;

static wgpu_runner *own(kt_runner *runner)
{
    return (wgpu_runner *)runner;
}

static kt_wgpu_object encoder_of(const kt_runner *runner)
{
    return (kt_wgpu_object){KT_WGPU_ENCODER, runner->commands};
}

static kt_status start(kt_runner *base)
{
    const kt_wgpu *wgpu = own(base)->wgpu;
    base->commands = wgpu->driver.create_encoder(wgpu->device);
    return base->commands ? KT_OK : kt_fail(KT_ERROR_DRIVER, "WebGPU cannot create an encoder");
}

static kt_status flush_cache(kt_runner *base)
{
    wgpu_runner *runner = own(base);
    if (!runner->scratch)
        runner->scratch = runner->driver.create_scratch(runner->wgpu->device, runner->scratch_bytes);
    if (!runner->scratch)
        return kt_fail(KT_ERROR_DRIVER, "WebGPU cannot create a buffer to flush the cache with");
    runner->driver.clear(base->commands, runner->scratch, runner->scratch_bytes);
    return KT_OK;
}

static kt_scope begin(kt_runner *base)
{
    return kt_wgpu_begin_(own(base)->wgpu, encoder_of(base), "sample", true);
}

static void end(kt_runner *base, kt_scope scope)
{
    kt_wgpu_end_(own(base)->wgpu, encoder_of(base), scope);
}

static kt_status finish(kt_runner *base)
{
    wgpu_runner *runner = own(base);
    kt_wgpu *wgpu = runner->wgpu;
    runner->driver.clear(base->commands, runner->fence, FENCE_BYTES);
    void *commands = kt_wgpu_finish_(wgpu, base->commands, NULL);
    kt_wgpu_release(wgpu, KT_WGPU_ENCODER, base->commands);
    if (!commands)
        return kt_fail(KT_ERROR_DRIVER, "WebGPU cannot finish the encoder");
    kt_wgpu_submit_(wgpu, wgpu->device_queue, 1, &commands);
    kt_wgpu_release(wgpu, KT_WGPU_COMMAND_BUFFER, commands);
    kt_wgpu_resolve(wgpu);
    if (!runner->driver.wait(wgpu->instance, wgpu->device, runner->fence, FENCE_BYTES))
        return kt_fail(KT_ERROR_DRIVER,
                       "WebGPU cannot wait for the work: the device is lost, or the desc has no instance");
    return KT_OK;
}

static void destroy(kt_runner *base)
{
    wgpu_runner *runner = own(base);
    kt_wgpu_release(runner->wgpu, KT_WGPU_BUFFER, runner->scratch);
    kt_wgpu_release(runner->wgpu, KT_WGPU_BUFFER, runner->fence);
    kt_wgpu_destroy(runner->wgpu);
}

static kt_status set_up(wgpu_runner *runner, const kt_wgpu_runner_driver *driver, const void *desc)
{
    static const kt_runner_calls calls = {start, flush_cache, begin, end, NULL, finish, NULL, destroy};
    KT_TRY(kt_read_desc(&runner->driver, sizeof runner->driver, driver));
    if (!runner->driver.open)
        return kt_fail(KT_ERROR_ARGUMENT, "a WebGPU runner is made with kt_wgpu_runner_create");
    KT_TRY(runner->driver.open(runner->base.profiler, desc, &runner->wgpu));
    runner->base.calls = &calls;
    runner->base.gpu = &runner->wgpu->gpu;
    runner->base.backend = runner->wgpu;
    runner->scratch_bytes = kt_runner_flush_bytes(kt_runner_device(&runner->base).is_software);
    runner->fence = runner->wgpu->driver.create_buffer(runner->wgpu->device, FENCE_BYTES, true);
    return runner->fence ? KT_OK : kt_fail(KT_ERROR_DRIVER, "WebGPU cannot create a buffer");
}

kt_status kt_wgpu_runner_create_(const kt_wgpu_runner_driver *driver, const void *desc, kt_runner **runner)
{
    KT_TRY(kt_runner_create(sizeof(wgpu_runner), runner));
    return kt_runner_hand_out(set_up(own(*runner), driver, desc), runner);
}
