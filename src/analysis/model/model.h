/* The first stage of an analysis: what the events mean, whatever part of the trace is asked about.
 *
 * A "place" is an index into trace->gpu or trace->host. Nothing here fails: see workspace.h. */
#ifndef KT_ANALYSIS_MODEL_MODEL_H
#define KT_ANALYSIS_MODEL_MODEL_H

#include "analysis/model/origins.h"
#include "analysis/ranges.h"
#include "analysis/workspace.h"

typedef KT_ARRAY(uint32_t) kt_places;

/* What the trace does not say of a host event. */
typedef struct kt_host_facts {
    uint16_t cause : 4;    /* of a call: the kt_cause that idle time inside it has */
    uint16_t is_scope : 1; /* of the program's own */
    uint16_t is_operator : 1;
    uint16_t is_api : 1;       /* any API call, or a sample that the program handed in */
    uint16_t is_call : 1;      /* an outermost call that the diagnosis knows, or a recording that stands in for one */
    uint16_t launches : 1;     /* GPU work is linked to it, or to a call inside it */
    uint16_t is_read_back : 1; /* a small copy to the host that is waited for, or the wait for one */
    uint16_t is_joined : 1;    /* a read-back that leaves the waiting to the next call */
    uint16_t is_nested : 1;    /* in an event of its own thread */
    uint16_t is_poll : 1;      /* these three are traits of any call: see calls.h */
    uint16_t waits_for_device : 1;
    uint16_t orders_queues : 1;
    uint16_t is_compiling : 1;   /* a compiler's scope or call, or inside one */
    uint16_t is_python_call : 1; /* a scope that a profiler made of one */
} kt_host_facts;

/* What the checks found among the trace's own events. */
typedef struct kt_faults {
    int64_t missing_count;    /* launches whose work was lost */
    int64_t failed_count;     /* rare, lone launches with no work, which are no loss */
    int64_t impossible_count; /* operations that were made untimed */
    int64_t early_count;      /* operations that start before their launch, even with the clock mended */
    int64_t greatest_lead_ns;
    int64_t silence_ns;     /* at the end, in which operators go on and no calls or work were recorded */
    bool has_only_launches; /* of kernels, and no GPU work at all */
} kt_faults;

/* A line of control: a thread, with the threads that only ever work while it waits for them. */
typedef struct kt_lane {
    kt_places events; /* that nest by time */
    kt_places calls;
    bool has_python_calls; /* among its events, which then show all the code that it ran */
} kt_lane;

typedef struct kt_model {
    kt_workspace *workspace; /* that it lives in */
    const kt_trace *trace;
    const kt_tables *tables;

    /* For each host event. */
    kt_host_facts *host;
    uint32_t *parents; /* the place of the event around it, or KT_NONE */

    /* For each track. */
    uint32_t *lane_of; /* the track that leads its lane */
    kt_lane *lanes;

    uint64_t host_kinds;            /* a bit for each kind that there is */
    kt_ranges compiling, profiling; /* on any thread */
    kt_ranges first_uses;           /* of that, in draws and dispatches */
    uint16_t *traits;               /* for each string that names a call or a scope */

    const kt_origin *origins; /* for each stack */

    kt_faults faults;
    kt_ranges lost; /* in which the GPU may have run work that has no record: nothing is concluded from them */
} kt_model;

const kt_model *kt_build_model(kt_workspace *workspace, const kt_trace *trace);

/* The user's line and the module that an event came from. */
static inline const kt_origin *kt_origin_of(const kt_model *model, const kt_event *event)
{
    return &model->origins[kt_event_stack(model->trace, event)];
}

/* Whether any event has the key, which can save a pass over all of them. */
bool kt_is_key_used(const kt_model *model, kt_key key);

/* Whether a copy takes about as long as an empty one would. */
bool kt_is_small_copy(const kt_model *model, const kt_event *copy);

