/* What the name of an API call says about it, whoever recorded it. */
#ifndef KT_ANALYSIS_MODEL_CALLS_H
#define KT_ANALYSIS_MODEL_CALLS_H

#include "trace/trace.h"

typedef enum kt_call_trait {
    KT_CALL_POLLS = 1 << 0,            /* asks whether work is done, and returns at once */
    KT_CALL_WAITS_FOR_DEVICE = 1 << 1, /* returns only when all of the device's queues are empty */
    KT_CALL_ORDERS_QUEUES = 1 << 2,    /* signals or waits on a queue, and launches no work */
    KT_CALL_LAUNCHES_KERNEL = 1 << 3,  /* unless it fails or is captured into a graph, a kernel runs */
    KT_CALL_LAUNCHES_GRAPH = 1 << 4,
    KT_CALL_BEGINS_CAPTURE = 1 << 5,
    KT_CALL_ENDS_CAPTURE = 1 << 6,
    KT_CALL_MAKES_GRAPH = 1 << 7,         /* from what was captured */
    KT_CALL_COUNTS_THREADS = 1 << 8,      /* its grid is given in threads, not in workgroups */
    KT_CALL_FREES_DEVICE_MEMORY = 1 << 9, /* to the driver, and not to a pool */
} kt_call_trait;

typedef struct kt_call_meaning {
    kt_event_kind kind; /* KT_EVENT_OTHER_CALL where the name alone does not tell */
    unsigned traits;
} kt_call_meaning;

/* Searches the table, so remember the answer for a name that comes often. */
kt_call_meaning kt_look_up_call(const char *name);

/* The kt_device.api of a call's name: "cuda", "rocm" or "xpu". Null for any other. */
const char *kt_api_of_call(const char *name);

/* What CUPTI reports as overhead is often the program's own cost. KT_EVENT_OVERHEAD if it is the profiler's. */
kt_event_kind kt_kind_of_overhead(const char *name);

/* Whether a scope with this name is a call in Python, as PyTorch's or XLA's profiler traces it. */
bool kt_names_python_call(const char *name);

/* Whether an event is such a call, with the stack that an importer gave it. */
static inline bool kt_is_python_call(const kt_trace *trace, const kt_event *event)
{
    return event->kind == KT_EVENT_HOST_SCOPE && kt_detail_stack(&trace->tables, event->detail) &&
           kt_names_python_call(kt_event_name(trace, event));
}

/* Whether a scope or an operator with this name is a compiler's work, its trial runs included. */
bool kt_names_compilation(const char *name);

#endif
