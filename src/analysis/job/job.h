/* A job: many ranks, each analysed alone and kept as a small digest, so that memory follows the largest of them.
 *
 *     kt_job_create(&options, &job);
 *     kt_job_add(job, input, source);   for each source, on any threads; the input may then be destroyed
 *     kt_job_align(job);                with a range, forget every source and add it again, now that 0 is known
 *     kt_job_compare(job);
 *     kt_job_finish(job, input_of(job->detailed->source), &analysis);
 *
 * docs/jobs.md defines each value. */
#ifndef KT_ANALYSIS_JOB_JOB_H
#define KT_ANALYSIS_JOB_JOB_H

#include "analysis/analysis.h"
#include "analysis/workspace.h"
#include "base/os/thread.h"

/* A point that every rank passes. Where the trace shows none, the end of a wait for the GPU stands for one, since MPI
 * may be called there. */
typedef struct kt_collective {
    uint64_t key;               /* the same on every rank */
    kt_range presence;          /* from its arrival until it went on */
    uint64_t total;             /* of the rank's collectives with this name */
    uint64_t row, communicator; /* hashes; 0 for a wait */
} kt_collective;

/* What it takes to put a device and its queues in another trace. */
typedef struct kt_rank_device {
    kt_process process;
    kt_device device;
    kt_track *queues;
    kt_device_summary summary;
} kt_rank_device;

/* Until the job is finished, a `device` in here is a place in `devices`, and times are on the rank's wall clock. */
typedef struct kt_rank {
    int32_t number; /* -1 for the processes that have none, such as a launcher */
    size_t source;  /* the caller's number for the trace that held it */
    const char *host, *clock;
    int64_t wall_offset_ns, world_size;
    kt_range extent;  /* ends before it starts if it has no events */
    int64_t shift_ns; /* added to its times, gives the job's */

    const char *refusal; /* why the options select nothing of it, or null */
    kt_trust trust;
    kt_totals totals;
    kt_breakdown whole, steady; /* means over its devices; span_ns is KT_ABSENT with none */
    int64_t steps, step_p50_ns;
    KT_LIST(kt_rank_device) devices;
    KT_LIST(kt_finding) findings;
    KT_LIST(kt_operation_summary) operations;
    KT_LIST(kt_collective_summary) collective_rows;

    KT_LIST(kt_collective) collectives; /* a sample of those in the steady state, in order of key */
    size_t collective_count;            /* that the sample stands for */
    bool has_collectives;

    int64_t delay_ns;   /* how long the others waited for it; KT_ABSENT unless it is a straggler */
    int64_t waited_ns;  /* for the others, where the ranks take turns */
    int64_t held_up_ns; /* in collectives, by the slow steps of the awaited rank */
    double deviation;   /* from the median rank, as a share of that one's span */
} kt_rank;

typedef enum kt_alignment {
    KT_ALIGNED_BY_ONE_CLOCK,
    KT_ALIGNED_BY_COLLECTIVES,
    KT_ALIGNED_BY_WALL_CLOCK,
} kt_alignment;

typedef struct kt_job {
    KT_LIST(kt_rank *) rows; /* the ranks that have a number, outliers first */
    const kt_rank *detailed; /* the one whose tables and timeline the analysis has */
    int64_t world_size;      /* as the launcher stated it, or else as far as the ranks go */
    const char *missing;     /* such as "2, 5-7"; null if none is */
    kt_alignment alignment;
    int64_t clock_error_ns;                     /* between ranks; KT_ABSENT by wall clock */
    KT_LIST(kt_operation_summary *) operations; /* of all ranks, largest total first */

    /* The rest is for the passes. */
    kt_analysis_options options;
    KT_ARRAY(kt_rank) ranks; /* by number, once compared */
    KT_ARRAY(const char *) notes;
    bool has_lost_input;
    kt_range extent;
    bool is_aligned;
    kt_map shifts;          /* by number, for the ranks that are added again */
    kt_finding straggler;   /* with no id if there is nothing to say */
    const kt_rank *awaited; /* whose few slow steps the others wait for, or null */
    int64_t late_count;     /* of ranks */
    bool is_late_on_host;
    bool takes_turns; /* no one rank is late, but one or another always is */
    kt_trace *trace;  /* all ranks' text and devices, and the detailed one's events */
    kt_source detail; /* of that trace */
    kt_mutex lock, long_lock;
    kt_workspace workspace;
    kt_arena arena;
} kt_job;

/* Whether the trace has processes of two ranks or more. */
bool kt_holds_job(const kt_trace *trace);

/* The options' text must outlive the job. */
kt_status kt_job_create(const kt_analysis_options *options, kt_job **job);
void kt_job_destroy(kt_job *job);

/* Thread-safe. The input was opened with no range. No rank may stay in the job under two sources. */
kt_status kt_job_add(kt_job *job, const kt_source *input, size_t source);

/* Drops the ranks of each source whose flag is set. */
void kt_job_forget(kt_job *job, const bool *sources);

/* A sentence for the trust section. */
kt_status kt_job_note(kt_job *job, bool is_incomplete, const char *format, ...) KT_PRINTF(3);

kt_status kt_job_align(kt_job *job);

/* Fails with KT_ERROR_ARGUMENT when the options select nothing of any rank. */
kt_status kt_job_compare(kt_job *job);

/* The analysis has the verdict, trust, devices, findings and totals of the job, and the rest of its detailed rank.
 * It needs the job, and the input only if that is long, and the caller destroys it. */
kt_status kt_job_finish(kt_job *job, const kt_source *input, kt_analysis **analysis);

/* All the steps, for a job that is in one trace. */
kt_status kt_job_analyse(kt_job *job, const kt_source *input, kt_analysis **analysis);

static inline bool kt_job_has_range(const kt_job *job)
{
    return job->options.from_ns || job->options.to_ns;
}

#endif
