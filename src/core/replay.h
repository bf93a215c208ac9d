/* Plays marks back in the order in which they ran on one queue or thread, and delivers each scope as it ends. */
#ifndef KT_CORE_REPLAY_H
#define KT_CORE_REPLAY_H

#include "base/buffer.h"
#include "base/clock.h"
#include "base/map.h"
#include "core/marks.h"
#include "trace/trace.h"

#include <kerntime/kerntime.h>

/* A path that would be longer stays at the level that it has reached. */
#define KT_PATH_LIMIT 2048

typedef struct kt_reason {
    kt_timing timing;
    const char *text;
} kt_reason;

/* A scope between its begin and its end. */
typedef struct kt_running {
    kt_event_kind kind;
    uint32_t recorder, serial;    /* a loose one has serial 0 */
    uint64_t order, parent_order; /* which execution it is, in order of beginning; 0 for no parent */
    uint64_t parent_id;           /* of an explicit parent */
    uint64_t sequence;            /* of the batch that began it */
    uint32_t link, thread;
    uint32_t site; /* a stack, or 0 */
    bool is_hull, starts_in_group, is_traced, is_repeat;

    kt_reason untimed; /* all zeros while it is valid */
    uint64_t start_ticks;
    int64_t start_ns, end_ns;
    int64_t hull_start_ns, hull_end_ns; /* around what has ended inside it */
    int64_t host_start_ns, host_end_ns;
    int64_t earliest_ns; /* it cannot have run before this */

    const char *static_label;
    size_t label_offset, notes_offset;
    kt_buffer text; /* its parent's path, its label unless that is static, then notes; kept for the next scope */
} kt_running;

/* Set the first fields and leave the rest zero. */
typedef struct kt_replay {
    kt_profiler *profiler;
    struct kt_queue *queue; /* null for a thread's */
    uint32_t track;

    /* What is being played. */
    const struct kt_batch *batch;
    struct kt_pending_frame *frame;
    kt_tick_scale scale;
    bool is_lost;

    KT_ARRAY(kt_running) running;
    size_t depth;
    size_t skipped;        /* begins that there was no memory for */
    uint64_t frame_number; /* of the latest batch */
    bool has_parent;
    uint64_t parent_id;
    kt_buffer parent_path;
    kt_map sites;
    uint32_t link, link_stack;
    int64_t link_ns;
    int64_t latest_ns;             /* on a thread */
    uint32_t thread, thread_track; /* the last that was looked up */
} kt_replay;

static inline uint64_t kt_scope_id(uint32_t recorder, uint32_t serial)
{
    return serial ? (uint64_t)recorder << 32 | serial : 0;
}

static inline const char *kt_running_label(const kt_running *scope)
{
    return scope->static_label ? scope->static_label : scope->text.bytes + scope->label_offset;
}

/* Appends a label to a path. */
void kt_path_append(kt_buffer *path, const char *label);

kt_replay kt_replay_for(kt_profiler *profiler, struct kt_queue *queue, uint32_t track);
void kt_replay_segment(kt_replay *replay, const kt_segment *segment);

/* Delivers every running scope without a time. */
void kt_replay_abandon(kt_replay *replay, kt_reason reason);

/* Likewise, as scopes that the program never ended. */
void kt_replay_abandon_unended(kt_replay *replay);
void kt_replay_free(kt_replay *replay);

/* timing.c: a queue's scopes get their times from their slots, or a reason. */
void kt_time_begin(const kt_replay *replay, kt_running *scope, kt_slot slot);
void kt_time_end(const kt_replay *replay, kt_running *scope, kt_slot slot);

/* Each makes fields of what its slots hold, if that arrived, and returns how many. */
size_t kt_read_statistics(const kt_replay *replay, kt_slot first, kt_field fields[KT_STATISTIC_COUNT]);
size_t kt_time_barrier(const kt_replay *replay, kt_slot before, kt_slot after, kt_field *field);

/* Matches the device's clock to the host's well enough for this segment, before any of its batch is played. */
void kt_time_prepare(const kt_replay *replay, const kt_segment *segment);

/* deliver.c: hands a scope that has ended to the trace, the frame and the results. */
void kt_deliver(kt_replay *replay, const kt_running *scope);

#endif
