/* The CPU-or-GPU policy. */
#include "base/os/thread.h"
#include "support/test.h"

#include <kerntime/bench.h>
#include <math.h>

static void add_both(kt_crossover *policy, uint64_t size, int64_t gpu_fixed_ns, int64_t gpu_item_ns)
{
    assert_ok(kt_crossover_add(policy, KT_PROCESSOR_CPU, size, 10 * (int64_t)size));
    assert_ok(kt_crossover_add(policy, KT_PROCESSOR_GPU, size, gpu_fixed_ns + gpu_item_ns * (int64_t)size));
}

static void the_crossover_is_fitted_and_follows_change(void **state)
{
    (void)state;
    kt_crossover *policy;
    assert_ok(kt_crossover_create(&policy));
    add_both(policy, 100, 80000, 2);
    assert_true(isnan(kt_crossover_size(policy)));
    assert_int_equal(kt_crossover_choose(policy, 1000000), KT_PROCESSOR_CPU);
    add_both(policy, 1000000, 80000, 2);
    assert_near(kt_crossover_size(policy), 10000, 0.01);
    assert_int_equal(kt_crossover_choose(policy, 9900), KT_PROCESSOR_CPU);
    assert_int_equal(kt_crossover_choose(policy, 10100), KT_PROCESSOR_GPU);
    for (int i = 0; i < 200; i++)
        add_both(policy, i % 2 ? 100 : 1000000, 160000, 2);
    assert_near(kt_crossover_size(policy), 20000, 1);
    for (int i = 0; i < 200; i++)
        add_both(policy, i % 2 ? 100 : 1000000, 160000, 12);
    assert_true(isinf(kt_crossover_size(policy)));
    assert_int_equal(kt_crossover_add(policy, KT_PROCESSOR_CPU, 1, -1), KT_ERROR_ARGUMENT);
    kt_crossover_destroy(policy);
}

/* The CPU takes a millisecond for each item and the GPU no time, but it fails at size 3. */
static bool run(void *calls, kt_processor processor, uint64_t size)
{
    ((unsigned *)calls)[processor]++;
    if (processor == KT_PROCESSOR_CPU)
        kt_sleep_ns((int64_t)size * KT_MILLISECOND);
    return processor == KT_PROCESSOR_CPU || size != 3;
}

static void measuring_keeps_what_it_can(void **state)
{
    (void)state;
    kt_crossover *policy;
    unsigned calls[2] = {0};
    assert_ok(kt_crossover_create(&policy));
    assert_int_equal(kt_crossover_measure(policy, (uint64_t[]){1, 3, 4}, 3, run, calls), KT_ERROR_CALLBACK);
    assert_contains(kt_last_error(), "the GPU failed at size 3");
    assert_int_equal(calls[KT_PROCESSOR_CPU], 3 * 6);
    assert_int_equal(calls[KT_PROCESSOR_GPU], 2 * 6 + 1);
    assert_int_equal(kt_crossover_choose(policy, 2), KT_PROCESSOR_GPU);
    kt_crossover_destroy(policy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_crossover_is_fitted_and_follows_change),
        cmocka_unit_test(measuring_keeps_what_it_can),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
