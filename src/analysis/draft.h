/* What the causes of idle time, the findings and the verdict are worked out in. */
#ifndef KT_ANALYSIS_DRAFT_H
#define KT_ANALYSIS_DRAFT_H

#include "analysis/analysis.h"
#include "analysis/summary/summary.h"

typedef struct kt_work_facts {
    uint8_t is_steady : 1;   /* in the steady state and not in a slow frame */
    uint8_t is_critical : 1; /* were it shorter, what follows would start sooner */
    uint8_t is_claimed : 1;  /* a finding has counted on shortening it */
} kt_work_facts;

/* The idle time of one cause that fell to one piece of code. */
typedef struct kt_blame {
    kt_cause cause;
    const char *owner, *call; /* the scope or operator, and the API call; either may be null */
    int64_t idle_ns, longest_ns;
    kt_range example;       /* the gap with the longest piece */
    uint32_t before, after; /* the operations on each side of that */
} kt_blame;

/* The idle time of one cause in the steady state. */
typedef struct kt_account {
    int64_t usual_ns, slow_ns; /* outside and inside slow frames */
    int64_t count;             /* of the calls to blame, or else of the gaps */
    int64_t read_backs;
    int64_t after_wait_ns; /* host code that ran straight after a wait */
    int64_t queued_ns;     /* between work that was queued already; not in the count */
    kt_blame worst;
    size_t last_gap; /* that was counted */
} kt_account;

typedef struct kt_device_draft {
    const kt_device_timeline *timeline;
    kt_device_summary *summary; /* in the analysis */
    kt_places rows;             /* of its operations, largest total first */
    int64_t median_work_ns;
    int64_t submit_ns;  /* from a submit into an empty queue to the start of its batch; 0 with no batches */
    int64_t latency_ns; /* the most that work launched into an empty queue should take to start */
    kt_account accounts[KT_CAUSE_COUNT];
} kt_device_draft;

typedef struct kt_draft {
    kt_workspace *workspace;
    const kt_model *model;
    const kt_timeline *timeline;
    const kt_summary *summary;
    kt_analysis *analysis;
    const kt_trace *trace;
    const kt_tables *tables;
    kt_analysis_options options;
    const kt_allocator *scratch;

    kt_work_facts *gpu;               /* for each GPU event */
    KT_LIST(kt_device_draft) devices; /* beside analysis->devices */
    kt_device_draft **device_of;      /* for each of the trace's devices, or null */
    const kt_device_draft *busiest;   /* null if there are no devices */
    size_t frame_hint;
    KT_ARRAY(kt_finding) findings;
} kt_draft;

/* For an analysis that has its devices and tables. */
kt_draft kt_open_draft(const kt_summary *summary, kt_analysis *analysis);

/* Returns the idle time of each node of the scope tree. */
int64_t *kt_analyse_idle(kt_draft *draft);
void kt_analyse_findings(kt_draft *draft);
void kt_analyse_verdict(kt_draft *draft);

#endif
