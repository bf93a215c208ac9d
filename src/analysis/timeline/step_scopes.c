/* Steps that each begin with an event of one name: a scope that the program repeats, or whatever the user names. */
#include "analysis/model/names.h"
#include "analysis/timeline/steps.h"
#include "base/hash.h"

/* The share of all launched work that a repeated scope must hold to be the step, and to be one part of it. */
#define WHOLE_STEP 0.8
#define PART_OF_STEP 0.2

/* "step 17" and "step 18" are the same scope. */
static uint64_t key_without_digits(const kt_trace *trace, const kt_event *scope)
{
    uint64_t key = kt_hash_mix(0, scope->track);
    for (const char *next = kt_event_name(trace, scope); *next; next++)
        if (*next < '0' || *next > '9')
            key = kt_hash_mix(key, (unsigned char)*next);
    return key;
}

static const char *without_numbers(kt_workspace *workspace, const char *name)
{
    char *text = kt_keep(workspace, strlen(name) + 1, 1);
    for (char *end = text; *name;) {
        size_t digits = strspn(name, "0123456789");
        *end++ = digits ? '#' : *name;
        name += digits ? digits : 1;
    }
    return text;
}

/* A step runs from one start to the next, so that the time between them is somebody's, if it was recorded. */
static void begin_step(const kt_timeline *timeline, kt_steps *steps, const kt_event *event)
{
    kt_range *last = steps->records.count ? &kt_array_last(&steps->records)->range : NULL;
    if (last && (event->start_ns < last->end_ns || event->start_ns == last->start_ns))
        return;
    if (last && kt_ranges_contain(&timeline->host_ranges, (kt_range){last->end_ns, event->start_ns}))
        last->end_ns = event->start_ns;
    kt_append(&steps->records, (kt_frame_record){.range = kt_range_of(event), .is_partial = kt_is_partial(event)});
}

static size_t launches_in(const kt_model *model, const kt_places *calls, kt_range range)
{
    size_t count = 0;
    size_t end = kt_count_started(model, calls, range.end_ns - 1, 0);
    for (size_t i = kt_count_started(model, calls, range.start_ns - 1, 0); i < end; i++)
        count += model->host[calls->items[i]].launches;
    return count;
}

/* Nothing marks the end of the last step, whose event is only its first part. It is whole if as many launches follow
 * as the step before it made. */
static void end_last_step(const kt_timeline *timeline, kt_steps *steps)
{
    const kt_model *model = timeline->model;
    const kt_places *calls = &model->lanes[steps->series.lane].calls;
    kt_frame_record *last = kt_array_last(&steps->records);
    size_t missing = steps->records.count > 1 ? launches_in(model, calls, last[-1].range) : 0;
    for (size_t i = kt_count_started(model, calls, last->range.start_ns - 1, 0); i < calls->count; i++) {
        kt_host_facts facts = model->host[calls->items[i]];
        if (!missing && facts.cause != KT_CAUSE_SYNC)
            break;
        missing -= missing && facts.launches;
        last->range.end_ns = KT_MAX(last->range.end_ns, model->trace->host.items[calls->items[i]].end_ns);
    }
    last->is_partial |= missing > 0;
}

/* Repeated scopes */

typedef struct repeat {
    uint32_t first; /* its place */
    int64_t count, launched, reached_ns;
} repeat;

/* For each host event, the work launched in it, but for a compiler's trials. Children come after their parents. */
static uint32_t *count_launched(const kt_launches *launches, int64_t from_ns, int64_t *total)
{
    const kt_model *model = launches->timeline->model;
    uint32_t *launched = kt_scratch(model->workspace, model->trace->host.count, sizeof *launched);
    KT_EACH(work, &model->trace->gpu) {
        if (work->link && work->start_ns >= from_ns && !kt_is_trial(launches, work->link - 1)) {
            launched[work->link - 1]++;
            ++*total;
        }
    }
    for (size_t place = model->trace->host.count; place--;)
        if (launched[place] && model->parents[place] != KT_NONE)
            launched[model->parents[place]] += launched[place];
    return launched;
}

