/* The frames of a profiler, from the one being recorded to the one that the program is reading. */
#ifndef KT_CORE_FRAMES_H
#define KT_CORE_FRAMES_H

#include "base/arena.h"
#include "base/map.h"
#include "base/os/thread.h"
#include "core/replay.h"

typedef struct kt_frame_node {
    kt_scope_result result;
    uint64_t id, order, parent_order, parent_id, sequence; /* as in kt_running */
    int64_t earliest_ns;
    struct kt_frame_node *last_child;
} kt_frame_node;

/* Its batches are counted with no lock; the rest is the collect lock's. */
typedef struct kt_pending_frame {
    kt_frame frame;
    _Atomic size_t batch_count; /* submitted and not yet replayed */
    _Atomic size_t lost_count;  /* scopes that were dropped before they could be replayed */
    bool is_dropped;
    KT_ARRAY(kt_frame_node) nodes;
    kt_arena labels;
    struct kt_pending_frame *next;
} kt_pending_frame;

typedef struct kt_frames {
    uint32_t max_pending, max_scopes;
    kt_pending_frame *ended; /* oldest first; a dropped one stays until its batches have been replayed */
    kt_pending_frame *handed_out, *spare;
    kt_map places;

    kt_mutex current_lock;     /* the last lock of all: held to join the current frame, or to replace it */
    kt_pending_frame *current; /* null in a recorder */
    uint64_t last_sequence;
} kt_frames;

kt_status kt_frames_init(kt_profiler *profiler, const kt_profiler_desc *desc);
void kt_frames_free(kt_profiler *profiler);

/* Puts a batch in the current frame, and gives it its sequence number. */
void kt_frames_join(kt_frames *frames, struct kt_batch *batch);
void kt_frames_count_lost(kt_frames *frames, size_t count);

/* The frame with this number, if it is current or has yet to be polled. */
kt_pending_frame *kt_frames_find(kt_frames *frames, uint64_t number);

void kt_frame_add(const kt_frames *frames, kt_pending_frame *frame, const kt_running *scope,
                  const kt_scope_result *result);

/* Links the frame's scopes into a tree. False when memory runs out. */
bool kt_frame_assemble(kt_pending_frame *frame, kt_map *places);

#endif
