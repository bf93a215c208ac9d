#include "analysis/graph/replay.h"

#include <math.h>

/* A steady state that goes on for longer than this after its last work ends with the host's own. */
#define SHORTEST_TAIL_NS (50 * KT_MICROSECOND)

/* The graph, packed so that a run reads no more memory than it must. A node's edges follow one another. */
typedef struct link {
    int64_t lag_ns;
    uint32_t from;
    uint8_t kind;
    bool is_last; /* of its node */
} link;

/* Beside the bits of a node's dropped edges. */
enum {
    DROPS_LATENCY = 1 << 8,
    HAS_MOVED = 1 << 9,
    IS_EDITED = 1 << 10,
    IS_DOWNLOAD = 1 << 11,
};

/* From a process's first work to its last. */
typedef struct life {
    kt_range range;
    uint32_t process;
    int64_t turn_ns; /* when the first began of those that overlap it, directly or through others */
} life;

/* The time of the work that fills a device. Copies may lie under kernels, so taking them away leaves all of those. */
typedef struct load {
    int64_t all_ns, compute_ns;
} load;

typedef struct kt_replay_state {
    link *links;
    kt_change overhead;

    /* For each node. */
    int64_t *lengths_ns, *changed_ns, *ends_ns;
    int64_t *moved_ns; /* null until some work is moved */
    uint16_t *flags;   /* of the changes in force */

    int64_t *aside_ns;                   /* two for each track: when the work moved off it ends, and the downloads */
    uint32_t *accounts;                  /* for each track: one for each device in each turn */
    load *loads, *changed_loads;         /* for each account */
    int64_t *finishes_ns, *baselines_ns; /* for each process */
    KT_ARRAY(life) lives;                /* of those with work, in order of start */
    kt_workspace *workspace;
} state;

typedef struct squeezer {
    const kt_ranges *ranges;
    int64_t *before_ns; /* for each, the length of those before it */
    size_t hint;
} squeezer;

static inline int64_t squeeze(squeezer *squeezer, int64_t time_ns)
{
    const kt_range *ranges = squeezer->ranges->items;
    size_t i = squeezer->hint;
    if (squeezer->ranges->count > 1 && (time_ns < ranges[i].start_ns || time_ns > ranges[i].end_ns))
        i = squeezer->hint = KT_MIN(kt_ranges_seek(squeezer->ranges, time_ns), squeezer->ranges->count - 1);
    return squeezer->before_ns[i] + kt_length((kt_range){ranges[i].start_ns, KT_MIN(time_ns, ranges[i].end_ns)});
}

/* An edge that had slack keeps its usual lag. One that had none, or less, keeps just that much. */
static int64_t squeezed_lag_ns(int64_t lag_ns, int64_t gap_ns, int64_t squeezed_gap_ns)
{
    if (gap_ns == squeezed_gap_ns)
        return lag_ns;
    return lag_ns >= gap_ns ? squeezed_gap_ns : KT_MIN(KT_MAX(lag_ns, KT_MIN(squeezed_gap_ns, 0)), squeezed_gap_ns);
}

static void find_lives(kt_replay *replay)
{
    state *state = replay->state;
    if (replay->trace->processes.count == 1) {
        kt_append(&state->lives, (life){.turn_ns = -KT_TIME_LIMIT_NS});
        return;
    }
    kt_map numbers = {.allocator = state->lives.allocator};
    int64_t turn_ns = -KT_TIME_LIMIT_NS;
    KT_EACH(node, &replay->graph->nodes) {
        if (node->role != KT_ROLE_WORK)
            continue;
        uint32_t process = replay->trace->tracks.items[node->track].process;
        uint32_t number = kt_number_of(&numbers, process);
        if (number == state->lives.count)
            kt_append(&state->lives, (life){node->range, process, turn_ns});
        kt_range *range = &state->lives.items[number].range;
        range->end_ns = KT_MAX(range->end_ns, node->range.end_ns);
    }
    int64_t reached_ns = state->lives.count ? state->lives.items[0].range.end_ns : 0;
    KT_EACH(life, &state->lives) {
        life->turn_ns = turn_ns = life->range.start_ns > reached_ns ? life->range.start_ns : turn_ns;
        reached_ns = KT_MAX(reached_ns, life->range.end_ns);
    }
    kt_map_free(&numbers);
}

