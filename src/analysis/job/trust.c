/* The job's trust: the ranks' counts added up, and each of their notes once, with the ranks that it is about. */
#include "analysis/trust.h"
#include "analysis/job/passes.h"

#include <inttypes.h>
#include <math.h>

#define MOST_NOTES 48

typedef struct remark {
    const char *text;
    kt_rank_list ranks;
} remark;

static void add_trust(kt_trust *total, const kt_trust *part)
{
    total->is_complete &= part->is_complete;
    kt_add_count(&total->valid, part->valid);
    kt_add_count(&total->dropped, part->dropped);
    kt_add_count(&total->invalid, part->invalid);
    kt_add_count(&total->unsupported, part->unsupported);
    kt_add_count(&total->unlinked, part->unlinked);
    total->clock_error_ns = KT_MAX(total->clock_error_ns, part->clock_error_ns);
    total->recorded_share = isnan(total->recorded_share) ? NAN : KT_MIN(total->recorded_share, part->recorded_share);
    total->windows = KT_MAX(total->windows, part->windows);
    total->recorder = total->recorder ? total->recorder : part->recorder;
}

static const char *name_ranks(kt_job *job, const kt_rank_list *ranks)
{
    return kt_job_say(job, "Rank%s %s", ranks->count == 1 ? "" : "s", ranks->text);
}

static void note_ranks(kt_job *job)
{
    kt_rank_list incomplete = {0};
    kt_rank_list unselected = {0};
    KT_EACH(rank, &job->ranks) {
        if (rank->number >= 0 && !rank->trust.is_complete)
            kt_list_ranks(&incomplete, rank->number, rank->number);
        if (rank->number >= 0 && rank->refusal)
            kt_list_ranks(&unselected, rank->number, rank->number);
    }
    int64_t missing = job->world_size - (int64_t)job->rows.count;
    if (missing)
        kt_append(&job->notes, kt_job_say(job, "Rank%s %s of %" PRId64 " %s missing.", missing == 1 ? "" : "s",
                                          job->missing, job->world_size, missing == 1 ? "is" : "are"));
    if (incomplete.count)
        kt_append(&job->notes, kt_job_say(job, "%s died or lost events; what there is of %s is reported.",
                                          name_ranks(job, &incomplete), incomplete.count == 1 ? "it" : "them"));
    if (unselected.count)
        kt_append(&job->notes, kt_job_say(job, "%s: nothing is in the chosen part.", name_ranks(job, &unselected)));
}

static void note_clocks(kt_job *job, kt_trust *trust)
{
    if (job->alignment == KT_ALIGNED_BY_COLLECTIVES) {
        trust->clock_error_ns = KT_MAX(trust->clock_error_ns, job->clock_error_ns);
        kt_append(&job->notes, kt_job_say(job, "The hosts' clocks are aligned by their collectives, to within %s.",
                                          kt_format_time(job->clock_error_ns).text));
    } else if (job->alignment == KT_ALIGNED_BY_WALL_CLOCK) {
        trust->clock_error_ns = KT_ABSENT;
        kt_append(&job->notes,
                  "Some hosts are aligned by wall clock alone, as no collectives match (sends and receives "
                  "do not count). The error is that of their time service, which no trace shows.");
    }
}

static void gather_remarks(kt_job *job)
{
    KT_ARRAY(remark) remarks = {.allocator = &job->workspace.allocator};
    kt_map numbers = {.allocator = &job->workspace.allocator};
    KT_EACH(rank, &job->ranks) {
        KT_EACH(note, &rank->trust.notes) {
            uint32_t number = kt_number_of(&numbers, (uintptr_t)*note);
            if (number == remarks.count)
                kt_append(&remarks, (remark){.text = *note});
            kt_rank_list *ranks = &remarks.items[number].ranks;
            if (rank->number >= 0 && !(ranks->count && ranks->last == rank->number))
                kt_list_ranks(ranks, rank->number, rank->number);
        }
    }
    KT_EACH(remark, &remarks) {
        bool is_general = !remark->ranks.count || remark->ranks.count == (int64_t)job->rows.count;
        kt_append(&job->notes,
                  is_general ? remark->text : kt_job_say(job, "%s: %s", name_ranks(job, &remark->ranks), remark->text));
    }
}

void kt_merge_trust(kt_job *job, kt_trust *trust)
{
    *trust = (kt_trust){
        .is_complete = !job->missing && !job->has_lost_input, .clock_error_ns = KT_ABSENT, .recorded_share = 1};
    KT_EACH(rank, &job->ranks)
        add_trust(trust, &rank->trust);
    note_ranks(job);
    note_clocks(job, trust);
    gather_remarks(job);
    if (job->notes.count > MOST_NOTES) {
        job->notes.items[MOST_NOTES - 1] =
            kt_job_say(job, "%zu more notes are left out.", job->notes.count - MOST_NOTES + 1);
        job->notes.count = MOST_NOTES;
    }
    trust->notes.items = job->notes.items;
    trust->notes.count = job->notes.count;
}
