/* Whether a pause is a rest or a one-off stall depends on all the others, and a shard sees only some. So pauses are
 * tallied, tallies merge, and a ruling on the whole says which to leave out of the steady state. */
#ifndef KT_ANALYSIS_TIMELINE_PAUSE_TALLY_H
#define KT_ANALYSIS_TIMELINE_PAUSE_TALLY_H

#include "analysis/sketch.h"

/* Which pauses are time with no work offered. */
typedef enum kt_rests {
    KT_RESTS_NONE,
    KT_RESTS_LONE,      /* one or two that are very long */
    KT_RESTS_IRREGULAR, /* all that are as long as a step */
    KT_RESTS_COUNT
} kt_rests;

typedef struct kt_longest_pause {
    kt_range range;
    int64_t second_ns; /* the length of the next longest */
    int64_t step_ns;   /* of the usual step around it */
} kt_longest_pause;

/* Of one device. All zeros is an empty one. */
typedef struct kt_pause_tally {
    kt_sketch long_ones; /* the lengths of those that may be rests */
    int64_t step_count;
    bool is_training; /* known only if there are long ones */

    /* For each choice of rests. */
    bool has_rests[KT_RESTS_COUNT];
    kt_longest_pause longest[KT_RESTS_COUNT]; /* of the other pauses */
} kt_pause_tally;

/* All zeros leaves nothing out. */
typedef struct kt_pause_ruling {
    kt_rests rests;
    kt_range one_off;
} kt_pause_ruling;

void kt_merge_pause_tally(kt_workspace *workspace, kt_pause_tally *whole, const kt_pause_tally *part);
kt_pause_ruling kt_rule_on_pauses(const kt_pause_tally *tally);

#endif
