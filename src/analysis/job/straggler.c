/* A rank that the others wait for. */
#include "analysis/job/inquiry.h"
#include "analysis/job/rounds.h"

#include <math.h>

/* The shares from which a rank is named. Totals are the weaker evidence, and need more. */
#define LEAST_DELAY 0.05  /* of the steady state */
#define LEAST_EXCESS 0.15 /* of the whole span */

/* Hosts whose wall clocks are all that joins them may be this far apart. */
#define WALL_CLOCK_DOUBT_NS (10 * KT_MILLISECOND)

/* The largest value once the top ones are set aside: half of them, or a quarter where the evidence is weaker than a
 * collective's. Needs two values. */
static int64_t pace_of(const kt_inquiry *inquiry, size_t count)
{
    size_t place = count - KT_MAX(count / (inquiry->method == KT_BY_COLLECTIVES ? 2 : 4), 1);
    return kt_percentile(inquiry->arrivals, count, 100 * ((double)place - 0.5) / (double)count);
}

/* Collectives end together, so counting back from the end needs no clock. */
static size_t gather(kt_inquiry *inquiry, const kt_collective *wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < inquiry->job->ranks.count; i++) {
        const kt_rank *rank = &inquiry->job->ranks.items[i];
        const kt_collective *collective = kt_match_collective(inquiry->reference, wanted, rank);
        inquiry->records[i].arrival_ns = KT_ABSENT;
        if (!collective)
            continue;
        int64_t shift_ns = inquiry->method == KT_BY_COLLECTIVES ? -collective->presence.end_ns : rank->shift_ns;
        kt_range presence = kt_moved_range(collective->presence, shift_ns);
        inquiry->records[i].arrival_ns = inquiry->arrivals[count] = presence.start_ns;
        inquiry->departures[count++] = presence.end_ns;
    }
    return count;
}

static bool was_awaited(const kt_inquiry *inquiry, const kt_lateness *record, int64_t pace_ns, int64_t departure_ns)
{
    bool is_in_doubt = inquiry->method == KT_BY_PAUSES && inquiry->job->alignment == KT_ALIGNED_BY_WALL_CLOCK;
    int64_t doubt_ns = is_in_doubt ? WALL_CLOCK_DOUBT_NS : 0;
    return record->arrival_ns - pace_ns > doubt_ns && record->arrival_ns - doubt_ns <= departure_ns;
}

static void judge_collective(kt_inquiry *inquiry, const kt_collective *collective)
{
    size_t count = gather(inquiry, collective);
    if (count < 2)
        return;
    inquiry->collective_count++;
    int64_t pace_ns = pace_of(inquiry, count);
    int64_t departure_ns = kt_percentile(inquiry->departures, count, 50);
    for (kt_lateness *record = inquiry->records; record != inquiry->records + inquiry->job->ranks.count; record++) {
        if (record->arrival_ns == KT_ABSENT)
            continue;
        int64_t late_ns = record->arrival_ns - pace_ns;
        bool is_late = was_awaited(inquiry, record, pace_ns, departure_ns);
        if (late_ns > 0 && !is_late)
            continue;
        kt_accumulate(&record->lateness_ns, late_ns);
        record->second_ns = KT_MAX(record->second_ns, KT_MIN(record->worst_ns, late_ns));
        record->worst_ns = KT_MAX(record->worst_ns, late_ns);
        record->late_count += is_late;
    }
}

/* A rank's worst collective counts as its second worst, since one hiccup makes no straggler. */
static double usual_lateness_ns(const kt_lateness *record)
{
    return (double)record->lateness_ns - (double)(record->worst_ns - record->second_ns);
}

/* Rounds begin at the pace, and of the ranks that are not to be fixed only the last matters. */
static void add_round(kt_inquiry *inquiry, kt_rounds *rounds, const kt_collective *collective, bool *is_worst_seen)
{
    size_t count = gather(inquiry, collective);
    if (count < 2)
        return;
    int64_t pace_ns = pace_of(inquiry, count);
    int64_t departure_ns = kt_percentile(inquiry->departures, count, 50);
    int64_t others_ns = 0;
    for (size_t i = 0; i < inquiry->job->ranks.count; i++) {
        const kt_lateness *record = &inquiry->records[i];
        if (record->arrival_ns == KT_ABSENT || !was_awaited(inquiry, record, pace_ns, departure_ns))
            continue;
        int64_t late_ns = record->arrival_ns - pace_ns;
        bool is_worst = late_ns == record->worst_ns && !is_worst_seen[i];
        is_worst_seen[i] |= is_worst;
        if (inquiry->job->ranks.items[i].delay_ns == KT_ABSENT)
            others_ns = KT_MAX(others_ns, late_ns);
        else
            kt_add_arrival(rounds, late_ns, is_worst ? record->second_ns : late_ns);
    }
    kt_add_arrival(rounds, others_ns, 0);
    kt_end_round(rounds);
}

