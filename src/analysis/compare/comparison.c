#include "analysis/compare/basis.h"

#include "analysis/compare/matching.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RISK 0.05
#define POWER_REACH 0.84 /* standard errors by which a change must clear the bar to do so four times in five */

typedef struct comparer {
    const kt_runs *sides;
    kt_comparison *comparison;
    kt_basis basis;
    kt_step_match steps;
    kt_matches matches;
    kt_estimate *scratch; /* for each run of one side */
    kt_student single;
} comparer;

const char *kt_verdict_name(kt_verdict verdict)
{
    static const char *const names[] = {"unclear", "same", "faster", "slower", "appeared", "vanished"};
    return names[verdict];
}

/* A change counts if it is past the threshold and its interval leaves out zero. */
static kt_change judge_interval(kt_estimate base, kt_estimate newer, double threshold, kt_student *student)
{
    kt_estimate difference = kt_difference(base, newer);
    double reach = difference.error * kt_student_reach(student, difference.freedom);
    double bar = threshold * base.value;
    kt_change change = {base.value, newer.value,       difference.value - reach, difference.value + reach,
                        NAN,        KT_VERDICT_UNCLEAR};
    if (isfinite(reach) && base.value > 0)
        change.detectable = (KT_MAX(bar, reach) + POWER_REACH * difference.error) / base.value;
    if (difference.value > bar && change.low > 0)
        change.verdict = KT_VERDICT_SLOWER;
    else if (difference.value < -bar && change.high < 0)
        change.verdict = KT_VERDICT_FASTER;
    else if (change.low >= -bar && change.high <= bar)
        change.verdict = KT_VERDICT_SAME;
    if (change.low < -base.value) /* nothing takes less than no time */
        change.low = -base.value;
    return change;
}

bool kt_is_beyond_doubt(const kt_change *change, double threshold)
{
    return change->low > threshold * change->base || change->high < -threshold * change->base;
}

/* A profiler's trace often has only a few steps. They cannot show that nothing changed, but they can show a change
 * whose whole interval lies past the threshold. */
static kt_change judge(kt_estimate base, kt_estimate newer, double threshold, kt_student *student)
{
    kt_change change = judge_interval(base, newer, threshold, student);
    if (!isnan(change.low))
        return change;
    kt_change rough = judge_interval(kt_with_rough_error(base), kt_with_rough_error(newer), threshold, student);
    return kt_is_beyond_doubt(&rough, threshold) ? rough : change;
}

static void compare_metrics(comparer *comparer)
{
    kt_comparison *comparison = comparer->comparison;
    for (size_t metric = 0; metric < KT_METRIC_COUNT; metric++) {
        kt_estimate means[KT_SIDE_COUNT];
        for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
            const kt_runs *runs = &comparer->sides[side];
            for (size_t i = 0; i < runs->count; i++)
                comparer->scratch[i] = runs->items[i].metrics[comparer->basis][metric];
            means[side] = kt_mean_of_runs(comparer->scratch, runs->count);
        }
        comparison->metrics[metric] =
            judge(means[KT_BASE], means[KT_NEWER], comparison->options.threshold, &comparer->single);
    }
    for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
        KT_EACH(run, &comparer->sides[side]) {
            double share_ns = run->metrics[comparer->basis][KT_METRIC_TIME].value / (double)comparer->sides[side].count;
            comparison->frame_counts[side] += run->frame_count;
            for (size_t part = 0; part < KT_PART_COUNT; part++)
                comparison->parts[side][part] += run->shares[comparer->basis][part] * share_ns;
        }
    }
}

static bool is_listed(const kt_match *match, const char *filter, bool of_operators)
{
    for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
        const kt_measure *measure = match->measures[side];
        if (measure && !kt_is_call(measure->kind) && (measure->kind == KT_EVENT_OPERATOR) == of_operators &&
            (!filter || kt_glob_matches(filter, measure->name) || kt_glob_matches(filter, measure->short_name)))
            return true;
    }
    return false;
}

