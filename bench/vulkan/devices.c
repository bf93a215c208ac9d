/* vulkan_devices COUNT: makes and destroys an instance and a device that many times. Prints the microseconds of
 * processor time that the median one took, in the first tenth and in the last. */
#include "app.h"
#include "median.h"

#include <stdio.h>
#include <time.h>

static double time_one(void)
{
    clock_t start = clock();
    app app;
    app_open(&app, &(app_options){0});
    app_close(&app);
    return 1e6 * (double)(clock() - start) / CLOCKS_PER_SEC;
}

int main(int count, char **arguments)
{
    size_t total = count == 2 ? strtoul(arguments[1], NULL, 10) : 0;
    double *times = total >= 10 ? calloc(total, sizeof *times) : NULL;
    if (!times)
        return 2;
    for (size_t i = 0; i < total; i++)
        times[i] = time_one();
    size_t tenth = total / 10;
    printf("%.0f %.0f\n", median(times, tenth), median(times + total - tenth, tenth));
    free(times);
    return 0;
}
