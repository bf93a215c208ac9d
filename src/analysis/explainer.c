/* A gap lasts until the next work has been launched and has then started. The first part is explained by following
 * the launching thread call by call; docs/definitions.md has the rules. */
#include "analysis/explainer.h"

/* After a call that held the host up, this many launches count as refilling the queue. */
#define REFILL_LAUNCHES 8

/* The host code that a framework needs to get from one call to the next, as a multiple of a launch call's time. */
#define DISPATCH_FACTOR 25
#define LEAST_DISPATCH_NS (100 * KT_MICROSECOND)
#define MOST_DISPATCH_NS (250 * KT_MICROSECOND)

/* Calls further back than this no longer bear on a gap. */
#define REMEMBERED_CALLS 32

/* Of a crowded lane, a gap is followed through this many events on each side of its launch. */
#define FOLLOWED_EVENTS 32

#define MANY_STRETCHES 32

/* Where a lane has been followed to. A turn is a call with the host code that leads up to it. */
typedef struct kt_lane_walk {
    const kt_device_draft *device;
    size_t turn;
    int64_t turn_idle_ns; /* charged to it so far */
    int64_t lead_ns;      /* how far ahead of the GPU the host would be, had the creditor not held it up */
    uint32_t creditor;
    unsigned launches; /* since then */
} walk;

/* One wait in a step, followed by the host's work, is how programs are written. Many are what serialises the two. */
static bool do_waits_hide_host_code(const kt_draft *draft, int64_t dispatch_ns)
{
    enum {
        MANY = 3
    };
    size_t count = 0;
    for (size_t track = 0; track < draft->trace->tracks.count; track++) {
        const kt_places *calls = &draft->model->lanes[track].calls;
        for (size_t i = 1; i < calls->count; i++) {
            if (draft->model->host[calls->items[i - 1]].cause != KT_CAUSE_SYNC)
                continue;
            kt_range between = {kt_call_range(draft->model, calls->items[i - 1]).end_ns,
                                kt_call_range(draft->model, calls->items[i]).start_ns};
            count += kt_length(between) > dispatch_ns;
        }
    }
    size_t frames = draft->analysis->frames.records.count;
    return frames > 1 && count >= MANY * frames;
}

static kt_overlay overlay_of(kt_draft *draft, const kt_ranges *ranges, kt_cause cause)
{
    int64_t *totals_ns = kt_scratch(draft->workspace, ranges->count, sizeof *totals_ns);
    for (size_t i = 0; i < ranges->count; i++)
        totals_ns[i] = (i ? totals_ns[i - 1] : 0) + kt_length(ranges->items[i]);
    return (kt_overlay){.ranges = ranges, .totals_ns = totals_ns, .cause = cause};
}

kt_explainer kt_explainer_open(kt_draft *draft)
{
    const kt_operation_summary *commonest = NULL;
    KT_EACH(row, &draft->summary->all_calls)
        if (row->kind == KT_EVENT_LAUNCH_CALL && (!commonest || row->time.count > commonest->time.count))
            commonest = row;
    double launch_ns = commonest ? (double)commonest->time.p50_ns : 0;
    int64_t dispatch_ns = kt_round_within(DISPATCH_FACTOR * launch_ns, LEAST_DISPATCH_NS, MOST_DISPATCH_NS);
    return (kt_explainer){
        .draft = draft,
        .pieces.allocator = draft->scratch,
        .walks = kt_scratch(draft->workspace, draft->trace->tracks.count, sizeof(walk)),
        .profiling = overlay_of(draft, &draft->model->profiling, KT_CAUSE_PROFILER),
        .compiling = overlay_of(draft, &draft->model->compiling, KT_CAUSE_COMPILATION),
        .dispatch_ns = dispatch_ns,
        .waits_hide_host_code = do_waits_hide_host_code(draft, dispatch_ns),
    };
}

void kt_explainer_begin(kt_explainer *explainer, const kt_device_draft *device)
{
    explainer->device = device;
    explainer->lane = NULL;
}

