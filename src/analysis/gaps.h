/* The stretches in which a device ran nothing. */
#ifndef KT_ANALYSIS_GAPS_H
#define KT_ANALYSIS_GAPS_H

#include "analysis/draft.h"

/* Sets the device's latency_ns, submit_ns and median_work_ns. */
void kt_survey_launches(kt_draft *draft, kt_device_draft *device);

#endif
