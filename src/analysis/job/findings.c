/* The job's findings: the straggler, and one of each kind that its ranks have. */
#include "analysis/findings/rule.h"
#include "analysis/job/passes.h"

typedef struct choice {
    const kt_rank *rank, *last_counted;
    kt_finding finding;
    KT_ARRAY(int64_t) ranks; /* the numbers of those that have it */
} choice;

typedef KT_ARRAY(choice) choices;

static bool is_spikes(const kt_finding *finding)
{
    return strcmp(finding->id, "spikes") == 0;
}

/* 0 if the rank has no such finding, or that has no such evidence. */
static int64_t evidence_of_spikes(const kt_rank *rank, const char *key)
{
    KT_EACH(finding, &rank->findings)
        KT_EACH(evidence, &finding->evidence)
            if (is_spikes(finding) && strcmp(evidence->key, key) == 0)
                return evidence->integer;
    return 0;
}

/* One rank's slow step is slow on every rank that meets it in a collective, where it is only a symptom. */
static void find_awaited_rank(kt_job *job)
{
    const kt_rank *slowest = NULL;
    int64_t most_ns = 0;
    KT_EACH(rank, &job->ranks) {
        int64_t excess_ns = evidence_of_spikes(rank, "excess_ns");
        if (excess_ns > most_ns && !evidence_of_spikes(rank, "waited_ns")) {
            slowest = rank;
            most_ns = excess_ns;
        }
    }
    KT_EACH(rank, &job->ranks) {
        int64_t waited_ns = evidence_of_spikes(rank, "waited_ns");
        if (waited_ns > 0 && most_ns > waited_ns / 2) {
            rank->held_up_ns = waited_ns;
            job->awaited = slowest;
        }
    }
}

/* The detailed rank's is preferred, since the timeline can show it, and then the largest. */
static bool is_better(const kt_job *job, const kt_rank *rank, const kt_finding *finding, const choice *known)
{
    if (job->awaited && is_spikes(finding))
        return rank == job->awaited;
    return known->rank != job->detailed && finding->recoverable_ns > known->finding.recoverable_ns;
}

static void consider(const kt_job *job, choices *chosen, const kt_rank *rank, const kt_finding *finding)
{
    if (rank->held_up_ns && is_spikes(finding))
        return;
    KT_EACH(known, chosen) {
        if (strcmp(known->finding.id, finding->id) != 0)
            continue;
        if (known->last_counted != rank)
            kt_append(&known->ranks, rank->number);
        known->last_counted = rank;
        if (is_better(job, rank, finding, known)) {
            known->rank = rank;
            known->finding = *finding;
        }
        return;
    }
    kt_append(chosen, (choice){rank, rank, *finding, .ranks.allocator = chosen->allocator});
    kt_append(&kt_array_last(chosen)->ranks, rank->number);
}

/* Ranks wait for a straggler in collectives or, with MPI, in what looks like their own code. */
static int64_t shared_with_straggler_ns(const kt_job *job, const choice *choice)
{
    bool is_late = choice->rank->delay_ns != KT_ABSENT;
    int64_t saving_ns = job->straggler.recoverable_ns;
    if (saving_ns <= 0 || choice->finding.recoverable_ns <= 0)
        return 0;
    if (job->takes_turns)
        return strcmp(choice->finding.id, "exposed_communication") == 0 ? choice->rank->waited_ns : 0;
    if (strcmp(choice->finding.id, "exposed_communication") == 0)
        return !is_late ? saving_ns : job->late_count > 1 ? saving_ns - choice->rank->delay_ns : 0;
    if (strcmp(choice->finding.id, "host_bound") == 0)
        return (is_late ? job->is_late_on_host : !choice->rank->has_collectives) ? saving_ns : 0;
    return 0;
}

/* False if nothing worth listing is left. */
static bool yield_to_late_ranks(kt_job *job, choice *choice)
{
    kt_finding *finding = &choice->finding;
    int64_t straggler_ns = shared_with_straggler_ns(job, choice);
    int64_t held_up_ns = strcmp(finding->id, "exposed_communication") == 0 ? choice->rank->held_up_ns : 0;
    int64_t shared_ns = KT_MAX(straggler_ns, held_up_ns);
    if (!shared_ns || finding->recoverable_ns <= 0)
        return true;
    int64_t left_ns = finding->recoverable_ns - shared_ns;
    finding->share *= kt_ratio(left_ns, finding->recoverable_ns);
    finding->recoverable_ns = left_ns;
    finding->severity = kt_severity_of(finding->share);
    finding->summary = kt_job_say(job, "%s %s accounts for %s of that.", finding->summary,
                                  straggler_ns > 0 ? "The straggler" : "A late rank", kt_format_time(shared_ns).text);
    return left_ns > 0 && finding->share >= KT_WORTH_LISTING;
}

