/* The ways of finding a program's steps. steps.c tries them in turn. */
#ifndef KT_ANALYSIS_TIMELINE_STEPS_H
#define KT_ANALYSIS_TIMELINE_STEPS_H

#include "analysis/timeline/launches.h"

#define KT_FEWEST_STEPS 3

typedef struct kt_steps {
    kt_step_series series;
    const char *name;                  /* of the series */
    KT_ARRAY(kt_frame_record) records; /* with only their ranges and is_partial; empty if there are none */
} kt_steps;

static inline kt_steps kt_no_steps(const kt_timeline *timeline)
{
    return (kt_steps){.series.lane = KT_NONE, .records.allocator = &timeline->workspace->allocator};
}

kt_steps kt_find_steps(const kt_timeline *timeline);

/* step_marks.c: the best series of frame marks whose name the glob matches, if there is a glob. */
kt_steps kt_steps_by_marks(const kt_timeline *timeline, const char *glob);
kt_steps kt_follow_marks(const kt_timeline *timeline, const kt_step_series *series);

/* step_scopes.c: the steps that begin at what the glob names. */
kt_steps kt_steps_by_name(const kt_timeline *timeline, const char *glob);

/* step_scopes.c: from a repeated scope that holds nearly all that is launched from a time on, or else a fair part. */
kt_steps kt_steps_by_scope(const kt_launches *launches, int64_t from_ns, bool is_whole);
kt_steps kt_follow_scope(const kt_timeline *timeline, const kt_step_series *series);

/* step_patterns.c: from the launches alone. Where those that repeat are a mere prelude, sets the time when it ends. */
kt_steps kt_steps_by_pattern(const kt_launches *launches, int64_t *prelude_end_ns);
kt_steps kt_follow_pattern(const kt_launches *launches, const kt_step_series *series);

#endif