/* A device can be full only from the start of each turn. */
static void open_accounts(kt_replay *replay, squeezer *squeezer)
{
    state *state = replay->state;
    const kt_trace *trace = replay->trace;
    uint32_t *firsts = kt_scratch(state->workspace, trace->processes.count, sizeof *firsts); /* of their turns */
    for (uint32_t i = 0, first = 0; i < state->lives.count; i++) {
        first = state->lives.items[i].turn_ns == state->lives.items[first].turn_ns ? first : i;
        firsts[state->lives.items[i].process] = first;
    }
    kt_map numbers = {.allocator = state->lives.allocator};
    for (size_t place = 1; place < trace->tracks.count; place++) {
        const kt_track *track = &trace->tracks.items[place];
        uint32_t first = track->device == KT_NONE || track->process == KT_NONE ? 0 : firsts[track->process];
        state->accounts[place] = kt_number_of(&numbers, (uint64_t)first << 32 | track->device);
        int64_t turn_ns = first ? squeeze(squeezer, state->lives.items[first].turn_ns) : 0;
        state->loads[state->accounts[place]] = (load){turn_ns, turn_ns};
    }
    kt_map_free(&numbers);
}

static bool computes(const kt_replay *replay, const kt_node *work)
{
    return kt_is_compute(replay->trace->gpu.items[work->event].kind);
}

/* Returns the part of the range that lies after *until_ns, which it moves on. */
static int64_t cover(int64_t *until_ns, kt_range range)
{
    int64_t from_ns = KT_MAX(*until_ns, range.start_ns);
    *until_ns = KT_MAX(from_ns, range.end_ns);
    return *until_ns - from_ns;
}

static void add_load(kt_replay *replay, const kt_node *work, kt_range range, load *filled_until)
{
    load *sum = &replay->state->loads[replay->state->accounts[work->track]];
    load *until = &filled_until[replay->trace->tracks.items[work->track].device];
    sum->all_ns += cover(&until->all_ns, range);
    sum->compute_ns += computes(replay, work) ? cover(&until->compute_ns, range) : 0;
}

static void change_load(kt_replay *replay, const kt_node *work, int64_t added_ns)
{
    load *sum = &replay->state->changed_loads[replay->state->accounts[work->track]];
    kt_accumulate(&sum->all_ns, added_ns);
    kt_accumulate(&sum->compute_ns, computes(replay, work) ? added_ns : 0);
}

/* Leaves each node's squeezed end in ends_ns. */
static void pack(kt_replay *replay, squeezer *squeezer)
{
    const kt_graph *graph = replay->graph;
    state *state = replay->state;
    load *filled_until = kt_scratch(state->workspace, replay->trace->devices.count, sizeof *filled_until);
    for (uint32_t number = 1; number < graph->nodes.count; number++) {
        const kt_node *node = &graph->nodes.items[number];
        int64_t start_ns = squeeze(squeezer, node->range.start_ns);
        state->ends_ns[number] = squeeze(squeezer, node->range.end_ns);
        state->lengths_ns[number] = state->ends_ns[number] - start_ns;
        kt_edges edges = kt_edges_of(graph, number);
        link *packed = &state->links[node->first_edge];
        KT_EACH(edge, &edges) {
            int64_t gap_ns = node->range.start_ns - graph->nodes.items[edge->from].range.end_ns;
            *packed++ = (link){squeezed_lag_ns(edge->lag_ns, gap_ns, start_ns - state->ends_ns[edge->from]), edge->from,
                               (uint8_t)edge->kind, edge == edges.items + edges.count - 1};
        }
        if (node->fills_device)
            add_load(replay, node, (kt_range){start_ns, state->ends_ns[number]}, filled_until);
        if (kt_is_on_host(node) && node->cause == KT_CAUSE_PROFILER && state->lengths_ns[number])
            kt_append(&state->overhead, (kt_edit){number, .removed_ns = kt_length(node->range)});
    }
}

static void add_goal(kt_replay *replay, uint32_t node, uint32_t process)
{
    const int64_t *ends_ns = replay->state->ends_ns;
    kt_append(&replay->goals, (kt_goal){node, process});
    replay->state->finishes_ns[process] = KT_MAX(replay->state->finishes_ns[process], ends_ns[node]);
    replay->last_node = ends_ns[node] > ends_ns[replay->last_node] ? node : replay->last_node;
}

