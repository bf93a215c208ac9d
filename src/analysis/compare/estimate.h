/* Means with their uncertainty, from samples that are correlated in time and from repeated runs. */
#ifndef KT_ANALYSIS_COMPARE_ESTIMATE_H
#define KT_ANALYSIS_COMPARE_ESTIMATE_H

#include "base/status.h"

#define KT_BATCH_COUNT 10
#define KT_FEWEST_SAMPLES 5
#define KT_FREEDOM_LIMIT 100

typedef struct kt_estimate {
    double value;   /* NaN if there is none */
    double error;   /* the standard error: 0 if it is exact, NaN with too few samples */
    double freedom; /* the error's degrees of freedom */

    /* What pairing needs: the series' length, 0 if it cannot be paired, and the means of its batches. */
    size_t length;
    double means[KT_BATCH_COUNT];
    double error_between_runs; /* which no pairing takes away */
} kt_estimate;

kt_estimate kt_exact(double value);
kt_estimate kt_estimate_times(kt_estimate estimate, double factor);

/* Errors add in full, since the operations of one run speed up and slow down together. */
kt_estimate kt_estimate_plus(kt_estimate one, kt_estimate other);

/* A series of `length` samples, summed in up to ten runs of neighbours. Neighbours are alike, but the means of long
 * runs are nearly independent, so their scatter gives an honest error. Set the length and leave the rest zero. */
typedef struct kt_batches {
    size_t length;
    double sums[KT_BATCH_COUNT];
} kt_batches;

/* Adds to the sample at this place in the series; one that nothing is added to is 0. */
void kt_batches_add(kt_batches *batches, size_t place, double amount);
kt_estimate kt_batches_mean(const kt_batches *batches);

/* Gives an estimate of too few samples, but two at least, the error that they suggest. */
kt_estimate kt_with_rough_error(kt_estimate estimate);

/* The mean over runs. With more than one, their scatter gives the error, but never less than their own errors do. */
kt_estimate kt_mean_of_runs(const kt_estimate *runs, size_t count);

/* `after` less `before`, with Welch's degrees of freedom. Where two series rise and fall together, as with the same
 * inputs or a periodic evaluation, that is no noise, and they are compared batch by batch. */
kt_estimate kt_difference(kt_estimate before, kt_estimate after);

/* How many standard errors an interval reaches, for each number of degrees of freedom. Set `risk`, the chance that the
 * truth lies outside it, and leave the rest zero. */
typedef struct kt_student {
    double risk;
    double known[KT_FREEDOM_LIMIT + 1];
} kt_student;

double kt_student_reach(kt_student *student, double freedom);

#endif
