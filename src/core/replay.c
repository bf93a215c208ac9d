#include "core/replay.h"

#include "core/notes.h"
#include "core/profiler.h"
#include "core/sites.h"

static const kt_reason never_ended = {KT_TIMING_INVALID, "it was never ended"};
static const kt_reason lost_end = {KT_TIMING_DROPPED, "the profiler's buffer was full"};

kt_replay kt_replay_for(kt_profiler *profiler, kt_queue *queue, uint32_t track)
{
    return (kt_replay){.profiler = profiler,
                       .queue = queue,
                       .track = track,
                       .running.allocator = &profiler->allocator,
                       .parent_path.allocator = &profiler->allocator,
                       .sites.allocator = &profiler->allocator,
                       .latest_ns = INT64_MIN};
}

void kt_replay_free(kt_replay *replay)
{
    KT_EACH(scope, &replay->running)
        kt_buffer_free(&scope->text);
    kt_array_free(&replay->running);
    kt_buffer_free(&replay->parent_path);
    kt_map_free(&replay->sites);
}

void kt_path_append(kt_buffer *path, const char *label)
{
    size_t length = strlen(label);
    char *next = path->size + 1 + length <= KT_PATH_LIMIT ? kt_buffer_room(path, 1 + length) : NULL;
    if (!next)
        return;
    if (path->size)
        *next++ = KT_PATH_SEPARATOR;
    for (; *label; label++)
        *next++ = (char)(*label == KT_PATH_SEPARATOR ? ' ' : *label);
    path->size = (size_t)(next - path->bytes);
}

/* A thread's times never step back, though each collection draws its own line through the ticks. */
static int64_t host_time(kt_replay *replay, const kt_mark *mark)
{
    /* Ticks from before a suspend may lie in the future, and would hold every later time there. */
    int64_t ns = KT_MIN(kt_ticks_to_ns(&replay->scale, mark->ticks), replay->scale.ns);
    if (!replay->queue)
        ns = replay->latest_ns = KT_MAX(ns, replay->latest_ns);
    return ns;
}

static kt_running *scope_around(const kt_replay *replay, size_t index)
{
    while (index--)
        if (replay->running.items[index].kind == KT_EVENT_GPU_SCOPE)
            return &replay->running.items[index];
    return NULL;
}

static void place_on_queue(kt_replay *replay, kt_running *scope)
{
    const kt_running *around = scope_around(replay, replay->depth);
    scope->parent_id = scope->parent_order = 0;
    if (replay->has_parent) {
        scope->parent_id = replay->parent_id;
        kt_put(&scope->text, kt_buffer_text(&replay->parent_path));
    } else if (around) {
        scope->parent_order = around->order;
        kt_put(&scope->text, around->text.bytes);
        kt_path_append(&scope->text, kt_running_label(around));
    }
    kt_put_char(&scope->text, '\0');
    replay->has_parent = false;

    const kt_batch *batch = replay->batch;
    scope->order = ++replay->profiler->last_order;
    scope->sequence = batch->sequence;
    scope->hull_start_ns = INT64_MAX;
    scope->hull_end_ns = INT64_MIN;
    if (!replay->queue->is_immediate) {
        scope->link = batch->link;
        scope->earliest_ns = batch->submit_ns;
        scope->is_traced = batch->is_traced;
        return;
    }
    kt_stream *stream = replay->profiler->stream;
    bool is_linked = !scope->serial && replay->link_ns;
    scope->link = is_linked ? replay->link : around ? around->link : kt_stream_new_link(stream);
    scope->earliest_ns = is_linked ? replay->link_ns : scope->serial ? scope->host_start_ns : KT_ABSENT;
    scope->is_traced = replay->profiler->is_recorder || kt_stream_wants(stream, scope->host_start_ns);
}

static void skip_begin(kt_replay *replay)
{
    replay->skipped++;
    kt_profiler_count(replay->profiler, KT_TIMING_DROPPED, "memory ran out", 1);
    if (replay->frame)
        atomic_fetch_add(&replay->frame->lost_count, 1);
}

