/* A trace being recorded. Any thread adds events under a short lock, and a writer thread packs and writes them.
 * Memory is bounded: what does not fit is counted, never waited for. Under `kerntime record` a stream joins that
 * recording by itself. One that is open at exit is closed then, and in a forked child every call does nothing. */
#ifndef KT_TRACE_STREAM_H
#define KT_TRACE_STREAM_H

#include "base/clock.h"
#include "base/diagnostics.h"
#include "trace/pace.h"
#include "trace/peaks.h"
#include "trace/session.h"
#include "trace/trace.h"

typedef struct kt_stream kt_stream;

typedef struct kt_stream_desc {
    const char *output;   /* a file to write, or null */
    size_t history_bytes; /* how much to keep in memory for kt_stream_snapshot, compressed */
    bool is_private;      /* stays out of `kerntime record` */
    const char *session;  /* the folder of one to join, in place of the environment's */
    const kt_allocator *allocator;
    kt_diagnostics *diagnostics;
    kt_time_source time;

    /* All optional, and none is called before kt_stream_start. */
    void *user;
    void (*collect)(void *user);           /* on the writer thread, every few milliseconds */
    void (*finish)(void *user);            /* once, before the last chunk; the writer thread has stopped */
    void (*switched)(void *user, bool on); /* recording has come on or is going off; must not call _trigger */
} kt_stream_desc;

/* An event on its way in: as kt_event, with its text still the caller's. */
typedef struct kt_record {
    kt_event_kind kind;
    uint8_t flags;
    uint32_t track;
    uint32_t link;  /* from kt_stream_new_link, or any numbering that the stream's owner keeps to; 0 for none */
    uint32_t stack; /* from kt_stream_stack; 0 for none */
    int64_t start_ns;
    union {
        int64_t end_ns;
        int64_t value;
        double real;
    };
    const char *name;
    kt_fields fields;
} kt_record;

kt_status kt_stream_open(const kt_stream_desc *desc, kt_stream **stream);

/* Starts the writer thread, and calls `switched` if recording is on. */
kt_status kt_stream_start(kt_stream *stream);

/* Stops the writer thread, calls `finish`, and writes the last chunk. Later events are ignored. May be repeated. */
void kt_stream_end(kt_stream *stream);

/* Switches recording off, calls `settle` and writes the session's last chunk. The stream keeps its devices, tracks and
 * stacks, and has no thread until it joins another. For one that writes nowhere else. */
void kt_stream_leave_session(kt_stream *stream, void (*settle)(void *user));
kt_status kt_stream_join_session(kt_stream *stream, const char *folder);

/* Switches recording on or off as the session wants it, without waiting for the writer thread to do so. */
void kt_stream_follow_session(kt_stream *stream);

/* The folder of its session. */
const char *kt_stream_session(const kt_stream *stream);

/* Ends the stream and frees it. */
void kt_stream_close(kt_stream *stream);

/* Call after loading a driver that `collect` or `finish` uses, so that at exit they run before it shuts down. */
void kt_stream_outlast_drivers(kt_stream *stream);

/* These return what kt_trace_add_device and kt_trace_add_track do, for this process. An event on track KT_NONE is
 * counted as dropped, so the result needs no check. A thread with a null name keeps the one that it has.
 * A device gets the peaks that have been measured for it. */
uint32_t kt_stream_device(kt_stream *stream, kt_device device, kt_fields fields);
uint32_t kt_stream_device_track(kt_stream *stream, uint32_t device);
uint32_t kt_stream_queue_track(kt_stream *stream, uint32_t device, uint64_t id, const char *name);
uint32_t kt_stream_thread_track(kt_stream *stream, uint32_t thread_id, const char *name);

/* Adds to what is known of a device. */
void kt_stream_describe_device(kt_stream *stream, uint32_t device, kt_fields fields);

/* The text lasts as long as the stream. */
kt_device_facts kt_stream_device_facts(kt_stream *stream, uint32_t device);

/* NaN if it is not known. */
double kt_stream_device_number(kt_stream *stream, uint32_t device, kt_key key);

/* The stack that is `frame` called from `parent`, which is 0 for the outermost. It lasts as long as the stream. The
 * home folder in a file's name becomes "~". KT_NONE once the table is full, and an event with that has no stack. */
uint32_t kt_stream_stack(kt_stream *stream, uint32_t parent, const kt_stack_frame *frame);

uint32_t kt_stream_new_link(kt_stream *stream);

/* Copies the event. One whose times are not sound is counted as invalid. Whether recording is on is the caller's to
 * check, since work that was launched in a window may be delivered after it. */
void kt_stream_add(kt_stream *stream, const kt_record *record);

/* Adds an API call that the calling thread has just made, and gives it a stack if it has none. An end of 0 becomes
 * now. */
void kt_stream_add_call(kt_stream *stream, kt_record *call);

typedef struct kt_stack_source {
    uint32_t (*stack_of_call)(int64_t duration_ns); /* the calling thread's */
    void (*finish)(void);                           /* as the stream ends, while it still takes events */
} kt_stack_source;

/* Without one, calls have no stacks. Set it before any thread adds a call. */
void kt_stream_set_stack_source(kt_stream *stream, kt_stack_source source);

/* Counts KT_EVENT_DROPPED, _INVALID or _UNSUPPORTED samples; a negative count is an unknown one. The reason must be
 * a string constant. Never fails. */
void kt_stream_count(kt_stream *stream, kt_event_kind kind, const char *reason, int64_t count);

/* Adds a sentence to the report's trust section. */
void kt_stream_note(kt_stream *stream, bool is_incomplete, const char *format, ...) KT_PRINTF(3);

/* Writes what has been added. It may wait for the disk, so it is not for the program's threads unless they ask. */
void kt_stream_flush(kt_stream *stream);

/* Packs the backlog if a chunk's worth is waiting, and leaves the disk to the writer: for threads that add in bulk. */
void kt_stream_relieve(kt_stream *stream);

/* Likewise, but only if events are about to be dropped: for those that hold a lock which the program may want. */
void kt_stream_make_room(kt_stream *stream);

/* Flushes, and reads the history into a finished trace, which the caller destroys. */
kt_status kt_stream_snapshot(kt_stream *stream, kt_trace **trace);
void kt_stream_forget_history(kt_stream *stream);

/* The settings of `kerntime record`, or null outside it. */
const kt_control *kt_stream_control(const kt_stream *stream);

/* Always true outside `record`, until the stream ends. */
bool kt_stream_is_recording(const kt_stream *stream);

/* For events that are delivered late: whether recording has been on at some time since start_ns. */
bool kt_stream_wants(const kt_stream *stream, int64_t start_ns);

/* For --trigger slow: the program has ended a frame, or begun a scope or a launch of this name, which may be null. */
void kt_stream_beat(const kt_stream *stream, kt_beat kind, const char *name);

/* To count in without that call. Null unless the session watches it; it lasts as long as the stream. */
kt_pace *kt_stream_pace(const kt_stream *stream);

/* For --trigger api and --trigger SCOPE: each start (true) is matched by a stop. Takes effect for this stream
 * before it returns, and for the others within a few milliseconds. */
void kt_stream_trigger(kt_stream *stream, bool starts);

#endif