/* Of the repeated scopes that hold at least this share of the work, the one that repeats least; or null. */
static const kt_event *find_repeated_scope(const kt_launches *launches, int64_t from_ns, double share)
{
    const kt_model *model = launches->timeline->model;
    const kt_allocator *scratch = &model->workspace->allocator;
    KT_ARRAY(repeat) repeats = {.allocator = scratch};
    kt_map numbers = {.allocator = scratch};
    int64_t total = 0;
    uint32_t *launched = count_launched(launches, from_ns, &total);
    for (uint32_t place = 0; place < model->trace->host.count; place++) {
        const kt_event *scope = &model->trace->host.items[place];
        if (!model->host[place].is_scope || !launched[place])
            continue;
        uint32_t number = kt_number_of(&numbers, key_without_digits(model->trace, scope));
        if (number == repeats.count)
            kt_append(&repeats, (repeat){.first = place, .reached_ns = INT64_MIN});
        repeat *seen = &repeats.items[number];
        if (scope->start_ns >= seen->reached_ns)
            *seen = (repeat){seen->first, seen->count + 1, seen->launched + launched[place], scope->end_ns};
    }
    kt_free(scratch, launched);

    const repeat *best = NULL;
    KT_EACH(seen, &repeats)
        if (seen->count >= KT_FEWEST_STEPS && kt_ratio(seen->launched, total) >= share &&
            (!best || seen->count < best->count))
            best = seen;
    return best ? &model->trace->host.items[best->first] : NULL;
}

kt_steps kt_follow_scope(const kt_timeline *timeline, const kt_step_series *series)
{
    const kt_trace *trace = timeline->trace;
    kt_steps steps = kt_no_steps(timeline);
    steps.series = *series;
    const kt_event *first = NULL;
    bool is_numbered = false;
    for (uint32_t place = 0; place < trace->host.count; place++) {
        const kt_event *scope = &trace->host.items[place];
        if (!timeline->model->host[place].is_scope || timeline->model->host[place].is_compiling)
            continue;
        bool is_same = first && scope->name == first->name && scope->track == first->track;
        if (!is_same && key_without_digits(trace, scope) != series->key)
            continue;
        is_numbered |= first && !is_same;
        first = first ? first : scope;
        begin_step(timeline, &steps, scope);
    }
    if (!first)
        return steps;
    if (!series->is_whole)
        end_last_step(timeline, &steps);
    steps.name = kt_event_name(trace, first);
    steps.name = is_numbered ? without_numbers(timeline->workspace, steps.name) : steps.name;
    return steps;
}

/* A wrapper that a framework calls for everything repeats too, around one large piece of work and many small ones. */
static bool are_alike(const kt_cuts *cuts)
{
    size_t count = cuts->count - 1;
    size_t total = cuts->items[count] - cuts->items[0];
    size_t substantial = 0;
    for (size_t step = 0; step < count; step++)
        substantial += 4 * count * (cuts->items[step + 1] - cuts->items[step]) >= total;
    return 4 * substantial >= 3 * count;
}

/* The path in a Python frame's name, "step_1/model.py(10): forward", says nothing of the function. */
static const char *without_path(const char *name)
{
    const char *end = strstr(name, "): ");
    return end ? end : name;
}

static bool is_plausible(const kt_launches *launches, const kt_steps *steps)
{
    kt_cuts cuts = {.allocator = &launches->timeline->workspace->allocator};
    KT_EACH(step, &steps->records)
        kt_append(&cuts, (uint32_t)kt_launches_before(launches, step->range.start_ns));
    kt_append(&cuts, (uint32_t)kt_launches_before(launches, kt_array_last(&steps->records)->range.end_ns));
    kt_step_evidence evidence = kt_weigh_steps(launches, &cuts);
    /* That the program put a scope around nearly all of its work is as good as a delimiter. */
    evidence.is_delimited |= steps->series.is_whole && !kt_mentions(without_path(steps->name), "layer block");
    bool is_likely = are_alike(&cuts) && kt_are_likely_steps(evidence);
    kt_array_free(&cuts);
    return is_likely;
}

