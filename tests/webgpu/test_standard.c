/* The shim where wgpu-native's extensions are absent, as in Dawn. The link hides wgpuDevicePoll from it. */
#include "support/inspect.h"
#include "support/test.h"
#include "workload.h"

#include <kerntime/webgpu_bench.h>

static workload load;

static void only_passes_are_timed_and_the_instance_delivers_them(void **state)
{
    (void)state;
    WGPUFeatureName features[KT_WGPU_FEATURE_LIMIT];
    assert_int_equal(kt_wgpu_features(load.webgpu.adapter, features), 1);
    assert_int_equal(features[0], WGPUFeatureName_TimestampQuery);

    kt_profiler *profiler;
    kt_wgpu *gpu;
    kt_wgpu_desc desc = describe_workload(&load);
    assert_ok(kt_profiler_create(NULL, &profiler));
    assert_ok(kt_wgpu_create(profiler, &desc, &gpu));
    WGPUCommandEncoder encoder = new_encoder(&load);
    KT_WGPU_SCOPE(gpu, encoder, "frame") {
        WGPUComputePassEncoder pass = kt_wgpu_begin_compute_pass(gpu, encoder, NULL, "compute", NULL);
        KT_WGPU_SCOPE(gpu, pass, "dispatch")
            dispatch(&load, pass, 10);
        kt_wgpu_end_compute_pass(gpu, pass);
        wgpuComputePassEncoderRelease(pass);
    }
    submit_encoder(&load, gpu, encoder);
    assert_string_equal(tree_of(await_frame(profiler)), "frame?(compute(dispatch?))");
    kt_profiler_destroy(profiler);
    assert_int_equal(headless_error_count(), 0);
}

static void a_runner_needs_the_instance(void **state)
{
    (void)state;
    kt_runner *runner;
    kt_wgpu_desc desc = describe_workload(&load);
    assert_ok(kt_wgpu_runner_create(&desc, &runner));
    kt_runner_destroy(runner);
    desc.instance = NULL;
    assert_int_equal(kt_wgpu_runner_create(&desc, &runner), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "instance");
}

int main(void)
{
    if (!open_workload(&load, ALL_CAPABILITIES))
        return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_passes_are_timed_and_the_instance_delivers_them),
        cmocka_unit_test(a_runner_needs_the_instance),
    };
    int status = cmocka_run_group_tests(tests, NULL, NULL);
    close_workload(&load);
    return status;
}
