/* Finds the measures of different runs that are the same thing: by name and shapes, and then by label path and place.
 */
#ifndef KT_ANALYSIS_COMPARE_MATCHING_H
#define KT_ANALYSIS_COMPARE_MATCHING_H

#include "analysis/compare/comparison.h"

typedef struct kt_match {
    const kt_measure *measures[KT_SIDE_COUNT]; /* the first on each side; both null once merged into another */
    kt_estimate *times[KT_SIDE_COUNT];         /* for each run; exactly 0 in one that lacks it */
} kt_match;

typedef struct kt_matches {
    KT_ARRAY(kt_match) all;
    kt_arena arena;
} kt_matches;

kt_status kt_match_runs(const kt_runs sides[KT_SIDE_COUNT], kt_basis basis, kt_matches *matches);
void kt_matches_free(kt_matches *matches);

#endif
