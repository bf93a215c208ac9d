/* docs/definitions.md has the causes. */
#include "analysis/graph/idle.h"

#include "analysis/graph/path.h"

/* Following a thread through the gaps of each of its devices would cost the product of the two. So for a crowd of
 * devices, a gap is followed back through this many legs. */
#define FOLLOWED_LEGS 32

typedef struct ledger {
    const kt_summary *summary;
    const kt_timeline *timeline;
    const kt_graph *graph;
    kt_idle *idle;
    const kt_device_timeline *device;
    kt_device_idle *account;
    size_t scope_hint;

    /* Of the gap being booked. */
    kt_idle_gap gap;
    bool is_listed;
    bool is_inside; /* both the span and the steady state, as nearly all are */
} ledger;

static int64_t start_of(const kt_scope_walk *walk, size_t number)
{
    const kt_places *events = &walk->lane->events;
    return number < events->count ? kt_visit(walk->summary->model, events, &events->items[number])->start_ns
                                  : INT64_MAX;
}

bool kt_next_scope(kt_scope_walk *walk, uint32_t *node, int64_t *time_ns)
{
    const kt_model *model = walk->summary->model;
    const kt_event *host = model->trace->host.items;
    int64_t now_ns = walk->left.start_ns;
    if (!kt_length(walk->left))
        return false;
    if (!walk->is_begun) {
        walk->started = kt_count_started(model, &walk->lane->events, now_ns, walk->started);
        walk->place = walk->started ? walk->lane->events.items[walk->started - 1] : KT_NONE;
        walk->is_begun = true;
    }
    while (start_of(walk, walk->started) <= now_ns)
        walk->place = walk->lane->events.items[walk->started++];
    while (walk->place != KT_NONE && host[walk->place].end_ns <= now_ns)
        walk->place = model->parents[walk->place];
    int64_t until_ns = KT_MIN(start_of(walk, walk->started), walk->left.end_ns);
    walk->left.start_ns = walk->place == KT_NONE ? until_ns : KT_MIN(until_ns, host[walk->place].end_ns);
    *node = walk->place == KT_NONE ? 0 : walk->summary->nodes[walk->place];
    *time_ns = walk->left.start_ns - now_ns;
    return true;
}

/* Returns the steady part. */
static int64_t book(ledger *ledger, kt_range range, kt_cause cause)
{
    int64_t steady_ns = ledger->is_inside ? kt_length(range) : kt_ranges_overlap(&ledger->device->steady, range);
    ledger->account->whole_ns[cause] +=
        ledger->is_inside ? kt_length(range) : kt_ranges_overlap(&ledger->device->span, range);
    ledger->account->steady_ns[cause] += steady_ns;
    return steady_ns;
}

static void charge(ledger *ledger, kt_range range, uint32_t number, kt_cause cause)
{
    kt_idle *idle = ledger->idle;
    const kt_node *node = &ledger->graph->nodes.items[number];
    int64_t steady_ns = book(ledger, range, cause);
    if (!steady_ns)
        return;
    if (!ledger->is_listed)
        kt_append(&idle->gaps, ledger->gap);
    ledger->is_listed = true;
    if (steady_ns < kt_length(range)) {
        const kt_ranges *steady = &ledger->device->steady;
        range.start_ns = KT_MAX(range.start_ns, steady->items[kt_ranges_seek(steady, range.start_ns + 1)].start_ns);
        range.end_ns = range.start_ns + steady_ns;
    }
    uint32_t call = node->refills == KT_NONE ? node->event : node->refills;
    kt_charge *last = idle->charges.count ? kt_array_last(&idle->charges) : NULL;
    if (last && last->range.start_ns == range.end_ns && last->call == call && last->cause == cause &&
        last->gap == idle->gaps.count - 1 && cause != KT_CAUSE_HOST)
        last->range.start_ns = range.start_ns;
    else
        kt_append(&idle->charges, (kt_charge){range, number, (uint32_t)idle->gaps.count - 1, call, cause});
}