static uint32_t stack_of(kt_replay *replay, const kt_begin_mark *begin, size_t site_size)
{
    if (!begin->mark.serial)
        return replay->link_stack;
    kt_profiler *profiler = replay->profiler;
    if (begin->mark.type == KT_MARK_BEGIN || site_size)
        return kt_site_stack(profiler->stream, &replay->sites, begin->label, site_size);
    return kt_sited_mark_stack(profiler->stream, &replay->sites, (const kt_sited_mark *)begin, profiler->executable);
}

static void begin(kt_replay *replay, const kt_segment *segment, const kt_begin_mark *begin)
{
    const kt_mark *mark = &begin->mark;
    if (replay->skipped ||
        (replay->depth == replay->running.count && !kt_array_resize(&replay->running, replay->depth + 1))) {
        skip_begin(replay);
        return;
    }
    kt_running *scope = &replay->running.items[replay->depth];
    scope->kind = replay->queue ? mark->kind : KT_EVENT_HOST_SCOPE;
    scope->recorder = segment->recorder;
    scope->serial = mark->serial;
    scope->thread = mark->thread;
    scope->is_repeat = segment->is_repeat;
    scope->untimed = (kt_reason){KT_TIMING_VALID, NULL};
    scope->host_start_ns = mark->ticks ? host_time(replay, mark) : KT_ABSENT;
    scope->host_end_ns = KT_ABSENT;
    size_t site_size = mark->serial ? kt_site_size(begin->label) : 0;
    const char *label = begin->label + site_size;
    scope->site = stack_of(replay, begin, site_size);
    scope->static_label =
        mark->size == (mark->type == KT_MARK_BEGIN ? sizeof *begin : sizeof(kt_sited_mark)) ? label : NULL;
    scope->text.allocator = replay->running.allocator;
    kt_buffer_clear(&scope->text);
    if (replay->queue)
        place_on_queue(replay, scope);
    scope->label_offset = scope->text.size;
    if (!scope->static_label)
        kt_put_bytes(&scope->text, label, strlen(label) + 1);
    scope->notes_offset = scope->text.size;
    if (scope->text.error) {
        skip_begin(replay);
        return;
    }
    if (replay->queue)
        kt_time_begin(replay, scope, mark->slot);
    replay->depth++;
}

/* The latest running scope with this serial and recorder, or with no serial, the latest of this kind. */
static kt_running *find(const kt_replay *replay, uint32_t serial, uint32_t recorder, kt_event_kind kind)
{
    for (size_t index = replay->depth; index--;) {
        kt_running *scope = &replay->running.items[index];
        if (serial ? scope->serial == serial && scope->recorder == recorder : scope->kind == kind)
            return scope;
    }
    return NULL;
}

static void widen_hull(kt_running *around, const kt_running *scope)
{
    bool is_timed = scope->untimed.timing == KT_TIMING_VALID;
    around->hull_start_ns = KT_MIN(around->hull_start_ns, is_timed ? scope->start_ns : scope->hull_start_ns);
    around->hull_end_ns = KT_MAX(around->hull_end_ns, is_timed ? scope->end_ns : scope->hull_end_ns);
    /* Work without a time may lie outside the rest, so the hull would be a guess. */
    bool is_hole = scope->untimed.timing > KT_TIMING_OFF ? scope->untimed.text != never_ended.text
                                                         : !is_timed && scope->kind != KT_EVENT_GPU_SCOPE;
    if (around->is_hull && is_hole && !around->untimed.timing)
        around->untimed = scope->untimed;
}

static void span(const kt_replay *replay, kt_slot slot)
{
    kt_running *around = scope_around(replay, replay->depth);
    if (!around)
        return;
    kt_running work = {.earliest_ns = around->earliest_ns, .hull_start_ns = INT64_MAX, .hull_end_ns = INT64_MIN};
    kt_time_begin(replay, &work, slot);
    kt_time_end(replay, &work, slot + 1);
    widen_hull(around, &work);
}

static void finish(kt_replay *replay, kt_running *scope)
{
    size_t index = (size_t)(scope - replay->running.items);
    kt_running *around = replay->queue ? scope_around(replay, index) : NULL;
    if (around)
        widen_hull(around, scope);
    kt_deliver(replay, scope);
    if (index < --replay->depth) {
        kt_running spent = *scope;
        memmove(scope, scope + 1, (replay->depth - index) * sizeof *scope);
        replay->running.items[replay->depth] = spent;
    }
}

