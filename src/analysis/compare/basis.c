/* Chooses what is compared: steps or whole runs, with their pauses or without. */
#include "analysis/compare/basis.h"

/* Frees the one that is not kept. */
static void prefer_if(bool is_preferred, kt_comparison *other, kt_comparison *comparison)
{
    kt_comparison_free(is_preferred ? comparison : other);
    if (is_preferred)
        *comparison = *other;
}

/* Start-up can drown a change in the time of the whole run. So guessed steps that hold different work, but are equally
 * many, still decide where they show a regression or where the whole runs show nothing. A lone step has no
 * scatter, but its operations have, so there the whole runs can still show a regression. */
static kt_status compare_on_best_basis(const kt_runs *sides, kt_comparison_options options, kt_comparison *comparison)
{
    kt_step_match steps = kt_match_steps(sides);
    kt_basis basis = steps.are_everywhere && !steps.odd_run ? KT_FOR_EACH_FRAME : KT_FOR_THE_RUN;
    KT_TRY(kt_compare_on(basis, steps, sides, options, comparison));
    bool has_lone_step =
        basis == KT_FOR_EACH_FRAME && comparison->frame_counts[KT_BASE] == 1 && comparison->result == KT_GATE_UNCLEAR;
    if (!steps.are_equally_many || comparison->result == KT_GATE_FAILED ||
        (basis == KT_FOR_EACH_FRAME && !has_lone_step))
        return KT_OK;
    kt_comparison other;
    kt_status status = kt_compare_on(has_lone_step ? KT_FOR_THE_RUN : KT_FOR_EACH_FRAME, steps, sides, options, &other);
    bool decides = has_lone_step ? other.result == KT_GATE_FAILED && kt_is_beyond_doubt(&other.gate, options.threshold)
                                 : other.result == KT_GATE_FAILED || comparison->result == KT_GATE_UNCLEAR;
    prefer_if(status == KT_OK && decides, &other, comparison);
    return status;
}

typedef struct paused_runs {
    bool has_any, all_rest;
} paused_runs;

static paused_runs find_pauses(const kt_runs *sides)
{
    paused_runs found = {.all_rest = true};
    for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
        KT_EACH(run, &sides[side]) {
            found.has_any |= run->working.differs;
            found.all_rest &= run->working.differs && run->working.has_rests;
        }
    }
    return found;
}

static void leave_out_pauses(kt_run *run)
{
    if (!run->working.differs)
        return;
    run->metrics[KT_FOR_EACH_FRAME][KT_METRIC_TIME] = run->working.time;
    run->metrics[KT_FOR_EACH_FRAME][KT_METRIC_P99] = run->working.p99;
    memcpy(run->shares[KT_FOR_EACH_FRAME], run->working.shares, sizeof run->working.shares);
}

/* The phases of a run differ by design, so its noise is taken to be that of its steps. */
static void take_steady_state_whole(kt_run *run)
{
    kt_estimate step = run->metrics[KT_FOR_EACH_FRAME][KT_METRIC_TIME];
    run->metrics[KT_FOR_THE_RUN][KT_METRIC_TIME] = kt_estimate_times(step, (double)run->steady_ns / step.value);
    memcpy(run->shares[KT_FOR_THE_RUN], run->working.shares, sizeof run->working.shares);
    run->noun = NULL;
}

/* Compares copies that share their measures with the runs. */
static kt_status compare_changed(const kt_runs *sides, void (*change)(kt_run *), kt_comparison_options options,
                                 kt_comparison *comparison)
{
    kt_runs copies[KT_SIDE_COUNT] = {0};
    kt_status status = KT_OK;
    *comparison = (kt_comparison){0};
    for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
        KT_EACH(run, &sides[side]) {
            if (kt_array_push(&copies[side], *run))
                change(kt_array_last(&copies[side]));
            else
                status = kt_fail_memory();
        }
    }
    if (status == KT_OK)
        status = compare_on_best_basis(copies, options, comparison);
    for (size_t side = 0; side < KT_SIDE_COUNT; side++)
        kt_array_free(&copies[side]);
    return status;
}

static bool has_failed_clearly(const kt_comparison *comparison)
{
    return comparison->result == KT_GATE_FAILED && kt_is_beyond_doubt(&comparison->gate, comparison->options.threshold);
}

/* A server that gets slower rests less, and so takes as long for each request as before. But what look like rests may
 * be the program's own pauses, so a clear regression in those stands. A one-off stall leaves any verdict unclear,
 * which must not hide a regression in all the other steps. */
static kt_status look_past_pauses(const kt_runs *sides, kt_comparison *comparison)
{
    paused_runs pauses = find_pauses(sides);
    if (has_failed_clearly(comparison) || !pauses.has_any ||
        (!pauses.all_rest && comparison->result != KT_GATE_UNCLEAR))
        return KT_OK;
    kt_comparison other;
    kt_status status = compare_changed(sides, leave_out_pauses, comparison->options, &other);
    prefer_if(status == KT_OK && (pauses.all_rest || other.result == KT_GATE_FAILED), &other, comparison);
    return status;
}

/* Such as an evaluation after training, or a second program. */
static kt_status look_beyond_steps(const kt_runs *sides, kt_comparison *comparison)
{
    if (comparison->result == KT_GATE_FAILED || !comparison->noun || comparison->options.gate != KT_METRIC_TIME ||
        comparison->options.filter || !sides[KT_NEWER].items[0].steps.miss_work ||
        !kt_match_steps(sides).are_equally_many)
        return KT_OK;
    kt_comparison other;
    kt_status status = compare_changed(sides, take_steady_state_whole, comparison->options, &other);
    prefer_if(status == KT_OK && has_failed_clearly(&other), &other, comparison);
    return status;
}

kt_status kt_compare(const kt_runs sides[KT_SIDE_COUNT], kt_comparison_options options, kt_comparison *comparison)
{
    KT_TRY(compare_on_best_basis(sides, options, comparison));
    if (comparison->result == KT_GATE_NOTHING)
        return KT_OK;
    KT_TRY(look_past_pauses(sides, comparison));
    return look_beyond_steps(sides, comparison);
}
