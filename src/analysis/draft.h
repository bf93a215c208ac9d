/* An analysis in the making: what its passes hand to each other. A "place" is an index into trace->gpu or
 * trace->host. Nothing here fails: see workspace.h. */
#ifndef KT_ANALYSIS_DRAFT_H
#define KT_ANALYSIS_DRAFT_H

#include "analysis/analysis.h"
#include "analysis/ranges.h"
#include "analysis/workspace.h"

#include <stdlib.h>
#include <string.h>

typedef KT_ARRAY(uint32_t) kt_places;
typedef KT_ARRAY(int64_t) kt_durations;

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
    uint16_t is_blamed : 1;    /* for idle time in the steady state */
    uint16_t is_nested : 1;    /* in an event of its own thread */
    uint16_t is_selected : 1;
} kt_host_facts;

/* Likewise of a GPU event. */
typedef struct kt_gpu_facts {
    uint8_t is_selected : 1;
    uint8_t is_work : 1;     /* selected, and a timed operation or a scope that stands in for one */
    uint8_t is_steady : 1;   /* work in the steady state and not in a slow frame */
    uint8_t is_critical : 1; /* were it shorter, what follows would start sooner */
    uint8_t is_claimed : 1;  /* a finding has counted on shortening it */
} kt_gpu_facts;

/* A line of control: a thread, with the threads that only ever work while it waits for them. */
typedef struct kt_lane {
    kt_places events; /* that nest by time */
    kt_places calls;
    uint32_t device_count, last_device; /* that it launches work on */
} kt_lane;

#define KT_CROWD_OF_DEVICES 64

static inline bool kt_is_crowded(const kt_lane *lane)
{
    return lane->device_count > KT_CROWD_OF_DEVICES;
}

/* The idle time of one cause that fell to one piece of code. */
typedef struct kt_blame {
    kt_cause cause;
    const char *owner, *call; /* the scope or operator, and the API call; either may be null */
    int64_t idle_ns, longest_ns;
    kt_range example;       /* the gap with the longest piece */
    uint32_t before, after; /* the operations on each side of that */
} kt_blame;

/* The idle time of one cause in the steady state. */
typedef struct kt_account {
    int64_t usual_ns, slow_ns; /* outside and inside slow frames */
    int64_t count;             /* of the calls to blame, or else of the gaps */
    int64_t read_backs;
    int64_t after_wait_ns; /* host code that ran straight after a wait */
    int64_t queued_ns;     /* between work that was queued already; not in the count */
    kt_blame worst;
    size_t last_gap; /* that was counted */
} kt_account;

typedef struct kt_device_draft {
    kt_device_summary *summary;
    uint32_t detail;
    kt_places work;         /* in order of start, and outermost first */
    kt_ranges span, steady; /* each range begins and ends with work */
    kt_ranges no_work;      /* gaps in which none was offered */
    kt_ranges one_offs;     /* gaps that are listed apart from the steady state */
    kt_places rows;         /* of its operations, largest total first */
    bool sees_waits;
    int64_t median_work_ns;
    int64_t submit_ns;  /* from a submit into an empty queue to the start of its batch; 0 with no batches */
    int64_t latency_ns; /* the most that work launched into an empty queue should take to start */
    kt_account accounts[KT_CAUSE_COUNT];
} kt_device_draft;

struct kt_analysis_index {
    const uint32_t *rows;           /* for each GPU event, its place in `operations`, or KT_NONE */
    const char *const *short_names; /* for each string, or null */
    bool has_links;
};

