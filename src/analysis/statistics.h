/* Summaries of a set of durations. */
#ifndef KT_ANALYSIS_STATISTICS_H
#define KT_ANALYSIS_STATISTICS_H

#include "base/memory.h"

#include <math.h>

/* Percentiles are nearest-rank, and exact unless a kt_sketch gave them. With a count of 0 the total is 0 and all the
 * rest is KT_ABSENT. So is all after the mean, of calls that were timed together. */
typedef struct kt_distribution {
    int64_t count, total_ns;
    int64_t mean_ns, stddev_ns; /* rounded; the deviation is the sample's, and 0 for one value */
    int64_t min_ns, p50_ns, p95_ns, p99_ns, max_ns;
} kt_distribution;

#define KT_HISTOGRAM_BINS 24

/* Bins of equal ratio between a distribution's min_ns and max_ns: see kt_histogram_edge. */
typedef struct kt_histogram {
    uint32_t counts[KT_HISTOGRAM_BINS];
} kt_histogram;

/* Reorders the values, none of which is negative. Takes time in proportion to their count. */
kt_distribution kt_distribution_of(int64_t *values, size_t count);

/* The nearest-rank percentile of one or more values, which it reorders. */
int64_t kt_percentile(int64_t *values, size_t count, double percent);

kt_histogram kt_histogram_of(const int64_t *values, const kt_distribution *distribution);

/* Where a bin begins; bin KT_HISTOGRAM_BINS gives the end of the last. */
int64_t kt_histogram_edge(const kt_distribution *distribution, size_t bin);

/* The nearest integer that there is; 0 for NaN. */
int64_t kt_round(double value);
int64_t kt_round_within(double value, int64_t least, int64_t most);

/* NaN unless both are known and the whole is positive. */
double kt_ratio(int64_t part, int64_t whole);

/* A sum of amounts, with the time or the count that they came in. */
typedef struct kt_weighted {
    double amount, weight;
} kt_weighted;

/* Passes over an amount that is unknown. */
static inline void kt_weigh(kt_weighted *sum, double amount, double weight)
{
    if (!isnan(amount))
        *sum = (kt_weighted){sum->amount + amount, sum->weight + weight};
}

static inline void kt_merge_weighted(kt_weighted *whole, kt_weighted part)
{
    kt_weigh(whole, part.amount, part.weight);
}

static inline double kt_mean(kt_weighted sum)
{
    return sum.weight > 0 ? sum.amount / sum.weight : NAN;
}

/* Sums of durations stop at the largest value, which only an absurd trace reaches. */
static inline void kt_accumulate(int64_t *total, int64_t amount)
{
    if (__builtin_add_overflow(*total, amount, total))
        *total = amount < 0 ? -INT64_MAX : INT64_MAX;
}

typedef KT_ARRAY(int64_t) kt_durations;

/* 0 for none. Reorders them. */
static inline int64_t kt_median(kt_durations *times)
{
    return times->count ? kt_percentile(times->items, times->count, 50) : 0;
}

#endif
