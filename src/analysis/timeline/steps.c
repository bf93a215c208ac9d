/* The steps of a program that marks none: from a scope that it repeats, or else from the pattern of its launches. */
#include "analysis/timeline/passes.h"

#include "base/hash.h"

#include <math.h>

#define FEWEST_STEPS 3

/* The share of all launched work that a repeated scope must hold to be the step, and to be one part of it. */
#define WHOLE_STEP 0.8
#define PART_OF_STEP 0.2

const char kt_inferred_series[] = "inferred";

/* Scopes */

typedef struct repeat {
    uint32_t first; /* its place */
    int64_t count, launches, reached_ns;
} repeat;

/* "step 17" and "step 18" are the same scope. */
static uint64_t key_without_digits(const kt_timeline *timeline, const kt_event *scope)
{
    uint64_t key = kt_hash_mix(0, scope->track);
    for (const char *next = kt_event_name(timeline->trace, scope); *next; next++)
        if (*next < '0' || *next > '9')
            key = kt_hash_mix(key, (unsigned char)*next);
    return key;
}

static const char *without_numbers(kt_timeline *timeline, const char *name)
{
    char *text = kt_keep(timeline->workspace, strlen(name) + 1, 1);
    for (char *end = text; *name;) {
        size_t digits = strspn(name, "0123456789");
        *end++ = digits ? '#' : *name;
        name += digits ? digits : 1;
    }
    return text;
}

/* For each host event, the work launched in it. Children come after their parents. */
static uint32_t *count_launches(kt_timeline *timeline, int64_t from_ns, int64_t *total)
{
    uint32_t *launches = kt_scratch(timeline->workspace, timeline->trace->host.count, sizeof *launches);
    KT_EACH(work, &timeline->trace->gpu) {
        if (work->link && work->start_ns >= from_ns) {
            launches[work->link - 1]++;
            ++*total;
        }
    }
    for (size_t place = timeline->trace->host.count; place--;)
        if (launches[place] && timeline->model->parents[place] != KT_NONE)
            launches[timeline->model->parents[place]] += launches[place];
    return launches;
}

/* Of the repeated scopes that hold at least this share of the launches, the one that repeats least; or KT_NONE. */
static uint32_t find_repeated_scope(kt_timeline *timeline, int64_t from_ns, double share)
{
    if (!kt_host_has(timeline->model, KT_EVENT_HOST_SCOPE))
        return KT_NONE;
    KT_ARRAY(repeat) repeats = {.allocator = &timeline->workspace->allocator};
    kt_map numbers = {.allocator = &timeline->workspace->allocator};
    int64_t total = 0;
    uint32_t *launches = count_launches(timeline, from_ns, &total);
    for (uint32_t place = 0; place < timeline->trace->host.count; place++) {
        const kt_event *scope = &timeline->trace->host.items[place];
        if (!timeline->model->host[place].is_scope || !launches[place])
            continue;
        uint32_t number = kt_number_of(&numbers, key_without_digits(timeline, scope));
        if (number == repeats.count)
            kt_append(&repeats, (repeat){.first = place, .reached_ns = INT64_MIN});
        repeat *seen = &repeats.items[number];
        if (scope->start_ns >= seen->reached_ns)
            *seen = (repeat){seen->first, seen->count + 1, seen->launches + launches[place], scope->end_ns};
    }
    kt_free(&timeline->workspace->allocator, launches);

    const repeat *best = NULL;
    KT_EACH(seen, &repeats)
        if (seen->count >= FEWEST_STEPS && kt_ratio(seen->launches, total) >= share &&
            (!best || seen->count < best->count))
            best = seen;
    return best ? best->first : KT_NONE;
}

/* A step runs from one start of the scope to the next, so that the time between them is somebody's, if it was recorded.
 */
static const char *steps_from_scope(kt_timeline *timeline, int64_t from_ns, double share, kt_frame_records *steps)
{
    uint32_t place = find_repeated_scope(timeline, from_ns, share);
    if (place == KT_NONE)
        return NULL;
    const kt_event *first = &timeline->trace->host.items[place];
    uint64_t key = key_without_digits(timeline, first);
    bool is_numbered = false;
    for (const kt_event *scope = first; scope < timeline->trace->host.items + timeline->trace->host.count; scope++) {
        bool is_inside_last = steps->count && scope->start_ns < kt_array_last(steps)->range.end_ns;
        if (!timeline->model->host[scope - timeline->trace->host.items].is_scope || scope->track != first->track ||
            is_inside_last || (scope->name != first->name && key_without_digits(timeline, scope) != key))
            continue;
        is_numbered |= scope->name != first->name;
        if (steps->count &&
            kt_ranges_contain(&timeline->host_ranges, (kt_range){kt_array_last(steps)->range.end_ns, scope->start_ns}))
            kt_array_last(steps)->range.end_ns = scope->start_ns;
        kt_append(steps, (kt_frame_record){.range = kt_range_of(scope), .is_partial = scope->flags != 0});
    }
    kt_array_last(steps)->is_partial |= share < WHOLE_STEP;
    timeline->frame_lane = timeline->model->lane_of[first->track];
    return is_numbered ? without_numbers(timeline, kt_event_name(timeline->trace, first))
                       : kt_event_name(timeline->trace, first);
}

