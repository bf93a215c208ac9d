/* The inside of a stream, for the files of this folder. */
#ifndef KT_TRACE_STREAM_STATE_H
#define KT_TRACE_STREAM_STATE_H

#include "base/os/process.h"
#include "trace/encoder.h"
#include "trace/sink.h"
#include "trace/stream/backlog.h"
#include "trace/stream/thread_names.h"

/* Locks are taken in the order in which they stand here. */
struct kt_stream {
    kt_stream_desc desc;
    kt_clock clock;
    kt_session session;
    char home[sizeof((kt_control *)0)->home]; /* read at the start, as another thread may be setting a variable later */
    kt_worker writer;
    kt_exit_hook at_exit;
    uint32_t fork_generation;
    kt_stack_source stacks;
    kt_pace *pace, *_Atomic watched_pace; /* the same, or null */
    _Atomic uint32_t last_link;
    atomic_bool is_recording, is_ending, has_finished;
    _Atomic int64_t switched_off_ns;

    kt_mutex life_lock; /* for ending, and for changing sessions */

    kt_mutex switch_lock;
    int triggers; /* its own share of the control's */
    int64_t window_start_ns;

    kt_mutex write_lock;
    kt_sink sink;
    kt_buffer writing;
    int64_t started_ns, last_flush_ns; /* the writer thread's own */

    kt_mutex pack_lock; /* never held while the disk is waited for */
    kt_encoder *encoder;
    kt_buffer packed; /* chunks that are not yet written */
    KT_ARRAY(kt_track) chunk_tracks;
    atomic_bool has_packed;
    bool has_ended;

    kt_mutex definitions_lock;
    kt_trace *definitions; /* has no threads */
    kt_thread_names thread_names;
    bool has_new_definitions;

    kt_backlog backlog;
};

static inline bool kt_stream_is_inherited(const kt_stream *stream)
{
    return stream->fork_generation != kt_fork_generation();
}

/* Makes this process the first of the definitions. */
kt_status kt_stream_describe_process(kt_stream *stream);

/* Adds to the stream's share of the triggers, and switches recording on or off as `kerntime record` wants it. */
void kt_stream_follow_control(kt_stream *stream, int triggers);

/* For each session that it joins, and then on the writer thread. */
void kt_stream_choose_pace(kt_stream *stream);
void kt_stream_watch_pace(kt_stream *stream);

/* Windows are written piece by piece, so that a crash or a ring leaves the right ones. */
void kt_stream_add_window_so_far(kt_stream *stream);

/* Fills chunk_tracks for the events that were last taken. Needs pack_lock and definitions_lock. */
bool kt_stream_list_tracks(kt_stream *stream);

/* Appends the backlog to `packed`, unless there is nothing to say and no flag to carry. */
kt_status kt_stream_pack(kt_stream *stream, uint8_t flags);
void kt_stream_write_chunk(kt_stream *stream, uint8_t flags);

#endif
