/* Steps from the launches alone.
 *
 * An anchor is a symbol, or a wait, that comes once in each step, and so cuts the launches into stretches of one
 * length. Of the anchors that do so for most of them, the rarest has the longest period. Steps of uneven length have
 * no anchor, but each may still be a round trip: copies in, work, and copies out. */
#include "analysis/timeline/steps.h"

#include <math.h>

/* A wait's signature is unlike any launch's in that its low half is 0. */
static uint64_t signature_of_wait(const kt_launch *launch)
{
    return launch->is_awaited ? ((uint64_t)launch->wait_name + 1) << 32 : 0;
}

static bool is_wait(uint64_t signature)
{
    return !(uint32_t)signature;
}

typedef struct anchor {
    uint64_t signature;
    uint32_t count, last;
    uint32_t period, votes;  /* the distance to itself that a majority has, if one does */
    uint32_t regular, early; /* how many have it, and how many less than half of it */
    double share;            /* of the launches that are in steps of that length */
    bool computes;
} anchor;

/* One for each symbol, and then one for each name of a wait. */
typedef struct anchors {
    KT_ARRAY(anchor) all;
    kt_map waits;
} anchors;

static void vote(anchor *anchor, uint32_t position)
{
    if (anchor->count++) {
        anchor->period = anchor->votes ? anchor->period : position - anchor->last;
        anchor->votes = anchor->period == position - anchor->last ? anchor->votes + 1 : anchor->votes - 1;
    }
    anchor->last = position;
}

static void count_regular(anchor *anchor, uint32_t position)
{
    anchor->early += position > anchor->last && position - anchor->last < anchor->period / 2;
    anchor->regular += position > anchor->last && position - anchor->last == anchor->period;
    anchor->last = position;
}

static void visit_anchors(const kt_launches *launches, anchors *anchors, void (*visit)(anchor *, uint32_t))
{
    for (uint32_t i = 0; i < launches->count; i++) {
        const kt_launch *launch = &launches->items[i];
        anchor *own = &anchors->all.items[launch->symbol];
        own->signature = launch->signature;
        own->computes = launch->computes;
        visit(own, i);
        if (!launch->is_awaited)
            continue;
        size_t number = launches->symbol_count + kt_number_of(&anchors->waits, launch->wait_name);
        if (number == anchors->all.count)
            kt_append(&anchors->all, (anchor){.signature = signature_of_wait(launch)});
        visit(&anchors->all.items[number], i);
    }
}

/* How far the launches go on repeating from the anchor's last occurrence, which is where a step ends. */
static uint32_t tail_of(const kt_launches *launches, const anchor *anchor)
{
    const kt_launch *from = launches->items + anchor->last;
    const kt_launch *before = from - anchor->period;
    uint32_t length = 1;
    while (length < anchor->period && anchor->last + length < launches->count &&
           from[length].symbol == before[length].symbol)
        length++;
    return length;
}

/* Two steps prove little, unless they are long. */
static double explained_by(const kt_launches *launches, const anchor *anchor)
{
    enum {
        SHORTEST_PAIR = 8
    };
    if (!anchor->period || 2 * anchor->regular < anchor->count)
        return 0;
    /* What comes twice in each step is at one of its two distances half of the time. */
    if (3 * (anchor->regular + 1.0) < 2.0 * anchor->count || 4.0 * anchor->early >= anchor->count)
        return 0;
    if (anchor->count < KT_FEWEST_STEPS && tail_of(launches, anchor) < KT_MAX(anchor->period / 2, SHORTEST_PAIR))
        return 0;
    return fmin((anchor->regular + 1.0) * anchor->period / (double)launches->count, 1);
}

/* A wait that comes regularly says nothing, unless the work between two of them repeats as well. */
static bool repeats_with(const kt_launches *launches, uint32_t period)
{
    size_t repeated = 0;
    for (size_t i = period; i < launches->count; i++)
        repeated += launches->items[i].symbol == launches->items[i - period].symbol;
    return 2 * repeated + period > launches->count;
}

