/* The tuner against the harness on every candidate, with the same settings and no checks of output on either side.
 * It prints the time of the tuner's pick and of the best, both as the search measured them, and how long each took.
 * On a software device it prints nothing. */
#include "filter.h"

#include <stdlib.h>

static kt_bench_callback dispatch_variant;
static size_t variant;

static bool dispatch_current(const kt_launch *launch)
{
    kt_launch chosen = *launch;
    chosen.candidate = variant;
    return dispatch_variant(&chosen);
}

/* Every shape in powers of two from 16 to 1024 threads. */
static size_t list_candidates(kt_candidate candidates[FILTER_VARIANT_LIMIT])
{
    size_t count = 0;
    for (uint32_t threads = 16; threads <= 1024; threads *= 2)
        for (uint32_t width = 1; width <= threads; width *= 2)
            candidates[count++] = (kt_candidate){{width, threads / width, 1}, NULL};
    return count;
}

static void race(app *app)
{
    kt_candidate candidates[FILTER_VARIANT_LIMIT];
    size_t count = list_candidates(candidates);
    kt_runner *runner = filter_create_runner(app);
    filter filter;
    filter_open(&filter, app, (VkExtent2D){3840, 2160}, candidates, count);
    filter_on_gpu(&filter, filter.height, filter.values);
    dispatch_variant = filter_bench(&filter).dispatch;
    kt_bench_desc bench = KT_DESC(kt_bench_desc, .user = &filter, .dispatch = dispatch_variant);

    double start = app_seconds();
    kt_tuning *tuning;
    require(kt_tune(runner,
                    &KT_DESC(kt_tune_desc, .key = "race", .candidates = candidates, .candidate_count = count,
                             .bench = &bench, .ignores_memory = true),
                    &tuning));
    double tuned = app_seconds();

    int64_t pick_ns = 0;
    int64_t best_ns = INT64_MAX;
    bench.dispatch = dispatch_current;
    for (variant = 0; variant < count; variant++) {
        kt_bench_result *result;
        if (kt_bench_run(runner, &bench, &result) != KT_OK)
            continue;
        pick_ns = variant == tuning->best ? result->median_ns : pick_ns;
        best_ns = result->median_ns < best_ns ? result->median_ns : best_ns;
        kt_bench_result_destroy(result);
    }
    printf("%zu %lld %lld %.3f %.3f\n", count, (long long)pick_ns, (long long)best_ns, tuned - start,
           app_seconds() - tuned);

    kt_tuning_destroy(tuning);
    filter_close(&filter);
    kt_runner_destroy(runner);
}

int main(void)
{
    app app;
    app_open(&app, &(app_options){0});
    if (app.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
        race(&app);
    app_close(&app);
    return EXIT_SUCCESS;
}
