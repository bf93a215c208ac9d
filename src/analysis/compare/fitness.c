#include "analysis/compare/fitness.h"

#include <inttypes.h>
#include <string.h>

/* Start-up launches a little more or less from run to run. */
static bool are_about_equal(size_t a, size_t b)
{
    return KT_MAX(a, b) - KT_MIN(a, b) <= KT_MIN(a, b) / 20;
}

kt_step_match kt_match_steps(const kt_runs sides[KT_SIDE_COUNT])
{
    const kt_run *first = NULL;
    kt_step_match match = {.are_everywhere = true, .are_equally_many = true};
    for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
        KT_EACH(run, &sides[side]) {
            if (!run->noun)
                return (kt_step_match){0};
            first = first ? first : run;
            match.are_equally_many &= run->steps.count == first->steps.count;
            bool is_alike = run->steps.count == first->steps.count &&
                            run->steps.operations == first->steps.operations &&
                            are_about_equal(run->operation_count, first->operation_count);
            if (!is_alike && (run->steps.is_guess || first->steps.is_guess))
                match.odd_run = run;
        }
    }
    return match;
}

/* A side is whole jobs, or a folder of one job's ranks, or one rank taken by itself. */
typedef struct job_size {
    int64_t present, expected;
} job_size;

static bool is_first_of_its_rank(const kt_runs *runs, const kt_run *run)
{
    const kt_run *first = runs->items;
    while (first->ranks.count != 1 || first->ranks.lowest != run->ranks.lowest)
        first++;
    return first == run;
}

static job_size size_of_job(const kt_runs *runs)
{
    job_size merged = {INT64_MAX, 0};
    job_size apart = {0, 0};
    KT_EACH(run, runs) {
        if (run->ranks.count > 1)
            merged =
                (job_size){KT_MIN(merged.present, run->ranks.count), KT_MAX(merged.expected, run->ranks.world_size)};
        else if (run->ranks.count)
            apart = (job_size){apart.present + is_first_of_its_rank(runs, run),
                               KT_MAX(apart.expected, run->ranks.world_size)};
    }
    if (merged.expected)
        return (job_size){apart.present ? 1 : merged.present, merged.expected};
    return apart.present > 1 ? apart : (job_size){1, 1};
}

static const char *or_none(const char *names)
{
    return *names ? names : "none";
}

kt_status kt_describe_devices(const kt_runs sides[KT_SIDE_COUNT], kt_arena *arena, const char **difference)
{
    const char *first = sides[KT_BASE].items[0].devices;
    const char *other = NULL;
    for (size_t side = 0; side < KT_SIDE_COUNT; side++)
        KT_EACH(run, &sides[side])
            other = first && run->devices && strcmp(first, run->devices) != 0 ? run->devices : other;
    int64_t base = size_of_job(&sides[KT_BASE]).expected;
    int64_t newer = size_of_job(&sides[KT_NEWER]).expected;
    *difference = NULL;
    if (other)
        *difference = kt_arena_format(arena, "The devices differ: %s, and %s.", or_none(first), or_none(other));
    else if (base != newer)
        *difference = kt_arena_format(arena, "The devices differ: the sides have %" PRId64 " and %" PRId64 " ranks.",
                                      base, newer);
    return *difference || (!other && base == newer) ? KT_OK : kt_fail_memory();
}

static bool is_incomplete(const kt_runs *runs)
{
    KT_EACH(run, runs)
        if (run->is_incomplete)
            return true;
    job_size size = size_of_job(runs);
    return size.present < size.expected;
}

kt_status kt_find_unfitness(const kt_runs sides[KT_SIDE_COUNT], const kt_comparison_options *options, kt_arena *arena,
                            const char **reason)
{
    *reason = is_incomplete(&sides[KT_BASE])    ? "The base is incomplete: `kerntime report` says what it lacks."
              : is_incomplete(&sides[KT_NEWER]) ? "The new side is incomplete: `kerntime report` says what it lacks."
              : options->lost_run_count         ? "A run in a folder cannot be read: record it again, or remove it."
                                                : NULL;
    if (*reason || options->allows_different_devices)
        return KT_OK;
    KT_TRY(kt_describe_devices(sides, arena, reason));
    if (!*reason)
        return KT_OK;
    *reason = kt_arena_format(arena, "%s If that is meant, add --allow-different-devices.", *reason);
    return *reason ? KT_OK : kt_fail_memory();
}
