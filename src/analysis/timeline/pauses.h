/* A device's long gaps, and what the host mostly did in each. */
#ifndef KT_ANALYSIS_TIMELINE_PAUSES_H
#define KT_ANALYSIS_TIMELINE_PAUSES_H

#include "analysis/timeline/passes.h"

/* A shorter pause is no stall, and does not begin a search for rests. */
#define KT_SHORTEST_STALL_NS (10 * KT_MILLISECOND)

typedef struct kt_pause {
    kt_stall stall;
    bool is_unclaimed;     /* host time in no scope of its own, or in one that says it is waiting */
    bool precedes_novelty; /* it ends with work that its process has not run before, or it is spent compiling */
    int64_t computed_ns;   /* by the device, before it */
    size_t position;       /* in the device's work */
} kt_pause;

typedef KT_ARRAY(kt_pause) kt_pauses;

/* A gap in which data was lost is no pause. */
kt_pauses kt_find_pauses(const kt_timeline *timeline, const kt_device_timeline *device);

/* Likewise for a stretch before all of the device's work, or after it. */
kt_pause kt_describe_edge(const kt_timeline *timeline, const kt_device_timeline *device, kt_range range);

static inline bool kt_is_rest(const kt_pause *pause, double shortest_ns)
{
    return pause->is_unclaimed && (double)kt_length(pause->stall.range) >= shortest_ns;
}

/* pause_tally.c: of the pauses in these parts of the device's time. */
kt_pause_tally kt_tally_pauses(const kt_timeline *timeline, const kt_pauses *pauses, const kt_ranges *parts,
                               int64_t step_ns);
double kt_shortest_rest_ns(const kt_timeline *timeline, kt_rests rests, int64_t step_ns);

typedef struct kt_framed_time {
    kt_range all, warmed_up;
} kt_framed_time;

/* main_parts.c: one range or more. */
kt_framed_time kt_find_framed_time(const kt_timeline *timeline);
kt_ranges kt_find_main_parts(const kt_timeline *timeline, const kt_device_timeline *device, const kt_pauses *pauses,
                             const kt_framed_time *framed);

#endif
