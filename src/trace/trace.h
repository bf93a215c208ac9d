/* A trace in memory. Readers and importers build one with the kt_trace_add calls and then finish it; everything else
 * reads a finished one. Adding is not thread-safe, and a finished trace never changes.
 *
 * Links. While a trace is being built, a call and the GPU work that it launched carry the same number from
 * kt_trace_link. Where no call has the number, the first KT_EVENT_RECORDING that has it stands in for one.
 * Finishing turns the numbers into places, which kt_launch_of and kt_first_launched_by follow. */
#ifndef KT_TRACE_TRACE_H
#define KT_TRACE_TRACE_H

#include "base/map.h"
#include "trace/event.h"
#include "trace/stacks.h"

#include <kerntime/trace.h>

/* Text is never null in a trace; on the way in, null means "". */
typedef struct kt_process {
    const char *host;
    const char *clock;      /* processes with the same text share a clock: a boot id, or "" for the wall clock */
    int64_t wall_offset_ns; /* added to its times, gives nanoseconds since 1970 */
    int64_t id;
    int32_t rank; /* -1 outside a job */
    uint32_t detail;
} kt_process;

/* One GPU as one API sees it. Processes of the same host and rank share it. Once the trace is finished, one device has
 * the tracks of all the APIs that use a GPU, and their names with "+" between. */
typedef struct kt_device {
    uint32_t process; /* the first that used it */
    const char *api;  /* vulkan, cuda, opencl, opengl, webgpu, rocm, xpu, mtia, or "" when unknown */
    const char *name;
    const char *identity; /* tells it from others of the same name: a UUID, or else an ordinal */
    uint32_t detail;
} kt_device;

/* The numbers are stored in trace files. */
typedef enum kt_track_kind {
    KT_TRACK_NONE = 0, /* track 0, for marks that belong to the whole trace */
    KT_TRACK_THREAD = 1,
    KT_TRACK_QUEUE = 2,
    KT_TRACK_DEVICE = 3, /* a device's counters, memory and calibrations */
} kt_track_kind;

/* The name of a track of WebGPU scopes that has joined the Vulkan device under it. */
#define KT_WEBGPU_QUEUE "WebGPU queue"

typedef struct kt_track {
    kt_track_kind kind;
    uint32_t process; /* KT_NONE for track 0 */
    uint32_t device;  /* KT_NONE for track 0 and for threads */
    uint64_t id;      /* the thread's or the queue's own */
    const char *name;
} kt_track;

typedef KT_ARRAY(kt_event) kt_events;

/* The links that kt_trace_link has handed out. */
typedef struct kt_link_pages {
    kt_map numbers;
    size_t count, asked_count;
} kt_link_pages;

struct kt_trace {
    kt_tables tables;
    KT_ARRAY(kt_process) processes;
    KT_ARRAY(kt_device) devices;
    KT_ARRAY(kt_track) tracks;

    /* Once finished, each is in order of start, and of two with the same start the longer comes first. */
    kt_events gpu, host, marks;

    /* Once finished, the extent of all timed spans. Reports count time from start_ns. Both are 0 if there are none. */
    int64_t start_ns, end_ns;

    /* Of a shard: whether others come before it, and after it. Work and its launch may then lie in different ones. */
    bool is_continuation, is_continued;
    int64_t own_from_ns, own_to_ns; /* of a shard: its own events start from the first time, and before the second */

    bool is_sealed;         /* its processes, devices and tracks are final, so adding one only finds it */
    kt_interner identities; /* what makes two processes, devices or tracks the same one */
    KT_ARRAY(uint32_t) identified;
    kt_link_pages link_pages;
};

static inline bool kt_is_shard(const kt_trace *trace)
{
    return trace->is_continuation || trace->is_continued;
}

kt_status kt_trace_create(const kt_allocator *allocator, kt_trace **trace);

/* A trace with no events that borrows all else from a sealed one, which must not change while it lives. */
kt_trace kt_trace_sharing(const kt_trace *sealed);
void kt_trace_free_events(kt_trace *trace);

typedef struct kt_event_counts {
    size_t gpu, host, marks;
} kt_event_counts;

static inline kt_event_counts kt_event_counts_of(const kt_trace *trace)
{
    return (kt_event_counts){trace->gpu.count, trace->host.count, trace->marks.count};
}

static inline size_t kt_total_of(kt_event_counts counts)
{
    return counts.gpu + counts.host + counts.marks;
}

static inline void kt_trace_truncate(kt_trace *trace, kt_event_counts counts)
{
    trace->gpu.count = counts.gpu;
    trace->host.count = counts.host;
    trace->marks.count = counts.marks;
}

/* Each returns the index of the one that matches, adding it if it is new, or KT_NONE with kt_last_error() set.
 * Text is copied, `detail` is ignored, and the fields and a track's name are added to what a known one has. */
uint32_t kt_trace_add_process(kt_trace *trace, kt_process process, kt_fields fields);
uint32_t kt_trace_add_device(kt_trace *trace, kt_device device, kt_fields fields);
uint32_t kt_trace_add_track(kt_trace *trace, kt_track track);