/* Appends the parts of a piece that lie outside the overlay with `add`, and those inside with its cause. Many short
 * stretches are taken as one of the same length in all, or else every device would pay for each of them. */
static void apply(kt_explainer *explainer, const kt_overlay *overlay, kt_piece piece,
                  void (*add)(kt_explainer *, kt_piece))
{
    const kt_ranges *ranges = overlay->ranges;
    size_t i = kt_ranges_seek(ranges, piece.range.start_ns);
    for (; kt_length(piece.range) && i < ranges->count && ranges->items[i].start_ns < piece.range.end_ns; i++) {
        kt_range inside = kt_clip(piece.range, ranges->items[i]);
        if (i + MANY_STRETCHES < ranges->count && ranges->items[i + MANY_STRETCHES].end_ns < piece.range.end_ns) {
            size_t last = kt_ranges_seek(ranges, piece.range.end_ns) - 1;
            inside.end_ns += overlay->totals_ns[last] - overlay->totals_ns[i];
            i = last;
        }
        kt_piece before = piece;
        before.range.end_ns = inside.start_ns;
        add(explainer, before);
        if (kt_length(inside))
            kt_append(&explainer->pieces, (kt_piece){inside, overlay->cause, .call = piece.call});
        piece.range.start_ns = inside.end_ns;
    }
    add(explainer, piece);
}

static void add_as_it_is(kt_explainer *explainer, kt_piece piece)
{
    if (kt_length(piece.range))
        kt_append(&explainer->pieces, piece);
}

static void add(kt_explainer *explainer, kt_piece piece)
{
    if (explainer->profiling.meets_gap)
        apply(explainer, &explainer->profiling, piece, add_as_it_is);
    else
        add_as_it_is(explainer, piece);
}

/* Compiling may be inside a launch, or on a thread that this one waits for. */
static void add_unless_compiling(kt_explainer *explainer, kt_piece piece)
{
    if (explainer->compiling.meets_gap)
        apply(explainer, &explainer->compiling, piece, add);
    else
        add(explainer, piece);
}

/* Charges what the host's lead would have hidden to the call that took the lead away. Returns what is left. */
static kt_range spend_lead(kt_explainer *explainer, walk *walk, kt_range idle)
{
    int64_t hidden_ns = KT_MIN(walk->lead_ns, kt_length(idle));
    if (hidden_ns) {
        kt_range hidden = {idle.start_ns, idle.start_ns + hidden_ns};
        add_unless_compiling(
            explainer, (kt_piece){hidden, explainer->draft->model->host[walk->creditor].cause, .call = walk->creditor});
        walk->lead_ns -= hidden_ns;
        idle.start_ns = hidden.end_ns;
    }
    return idle;
}

static bool holds_host_up(const kt_draft *draft, uint32_t call)
{
    kt_cause cause = call == KT_NONE ? KT_CAUSE_HOST : draft->model->host[call].cause;
    return cause != KT_CAUSE_HOST && cause != KT_CAUSE_LAUNCH;
}

/* A call that holds the host up, with the host code that would go if it did: the operator that made it, if any,
 * and the way there from the event before. */
static kt_range reach_of(const kt_draft *draft, uint32_t call)
{
    const kt_event *host = draft->trace->host.items;
    kt_range reach = kt_call_range(draft->model, call);
    if (!holds_host_up(draft, call) || draft->model->host[call].cause == KT_CAUSE_PRESENT)
        return reach;
    uint32_t outer = call;
    while (draft->model->parents[outer] != KT_NONE && host[draft->model->parents[outer]].kind == KT_EVENT_OPERATOR)
        outer = draft->model->parents[outer];
    uint32_t earlier = outer != call && outer && host[outer - 1].track == host[outer].track ? outer - 1 : KT_NONE;
    while (earlier != KT_NONE && draft->model->parents[earlier] != draft->model->parents[outer])
        earlier = draft->model->parents[earlier];
    return (kt_range){earlier == KT_NONE ? -KT_TIME_LIMIT_NS : host[earlier].end_ns, host[outer].end_ns};
}

