/* Finds the best workgroup size for an image kernel. A second run remembers the answer; --again measures anew. */
#include "filter.h"

#include <stdlib.h>
#include <string.h>

/* The last is more than devices take, and is skipped. */
static const kt_candidate candidates[] = {
    {{2, 2, 1}, NULL},  {{4, 4, 1}, NULL},  {{8, 8, 1}, NULL},   {{1, 64, 1}, NULL},  {{16, 16, 1}, NULL},
    {{32, 4, 1}, NULL}, {{64, 1, 1}, NULL}, {{128, 2, 1}, NULL}, {{32, 32, 1}, NULL}, {{64, 64, 1}, NULL},
};

#define CANDIDATE_COUNT (sizeof candidates / sizeof *candidates)

static void print_tuning(const kt_tuning *tuning)
{
    static const char *const outcomes[] = {"best", "close", "slower", "failed", "wrong"};
    for (size_t i = 0; i < tuning->trial_count; i++) {
        const kt_trial *trial = tuning->trials[i];
        printf("%3u x %-3u %-7s", candidates[i].group_size[0], candidates[i].group_size[1], outcomes[trial->outcome]);
        if (trial->sample_count)
            printf("%10.1f us, %zu samples", (double)trial->median_ns / 1e3, trial->sample_count);
        putchar('\n');
    }
    const uint32_t *best = candidates[tuning->best].group_size;
    printf("Use %u x %u (%s).\n", best[0], best[1], tuning->is_remembered ? "remembered" : "measured");
}

int main(int count, char **arguments)
{
    bool measures_again = count == 2 && strcmp(arguments[1], "--again") == 0;
    if (count != 1 && !measures_again) {
        (void)fputs("usage: tune [--again]\n", stderr);
        return 2;
    }
    app app;
    app_open(&app, &(app_options){0});
    kt_runner *runner = filter_create_runner(&app);
    bool is_software = app.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    VkExtent2D size = is_software ? (VkExtent2D){128, 72} : (VkExtent2D){1920, 1080};
    char key[64];
    (void)snprintf(key, sizeof key, "smooth_and_edges %ux%u", size.width, size.height);
    filter filter;
    filter_open(&filter, &app, size, candidates, CANDIDATE_COUNT);

    kt_bench_desc bench = filter_bench(&filter);
    bench.time_limit_ns = 100000000;
    kt_tuning *tuning;
    require(kt_tune(runner,
                    &KT_DESC(kt_tune_desc, .key = key, .candidates = candidates, .candidate_count = CANDIDATE_COUNT,
                             .bench = &bench, .ignores_memory = measures_again),
                    &tuning));
    print_tuning(tuning);

    kt_tuning_destroy(tuning);
    filter_close(&filter);
    kt_runner_destroy(runner);
    app_close(&app);
    return EXIT_SUCCESS;
}
