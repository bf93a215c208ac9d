#include "analysis/graph/running_code.h"

/* The sampler leaves a thread alone for this long after a call. Shorter code only leads up to the next one. */
#define UNSAMPLED_NS (100 * KT_MICROSECOND)

/* Of a process's calls and samples in the user's code: a thread with this share is its main one. */
#define MAIN_SHARE 0.75

struct kt_code_finder {
    const kt_summary *summary;
    const kt_model *model;
    const kt_graph *graph;
    kt_places *samples;  /* for each thread, those with a stack, as places in trace->marks */
    uint32_t *clients;   /* for each lane, the one whose code it runs for: mostly itself */
    kt_map last_between; /* by the stacks of two calls, the place plus 1 of a sample between such calls */
    size_t event_hint, call_hint;
};

static uint32_t stack_at(const kt_code_finder *finder, uint32_t place)
{
    const kt_trace *trace = finder->model->trace;
    return place == KT_NONE ? 0 : kt_event_stack(trace, &trace->host.items[place]);
}

/* As unseen code, with the calls on each side of a time. False if that is inside one. */
static bool find_sides(kt_code_finder *finder, uint32_t lane, int64_t time_ns, kt_running_code *code)
{
    const kt_places *calls = &finder->model->lanes[lane].calls;
    size_t started = finder->call_hint = kt_count_started(finder->model, calls, time_ns, finder->call_hint);
    *code = (kt_running_code){.is_unseen = true,
                              .before = started ? stack_at(finder, calls->items[started - 1]) : 0,
                              .after = started < calls->count ? stack_at(finder, calls->items[started]) : 0};
    return !started || kt_call_range(finder->model, calls->items[started - 1]).end_ns <= time_ns;
}

static uint64_t key_of_sides(const kt_running_code *code)
{
    return (uint64_t)code->before << 32 | code->after;
}

/* For each lane, how many of its calls and samples have a line of the user's. */
static size_t *count_lines(kt_workspace *workspace, const kt_code_finder *finder)
{
    const kt_model *model = finder->model;
    size_t *counts = kt_scratch(workspace, model->trace->tracks.count, sizeof *counts);
    for (uint32_t lane = 1; lane < model->trace->tracks.count; lane++) {
        const kt_lane *own = &model->lanes[lane];
        KT_EACH(place, own->has_python_calls ? &own->events : &own->calls)
            counts[lane] += model->origins[stack_at(finder, *place)].line != 0;
        KT_EACH(place, &finder->samples[lane])
            counts[lane] += kt_origin_of(model, &model->trace->marks.items[*place])->line != 0;
    }
    return counts;
}

/* A runtime such as XLA compiles and copies on threads of its own, which never enter the user's code. They work for the
 * thread that does, if the process has one main such. */
static void find_clients(kt_workspace *workspace, kt_code_finder *finder)
{
    const kt_trace *trace = finder->model->trace;
    size_t *counts = count_lines(workspace, finder);
    struct process {
        uint32_t lane;
        size_t count;
    } *processes = kt_scratch(workspace, trace->processes.count, sizeof *processes);
    for (uint32_t lane = 1; lane < trace->tracks.count; lane++) {
        struct process *process = &processes[trace->tracks.items[lane].process];
        process->lane = counts[lane] > counts[process->lane] ? lane : process->lane;
        process->count += counts[lane];
    }
    finder->clients = kt_scratch(workspace, trace->tracks.count, sizeof *finder->clients);
    for (uint32_t lane = 1; lane < trace->tracks.count; lane++) {
        struct process *process = &processes[trace->tracks.items[lane].process];
        bool is_served =
            !counts[lane] && kt_ratio((int64_t)counts[process->lane], (int64_t)process->count) >= MAIN_SHARE;
        finder->clients[lane] = is_served ? process->lane : lane;
    }
}

kt_code_finder *kt_open_code_finder(kt_workspace *workspace, const kt_summary *summary, const kt_graph *graph)
{
    const kt_trace *trace = summary->trace;
    if (kt_interner_count(&trace->tables.stacks) == 1)
        return NULL;
    kt_code_finder *finder = kt_scratch(workspace, 1, sizeof *finder);
    *finder =
        (kt_code_finder){summary, summary->model, graph, kt_scratch(workspace, trace->tracks.count, sizeof(kt_places)),
                         .last_between.allocator = &workspace->allocator};
    for (uint32_t place = 0; place < trace->marks.count; place++) {
        const kt_event *mark = &trace->marks.items[place];
        if (mark->kind != KT_EVENT_STACK_SAMPLE || !kt_event_stack(trace, mark))
            continue;
        finder->samples[mark->track].allocator = &workspace->allocator;
        kt_append(&finder->samples[mark->track], place);
        kt_running_code sides;
        if (find_sides(finder, summary->model->lane_of[mark->track], kt_middle(kt_range_of(mark)), &sides))
            kt_certain(kt_map_put(&finder->last_between, key_of_sides(&sides), place + UINT64_C(1)));
    }
    find_clients(workspace, finder);
    return finder;
}

static void visit_sample(const kt_code_finder *finder, uint32_t place, int64_t time_ns, kt_code_visitor visitor)
{
    const kt_event *sample = &finder->model->trace->marks.items[place];
    kt_running_code code = {kt_event_stack(finder->model->trace, sample), .state = sample->name};
    visitor.visit(visitor.user, &code, time_ns);
}