/* The trace's number for a link that one source (a stream, a file) calls `id`. Never 0; KT_NONE on failure.
 * Ids that are close together cost the least memory. */
uint32_t kt_trace_link(kt_trace *trace, uint64_t source, uint64_t id);
void kt_forget_links(kt_trace *trace);

/* Whether an event's kind is known and its times are in order and within KT_TIME_LIMIT_NS. */
static inline bool kt_event_is_sound(const kt_event *event)
{
    int64_t end_ns = kt_event_end_ns(event);
    return kt_event_kind_name(event->kind) && event->start_ns >= -KT_TIME_LIMIT_NS && end_ns >= event->start_ns &&
           end_ns <= KT_TIME_LIMIT_NS;
}

/* The event must be sound and on a fitting track. Fails if one of its numbers is KT_NONE, so those need no check. */
KT_INLINE kt_status kt_trace_add_event(kt_trace *trace, const kt_event *event)
{
    kt_events *events = kt_is_on_gpu(event->kind) ? &trace->gpu
                        : kt_is_mark(event->kind) ? &trace->marks
                                                  : &trace->host;
    if (events->count >= KT_NONE - 1)
        return kt_fail(KT_ERROR_LIMIT, "the trace has more than the limit of %u events", KT_NONE - 1);
    if (event->name == KT_NONE || event->detail == KT_NONE || event->link == KT_NONE || !kt_array_push(events, *event))
        return kt_fail_memory();
    return KT_OK;
}

/* Writes "~" for the home folder in each path of a sentence, since reports are passed on. */
void kt_hide_home(char *sentence);

/* Adds a KT_EVENT_NOTE, with the home folder hidden. */
kt_status kt_trace_add_note(kt_trace *trace, bool is_incomplete, const char *format, ...) KT_PRINTF(3);

/* Puts every process on the first one's clock by way of the wall clock, sorts the events and resolves the links. */
kt_status kt_trace_finish(kt_trace *trace);

/* Finishes a trace again, after the times of its GPU events have changed or marks have been added. */
kt_status kt_trace_reorder(kt_trace *trace);

static inline const char *kt_event_name(const kt_trace *trace, const kt_event *event)
{
    return kt_string(&trace->tables, event->name);
}

/* How many operations or calls an event stands for: more than one if it is a group, whose members have no time of
 * their own. */
static inline uint32_t kt_member_count(const kt_trace *trace, const kt_event *event)
{
    bool may_be_group = event->kind == KT_EVENT_DISPATCH || event->kind == KT_EVENT_COPY ||
                        event->kind == KT_EVENT_FILL || event->kind == KT_EVENT_LAUNCH_CALL;
    int64_t count = may_be_group ? kt_detail_integer(&trace->tables, event->detail, KT_KEY_MEMBER_COUNT) : 1;
    return count > 1 && count <= INT32_MAX ? (uint32_t)count : 1;
}

/* Whether an operation ran inside a GPU scope with these times. The library times a scope and a recorder the work in
 * it, each with a clock of its own, so the two may be a little apart. A scope is still no shorter than what it holds.
 */
static inline bool kt_is_held(const kt_event *work, int64_t start_ns, int64_t end_ns)
{
    int64_t length_ns = kt_event_duration_ns(work);
    int64_t middle_ns = work->start_ns + length_ns / 2;
    return work->kind != KT_EVENT_BATCH && start_ns <= middle_ns && middle_ns < end_ns &&
           end_ns - start_ns >= length_ns - length_ns / 500;
}

static inline const kt_track *kt_event_track(const kt_trace *trace, const kt_event *event)
{
    return &trace->tracks.items[event->track];
}

/* The host event that launched an operation, a GPU scope or a KT_EVENT_RECORDING (which may be itself), or null. */
static inline const kt_event *kt_launch_of(const kt_trace *trace, const kt_event *event)
{
    return event->link ? &trace->host.items[event->link - 1] : NULL;
}

/* Where an event came from, or 0. GPU work has its launch's stack, unless a graph's capture gave it its own. */
static inline uint32_t kt_event_stack(const kt_trace *trace, const kt_event *event)
{
    uint32_t stack = kt_detail_stack(&trace->tables, event->detail);
    const kt_event *launch = !stack && kt_is_on_gpu(event->kind) ? kt_launch_of(trace, event) : NULL;
    return launch ? kt_detail_stack(&trace->tables, launch->detail) : stack;
}

/* The earliest GPU event that a call launched, or null. */
static inline const kt_event *kt_first_launched_by(const kt_trace *trace, const kt_event *call)
{
    return call->link ? &trace->gpu.items[call->link - 1] : NULL;
}

/* Links are handed out in runs of this many. */
#define KT_LINK_PAGE 16

/* Every link that has been handed out is below this. */
static inline size_t kt_link_limit(const kt_trace *trace)
{
    return (trace->link_pages.count + 1) * KT_LINK_PAGE;
}

#endif
