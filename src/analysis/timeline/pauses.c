/* A pause is described by looking at the launching thread at a few instants, so one costs the same however many calls
 * it holds. */
#include "analysis/timeline/pauses.h"

#include "analysis/model/names.h"
#include "trace/stacks.h"
#include "trace/thread_states.h"

#define SHORTEST_PAUSE_NS KT_MILLISECOND
#define INSTANTS 15
#define LONGEST_SAMPLE_NS (100 * KT_MILLISECOND)

/* A sample stands for the time before it. A running native thread then rests, and on a busy machine so does the
 * sampler, so this much of a pause's end may be unseen. */
#define LONGEST_UNSEEN_NS (20 * KT_MILLISECOND)

/* In the name of a scope or a function that waits for work, even if it spins meanwhile. */
#define WAITING_WORDS "wait idle poll recv receive accept listen select"

/* What the host did at an instant. */
typedef struct activity {
    int64_t time_ns;
    kt_cause cause;
    uint32_t call; /* or KT_NONE */
} activity;

typedef struct observer {
    const kt_timeline *timeline;
    const kt_lane *lane; /* of the latest known launch; null before there is one */
    uint32_t launch;     /* of the work after the pause, or KT_NONE */
    size_t started;      /* of the lane's calls, at the last instant */
} observer;

static activity host_activity(observer *observer, int64_t time_ns)
{
    const kt_model *model = observer->timeline->model;
    const kt_places *calls = &observer->lane->calls;
    size_t started = observer->started = kt_count_started(model, calls, time_ns, observer->started);
    uint32_t last = started ? calls->items[started - 1] : KT_NONE;
    int64_t returned_ns = started ? kt_call_range(model, last).end_ns : -KT_TIME_LIMIT_NS;
    if (returned_ns > time_ns)
        return (activity){time_ns, model->host[last].cause, last};
    if (started == calls->count)
        return (activity){time_ns, KT_CAUSE_HOST, KT_NONE};

    /* A compiler that runs on the host shows only when its module is loaded. */
    const kt_event *next = &model->trace->host.items[calls->items[started]];
    if (next->kind == KT_EVENT_MODULE_LOAD_CALL)
        return (activity){time_ns, KT_CAUSE_COMPILATION, calls->items[started]};
    return (activity){time_ns, next->start_ns - returned_ns <= KT_BRIEF_NS ? KT_CAUSE_LAUNCH : KT_CAUSE_HOST, KT_NONE};
}

static activity activity_at(observer *observer, int64_t time_ns)
{
    const kt_timeline *timeline = observer->timeline;
    const kt_model *model = timeline->model;
    kt_range instant = {time_ns, time_ns};
    activity seen = observer->lane ? host_activity(observer, time_ns) : (activity){time_ns, KT_CAUSE_UNKNOWN, KT_NONE};
    kt_cause elsewhere = timeline->refresh_rate ? KT_CAUSE_PRESENT : KT_CAUSE_DEPENDENCY;
    bool is_running = seen.cause == KT_CAUSE_HOST || seen.cause == KT_CAUSE_LAUNCH;
    bool is_launched = observer->launch != KT_NONE && kt_call_range(model, observer->launch).end_ns <= time_ns;
    if (kt_ranges_contain(&model->profiling, instant))
        seen.cause = KT_CAUSE_PROFILER;
    else if (is_launched && seen.cause != KT_CAUSE_PRESENT)
        seen = (activity){time_ns, elsewhere, observer->launch};
    else if (is_running && kt_ranges_contain(&model->compiling, instant))
        seen.cause = KT_CAUSE_COMPILATION;
    else if (is_running && observer->launch == KT_NONE)
        seen.cause = KT_CAUSE_UNKNOWN;
    else if (seen.cause == KT_CAUSE_SYNC && (timeline->devices.count > 1 || timeline->refresh_rate))
        seen.cause = elsewhere;
    return seen;
}

/* The middle of the longest run of instants that have the commonest cause and one call. */
static activity main_activity(observer *observer, kt_range range)
{
    activity seen[INSTANTS];
    unsigned votes[KT_CAUSE_COUNT] = {0};
    kt_cause commonest = KT_CAUSE_HOST;
    for (int i = 0; i < INSTANTS; i++) {
        seen[i] = activity_at(observer, range.start_ns + kt_length(range) / INSTANTS / 2 * (2 * i + 1));
        commonest = ++votes[seen[i].cause] > votes[commonest] ? seen[i].cause : commonest;
    }
    size_t middle = 0;
    for (size_t i = 0, run = 0, longest = 0; i < INSTANTS; i++) {
        run = seen[i].cause != commonest ? 0 : run && seen[i].call == seen[i - 1].call ? run + 1 : 1;
        middle = run > longest ? i - run / 2 : middle;
        longest = KT_MAX(longest, run);
    }
    return seen[middle];
}

static bool is_in_a_scope(const kt_model *model, uint32_t place)
{
    while (place != KT_NONE && !model->host[place].is_scope && !model->host[place].is_operator)
        place = model->parents[place];
    return place != KT_NONE;
}

