/* Writers for the formats that other tools open. Each streams the range of a source to a buffer, a shard at a time;
 * docs/exporting.md says what they write. */
#ifndef KT_REPORT_EXPORT_EXPORT_H
#define KT_REPORT_EXPORT_EXPORT_H

#include "report/attributes.h"
#include "trace/shards.h"

typedef kt_status kt_exporter(const kt_source *source, kt_progress progress, kt_buffer *out);

kt_exporter kt_export_chrome, kt_export_perfetto, kt_export_csv, kt_export_folded, kt_export_openmetrics;

/* Whether a shard is the one to write an event. */
static inline bool kt_is_exported(const kt_source *source, const kt_event *event)
{
    return kt_is_own(event) && kt_is_in_range(source, event);
}

/* The events that a shard exports, in order of start, until the output fails. Set the first four fields. */
typedef struct kt_walk {
    const kt_source *source;
    const kt_shard *shard;
    kt_progress progress; /* hears of a source that is one shard */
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

/* The earliest time of any event, from the first shard. A mark can come before the trace's start, and viewers refuse
 * negative times. */
int64_t kt_earliest_time(const kt_source *source, const kt_shard *first);

/* The kt_event_number of the call that launched it, or KT_ABSENT. */
int64_t kt_launch_number(const kt_source *source, const kt_shard *shard, const kt_event *event);

/* Whether an arrow from this call could end at work that only a later shard has. */
static inline bool kt_awaits_work(const kt_shard *shard, const kt_event *call)
{
    return shard->trace->is_continued && call->kind == KT_EVENT_LAUNCH_CALL && !call->link;
}

const char *kt_track_kind_name(kt_track_kind kind);

/* What a viewer calls a process, a device or a track. Each replaces what the buffer held, and returns its text. */
const char *kt_process_title(const kt_trace *trace, uint32_t process, kt_buffer *text);
const char *kt_device_title(const kt_trace *trace, uint32_t device, kt_buffer *text);
const char *kt_track_title(const kt_trace *trace, uint32_t track, kt_buffer *text);

/* Writes the text with each byte that is not valid UTF-8 replaced. */
void kt_put_valid(kt_buffer *out, const char *text);

#endif
