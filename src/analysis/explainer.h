/* Why a device ran nothing in a gap. */
#ifndef KT_ANALYSIS_EXPLAINER_H
#define KT_ANALYSIS_EXPLAINER_H

#include "analysis/gaps.h"

/* A part of a gap that has one cause. */
typedef struct kt_piece {
    kt_range range;
    kt_cause cause;
    uint32_t call; /* the one to blame, or KT_NONE */
    bool follows_wait;
} kt_piece;

/* Stretches of time, on any thread, that give their own cause to the idle time in them. */
typedef struct kt_overlay {
    const kt_ranges *ranges;
    const int64_t *totals_ns; /* for each, its length with those before it */
    kt_cause cause;
    bool meets_gap;
} kt_overlay;

/* Explains one device's gaps, in order of time. */
typedef struct kt_explainer {
    kt_draft *draft;
    const kt_device_draft *device;

    /* Of the last gap. */
    KT_ARRAY(kt_piece) pieces; /* which tile it */
    uint32_t launch;           /* of the work after it, or KT_NONE */
    const kt_lane *lane;       /* of the latest known launch; null before there is one */
    kt_range followed;         /* the part of it that the lane is followed through: all, unless that is crowded */
    bool was_queued;           /* the work after it had been launched before it began */
    bool was_host_late;        /* the host was not waiting for the work before it, nor had it queued more */

    kt_overlay profiling, compiling;
    struct kt_lane_walk *walks; /* for each track */
    int64_t dispatch_ns;        /* host code between two calls that takes longer is the program's own */
    bool waits_hide_host_code;
} kt_explainer;

kt_explainer kt_explainer_open(kt_draft *draft);
void kt_explainer_begin(kt_explainer *explainer, const kt_device_draft *device);
void kt_explain(kt_explainer *explainer, const kt_gap *gap);

#endif
