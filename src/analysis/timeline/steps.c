/* Which steps to use: those that the user names, those that are marked, or else a guess that is unlikely to be wrong.
 */
#include "analysis/timeline/steps.h"

static kt_steps guess_from(const kt_launches *all, int64_t from_ns, int64_t *prelude_end_ns)
{
    kt_launches later = *all;
    size_t earlier = kt_launches_before(all, from_ns);
    later.items += earlier;
    later.count -= earlier;
    kt_steps steps = kt_steps_by_scope(all, from_ns, true);
    if (!steps.records.count)
        steps = kt_steps_by_pattern(&later, prelude_end_ns);
    return steps.records.count ? steps : kt_steps_by_scope(all, from_ns, false);
}

/* A compiler that times its candidates makes a pattern too, before the program's own loop has begun. Returns when
 * the last compilation ended, if the steps may be such trials and a fair part of the work follows. */
static int64_t end_of_tuning(const kt_timeline *timeline, const kt_steps *steps)
{
    const kt_events *gpu = &timeline->trace->gpu;
    const kt_ranges *compiling = &timeline->model->compiling;
    int64_t compiled_ns = compiling->count ? kt_array_last(compiling)->end_ns : INT64_MAX;
    if (gpu->items[gpu->count - gpu->count / 10 - 1].start_ns < compiled_ns)
        return KT_ABSENT;
    size_t count = steps->records.count;
    return !count || steps->records.items[count / 2].range.start_ns < compiled_ns ? compiled_ns : KT_ABSENT;
}

/* A program's own loop compiles in its first steps, and a tuner all the way through. */
static bool keeps_compiling(const kt_timeline *timeline, const kt_steps *steps)
{
    size_t count = 0;
    for (size_t i = 2; i < steps->records.count; i++)
        count += kt_ranges_touch(&timeline->model->compiling, steps->records.items[i].range);
    return count >= KT_FEWEST_STEPS;
}

static kt_steps guess(const kt_launches *launches)
{
    const kt_timeline *timeline = launches->timeline;
    int64_t prelude_end_ns = KT_ABSENT;
    kt_steps steps = guess_from(launches, -KT_TIME_LIMIT_NS, &prelude_end_ns);
    if (steps.records.count && !steps.series.is_guess)
        return steps;
    int64_t from_ns = KT_MAX(steps.records.count ? KT_ABSENT : prelude_end_ns, end_of_tuning(timeline, &steps));
    if (from_ns == KT_ABSENT)
        return steps;

    kt_steps later = guess_from(launches, from_ns, &prelude_end_ns);
    int64_t end_ns = steps.records.count ? kt_array_last(&steps.records)->range.end_ns : KT_ABSENT;
    if (later.records.count >= KT_FEWEST_STEPS && end_ns <= later.records.items[0].range.end_ns)
        return later;
    size_t left = launches->count - kt_launches_before(launches, end_ns);
    return left > launches->count / 20 && keeps_compiling(timeline, &steps) ? kt_no_steps(timeline) : steps;
}

static kt_steps follow(const kt_timeline *timeline, const kt_step_series *series)
{
    if (series->source == KT_STEPS_BY_MARKS)
        return kt_follow_marks(timeline, series);
    if (series->source == KT_STEPS_BY_SCOPE)
        return kt_follow_scope(timeline, series);
    if (series->source == KT_STEPS_NONE || series->source == KT_STEPS_BY_NAME || !timeline->devices.count ||
        timeline->has_links != (series->lane != KT_NONE))
        return kt_no_steps(timeline);
    kt_launches launches = kt_read_launches(timeline, series->lane);
    kt_steps steps = kt_follow_pattern(&launches, series);
    kt_free(&timeline->workspace->allocator, launches.items);
    return steps;
}

kt_steps kt_find_steps(const kt_timeline *timeline)
{
    const kt_analysis_options *options = &timeline->options;
    kt_steps steps = options->step_series ? follow(timeline, options->step_series) : kt_no_steps(timeline);
    if (!steps.records.count)
        steps = kt_steps_by_marks(timeline, options->step);
    if (!steps.records.count && options->step)
        return kt_steps_by_name(timeline, options->step);
    if (steps.records.count || options->step_series || !timeline->devices.count)
        return steps;
    kt_launches launches = kt_read_launches(timeline, KT_NONE);
    steps = guess(&launches);
    kt_free(&timeline->workspace->allocator, launches.items);
    return steps;
}
