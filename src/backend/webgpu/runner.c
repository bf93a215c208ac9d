/* A round is one encoder, so the GPU has all of it before it starts. WebGPU orders its passes by itself. */
#include "backend/runner.h"

#include "backend/webgpu/readback.h"

#define FENCE_BYTES 8

typedef struct wgpu_runner {
    kt_runner base;
    kt_wgpu *wgpu;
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
    const kt_wgpu *wgpu = runner->wgpu;
    if (!runner->scratch)
        runner->scratch = wgpu->driver.create_buffer(wgpu->device, runner->scratch_bytes, KT_WGPU_FOR_CLEARING);
    if (!runner->scratch)
        return kt_fail(KT_ERROR_DRIVER, "WebGPU cannot create a buffer to flush the cache with");
    wgpu->driver.clear(base->commands, runner->scratch, runner->scratch_bytes);
    return KT_OK;
}

static kt_scope begin(kt_runner *base)
{
    return kt_wgpu_begin_static_(own(base)->wgpu, encoder_of(base), "sample");
}

static void end(kt_runner *base, kt_scope scope)
{
    kt_wgpu_end_(own(base)->wgpu, encoder_of(base), scope);
}

static kt_status finish(kt_runner *base)
{
    wgpu_runner *runner = own(base);
    kt_wgpu *wgpu = runner->wgpu;
    wgpu->driver.clear(base->commands, runner->fence, FENCE_BYTES);
    void *commands = kt_wgpu_finish_(wgpu, base->commands, NULL);
    kt_wgpu_release(wgpu, KT_WGPU_ENCODER, base->commands);
    if (!commands)
        return kt_fail(KT_ERROR_DRIVER, "WebGPU cannot finish the encoder");
    kt_wgpu_submit_(wgpu, wgpu->device_queue, 1, &commands);
    kt_wgpu_release(wgpu, KT_WGPU_COMMAND_BUFFER, commands);
    kt_wgpu_resolve_(wgpu);
    if (!kt_wgpu_wait_for_buffer(wgpu, runner->fence, FENCE_BYTES))
        return kt_fail(KT_ERROR_DRIVER, "WebGPU cannot wait for the work: the device is lost");
    return KT_OK;
}

static void destroy(kt_runner *base)
{
    wgpu_runner *runner = own(base);
    kt_wgpu_release(runner->wgpu, KT_WGPU_BUFFER, runner->scratch);
    kt_wgpu_release(runner->wgpu, KT_WGPU_BUFFER, runner->fence);
    kt_wgpu_destroy_(runner->wgpu);
}

static kt_status set_up(wgpu_runner *runner, const kt_wgpu_device_desc *desc)
{
    static const kt_runner_calls calls = {start, flush_cache, begin, end, NULL, finish, NULL, destroy};
    KT_TRY(kt_wgpu_create_(runner->base.profiler, desc, &runner->wgpu));
    runner->base.calls = &calls;
    runner->base.gpu = &runner->wgpu->gpu;
    runner->base.backend = runner->wgpu;
    if (!runner->wgpu->driver.poll(runner->wgpu->instance, runner->wgpu->device, false))
        return kt_fail(KT_ERROR_ARGUMENT, "outside wgpu-native, a runner needs kt_wgpu_desc.instance");
    runner->scratch_bytes = kt_runner_flush_bytes(kt_runner_device(&runner->base).is_software);
    runner->fence = runner->wgpu->driver.create_buffer(runner->wgpu->device, FENCE_BYTES, KT_WGPU_FOR_MAPPING);
    return runner->fence ? KT_OK : kt_fail(KT_ERROR_DRIVER, "WebGPU cannot create a buffer");
}

kt_status kt_wgpu_runner_create_(const kt_wgpu_device_desc *desc, kt_runner **runner)
{
    KT_TRY(kt_runner_create(sizeof(wgpu_runner), runner));
    return kt_runner_hand_out(set_up(own(*runner), desc), runner);
}
