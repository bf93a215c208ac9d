/* Writers for the formats that other tools open. Each streams a finished trace to a buffer; docs/exporting.md says what
 * they write. */
#ifndef KT_REPORT_EXPORT_EXPORT_H
#define KT_REPORT_EXPORT_EXPORT_H

#include "report/attributes.h"
#include "trace/trace.h"

typedef kt_status kt_exporter(const kt_trace *trace, kt_progress progress, kt_buffer *out);

kt_exporter kt_export_chrome, kt_export_perfetto, kt_export_csv, kt_export_folded;

/* Of the report on the range, which is given as for kt_trace_cut. */
kt_status kt_export_openmetrics(const kt_trace *trace, int64_t from_ns, int64_t to_ns, kt_buffer *out);

/* Makes *part the events that a report counts between two times from the trace's start; a to_ns of 0 is its end.
 * The part borrows all but its events, and keeps the trace's start_ns and end_ns. */
kt_status kt_trace_cut(const kt_trace *trace, int64_t from_ns, int64_t to_ns, kt_trace *part);

/* Appends, out of time order, the earlier allocations that are live at from_ns, so that the part has the true level. */
kt_status kt_trace_cut_keep_memory(const kt_trace *trace, int64_t from_ns, kt_trace *part);
void kt_trace_cut_free(kt_trace *part);

/* Every event of a trace, in order of start, until the output fails. Set the first three fields. */
typedef struct kt_walk {
    const kt_trace *trace;
    kt_progress progress;
    const kt_buffer *out; /* may be null */
    size_t passed[3];     /* of the marks, the host's events and the GPU's */
} kt_walk;

/* Null at the end. */
const kt_event *kt_walk_next(kt_walk *walk);

/* Whether the event's start is a time at all. */
static inline bool kt_has_time(const kt_event *event)
{
    return event->track && !(event->flags & KT_EVENT_UNTIMED);
}

static inline bool kt_has_integer_value(const kt_event *event)
{
    return event->kind > KT_EVENT_COUNTER;
}

/* When the trace starts, in nanoseconds since 1970; KT_ABSENT if its clock is not tied to the calendar. */
int64_t kt_start_unix_ns(const kt_trace *trace);

/* The earliest time of any event. A mark can come before the trace's start, and viewers refuse negative times. */
int64_t kt_earliest_time(const kt_trace *trace);

/* A number for each event of the trace, from 1: the host's, then the GPU's, then the marks. */
uint64_t kt_event_number(const kt_trace *trace, const kt_event *event);

/* The kt_event_number of the call that launched it, or KT_ABSENT. */
int64_t kt_launch_number(const kt_trace *trace, const kt_event *event);

const char *kt_track_kind_name(kt_track_kind kind);

/* What a viewer calls a process, a device or a track. Each replaces what the buffer held, and returns its text. */
const char *kt_process_title(const kt_trace *trace, uint32_t process, kt_buffer *text);
const char *kt_device_title(const kt_trace *trace, uint32_t device, kt_buffer *text);
const char *kt_track_title(const kt_trace *trace, uint32_t track, kt_buffer *text);

/* Writes the text with each byte that is not valid UTF-8 replaced. */
void kt_put_valid(kt_buffer *out, const char *text);

#endif
