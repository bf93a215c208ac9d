/* A device's long gaps, and what the host mostly did in each. */
#ifndef KT_ANALYSIS_TIMELINE_PAUSES_H
#define KT_ANALYSIS_TIMELINE_PAUSES_H

#include "analysis/timeline/passes.h"

/* A shorter pause is no stall, and does not begin a search for rests. */
#define KT_SHORTEST_STALL_NS (10 * KT_MILLISECOND)

typedef struct kt_pause {
    kt_stall stall;
    bool is_unclaimed;     /* host time in no scope of its own, or in one that says it is waiting */
    bool precedes_novelty; /* it ends with work that has not run before, or it is spent compiling */
    int64_t computed_ns;   /* by the device, before it */
    size_t position;       /* in the device's work */
} kt_pause;

typedef KT_ARRAY(kt_pause) kt_pauses;

/* A gap in which data was lost is no pause. */
kt_pauses kt_find_pauses(const kt_timeline *timeline, const kt_device_timeline *device);

/* Likewise for a stretch before all of the device's work, or after it. */
kt_pause kt_describe_edge(const kt_timeline *timeline, const kt_device_timeline *device, kt_range range);

#endif
