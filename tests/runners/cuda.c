#include "backend/cuda/spin.h"
#include "backend/cuda/throttle.h"
#include "suite.h"

#include <kerntime/cuda_bench.h>

#define SPIN_NS (100 * KT_MICROSECOND)

static kt_cuda_driver driver;
static kt_cuda_spinner spinner;

static void work(const kt_launch *launch, unsigned amount)
{
    assert_ok(kt_cuda_spin(&spinner, launch->commands, amount * SPIN_NS));
}

static bool spin(const kt_launch *launch)
{
    work(launch, 1);
    return true;
}

static bool spin_and_wait(const kt_launch *launch)
{
    return spin(launch) && driver.synchronize_stream(launch->commands) == KT_CU_SUCCESS;
}

static void check_known_time(kt_bench_callback dispatch, double tolerance_ns)
{
    kt_runner *runner;
    kt_bench_result *result;
    assert_ok(kt_cuda_runner_create(NULL, NULL, &runner));
    assert_ok(kt_bench_run(runner, &KT_DESC(kt_bench_desc, .dispatch = dispatch), &result));
    assert_near(result->median_ns - result->timer_bias_ns, SPIN_NS, tolerance_ns);
    kt_bench_result_destroy(result);
    kt_runner_destroy(runner);
}

static void a_kernel_reads_its_time_and_the_bias(void **state)
{
    (void)state;
    check_known_time(spin, 2 * KT_MICROSECOND);
}

static void a_callback_that_waits_does_not_hang(void **state)
{
    (void)state;
    check_known_time(spin_and_wait, KT_SECOND);
}

static void nvml_knows_the_card_by_its_identity(void **state)
{
    (void)state;
    kt_cuda_names names;
    unsigned long long reasons;
    assert_ok(kt_cuda_name_device(&driver, 0, &names));
    kt_cuda_throttle throttle = kt_cuda_throttle_open(names.identity);
    assert_non_null(throttle.card);
    assert_int_equal(throttle.get_reasons(throttle.card, &reasons), 0);
    kt_cuda_throttle_close(&throttle);
}

int main(void)
{
    kt_cu_context context;
    if (kt_cuda_load_driver(&driver) != KT_OK) {
        puts(kt_last_error());
        return TEST_SKIPPED;
    }
    if (driver.retain_primary_context(&context, 0) || driver.push_context(context) ||
        kt_cuda_spinner_load(&spinner, &driver) != KT_OK)
        return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_kernel_reads_its_time_and_the_bias),
                                       cmocka_unit_test(a_callback_that_waits_does_not_hang),
                                       cmocka_unit_test(nvml_knows_the_card_by_its_identity)};
    subject subject = {.api = "cuda", .work = work};
    int failures = test_runner(kt_cuda_runner_create(NULL, NULL, &subject.runner), &subject);
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
