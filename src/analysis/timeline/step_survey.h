/* Finds the steps of a long trace before it is analysed, so that all its shards follow the same ones. */
#ifndef KT_ANALYSIS_TIMELINE_STEP_SURVEY_H
#define KT_ANALYSIS_TIMELINE_STEP_SURVEY_H

#include "analysis/timeline/timeline.h"
#include "trace/source.h"

typedef struct kt_step_survey {
    kt_step_series series;
    size_t events_in_step;         /* 0 with no steps */
    kt_device_set resting_devices; /* those with irregular rests in the middle of the run */
} kt_step_survey;

kt_status kt_survey_steps(const kt_source *source, const kt_analysis_options *options, kt_step_survey *survey);

#endif
