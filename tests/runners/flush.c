/* A flush really empties a GPU's cache: a kernel whose data fits there is slower after one. */
#include "runners/gpus.h"
#include "support/test.h"

/* 8 MiB read and as much written, which the cache of a data-centre GPU holds. */
static const kt_builtin_job stream = {KT_BUILTIN_STREAM, .groups = 2048};

static bool dispatch(const kt_launch *launch)
{
    kt_testbed *testbed = launch->user;
    return testbed->launch(testbed, stream) == KT_OK;
}

static int64_t measure(kt_testbed *testbed, bool flushes_cache)
{
    kt_bench_result *result;
    kt_bench_desc desc = KT_DESC(kt_bench_desc, .user = testbed, .dispatch = dispatch, .flushes_cache = flushes_cache,
                                 .time_limit_ns = 100 * KT_MILLISECOND);
    assert_ok(kt_bench_run(testbed->runner, &desc, &result));
    int64_t median_ns = result->median_ns;
    kt_bench_result_destroy(result);
    return median_ns;
}

static kt_status compare(kt_testbed *testbed)
{
    int64_t warm_ns = measure(testbed, false);
    int64_t cold_ns = measure(testbed, true);
    const char *api = kt_runner_device(testbed->runner).device.api;
    printf("%s: %lld ns warm, %lld ns cold\n", api, (long long)warm_ns, (long long)cold_ns);
    return cold_ns >= warm_ns + warm_ns / 20 ? KT_OK : kt_fail(KT_ERROR_DRIVER, "%s's flush left the cache warm", api);
}

int main(void)
{
    gpu_tally tally = visit_gpus(compare);
    if (!tally.tried)
        puts("there is no GPU");
    return tally.tried ? (int)tally.failed : TEST_SKIPPED;
}