/* The time that work takes to start belongs to its launch. */
static void book_lag(ledger *ledger, const kt_leg *leg)
{
    const kt_trace *trace = ledger->timeline->trace;
    const kt_node *node = &ledger->graph->nodes.items[leg->node];
    const kt_node *from = &ledger->graph->nodes.items[leg->edge->from];
    kt_range starting = {leg->range.start_ns, leg->range.start_ns + kt_starting_ns(ledger->graph, trace, leg)};
    if (kt_is_on_host(from))
        charge(ledger, starting, leg->edge->from,
               from->cause == KT_CAUSE_HOST || from->cause == KT_CAUSE_PROFILER || from->cause == KT_CAUSE_PRESENT
                   ? KT_CAUSE_LAUNCH
                   : kt_cause_of(ledger->timeline->model, from));
    else
        ledger->account->queued_ns += book(ledger, starting, KT_CAUSE_LAUNCH);

    kt_range rest = {starting.end_ns, leg->range.end_ns};
    if (leg->edge->kind == KT_EDGE_VSYNC)
        charge(ledger, rest, leg->node, KT_CAUSE_PRESENT);
    else if (kt_length(rest))
        book(ledger, rest,
             !kt_is_on_host(node) && leg->edge->from && trace->gpu.items[node->event].link ? KT_CAUSE_DEPENDENCY
                                                                                           : KT_CAUSE_UNKNOWN);
}

/* The display's round is no work of the last frame's, so the path stays with the call that waited for it. */
static void book_display(ledger *ledger, kt_path_walk *walk, const kt_leg *leg)
{
    kt_edges edges = kt_edges_of(ledger->graph, leg->node);
    kt_leg waited = *leg;
    KT_EACH(edge, &edges) {
        int64_t end_ns = ledger->graph->nodes.items[edge->from].range.end_ns;
        if (edge->kind != KT_EDGE_VSYNC && end_ns >= ledger->graph->nodes.items[walk->node].range.end_ns) {
            walk->node = edge->from;
            walk->until_ns = waited.range.start_ns = KT_MIN(KT_MAX(end_ns, leg->range.start_ns), leg->range.end_ns);
        }
    }
    book_lag(ledger, &waited);
}

static void book_scopes(ledger *ledger, uint32_t lane, kt_range range)
{
    const kt_summary *summary = ledger->summary;
    if (summary->owners.count < 2)
        return;
    kt_scope_walk walk = {summary, &summary->model->lanes[lane], range, .started = ledger->scope_hint};
    uint32_t node = 0;
    for (int64_t time_ns = 0; kt_next_scope(&walk, &node, &time_ns);)
        kt_accumulate(&ledger->idle->scope_ns[node], time_ns);
    ledger->scope_hint = walk.started;
}

static void book_path(ledger *ledger, uint32_t last, uint32_t lane)
{
    const kt_model *model = ledger->timeline->model;
    kt_range range = ledger->gap.range;
    kt_path_walk walk = {ledger->graph, last, range.start_ns, range.end_ns, .is_at_lag = false};
    size_t left = kt_is_crowded(ledger->timeline, &model->lanes[lane]) ? FOLLOWED_LEGS : SIZE_MAX;
    for (kt_leg leg; left-- && kt_previous_leg(&walk, &leg);) {
        const kt_node *node = &ledger->graph->nodes.items[leg.node];
        if (leg.edge && leg.edge->kind == KT_EDGE_VSYNC)
            book_display(ledger, &walk, &leg);
        else if (leg.edge)
            book_lag(ledger, &leg);
        else if (kt_is_on_host(node))
            charge(ledger, leg.range, leg.node, kt_cause_of(model, node));
        else
            book(ledger, leg.range, leg.node ? KT_CAUSE_DEPENDENCY : KT_CAUSE_UNKNOWN);
    }
    book(ledger, (kt_range){range.start_ns, walk.until_ns}, KT_CAUSE_UNKNOWN);
    if (lane && kt_ranges_touch(&ledger->device->span, range))
        book_scopes(ledger, lane, (kt_range){walk.until_ns, range.end_ns});
}