typedef struct turn {
    uint32_t previous, call; /* either may be KT_NONE */
    kt_range approach, inside;
    bool is_direct; /* the approach is no more than dispatch */
    kt_range own;   /* the approach, less what belongs to the calls on each side */
} turn;

static turn turn_at(const kt_explainer *explainer, size_t number)
{
    const kt_places *calls = &explainer->lane->calls;
    turn turn = {
        .previous = number ? calls->items[number - 1] : KT_NONE,
        .call = number < calls->count ? calls->items[number] : KT_NONE,
        .approach = {-KT_TIME_LIMIT_NS, KT_TIME_LIMIT_NS},
        .inside = {KT_TIME_LIMIT_NS, KT_TIME_LIMIT_NS},
    };
    if (turn.previous != KT_NONE)
        turn.approach.start_ns = kt_call_range(explainer->draft->model, turn.previous).end_ns;
    if (turn.call != KT_NONE)
        turn.inside = kt_call_range(explainer->draft->model, turn.call);
    turn.approach.end_ns = turn.inside.start_ns;
    turn.is_direct = kt_length(turn.approach) <= explainer->dispatch_ns;
    turn.own = turn.approach;
    if (turn.is_direct && turn.previous != KT_NONE && turn.call != KT_NONE) {
        turn.own.end_ns =
            KT_MIN(KT_MAX(reach_of(explainer->draft, turn.call).start_ns, turn.own.start_ns), turn.own.end_ns);
        turn.own.start_ns =
            KT_MIN(KT_MAX(reach_of(explainer->draft, turn.previous).end_ns, turn.own.start_ns), turn.own.end_ns);
    }
    /* A compiler that runs on the host shows only when its module is loaded. */
    if (turn.call != KT_NONE && explainer->draft->trace->host.items[turn.call].kind == KT_EVENT_MODULE_LOAD_CALL)
        turn.own.end_ns = turn.own.start_ns;
    return turn;
}

static void explain_host_code(kt_explainer *explainer, walk *walk, const turn *turn, kt_range idle)
{
    bool follows_wait =
        turn->previous != KT_NONE && explainer->draft->model->host[turn->previous].cause == KT_CAUSE_SYNC;
    if (turn->is_direct || (follows_wait && explainer->waits_hide_host_code))
        idle = spend_lead(explainer, walk, idle);
    bool is_dispatch = kt_length(turn->approach) <= KT_BRIEF_NS ||
                       (turn->is_direct && explainer->device->median_work_ns <= KT_BRIEF_NS);
    add_unless_compiling(explainer,
                         (kt_piece){idle, is_dispatch ? KT_CAUSE_LAUNCH : KT_CAUSE_HOST, KT_NONE, follows_wait});
}

static void explain_approach(kt_explainer *explainer, walk *walk, const turn *turn, kt_range idle)
{
    const kt_host_facts *facts = explainer->draft->model->host;
    kt_range leaving = kt_clip(idle, (kt_range){idle.start_ns, turn->own.start_ns});
    kt_range entering = kt_clip(idle, (kt_range){turn->own.end_ns, idle.end_ns});
    if (kt_length(leaving))
        add(explainer, (kt_piece){leaving, facts[turn->previous].cause, .call = turn->previous});
    explain_host_code(explainer, walk, turn, kt_clip(idle, turn->own));
    if (kt_length(entering)) {
        add(explainer, (kt_piece){entering, facts[turn->call].cause, .call = turn->call});
        walk->turn_idle_ns += kt_length(entering);
    }
}

