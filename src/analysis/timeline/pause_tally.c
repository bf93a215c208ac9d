#include "analysis/model/phases.h"
#include "analysis/timeline/pauses.h"

#include <math.h>

#define SHORTEST_LONE_REST_NS (100 * KT_MILLISECOND)
#define FAR_LONGER 5  /* than a step */
#define IRREGULAR 0.7 /* the spread of lengths from p10 to p90, over their median */

static double shortest_long_ns(const kt_timeline *timeline, int64_t step_ns)
{
    const char *series = timeline->frames.series;
    return fmax(FAR_LONGER * (double)step_ns, series && !strcmp(series, "present") ? KT_SECOND : KT_SHORTEST_STALL_NS);
}

double kt_shortest_rest_ns(const kt_timeline *timeline, kt_rests rests, int64_t step_ns)
{
    if (rests == KT_RESTS_NONE)
        return INFINITY;
    double long_ns = shortest_long_ns(timeline, step_ns);
    return rests == KT_RESTS_LONE ? fmax(2 * long_ns, SHORTEST_LONE_REST_NS) : long_ns / FAR_LONGER;
}

static void keep_longest(kt_longest_pause *longest, kt_longest_pause other)
{
    int64_t second_ns =
        KT_MAX(KT_MAX(longest->second_ns, other.second_ns), KT_MIN(kt_length(longest->range), kt_length(other.range)));
    *longest = kt_length(other.range) > kt_length(longest->range) ? other : *longest;
    longest->second_ns = second_ns;
}

kt_pause_tally kt_tally_pauses(const kt_timeline *timeline, const kt_pauses *pauses, const kt_ranges *parts,
                               int64_t step_ns)
{
    const kt_trace *trace = timeline->trace;
    kt_pause_tally tally = {.step_count = timeline->frames.count};
    kt_durations lengths = {.allocator = &timeline->workspace->allocator};
    double long_ns = shortest_long_ns(timeline, step_ns);
    KT_EACH(pause, pauses) {
        kt_range range = pause->stall.range;
        bool is_own = !kt_is_shard(trace) || (range.end_ns >= trace->own_from_ns && range.end_ns < trace->own_to_ns);
        if (!is_own || !kt_ranges_touch(parts, range))
            continue;
        if (kt_is_rest(pause, long_ns))
            kt_append(&lengths, kt_length(range));
        for (kt_rests rests = 0; rests < KT_RESTS_COUNT; rests++) {
            if (kt_is_rest(pause, kt_shortest_rest_ns(timeline, rests, step_ns)))
                kt_accumulate(&tally.rests_ns[rests], kt_length(range));
            else
                keep_longest(&tally.longest[rests], (kt_longest_pause){range, .step_ns = timeline->usual_frame_ns});
        }
    }
    if (lengths.count) {
        tally.long_ones = kt_sketch_of(timeline->workspace, lengths.items, lengths.count, true);
        tally.is_training = kt_is_training(timeline->model);
    }
    kt_array_free(&lengths);
    return tally;
}

void kt_merge_pause_tally(kt_workspace *workspace, kt_pause_tally *whole, const kt_pause_tally *part)
{
    kt_merge_sketch(workspace, &whole->long_ones, &part->long_ones);
    whole->step_count += part->step_count;
    whole->is_training |= part->is_training;
    for (kt_rests rests = 0; rests < KT_RESTS_COUNT; rests++) {
        kt_accumulate(&whole->rests_ns[rests], part->rests_ns[rests]);
        keep_longest(&whole->longest[rests], part->longest[rests]);
    }
}

/* Pauses of one length are the program's own work; a server's are as irregular as its clients. A training
 * loop has no clients, so what it waits for is its input or its checkpoints. */
static kt_rests choose_rests(const kt_pause_tally *tally)
{
    const kt_sketch *lengths = &tally->long_ones;
    if (!lengths->distribution.count || (tally->step_count && tally->is_training))
        return KT_RESTS_NONE;
    if (lengths->distribution.count <= 2)
        return tally->rests_ns[KT_RESTS_LONE] ? KT_RESTS_LONE : KT_RESTS_NONE;
    int64_t spread_ns = kt_sketch_percentile(lengths, 90) - kt_sketch_percentile(lengths, 10);
    return kt_ratio(spread_ns, kt_sketch_percentile(lengths, 50)) < IRREGULAR ? KT_RESTS_NONE : KT_RESTS_IRREGULAR;
}

/* A pause is a one-off if steps go round many times, and it dwarfs both them and every other pause. */
kt_pause_ruling kt_rule_on_pauses(const kt_pause_tally *tally)
{
    kt_pause_ruling ruling = {.rests = choose_rests(tally)};
    const kt_longest_pause *longest = &tally->longest[ruling.rests];
    int64_t length_ns = kt_length(longest->range);
    if (tally->step_count >= FAR_LONGER && length_ns >= KT_SHORTEST_STALL_NS &&
        length_ns / FAR_LONGER >= KT_MAX(longest->second_ns, longest->step_ns))
        ruling.one_off = longest->range;
    return ruling;
}

bool kt_has_rare_pause(const kt_pause_policy *policy, uint32_t device, const kt_pause_tally *tally)
{
    if (policy->rulings || policy->resting_devices & kt_only_device(device))
        return false;
    kt_pause_ruling own = kt_rule_on_pauses(tally);
    return own.rests != KT_RESTS_IRREGULAR && kt_leaves_pauses_out(own);
}

kt_pause_ruling kt_follow_policy(const kt_pause_policy *policy, uint32_t device, const kt_pause_tally *tally)
{
    if (!policy)
        return (kt_pause_ruling){0};
    if (policy->rulings)
        return policy->rulings[device];
    if (policy->trusts_rare_pauses && kt_has_rare_pause(policy, device, tally))
        return kt_rule_on_pauses(tally);
    return (kt_pause_ruling){.rests =
                                 policy->resting_devices & kt_only_device(device) ? KT_RESTS_IRREGULAR : KT_RESTS_NONE};
}
