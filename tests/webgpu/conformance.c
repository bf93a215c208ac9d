/* The suite that every back end passes, on WebGPU encoders. */
#include "support/conformance.h"
#include "support/test.h"
#include "workload.h"

static workload load;
static kt_wgpu *gpu;
static WGPUCommandEncoder encoders[RIG_LANES];

static kt_status attach(kt_profiler *profiler)
{
    kt_wgpu_desc desc = describe_workload(&load);
    return kt_wgpu_create(profiler, &desc, &gpu);
}

static void detach(void)
{
    kt_wgpu_destroy(gpu);
}

static void start(unsigned lane)
{
    encoders[lane] = new_encoder(&load);
}

static kt_scope begin(unsigned lane, const char *label)
{
    return kt_wgpu_begin(gpu, encoders[lane], label);
}

static kt_scope begin_in(unsigned lane, kt_scope parent, const char *label)
{
    return kt_wgpu_begin_in(gpu, encoders[lane], parent, label);
}

static void work(unsigned lane, unsigned amount)
{
    compute(&load, encoders[lane], amount);
}

static void end(unsigned lane, kt_scope scope)
{
    kt_wgpu_end(gpu, encoders[lane], scope);
}

static void submit(unsigned lane)
{
    submit_encoder(&load, gpu, encoders[lane]);
}

static void wait_for_all(void)
{
    headless_wait(&load.webgpu);
}

int main(void)
{
    if (!open_workload(&load, ALL_CAPABILITIES))
        return TEST_SKIPPED;
    int status = run_conformance(&(rig){.api = "webgpu",
                                        .lane_count = RIG_LANES,
                                        .has_threads = true,
                                        .attach = attach,
                                        .detach = detach,
                                        .start = start,
                                        .begin = begin,
                                        .begin_in = begin_in,
                                        .work = work,
                                        .end = end,
                                        .submit = submit,
                                        .wait = wait_for_all,
                                        .error_count = headless_error_count});
    close_workload(&load);
    return status;
}