static void explain_call(kt_explainer *explainer, walk *walk, const turn *turn, kt_range idle)
{
    const kt_draft *draft = explainer->draft;
    kt_cause cause = draft->model->host[turn->call].cause;
    walk->turn_idle_ns += kt_length(idle);
    if (cause == KT_CAUSE_LAUNCH)
        idle = spend_lead(explainer, walk, idle);
    /* A wait that outlasts this device's work by far is a wait for something else. */
    if (cause == KT_CAUSE_SYNC && kt_length(idle) > KT_MILLISECOND &&
        (draft->devices.count > 1 || draft->timeline->refresh_rate))
        cause = draft->timeline->refresh_rate ? KT_CAUSE_PRESENT : KT_CAUSE_DEPENDENCY;
    (cause == KT_CAUSE_LAUNCH ? add_unless_compiling : add)(explainer, (kt_piece){idle, cause, .call = turn->call});
}

static void finish_turn(const kt_draft *draft, walk *walk, const turn *turn)
{
    if (holds_host_up(draft, turn->call) && draft->model->host[turn->call].cause != KT_CAUSE_PRESENT) {
        int64_t held_ns = kt_length((kt_range){turn->own.end_ns, turn->inside.end_ns});
        int64_t lost_ns = KT_MAX(held_ns - walk->turn_idle_ns, 0);
        walk->lead_ns = walk->launches ? 0 : walk->lead_ns;
        walk->creditor = lost_ns >= walk->lead_ns ? turn->call : walk->creditor;
        walk->launches = 0;
        kt_accumulate(&walk->lead_ns, lost_ns);
    } else if (draft->model->host[turn->call].launches && ++walk->launches > REFILL_LAUNCHES) {
        walk->lead_ns = 0;
    }
    walk->turn++;
    walk->turn_idle_ns = 0;
}

static walk *catch_up(kt_explainer *explainer, int64_t time_ns)
{
    walk *walk = &explainer->walks[explainer->lane - explainer->draft->model->lanes];
    size_t started = kt_count_started(explainer->draft->model, &explainer->lane->calls, time_ns, walk->turn);
    if (walk->device != explainer->device || started > walk->turn + REMEMBERED_CALLS)
        *walk = (struct kt_lane_walk){explainer->device, .turn = started - KT_MIN(started, REMEMBERED_CALLS)};
    return walk;
}

static walk *follow_host(kt_explainer *explainer, kt_range left)
{
    walk *walk = catch_up(explainer, left.start_ns);
    for (bool is_first = true; kt_length(left);) {
        turn turn = turn_at(explainer, walk->turn);
        if (is_first && turn.inside.end_ns > left.start_ns) {
            bool is_near = turn.is_direct || turn.inside.start_ns <= left.start_ns;
            explainer->was_host_late =
                explainer->device->timeline->sees_waits && !(is_near && holds_host_up(explainer->draft, turn.call));
            is_first = false;
        }
        kt_range idle = {left.start_ns, KT_MIN(turn.inside.start_ns, left.end_ns)};
        if (kt_length(idle))
            explain_approach(explainer, walk, &turn, idle);
        idle = kt_clip(turn.inside, left);
        if (kt_length(idle))
            explain_call(explainer, walk, &turn, idle);
        left.start_ns = KT_MAX(left.start_ns, turn.inside.end_ns);
        if (turn.call != KT_NONE && turn.inside.end_ns <= left.end_ns)
            finish_turn(explainer->draft, walk, &turn);
    }
    return walk;
}

static kt_range near_in(const kt_draft *draft, const kt_places *places, int64_t time_ns)
{
    const kt_event *host = draft->trace->host.items;
    size_t started = kt_count_started(draft->model, places, time_ns, 0);
    return (kt_range){started > FOLLOWED_EVENTS ? host[places->items[started - FOLLOWED_EVENTS]].start_ns : INT64_MIN,
                      started + FOLLOWED_EVENTS < places->count
                          ? host[places->items[started + FOLLOWED_EVENTS]].start_ns
                          : INT64_MAX};
}