static int ascending(const void *a, const void *b)
{
    return KT_DESCENDING(*(const int64_t *)b, *(const int64_t *)a);
}

/* "0 to 5, 7". A longer list than anyone would read ends in a count. */
static const char *tell_ranks(kt_job *job, choice *choice)
{
    enum {
        MOST_RUNS = 8
    };
    KT_SORT(&choice->ranks, ascending);
    const int64_t *numbers = choice->ranks.items;
    const char *text = "";
    for (size_t first = 0, runs = 0, last; first < choice->ranks.count; first = last + 1) {
        if (runs++ == MOST_RUNS)
            return kt_job_say(job, "%s and %zu more", text, choice->ranks.count - first);
        for (last = first; last + 1 < choice->ranks.count && numbers[last + 1] == numbers[last] + 1;)
            last++;
        last = last == first + 1 ? first : last;
        text = kt_job_say(job, "%s%s%d", text, first ? ", " : "", (int)numbers[first]);
        if (last > first)
            text = kt_job_say(job, "%s to %d", text, (int)numbers[last]);
    }
    return text;
}

static void cite_ranks(kt_job *job, choice *choice)
{
    kt_finding *finding = &choice->finding;
    kt_evidence *all = kt_job_keep(job, finding->evidence.count + 2, sizeof *all);
    size_t count = 0;
    KT_EACH(evidence, &finding->evidence)
        all[count++] = *evidence;
    if (choice->rank->number >= 0)
        all[count++] = (kt_evidence){"rank", KT_UNIT_COUNT, .integer = choice->rank->number};
    all[count++] = (kt_evidence){"ranks_affected", KT_UNIT_COUNT, .integer = (int64_t)choice->ranks.count};
    finding->evidence.items = all;
    finding->evidence.count = count;
    const char *ranks = choice->ranks.count > 1 ? tell_ranks(job, choice) : NULL;
    if (ranks && choice->ranks.items[0] >= 0)
        finding->summary = kt_job_say(job, "%s Ranks %s have this.", finding->summary, ranks);
}

/* A rank that is late on its host has a finding of its own that says where its host code runs. */
static void place_straggler(kt_job *job)
{
    KT_EACH(rank, &job->ranks) {
        KT_EACH(finding, &rank->findings) {
            if (rank->delay_ns == KT_ABSENT || strcmp(finding->id, "host_bound") != 0 ||
                !(finding->source.file || finding->responsible) ||
                finding->recoverable_ns < job->straggler.recoverable_ns / 2)
                continue;
            job->straggler.source = finding->source;
            job->straggler.stack = finding->stack;
            kt_buffer line = {.allocator = &job->workspace.allocator};
            if (finding->source.file)
                kt_put_line(&line, &finding->source, 0);
            job->straggler.summary =
                kt_job_say(job, "%s Its host keeps the GPU waiting longest %s %s.", job->straggler.summary,
                           line.size ? "at" : "in", line.size ? kt_buffer_text(&line) : finding->responsible);
            return;
        }
    }
}

void kt_merge_findings(kt_job *job, kt_analysis *analysis)
{
    choices chosen = {.allocator = &job->workspace.allocator};
    find_awaited_rank(job);
    KT_EACH(finding, &analysis->findings)
        consider(job, &chosen, job->detailed, finding);
    KT_EACH(rank, &job->ranks)
        for (size_t i = 0; rank != job->detailed && i < rank->findings.count; i++)
            consider(job, &chosen, rank, &rank->findings.items[i]);

    kt_finding *merged = kt_job_keep(job, chosen.count + 1, sizeof *merged);
    size_t count = 0;
    KT_EACH(choice, &chosen) {
        if (!yield_to_late_ranks(job, choice))
            continue;
        if (job->awaited && is_spikes(&choice->finding))
            choice->finding.summary =
                kt_job_say(job, "%s Other ranks wait for rank %d then.", choice->finding.summary, choice->rank->number);
        cite_ranks(job, choice);
        merged[count++] = choice->finding;
    }
    if (job->straggler.id) {
        if (job->detailed->delay_ns != KT_ABSENT && job->detailed->devices.count)
            job->straggler.device = job->detailed->devices.items[0].summary.device;
        if (job->is_late_on_host)
            place_straggler(job);
        job->straggler.severity = kt_severity_of(job->straggler.share);
        merged[count++] = job->straggler;
    }
    /* The detailed rank's plan takes the waits for other ranks as given, which they are not once one is late. */
    if (job->straggler.recoverable_ns > 0) {
        analysis->plan.items = kt_job_keep(job, 1, sizeof(kt_plan_row));
        analysis->plan.items[0] = (kt_plan_row){job->straggler.id, job->straggler.recoverable_ns, job->straggler.share};
        analysis->plan.count = 1;
    }
    qsort(merged, count, sizeof *merged, kt_by_importance);
    analysis->findings.items = merged;
    analysis->findings.count = count;
}
