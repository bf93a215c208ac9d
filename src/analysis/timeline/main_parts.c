/* What is left of a device's time without start-up and the end. Processes that run one after another each have their
 * own. */
#include "analysis/timeline/pauses.h"

/* A process with less than this share of the largest one's work only prepares for it, or checks its results. */
#define MINOR 0.1

/* With this share of the operations, what follows the last step is a loop of its own, such as an evaluation. */
#define SECOND_LOOP 0.2
#define FEWEST_STEPS_IN_LOOP 3

static const kt_range all_time = {-KT_TIME_LIMIT_NS, KT_TIME_LIMIT_NS};

/* The work of processes that have the device to themselves from their first operation to their last. */
typedef struct turn {
    const kt_timeline *timeline;
    const kt_device_timeline *device;
    kt_range range;    /* reaches the ends of time where no other turn is in the way */
    size_t first, end; /* in the device's work */
    KT_LIST(const kt_pause) pauses;
    int64_t computed_ns, earlier_ns; /* by the device, in it and before it */
} turn;

typedef KT_ARRAY(turn) turns;

/* The GPU time of the frames; all of time if they hold too little of the work to say. */
static kt_range window_by_frames(const kt_timeline *timeline, bool takes_warm_up)
{
    kt_range window = {KT_TIME_LIMIT_NS, -KT_TIME_LIMIT_NS};
    int64_t framed = 0;
    int64_t all = 0;
    KT_EACH(frame, &timeline->frames.records) {
        framed += frame->operations;
        if (frame->operations && (takes_warm_up || !frame->is_warm_up))
            window = (kt_range){KT_MIN(window.start_ns, frame->gpu_range.start_ns),
                                KT_MAX(window.end_ns, frame->gpu_range.end_ns)};
    }
    KT_EACH(device, &timeline->devices)
        all += device->summary.operations;
    if (timeline->frames.records.count < 2 || framed < all / 10 || !kt_length(window))
        return all_time;
    return (kt_range){timeline->trace->is_continuation ? all_time.start_ns : window.start_ns,
                      timeline->trace->is_continued ? all_time.end_ns : window.end_ns};
}

/* Whether what a device computed outside its steady state would be most of all that it did. Copies and a compiler's
 * trials do not count, since loading and tuning a model are start-up however long they take. A pass that is run once to
 * warm up and once in earnest makes two halves, so half is not yet most. */
static bool is_most(int64_t outside_ns, int64_t all_ns)
{
    return (double)outside_ns > 0.52 * (double)all_ns;
}

static const kt_event *work_at(const turn *turn, size_t position)
{
    return &turn->timeline->trace->gpu.items[turn->device->work.items[position]];
}

static int64_t computed_in(const turn *turn, kt_range window)
{
    kt_cover computing = kt_cover_within(&turn->device->span);
    for (size_t position = turn->first; position < turn->end; position++) {
        const kt_event *work = work_at(turn, position);
        if (kt_computes(work) && !kt_is_compilers_trial(turn->timeline, work))
            kt_cover_add(&computing, kt_clip(kt_range_of(work), window));
    }
    return computing.total_ns;
}

/* The last of a list so far takes in all the rest of the device's work. */
static void begin_turn(turns *turns, size_t position, int64_t idle_from_ns)
{
    turn *last = kt_array_last(turns);
    turn next = *last;
    next.range.start_ns = work_at(last, position)->start_ns;
    last->range.end_ns = idle_from_ns;
    last->end = next.first = position;
    for (; next.pauses.count && next.pauses.items->position <= position; next.pauses.count--)
        next.pauses.items++;
    last->pauses.count -= next.pauses.count;
    last->pauses.count -= last->pauses.count && kt_array_last(&last->pauses)->position == position;
    kt_append(turns, next);
}

static turns find_turns(const kt_timeline *timeline, const kt_device_timeline *device, const kt_pauses *pauses)
{
    const kt_trace *trace = timeline->trace;
    const turn whole = {timeline, device, all_time, 0, device->work.count, .pauses = {pauses->items, pauses->count}};
    turns found = {.allocator = &timeline->workspace->allocator};
    kt_append(&found, whole);
    if (trace->processes.count < 2)
        return found;
    kt_map ends = {.allocator = found.allocator}; /* from each process to the position after its last work */
    for (size_t position = 0; position < whole.end; position++)
        kt_certain(kt_map_put(&ends, kt_event_track(trace, work_at(&whole, position))->process, position + 1));
    int64_t reached_ns = all_time.start_ns;
    for (size_t position = 0, end = 0; position < whole.end; position++) {
        const kt_event *work = work_at(&whole, position);
        if (position && position == end && work->start_ns > reached_ns)
            begin_turn(&found, position, reached_ns);
        end = KT_MAX(end, kt_map_get(&ends, kt_event_track(trace, work)->process));
        reached_ns = KT_MAX(reached_ns, work->end_ns);
    }
    kt_map_free(&ends);
    return found;
}