static size_t count_listed(const comparer *comparer, bool of_operators)
{
    size_t count = 0;
    KT_EACH(match, &comparer->matches.all)
        count += is_listed(match, comparer->comparison->options.filter, of_operators);
    return count;
}

static int by_time_moved(const void *one, const void *other)
{
    const kt_compared *a = one;
    const kt_compared *b = other;
    double difference = fabs(b->change.newer - b->change.base) - fabs(a->change.newer - a->change.base);
    return difference != 0 ? (difference > 0 ? 1 : -1)
                           : strcmp(kt_compared_measure(a)->name, kt_compared_measure(b)->name);
}

/* The rows of a table share the risk, so that the chance of any one of hundreds being wrong is still one in twenty. */
static kt_student share_risk(size_t count)
{
    return (kt_student){.risk = RISK / (double)KT_MAX(count, 1)};
}

static kt_compared compare_match(const comparer *comparer, const kt_match *match, kt_student *student,
                                 kt_estimate means[KT_SIDE_COUNT])
{
    kt_compared row = {.measures = {match->measures[KT_BASE], match->measures[KT_NEWER]}};
    for (size_t side = 0; side < KT_SIDE_COUNT; side++)
        means[side] = kt_mean_of_runs(match->times[side], comparer->sides[side].count);
    row.change = judge(means[KT_BASE], means[KT_NEWER], comparer->comparison->options.threshold, student);
    if (!row.measures[KT_BASE] || !row.measures[KT_NEWER])
        row.change.verdict = row.measures[KT_BASE] ? KT_VERDICT_VANISHED : KT_VERDICT_APPEARED;
    return row;
}

static bool has_operators(const kt_runs *runs)
{
    KT_EACH(run, runs) {
        bool has_one = false;
        KT_EACH(measure, &run->measures)
            has_one |= measure->kind == KT_EVENT_OPERATOR;
        if (!has_one)
            return false;
    }
    return true;
}

/* Against a run that did not record them, all would seem to have vanished. */
static kt_status compare_operators(const comparer *comparer)
{
    kt_comparison *comparison = comparer->comparison;
    if (!has_operators(&comparer->sides[KT_BASE]) || !has_operators(&comparer->sides[KT_NEWER]))
        return KT_OK;
    kt_student shared = share_risk(count_listed(comparer, true));
    kt_estimate means[KT_SIDE_COUNT];
    KT_EACH(match, &comparer->matches.all)
        if (is_listed(match, comparison->options.filter, true) &&
            !kt_array_push(&comparison->operators, compare_match(comparer, match, &shared, means)))
            return kt_fail_memory();
    if (comparison->operators.count)
        qsort(comparison->operators.items, comparison->operators.count, sizeof(kt_compared), by_time_moved);
    return KT_OK;
}

static kt_status compare_rows(comparer *comparer)
{
    kt_comparison *comparison = comparer->comparison;
    const kt_comparison_options *options = &comparison->options;
    bool of_operators = options->filter && !count_listed(comparer, false);
    bool has_operations = false;
    KT_EACH(match, &comparer->matches.all) {
        const kt_measure *measure = match->measures[KT_BASE];
        has_operations |= measure && kt_is_operation(measure->kind) && is_listed(match, options->filter, of_operators);
    }
    kt_student shared = share_risk(count_listed(comparer, of_operators));
    kt_estimate sums[KT_SIDE_COUNT] = {kt_exact(0), kt_exact(0)};
    KT_EACH(match, &comparer->matches.all) {
        if (!is_listed(match, options->filter, of_operators))
            continue;
        kt_estimate means[KT_SIDE_COUNT];
        kt_compared row = compare_match(comparer, match, &shared, means);
        for (size_t side = 0; side < KT_SIDE_COUNT; side++)
            if (!has_operations || kt_is_operation(kt_compared_measure(&row)->kind))
                sums[side] = kt_estimate_plus(sums[side], means[side]);
        /* A new scenario in a study is more measuring, not more time. */
        if (comparison->is_of_studies && !row.measures[KT_BASE])
            sums[KT_NEWER].value -= means[KT_NEWER].value;
        if (!kt_array_push(&comparison->rows, row))
            return kt_fail_memory();
    }
    if (comparison->rows.count)
        qsort(comparison->rows.items, comparison->rows.count, sizeof *comparison->rows.items, by_time_moved);
    comparison->gate = kt_gates_on_rows(comparison)
                           ? judge(sums[KT_BASE], sums[KT_NEWER], options->threshold, &comparer->single)
                           : comparison->metrics[options->gate];
    return of_operators ? KT_OK : compare_operators(comparer);
}

