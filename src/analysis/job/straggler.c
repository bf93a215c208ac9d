/* A rank that the others wait for. */
#include "analysis/job/passes.h"
#include "analysis/job/rounds.h"

#include <inttypes.h>
#include <math.h>

/* The shares from which a rank is named. Totals are the weaker evidence, and need more. */
#define LEAST_DELAY 0.05  /* of the steady state */
#define LEAST_EXCESS 0.15 /* of the whole span */

/* Hosts whose wall clocks are all that joins them may be this far apart. */
#define WALL_CLOCK_DOUBT_NS (10 * KT_MILLISECOND)

#define MOST_EVIDENCE 12

typedef enum method {
    BY_COLLECTIVES,
    BY_PAUSES,
    BY_TOTALS,
} method;

typedef struct record {
    int64_t arrival_ns;            /* at the collective in hand, or KT_ABSENT */
    int64_t lateness_ns, worst_ns; /* early arrivals count against it */
    int64_t late_count;
} record;

typedef struct inquiry {
    kt_job *job;
    const kt_rank *reference;
    method method;
    int64_t span_ns, collective_count;
    record *records; /* for each rank */
    int64_t *arrivals, *departures;
    int64_t saving_ns; /* with every late rank back at the pace */
} inquiry;

/* The largest value once the top quarter, or at least the top one, is set aside. Needs two values. */
static int64_t pace_of(int64_t *values, size_t count)
{
    size_t place = count - KT_MAX(count / 4, 1);
    return kt_percentile(values, count, 100 * ((double)place - 0.5) / (double)count);
}

/* Collectives end together, so counting back from the end needs no clock. */
static size_t gather(inquiry *inquiry, const kt_collective *wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < inquiry->job->ranks.count; i++) {
        const kt_rank *rank = &inquiry->job->ranks.items[i];
        const kt_collective *collective = kt_match_collective(inquiry->reference, wanted, rank);
        inquiry->records[i].arrival_ns = KT_ABSENT;
        if (!collective)
            continue;
        int64_t shift_ns = inquiry->method == BY_COLLECTIVES ? -collective->presence.end_ns : rank->shift_ns;
        kt_range presence = kt_moved_range(collective->presence, shift_ns);
        inquiry->records[i].arrival_ns = inquiry->arrivals[count] = presence.start_ns;
        inquiry->departures[count++] = presence.end_ns;
    }
    return count;
}

static bool was_awaited(const inquiry *inquiry, const record *record, int64_t pace_ns, int64_t departure_ns)
{
    bool is_in_doubt = inquiry->method == BY_PAUSES && inquiry->job->alignment == KT_ALIGNED_BY_WALL_CLOCK;
    int64_t doubt_ns = is_in_doubt ? WALL_CLOCK_DOUBT_NS : 0;
    return record->arrival_ns - pace_ns > doubt_ns && record->arrival_ns - doubt_ns <= departure_ns;
}

static void judge_collective(inquiry *inquiry, const kt_collective *collective)
{
    size_t count = gather(inquiry, collective);
    if (count < 2)
        return;
    inquiry->collective_count++;
    int64_t pace_ns = pace_of(inquiry->arrivals, count);
    int64_t departure_ns = kt_percentile(inquiry->departures, count, 50);
    for (record *record = inquiry->records; record != inquiry->records + inquiry->job->ranks.count; record++) {
        if (record->arrival_ns == KT_ABSENT)
            continue;
        int64_t late_ns = record->arrival_ns - pace_ns;
        bool is_late = was_awaited(inquiry, record, pace_ns, departure_ns);
        if (late_ns > 0 && !is_late)
            continue;
        kt_accumulate(&record->lateness_ns, late_ns);
        record->worst_ns = KT_MAX(record->worst_ns, late_ns);
        record->late_count += is_late;
    }
}

/* A rank's worst collective counts as a usual one, since one hiccup makes no straggler. */
static double usual_lateness_ns(const record *record)
{
    return ((double)record->lateness_ns - (double)record->worst_ns) / (double)(record->late_count - 1);
}