/* The last sample that starts by a time, or else the first. */
static size_t seek_sample(const kt_event *marks, const kt_places *samples, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = samples->count; low + 1 < high;) {
        size_t middle = low + (high - low) / 2;
        *(marks[samples->items[middle]].start_ns <= time_ns ? &low : &high) = middle;
    }
    return low;
}

/* The last moment before a call has no sample, so the samples in a range share all of it. False if it has none. */
static bool visit_samples(kt_code_finder *finder, uint32_t lane, kt_range range, const kt_running_code *sides,
                          kt_code_visitor visitor)
{
    const kt_event *marks = finder->model->trace->marks.items;
    const kt_places *samples = &finder->samples[lane];
    size_t first = seek_sample(marks, samples, range.start_ns);
    size_t end = first;
    int64_t seen_ns = 0;
    for (; end < samples->count && marks[samples->items[end]].start_ns < range.end_ns; end++)
        kt_accumulate(&seen_ns, kt_length(kt_clip(kt_range_of(&marks[samples->items[end]]), range)));
    int64_t left_ns = kt_length(range);
    for (size_t i = first; i < end && seen_ns > 0; i++) {
        int64_t own_ns = kt_length(kt_clip(kt_range_of(&marks[samples->items[i]]), range));
        if (!own_ns)
            continue;
        int64_t time_ns = KT_MIN(kt_round(kt_ratio(own_ns, seen_ns) * (double)left_ns), left_ns);
        visit_sample(finder, samples->items[i], time_ns, visitor);
        kt_certain(kt_map_put(&finder->last_between, key_of_sides(sides), samples->items[i] + UINT64_C(1)));
        seen_ns -= own_ns;
        left_ns -= time_ns;
    }
    return left_ns < kt_length(range);
}

static void visit_python_calls(kt_code_finder *finder, uint32_t lane, kt_range range, kt_code_visitor visitor)
{
    kt_scope_walk walk = {finder->summary, &finder->model->lanes[lane], range, .started = finder->event_hint};
    uint32_t node = 0;
    for (int64_t time_ns = 0; kt_next_scope(&walk, &node, &time_ns);)
        visitor.visit(visitor.user, &(kt_running_code){.stack = stack_at(finder, walk.place)}, time_ns);
    finder->event_hint = walk.started;
}

/* Gaps that are shorter than the time between samples have one only now and then, which speaks for the like ones. */
static void visit_code(kt_code_finder *finder, const kt_node *node, kt_range range, kt_code_visitor visitor)
{
    uint32_t lane = finder->clients[node->track];
    if (finder->model->lanes[lane].has_python_calls) {
        visit_python_calls(finder, lane, range, visitor);
        return;
    }
    kt_running_code sides;
    find_sides(finder, lane, kt_middle(node->range), &sides);
    if (visit_samples(finder, lane, range, &sides, visitor))
        return;
    bool is_long = kt_length(node->range) > UNSAMPLED_NS;
    uint64_t like = is_long ? kt_map_get(&finder->last_between, key_of_sides(&sides)) : 0;
    if (like)
        visit_sample(finder, (uint32_t)(like - 1), kt_length(range), visitor);
    else if (lane != node->track || (is_long && node->cause == KT_CAUSE_HOST))
        visitor.visit(visitor.user, &sides, kt_length(range));
    else
        visitor.visit(visitor.user, &(kt_running_code){.stack = sides.after}, kt_length(range));
}

static void visit_host(kt_code_finder *finder, const kt_node *node, const kt_charge *part, kt_code_visitor visitor)
{
    uint32_t stack = stack_at(finder, part->call);
    bool is_code = part->cause == KT_CAUSE_HOST || (part->cause == KT_CAUSE_COMPILATION && node->refills == KT_NONE);
    if (finder->clients[node->track] != node->track ||
        (is_code && (node->role == KT_ROLE_CODE || !finder->model->origins[stack].line)))
        visit_code(finder, node, part->range, visitor);
    else
        visitor.visit(visitor.user, &(kt_running_code){.stack = stack}, kt_length(part->range));
}

void kt_visit_node(kt_code_finder *finder, uint32_t number, kt_code_visitor visitor)
{
    const kt_node *node = &finder->graph->nodes.items[number];
    const kt_trace *trace = finder->model->trace;
    if (kt_is_on_host(node))
        visit_host(finder, node, &(kt_charge){node->range, .call = node->event, .cause = node->cause}, visitor);
    else if (node->role == KT_ROLE_WORK)
        visitor.visit(visitor.user, &(kt_running_code){.stack = kt_event_stack(trace, &trace->gpu.items[node->event])},
                      kt_length(node->range));
}

void kt_visit_charge(kt_code_finder *finder, const kt_charge *charge, kt_code_visitor visitor)
{
    const kt_node *node = &finder->graph->nodes.items[charge->node];
    if (kt_is_on_host(node))
        visit_host(finder, node, charge, visitor);
}

static void add_idle(void *summary, const kt_running_code *code, int64_t time_ns)
{
    kt_add_stack_idle(summary, code->stack, time_ns);
}

void kt_charge_stacks(kt_summary *summary, kt_code_finder *finder, const kt_idle *idle)
{
    for (size_t i = 0; finder && i < idle->charges.count; i++)
        if (idle->charges.items[i].cause != KT_CAUSE_PROFILER)
            kt_visit_charge(finder, &idle->charges.items[i], (kt_code_visitor){add_idle, summary});
}
