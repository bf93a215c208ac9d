/* The event model: what all five GPU APIs and every imported trace are reduced to. */
#ifndef KT_TRACE_EVENT_H
#define KT_TRACE_EVENT_H

#include "base/status.h"

/* The numbers are stored in trace files: add kinds, never renumber them. */
typedef enum kt_event_kind {
    /* Spans on a queue. All but the last are operations. */
    KT_EVENT_KERNEL = 1,
    KT_EVENT_DISPATCH = 2,
    KT_EVENT_PASS = 3,
    KT_EVENT_DRAW = 4,
    KT_EVENT_COPY = 5,
    KT_EVENT_FILL = 6,
    KT_EVENT_COMMUNICATION = 7,
    KT_EVENT_BATCH = 8,      /* a whole command buffer */
    KT_EVENT_GPU_SCOPE = 15, /* may overlap its siblings, so KT_KEY_PARENT says where it nests */

    /* Spans on a thread, which nest by time. */
    KT_EVENT_HOST_SCOPE = 16, /* the program's own: a scope, an NVTX range, an annotation */
    KT_EVENT_OPERATOR = 17,   /* a framework's, such as aten::mm */
    KT_EVENT_RECORDING = 18,  /* the host's side of a GPU scope, with its name, parent and link; nests nothing */
    KT_EVENT_OVERHEAD = 19,   /* the profiler's own work */
    KT_EVENT_EXTERNAL = 20,   /* a sample that the program measured and handed in, with KT_KEY_TYPE; nests nothing */

    /* API calls: spans on a thread too. One inside another, as a driver's in a runtime's, is part of the outer one. */
    KT_EVENT_LAUNCH_CALL = 32, /* a launch or a submit */
    KT_EVENT_SYNC_CALL = 33,
    KT_EVENT_COPY_CALL = 34,
    KT_EVENT_ALLOCATION_CALL = 35, /* allocating or freeing */
    KT_EVENT_COMPILE_CALL = 36,
    KT_EVENT_MODULE_LOAD_CALL = 37,
    KT_EVENT_PRESENT_CALL = 38,
    KT_EVENT_STARTUP_CALL = 39,
    KT_EVENT_SHUTDOWN_CALL = 40,
    KT_EVENT_OTHER_CALL = 41,

    /* Marks with a span. */
    KT_EVENT_FRAME = 48,  /* a frame or step in host time, on a thread; the name is its series, such as "present" */
    KT_EVENT_WINDOW = 49, /* its process recorded during this span; one with no windows recorded all the time */
    KT_EVENT_STACK_SAMPLE =
        50, /* a thread was seen at its stack, and this span is counted to it; the name is its state */

    /* Marks with a value in place of an end. */
    KT_EVENT_INSTANT = 52,     /* something that the program marked */
    KT_EVENT_METADATA = 53,    /* the program's own key, as the name, with KT_KEY_VALUE */
    KT_EVENT_COUNTER = 54,     /* `real` is the level from now on; on a device's track if it has one */
    KT_EVENT_MEMORY = 55,      /* `value` bytes allocated, or freed if negative; `link` is the same for both */
    KT_EVENT_CALIBRATION = 56, /* a device's clock was matched to the host's within `value` ns */
    KT_EVENT_DROPPED = 57,     /* `value` samples were lost, or an unknown number if negative; the name is why */
    KT_EVENT_INVALID = 58,     /* likewise, had times that cannot be right */
    KT_EVENT_UNSUPPORTED = 59, /* likewise, could not be timed on this device */
    KT_EVENT_NOTE = 60,        /* a sentence for the report's trust section; `value` 1 if the trace is incomplete */

    /* What waits for what. Each lies at a host time inside the call that it belongs to, and `value` is a number for an
     * event, semaphore or fence of its process. A wait is for the last signal of that number, or else the next.
     * Work counts as given to a queue when its launch call begins, and of a wait and a signal at one time the wait
     * comes first. */
    KT_EVENT_SIGNAL = 61, /* on a queue: set when all that the queue has been given so far is done */
    KT_EVENT_WAIT = 62,   /* on a queue: holds up what it is given from now on. On a thread: the call saw it set */

    KT_EVENT_SHADER = 63, /* a piece of code that `record --shaders` kept, or a use of it: see shaders.h */

    KT_EVENT_KIND_LIMIT = 64,
} kt_event_kind;

