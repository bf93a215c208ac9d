#include "backend/runner.h"
#include "opencl/setup.h"
#include "suite.h"

#include <kerntime/opencl_bench.h>

static lane current;

static void work(const kt_launch *launch, unsigned amount)
{
    spin(&current, 4000 * amount, kt_cl_event(launch->gpu, launch->commands));
}

static int test_queue(const opencl *device, cl_command_queue_properties properties)
{
    current = open_lane(device, properties);
    subject subject = {.api = "opencl", .work = work, .has_no_timestamps = !properties};
    kt_cl_desc desc = KT_DESC(kt_cl_desc, .device = device->device);
    int failures = test_runner(kt_cl_runner_create(&desc, current.queue, &subject.runner), &subject);
    close_lane(&current);
    return failures;
}

static bool forget_the_event(const kt_launch *launch)
{
    (void)launch;
    spin(&current, 1, NULL);
    return true;
}

static void work_with_no_event_gets_no_time(void **state)
{
    (void)state;
    opencl device = open_opencl();
    current = open_lane(&device, CL_QUEUE_PROFILING_ENABLE);
    kt_runner *runner;
    kt_bench_result *result;
    assert_ok(kt_cl_runner_create(NULL, current.queue, &runner));
    kt_bench_desc desc = KT_DESC(kt_bench_desc, .dispatch = forget_the_event, .time_limit_ns = 1, .warm_up_ns = 1);
    assert_int_equal(kt_bench_run(runner, &desc, &result), KT_ERROR_DRIVER);
    assert_contains(kt_last_error(), "kt_cl_event(launch->gpu, launch->commands)");
    kt_runner_destroy(runner);
    close_lane(&current);
    close_opencl(&device);
}

static bool spin_and_read(const kt_launch *launch)
{
    cl_uint value;
    spin(&current, 1, kt_cl_event(launch->gpu, launch->commands));
    return clEnqueueReadBuffer(current.queue, current.values, CL_TRUE, 0, sizeof value, &value, 0, NULL,
                               kt_cl_event(launch->gpu, launch->commands)) == CL_SUCCESS;
}

static void a_blocking_read_is_timed_with_a_warning(void **state)
{
    (void)state;
    opencl device = open_opencl();
    for (int has_timestamps = 0; has_timestamps < 2; has_timestamps++) {
        current = open_lane(&device, has_timestamps ? CL_QUEUE_PROFILING_ENABLE : 0);
        kt_runner *runner;
        kt_bench_result *result;
        assert_ok(kt_cl_runner_create(NULL, current.queue, &runner));
        kt_bench_desc desc =
            KT_DESC(kt_bench_desc, .dispatch = spin_and_read, .time_limit_ns = 200 * KT_MILLISECOND, .warm_up_ns = 1);
        assert_ok(kt_bench_run(runner, &desc, &result));
        assert_in_range(result->min_ns, 1, KT_GATE_PATIENCE_NS - 1);
        size_t warned = 0;
        for (size_t i = 0; i < result->warning_count; i++)
            warned += strstr(result->warnings[i], "waits for the GPU") != NULL;
        assert_int_equal(warned, 1);
        kt_bench_result_destroy(result);
        kt_runner_destroy(runner);
        close_lane(&current);
    }
    close_opencl(&device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_with_no_event_gets_no_time),
        cmocka_unit_test(a_blocking_read_is_timed_with_a_warning),
    };
    opencl device = open_opencl();
    int failures = test_queue(&device, CL_QUEUE_PROFILING_ENABLE) +
                   test_queue(&device, CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) +
                   test_queue(&device, 0);
    close_opencl(&device);
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