/* Rounds begin at the pace, and of the ranks that are not to be fixed only the last matters. */
static void add_round(inquiry *inquiry, kt_rounds *rounds, const kt_collective *collective, bool *is_worst_seen)
{
    size_t count = gather(inquiry, collective);
    if (count < 2)
        return;
    int64_t pace_ns = pace_of(inquiry->arrivals, count);
    int64_t departure_ns = kt_percentile(inquiry->departures, count, 50);
    int64_t others_ns = 0;
    for (size_t i = 0; i < inquiry->job->ranks.count; i++) {
        const record *record = &inquiry->records[i];
        if (record->arrival_ns == KT_ABSENT || !was_awaited(inquiry, record, pace_ns, departure_ns))
            continue;
        int64_t late_ns = record->arrival_ns - pace_ns;
        bool is_worst = late_ns == record->worst_ns && !is_worst_seen[i];
        is_worst_seen[i] |= is_worst;
        if (inquiry->job->ranks.items[i].delay_ns == KT_ABSENT)
            others_ns = KT_MAX(others_ns, late_ns);
        else
            kt_add_arrival(rounds, late_ns, is_worst ? kt_round(usual_lateness_ns(record)) : late_ns);
    }
    kt_add_arrival(rounds, others_ns, 0);
    kt_end_round(rounds);
}

static int64_t price_collectives(inquiry *inquiry)
{
    kt_workspace *workspace = &inquiry->job->workspace;
    kt_rounds rounds = kt_start_rounds(workspace);
    bool *is_worst_seen = kt_scratch(workspace, inquiry->job->ranks.count, sizeof *is_worst_seen);
    KT_EACH(collective, &inquiry->reference->collectives)
        add_round(inquiry, &rounds, collective, is_worst_seen);
    return kt_price_rounds(&rounds);
}

static bool judge_collectives(inquiry *inquiry)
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
        const record *record = &inquiry->records[i];
        if (record->late_count < KT_FEWEST_COLLECTIVES)
            continue;
        int64_t delay_ns = KT_MIN(kt_round(usual_lateness_ns(record) * (double)record->late_count * scale), unused_ns);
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
static bool has_most(const inquiry *inquiry, const kt_waiting *waiting)
{
    return waiting->count >= KT_FEWEST_COLLECTIVES && 10 * waiting->count >= 9 * inquiry->reference->collectives.count;
}

/* The less a rank waits, the later it is. Its longest wait is left out, since one hiccup makes no straggler. */
static int64_t lateness_of(const kt_waiting *waiting)
{
    return waiting->longest_ns - waiting->total_ns;
}