/* The last work of each queue, and the main thread where it goes on after all of that. */
static void choose_goals(kt_workspace *workspace, kt_replay *replay)
{
    const kt_graph *graph = replay->graph;
    const kt_trace *trace = replay->trace;
    const int64_t *ends_ns = replay->state->ends_ns;
    int64_t end_ns = kt_array_last(&replay->ranges)->end_ns;
    uint32_t *lasts = kt_scratch(workspace, trace->tracks.count, sizeof *lasts);
    for (uint32_t number = 1; number < graph->nodes.count; number++) {
        const kt_node *node = &graph->nodes.items[number];
        if (node->role != KT_ROLE_POINT && node->range.start_ns < end_ns &&
            ends_ns[number] >= ends_ns[lasts[node->track]])
            lasts[node->track] = number;
    }
    for (uint32_t track = 1; track < trace->tracks.count; track++)
        if (lasts[track] && trace->tracks.items[track].kind == KT_TRACK_QUEUE)
            add_goal(replay, lasts[track], trace->tracks.items[track].process);
    if (replay->measured_ns - ends_ns[replay->last_node] <= SHORTEST_TAIL_NS)
        return;
    for (uint32_t process = 0; process < trace->processes.count; process++)
        if (lasts[graph->main_lanes[process]])
            add_goal(replay, lasts[graph->main_lanes[process]], process);
}

/* A part of a node's measured time, out of what it has now. */
static int64_t scaled_ns(int64_t part_ns, int64_t measured_ns, int64_t now_ns)
{
    if (part_ns >= measured_ns)
        return now_ns;
    if (measured_ns == now_ns)
        return part_ns;
    return KT_MIN(kt_round((double)part_ns / (double)measured_ns * (double)now_ns), now_ns);
}

static void start_run(kt_replay *replay)
{
    state *state = replay->state;
    memcpy(state->changed_ns, state->lengths_ns, replay->graph->nodes.count * sizeof *state->changed_ns);
    memset(state->flags, 0, replay->graph->nodes.count * sizeof *state->flags);
    memset(state->aside_ns, 0, replay->trace->tracks.count * 2 * sizeof *state->aside_ns);
    memcpy(state->changed_loads, state->loads, replay->trace->tracks.count * sizeof *state->loads);
}

static void move_aside(kt_replay *replay, const kt_edit *edit, int64_t time_ns)
{
    state *state = replay->state;
    uint32_t node = edit->node;
    if (!state->moved_ns)
        state->moved_ns = kt_scratch(state->workspace, replay->graph->nodes.count, sizeof *state->moved_ns);
    state->moved_ns[node] = time_ns + (state->flags[node] & HAS_MOVED ? state->moved_ns[node] : 0);
    state->flags[node] |= HAS_MOVED | (edit->is_download ? IS_DOWNLOAD : 0);
}

/* A change can edit one node several times, so until the run ends_ns holds what the earlier changes left of each. */
static void apply(kt_replay *replay, const kt_change *change, bool is_first)
{
    state *state = replay->state;
    for (size_t i = 0; !is_first && i < change->count; i++)
        state->ends_ns[change->items[i].node] = state->changed_ns[change->items[i].node];
    KT_EACH(edit, change) {
        const kt_node *node = &replay->graph->nodes.items[edit->node];
        if (edit->removed_ns < 0)
            continue;
        state->flags[edit->node] |= IS_EDITED | edit->dropped_edges | (edit->drops_latency ? DROPS_LATENCY : 0);
        if (!edit->removed_ns)
            continue;
        const int64_t *whole_ns = is_first || kt_is_on_host(node) ? state->lengths_ns : state->ends_ns;
        int64_t removed_ns = KT_MIN(scaled_ns(edit->removed_ns, kt_length(node->range), whole_ns[edit->node]),
                                    state->changed_ns[edit->node]);
        state->changed_ns[edit->node] -= removed_ns;
        if (edit->moves_aside)
            move_aside(replay, edit, removed_ns);
        if (node->fills_device)
            change_load(replay, node, -removed_ns);
    }
}