/* Patterns
 *
 * The launches and waits are a sequence of names. A name that comes once in each step cuts it into stretches of one
 * length, and of the names that do so for most of the sequence, the rarest has the longest period. */

typedef struct sequence {
    kt_timeline *timeline;
    const kt_event *events;
    kt_places places;
    kt_places symbols; /* numbered from 0 */
    size_t symbol_count;
} sequence;

typedef struct symbol {
    uint32_t count, last;
    uint32_t period, votes; /* the distance to itself that a majority has, if one does */
    uint32_t regular;       /* how many have it */
} symbol;

static void add_symbol(sequence *sequence, kt_map *numbers, uint32_t place, uint32_t name)
{
    kt_append(&sequence->places, place);
    kt_append(&sequence->symbols, kt_number_of(numbers, name));
    sequence->symbol_count = numbers->count;
}

static uint32_t busiest_lane(const kt_timeline *timeline, int64_t from_ns)
{
    uint32_t best = 0;
    size_t most = 0;
    for (uint32_t track = 0; track < timeline->trace->tracks.count; track++) {
        size_t launches = 0;
        const kt_places *calls = &timeline->model->lanes[track].calls;
        for (size_t i = kt_count_started(timeline->model, calls, from_ns - 1, 0); i < calls->count; i++)
            launches += timeline->model->host[calls->items[i]].launches;
        best = launches > most ? track : best;
        most = KT_MAX(most, launches);
    }
    return best;
}

static sequence read_sequence(kt_timeline *timeline, int64_t from_ns)
{
    const kt_trace *trace = timeline->trace;
    sequence read = {timeline, trace->host.items, .places.allocator = &timeline->workspace->allocator,
                     .symbols.allocator = &timeline->workspace->allocator};
    kt_map numbers = {.allocator = &timeline->workspace->allocator};
    if (!timeline->has_links) {
        read.events = trace->gpu.items;
        KT_EACH(place, &timeline->devices.items[0].work)
            if (trace->gpu.items[*place].start_ns >= from_ns)
                add_symbol(&read, &numbers, *place, trace->gpu.items[*place].name);
        return read;
    }
    timeline->frame_lane = busiest_lane(timeline, from_ns);
    const kt_places *calls = &timeline->model->lanes[timeline->frame_lane].calls;
    KT_EACH(place, calls) {
        const kt_event *call = kt_visit(timeline->model, calls, place);
        if (call->start_ns < from_ns)
            continue;
        if (call->link && kt_is_call(call->kind))
            add_symbol(&read, &numbers, *place, kt_first_launched_by(trace, call)->name);
        else if (timeline->model->host[*place].launches || call->kind == KT_EVENT_SYNC_CALL)
            add_symbol(&read, &numbers, *place, call->name);
    }
    return read;
}

static symbol *find_periods(kt_timeline *timeline, const sequence *sequence)
{
    symbol *symbols = kt_scratch(timeline->workspace, sequence->symbol_count, sizeof *symbols);
    for (uint32_t i = 0; i < sequence->symbols.count; i++) {
        symbol *seen = &symbols[sequence->symbols.items[i]];
        if (seen->count++) {
            seen->period = seen->votes ? seen->period : i - seen->last;
            seen->votes = seen->period == i - seen->last ? seen->votes + 1 : seen->votes - 1;
        }
        seen->last = i;
    }
    for (uint32_t i = 0; i < sequence->symbols.count; i++) {
        symbol *seen = &symbols[sequence->symbols.items[i]];
        seen->regular += i > seen->last && i - seen->last == seen->period;
        seen->last = i;
    }
    return symbols;
}

/* How far the sequence goes on repeating from the symbol's last occurrence, which is where a step ends. */
static size_t tail_of(const sequence *sequence, const symbol *anchor)
{
    const uint32_t *from = sequence->symbols.items + anchor->last;
    const uint32_t *before = from - anchor->period;
    size_t length = 1;
    while (length < anchor->period && anchor->last + length < sequence->symbols.count && from[length] == before[length])
        length++;
    return length;
}

