/* One run, reduced to what a comparison needs, so that a folder of them takes the memory of one trace. */
#ifndef KT_ANALYSIS_COMPARE_RUN_H
#define KT_ANALYSIS_COMPARE_RUN_H

#include "analysis/analysis.h"
#include "analysis/compare/estimate.h"

typedef enum kt_metric {
    KT_METRIC_TIME,
    KT_METRIC_P99,
    KT_METRIC_MEMORY,
    KT_METRIC_LAUNCHES,
    KT_METRIC_SYNCS,
    KT_METRIC_ALLOCATIONS,
    KT_METRIC_COUNT,
} kt_metric;

/* As --gate spells them; ends with null. */
extern const char *const kt_metric_names[KT_METRIC_COUNT + 1];

/* Which of the two is compared is known only once every run has been read. */
typedef enum kt_basis {
    KT_FOR_EACH_FRAME,
    KT_FOR_THE_RUN,
    KT_BASIS_COUNT,
} kt_basis;

/* The time of the operations, scopes or calls of one name; or the GPU's time for an operator and its shapes. */
typedef struct kt_measure {
    kt_event_kind kind;
    const char *name, *short_name;
    const char *path;  /* the labels around it, or "" */
    uint32_t place;    /* among what has that path in a typical frame, from 1; 0 if it is not in that frame */
    uint32_t siblings; /* how many have */
    kt_estimate time[KT_BASIS_COUNT];
    const char *shapes; /* may be null */
} kt_measure;

/* Compute, exposed copy, exposed communication, then idle time by cause. */
#define KT_PART_COUNT (3 + KT_CAUSE_COUNT)

/* What tells whether two runs were cut into the same steps. */
typedef struct kt_step_shape {
    bool is_guess;
    int64_t count;      /* warm-up included */
    int64_t operations; /* in the median one */
    bool miss_work;     /* a good part of the steady state's is in none of them */
} kt_step_shape;

/* All zeros outside a job. */
typedef struct kt_rank_census {
    int64_t count, lowest;
    int64_t world_size; /* as the launcher stated it, or else by the highest rank */
} kt_rank_census;

/* The figures for each frame that change when rests and one-off stalls are left out. */
typedef struct kt_working_time {
    bool differs, has_rests;
    kt_estimate time, p99;
    double shares[KT_PART_COUNT];
} kt_working_time;

/* All zeros is an empty run. Its text is in its arena. */
typedef struct kt_run {
    bool is_study, is_incomplete;
    const char *devices;  /* their distinct names, in order; may be null */
    const char *noun;     /* for its frames; null if it has none */
    const char *series;   /* that they came from; likewise */
    uint64_t fingerprint; /* tells a copy from another run; 0 if unknown */
    size_t frame_count;   /* of those that are compared */
    size_t operation_count;
    kt_step_shape steps;
    kt_rank_census ranks;
    kt_estimate metrics[KT_BASIS_COUNT][KT_METRIC_COUNT];
    double shares[KT_BASIS_COUNT][KT_PART_COUNT]; /* of its time */
    kt_working_time working;
    int64_t steady_ns; /* the longest of any device */
    KT_ARRAY(kt_measure) measures;
    kt_arena arena;
} kt_run;

kt_status kt_run_of(const kt_analysis *analysis, kt_run *run);
void kt_run_free(kt_run *run);

#endif
