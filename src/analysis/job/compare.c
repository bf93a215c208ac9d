/* Who is missing, who stands out, and so whom to show in detail. */
#include "analysis/job/passes.h"

#include <math.h>

static void list_rows(kt_job *job)
{
    kt_rank_list missing = {0};
    int64_t expected = 0;
    job->rows.items = kt_job_keep(job, job->ranks.count, sizeof(kt_rank *));
    KT_EACH(rank, &job->ranks) {
        if (rank->number < 0)
            continue;
        job->rows.items[job->rows.count++] = rank;
        if (rank->number > expected)
            kt_list_ranks(&missing, expected, rank->number - 1);
        expected = (int64_t)rank->number + 1;
        job->world_size = KT_MAX(job->world_size, KT_MAX(rank->world_size, expected));
    }
    if (job->world_size > expected)
        kt_list_ranks(&missing, expected, job->world_size - 1);
    job->missing = missing.count ? kt_job_text(job, missing.text) : NULL;
}

static void measure_deviations(kt_job *job)
{
    double span_ns = (double)KT_TYPICAL(job, whole.span_ns);
    double compute_ns = (double)KT_TYPICAL(job, whole.compute_ns);
    double communication_ns = (double)KT_TYPICAL(job, whole.exposed_communication_ns);
    double idle_ns = (double)KT_TYPICAL(job, whole.idle_ns);
    KT_EACH(rank, &job->ranks) {
        const kt_breakdown *own = &rank->whole;
        double apart_ns = fmax(fabs((double)own->compute_ns - compute_ns), fabs((double)own->idle_ns - idle_ns));
        apart_ns = fmax(apart_ns, fabs((double)own->exposed_communication_ns - communication_ns));
        rank->deviation = kt_has_work(rank) ? apart_ns / span_ns : NAN;
    }
}

/* Stragglers, then ranks that lost something, then those with no work, then the rest by how far they deviate. */
static int outliers_first(const void *a, const void *b)
{
    const kt_rank *left = *(const kt_rank *const *)a;
    const kt_rank *right = *(const kt_rank *const *)b;
    if (left->delay_ns != right->delay_ns)
        return left->delay_ns > right->delay_ns ? -1 : 1;
    if (left->trust.is_complete != right->trust.is_complete)
        return left->trust.is_complete ? 1 : -1;
    if (kt_has_work(left) != kt_has_work(right))
        return kt_has_work(left) ? 1 : -1;
    if (kt_has_work(left) && left->deviation != right->deviation)
        return left->deviation > right->deviation ? -1 : 1;
    return left->number < right->number ? -1 : 1;
}

/* A rank that died says little about the run, unless it is the straggler. */
static int fitness_for_detail(const kt_rank *rank)
{
    if (rank->refusal)
        return 0;
    return !kt_has_work(rank) ? 1 : !rank->trust.is_complete && rank->delay_ns == KT_ABSENT ? 2 : 3;
}

static void compare(kt_job *job, void *context)
{
    (void)context;
    kt_sort_ranks(job);
    list_rows(job);
    measure_deviations(job);
    kt_find_straggler(job);
    qsort((void *)job->rows.items, job->rows.count, sizeof(kt_rank *), outliers_first);
    KT_EACH(row, &job->rows)
        if (!job->detailed || fitness_for_detail(*row) > fitness_for_detail(job->detailed))
            job->detailed = *row;
}

kt_status kt_job_compare(kt_job *job)
{
    KT_TRY(kt_job_run(job, compare, NULL));
    int64_t length_ns = kt_length(job->extent);
    if (length_ns && job->options.from_ns >= length_ns)
        return kt_fail(KT_ERROR_ARGUMENT, "the range starts at %s, but the job is only %s long",
                       kt_format_time(job->options.from_ns).text, kt_format_time(length_ns).text);
    return job->detailed->refusal ? kt_fail(KT_ERROR_ARGUMENT, "%s", job->detailed->refusal) : KT_OK;
}
