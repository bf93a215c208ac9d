#include "core/frames.h"

#include "core/profiler.h"

#define DEFAULT_MAX_PENDING 3
#define DEFAULT_MAX_SCOPES 65536

static kt_pending_frame *new_frame(kt_profiler *profiler)
{
    kt_frames *frames = &profiler->frames;
    kt_pending_frame *frame = frames->spare;
    if (!frame) {
        frame = KT_NEW(&profiler->allocator, kt_pending_frame);
        if (frame)
            frame->nodes.allocator = frame->labels.allocator = &profiler->allocator;
        return frame;
    }
    frames->spare = frame->next;
    kt_arena_clear(&frame->labels);
    *frame = (kt_pending_frame){.nodes = frame->nodes, .labels = frame->labels};
    frame->nodes.count = 0;
    return frame;
}

static void keep_spare(kt_frames *frames, kt_pending_frame *frame)
{
    if (frame) {
        frame->next = frames->spare;
        frames->spare = frame;
    }
}

kt_status kt_frames_init(kt_profiler *profiler, const kt_profiler_desc *desc)
{
    kt_frames *frames = &profiler->frames;
    frames->max_pending = desc->max_pending_frames ? desc->max_pending_frames : DEFAULT_MAX_PENDING;
    frames->max_scopes = desc->max_frame_scopes ? desc->max_frame_scopes : DEFAULT_MAX_SCOPES;
    frames->places.allocator = &profiler->allocator;
    if (profiler->is_recorder)
        return KT_OK;
    frames->current = new_frame(profiler);
    if (!frames->current)
        return kt_fail_memory();
    frames->current->frame.host_start_ns = kt_clock_now_ns(&profiler->clock);
    return KT_OK;
}

static void free_list(kt_profiler *profiler, kt_pending_frame *frame)
{
    for (kt_pending_frame *next; frame; frame = next) {
        next = frame->next;
        kt_array_free(&frame->nodes);
        kt_arena_free(&frame->labels);
        kt_free(&profiler->allocator, frame);
    }
}

void kt_frames_free(kt_profiler *profiler)
{
    kt_frames *frames = &profiler->frames;
    keep_spare(frames, frames->current);
    keep_spare(frames, frames->handed_out);
    free_list(profiler, frames->spare);
    free_list(profiler, frames->ended);
    kt_map_free(&frames->places);
}

void kt_frames_join(kt_frames *frames, kt_batch *batch)
{
    kt_lock(&frames->current_lock);
    batch->sequence = ++frames->last_sequence;
    batch->frame = frames->current;
    if (batch->frame)
        atomic_fetch_add(&batch->frame->batch_count, 1);
    kt_unlock(&frames->current_lock);
}

void kt_frames_count_lost(kt_frames *frames, size_t count)
{
    kt_lock(&frames->current_lock);
    if (frames->current)
        atomic_fetch_add(&frames->current->lost_count, count);
    kt_unlock(&frames->current_lock);
}

kt_pending_frame *kt_frames_find(kt_frames *frames, uint64_t number)
{
    for (kt_pending_frame *frame = frames->ended; frame; frame = frame->next)
        if (frame->frame.number == number)
            return frame;
    return frames->current && frames->current->frame.number == number ? frames->current : NULL;
}

/* Drops the frames past the limit, and lets go of dropped ones that no batch refers to. Returns the list's end. */
static kt_pending_frame **enforce_limit(kt_profiler *profiler)
{
    kt_frames *frames = &profiler->frames;
    uint32_t kept = 0;
    kt_pending_frame **link = &frames->ended;
    for (kt_pending_frame *frame; (frame = *link);) {
        if (!frame->is_dropped && kept++ >= frames->max_pending) {
            frame->is_dropped = true;
            atomic_fetch_add(&profiler->tallies[KT_TALLY_DROPPED_FRAMES], 1);
        }
        if (frame->is_dropped && !atomic_load(&frame->batch_count)) {
            *link = frame->next;
            keep_spare(frames, frame);
        } else {
            link = &frame->next;
        }
    }
    return link;
}

static bool is_open_on_this_thread(const kt_recorder *recorder)
{
    return atomic_load_explicit(&recorder->thread, memory_order_relaxed) == kt_thread_id() &&
           kt_recorder_depth(recorder) && !atomic_load(&recorder->is_submitted);
}

/* A command buffer may have been ended or freed by now, so only a stream's debug markers can be closed. */
static void give_up(kt_recorder *recorder)
{
    kt_recorder_abandon(recorder, 0, recorder->queue);
    recorder->reported_serial = 0;
}

static kt_status check_recorder(kt_recorder *recorder, uint64_t sequence)
{
    kt_status status = KT_OK;
    bool was_reported = false;
    kt_lock(&recorder->lock);
    for (uint32_t i = 0; i < kt_recorder_depth(recorder); i++) {
        const kt_open_scope *open = &recorder->open.items[i];
        was_reported |= !open->is_ended_elsewhere && open->serial <= recorder->reported_serial;
        if (!open->is_ended_elsewhere)
            status = kt_fail(KT_ERROR_OPEN_SCOPE, "the frame cannot end while the scope \"%.200s\" is open",
                             kt_recorder_label(recorder, open));
    }
    bool has_moved_on =
        recorder->serial != recorder->reported_serial || (!recorder->queue && sequence != recorder->reported_sequence);
    recorder->reported_serial = recorder->serial;
    recorder->reported_sequence = sequence;
    kt_unlock(&recorder->lock);
    if (was_reported && has_moved_on) {
        give_up(recorder);
        return KT_OK;
    }
    return status;
}

