/* The words and the evidence of the finding about late ranks. */
#include "analysis/job/inquiry.h"

#include <inttypes.h>
#include <math.h>

#define MOST_EVIDENCE 12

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
static int64_t span_for(const kt_inquiry *inquiry, const kt_rank *rank)
{
    return KT_MAX(inquiry->span_ns, rank->steady.span_ns);
}

static const char *observation(const kt_inquiry *inquiry, const kt_rank *rank)
{
    kt_job *job = inquiry->job;
    kt_quantity delay = kt_format_time(rank->delay_ns);
    kt_quantity span = kt_format_time(span_for(inquiry, rank));
    if (inquiry->method == KT_BY_TOTALS)
        return kt_job_say(job, "needs %s more than the others in %s", delay.text, span.text);
    return kt_job_say(job, "keeps the others waiting %s for %s of %s",
                      inquiry->method == KT_BY_COLLECTIVES ? "in collectives" : "between launches", delay.text,
                      span.text);
}

static void name_straggler(const kt_inquiry *inquiry, const kt_rank *rank, const kt_rank_list *all)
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
    cite(finding, "rank", KT_UNIT_COUNT, rank->number);
    cite_text(finding, "host", rank->host);
    cite_text(finding, "late_ranks", all->count > 1 ? kt_job_text(job, all->text) : NULL);
    cite_text(finding, "cause", job->is_late_on_host ? "host" : "gpu");
    cite_text(finding, "method", methods[inquiry->method]);
    if (inquiry->method != KT_BY_TOTALS) {
        cite(finding, "meetings", KT_UNIT_COUNT, inquiry->collective_count);
        cite(finding, "late_meetings", KT_UNIT_COUNT, inquiry->records[rank - job->ranks.items].late_count);
    }
    cite(finding, "compute_ns", KT_UNIT_NS, rank->whole.compute_ns);
    cite(finding, "median_compute_ns", KT_UNIT_NS, usual_compute_ns);
}

static void blame_turns(const kt_inquiry *inquiry)
{
    kt_job *job = inquiry->job;
    kt_finding *finding = &job->straggler;
    finding->recoverable_ns = KT_MIN(inquiry->saving_ns, inquiry->span_ns);
    finding->share = kt_ratio(finding->recoverable_ns, inquiry->span_ns);
    finding->summary = kt_job_say(job, "The ranks take turns to be late, and each waits for the others for %s of %s.",
                                  kt_format_time(finding->recoverable_ns).text, kt_format_time(inquiry->span_ns).text);
    /* A pause of one host leaves its own GPU idle for as long as each of the others waits. */
    bool may_be_hosts = KT_TYPICAL(job, steady.idle_ns) >= finding->recoverable_ns / (int64_t)job->ranks.count / 2;
    finding->advice = kt_job_say(
        job, "Give the ranks batches of equal cost, as by grouping inputs of one length.%s",
        may_be_hosts
            ? " If they have them, a host pauses in each step: prefetch more input, and collect garbage and log "
              "in the same steps on all ranks."
            : "");
    cite_text(finding, "cause", may_be_hosts ? NULL : "gpu");
    cite_text(finding, "method", "collectives");
    cite(finding, "meetings", KT_UNIT_COUNT, inquiry->collective_count);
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

void kt_report_straggler(const kt_inquiry *inquiry)
{
    kt_job *job = inquiry->job;
    const kt_rank *worst = NULL;
    kt_rank_list all = {0};
    KT_EACH(rank, &job->ranks) {
        if (rank->delay_ns == KT_ABSENT)
            continue;
        kt_list_ranks(&all, rank->number, rank->number);
        worst = worst && worst->delay_ns >= rank->delay_ns ? worst : rank;
    }
    if (!worst && !job->takes_turns && !job->missing)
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
        name_straggler(inquiry, worst, &all);
    if (job->takes_turns)
        blame_turns(inquiry);
    if (job->missing)
        admit_missing_ranks(job);
    cite(&job->straggler, "ranks_seen", KT_UNIT_COUNT, (int64_t)job->rows.count);
    cite(&job->straggler, "world_size", KT_UNIT_COUNT, job->world_size);
}
