/* Ranks in several communicators. A delay in one group reaches the others through ranks that only waited for it, and
 * those come late too. But over all its collectives, the rank that causes it is the one that does not wait. */
#include "analysis/job/passes.h"
#include "analysis/model/names.h"

typedef struct group {
    int64_t shortest_ns;
    size_t rank_count;
} group;

typedef struct groups {
    KT_ARRAY(group) all;
    kt_map numbers;
} groups;

static group *group_of(groups *groups, const kt_collective *collective)
{
    uint32_t number = kt_number_of(&groups->numbers, collective->communicator);
    if (number == groups->all.count)
        kt_append(&groups->all, (group){.shortest_ns = INT64_MAX});
    return &groups->all.items[number];
}

/* Returns whether the ranks ran it in several groups. */
static bool add_collective(const kt_job *job, const kt_rank *reference, const kt_collective *wanted, groups *groups,
                           kt_waiting *waiting)
{
    groups->all.count = 0;
    kt_map_clear(&groups->numbers);
    size_t pair_count = 0;
    KT_EACH(rank, &job->ranks) {
        const kt_collective *own = kt_match_collective(reference, wanted, rank);
        if (!own)
            continue;
        group *group = group_of(groups, own);
        group->shortest_ns = KT_MIN(group->shortest_ns, kt_length(own->presence));
        pair_count += ++group->rank_count == 2;
    }
    for (size_t i = 0; i < job->ranks.count; i++) {
        const kt_collective *own = kt_match_collective(reference, wanted, &job->ranks.items[i]);
        const group *group = own ? group_of(groups, own) : NULL;
        if (!group || group->rank_count < 2)
            continue;
        int64_t wait_ns = kt_length(own->presence) - group->shortest_ns;
        kt_accumulate(&waiting[i].total_ns, wait_ns);
        kt_accumulate(&waiting[i].presence_ns, kt_length(own->presence));
        waiting[i].second_ns = KT_MAX(waiting[i].second_ns, KT_MIN(waiting[i].longest_ns, wait_ns));
        waiting[i].longest_ns = KT_MAX(waiting[i].longest_ns, wait_ns);
        waiting[i].count++;
        waiting[i].last_count += !wait_ns;
    }
    return pair_count > 1;
}

const kt_waiting *kt_measure_waiting(kt_job *job, const kt_rank *reference, bool *is_divided)
{
    kt_waiting *waiting = kt_job_keep(job, job->ranks.count, sizeof *waiting);
    groups groups = {.all.allocator = &job->workspace.allocator, .numbers.allocator = &job->workspace.allocator};
    KT_EACH(collective, &reference->collectives)
        *is_divided |= add_collective(job, reference, collective, &groups, waiting);
    return waiting;
}

bool kt_is_pipeline(const kt_job *job)
{
    int64_t passing_ns = 0, exposed_ns = 0;
    KT_EACH(rank, &job->ranks) {
        KT_EACH(row, &rank->collective_rows)
            kt_accumulate(&passing_ns, kt_mentions(row->name, "send recv") ? row->gpu_ns : 0);
        kt_accumulate(&exposed_ns, KT_MAX(rank->whole.exposed_communication_ns, 0));
    }
    return passing_ns > exposed_ns / 4;
}