static kt_status check_frame(kt_profiler *profiler)
{
    kt_lock(&profiler->frames.current_lock);
    uint64_t sequence = profiler->frames.last_sequence;
    kt_unlock(&profiler->frames.current_lock);
    kt_status status = KT_OK;
    for (kt_gpu *gpu = profiler->gpus; gpu; gpu = gpu->next)
        for (kt_recorder *recorder = gpu->recorders; recorder; recorder = recorder->next)
            if (is_open_on_this_thread(recorder) && check_recorder(recorder, sequence) != KT_OK)
                status = KT_ERROR_OPEN_SCOPE;
    for (kt_gpu *gpu = profiler->gpus; gpu && status == KT_OK; gpu = gpu->next)
        if (gpu->backend->end_frame)
            status = gpu->backend->end_frame(gpu);
    return status;
}

static kt_status turn_frame(kt_profiler *profiler)
{
    kt_frames *frames = &profiler->frames;
    kt_pending_frame *ended = frames->current;
    kt_pending_frame *next = new_frame(profiler);
    if (!next)
        return kt_fail_memory();
    ended->frame.host_end_ns = next->frame.host_start_ns = kt_clock_now_ns(&profiler->clock);
    next->frame.number = ended->frame.number + 1;
    for (kt_gpu *gpu = profiler->gpus; gpu; gpu = gpu->next)
        kt_gpu_collect_locked(gpu);
    kt_lock(&frames->current_lock);
    frames->current = next;
    kt_unlock(&frames->current_lock);

    kt_stream_beat(profiler->stream, KT_BEAT_FRAME, NULL);
    if (kt_stream_is_recording(profiler->stream))
        kt_stream_add(profiler->stream, &(kt_record){.kind = KT_EVENT_FRAME,
                                                     .track = kt_profiler_thread_track(profiler),
                                                     .start_ns = ended->frame.host_start_ns,
                                                     .end_ns = ended->frame.host_end_ns,
                                                     .name = "frame"});
    *enforce_limit(profiler) = ended;
    enforce_limit(profiler);
    return KT_OK;
}

static bool has_frames(const kt_profiler *profiler)
{
    return profiler && !profiler->is_recorder && !kt_profiler_is_inherited(profiler);
}

kt_status kt_end_frame(kt_profiler *profiler)
{
    if (!has_frames(profiler))
        return KT_OK;
    kt_lock(&profiler->collect_lock);
    kt_status status = check_frame(profiler);
    if (status == KT_OK)
        status = turn_frame(profiler);
    kt_unlock(&profiler->collect_lock);
    return status;
}

void kt_abandon_scopes(kt_profiler *profiler)
{
    if (!has_frames(profiler))
        return;
    kt_lock(&profiler->collect_lock);
    for (kt_gpu *gpu = profiler->gpus; gpu; gpu = gpu->next)
        for (kt_recorder *recorder = gpu->recorders; recorder; recorder = recorder->next)
            if (is_open_on_this_thread(recorder))
                give_up(recorder);
    kt_unlock(&profiler->collect_lock);
}

/* What a finished frame left open on a queue will never be ended in it. */
static void give_up_leaks(kt_profiler *profiler, kt_pending_frame *frame)
{
    for (kt_gpu *gpu = profiler->gpus; gpu; gpu = gpu->next) {
        for (kt_queue *queue = gpu->queues; queue; queue = queue->next) {
            if (queue->replay.depth && !queue->is_immediate && queue->replay.frame_number == frame->frame.number) {
                queue->replay.frame = frame;
                kt_replay_abandon_unended(&queue->replay);
                queue->replay.frame = NULL;
            }
        }
    }
}

static kt_status hand_out_oldest(kt_profiler *profiler)
{
    kt_frames *frames = &profiler->frames;
    kt_pending_frame **link = &frames->ended;
    while (*link && (*link)->is_dropped)
        link = &(*link)->next;
    kt_pending_frame *frame = *link;
    if (!frame || atomic_load(&frame->batch_count))
        return KT_NOT_READY;
    give_up_leaks(profiler, frame);
    if (!kt_frame_assemble(frame, &frames->places))
        return kt_fail_memory();
    *link = frame->next;
    frames->handed_out = frame;
    return KT_OK;
}

kt_status kt_poll_frame(kt_profiler *profiler, const kt_frame **frame)
{
    if (!frame)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_poll_frame needs a place for the frame");
    *frame = NULL;
    if (!has_frames(profiler))
        return KT_NOT_READY;
    kt_frames *frames = &profiler->frames;
    kt_lock(&profiler->collect_lock);
    keep_spare(frames, frames->handed_out);
    frames->handed_out = NULL;
    for (kt_gpu *gpu = profiler->gpus; gpu; gpu = gpu->next)
        kt_gpu_collect_locked(gpu);
    kt_status status = hand_out_oldest(profiler);
    if (status == KT_OK)
        *frame = &frames->handed_out->frame;
    kt_unlock(&profiler->collect_lock);
    return status;
}

kt_status kt_set_max_pending_frames(kt_profiler *profiler, uint32_t limit)
{
    if (!limit)
        return kt_fail(KT_ERROR_ARGUMENT, "the limit on pending frames must be at least 1");
    if (!has_frames(profiler))
        return KT_OK;
    kt_lock(&profiler->collect_lock);
    profiler->frames.max_pending = limit;
    enforce_limit(profiler);
    kt_unlock(&profiler->collect_lock);
    return KT_OK;
}