static bool judge_groups(inquiry *inquiry)
{
    kt_job *job = inquiry->job;
    const kt_rank *reference = inquiry->reference;
    const kt_waiting *waiting = reference->has_collectives ? kt_measure_waiting(job, reference) : NULL;
    size_t count = 0;
    for (size_t i = 0; waiting && i < job->ranks.count; i++)
        if (has_most(inquiry, &waiting[i]))
            inquiry->arrivals[count++] = lateness_of(&waiting[i]);
    if (count < 2)
        return false;
    int64_t pace_ns = pace_of(inquiry->arrivals, count);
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

static int64_t pace_in(inquiry *inquiry, size_t offset)
{
    size_t count = 0;
    KT_EACH(rank, &inquiry->job->ranks)
        if (kt_has_work(rank) && rank->trust.is_complete)
            inquiry->arrivals[count++] = KT_FIELD_AT(rank, offset);
    return count < 2 ? INT64_MAX : pace_of(inquiry->arrivals, count);
}

/* Ranks' steady states need not cover the same steps, so an excess must show in the whole span too. */
static void judge_totals(inquiry *inquiry)
{
    int64_t compute_ns = pace_in(inquiry, offsetof(kt_rank, whole.compute_ns));
    int64_t steady_compute_ns = pace_in(inquiry, offsetof(kt_rank, steady.compute_ns));
    int64_t span_ns = pace_in(inquiry, offsetof(kt_rank, whole.span_ns));
    int64_t steady_span_ns = pace_in(inquiry, offsetof(kt_rank, steady.span_ns));
    inquiry->method = BY_TOTALS;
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

static void cite(kt_finding *finding, const char *key, kt_unit unit, int64_t value)
{
    finding->evidence.items[finding->evidence.count++] = (kt_evidence){key, unit, .integer = value};
}

static void cite_text(kt_finding *finding, const char *key, const char *text)
{
    if (text && *text)
        finding->evidence.items[finding->evidence.count++] = (kt_evidence){key, KT_UNIT_TEXT, .text = text};
}

/* One rank's steady state may be much shorter than the job's. */
static int64_t span_for(const inquiry *inquiry, const kt_rank *rank)
{
    return KT_MAX(inquiry->span_ns, rank->steady.span_ns);
}

static const char *observation(const inquiry *inquiry, const kt_rank *rank)
{
    kt_job *job = inquiry->job;
    kt_quantity delay = kt_format_time(rank->delay_ns);
    kt_quantity span = kt_format_time(span_for(inquiry, rank));
    if (inquiry->method == BY_TOTALS)
        return kt_job_say(job, "needs %s more than the others in %s", delay.text, span.text);
    return kt_job_say(job, "keeps the others waiting %s for %s of %s",
                      inquiry->method == BY_COLLECTIVES ? "in collectives" : "between launches", delay.text, span.text);
}

static void name_straggler(const inquiry *inquiry, const kt_rank *rank, const kt_rank_list *all)
{
    static const char *const methods[] = {"collectives", "pauses", "totals"};
    kt_job *job = inquiry->job;
    kt_finding *finding = &job->straggler;
    int64_t usual_compute_ns = KT_TYPICAL(job, whole.compute_ns);
    double share_lived = kt_ratio(rank->whole.span_ns, KT_TYPICAL(job, whole.span_ns));
    if (!rank->trust.is_complete && share_lived < 1)
        usual_compute_ns = kt_round((double)usual_compute_ns * share_lived);
    job->is_late_on_host = rank->whole.compute_ns - usual_compute_ns < rank->delay_ns / 2;
    finding->recoverable_ns = KT_MIN(inquiry->saving_ns, span_for(inquiry, rank));
    finding->share = kt_ratio(finding->recoverable_ns, span_for(inquiry, rank));
    finding->responsible = kt_job_say(job, "rank %d", rank->number);
    const char *cause = job->is_late_on_host ? "its GPU's work does not explain that, so look at its host"
                                             : kt_job_say(job, "its GPU computes for %s against their %s",
                                                          kt_format_time(rank->whole.compute_ns).text,
                                                          kt_format_time(usual_compute_ns).text);
    finding->summary = kt_job_say(job, "Rank %d%s%s %s; %s.%s", rank->number, *rank->host ? " on " : "", rank->host,
                                  observation(inquiry, rank), cause,
                                  all->count > 1 ? kt_job_say(job, " The late ranks are %s.", all->text) : "");
    finding->advice = job->is_late_on_host
                          ? "Look for what only this rank's host does or lacks: logging, checkpoints, slow input, "
                            "or cores that it shares with other processes."
                          : "Give the ranks equal shares of the work. If they have them, check this GPU for "
                            "throttling and other users, and run the rank on another to see if the delay follows.";
    job->late_count = all->count;
    if (2 * (size_t)all->count > job->rows.count && inquiry->method != BY_TOTALS) {
        finding->summary = kt_job_say(job, "%s They take turns, and together cost %s.", finding->summary,
                                      kt_format_time(finding->recoverable_ns).text);
        finding->advice = job->is_late_on_host
                              ? "Each step waits for whichever host pauses in it. Make all pause in the same step, as "
                                "by collecting garbage and logging at fixed steps, and prefetch more input."
                              : "Each step waits for whichever rank has the most work in it. Give the ranks batches of "
                                "equal cost, as by grouping inputs of one length.";
    }
    cite(finding, "rank", KT_UNIT_COUNT, rank->number);
    cite_text(finding, "host", rank->host);
    cite_text(finding, "late_ranks", all->count > 1 ? kt_job_text(job, all->text) : NULL);
    cite_text(finding, "cause", job->is_late_on_host ? "host" : "gpu");
    cite_text(finding, "method", methods[inquiry->method]);
    if (inquiry->method != BY_TOTALS) {
        cite(finding, "meetings", KT_UNIT_COUNT, inquiry->collective_count);
        cite(finding, "late_meetings", KT_UNIT_COUNT, inquiry->records[rank - job->ranks.items].late_count);
    }
    cite(finding, "compute_ns", KT_UNIT_NS, rank->whole.compute_ns);
    cite(finding, "median_compute_ns", KT_UNIT_NS, usual_compute_ns);
}

/* With most ranks unseen, the slowest is probably among them, and no saving can be predicted. */
static void admit_missing_ranks(kt_job *job)
{
    kt_finding *finding = &job->straggler;
    int64_t missing = job->world_size - (int64_t)job->rows.count;
    const char *seen = kt_job_say(job, "Only %zu of %" PRId64 " ranks are here", job->rows.count, job->world_size);
    if (finding->summary) {
        finding->summary = kt_job_say(job, "%s %s, and a missing one may be later still.", finding->summary, seen);
    } else {
        finding->summary = kt_job_say(
            job, "%s, so whether the job waits for one cannot be known: none of these stands out, but %s may.", seen,
            missing == 1 ? "the missing one" : kt_job_say(job, "any of the other %" PRId64, missing));
        finding->advice = "Record every rank, and report on all their traces together.";
    }
    if (2 * missing > job->world_size) {
        finding->recoverable_ns = KT_ABSENT;
        finding->share = NAN;
    }
}

void kt_find_straggler(kt_job *job)
{
    const kt_rank *reference = kt_reference_rank(job);
    inquiry inquiry = {
        .job = job,
        .reference = reference,
        .method = reference && reference->has_collectives ? BY_COLLECTIVES : BY_PAUSES,
        .span_ns = KT_TYPICAL(job, steady.span_ns),
        .records = kt_job_keep(job, job->ranks.count, sizeof *inquiry.records),
        .arrivals = kt_job_keep(job, job->ranks.count, sizeof *inquiry.arrivals),
        .departures = kt_job_keep(job, job->ranks.count, sizeof *inquiry.departures),
    };
    bool has_found = reference && (judge_groups(&inquiry) || judge_collectives(&inquiry));
    if (!has_found && (inquiry.method == BY_PAUSES || inquiry.collective_count < KT_FEWEST_COLLECTIVES))
        judge_totals(&inquiry);

    const kt_rank *worst = NULL;
    kt_rank_list all = {0};
    KT_EACH(rank, &job->ranks) {
        if (rank->delay_ns == KT_ABSENT)
            continue;
        kt_list_ranks(&all, rank->number, rank->number);
        worst = worst && worst->delay_ns >= rank->delay_ns ? worst : rank;
    }
    if (!worst && !job->missing)
        return;
    job->straggler = (kt_finding){
        .id = "straggler",
        .device = KT_NONE,
        .recoverable_ns = KT_ABSENT,
        .share = NAN,
        .example = {KT_ABSENT, KT_ABSENT},
        .evidence.items = kt_job_keep(job, MOST_EVIDENCE, sizeof(kt_evidence)),
    };
    if (worst)
        name_straggler(&inquiry, worst, &all);
    if (job->missing)
        admit_missing_ranks(job);
    cite(&job->straggler, "ranks_seen", KT_UNIT_COUNT, (int64_t)job->rows.count);
    cite(&job->straggler, "world_size", KT_UNIT_COUNT, job->world_size);
}
