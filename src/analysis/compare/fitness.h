/* Whether two sides can be compared at all, and whether step by step. */
#ifndef KT_ANALYSIS_COMPARE_FITNESS_H
#define KT_ANALYSIS_COMPARE_FITNESS_H

#include "analysis/compare/comparison.h"

typedef struct kt_step_match {
    bool are_everywhere;   /* every run has steps */
    bool are_equally_many; /* and the same number of them */
    const kt_run *odd_run; /* whose steps are unlike the first run's, where either's are guessed; or null */
} kt_step_match;

kt_step_match kt_match_steps(const kt_runs sides[KT_SIDE_COUNT]);

/* The next two need a run on each side. */

/* Sets a sentence on how the devices or the numbers of ranks differ, or null. */
kt_status kt_describe_devices(const kt_runs sides[KT_SIDE_COUNT], kt_arena *arena, const char **difference);

/* Sets a sentence on why no verdict on these sides could be believed, or null. */
kt_status kt_find_unfitness(const kt_runs sides[KT_SIDE_COUNT], const kt_comparison_options *options, kt_arena *arena,
                            const char **reason);

#endif
