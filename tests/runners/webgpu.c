#include "suite.h"
#include "webgpu/workload.h"

#include <kerntime/webgpu_bench.h>

/* One workgroup. For each, lavapipe allocates a few bytes that are aligned to a page; AddressSanitizer keeps 10 kB of
 * each in its quarantine but counts only the few, so a benchmark of many workgroups fills the machine's memory. */
static const char kernel_source[] = "@group(0) @binding(0) var<storage, read_write> state: u32;\n"
                                    "@compute @workgroup_size(1) fn churn() {\n"
                                    "    var x = state;\n"
                                    "    for (var i = 0u; i < 20000u; i++) { x = (x ^ (x >> 7u)) * 747796405u + i; }\n"
                                    "    state = x;\n"
                                    "}\n";

static workload load;

static void work(const kt_launch *launch, unsigned amount)
{
    WGPUComputePassEncoder pass = kt_wgpu_begin_compute_pass(launch->gpu, launch->commands, NULL, "churn", NULL);
    for (unsigned i = 0; i < amount; i++)
        dispatch(&load, pass, 1);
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
        use_kernel(&load, kernel_source);
        subject subject = {.api = "webgpu", .work = work, .has_no_timestamps = !devices[i]};
        kt_wgpu_desc desc = describe_workload(&load);
        failures += test_runner(kt_wgpu_runner_create(&desc, &subject.runner), &subject);
        close_workload(&load);
    }
    return failures || headless_error_count();
}
