/* A distribution that can be merged with others, in memory that does not grow with their counts. */
#ifndef KT_ANALYSIS_SKETCH_H
#define KT_ANALYSIS_SKETCH_H

#include "analysis/results.h"
#include "analysis/workspace.h"

/* Each power of two has this many buckets, so the middle of one is within 1/256 of every value in it. */
#define KT_SKETCH_BUCKETS 128

typedef struct kt_bucket {
    uint64_t number : 16, count : 48;
} kt_bucket;

/* All zeros is an empty one. It is exact until a second one is merged into it. From then on its percentiles take each
 * value for the middle of its bucket, as its histogram does if it has buckets. The rest stays exact. */
typedef struct kt_sketch {
    kt_distribution distribution; /* with stale percentiles once merged */
    kt_histogram histogram;       /* of one that has no buckets */
    double squares;               /* of the differences from the mean */
    KT_LIST(kt_bucket) buckets;   /* those in use, in order */
    bool is_merged;
} kt_sketch;

/* Spoils the values, none of which is negative. Without `has_buckets` it can only be merged into an empty sketch. */
kt_sketch kt_sketch_of(kt_workspace *workspace, int64_t *values, size_t count, bool has_buckets);

/* The whole lives in the workspace, and keeps nothing of the part's. */
void kt_merge_sketch(kt_workspace *workspace, kt_sketch *whole, const kt_sketch *part);

kt_distribution kt_sketch_distribution(const kt_sketch *sketch);
kt_histogram kt_sketch_histogram(const kt_sketch *sketch);

/* Of one that has buckets. */
int64_t kt_sketch_percentile(const kt_sketch *sketch, double percent);

/* The mean of so many of the largest values of one that has buckets. */
int64_t kt_sketch_mean_of_largest(const kt_sketch *sketch, int64_t count);

#endif
