/* Which step each moment belongs to, numbered as in the report. The ranks of a job each have their own steps. */
#ifndef KT_REPORT_EXPORT_STEP_INDEX_H
#define KT_REPORT_EXPORT_STEP_INDEX_H

#include "analysis/ranges.h"
#include "trace/source.h"

/* All zeros is an empty one. It takes 16 bytes for each step. */
typedef struct kt_step_index {
    KT_ARRAY(kt_ranges) ranks;
    KT_ARRAY(uint32_t) places; /* for each process, its rank's */
} kt_step_index;

/* Analyses the source's range. Free the index whether or not this fails. */
kt_status kt_index_steps(const kt_source *source, kt_step_index *index);
void kt_step_index_free(kt_step_index *index);

/* KT_ABSENT outside every step. */
int64_t kt_step_at(const kt_step_index *index, uint32_t process, int64_t time_ns);

#endif