static void end(kt_replay *replay, const kt_segment *segment, const kt_mark *mark)
{
    if (replay->skipped) {
        replay->skipped--;
        return;
    }
    kt_running *scope = find(replay, mark->serial, mark->recorder, mark->kind);
    if (!scope) {
        if (!replay->profiler->is_recorder)
            kt_diagnose(&replay->profiler->diagnostics, KT_DIAGNOSTIC_UNMATCHED_END,
                        "a scope was ended that is not open on its queue in this frame");
        return;
    }
    if (mark->ticks && scope->recorder == segment->recorder && mark->slot != KT_SLOT_UNENDED)
        scope->host_end_ns = host_time(replay, mark);
    if (mark->slot == KT_SLOT_UNENDED)
        scope->untimed = never_ended;
    else if (replay->queue)
        kt_time_end(replay, scope, mark->slot);
    finish(replay, scope);
}

static void attach(const kt_replay *replay, const kt_segment *segment, const kt_mark *mark, const void *notes,
                   size_t size)
{
    kt_running *scope = replay->skipped ? NULL : find(replay, mark->serial, segment->recorder, mark->kind);
    if (scope && scope->text.size - scope->notes_offset < KT_TEXT_LIMIT)
        kt_put_bytes(&scope->text, notes, size);
}

static void attach_measurement(const kt_replay *replay, const kt_segment *segment, const kt_mark *mark)
{
    kt_field fields[KT_STATISTIC_COUNT];
    char notes[KT_NOTE_LIMIT];
    size_t count = mark->type == KT_MARK_STATISTICS ? kt_read_statistics(replay, mark->slot, fields)
                                                    : kt_time_barrier(replay, mark->slot, mark->serial, fields);
    attach(replay, segment, &(kt_mark){.kind = mark->kind}, notes, kt_pack_notes((kt_fields){fields, count}, notes));
}

static void give_up_latest(kt_replay *replay, size_t count, kt_reason reason)
{
    for (; count && replay->skipped; count--)
        replay->skipped--;
    for (; count && replay->depth; count--) {
        kt_running *scope = &replay->running.items[replay->depth - 1];
        scope->untimed = reason;
        finish(replay, scope);
    }
}

void kt_replay_segment(kt_replay *replay, const kt_segment *segment)
{
    for (const kt_mark *mark = NULL; (mark = kt_next_mark(segment, mark));) {
        switch ((kt_mark_type)mark->type) {
        case KT_MARK_BEGIN:
        case KT_MARK_SITED_BEGIN:
            if (replay->depth == KT_DEPTH_LIMIT && !replay->skipped)
                give_up_latest(replay, KT_DEPTH_LIMIT / 2, never_ended);
            begin(replay, segment, (const kt_begin_mark *)mark);
            break;
        case KT_MARK_END:
            end(replay, segment, mark);
            break;
        case KT_MARK_NOTE:
            attach(replay, segment, mark, mark + 1, mark->size - sizeof *mark);
            break;
        case KT_MARK_STATISTICS:
        case KT_MARK_BARRIER:
            attach_measurement(replay, segment, mark);
            break;
        case KT_MARK_PARENT:
            replay->has_parent = true;
            replay->parent_id = kt_scope_id(mark->recorder, mark->serial);
            kt_buffer_clear(&replay->parent_path);
            kt_put(&replay->parent_path, (const char *)(mark + 1));
            break;
        case KT_MARK_DISCARD:
            give_up_latest(replay, mark->serial, lost_end);
            break;
        case KT_MARK_SPAN:
            span(replay, mark->slot);
            break;
        case KT_MARK_LINK:
            replay->link = mark->serial;
            replay->link_stack = mark->stack;
            replay->link_ns = (int64_t)mark->ticks;
            break;
        }
    }
}

void kt_replay_abandon(kt_replay *replay, kt_reason reason)
{
    give_up_latest(replay, SIZE_MAX, reason);
}

void kt_replay_abandon_unended(kt_replay *replay)
{
    for (size_t i = 0; i < replay->depth && !replay->profiler->is_recorder; i++)
        kt_diagnose_unended(replay->profiler, kt_running_label(&replay->running.items[i]));
    kt_replay_abandon(replay, never_ended);
}