/* Calls and host scopes are alike in any two programs, so they count only where neither side has GPU work. */
static bool have_something_in_common(const kt_matches *matches)
{
    bool has_gpu_work = false;
    bool shares_gpu_work = false;
    bool shares_anything = false;
    KT_EACH(match, &matches->all) {
        const kt_measure *measure = match->measures[match->measures[KT_BASE] ? KT_BASE : KT_NEWER];
        bool is_shared = match->measures[KT_BASE] && match->measures[KT_NEWER];
        has_gpu_work |= measure && kt_is_on_gpu(measure->kind);
        shares_gpu_work |= is_shared && (kt_is_on_gpu(measure->kind) || measure->shapes);
        shares_anything |= is_shared;
    }
    return has_gpu_work ? shares_gpu_work : shares_anything;
}

static const char *find_problem(const comparer *comparer)
{
    const kt_comparison *comparison = comparer->comparison;
    const kt_change *memory = &comparison->metrics[KT_METRIC_MEMORY];
    bool has_only_memory = !comparer->matches.all.count && !isnan(memory->base + memory->newer); /* as snapshots do */
    if (!has_only_memory && !have_something_in_common(&comparer->matches))
        return "The two sides have no operation or scope in common.";
    if (comparison->options.gate == KT_METRIC_P99 && comparer->basis == KT_FOR_THE_RUN)
        return "The p99 gate needs frames or steps on both sides.";
    if (!kt_gates_on_rows(comparison))
        return isnan(comparison->gate.base + comparison->gate.newer)
                   ? "The gate's metric was not recorded on both sides."
                   : NULL;
    bool is_any_compared = false;
    KT_EACH(row, &comparison->rows) {
        if (row->change.verdict == KT_VERDICT_VANISHED)
            return "Something that the gate is on has vanished, and that is no pass.";
        is_any_compared |= row->change.verdict != KT_VERDICT_APPEARED;
    }
    return is_any_compared ? NULL : "The filter names nothing that the base has.";
}

static void decide(const comparer *comparer)
{
    kt_comparison *comparison = comparer->comparison;
    bool is_slower = comparison->gate.verdict == KT_VERDICT_SLOWER;
    bool is_unclear = comparison->gate.verdict == KT_VERDICT_UNCLEAR;
    bool has_slower_row = false;
    KT_EACH(row, &comparison->rows) {
        has_slower_row |= kt_gates_on_rows(comparison) && row->change.verdict == KT_VERDICT_SLOWER;
        is_unclear |= kt_gates_on_rows(comparison) && row->change.verdict == KT_VERDICT_UNCLEAR;
    }
    if (!comparison->problem && !(has_slower_row && have_something_in_common(&comparer->matches)))
        comparison->problem = find_problem(comparer);
    comparison->result = comparison->problem           ? KT_GATE_NOTHING
                         : is_slower || has_slower_row ? KT_GATE_FAILED
                         : is_unclear                  ? KT_GATE_UNCLEAR
                                                       : KT_GATE_PASSED;
}

static kt_status warn(kt_comparison *comparison, const char *text)
{
    return text && kt_array_push(&comparison->warnings, text) ? KT_OK : kt_fail_memory();
}