static anchors find_anchors(const kt_launches *launches)
{
    enum {
        MOST_CHECKED = 64 /* checking a pair or a wait takes a pass over the launches */
    };
    const kt_allocator *scratch = &launches->timeline->workspace->allocator;
    anchors found = {.all.allocator = scratch, .waits.allocator = scratch};
    while (found.all.count < launches->symbol_count)
        kt_append(&found.all, (anchor){0});
    visit_anchors(launches, &found, vote);
    visit_anchors(launches, &found, count_regular);
    size_t pairs = 0;
    size_t waits = 0;
    KT_EACH(anchor, &found.all) {
        if (!anchor->count || (anchor->count == 2 && ++pairs > MOST_CHECKED))
            continue;
        if (!is_wait(anchor->signature) || (++waits <= MOST_CHECKED && repeats_with(launches, anchor->period)))
            anchor->share = explained_by(launches, anchor);
    }
    return found;
}

static const anchor *rarest(const anchors *anchors, bool must_compute)
{
    double most = 0;
    KT_EACH(anchor, &anchors->all)
        most = fmax(most, anchor->share);
    const anchor *best = NULL;
    KT_EACH(anchor, &anchors->all) {
        /* The first step is often unlike the others, and one step is a large share of a few. */
        bool explains_enough = anchor->count && anchor->share >= fmax(most * (0.9 - 1.0 / anchor->count), 0.5);
        if (explains_enough && (anchor->computes || !must_compute) && (!best || anchor->count < best->count))
            best = anchor;
    }
    return best;
}

static kt_cuts cut_at_anchors(const kt_launches *launches, const kt_step_series *series)
{
    kt_cuts cuts = {.allocator = &launches->timeline->workspace->allocator};
    for (uint32_t i = 0; i + series->tail <= launches->count; i++) {
        if (launches->items[i].signature != series->key && signature_of_wait(&launches->items[i]) != series->key)
            continue;
        uint32_t end = i + series->tail;
        if (!cuts.count)
            kt_append(&cuts, end > series->period ? end - series->period : 0);
        kt_append(&cuts, end);
    }
    return cuts;
}

/* Where all memory is the device's own, a copy has no direction, and the wait between two tells out from in. */
static bool ends_round_trip(const kt_launch *launch)
{
    if (launch->downloads && launch[1].uploads)
        return true;
    return launch->is_awaited && launch->ends_with_copy && !launch->uploads && launch[1].begins_with_copy &&
           !launch[1].downloads;
}

static bool is_round_trip(const kt_launch *first, const kt_launch *end)
{
    bool has_computed = false;
    bool has_downloaded = false;
    for (const kt_launch *launch = first; launch < end; launch++) {
        if ((launch->uploads && has_computed) || (launch->computes && has_downloaded))
            return false;
        has_computed |= launch->computes;
        has_downloaded |= launch->downloads;
    }
    return has_computed && first->begins_with_copy && end[-1].ends_with_copy;
}

/* From the first round trip to the last. Counts the launches that are in one. */
static kt_cuts cut_at_round_trips(const kt_launches *launches, size_t *covered)
{
    kt_cuts cuts = {.allocator = &launches->timeline->workspace->allocator};
    const kt_launch *items = launches->items;
    bool has_computed = false;
    for (uint32_t first = 0, end = 1; end <= launches->count; end++) {
        has_computed |= items[end - 1].computes;
        if (end < launches->count && !(has_computed && ends_round_trip(&items[end - 1])))
            continue;
        if (is_round_trip(&items[first], &items[end])) {
            if (!cuts.count)
                kt_append(&cuts, first);
            kt_append(&cuts, end);
            *covered += end - first;
        }
        first = end;
        has_computed = false;
    }
    return cuts;
}

typedef struct guess {
    kt_step_series series;
    kt_cuts cuts;
    kt_step_evidence evidence;
} guess;

