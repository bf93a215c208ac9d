/* A model's layers repeat as surely as its steps do. These are the ways in which the two differ. */
#include "analysis/timeline/launches.h"

/* No model has this many layers, and no layer this many launches. */
#define OUTSIZED 200

/* A layer has threes of its own, such as the query, the key and the value. */
#define FEWEST_LAYERS 4

/* Some launches in a row. */
typedef struct stretch {
    size_t first, end;
} stretch;

static size_t length_of(const kt_cuts *cuts, size_t step)
{
    return cuts->items[step + 1] - cuts->items[step];
}

/* The most steps of one length in a row, as a stretch of steps. */
static stretch longest_run(const kt_cuts *cuts)
{
    stretch longest = {0, 1};
    for (size_t step = 1, first = 0; step + 1 < cuts->count; step++) {
        first = length_of(cuts, step) == length_of(cuts, first) ? first : step;
        longest = step + 1 - first >= longest.end - longest.first ? (stretch){first, step + 1} : longest;
    }
    return longest;
}

static bool is_delimited(const kt_launches *launches, const kt_cuts *cuts)
{
    size_t delimited = 0;
    for (size_t step = 0; step + 1 < cuts->count; step++) {
        const kt_launch *launch = &launches->items[cuts->items[step]];
        const kt_launch *end = &launches->items[cuts->items[step + 1]];
        while (launch < end && !launch->is_awaited && !launch->precedes_pause && !launch->uploads && !launch->downloads)
            launch++;
        delimited += launch < end;
    }
    /* The last may have nothing after it to wait for. */
    return delimited >= 2 && 5 * (delimited + 1) >= 4 * (cuts->count - 1);
}

/* Whether a quarter or more of a step is one unit over and over. */
static bool has_layers(const kt_launch *step, size_t length)
{
    if (length >= OUTSIZED || (length == 1 && step->is_compound))
        return true;
    for (size_t unit = 1; unit * FEWEST_LAYERS <= length; unit++) {
        for (size_t i = unit, repeated = 0; i < length; i++) {
            repeated = step[i].symbol == step[i - unit].symbol ? repeated + 1 : 0;
            if (repeated + unit >= KT_MAX(FEWEST_LAYERS * unit, length / 4))
                return true;
        }
    }
    return false;
}

/* As under CUDA_LAUNCH_BLOCKING, where a wait marks the end of nothing. */
static bool waits_everywhere(const kt_launch *step, size_t length)
{
    size_t waits = 0;
    for (size_t i = 0; i < length; i++)
        waits += step[i].is_awaited;
    return waits > 2 && 2 * waits > length;
}

/* Whether a launch goes straight on to the next. */
static bool runs_on(const kt_launch *launch, bool ignores_waits)
{
    return (ignores_waits || !launch->is_awaited) && !launch->precedes_pause && !launch->downloads &&
           !launch[1].uploads;
}

static bool is_embedded(const kt_launches *launches, stretch steps, bool ignores_waits)
{
    const kt_launch *items = launches->items;
    bool *is_inside = kt_scratch(launches->timeline->workspace, launches->symbol_count, sizeof *is_inside);
    for (size_t i = steps.first; i < steps.end; i++)
        is_inside[items[i].symbol] = true;
    bool has_prologue = false;
    for (size_t i = steps.first; !has_prologue && i && runs_on(&items[i - 1], ignores_waits); i--)
        has_prologue = items[i - 1].computes && !is_inside[items[i - 1].symbol];
    bool has_epilogue = false;
    for (size_t i = steps.end; !has_epilogue && i < launches->count && runs_on(&items[i - 1], ignores_waits); i++)
        has_epilogue = items[i].computes && !is_inside[items[i].symbol];
    kt_free(&launches->timeline->workspace->allocator, is_inside);
    return has_prologue && has_epilogue;
}

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && !strcmp(text + strlen(text) - strlen(ending), ending);
}

static bool names_a_pass(const char *name)
{
    static const char module[] = "nn.Module:"; /* as PyTorch's profiler marks a module's call */
    return !strncmp(name, module, strlen(module)) || ends_with(name, "forward") || ends_with(name, "backward");
}

