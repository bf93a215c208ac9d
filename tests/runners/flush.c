/* A flush really empties a GPU's cache: a kernel whose data fits there is slower after one. */
#include "backend/testbed.h"
#include "support/test.h"

/* 8 MiB read and as much written, which the cache of a data-centre GPU holds. */
static const kt_builtin_job stream = {KT_BUILTIN_STREAM, .groups = 2048};

typedef struct tally {
    unsigned tried, failed;
} tally;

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

static void visit(void *user, const char *device, kt_testbed *testbed)
{
    tally *tally = user;
    if (!testbed || kt_runner_device(testbed->runner).is_software)
        return;
    int64_t warm_ns = measure(testbed, false);
    int64_t cold_ns = measure(testbed, true);
    printf("%s (%s): %lld ns warm, %lld ns cold\n", device, kt_runner_device(testbed->runner).device.api,
           (long long)warm_ns, (long long)cold_ns);
    tally->tried++;
    tally->failed += cold_ns < warm_ns + warm_ns / 20;
}

int main(void)
{
    tally tally = {0};
    kt_testbed_visitor visitor = {visit, &tally};
    (void)kt_cuda_visit_testbeds(visitor);
#ifdef KT_HAS_VULKAN
    (void)kt_vk_visit_testbeds(visitor);
#endif
#ifdef KT_HAS_OPENCL
    (void)kt_cl_visit_testbeds(visitor);
#endif
    if (!tally.tried)
        puts("there is no GPU");
    return tally.tried ? (int)tally.failed : TEST_SKIPPED;
}