static guess guess_from_anchor(const kt_launches *launches, const anchor *anchor)
{
    if (!anchor)
        return (guess){0};
    guess guess = {.series = {KT_STEPS_BY_ANCHOR, launches->lane, .key = anchor->signature, .period = anchor->period,
                              .tail = is_wait(anchor->signature) ? 1 : tail_of(launches, anchor), .is_guess = true}};
    guess.cuts = cut_at_anchors(launches, &guess.series);
    guess.evidence = kt_weigh_steps(launches, &guess.cuts);
    return guess;
}

/* A program that only waits or reads back every few steps, to log or to save, has not made its steps longer. But a
 * wait around a loop that has no layers ends the step that the loop is part of. */
static guess guess_from_anchors(const kt_launches *launches)
{
    anchors anchors = find_anchors(launches);
    const anchor *longest = rarest(&anchors, false);
    const anchor *computing = rarest(&anchors, true);
    guess guess = guess_from_anchor(launches, computing);
    bool stands_alone = kt_are_likely_steps(guess.evidence) &&
                        (guess.evidence.has_layers || (guess.evidence.is_delimited && !is_wait(longest->signature)));
    if (longest != computing && !stands_alone)
        guess = guess_from_anchor(launches, longest);
    kt_array_free(&anchors.all);
    kt_map_free(&anchors.waits);
    return guess;
}

static guess guess_from_round_trips(const kt_launches *launches)
{
    size_t covered = 0;
    guess guess = {{KT_STEPS_BY_ROUND_TRIP, launches->lane, .is_guess = true},
                   .cuts = cut_at_round_trips(launches, &covered)};
    if (guess.cuts.count > KT_FEWEST_STEPS && 2 * covered >= launches->count &&
        10 * covered >= 9 * (size_t)(*kt_array_last(&guess.cuts) - guess.cuts.items[0])) {
        guess.evidence = kt_weigh_steps(launches, &guess.cuts);
        guess.evidence.is_delimited = true;
    }
    return guess;
}

static kt_steps steps_at(const kt_launches *launches, const kt_step_series *series, const kt_cuts *cuts)
{
    kt_steps steps = kt_no_steps(launches->timeline);
    steps.series = *series;
    steps.name = "inferred";
    for (size_t i = 1; i < cuts->count; i++) {
        kt_range range = kt_time_of_launches(launches, cuts->items[i - 1], cuts->items[i]);
        if (steps.records.count)
            range.start_ns = kt_array_last(&steps.records)->range.end_ns;
        bool is_cut_short = i == 1 && 10 * (size_t)cuts->items[1] < 9 * (size_t)series->period;
        if (kt_length(range))
            kt_append(&steps.records, (kt_frame_record){.range = range, .is_partial = is_cut_short});
    }
    return steps;
}

kt_steps kt_steps_by_pattern(const kt_launches *launches, int64_t *prelude_end_ns)
{
    guess anchored = guess_from_anchors(launches);
    guess trips = guess_from_round_trips(launches);
    /* A loop inside each round trip is a part of the step, unless it has layers of its own. */
    bool is_inner_loop = anchored.cuts.count > trips.cuts.count && !anchored.evidence.has_layers;
    bool prefers_trips =
        kt_are_likely_steps(trips.evidence) && (is_inner_loop || !kt_are_likely_steps(anchored.evidence));
    const guess *best = prefers_trips ? &trips : &anchored;
    if (best->evidence.is_minor)
        *prelude_end_ns = kt_time_of_launches(launches, 0, *kt_array_last(&best->cuts)).end_ns;
    kt_steps steps = kt_are_likely_steps(best->evidence) ? steps_at(launches, &best->series, &best->cuts)
                                                         : kt_no_steps(launches->timeline);
    kt_array_free(&anchored.cuts);
    kt_array_free(&trips.cuts);
    return steps;
}

kt_steps kt_follow_pattern(const kt_launches *launches, const kt_step_series *series)
{
    size_t covered = 0;
    kt_cuts cuts = series->source == KT_STEPS_BY_ANCHOR ? cut_at_anchors(launches, series)
                                                        : cut_at_round_trips(launches, &covered);
    kt_steps steps = steps_at(launches, series, &cuts);
    kt_array_free(&cuts);
    return steps;
}