typedef struct kt_draft {
    const kt_trace *trace;
    const kt_tables *tables;
    kt_analysis_options options;
    kt_analysis *analysis;
    kt_workspace workspace;
    const kt_allocator *scratch;

    /* For each host event. */
    kt_host_facts *host;
    uint32_t *parents; /* the place of the event around it, or KT_NONE */
    uint32_t *nodes;   /* the innermost scope that it is or is in, as a place in `owners`; 0 for none */

    uint64_t host_kinds; /* a bit for each kind that there is */
    kt_places outline;   /* the selected host events that lie in no other selected one, or are API calls or samples */

    /* For each GPU event. */
    kt_gpu_facts *gpu;
    int64_t *nested_ns; /* covered by the work inside it; null if nothing nests */

    /* For each track. */
    uint32_t *lane_of; /* the track that leads its lane */
    kt_lane *lanes;

    kt_ranges windows;                 /* empty if it recorded all the time */
    kt_ranges host_ranges, gpu_ranges; /* what the options and the windows select */
    kt_ranges compiling, profiling;    /* on any thread */
    KT_LIST(kt_device_draft) devices;  /* beside analysis->devices */
    kt_device_draft **device_of;       /* for each of the trace's devices, or null */
    const kt_device_draft *busiest;    /* null if there are no devices */
    struct kt_samples *samples;        /* null if no device was sampled */
    struct kt_cached_shape *shapes;
    KT_LIST(kt_operation_summary) operations, calls; /* with the rows that the filter hides */
    struct kt_scope_tree *tree;
    KT_LIST(const char *) owners; /* for each node of the tree, the name that a programmer would look for */

    uint32_t frame_lane;    /* KT_NONE if unknown */
    size_t frame_hint;      /* where the last search ended */
    int64_t usual_frame_ns; /* 0 with no frames */
    int64_t slow_excess_ns; /* what the slow frames took beyond that */
    double slow_frame_ns;   /* a longer frame is slow */
    bool host_runs_ahead;   /* so frames are measured by the GPU's pace */
    const kt_frame_record *worst_frame;
    int64_t refresh_rate; /* of the display that paces the frames, or 0 */
    KT_ARRAY(kt_stall) stalls;
    KT_ARRAY(kt_finding) findings;
    KT_ARRAY(const char *) notes;
} kt_draft;

/* Zeroed memory until the draft ends, or until kt_free(draft->scratch, ...). */
void *kt_scratch(kt_draft *draft, size_t count, size_t size) __attribute__((returns_nonnull));

/* Zeroed memory and text that last as long as the analysis. */
void *kt_keep(kt_draft *draft, size_t count, size_t size) __attribute__((returns_nonnull));
const char *kt_say(kt_draft *draft, const char *format, ...) KT_PRINTF(2) __attribute__((returns_nonnull));
void *kt_keep_copy(kt_draft *draft, const void *items, size_t count, size_t size);

/* Moves an array of the workspace into a list of the analysis. */
#define KT_PUBLISH(draft, list, array)                                                            \
    ((list)->items = kt_keep_copy(draft, (array)->items, (array)->count, sizeof *(array)->items), \
     (list)->count = (array)->count, kt_array_free(array))

#define KT_SORT(array, compare) \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) : (void)0)

/* For comparisons that put the larger first. */
#define KT_DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

/* Whether any event has the key, which can save a pass over all of them. */
bool kt_is_key_used(const kt_draft *draft, kt_key key);

/* 0 for none. Reorders them. */
int64_t kt_median(kt_durations *times);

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

static inline bool kt_host_has(const kt_draft *draft, kt_event_kind kind)
{
    return draft->host_kinds >> kind & 1;
}

/* Whether a selected host event lies in another, and so adds no time of its own. */
static inline bool kt_is_covered(const kt_draft *draft, size_t place)
{
    return draft->host[place].is_nested && draft->host[draft->parents[place]].is_selected;
}

/* Calls lie far apart among a framework's events, and a loop over them would spend its time waiting for memory.
 * These two ask for what the loop will need this many turns later. */
#define KT_FORESIGHT 16

/* The host event at one of a list of places, for a loop that goes through them in order. */
static inline const kt_event *kt_visit(const kt_draft *draft, const kt_places *places, const uint32_t *place)
{
    if (places->items + places->count - place > KT_FORESIGHT)
        __builtin_prefetch(&draft->trace->host.items[place[KT_FORESIGHT]]);
    return &draft->trace->host.items[*place];
}

/* For a loop over GPU events that looks at their launches. Unless it is inlined at once, GCC drops it as idle. */
KT_INLINE void kt_foresee_launches(const kt_draft *draft, const kt_event *event)
{
    const kt_events *gpu = &draft->trace->gpu;
    if (gpu->items + gpu->count - event > KT_FORESIGHT && event[KT_FORESIGHT].link)
        __builtin_prefetch(kt_launch_of(draft->trace, &event[KT_FORESIGHT]));
}

/* The time of the work at a place, less that of the work inside it. */
static inline int64_t kt_self_ns(const kt_draft *draft, uint32_t place)
{
    return kt_event_duration_ns(&draft->trace->gpu.items[place]) - (draft->nested_ns ? draft->nested_ns[place] : 0);
}

static inline kt_device_draft *kt_device_of(const kt_draft *draft, const kt_event *event)
{
    uint32_t device = kt_event_track(draft->trace, event)->device;
    return device == KT_NONE ? NULL : draft->device_of[device];
}

