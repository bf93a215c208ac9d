/* Where a scope goes once it has ended. */
#include "core/notes.h"
#include "core/profiler.h"

static uint32_t track_of_thread(kt_replay *replay, uint32_t thread)
{
    if (thread != replay->thread) {
        replay->thread = thread;
        replay->thread_track = kt_stream_thread_track(replay->profiler->stream, thread, NULL);
    }
    return replay->thread_track;
}

static void trace_gpu_scope(kt_replay *replay, const kt_running *scope, kt_fields fields)
{
    kt_stream *stream = replay->profiler->stream;
    kt_gpu *gpu = replay->queue->gpu;
    kt_record record = {.kind = scope->kind,
                        .track = replay->track,
                        .link = scope->link,
                        .stack = scope->site,
                        .start_ns = scope->start_ns,
                        .end_ns = scope->end_ns,
                        .name = kt_running_label(scope),
                        .fields = fields};
    if (scope->untimed.timing) {
        record.flags = KT_EVENT_UNTIMED;
        record.start_ns = record.end_ns = KT_MAX(scope->earliest_ns, scope->host_start_ns);
    } else if (gpu->backend->find_submit && kt_is_operation(scope->kind)) {
        uint32_t submit = gpu->backend->find_submit(gpu, scope->host_start_ns, scope->start_ns);
        record.link = submit ? submit : record.link;
    }
    if (!scope->untimed.timing || scope->kind == KT_EVENT_GPU_SCOPE)
        kt_stream_add(stream, &record);
    if (scope->kind == KT_EVENT_GPU_SCOPE && !scope->is_repeat && scope->host_end_ns != KT_ABSENT)
        kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_RECORDING,
                                           .track = track_of_thread(replay, scope->thread),
                                           .link = scope->link,
                                           .stack = scope->site,
                                           .start_ns = scope->host_start_ns,
                                           .end_ns = KT_MAX(scope->host_end_ns, scope->host_start_ns),
                                           .name = record.name,
                                           .fields = {fields.items, 1}});
}

static void trace_host_scope(const kt_replay *replay, const kt_running *scope, kt_fields fields)
{
    kt_stream *stream = replay->profiler->stream;
    if (kt_stream_wants(stream, scope->host_start_ns))
        kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_HOST_SCOPE,
                                           .track = replay->track,
                                           .stack = scope->site,
                                           .start_ns = scope->host_start_ns,
                                           .end_ns = scope->host_end_ns,
                                           .name = kt_running_label(scope),
                                           .fields = fields});
}

void kt_deliver(kt_replay *replay, const kt_running *scope)
{
    kt_profiler *profiler = replay->profiler;
    kt_timing timing = scope->untimed.timing;
    kt_profiler_count(profiler, timing, scope->untimed.text, 1);
    if (!profiler->is_recorder)
        kt_stream_beat(profiler->stream, KT_BEAT_SCOPE, kt_running_label(scope));

    kt_field items[KT_FIELD_LIMIT];
    size_t note_count = 0;
    if (scope->text.size > scope->notes_offset)
        note_count = kt_unpack_notes(scope->text.bytes + scope->notes_offset, scope->text.size - scope->notes_offset,
                                     items + 2, KT_FIELD_LIMIT - 2);
    kt_fields notes = {items + 2, note_count};
    if (replay->queue && scope->is_traced) {
        items[0] = KT_TEXT_FIELD(PARENT, scope->text.bytes[0] ? scope->text.bytes : NULL);
        items[1] = KT_TEXT_FIELD(REASON, scope->untimed.text);
        trace_gpu_scope(replay, scope, (kt_fields){items, 2 + note_count});
    } else if (!replay->queue && !timing) {
        trace_host_scope(replay, scope, notes);
    }
    if (profiler->is_recorder || kt_is_operation(scope->kind) || (!replay->queue && timing))
        return;

    bool is_timed = replay->queue && !timing;
    kt_scope_result result = {
        .label = kt_running_label(scope),
        .timing = timing,
        .reason = scope->untimed.text,
        .start_ns = is_timed ? scope->start_ns : KT_ABSENT,
        .end_ns = is_timed ? scope->end_ns : KT_ABSENT,
        .host_start_ns = scope->host_start_ns,
        .host_end_ns = scope->host_end_ns,
        .process_id = 0,
        .thread_id = scope->thread,
        .work = kt_fields_work(notes),
        .parent = NULL, /* with every field named, the compiler does not clear the struct first */
        .first_child = NULL,
        .next_sibling = NULL,
    };
    if (replay->frame) {
        kt_frame_add(&profiler->frames, replay->frame, scope, &result);
        if (is_timed)
            replay->frame->frame.clock_error_ns =
                KT_MAX(replay->frame->frame.clock_error_ns, replay->queue->gpu->clock.error_ns);
    }
    if (scope->is_repeat) /* it was recorded only once */
        result.host_end_ns = KT_ABSENT;
    kt_results_add(&profiler->results, &result, replay->queue ? replay->queue->gpu->device : KT_NONE, notes);
}