static bool is_continuation(const turn *turn)
{
    return !turn->first && turn->timeline->trace->is_continuation;
}

static bool is_continued(const turn *turn)
{
    return turn->end == turn->device->work.count && turn->timeline->trace->is_continued;
}

/* Without frames, start-up ends with the last long pause before new work, if most of the work follows. Where such
 * pauses go on to the end they are what the program does, and only the first is start-up. */
static int64_t end_of_start_up(const turn *turn)
{
    enum {
        RECURRING = 3
    };
    int64_t first_ns = all_time.start_ns;
    int64_t last_ns = all_time.start_ns;
    size_t late_count = 0;
    KT_EACH(pause, &turn->pauses) {
        kt_range rest = {pause->stall.range.end_ns,
                         KT_MIN(turn->range.end_ns, turn->device->summary.whole.range.end_ns)};
        int64_t length_ns = kt_length(pause->stall.range);
        if (!pause->precedes_novelty || length_ns < KT_SHORTEST_STALL_NS || length_ns < kt_length(rest) / 20)
            continue;
        if (pause->position > (turn->first + turn->end) / 2 ||
            is_most(pause->computed_ns - turn->earlier_ns, turn->computed_ns)) {
            late_count++;
            continue;
        }
        first_ns = first_ns == all_time.start_ns ? rest.start_ns : first_ns;
        last_ns = rest.start_ns;
    }
    return late_count >= RECURRING ? first_ns : last_ns;
}

static bool has_loop_after(const turn *turn, int64_t time_ns)
{
    size_t count = 0;
    size_t computing = 0;
    for (; count < turn->end - turn->first && work_at(turn, turn->end - 1 - count)->start_ns >= time_ns; count++)
        computing += kt_computes(work_at(turn, turn->end - 1 - count));
    size_t all = turn->end - turn->first;
    return (double)computing >= SECOND_LOOP * (double)all &&
           computing * turn->timeline->frames.records.count >= FEWEST_STEPS_IN_LOOP * (all - count);
}

/* The narrowest that holds most of the turn's work: what does cannot be its start-up, or its end. */
static kt_range choose_window(const turn *turn, kt_range warmed_up, kt_range framed)
{
    const kt_timeline *timeline = turn->timeline;
    if (is_continuation(turn) && is_continued(turn))
        return all_time;
    int64_t started_ns = turn->first || kt_sees_start(timeline) ? end_of_start_up(turn) : all_time.start_ns;
    if (!timeline->frames.records.count || !kt_length(kt_clip(framed, turn->range)) ||
        (turn->first && framed.start_ns < turn->range.start_ns))
        return (kt_range){started_ns, all_time.end_ns};
    started_ns = KT_MIN(started_ns, framed.start_ns);
    if (has_loop_after(turn, framed.end_ns))
        warmed_up.end_ns = framed.end_ns = all_time.end_ns;
    const kt_range windows[] = {warmed_up,
                                framed,
                                {started_ns, framed.end_ns},
                                {warmed_up.start_ns, all_time.end_ns},
                                {started_ns, all_time.end_ns}};
    for (size_t i = 0; i < KT_COUNT(windows); i++)
        if (!is_most(turn->computed_ns - computed_in(turn, windows[i]), turn->computed_ns))
            return windows[i];
    return all_time;
}

kt_ranges kt_find_main_parts(const kt_timeline *timeline, const kt_device_timeline *device, const kt_pauses *pauses,
                             const kt_framed_time *framed)
{
    turns turns = find_turns(timeline, device, pauses);
    int64_t most_ns = 0;
    size_t most_operations = 0;
    KT_EACH(turn, &turns) {
        if (!is_continuation(turn) || !is_continued(turn))
            turn->computed_ns = computed_in(turn, all_time);
        turn->earlier_ns = turn->first ? turn[-1].earlier_ns + turn[-1].computed_ns : 0;
        most_ns = KT_MAX(most_ns, turn->computed_ns);
        most_operations = KT_MAX(most_operations, turn->end - turn->first);
    }
    kt_ranges parts = {.allocator = turns.allocator};
    KT_EACH(turn, &turns) {
        bool is_minor = (double)turn->computed_ns < MINOR * (double)most_ns &&
                        (double)(turn->end - turn->first) < MINOR * (double)most_operations;
        if (!is_minor || is_continuation(turn) || is_continued(turn))
            kt_ranges_add(&parts, kt_clip(choose_window(turn, framed->warmed_up, framed->all), turn->range));
    }
    kt_array_free(&turns);
    return parts;
}

kt_framed_time kt_find_framed_time(const kt_timeline *timeline)
{
    return (kt_framed_time){window_by_frames(timeline, true), window_by_frames(timeline, false)};
}