/* The outermost call that launched a GPU event, or KT_NONE. */
static inline uint32_t kt_launch_place(const kt_draft *draft, const kt_event *event)
{
    uint32_t place = event->link - 1;
    while (event->link && !draft->host[place].is_call)
        place = draft->parents[place];
    return place;
}

/* A recording launches at its start, however long it stays open. */
static inline kt_range kt_call_range(const kt_draft *draft, uint32_t place)
{
    const kt_event *call = &draft->trace->host.items[place];
    return (kt_range){call->start_ns, call->kind == KT_EVENT_RECORDING ? call->start_ns : call->end_ns};
}

/* The row of the work at a place. */
static inline const kt_operation_summary *kt_row_at(const kt_draft *draft, uint32_t place)
{
    return &draft->operations.items[draft->analysis->index->rows[place]];
}

/* The passes, in the order in which they run. Each has the file of its name. */
void kt_analyse_threads(kt_draft *draft);
kt_status kt_analyse_selection(kt_draft *draft);
void kt_analyse_devices(kt_draft *draft);
void kt_analyse_counters(kt_draft *draft);
void kt_analyse_memory(kt_draft *draft);
void kt_analyse_operations(kt_draft *draft);
void kt_analyse_rollups(kt_draft *draft);
void kt_analyse_scopes(kt_draft *draft);
void kt_analyse_frames(kt_draft *draft);
void kt_analyse_pace(kt_draft *draft);
void kt_analyse_steady_state(kt_draft *draft);
void kt_analyse_slow_frames(kt_draft *draft); /* pace.c */
void kt_analyse_idle(kt_draft *draft);
void kt_finish_scopes(kt_draft *draft); /* scopes.c */
void kt_analyse_bottleneck(kt_draft *draft);
void kt_analyse_totals(kt_draft *draft);
void kt_analyse_findings(kt_draft *draft);
void kt_analyse_trust(kt_draft *draft);
void kt_analyse_verdict(kt_draft *draft);

/* threads.c: whether a copy takes about as long as an empty one would. */
bool kt_is_small_copy(const kt_draft *draft, const kt_event *copy);

/* threads.c: the innermost event of a lane at a time, or KT_NONE. */
uint32_t kt_innermost_at(const kt_draft *draft, const kt_lane *lane, int64_t time_ns);

/* threads.c: how many of the events at these places start at or before the time. */
size_t kt_count_started(const kt_draft *draft, const kt_places *places, int64_t time_ns, size_t hint);

/* devices.c: each of the ranges, cut down to begin and end with the device's work. */
kt_ranges kt_trim_to_work(kt_draft *draft, const kt_device_draft *device, const kt_ranges *ranges);

/* devices.c: all but the causes. */
kt_breakdown kt_break_down(const kt_draft *draft, const kt_device_draft *device, const kt_ranges *ranges);

/* A time for each node of the scope tree, of which few may have one. */
typedef struct kt_node_times {
    int64_t *times_ns;
    kt_places nodes; /* those that have */
} kt_node_times;

static inline void kt_add_node_time(kt_node_times *times, uint32_t node, int64_t time_ns)
{
    if (time_ns && !times->times_ns[node])
        kt_append(&times->nodes, node);
    kt_accumulate(&times->times_ns[node], time_ns);
}

/* scopes.c: takes a time for each node. */
void kt_add_scope_idle(kt_draft *draft, const int64_t *idle_ns);

/* scopes.c: the innermost node that holds most of the times without being a mere wrapper around most of the GPU's
 * work; 0 if there is none. The times come to include the children's. */
uint32_t kt_node_holding_most(kt_draft *draft, kt_node_times *times);

/* frames.c: the frame that holds a host time, or that launched a GPU event; null if none does. */
kt_frame_record *kt_frame_at(kt_draft *draft, int64_t time_ns);
kt_frame_record *kt_launching_frame(kt_draft *draft, const kt_event *event);

/* steps.c: the steps of a program that marks none, and what they were taken from; null if it has none. */
typedef KT_ARRAY(kt_frame_record) kt_frame_records;
const char *kt_infer_steps(kt_draft *draft, kt_frame_records *steps);
extern const char kt_inferred_series[];

/* differences.c */
void kt_compare_slow_frames(kt_draft *draft);

/* counters.c: at most KT_TIMELINE_LIMIT of the samples. */
kt_timeline kt_thin(kt_draft *draft, const kt_sample *samples, size_t count);

#endif
