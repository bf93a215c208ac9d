/* The stretches in which a device ran nothing, and why. */
#ifndef KT_ANALYSIS_GAPS_H
#define KT_ANALYSIS_GAPS_H

#include "analysis/draft.h"

typedef struct kt_gap {
    kt_range range;
    uint32_t before, after; /* the places of the work on each side */
    size_t position;        /* of `after` in the device's work */
} kt_gap;

/* Moves a gap that starts as all zeros to the next one in the device's span. False after the last. */
bool kt_next_gap(const kt_draft *draft, const kt_device_draft *device, kt_gap *gap);

/* A part of a gap that has one cause. */
typedef struct kt_piece {
    kt_range range;
    kt_cause cause;
    uint32_t call; /* the one to blame, or KT_NONE */
    bool follows_wait;
} kt_piece;

/* Explains one device's gaps, in order of time. */
typedef struct kt_explainer {
    kt_draft *draft;
    const kt_device_draft *device;

    /* Of the last gap. */
    KT_ARRAY(kt_piece) pieces; /* which tile it */
    uint32_t launch;           /* of the work after it, or KT_NONE */
    const kt_lane *lane;       /* of the latest known launch; null before there is one */
    kt_range followed;         /* the part of it that the lane is followed through: all, unless that is crowded */
    bool meets_profiler, meets_compiler;
    bool was_queued;    /* the work after it had been launched before it began */
    bool was_host_late; /* the host was not waiting for the work before it, nor had it queued more */

    struct kt_lane_walk *walks; /* for each track */
    int64_t dispatch_ns;        /* host code between two calls that takes longer is the program's own */
    bool waits_hide_host_code;
} kt_explainer;

kt_explainer kt_explainer_open(kt_draft *draft);
void kt_explainer_begin(kt_explainer *explainer, const kt_device_draft *device);
void kt_explain(kt_explainer *explainer, const kt_gap *gap);

/* Sets the device's latency_ns, submit_ns and median_work_ns. */
void kt_survey_launches(kt_draft *draft, kt_device_draft *device);

#endif
