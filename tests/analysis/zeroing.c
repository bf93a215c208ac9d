/* What kernels lose to the zeroing of freed memory, on a device that moves 4.5 TB a second. */
#include "program.h"

#define ROUNDS 10
#define KERNEL "at::native::vectorized_elementwise_kernel<4, at::native::MulFunctor<float>>"

typedef struct churn {
    const char *api, *free, *kernel;
    int64_t bytes; /* 0 for a trace with no sizes */
    int64_t free_ns, kernel_ns;
} churn;

/* For each round after the first. */
static int64_t zeroing_ns_of(churn churn)
{
    program made = start_program(churn.api);
    for (int round = 0; round <= ROUNDS; round++) {
        launch(&made, churn.kernel, churn.kernel_ns);
        wait_in(&made, KT_EVENT_ALLOCATION_CALL, churn.free);
        kt_array_last(&made.trace->host)->end_ns = made.now_ns += churn.free_ns - WAKE_NS;
        if (churn.bytes)
            put(&made, made.counters, KT_EVENT_MEMORY, "", made.now_ns - US, -churn.bytes, NO_FIELDS);
    }
    const kt_finding *finding =
        finding_named(analyse_with(&made, (kt_analysis_options){.peak_bytes_per_second = 4.5e12}), "allocation");
    assert_non_null(finding);
    int64_t zeroing_ns = 0;
    KT_EACH(evidence, &finding->evidence)
        zeroing_ns += strcmp(evidence->key, "zeroing_ns") ? 0 : evidence->integer;
    assert_near(finding->recoverable_ns, ROUNDS * churn.free_ns + zeroing_ns, ROUNDS * 15 * US);
    end_program(&made);
    return zeroing_ns / ROUNDS;
}

static void a_kernel_loses_the_time_of_writing_what_was_freed(void **state)
{
    (void)state;
    assert_near(zeroing_ns_of((churn){"cuda", "cudaFree", KERNEL, 900000000, 500 * US, 3 * MS}), 200 * US, 2 * US);
    assert_near(zeroing_ns_of((churn){"cuda", "cuMemFree_v2", KERNEL, 90000000, 500 * US, 3 * MS}), 20 * US, 2 * US);
}

static void it_loses_only_its_share_while_zeroing_outlasts_it(void **state)
{
    (void)state;
    assert_near(zeroing_ns_of((churn){"cuda", "cudaFree", KERNEL, 900000000, 500 * US, MS}), 100 * US, US);
}

static void a_free_of_unknown_size_is_judged_by_its_own_time(void **state)
{
    (void)state;
    assert_near(zeroing_ns_of((churn){"cuda", "cudaFree", KERNEL, 0, 510 * US, 3 * MS}), 200 * US, 5 * US);
    assert_int_equal(zeroing_ns_of((churn){"cuda", "cudaFree", KERNEL, 0, 140 * US, 3 * MS}), 0);
}

static void one_slow_free_is_no_larger_than_what_a_kernel_could_write(void **state)
{
    (void)state;
    program made = start_program("cuda");
    for (int i = 0; i < 2000; i++) {
        launch(&made, KERNEL, MS);
        if (i == 500) {
            wait_in(&made, KT_EVENT_ALLOCATION_CALL, "cudaFree");
            kt_array_last(&made.trace->host)->end_ns = made.now_ns += 300 * MS;
        }
    }
    const kt_finding *finding =
        finding_named(analyse_with(&made, (kt_analysis_options){.peak_bytes_per_second = 4.5e12}), "allocation");
    assert_near(finding->recoverable_ns, 301 * MS, 100 * US);
    end_program(&made);
}

static void other_kernels_frees_and_drivers_lose_nothing(void **state)
{
    (void)state;
    const churn unaffected[] = {
        {"cuda", "cudaFree", "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n", 900000000, 500 * US, 3 * MS},
        {"cuda", "cudaFree", KERNEL, 900000000, 500 * US, 10 * US},
        {"cuda", "cudaFreeHost", KERNEL, 900000000, 500 * US, 3 * MS},
        {"rocm", "hipFree", KERNEL, 900000000, 500 * US, 3 * MS},
    };
    for (size_t i = 0; i < KT_COUNT(unaffected); i++)
        assert_int_equal(zeroing_ns_of(unaffected[i]), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_loses_the_time_of_writing_what_was_freed),
        cmocka_unit_test(it_loses_only_its_share_while_zeroing_outlasts_it),
        cmocka_unit_test(a_free_of_unknown_size_is_judged_by_its_own_time),
        cmocka_unit_test(one_slow_free_is_no_larger_than_what_a_kernel_could_write),
        cmocka_unit_test(other_kernels_frees_and_drivers_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
