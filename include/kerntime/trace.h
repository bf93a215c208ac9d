/* Traces in memory, read from .ktrace files. report.h analyses them. */
#ifndef KERNTIME_TRACE_H
#define KERNTIME_TRACE_H

#include <kerntime/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Never changes once it is handed out, so any number of threads may use it. */
typedef struct kt_trace kt_trace;

/* Called now and then during long work, on the thread that asked for it. `total` is 0 where it is not known. */
typedef struct kt_progress {
    void (*update)(void *user, uint64_t done, uint64_t total);
    void *user;
} kt_progress;

/* Reads a whole .ktrace file. One that is cut or damaged gives what it has, and its report says what is missing. */
KT_API kt_status kt_trace_open(const char *path, kt_trace **trace);

/* Writes Chrome JSON for Perfetto or chrome://tracing, which kerntime reads back to the same nanosecond.
 * The file appears whole or not at all. It replaces only an earlier such export, which is kept as NAME.old. */
KT_API kt_status kt_trace_save_chrome(const kt_trace *trace, const char *path);

KT_API void kt_trace_destroy(kt_trace *trace);

/* Events */

/* Either text or a number: `text` is null for a number, and `number` is NaN for text. */
typedef struct kt_event_attribute {
    const char *key, *text;
    double number;
} kt_event_attribute;

/* The fields are the columns of the same names in a CSV export. Text that is not known is "", and a number -1. Later
 * releases add fields at the end. */
typedef struct kt_trace_event {
    int64_t id;
    const char *kind; /* such as "kernel", "copy", "launch_call", "host_scope" or "counter" */
    const char *name;
    int64_t start_ns;    /* from the start of the trace */
    int64_t duration_ns; /* -1 for an event that has a value instead, and for one that could not be timed */
    double value;        /* a counter's level, or an allocation's bytes; NaN for a span */
    int64_t launch_id;   /* of GPU work, the id of the call that launched it */

    int64_t pid;
    int32_t rank, device;
    const char *device_name, *track;

    /* The innermost frame in the program's own code. GPU work has that of its launch. */
    const char *file, *function;
    int32_t line;

    const kt_event_attribute *attributes;
    size_t attribute_count;
} kt_trace_event;

/* For one thread at a time. The trace must outlive it, and may have several. */
typedef struct kt_event_iterator kt_event_iterator;

KT_API kt_status kt_event_iterator_create(const kt_trace *trace, kt_event_iterator **iterator);

/* The next event in order of start, or null after the last. It is valid until the next call, and its text for as long
 * as the trace. */
KT_API const kt_trace_event *kt_event_iterator_next(kt_event_iterator *iterator);

KT_API void kt_event_iterator_destroy(kt_event_iterator *iterator);

#ifdef __cplusplus
}
#endif

#endif