static kt_status add_warnings(const comparer *comparer)
{
    kt_comparison *comparison = comparer->comparison;
    const kt_run *base = &comparer->sides[KT_BASE].items[0];
    const kt_run *odd = comparer->steps.odd_run;
    if (odd && comparer->basis == KT_FOR_THE_RUN)
        KT_TRY(warn(comparison, kt_arena_format(&comparison->arena,
                                                "Whole runs are compared, since the guessed steps differ: %" PRId64
                                                " steps of %" PRId64 " operations against %" PRId64 " steps of %" PRId64
                                                ". To compare steps, name them with --step.",
                                                base->steps.count, base->steps.operations, odd->steps.count,
                                                odd->steps.operations)));
    if (odd && comparer->basis == KT_FOR_EACH_FRAME)
        KT_TRY(
            warn(comparison, "The guessed steps hold different work. They are compared since they are equally many."));
    const char *difference = NULL;
    if (comparison->options.allows_different_devices)
        KT_TRY(kt_describe_devices(comparer->sides, &comparison->arena, &difference));
    if (difference)
        KT_TRY(warn(comparison, difference));
    if (comparison->options.filter && !comparison->rows.count && !kt_gates_on_rows(comparison))
        KT_TRY(warn(comparison,
                    "The filter matches no operation or scope; it must match a whole name, as '*gemm*' does."));
    comparison->is_doubtful = comparison->result == KT_GATE_UNCLEAR;
    if (!comparison->is_doubtful)
        return KT_OK;
    return warn(comparison,
                isnan(comparison->gate.low)
                    ? "The verdict is unclear: there are too few samples. Record more frames or runs."
                    : "The verdict is unclear: the interval reaches the threshold. Record more frames or runs.");
}

/* A snapshot of memory has no work, but it has a peak, and may have steps. */
static bool is_empty(const kt_runs *runs, kt_metric gate)
{
    KT_EACH(run, runs) {
        bool has_peak = run->metrics[KT_FOR_THE_RUN][KT_METRIC_MEMORY].value > 0;
        if (!run->measures.count && !(has_peak && (gate == KT_METRIC_MEMORY || run->frame_count)))
            return true;
    }
    return !runs->count;
}

static kt_status compare(comparer *comparer)
{
    const kt_runs *sides = comparer->sides;
    kt_comparison *comparison = comparer->comparison;
    KT_TRY(kt_find_unfitness(sides, &comparison->options, &comparison->arena, &comparison->problem));
    comparer->scratch =
        kt_arena_allocate(&comparison->arena, KT_MAX(sides[0].count, sides[1].count) * sizeof(kt_estimate));
    if (!comparer->scratch)
        return kt_fail_memory();
    comparison->noun = comparer->basis == KT_FOR_EACH_FRAME ? sides[KT_BASE].items[0].noun : NULL;
    comparison->series = comparison->noun ? sides[KT_BASE].items[0].series : NULL;
    comparison->is_of_studies = sides[KT_BASE].items[0].is_study;
    KT_TRY(kt_match_runs(sides, comparer->basis, &comparer->matches));
    compare_metrics(comparer);
    KT_TRY(compare_rows(comparer));
    decide(comparer);
    return add_warnings(comparer);
}

kt_status kt_compare_on(kt_basis basis, kt_step_match steps, const kt_runs *sides, kt_comparison_options options,
                        kt_comparison *comparison)
{
    const kt_change absent = {NAN, NAN, NAN, NAN, NAN, KT_VERDICT_UNCLEAR};
    *comparison = (kt_comparison){.options = options, .run_counts = {sides[0].count, sides[1].count}, .gate = absent};
    for (size_t metric = 0; metric < KT_METRIC_COUNT; metric++)
        comparison->metrics[metric] = absent;
    if (is_empty(&sides[KT_BASE], options.gate) || is_empty(&sides[KT_NEWER], options.gate)) {
        comparison->result = KT_GATE_NOTHING;
        comparison->problem = is_empty(&sides[KT_BASE], options.gate) ? "The base, or a run of it, is empty."
                                                                      : "The new side, or a run of it, is empty.";
        return KT_OK;
    }
    comparer comparer = {.sides = sides, .comparison = comparison, .basis = basis, .steps = steps, .single.risk = RISK};
    kt_status status = compare(&comparer);
    kt_matches_free(&comparer.matches);
    return status;
}

void kt_comparison_free(kt_comparison *comparison)
{
    kt_array_free(&comparison->rows);
    kt_array_free(&comparison->operators);
    kt_array_free(&comparison->warnings);
    kt_arena_free(&comparison->arena);
}