static bool is_at_work(const kt_trace *trace, const kt_event *sample)
{
    const kt_tables *tables = &trace->tables;
    const char *state = kt_event_name(trace, sample);
    if (strcmp(state, KT_STATE_RUNNING) != 0 && strcmp(state, KT_STATE_COLLECTING) != 0)
        return false;
    enum {
        INNERMOST_FRAMES = 8
    };
    uint32_t stack = kt_event_stack(trace, sample);
    for (int depth = 0; stack && depth < INNERMOST_FRAMES; depth++, stack = kt_stack_node_at(tables, stack).parent)
        if (kt_mentions(kt_stack_frame_at(tables, kt_stack_node_at(tables, stack).frame).function, WAITING_WORDS))
            return false;
    return true;
}

/* Whether samples saw the launching thread compute for most of a pause that is long enough to be taken for a rest. */
static bool is_seen_at_work(const observer *observer, kt_range range)
{
    const kt_model *model = observer->timeline->model;
    const kt_events *marks = &model->trace->marks;
    if (kt_length(range) < KT_SHORTEST_STALL_NS)
        return false;
    int64_t working_ns = 0;
    int64_t seen_until_ns = range.start_ns;
    size_t first = kt_array_seek(marks, start_ns, range.start_ns - LONGEST_SAMPLE_NS);
    for (size_t i = first; i < marks->count && marks->items[i].start_ns < range.end_ns; i++) {
        const kt_event *mark = &marks->items[i];
        if (mark->kind != KT_EVENT_STACK_SAMPLE || &model->lanes[model->lane_of[mark->track]] != observer->lane)
            continue;
        seen_until_ns = KT_MAX(seen_until_ns, KT_MIN(mark->end_ns, range.end_ns));
        if (is_at_work(model->trace, mark))
            kt_accumulate(&working_ns, kt_length(kt_clip(kt_range_of(mark), range)));
    }
    int64_t unseen_ns = KT_MIN(range.end_ns - seen_until_ns, LONGEST_UNSEEN_NS);
    return working_ns > (kt_length(range) - unseen_ns) / 2;
}

static kt_pause describe(observer *observer, const kt_gap *gap)
{
    const kt_model *model = observer->timeline->model;
    const kt_event *host = model->trace->host.items;
    activity mostly = main_activity(observer, gap->range);
    kt_pause pause = {.stall = {.range = gap->range, .cause = mostly.cause}, .position = gap->position};
    pause.is_unclaimed = mostly.cause == KT_CAUSE_UNKNOWN;
    if (pause.is_unclaimed || !observer->lane)
        return pause;

    uint32_t scope = kt_innermost_at(model, observer->lane, mostly.time_ns);
    uint32_t responsible = mostly.call == KT_NONE ? scope : mostly.call;
    pause.stall.responsible = responsible == KT_NONE ? NULL : kt_event_name(model->trace, &host[responsible]);
    bool is_claimed = is_in_a_scope(model, scope) && kt_event_duration_ns(&host[scope]) / 2 < kt_length(gap->range) &&
                      !kt_mentions(kt_event_name(model->trace, &host[scope]), WAITING_WORDS);
    pause.is_unclaimed = mostly.cause == KT_CAUSE_HOST && !is_claimed && !is_seen_at_work(observer, gap->range);
    return pause;
}

static void follow_launch(observer *observer, const kt_event *work)
{
    const kt_model *model = observer->timeline->model;
    observer->launch = kt_launch_place(model, work);
    if (observer->launch != KT_NONE)
        observer->lane = &model->lanes[model->lane_of[model->trace->host.items[observer->launch].track]];
}

kt_pause kt_describe_edge(const kt_timeline *timeline, const kt_device_timeline *device, kt_range range)
{
    observer observer = {.timeline = timeline, .launch = KT_NONE};
    const kt_event *first = &timeline->trace->gpu.items[device->work.items[0]];
    if (range.end_ns <= first->start_ns)
        follow_launch(&observer, first);
    return describe(&observer, &(kt_gap){.range = range});
}

static uint64_t name_in_process(const kt_trace *trace, const kt_event *work)
{
    return (uint64_t)kt_event_track(trace, work)->process << 32 | work->name;
}

kt_pauses kt_find_pauses(const kt_timeline *timeline, const kt_device_timeline *device)
{
    const kt_model *model = timeline->model;
    const kt_event *gpu = timeline->trace->gpu.items;
    kt_pauses found = {.allocator = &timeline->workspace->allocator};
    kt_map names = {.allocator = &timeline->workspace->allocator}; /* of the work that has run */
    observer observer = {.timeline = timeline};
    kt_cover computing = kt_cover_within(&device->span);
    size_t passed = 0;
    for (kt_gap gap = {0}; kt_next_gap(timeline, device, &gap);) {
        if (kt_length(gap.range) < SHORTEST_PAUSE_NS || kt_ranges_touch(&model->lost, gap.range))
            continue;
        for (; passed < gap.position; passed++) {
            const kt_event *work = &gpu[device->work.items[passed]];
            kt_number_of(&names, name_in_process(timeline->trace, work));
            if (kt_computes(work) && !kt_is_compilers_trial(timeline, work))
                kt_cover_add(&computing, kt_range_of(work));
        }
        follow_launch(&observer, &gpu[gap.after]);
        kt_pause pause = describe(&observer, &gap);
        pause.computed_ns = computing.total_ns;
        pause.stall.device = device->summary.device;
        pause.precedes_novelty = !kt_map_get(&names, name_in_process(timeline->trace, &gpu[gap.after])) ||
                                 pause.stall.cause == KT_CAUSE_COMPILATION;
        kt_append(&found, pause);
    }
    kt_map_free(&names);
    return found;
}