static bool is_in_a_pass(const kt_launches *launches, stretch steps)
{
    if (launches->lane == KT_NONE)
        return false;
    const kt_model *model = launches->timeline->model;
    /* The ends of the stretch may take in some of the work around the layers. */
    size_t margin = (steps.end - steps.first) / 8;
    int64_t last_ns = launches->events[launches->items[steps.end - 1 - margin].place].start_ns;
    for (uint32_t place = launches->items[steps.first + margin].place; place != KT_NONE; place = model->parents[place])
        if (launches->events[place].end_ns > last_ns &&
            names_a_pass(kt_event_name(model->trace, &launches->events[place])))
            return true;
    return false;
}

/* Such as "FSDP::pre_forward (encoder.block.14)" or "Layer 3". */
static bool numbers_a_layer(const char *name)
{
    static const char *const words[] = {"layer", "block"};
    for (size_t i = 0; i < KT_COUNT(words); i++) {
        for (const char *at = name; (at = strcasestr(at, words[i]));) {
            at += strlen(words[i]);
            at += strspn(at, "s._ [");
            if (*at >= '0' && *at <= '9')
                return true;
        }
    }
    return false;
}

/* Every step comes back to the same layers, so where their scopes hardly recur, the repeats are the layers. */
static bool counts_layers(const kt_launches *launches, stretch steps, size_t step_count)
{
    if (launches->lane == KT_NONE || step_count < FEWEST_LAYERS)
        return false;
    const kt_model *model = launches->timeline->model;
    const kt_events *host = &model->trace->host;
    int64_t last_ns = launches->events[launches->items[steps.end - 1].place].start_ns;
    enum {
        OTHER = 1,
        LAYER
    };
    kt_map kinds = {.allocator = &model->workspace->allocator};
    size_t scope_count = 0, name_count = 0;
    for (size_t i = launches->items[steps.first].place; i < host->count && host->items[i].start_ns <= last_ns; i++) {
        if (!kt_is_host_scope(host->items[i].kind) || model->lane_of[host->items[i].track] != launches->lane)
            continue;
        uint64_t kind = kt_map_get(&kinds, host->items[i].name);
        if (!kind) {
            kind = numbers_a_layer(kt_event_name(model->trace, &host->items[i])) ? LAYER : OTHER;
            kt_certain(kt_map_put(&kinds, host->items[i].name, kind));
            name_count += kind == LAYER;
        }
        scope_count += kind == LAYER;
    }
    kt_map_free(&kinds);
    return 2 * name_count >= KT_MAX(scope_count, step_count);
}

static bool is_minor(const kt_launches *launches, stretch steps)
{
    int64_t inside_ns = 0;
    int64_t after_ns = 0;
    for (size_t i = steps.first; i < launches->count; i++)
        kt_accumulate(i < steps.end ? &inside_ns : &after_ns, launches->items[i].compute_ns);
    return after_ns > inside_ns;
}

kt_step_evidence kt_weigh_steps(const kt_launches *launches, const kt_cuts *cuts)
{
    stretch all = {cuts->items[0], *kt_array_last(cuts)};
    if (all.first == all.end)
        return (kt_step_evidence){0};
    stretch run = longest_run(cuts);
    const kt_launch *step = &launches->items[cuts->items[run.first]];
    size_t length = length_of(cuts, run.first);
    size_t repeats = run.end - run.first;
    /* Where they are the layers of several passes, a run of them is one pass. */
    stretch unbroken = repeats > 2 && length ? (stretch){cuts->items[run.first], cuts->items[run.end]} : all;
    return (kt_step_evidence){
        .is_delimited = is_delimited(launches, cuts),
        .has_layers = has_layers(step, length),
        .is_outsized = length >= OUTSIZED || (repeats >= OUTSIZED && length > 1),
        .is_embedded = is_embedded(launches, unbroken, waits_everywhere(step, length)),
        .is_in_a_pass = is_in_a_pass(launches, unbroken) || counts_layers(launches, all, cuts->count - 1),
        .is_one_of_many = launches->is_one_of_many,
        .is_minor = is_minor(launches, all),
    };
}