static int64_t price_collectives(kt_inquiry *inquiry)
{
    kt_workspace *workspace = &inquiry->job->workspace;
    kt_rounds rounds = kt_start_rounds(workspace);
    bool *is_worst_seen = kt_scratch(workspace, inquiry->job->ranks.count, sizeof *is_worst_seen);
    KT_EACH(collective, &inquiry->reference->collectives)
        add_round(inquiry, &rounds, collective, is_worst_seen);
    return kt_price_rounds(&rounds);
}

static bool judge_collectives(kt_inquiry *inquiry)
{
    const kt_rank *reference = inquiry->reference;
    kt_job *job = inquiry->job;
    KT_EACH(collective, &reference->collectives)
        judge_collective(inquiry, collective);
    if (inquiry->collective_count < KT_FEWEST_COLLECTIVES)
        return false;
    double scale = (double)reference->collective_count / (double)reference->collectives.count;
    int64_t unused_ns = inquiry->span_ns - KT_TYPICAL(job, steady.compute_ns);
    bool has_found = false;
    for (size_t i = 0; i < job->ranks.count; i++) {
        const kt_lateness *record = &inquiry->records[i];
        if (record->late_count < KT_FEWEST_COLLECTIVES)
            continue;
        int64_t delay_ns = KT_MIN(kt_round(usual_lateness_ns(record) * scale), unused_ns);
        if (kt_ratio(delay_ns, inquiry->span_ns) >= LEAST_DELAY) {
            job->ranks.items[i].delay_ns = delay_ns;
            has_found = true;
        }
    }
    if (has_found)
        inquiry->saving_ns = KT_MIN(kt_round((double)price_collectives(inquiry) * scale), unused_ns);
    return has_found;
}

/* A rank that lacks many of the collectives waits less for that reason alone. */
static bool has_most(const kt_inquiry *inquiry, const kt_waiting *waiting)
{
    return waiting->count >= KT_FEWEST_COLLECTIVES && 10 * waiting->count >= 9 * inquiry->reference->collectives.count;
}

/* The less a rank waits, the later it is. Its longest wait counts as its second longest, as above. */
static int64_t lateness_of(const kt_waiting *waiting)
{
    return waiting->longest_ns - waiting->second_ns - waiting->total_ns;
}

static bool judge_groups(kt_inquiry *inquiry)
{
    kt_job *job = inquiry->job;
    const kt_rank *reference = inquiry->reference;
    const kt_waiting *waiting = inquiry->waiting;
    size_t count = 0;
    for (size_t i = 0; inquiry->is_divided && i < job->ranks.count; i++)
        if (has_most(inquiry, &waiting[i]))
            inquiry->arrivals[count++] = lateness_of(&waiting[i]);
    if (count < 2)
        return false;
    int64_t pace_ns = pace_of(inquiry, count);
    inquiry->collective_count = (int64_t)reference->collectives.count;
    double scale = (double)reference->collective_count / (double)reference->collectives.count;
    kt_rounds run = kt_start_rounds(&job->workspace);
    for (size_t i = 0; i < job->ranks.count; i++) {
        if (!has_most(inquiry, &waiting[i]))
            continue;
        int64_t delay_ns = kt_round((double)KT_MAX(lateness_of(&waiting[i]) - pace_ns, 0) * scale);
        if (kt_ratio(delay_ns, inquiry->span_ns) >= LEAST_DELAY)
            job->ranks.items[i].delay_ns = delay_ns;
        inquiry->records[i].late_count = (int64_t)waiting[i].last_count;
        kt_add_arrival(&run, delay_ns, job->ranks.items[i].delay_ns);
    }
    kt_end_round(&run);
    inquiry->saving_ns = kt_price_rounds(&run);
    return true;
}

/* Collectives that run beside compute each show the same delay again, and a rank may have spent it waiting for another.
 * So the others wait for a rank no longer than their exposed communication exceeds its own. */
static bool limit_to_exposed(kt_inquiry *inquiry)
{
    size_t count = 0;
    KT_EACH(rank, &inquiry->job->ranks)
        if (kt_has_work(rank))
            inquiry->arrivals[count++] = -rank->steady.exposed_communication_ns;
    int64_t exposed_ns = count < 2 ? 0 : -pace_of(inquiry, count);
    int64_t most_ns = 0;
    KT_EACH(rank, &inquiry->job->ranks) {
        if (rank->delay_ns == KT_ABSENT)
            continue;
        int64_t limit_ns = exposed_ns - rank->steady.exposed_communication_ns;
        rank->delay_ns =
            kt_ratio(limit_ns, inquiry->span_ns) >= LEAST_DELAY ? KT_MIN(rank->delay_ns, limit_ns) : KT_ABSENT;
        most_ns = rank->delay_ns == KT_ABSENT ? most_ns : KT_MAX(most_ns, limit_ns);
    }
    inquiry->saving_ns = KT_MIN(inquiry->saving_ns, most_ns);
    return most_ns > 0;
}

/* Where even the latest rank waits nearly as much as the rest, they are late in turn. With the same work in the same
 * steps, none would wait. */
