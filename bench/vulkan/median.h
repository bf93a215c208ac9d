#ifndef KT_BENCH_VULKAN_MEDIAN_H
#define KT_BENCH_VULKAN_MEDIAN_H

#include <stdlib.h>

static inline int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the values. */
static inline double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
    return values[count / 2];
}

#endif