static kt_range hull_of(const kt_ranges *ranges)
{
    return ranges->count ? (kt_range){ranges->items[0].start_ns, kt_array_last(ranges)->end_ns}
                         : (kt_range){KT_TIME_LIMIT_NS, -KT_TIME_LIMIT_NS};
}

KT_INLINE void book_gap(ledger *ledger, kt_idle_gap gap, uint32_t last, uint32_t lane)
{
    const kt_device_timeline *device = ledger->device;
    kt_range span = hull_of(&device->span);
    kt_range steady = hull_of(&device->steady);
    gap.range =
        kt_clip(gap.range, (kt_range){KT_MIN(span.start_ns, steady.start_ns), KT_MAX(span.end_ns, steady.end_ns)});
    int64_t whole_ns = kt_ranges_overlap(&device->span, gap.range);
    int64_t steady_ns = kt_ranges_overlap(&device->steady, gap.range);
    if (!whole_ns && !steady_ns)
        return;
    ledger->gap = gap;
    ledger->is_listed = false;
    ledger->is_inside = KT_MIN(whole_ns, steady_ns) == kt_length(gap.range);
    if (device->no_work.count && kt_ranges_touch(&device->no_work, gap.range))
        book(ledger, gap.range, KT_CAUSE_NO_WORK);
    else
        book_path(ledger, last, lane);
}

/* One after which nothing is launched. */
static void book_last_gap(ledger *ledger, kt_idle_gap gap)
{
    const kt_trace *trace = ledger->timeline->trace;
    const kt_event *near = &trace->gpu.items[gap.before != KT_NONE ? gap.before : gap.after];
    uint32_t lane = ledger->graph->main_lanes[kt_event_track(trace, near)->process];
    book_gap(ledger, gap, ledger->graph->last_nodes[lane], lane);
}

/* A gap may end in a migration, which has no node. What held up the next work that has one then explains it. */
static void book_device(ledger *ledger)
{
    const kt_model *model = ledger->timeline->model;
    const kt_graph *graph = ledger->graph;
    const kt_event *gpu = model->trace->gpu.items;
    const kt_places *places = &ledger->device->work;
    kt_idle_gap gap = {{-KT_TIME_LIMIT_NS, 0}, KT_NONE, KT_NONE, ledger->device->summary.device};
    for (size_t i = 0, next = 0; i < places->count; i++) {
        const kt_event *work = &gpu[places->items[i]];
        if (work->start_ns > gap.range.start_ns) {
            gap.range.end_ns = work->start_ns;
            gap.after = places->items[i];
            for (next = KT_MAX(next, i); next < places->count && !graph->work_nodes[places->items[next]];)
                next++;
            if (next < places->count) {
                const kt_event *held = &gpu[places->items[next]];
                book_gap(ledger, gap, kt_first_node_of(graph, places->items[next]),
                         held->link ? model->lane_of[kt_launch_of(model->trace, held)->track] : 0);
            } else {
                book_last_gap(ledger, gap);
            }
        }
        gap.before = work->end_ns >= gap.range.start_ns ? places->items[i] : gap.before;
        gap.range.start_ns = KT_MAX(gap.range.start_ns, work->end_ns);
    }
    if (gap.before == KT_NONE)
        return;
    gap.range.end_ns = KT_TIME_LIMIT_NS;
    gap.after = KT_NONE;
    book_last_gap(ledger, gap);
}

const kt_idle *kt_explain_idle(kt_workspace *workspace, const kt_summary *summary, const kt_graph *graph)
{
    const kt_timeline *timeline = summary->timeline;
    kt_idle *idle = kt_scratch(workspace, 1, sizeof *idle);
    *idle = (kt_idle){
        .devices = kt_scratch(workspace, timeline->devices.count, sizeof(kt_device_idle)),
        .scope_ns = kt_scratch(workspace, summary->owners.count, sizeof(int64_t)),
        .charges.allocator = &workspace->allocator,
        .gaps.allocator = &workspace->allocator,
    };
    for (size_t i = 0; i < timeline->devices.count; i++)
        book_device(
            &(ledger){summary, timeline, graph, idle, &timeline->devices.items[i], .account = &idle->devices[i]});
    return idle;
}
