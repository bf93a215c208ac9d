/* Turns the recorded signals and waits into the work that each wait is for. trace/event.h has their meaning. */
#include "analysis/graph/builder.h"

/* A queue that only passes signals on is followed back to this many others. */
#define MOST_SOURCES 8

/* The work that must be done for a point in a queue to be reached. */
typedef struct sources {
    uint32_t items[MOST_SOURCES]; /* places in trace->gpu, each on another queue */
    size_t count;
} sources;

typedef struct cursor {
    size_t given;    /* how much of the queue's work it has been given */
    sources reached; /* for the point after that */
} cursor;

/* An event, semaphore or fence. */
typedef struct object {
    bool is_signalled;
    sources sources;
    uint32_t last_early_wait; /* a place in `early_waits`, plus 1 */
} object;

/* A wait that came before any signal. */
typedef struct early_wait {
    const kt_event *mark;
    size_t given;
    uint32_t previous;
} early_wait;

typedef struct resolver {
    kt_builder *builder;
    cursor *cursors; /* for each track */
    KT_ARRAY(object) objects;
    KT_ARRAY(early_wait) early_waits;
    kt_map numbers;
} resolver;

static void add_source(const kt_trace *trace, sources *sources, uint32_t place)
{
    KT_EACH(known, sources) {
        if (trace->gpu.items[*known].track == trace->gpu.items[place].track) {
            *known = KT_MAX(*known, place);
            return;
        }
    }
    if (sources->count < MOST_SOURCES)
        sources->items[sources->count++] = place;
}

/* Moves a queue's cursor past the work that it was given before a time. */
static cursor *advance(resolver *resolver, uint32_t track, int64_t time_ns)
{
    const kt_builder *builder = resolver->builder;
    const kt_places *work = &builder->queues[track].work;
    cursor *cursor = &resolver->cursors[track];
    for (size_t next = cursor->given; next < work->count; next++) {
        const kt_event *event = &builder->trace->gpu.items[work->items[next]];
        uint32_t launch = kt_launch_place(builder->model, event);
        if ((launch == KT_NONE ? event->start_ns : kt_call_range(builder->model, launch).start_ns) >= time_ns)
            break;
        *cursor = (struct cursor){next + 1, {{work->items[next]}, 1}};
    }
    return cursor;
}

static void note_wait(kt_builder *builder, const kt_event *mark, size_t given, const sources *sources)
{
    if (kt_event_track(builder->trace, mark)->kind == KT_TRACK_THREAD) {
        kt_awaited_list *awaited = &builder->lanes[builder->model->lane_of[mark->track]].awaited;
        for (size_t i = 0; i < KT_MAX(sources->count, 1); i++)
            kt_append(awaited, (kt_awaited){mark->start_ns, sources->count ? sources->items[i] : KT_NONE, 0});
        return;
    }
    const kt_places *work = &builder->queues[mark->track].work;
    for (size_t i = 0; given < work->count && i < sources->count; i++) {
        uint32_t *first = &builder->first_awaited[work->items[given]];
        kt_append(&builder->awaited, (kt_awaited){mark->start_ns, sources->items[i], *first});
        *first = (uint32_t)builder->awaited.count;
    }
}

static void wait_for(resolver *resolver, object *object, const kt_event *mark)
{
    cursor *cursor = advance(resolver, mark->track, mark->start_ns);
    if (!object->is_signalled) {
        kt_append(&resolver->early_waits, (early_wait){mark, cursor->given, object->last_early_wait});
        object->last_early_wait = (uint32_t)resolver->early_waits.count;
        return;
    }
    note_wait(resolver->builder, mark, cursor->given, &object->sources);
    KT_EACH(source, &object->sources)
        add_source(resolver->builder->trace, &cursor->reached, *source);
}

static void set(resolver *resolver, object *object, const kt_event *mark)
{
    object->is_signalled = true;
    object->sources = advance(resolver, mark->track, mark->start_ns + 1)->reached;
    while (object->last_early_wait) {
        const early_wait *early = &resolver->early_waits.items[object->last_early_wait - 1];
        note_wait(resolver->builder, early->mark, early->given, &object->sources);
        object->last_early_wait = early->previous;
    }
}

static object *object_of(resolver *resolver, const kt_event *mark)
{
    uint64_t key =
        kt_hash_mix(kt_hash_mix(0, kt_event_track(resolver->builder->trace, mark)->process), (uint64_t)mark->value);
    uint32_t number = kt_number_of(&resolver->numbers, key);
    if (number == resolver->objects.count)
        kt_append(&resolver->objects, (object){0});
    return &resolver->objects.items[number];
}

static bool is_on(const kt_trace *trace, const kt_event *mark, kt_event_kind kind, kt_track_kind track)
{
    return mark->kind == kind && kt_event_track(trace, mark)->kind == track;
}

/* At one time a queue waits before it signals, and a thread can only be waiting for what has been signalled. */
static void resolve_instant(resolver *resolver, const kt_event *first, const kt_event *end)
{
    const kt_trace *trace = resolver->builder->trace;
    for (const kt_event *mark = first; mark < end; mark++)
        if (is_on(trace, mark, KT_EVENT_WAIT, KT_TRACK_QUEUE))
            wait_for(resolver, object_of(resolver, mark), mark);
    for (const kt_event *mark = first; mark < end; mark++)
        if (is_on(trace, mark, KT_EVENT_SIGNAL, KT_TRACK_QUEUE))
            set(resolver, object_of(resolver, mark), mark);
    for (const kt_event *mark = first; mark < end; mark++)
        if (is_on(trace, mark, KT_EVENT_WAIT, KT_TRACK_THREAD))
            wait_for(resolver, object_of(resolver, mark), mark);
}

static int by_time(const void *a, const void *b)
{
    return KT_DESCENDING(((const kt_awaited *)b)->time_ns, ((const kt_awaited *)a)->time_ns);
}

void kt_resolve_signals(kt_builder *builder)
{
    const kt_trace *trace = builder->trace;
    const kt_allocator *scratch = &builder->workspace->allocator;
    bool has_signals = false;
    KT_EACH(mark, &trace->marks)
        has_signals |= is_on(trace, mark, KT_EVENT_SIGNAL, KT_TRACK_QUEUE);
    if (!has_signals)
        return;

    builder->first_awaited = kt_scratch(builder->workspace, trace->gpu.count, sizeof *builder->first_awaited);
    resolver resolver = {builder, kt_scratch(builder->workspace, trace->tracks.count, sizeof(cursor)),
                         .objects.allocator = scratch, .early_waits.allocator = scratch, .numbers.allocator = scratch};
    const kt_event *marks = trace->marks.items;
    for (size_t first = 0, end = 0; first < trace->marks.count; first = end) {
        while (end < trace->marks.count && marks[end].start_ns == marks[first].start_ns)
            end++;
        resolve_instant(&resolver, &marks[first], &marks[end]);
    }
    for (size_t track = 0; resolver.early_waits.count && track < trace->tracks.count; track++)
        KT_SORT(&builder->lanes[track].awaited, by_time);
    kt_array_free(&resolver.objects);
    kt_array_free(&resolver.early_waits);
    kt_map_free(&resolver.numbers);
}