kt_steps kt_steps_by_scope(const kt_launches *launches, int64_t from_ns, bool is_whole)
{
    const kt_timeline *timeline = launches->timeline;
    const kt_model *model = timeline->model;
    const kt_event *first = kt_host_has(model, KT_EVENT_HOST_SCOPE)
                                ? find_repeated_scope(launches, from_ns, is_whole ? WHOLE_STEP : PART_OF_STEP)
                                : NULL;
    if (!first)
        return kt_no_steps(timeline);
    const char *name = without_path(kt_event_name(timeline->trace, first));
    kt_step_series series = {KT_STEPS_BY_SCOPE, model->lane_of[first->track],
                             .key = key_without_digits(timeline->trace, first), .is_whole = is_whole,
                             .is_guess = !kt_mentions(name, "step iteration frame")};
    kt_steps steps = kt_follow_scope(timeline, &series);
    if (steps.records.count && (!series.is_guess || is_plausible(launches, &steps)))
        return steps;
    return kt_no_steps(timeline);
}

/* What the user names */

/* A C++ kernel also answers to its function's name. */
static bool answers_to(const char *glob, const char *name)
{
    kt_word function = kt_function_of(name);
    return kt_is_named(glob, name) ||
           (function.length && function.length == strlen(glob) && !memcmp(function.text, glob, function.length));
}

/* A host event at which a step may begin, and the name that it was chosen for. */
typedef struct start {
    uint32_t place, name;
} start;

typedef KT_ARRAY(start) starts;

static int by_place(const void *a, const void *b)
{
    return KT_DESCENDING(((const start *)b)->place, ((const start *)a)->place);
}

/* The host's events of that name; or if it has none, the launches of the GPU's. */
static starts find_starts(const kt_model *model, const char *glob)
{
    const kt_trace *trace = model->trace;
    uint32_t string_count = kt_interner_count(&model->tables->strings);
    bool *matches = kt_scratch(model->workspace, string_count, sizeof *matches);
    for (uint32_t string = 1; string < string_count; string++)
        matches[string] = answers_to(glob, kt_string(model->tables, string));
    starts found = {.allocator = &model->workspace->allocator};
    for (uint32_t place = 0; place < trace->host.count; place++)
        if (matches[trace->host.items[place].name] && kt_is_timed(&trace->host.items[place]))
            kt_append(&found, (start){place, trace->host.items[place].name});
    if (found.count)
        return found;
    KT_EACH(work, &trace->gpu)
        if (matches[work->name] && work->link)
            kt_append(&found, (start){kt_launch_place(model, work), work->name});
    KT_SORT(&found, by_place);
    return found;
}

static uint32_t commonest_lane(const kt_model *model, const starts *starts)
{
    size_t *counts = kt_scratch(model->workspace, model->trace->tracks.count, sizeof *counts);
    uint32_t best = 0;
    KT_EACH(start, starts) {
        uint32_t lane = model->lane_of[model->trace->host.items[start->place].track];
        best = ++counts[lane] > counts[best] ? lane : best;
    }
    return best;
}

kt_steps kt_steps_by_name(const kt_timeline *timeline, const char *glob)
{
    const kt_model *model = timeline->model;
    starts starts = find_starts(model, glob);
    kt_steps steps = kt_no_steps(timeline);
    if (!starts.count)
        return steps;
    steps.series = (kt_step_series){KT_STEPS_BY_NAME, .lane = commonest_lane(model, &starts)};
    size_t inside = 0; /* the launches in the events themselves */
    const kt_places *calls = &model->lanes[steps.series.lane].calls;
    KT_EACH(start, &starts) {
        const kt_event *event = &model->trace->host.items[start->place];
        if (model->lane_of[event->track] != steps.series.lane)
            continue;
        const char *name = kt_string(model->tables, start->name);
        steps.name = !steps.name || steps.name == name ? name : glob;
        size_t count = steps.records.count;
        begin_step(timeline, &steps, event);
        inside += steps.records.count > count ? launches_in(model, calls, kt_range_of(event)) : 0;
    }
    kt_range all = {steps.records.items[0].range.start_ns, kt_array_last(&steps.records)->range.end_ns};
    if ((double)inside < WHOLE_STEP * (double)launches_in(model, calls, all))
        end_last_step(timeline, &steps);
    steps.name = kt_say(timeline->workspace, "%s", steps.name);
    kt_array_free(&starts);
    return steps;
}