enum {
    KT_EVENT_UNTIMED = 1, /* keeps its place in the scope tree but has no time: KT_KEY_REASON says why */
    KT_EVENT_PARTIAL = 2, /* the recording started or stopped inside it */

    /* Work that is untimed because its time was impossible, or a calibration that moved its device's work by `value`.
     */
    KT_EVENT_MENDED = 4,
    KT_EVENT_STORED_FLAGS = KT_EVENT_UNTIMED | KT_EVENT_PARTIAL | KT_EVENT_MENDED,

    /* Never in a file. A shard of a long trace holds it as context, and another shard counts it. */
    KT_EVENT_BORROWED = 32,
};

/* Times stay within this of zero, so that any difference of two fits an int64_t. */
#define KT_TIME_LIMIT_NS ((INT64_C(1) << 62) - 1)

static inline int64_t kt_clamp_time(int64_t ns)
{
    return KT_MAX(KT_MIN(ns, KT_TIME_LIMIT_NS), -KT_TIME_LIMIT_NS);
}

#define KT_TRACK_LIMIT (1 << 20)

typedef struct kt_event {
    int64_t start_ns;
    union {
        int64_t end_ns;
        int64_t value;
        double real;
    };
    uint32_t name;   /* a string */
    uint32_t detail; /* a set of attributes, and a stack */
    uint32_t link;   /* joins GPU work to the call that launched it, or is 0: see trace.h */
    uint32_t track : 20, kind : 6, flags : 6;
} kt_event;

static inline bool kt_is_on_gpu(unsigned kind)
{
    return kind < KT_EVENT_HOST_SCOPE;
}

static inline bool kt_is_operation(unsigned kind)
{
    return kind < KT_EVENT_GPU_SCOPE;
}

static inline bool kt_is_call(unsigned kind)
{
    return kind >= KT_EVENT_LAUNCH_CALL && kind < KT_EVENT_FRAME;
}

static inline bool kt_is_mark(unsigned kind)
{
    return kind >= KT_EVENT_FRAME;
}

static inline bool kt_is_edge(unsigned kind)
{
    return kind == KT_EVENT_SIGNAL || kind == KT_EVENT_WAIT;
}

/* Whether it matters outside its own time: an allocation sets the level until it is freed, and the rest speak of the
 * whole trace. */
static inline bool kt_is_lasting(unsigned kind)
{
    return kind == KT_EVENT_MEMORY || kind == KT_EVENT_METADATA || kind == KT_EVENT_WINDOW || kind == KT_EVENT_SHADER ||
           (kind >= KT_EVENT_DROPPED && kind <= KT_EVENT_NOTE);
}

static inline bool kt_has_span(unsigned kind)
{
    return kind < KT_EVENT_INSTANT;
}

/* Whatever is counted or summed over a trace's events takes only these, so that its shards add up. */
static inline bool kt_is_own(const kt_event *event)
{
    return !(event->flags & KT_EVENT_BORROWED);
}

static inline int64_t kt_event_end_ns(const kt_event *event)
{
    return kt_has_span(event->kind) ? event->end_ns : event->start_ns;
}

static inline int64_t kt_event_duration_ns(const kt_event *event)
{
    return kt_event_end_ns(event) - event->start_ns;
}

extern const char *const kt_event_kind_names[KT_EVENT_KIND_LIMIT];

/* The name in reports and exports, such as "dispatch"; null for a number that is no kind. */
static inline const char *kt_event_kind_name(unsigned kind)
{
    return kind < KT_EVENT_KIND_LIMIT ? kt_event_kind_names[kind] : NULL;
}

/* The bit of a kind of call in KT_KEY_VISIBLE_CALLS. */
#define KT_CALL_BIT(kind) (INT64_C(1) << ((kind)-KT_EVENT_LAUNCH_CALL))

#endif
