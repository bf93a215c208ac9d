/* The stretches in which a device ran nothing. */
#ifndef KT_ANALYSIS_GAPS_H
#define KT_ANALYSIS_GAPS_H

#include "analysis/draft.h"

/* Work or host code this brief is on the scale of a launch's own cost. */
#define KT_BRIEF_NS (50 * KT_MICROSECOND)

typedef struct kt_gap {
    kt_range range;
    uint32_t before, after; /* the places of the work on each side */
    size_t position;        /* of `after` in the device's work */
} kt_gap;

/* Moves a gap that starts as all zeros to the next one in the device's span. False after the last. */
bool kt_next_gap(const kt_draft *draft, const kt_device_draft *device, kt_gap *gap);

/* Sets the device's latency_ns, submit_ns and median_work_ns. */
void kt_survey_launches(kt_draft *draft, kt_device_draft *device);

#endif