static void apply_setbacks(kt_replay *replay, const kt_change *change)
{
    state *state = replay->state;
    KT_EACH(edit, change) {
        if (edit->removed_ns >= 0 || state->flags[edit->node] & IS_EDITED)
            continue;
        const kt_node *node = &replay->graph->nodes.items[edit->node];
        int64_t added_ns = scaled_ns(-edit->removed_ns, kt_length(node->range), state->lengths_ns[edit->node]);
        state->changed_ns[edit->node] = state->lengths_ns[edit->node] + added_ns;
        if (node->fills_device)
            change_load(replay, node, added_ns);
    }
}

/* Where two nodes overlap, they do so less once the first is shorter. */
static inline int64_t ready_ns(const state *state, const link *link)
{
    int64_t lag_ns = link->lag_ns;
    if (lag_ns < 0 && state->changed_ns[link->from] != state->lengths_ns[link->from])
        lag_ns = (int64_t)((double)lag_ns * kt_ratio(state->changed_ns[link->from], state->lengths_ns[link->from]));
    return state->ends_ns[link->from] + lag_ns;
}

/* Moves `link` on to those of the next node. */
static int64_t start_of_flagged(kt_replay *replay, uint32_t node, const link **next)
{
    state *state = replay->state;
    unsigned flags = state->flags[node];
    uint32_t track = flags & (DROPS_LATENCY | HAS_MOVED) ? replay->graph->nodes.items[node].track : 0;
    int64_t latency_ns =
        flags & DROPS_LATENCY ? replay->graph->latencies[replay->trace->tracks.items[track].device].limit_ns : 0;
    int64_t start_ns = 0;
    int64_t launched_ns = 0;
    const link *link = *next;
    do {
        int64_t time_ns = ready_ns(state, link) - KT_MIN(KT_MAX(link->lag_ns, 0), latency_ns);
        launched_ns = link->kind == KT_EDGE_LAUNCH ? time_ns : launched_ns;
        start_ns = link->kind & flags ? start_ns : KT_MAX(start_ns, time_ns);
    } while (!link++->is_last);
    *next = link;
    int64_t *aside_ns = &state->aside_ns[2 * (size_t)track + (flags & IS_DOWNLOAD ? 1 : 0)];
    if (flags & HAS_MOVED)
        *aside_ns = KT_MIN(KT_MAX(*aside_ns, launched_ns) + state->moved_ns[node], 2 * KT_LONGEST_REPLAY_NS);
    return start_ns;
}

static void run_nodes(kt_replay *replay, uint32_t last_node)
{
    state *state = replay->state;
    const link *link = state->links;
    for (uint32_t node = 1; node <= last_node; node++) {
        int64_t start_ns = 0;
        if (state->flags[node] & ~IS_EDITED) {
            start_ns = start_of_flagged(replay, node, &link);
        } else {
            do {
                int64_t time_ns = ready_ns(state, link);
                start_ns = KT_MAX(start_ns, time_ns);
            } while (!link++->is_last);
        }
        state->ends_ns[node] = KT_MIN(start_ns + state->changed_ns[node], 2 * KT_LONGEST_REPLAY_NS);
    }
}

static void finish_run(kt_replay *replay)
{
    state *state = replay->state;
    memset(state->finishes_ns, 0, replay->trace->processes.count * sizeof *state->finishes_ns);
    KT_EACH(goal, &replay->goals) {
        uint32_t track = replay->graph->nodes.items[goal->node].track;
        const int64_t *aside_ns = &state->aside_ns[2 * (size_t)track];
        int64_t end_ns = KT_MAX(state->ends_ns[goal->node], KT_MAX(aside_ns[0], aside_ns[1]));
        const load *load = &state->changed_loads[state->accounts[track]];
        end_ns = KT_MAX(end_ns, KT_MAX(load->all_ns, load->compute_ns));
        state->finishes_ns[goal->process] = KT_MAX(state->finishes_ns[goal->process], end_ns);
    }
}

static int64_t latest_finish_ns(const kt_replay *replay)
{
    int64_t latest_ns = 0;
    KT_EACH(goal, &replay->goals)
        latest_ns = KT_MAX(latest_ns, replay->state->finishes_ns[goal->process]);
    return latest_ns;
}