/* The share of the sequence that is in steps of the usual length. Two steps prove little, unless they are long. */
static double explained_by(const sequence *sequence, const symbol *anchor)
{
    enum {
        SHORTEST_PAIR = 8
    };
    if (anchor->period < 2 || 2 * anchor->regular < anchor->count)
        return 0;
    if (anchor->count < FEWEST_STEPS && tail_of(sequence, anchor) < KT_MAX(anchor->period / 2, SHORTEST_PAIR))
        return 0;
    return fmin((anchor->regular + 1.0) * anchor->period / (double)sequence->symbols.count, 1);
}

static const symbol *choose_anchor(const sequence *sequence, const symbol *symbols)
{
    enum {
        PAIRS_TRIED = 64
    }; /* trying one takes a pass over the sequence */
    double *shares = kt_scratch(sequence->timeline->workspace, sequence->symbol_count, sizeof *shares);
    double most = 0;
    for (size_t i = 0, pairs = 0; i < sequence->symbol_count; i++) {
        pairs += symbols[i].count == 2;
        shares[i] = symbols[i].count != 2 || pairs <= PAIRS_TRIED ? explained_by(sequence, &symbols[i]) : 0;
        most = fmax(most, shares[i]);
    }
    const symbol *best = NULL;
    for (size_t i = 0; i < sequence->symbol_count; i++) {
        /* The first step is often unlike the others, and one step is a large share of a few. */
        double enough = fmax(most * (0.9 - 1.0 / symbols[i].count), 0.5);
        if (shares[i] >= enough && (!best || symbols[i].count < best->count))
            best = &symbols[i];
    }
    return best;
}

static void cut_steps(const sequence *sequence, const symbol *anchor, uint32_t number, kt_frame_records *steps)
{
    size_t tail = tail_of(sequence, anchor);
    for (size_t i = 0; i <= anchor->last; i++) {
        if (sequence->symbols.items[i] != number)
            continue;
        size_t end = i + tail;
        size_t first = end > anchor->period ? end - anchor->period : 0;
        kt_range range = {steps->count ? kt_array_last(steps)->range.end_ns
                                       : sequence->events[sequence->places.items[first]].start_ns,
                          sequence->events[sequence->places.items[end - 1]].end_ns};
        bool is_cut_short = !steps->count && 10 * end < 9 * (size_t)anchor->period;
        if (kt_length(range))
            kt_append(steps, (kt_frame_record){.range = range, .is_partial = is_cut_short});
    }
}

static const char *steps_from_pattern(kt_timeline *timeline, int64_t from_ns, kt_frame_records *steps)
{
    sequence sequence = read_sequence(timeline, from_ns);
    symbol *symbols = find_periods(timeline, &sequence);
    const symbol *anchor = choose_anchor(&sequence, symbols);
    if (anchor)
        cut_steps(&sequence, anchor, (uint32_t)(anchor - symbols), steps);
    kt_array_free(&sequence.places);
    kt_array_free(&sequence.symbols);
    return steps->count ? kt_inferred_series : NULL;
}

static const char *find_steps(kt_timeline *timeline, int64_t from_ns, kt_frame_records *steps)
{
    const char *source = steps_from_scope(timeline, from_ns, WHOLE_STEP, steps);
    source = source ? source : steps_from_pattern(timeline, from_ns, steps);
    return source ? source : steps_from_scope(timeline, from_ns, PART_OF_STEP, steps);
}

/* A compiler that times its candidates makes a pattern too, before the program's own loop has begun. */
static bool may_be_tuning(const kt_timeline *timeline, const kt_frame_records *steps)
{
    const kt_events *gpu = &timeline->trace->gpu;
    int64_t compiled_ns =
        timeline->model->compiling.count ? kt_array_last(&timeline->model->compiling)->end_ns : INT64_MAX;
    if (gpu->items[gpu->count - gpu->count / 10 - 1].start_ns < compiled_ns)
        return false;
    return !steps->count || steps->items[steps->count / 2].range.start_ns < compiled_ns;
}

const char *kt_infer_steps(kt_timeline *timeline, kt_frame_records *steps)
{
    if (!timeline->devices.count)
        return NULL;
    const char *source = find_steps(timeline, -KT_TIME_LIMIT_NS, steps);
    if (!may_be_tuning(timeline, steps))
        return source;

    uint32_t lane = timeline->frame_lane;
    kt_frame_records later = {.allocator = &timeline->workspace->allocator};
    const char *later_source = find_steps(timeline, kt_array_last(&timeline->model->compiling)->end_ns, &later);
    bool is_apart = later.count >= FEWEST_STEPS &&
                    (!steps->count || kt_array_last(steps)->range.end_ns <= later.items[0].range.end_ns);
    if (is_apart)
        *steps = later;
    else
        timeline->frame_lane = lane;
    return is_apart ? later_source : source;
}
