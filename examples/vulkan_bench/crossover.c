/* Learns from how many rows on an image is better filtered on the GPU, and goes on learning as it works. */
#include "filter.h"

#include <math.h>
#include <stdlib.h>

#define WIDTH 512
#define HEIGHT 1024

static bool run(void *user, kt_processor processor, uint64_t rows)
{
    const filter *filter = user;
    (processor == KT_PROCESSOR_GPU ? filter_on_gpu : filter_on_cpu)(filter, (uint32_t)rows, filter->values);
    return true;
}

int main(void)
{
    static const kt_candidate group = {{32, 4, 1}, NULL};
    app app;
    app_open(&app, &(app_options){0});
    filter filter;
    filter_open(&filter, &app, (VkExtent2D){WIDTH, HEIGHT}, &group, 1);

    kt_crossover *policy;
    require(kt_crossover_create(&policy));
    require(kt_crossover_measure(policy, (uint64_t[]){4, 16, 64, 256}, 4, run, &filter));
    double crossing = kt_crossover_size(policy);
    if (isfinite(crossing))
        printf("%s wins from %.0f rows of %d pixels.\n", app.properties.deviceName, crossing, WIDTH);
    else
        printf("%s never overtakes the CPU.\n", app.properties.deviceName);

    for (uint64_t rows = 1; rows <= HEIGHT; rows *= 4) {
        kt_processor processor = kt_crossover_choose(policy, rows);
        double start = app_seconds();
        run(&filter, processor, rows);
        double ns = (app_seconds() - start) * 1e9;
        require(kt_crossover_add(policy, processor, rows, (int64_t)ns));
        printf("%5u rows on the %s: %9.1f us\n", (unsigned)rows, processor == KT_PROCESSOR_GPU ? "GPU" : "CPU",
               ns / 1e3);
    }

    kt_crossover_destroy(policy);
    filter_close(&filter);
    app_close(&app);
    return EXIT_SUCCESS;
}
