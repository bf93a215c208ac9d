#include "suite.h"
#include "webgpu/workload.h"

#include <kerntime/webgpu_bench.h>

static workload load;

static void work(const kt_launch *launch, unsigned amount)
{
    WGPUComputePassEncoder pass = kt_wgpu_begin_compute_pass(launch->gpu, launch->commands, NULL, "churn", NULL);
    for (unsigned i = 0; i < amount; i++)
        dispatch(&load, pass, 400);
    kt_wgpu_end_compute_pass(launch->gpu, pass);
    wgpuComputePassEncoderRelease(pass);
}

int main(void)
{
    const unsigned devices[] = {ALL_CAPABILITIES, KT_WGPU_AT_PASS_BOUNDARIES, 0};
    int failures = 0;
    for (size_t i = 0; i < KT_COUNT(devices); i++) {
        if (!open_workload(&load, devices[i]))
            return failures ? failures : TEST_SKIPPED;
        subject subject = {.api = "webgpu", .work = work, .has_no_timestamps = !devices[i]};
        kt_wgpu_desc desc = describe_workload(&load);
        failures += test_runner(kt_wgpu_runner_create(&desc, &subject.runner), &subject);
        close_workload(&load);
    }
    return failures || headless_error_count();
}