static bool judge_turns(kt_inquiry *inquiry)
{
    kt_job *job = inquiry->job;
    double total_ns = 0;
    double least_ns = INFINITY;
    size_t count = 0;
    for (size_t i = 0; i < job->ranks.count; i++) {
        const kt_waiting *waiting = &inquiry->waiting[i];
        if (waiting->count < KT_FEWEST_COLLECTIVES || !waiting->presence_ns)
            continue;
        double scale = (double)inquiry->reference->collective_count / (double)waiting->count;
        double exposed = kt_ratio(job->ranks.items[i].steady.exposed_communication_ns, waiting->presence_ns);
        double wait_ns = -(double)lateness_of(waiting) * fmin(exposed, scale);
        job->ranks.items[i].waited_ns = kt_round(wait_ns);
        total_ns += wait_ns;
        least_ns = fmin(least_ns, wait_ns);
        count++;
    }
    double mean_ns = total_ns / (double)KT_MAX(count, 1);
    job->takes_turns = count > 1 && mean_ns >= LEAST_DELAY * (double)inquiry->span_ns && least_ns > mean_ns / 2;
    if (!job->takes_turns)
        return false;
    kt_rounds run = kt_start_rounds(&job->workspace);
    kt_add_arrival(&run, kt_round(mean_ns), kt_round(mean_ns));
    kt_end_round(&run);
    inquiry->saving_ns = kt_price_rounds(&run);
    inquiry->collective_count = (int64_t)inquiry->reference->collectives.count;
    return true;
}

static int64_t pace_in(kt_inquiry *inquiry, size_t offset)
{
    size_t count = 0;
    KT_EACH(rank, &inquiry->job->ranks)
        if (kt_has_work(rank) && rank->trust.is_complete)
            inquiry->arrivals[count++] = KT_FIELD_AT(rank, offset);
    return count < 2 ? INT64_MAX : pace_of(inquiry, count);
}

/* Ranks' steady states need not cover the same steps, so an excess must show in the whole span too. */
static void judge_totals(kt_inquiry *inquiry)
{
    int64_t compute_ns = pace_in(inquiry, offsetof(kt_rank, whole.compute_ns));
    int64_t steady_compute_ns = pace_in(inquiry, offsetof(kt_rank, steady.compute_ns));
    int64_t span_ns = pace_in(inquiry, offsetof(kt_rank, whole.span_ns));
    int64_t steady_span_ns = pace_in(inquiry, offsetof(kt_rank, steady.span_ns));
    inquiry->method = KT_BY_TOTALS;
    kt_rounds run = kt_start_rounds(&inquiry->job->workspace);
    KT_EACH(rank, &inquiry->job->ranks) {
        if (!kt_has_work(rank))
            continue;
        int64_t more_ns = KT_MIN(rank->whole.compute_ns - compute_ns, rank->steady.compute_ns - steady_compute_ns);
        int64_t longer_ns = KT_MIN(rank->whole.span_ns - span_ns, rank->steady.span_ns - steady_span_ns);
        if (kt_ratio(KT_MAX(more_ns, longer_ns), rank->whole.span_ns) >= LEAST_EXCESS)
            rank->delay_ns = KT_MAX(more_ns, longer_ns);
        kt_add_arrival(&run, KT_MAX(KT_MAX(more_ns, longer_ns), 0), rank->delay_ns);
    }
    kt_end_round(&run);
    inquiry->saving_ns = kt_price_rounds(&run);
}

static void judge(kt_inquiry *inquiry)
{
    if (inquiry->method == KT_BY_PAUSES) {
        if (!inquiry->reference || !judge_collectives(inquiry))
            judge_totals(inquiry);
        return;
    }
    inquiry->waiting = kt_measure_waiting(inquiry->job, inquiry->reference, &inquiry->is_divided);
    bool has_stages = kt_is_pipeline(inquiry->job);
    if (!has_stages && judge_turns(inquiry))
        return;
    bool has_found = (judge_groups(inquiry) || judge_collectives(inquiry)) && limit_to_exposed(inquiry);
    if (!has_found && (has_stages || inquiry->collective_count < KT_FEWEST_COLLECTIVES))
        judge_totals(inquiry);
}

void kt_find_straggler(kt_job *job)
{
    const kt_rank *reference = kt_reference_rank(job);
    kt_inquiry inquiry = {
        .job = job,
        .reference = reference,
        .method = reference && reference->has_collectives ? KT_BY_COLLECTIVES : KT_BY_PAUSES,
        .span_ns = KT_TYPICAL(job, steady.span_ns),
        .records = kt_job_keep(job, job->ranks.count, sizeof *inquiry.records),
        .arrivals = kt_job_keep(job, job->ranks.count, sizeof *inquiry.arrivals),
        .departures = kt_job_keep(job, job->ranks.count, sizeof *inquiry.departures),
    };
    judge(&inquiry);
    kt_report_straggler(&inquiry);
}
