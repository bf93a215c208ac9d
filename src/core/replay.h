/* Plays marks back in the order in which they ran on one queue or thread, and delivers each scope as it ends. */
#ifndef KT_CORE_REPLAY_H
#define KT_CORE_REPLAY_H

#include "base/buffer.h"
#include "base/clock.h"
#include "core/marks.h"
#include "trace/trace.h"

#include <kerntime/kerntime.h>

struct kt_batch;
struct kt_pending_frame;

/* One end of a scope: a time, or why there is none. */
typedef struct kt_instant {
    kt_timing timing;
    const char *reason;
    int64_t ns;
} kt_instant;

/* A scope between its begin and its end. */
typedef struct kt_running {
    kt_event_kind kind;
    uint64_t id;                     /* its recorder's number and its serial; 0 for a loose one */
    uint64_t order, parent_order;    /* which execution it is, in order of beginning; 0 for no parent */
    uint64_t parent_id;              /* of an explicit parent */
    uint64_t sequence, frame_number; /* of the batch that began it */
    uint32_t link, thread;
    bool is_hull, is_traced;
    kt_instant start;
    int64_t hull_start_ns, hull_end_ns;
    int64_t host_start_ns, submit_ns;
    size_t label_offset, notes_offset;
    kt_buffer text; /* its parent's path, its label, then packed fields; the memory is kept for the next scope */
} kt_running;

/* Set the first fields and leave the rest zero. */
typedef struct kt_replay {
    kt_profiler *profiler;
    uint32_t track;

    KT_ARRAY(kt_running) running;
    size_t depth;
    size_t skipped; /* begins that there was no memory for */
    kt_buffer parent_path;
    uint64_t parent_id;
    bool has_parent;
    int64_t latest_ns;
    uint32_t thread, thread_track;
} kt_replay;

/* A thread's segment has no batch. */
void kt_replay_segment(kt_replay *replay, const kt_segment *segment, const kt_tick_scale *scale,
                       const struct kt_batch *batch);

/* Delivers, untimed, the running scopes that began before this frame. */
void kt_replay_abandon(kt_replay *replay, uint64_t frame_number, kt_instant why, struct kt_pending_frame *frame);
void kt_replay_free(kt_replay *replay);

#endif
