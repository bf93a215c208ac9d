/* Runs the harness ten times, with its defaults, on a kernel of about 100 us on each hardware device. Each line has the
 * API and the ten medians. */
#include "runners/gpus.h"

#define RUNS 10
#define KERNEL_NS (100 * KT_MICROSECOND)

typedef struct load {
    kt_testbed *testbed;
    kt_builtin_job job;
} load;

static bool dispatch(const kt_launch *launch)
{
    const load *load = launch->user;
    return load->testbed->launch(load->testbed, load->job) == KT_OK;
}

static kt_status measure(load *load, int64_t *median_ns)
{
    kt_bench_result *result;
    KT_TRY(kt_bench_run(load->testbed->runner, &KT_DESC(kt_bench_desc, .user = load, .dispatch = dispatch), &result));
    *median_ns = result->median_ns;
    kt_bench_result_destroy(result);
    return KT_OK;
}

static kt_status repeat(kt_testbed *testbed)
{
    load load = {testbed, {KT_BUILTIN_ARITHMETIC, .groups = 1024, .rounds = 16}};
    int64_t medians_ns[RUNS];
    for (int guess = 0; guess < 3; guess++) {
        KT_TRY(measure(&load, medians_ns));
        load.job.rounds = (uint32_t)KT_MAX((load.job.rounds * KERNEL_NS + medians_ns[0] / 2) / medians_ns[0], 1);
    }
    for (size_t i = 0; i < RUNS; i++)
        KT_TRY(measure(&load, &medians_ns[i]));
    printf("%s", kt_runner_device(testbed->runner).device.api);
    for (size_t i = 0; i < RUNS; i++)
        printf(" %lld", (long long)medians_ns[i]);
    putchar('\n');
    return KT_OK;
}

int main(void)
{
    return visit_gpus(repeat).failed != 0;
}
