/* What the search for a straggler has learnt. */
#ifndef KT_ANALYSIS_JOB_INQUIRY_H
#define KT_ANALYSIS_JOB_INQUIRY_H

#include "analysis/job/passes.h"

typedef enum kt_straggler_method {
    KT_BY_COLLECTIVES,
    KT_BY_PAUSES,
    KT_BY_TOTALS,
} kt_straggler_method;

typedef struct kt_lateness {
    int64_t arrival_ns;  /* at the collective in hand, or KT_ABSENT */
    int64_t lateness_ns; /* early arrivals count against it */
    int64_t worst_ns, second_ns;
    int64_t late_count;
} kt_lateness;

typedef struct kt_inquiry {
    kt_job *job;
    const kt_rank *reference;
    kt_straggler_method method;
    int64_t span_ns, collective_count;
    kt_lateness *records;      /* for each rank */
    const kt_waiting *waiting; /* likewise; null unless there are collectives */
    bool is_divided;
    int64_t *arrivals, *departures;
    int64_t saving_ns; /* with every late rank back at the pace */
} kt_inquiry;

/* straggler_finding.c: gives the job its finding, if there is anything to say. */
void kt_report_straggler(const kt_inquiry *inquiry);

#endif
