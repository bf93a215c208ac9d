/* What the files of this folder share. A pass allocates from the job's workspace, so it never sees a failure. */
#ifndef KT_ANALYSIS_JOB_PASSES_H
#define KT_ANALYSIS_JOB_PASSES_H

#include "analysis/job/job.h"
#include "analysis/ranges.h"
#include "base/text.h"

#include <stdlib.h>

/* Fewer matches than this could be chance. */
#define KT_FEWEST_COLLECTIVES 3

/* Runs a pass under the job's lock. Fails only for want of memory. */
kt_status kt_job_run(kt_job *job, void (*pass)(kt_job *, void *), void *context);

/* Leaves the pass if this is KT_NONE. */
uint32_t kt_job_need(kt_job *job, uint32_t number);

void *kt_job_keep(kt_job *job, size_t count, size_t size);

/* The job's one copy of the text, so that equal texts are equal pointers. Null stays null. */
const char *kt_job_text(kt_job *job, const char *text);

#define kt_job_say(job, ...) kt_arena_format(&(job)->arena, __VA_ARGS__)

/* "3", or "0-2, 7". The numbers are in order; a long list ends in "and more". */
typedef struct kt_rank_list {
    char text[160];
    size_t settled; /* the length of the text before its last run */
    int64_t first, last, count;
    bool is_full;
} kt_rank_list;

void kt_list_ranks(kt_rank_list *list, int64_t first, int64_t last);

static inline int64_t kt_moved(int64_t time_ns, int64_t shift_ns)
{
    if (time_ns == KT_ABSENT)
        return KT_ABSENT;
    kt_accumulate(&time_ns, shift_ns);
    return KT_MAX(KT_MIN(time_ns, KT_TIME_LIMIT_NS), -KT_TIME_LIMIT_NS);
}

static inline kt_range kt_moved_range(kt_range range, int64_t shift_ns)
{
    return (kt_range){kt_moved(range.start_ns, shift_ns), kt_moved(range.end_ns, shift_ns)};
}

static inline bool kt_has_work(const kt_rank *rank)
{
    return rank->number >= 0 && rank->steady.span_ns > 0;
}

/* The median of one field of kt_rank over the ranks that have work, or 0. */
#define KT_TYPICAL(job, field) kt_typical(job, offsetof(kt_rank, field))
#define KT_FIELD_AT(rank, offset) (*(const int64_t *)((const char *)(rank) + (offset)))
int64_t kt_typical(kt_job *job, size_t offset);

typedef KT_ARRAY(uint32_t) kt_indices;

/* What a trace has of one rank, as places in each of its arrays. */
typedef struct kt_portion {
    int32_t number;
    bool has_trackless; /* the marks that belong to no process */
    kt_indices processes, tracks, gpu, host, marks;
} kt_portion;

typedef KT_ARRAY(kt_portion) kt_portions;

/* Deals a trace out by rank, in one pass however many there are. What belongs to no process goes with the first
 * portion, which in a job is that of the processes with no rank. The caller frees the portions, even after a failure.
 */
kt_status kt_apportion(const kt_trace *trace, kt_portions *portions);
void kt_portions_free(kt_portions *portions);

/* Adds a portion to a trace that is being built, on the wall clock and then moved by `shift_ns`, and finishes that.
 * The events of a long source stay where they are, and *opened is a view of them. It goes to kt_view_free either way.
 */
kt_status kt_open_portion(const kt_source *source, const kt_portion *portion, int64_t shift_ns, kt_trace *into,
                          kt_source *opened);
uint32_t kt_copy_detail(const kt_tables *from, uint32_t detail, kt_tables *into);

/* Analyses one rank's source, whose times are the job's once moved by `shift_ns`, after narrowing it to the job's
 * range.
 */
kt_status kt_analyse_rank(const kt_job *job, kt_source *source, int64_t shift_ns, const kt_analysis_hooks *hooks,
                          kt_analysis **analysis);

/* The points of one sort at which ranks can be compared. All zeros is empty. */
typedef struct kt_collective_sample {
    KT_ARRAY(kt_collective) kept; /* each has the hash of its name in place of its total */
    kt_map counts;                /* by that hash */
    uint64_t count;
    uint64_t ceiling; /* keys from this on are not kept; 0 for none */
} kt_collective_sample;

typedef struct kt_collective_search {
    kt_collective_sample collectives, pauses;
} kt_collective_search;

/* An observer for the rank's analysis. */
kt_status kt_search_for_collectives(void *user, const struct kt_summary *shard);

/* Gives the rank its collectives, on the trace's clock. They last until the search is freed. */
void kt_choose_collectives(kt_collective_search *search, const kt_analysis *analysis, kt_rank *rank);
void kt_collective_search_free(kt_collective_search *search);

/* The rank's side of one of the reference's collectives, or null. */
const kt_collective *kt_match_collective(const kt_rank *reference, const kt_collective *collective,
                                         const kt_rank *rank);

/* The rank whose collectives the others' are matched to, or null: one with a usual number, unlike one that died. */
const kt_rank *kt_reference_rank(kt_job *job);

/* What one rank waited for the others of its communicators, in the reference's collectives. */
typedef struct kt_waiting {
    int64_t total_ns, longest_ns, second_ns;
    int64_t presence_ns;      /* in the collectives, waiting or not */
    size_t count, last_count; /* of the collectives that it had, and that it came to last */
} kt_waiting;

/* One for each rank. Also tells whether they run some collective in separate groups, as tensor parallel ones do. */
const kt_waiting *kt_measure_waiting(kt_job *job, const kt_rank *reference, bool *is_divided);

/* The stages of a pipeline come to their collectives at different times by design, and wait in sends and receives. */
bool kt_is_pipeline(const kt_job *job);

void kt_sort_ranks(kt_job *job);
void kt_find_straggler(kt_job *job);
void kt_merge_findings(kt_job *job, kt_analysis *analysis);
void kt_merge_transfers(kt_job *job, kt_analysis *analysis);
void kt_merge_trust(kt_job *job, kt_trust *trust);

#endif
