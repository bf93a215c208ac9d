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
    int64_t rests_ns[KT_RESTS_COUNT];
    kt_longest_pause longest[KT_RESTS_COUNT]; /* of the other pauses */
} kt_pause_tally;

/* All zeros leaves nothing out. */
typedef struct kt_pause_ruling {
    kt_rests rests;
    kt_range one_off;
} kt_pause_ruling;

/* What a shard leaves out: by the ruling on the whole trace, or else by a guess at that. */
typedef struct kt_pause_policy {
    const kt_pause_ruling *rulings; /* for each device, or null */
    kt_device_set resting_devices;  /* that seem to have irregular rests throughout */
    bool trusts_rare_pauses;        /* a pause that is a lone rest or a one-off in the shard is taken for one */
} kt_pause_policy;

void kt_merge_pause_tally(kt_workspace *workspace, kt_pause_tally *whole, const kt_pause_tally *part);
kt_pause_ruling kt_rule_on_pauses(const kt_pause_tally *tally);

/* For a shard with this tally. */
kt_pause_ruling kt_follow_policy(const kt_pause_policy *policy, uint32_t device, const kt_pause_tally *tally);

/* Whether to trust rare pauses would change what is left out of such a shard. */
bool kt_has_rare_pause(const kt_pause_policy *policy, uint32_t device, const kt_pause_tally *tally);

static inline bool kt_leaves_pauses_out(kt_pause_ruling ruling)
{
    return ruling.rests != KT_RESTS_NONE || kt_length(ruling.one_off);
}

#endif