/* Following a thread through the gaps of each of its devices would cost the product of the two. */
static void limit_following(kt_explainer *explainer, int64_t launched_ns)
{
    const kt_lane *lane = explainer->lane;
    if (!kt_is_crowded(explainer->draft->timeline, lane))
        return;
    kt_range near = kt_clip(near_in(explainer->draft, &lane->events, launched_ns),
                            near_in(explainer->draft, &lane->calls, launched_ns));
    kt_range followed = kt_clip(explainer->followed, near);
    add_as_it_is(explainer,
                 (kt_piece){{explainer->followed.start_ns, followed.start_ns}, KT_CAUSE_UNKNOWN, .call = KT_NONE});
    explainer->followed = followed;
}

/* With no launch to go by, only a call that held the last launching thread up explains anything. */
static void explain_unlinked(kt_explainer *explainer, kt_range idle)
{
    if (!explainer->lane || kt_length(idle) <= explainer->dispatch_ns) {
        add(explainer, (kt_piece){idle, KT_CAUSE_UNKNOWN, .call = KT_NONE});
        return;
    }
    limit_following(explainer, idle.end_ns);
    follow_host(explainer, explainer->followed);
    KT_EACH(piece, &explainer->pieces)
        if (piece->cause == KT_CAUSE_HOST || piece->cause == KT_CAUSE_LAUNCH)
            piece->cause = KT_CAUSE_UNKNOWN;
}

/* Work that is launched and still does not start waits for another queue, or for the display. */
static void explain_start(kt_explainer *explainer, walk *walk, uint32_t launch, kt_range idle)
{
    const kt_draft *draft = explainer->draft;
    kt_range usual = {idle.start_ns, KT_MIN(idle.start_ns + explainer->device->latency_ns, idle.end_ns)};
    kt_range late = {usual.end_ns, idle.end_ns};
    if (walk && holds_host_up(draft, launch))
        add(explainer, (kt_piece){usual, draft->model->host[launch].cause, .call = launch});
    else
        add(explainer, (kt_piece){walk ? spend_lead(explainer, walk, usual) : usual, KT_CAUSE_LAUNCH, .call = launch});
    if (!kt_length(late))
        return;
    const kt_places *calls = &explainer->lane->calls;
    size_t started = kt_count_started(draft->model, calls, kt_middle(late), 0);
    uint32_t call = started ? calls->items[started - 1] : launch;
    bool presents = draft->model->host[call].cause == KT_CAUSE_PRESENT &&
                    kt_call_range(draft->model, call).end_ns > kt_middle(late);
    kt_cause cause = presents || draft->timeline->refresh_rate ? KT_CAUSE_PRESENT : KT_CAUSE_DEPENDENCY;
    add(explainer, (kt_piece){late, cause, .call = presents ? call : launch});
}

void kt_explain(kt_explainer *explainer, const kt_gap *gap)
{
    const kt_draft *draft = explainer->draft;
    uint32_t launch = kt_launch_place(draft->model, &draft->trace->gpu.items[gap->after]);
    explainer->launch = launch;
    explainer->followed = gap->range;
    explainer->profiling.meets_gap = kt_ranges_touch(&draft->model->profiling, gap->range);
    explainer->compiling.meets_gap = kt_ranges_touch(&draft->model->compiling, gap->range);
    explainer->pieces.count = 0;
    explainer->was_host_late = explainer->was_queued = false;
    if (launch == KT_NONE) {
        explain_unlinked(explainer, gap->range);
        return;
    }
    explainer->lane = &draft->model->lanes[draft->model->lane_of[draft->trace->host.items[launch].track]];
    int64_t launched_ns =
        KT_MIN(KT_MAX(kt_call_range(draft->model, launch).end_ns, gap->range.start_ns), gap->range.end_ns);
    limit_following(explainer, launched_ns);
    explainer->was_queued = launched_ns == gap->range.start_ns;
    walk *walk =
        explainer->was_queued ? NULL : follow_host(explainer, (kt_range){explainer->followed.start_ns, launched_ns});
    explain_start(explainer, walk, launch, (kt_range){launched_ns, gap->range.end_ns});
}