static state *allocate_state(kt_workspace *workspace, const kt_graph *graph, const kt_trace *trace)
{
    state *made = kt_scratch(workspace, 1, sizeof *made);
    *made = (state){
        .links = kt_scratch(workspace, graph->edges.count, sizeof(link)),
        .lengths_ns = kt_scratch(workspace, graph->nodes.count, sizeof(int64_t)),
        .ends_ns = kt_scratch(workspace, graph->nodes.count, sizeof(int64_t)),
        .changed_ns = kt_scratch(workspace, graph->nodes.count, sizeof(int64_t)),
        .flags = kt_scratch(workspace, graph->nodes.count, sizeof(uint16_t)),
        .workspace = workspace,
        .overhead.allocator = &workspace->allocator,
        .lives.allocator = &workspace->allocator,
        .aside_ns = kt_scratch(workspace, 2 * trace->tracks.count, sizeof(int64_t)),
        .accounts = kt_scratch(workspace, trace->tracks.count, sizeof(uint32_t)),
        .loads = kt_scratch(workspace, trace->tracks.count, sizeof(load)),
        .changed_loads = kt_scratch(workspace, trace->tracks.count, sizeof(load)),
        .finishes_ns = kt_scratch(workspace, trace->processes.count, sizeof(int64_t)),
        .baselines_ns = kt_scratch(workspace, trace->processes.count, sizeof(int64_t)),
    };
    return made;
}

kt_replay *kt_prepare_replay(kt_workspace *workspace, const kt_graph *graph, const kt_trace *trace, kt_ranges ranges)
{
    kt_replay *replay = kt_scratch(workspace, 1, sizeof *replay);
    *replay = (kt_replay){graph,
                          trace,
                          ranges,
                          kt_ranges_length(&ranges),
                          .goals.allocator = &workspace->allocator,
                          .state = allocate_state(workspace, graph, trace)};
    replay->lengths_ns = replay->state->lengths_ns;
    replay->changed_ns = replay->state->changed_ns;
    replay->ends_ns = replay->state->ends_ns;
    squeezer squeezer = {&replay->ranges, kt_scratch(workspace, ranges.count, sizeof(int64_t)), 0};
    for (size_t i = 1; i < ranges.count; i++)
        squeezer.before_ns[i] = squeezer.before_ns[i - 1] + kt_length(ranges.items[i - 1]);
    find_lives(replay);
    open_accounts(replay, &squeezer);
    pack(replay, &squeezer);
    choose_goals(workspace, replay);

    int64_t unreached_ns = replay->measured_ns - latest_finish_ns(replay);
    start_run(replay);
    run_nodes(replay, (uint32_t)graph->nodes.count - 1);
    finish_run(replay);
    replay->replayed_ns = latest_finish_ns(replay) + unreached_ns;
    if (replay->state->overhead.count)
        kt_price(replay, NULL, 0);
    memcpy(replay->state->baselines_ns, replay->state->finishes_ns, trace->processes.count * sizeof(int64_t));
    return replay;
}

void kt_replay_up_to(kt_replay *replay, const kt_change *const *changes, size_t count, uint32_t last_node)
{
    start_run(replay);
    apply(replay, &replay->state->overhead, true);
    for (size_t i = 0; i < count; i++)
        apply(replay, changes[i], !i);
    for (size_t i = 0; i < count; i++)
        apply_setbacks(replay, changes[i]);
    run_nodes(replay, last_node);
}

/* Processes that do not wait for each other are separate programs, and a fix is worth what it gains in any. Of those
 * that run one after another, it gains in each. */
int64_t kt_price(kt_replay *replay, const kt_change *const *changes, size_t count)
{
    state *state = replay->state;
    kt_replay_up_to(replay, changes, count, (uint32_t)replay->graph->nodes.count - 1);
    finish_run(replay);
    int64_t saving_ns = 0;
    int64_t earlier_ns = 0;
    KT_EACH(life, &state->lives) {
        if (life != state->lives.items && life->turn_ns != life[-1].turn_ns)
            earlier_ns = KT_MIN(saving_ns, replay->measured_ns);
        int64_t own_ns = state->baselines_ns[life->process] - state->finishes_ns[life->process];
        saving_ns = KT_MAX(saving_ns, earlier_ns + KT_MIN(own_ns, replay->measured_ns));
    }
    return KT_MIN(saving_ns, replay->measured_ns);
}
