/* Puts the ranks on one clock: by their wall clocks, and more closely where collectives end on all of them at once. */
#include "analysis/job/passes.h"

/* Ranks of one boot read the wall clock at different moments, so their offsets differ, but by less than this. */
#define SAME_OFFSET_NS KT_SECOND

static int by_number(const void *a, const void *b)
{
    const kt_rank *left = a;
    const kt_rank *right = b;
    if (left->number != right->number)
        return (uint32_t)left->number < (uint32_t)right->number ? -1 : 1;
    return (left->source > right->source) - (left->source < right->source);
}

void kt_sort_ranks(kt_job *job)
{
    qsort(job->ranks.items, job->ranks.count, sizeof *job->ranks.items, by_number);
}

/* A rank that names neither its boot nor its host cannot be taken to share a clock. */
static uint64_t clock_of(const kt_rank *rank)
{
    if (rank->clock && *rank->clock)
        return (uintptr_t)rank->clock;
    return rank->host && *rank->host ? (uintptr_t)rank->host : (uintptr_t)rank;
}

/* Moves the rank by the median difference in the ends of its collectives. Returns the error, or KT_ABSENT. */
static int64_t refine(const kt_rank *reference, kt_rank *rank, int64_t *differences)
{
    if (!reference->has_collectives)
        return KT_ABSENT;
    size_t count = 0;
    KT_EACH(collective, &reference->collectives) {
        const kt_collective *own = kt_match_collective(reference, collective, rank);
        if (own)
            differences[count++] = kt_moved(collective->presence.end_ns, -own->presence.end_ns);
    }
    if (count < KT_FEWEST_COLLECTIVES)
        return KT_ABSENT;
    rank->shift_ns = kt_percentile(differences, count, 50);
    for (size_t i = 0; i < count; i++)
        differences[i] = llabs(differences[i] - rank->shift_ns);
    return kt_percentile(differences, count, 95);
}

static void take_error(kt_job *job, int64_t error_ns)
{
    bool is_known = error_ns != KT_ABSENT && job->clock_error_ns != KT_ABSENT;
    job->alignment = is_known ? KT_ALIGNED_BY_COLLECTIVES : KT_ALIGNED_BY_WALL_CLOCK;
    job->clock_error_ns = is_known ? KT_MAX(job->clock_error_ns, error_ns) : KT_ABSENT;
}

static void align(kt_job *job, void *context)
{
    (void)context;
    kt_sort_ranks(job);
    const kt_rank *reference = kt_reference_rank(job);
    reference = reference ? reference : job->ranks.items;
    int64_t *differences = kt_job_keep(job, reference->collectives.count, sizeof *differences);
    kt_map leaders = {.allocator = &job->workspace.allocator};
    kt_certain(kt_map_put(&leaders, clock_of(reference), (uint64_t)(reference - job->ranks.items) + 1));
    job->extent = (kt_range){KT_TIME_LIMIT_NS, -KT_TIME_LIMIT_NS};
    KT_EACH(rank, &job->ranks) {
        uint64_t place = kt_map_get(&leaders, clock_of(rank));
        if (place) {
            const kt_rank *leader = &job->ranks.items[place - 1];
            int64_t apart_ns = kt_moved(leader->wall_offset_ns, 0) - kt_moved(rank->wall_offset_ns, 0);
            rank->shift_ns = kt_moved(leader->shift_ns, llabs(apart_ns) < SAME_OFFSET_NS ? apart_ns : 0);
        } else if (kt_has_work(rank)) {
            take_error(job, refine(reference, rank, differences));
            kt_certain(kt_map_put(&leaders, clock_of(rank), (uint64_t)(rank - job->ranks.items) + 1));
        }
        if (rank->shift_ns && rank->number >= 0)
            kt_certain(kt_map_put(&job->shifts, (uint64_t)rank->number, (uint64_t)rank->shift_ns));
        if (kt_length(rank->extent)) {
            job->extent.start_ns = KT_MIN(job->extent.start_ns, kt_moved(rank->extent.start_ns, rank->shift_ns));
            job->extent.end_ns = KT_MAX(job->extent.end_ns, kt_moved(rank->extent.end_ns, rank->shift_ns));
        }
    }
    if (!kt_length(job->extent))
        job->extent = (kt_range){0};
    job->is_aligned = true;
}

kt_status kt_job_align(kt_job *job)
{
    return kt_job_run(job, align, NULL);
}