/* Whether a call itself copies the program's data to the device, with no work for the GPU. It may allocate too. */
bool kt_is_upload_call(const kt_model *model, const kt_event *call);

/* Its KT_KEY_MIGRATION; null for anything but a migration. */
static inline const char *kt_migration_cause(const kt_model *model, const kt_event *event)
{
    return event->kind == KT_EVENT_COPY && !event->link ? kt_detail_text(model->tables, event->detail, KT_KEY_MIGRATION)
                                                        : NULL;
}

/* Whether it is a migration that the program did not ask for. */
static inline bool kt_is_demand_paging(const kt_model *model, const kt_event *event)
{
    const char *cause = kt_migration_cause(model, event);
    return cause && strcmp(cause, KT_MIGRATION_PREFETCH) != 0;
}

/* Of a migration. */
static inline bool kt_feeds_gpu(const kt_model *model, const kt_event *event)
{
    const char *direction = kt_detail_text(model->tables, event->detail, KT_KEY_DIRECTION);
    return direction && strcmp(direction, "device_to_host") != 0;
}

/* The innermost event of a lane at a time, or KT_NONE. */
uint32_t kt_innermost_at(const kt_model *model, const kt_lane *lane, int64_t time_ns);

/* How many of the events at these places start at or before the time. */
size_t kt_count_started(const kt_model *model, const kt_places *places, int64_t time_ns, size_t hint);

static inline bool kt_is_timed(const kt_event *event)
{
    return !(event->flags & KT_EVENT_UNTIMED);
}

static inline bool kt_is_compute(unsigned kind)
{
    return kind <= KT_EVENT_DRAW || kind == KT_EVENT_GPU_SCOPE;
}

static inline bool kt_is_host_scope(unsigned kind)
{
    return kind == KT_EVENT_HOST_SCOPE || kind == KT_EVENT_OPERATOR;
}

/* The kt_call_trait bits of a host event; none unless it is a call. */
static inline unsigned kt_traits_of(const kt_model *model, uint32_t place)
{
    const kt_event *event = &model->trace->host.items[place];
    return kt_is_call(event->kind) ? model->traits[event->name] : 0;
}

static inline bool kt_host_has(const kt_model *model, kt_event_kind kind)
{
    return model->host_kinds >> kind & 1;
}

/* Calls lie far apart among a framework's events, and a loop over them would spend its time waiting for memory.
 * These two ask for what the loop will need this many turns later. */
#define KT_PREFETCH_DISTANCE 16

/* The host event at one of a list of places, for a loop that goes through them in order. */
static inline const kt_event *kt_visit(const kt_model *model, const kt_places *places, const uint32_t *place)
{
    if (places->items + places->count - place > KT_PREFETCH_DISTANCE)
        __builtin_prefetch(&model->trace->host.items[place[KT_PREFETCH_DISTANCE]]);
    return &model->trace->host.items[*place];
}

/* For a loop over GPU events that looks at their launches. Unless it is inlined at once, GCC drops it as idle. */
KT_INLINE void kt_prefetch_launches(const kt_model *model, const kt_event *event)
{
    const kt_events *gpu = &model->trace->gpu;
    if (gpu->items + gpu->count - event > KT_PREFETCH_DISTANCE && event[KT_PREFETCH_DISTANCE].link)
        __builtin_prefetch(kt_launch_of(model->trace, &event[KT_PREFETCH_DISTANCE]));
}

/* The outermost call that launched a GPU event, or KT_NONE. */
static inline uint32_t kt_launch_place(const kt_model *model, const kt_event *event)
{
    uint32_t place = event->link - 1;
    while (event->link && !model->host[place].is_call)
        place = model->parents[place];
    return place;
}

/* A recording launches at its start, however long it stays open. */
static inline kt_range kt_call_range(const kt_model *model, uint32_t place)
{
    const kt_event *call = &model->trace->host.items[place];
    return (kt_range){call->start_ns, call->kind == KT_EVENT_RECORDING ? call->start_ns : call->end_ns};
}

#endif
