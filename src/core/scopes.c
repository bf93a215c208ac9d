/* Writing marks: all but the paths that recorder.h has inline. */
#include "base/text.h"
#include "core/notes.h"
#include "core/profiler.h"
#include "core/sites.h"

_Static_assert(2 * sizeof(kt_sited_mark) + sizeof(kt_mark) + KT_PATH_LIMIT + KT_SITE_LIMIT + KT_LABEL_LIMIT + 16 <=
                   sizeof(((kt_page *)0)->bytes),
               "a begin and its explicit parent fit a fresh page");

static size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* Writes a mark that has room, with `size` bytes and at least one zero after it. */
static void put_mark(kt_recorder *recorder, kt_mark mark, const void *bytes, size_t size)
{
    mark.size = (uint16_t)(sizeof mark + (bytes ? padded(size + 1) : 0));
    memcpy(recorder->cursor, &mark, sizeof mark);
    if (bytes) {
        memset(recorder->cursor + mark.size - 8, 0, 8);
        memcpy(recorder->cursor + sizeof mark, bytes, size);
    }
    recorder->cursor += mark.size;
}

static const char *place_text(char *copy, const char *text, size_t length)
{
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

static void drop_begin(kt_recorder *recorder)
{
    atomic_fetch_add_explicit(&recorder->profiler->unrecorded, 1, memory_order_relaxed);
    if (recorder->gpu && !kt_profiler_is_inherited(recorder->profiler))
        kt_frames_count_lost(&recorder->profiler->frames, 1);
}

KT_COLD static bool grow_stack(kt_recorder *recorder, size_t text_size)
{
    if (kt_profiler_is_inherited(recorder->profiler))
        return false;
    kt_lock(&recorder->lock);
    bool has_room = kt_array_reserve(&recorder->open, (size_t)kt_recorder_depth(recorder) + 1) &&
                    kt_array_resize(&recorder->open, recorder->open.capacity) &&
                    kt_array_reserve(&recorder->text, recorder->text.count + text_size);
    kt_unlock(&recorder->lock);
    if (recorder->clock.counts_cycles && (recorder->gpu || !recorder->profiler->trigger_scope))
        recorder->quick_depth = (uint32_t)KT_MIN(recorder->open.count, KT_DEPTH_LIMIT);
    return has_room;
}

static bool has_stack_room(kt_recorder *recorder, size_t text_size)
{
    return (kt_recorder_depth(recorder) < recorder->open.capacity &&
            recorder->text.capacity - recorder->text.count >= text_size) ||
           grow_stack(recorder, text_size);
}

static void push_text(kt_recorder *recorder, const char *text, size_t length)
{
    place_text(recorder->text.items + recorder->text.count, text, length);
    recorder->text.count += length + 1;
}

/* What a begin copies behind its mark. */
typedef struct copies {
    size_t site_size; /* of a macro's, in front of the label */
    size_t length;    /* of the label */
    size_t file_size; /* with its zero; 0 if the file is not copied */
} copies;

/* Drops a site that is too long. A label stays static only if nothing need be copied. */
KT_INLINE copies plan_copies(const kt_recorder *recorder, kt_scope_label *label)
{
    copies plan = {0};
    label->text = label->text ? label->text : "(unnamed)";
    if (label->line && label->file && !kt_recorder_can_keep(recorder, label->file))
        plan.file_size = strlen(label->file) + 1;
    if (KT_UNLIKELY(plan.file_size > KT_SITE_LIMIT))
        plan.file_size = label->line = 0;
    label->is_static = label->is_static && !plan.file_size && kt_recorder_can_keep(recorder, label->text);
    if (label->is_static)
        return plan;
    plan.site_size = kt_site_size(label->text);
    if (KT_UNLIKELY(plan.site_size + plan.file_size > KT_SITE_LIMIT)) {
        label->text += plan.site_size;
        plan.site_size = 0;
    }
    plan.length = kt_utf8_prefix(label->text + plan.site_size, KT_LABEL_LIMIT);
    return plan;
}

/* Writes a begin that has room. */
KT_INLINE kt_open_scope *push(kt_recorder *recorder, kt_scope_label label, copies plan, size_t size, kt_slot slot)
{
    char *mark = recorder->cursor;
    char *copy = mark + kt_begin_size(label);
    const char *text = label.is_static ? label.text : place_text(copy, label.text, plan.site_size + plan.length);
    if (plan.file_size)
        memmove(copy + plan.site_size + plan.length + 1, label.file, plan.file_size); /* GCC's own memcpy is slow */
    kt_open_scope *open = kt_recorder_push(recorder, text, size, slot, recorder->gpu ? kt_thread_id() : 0,
                                           kt_clock_ticks(&recorder->clock));
    if (label.line)
        kt_put_site(mark,
                    plan.file_size ? KT_FILE_FOLLOWS
                    : label.file   ? kt_recorder_offset(recorder, label.file)
                                   : KT_FILE_NONE,
                    label.line);
    return open;
}

/* `parent` is null, or the mark of an explicit parent whose path is `path`. */
KT_INLINE kt_open_scope *begin(kt_recorder *recorder, kt_scope_label label, const kt_mark *parent, const char *path,
                               uint32_t slot_count, kt_slot slot)
{
    copies plan = plan_copies(recorder, &label);
    size_t size =
        kt_begin_size(label) + (label.is_static ? 0 : padded(plan.site_size + plan.length + 1 + plan.file_size));
    size_t path_length = parent ? strlen(path) : 0;
    /* A recording that waits for its submit is bounded by its pages. */
    if (KT_UNLIKELY(kt_recorder_depth(recorder) == KT_DEPTH_LIMIT) && (!recorder->gpu || recorder->queue))
        kt_recorder_abandon(recorder, KT_DEPTH_LIMIT / 2, true);
    if (!has_stack_room(recorder, path_length + plan.length + 2) ||
        !kt_recorder_make_room(recorder, size + (parent ? sizeof *parent + padded(path_length + 1) : 0), true)) {
        drop_begin(recorder);
        return NULL;
    }
    if (slot_count)
        slot = kt_recorder_reserve(recorder, slot_count, true);
    if (parent)
        put_mark(recorder, *parent, path, path_length);
    kt_open_scope *open = push(recorder, label, plan, size, slot);
    if (parent) {
        open->has_parent = true;
        push_text(recorder, path, path_length);
    }
    if (!label.is_static) {
        push_text(recorder, label.text + plan.site_size, plan.length);
        open->static_label = NULL;
    }
    return open;
}

kt_open_scope *kt_recorder_begin_slowly(kt_recorder *recorder, const kt_scope_label *label, uint32_t slot_count,
                                        kt_slot slot)
{
    return begin(recorder, *label, NULL, NULL, slot_count, slot);
}

void kt_recorder_end_slowly(kt_recorder *recorder, kt_slot slot)
{
    uint64_t ticks = kt_clock_ticks(&recorder->clock);
    if (kt_recorder_make_room(recorder, sizeof(kt_mark), false)) {
        kt_recorder_pop(recorder, slot, ticks);
        return;
    }
    recorder->text.count = recorder->open.items[atomic_fetch_sub(&recorder->depth, 1) - 1].text_start;
    kt_recorder_lose_end(recorder);
}

const char *kt_recorder_label(const kt_recorder *recorder, const kt_open_scope *open)
{
    if (open->static_label)
        return open->static_label + kt_site_size(open->static_label);
    const char *text = recorder->text.items + open->text_start;
    return open->has_parent ? text + strlen(text) + 1 : text;
}

static kt_open_scope *find_open(kt_scope scope)
{
    uint32_t index = (uint32_t)(scope.id >> 32);
    kt_open_scope *open = index < kt_recorder_depth(scope.recorder) ? &scope.recorder->open.items[index] : NULL;
    return open && open->serial == (uint32_t)scope.id ? open : NULL;
}

/* The labels from the root down to an open scope. Needs its recorder's lock. */
static void put_path(kt_buffer *path, const kt_recorder *recorder, const kt_open_scope *last)
{
    const kt_open_scope *open = last;
    while (open > recorder->open.items && !open->has_parent)
        open--;
    if (open->has_parent)
        kt_put(path, recorder->text.items + open->text_start);
    for (; open <= last; open++)
        kt_path_append(path, kt_recorder_label(recorder, open));
}

kt_open_scope *kt_recorder_begin_in(kt_recorder *recorder, kt_scope parent, const kt_scope_label *label,
                                    uint32_t slot_count, kt_slot slot)
{
    if (kt_profiler_is_inherited(recorder->profiler))
        return NULL;
    char text[KT_PATH_LIMIT + 2];
    kt_buffer path = {.bytes = text, .capacity = sizeof text}; /* never grows, since paths are limited */
    kt_mark mark = {.type = KT_MARK_PARENT};
    if (parent.recorder && parent.recorder->gpu && parent.recorder->profiler == recorder->profiler) {
        kt_lock(&parent.recorder->lock);
        const kt_open_scope *open = find_open(parent);
        if (open) {
            put_path(&path, parent.recorder, open);
            mark.serial = open->serial;
            mark.recorder = parent.recorder->number;
        }
        kt_unlock(&parent.recorder->lock);
    }
    if (parent.recorder && !mark.serial)
        kt_diagnose(&recorder->profiler->diagnostics, KT_DIAGNOSTIC_MISUSE,
                    "the parent of \"%.200s\" is not an open GPU scope of this profiler, so it became a root",
                    label->text ? label->text : "(unnamed)");
    return begin(recorder, *label, &mark, kt_buffer_text(&path), slot_count, slot);
}

void kt_diagnose_unended(kt_profiler *profiler, const char *label)
{
    kt_diagnose(&profiler->diagnostics, KT_DIAGNOSTIC_UNENDED_SCOPE,
                "the scope \"%.200s\" was never ended, so it has no time", label);
}

void kt_diagnose_other_thread(kt_profiler *profiler)
{
    kt_diagnose(&profiler->diagnostics, KT_DIAGNOSTIC_MISUSE,
                "a host scope can be ended or added to only by the thread that began it");
}

void kt_break_in_block_(kt_scope scope, const char *file, int line)
{
    if (scope.recorder)
        kt_diagnose(&scope.recorder->profiler->diagnostics, KT_DIAGNOSTIC_MISUSE,
                    "a `break` left only the scope's block at %.200s:%d, not a loop around it: use KT_SCOPE_GUARD or "
                    "its like",
                    file, line);
}

void kt_recorder_abandon(kt_recorder *recorder, uint32_t depth, bool ends_markers)
{
    while (kt_recorder_depth(recorder) > depth) {
        const kt_open_scope *open = &recorder->open.items[kt_recorder_depth(recorder) - 1];
        kt_diagnose_unended(recorder->profiler, kt_recorder_label(recorder, open));
        if (ends_markers && open->has_marker && recorder->gpu->backend->end_marker)
            recorder->gpu->backend->end_marker(recorder->gpu, recorder);
        if (open->is_trigger)
            kt_stream_trigger(recorder->profiler->stream, false);
        kt_recorder_end(recorder, KT_SLOT_UNENDED);
    }
}

/* The label of a scope that has ended, unless a later one has taken its place. */
static const char *ended_label(const kt_recorder *recorder, kt_scope scope)
{
    uint32_t index = (uint32_t)(scope.id >> 32);
    const kt_open_scope *ended = index < recorder->open.count ? &recorder->open.items[index] : NULL;
    if (!ended || ended->serial != (uint32_t)scope.id)
        return NULL;
    for (uint32_t outer = 0; !ended->static_label && outer < index; outer++)
        if (recorder->open.items[outer].serial > ended->serial)
            return NULL;
    return kt_recorder_label(recorder, ended);
}

kt_open_scope *kt_recorder_closing_slowly(kt_recorder *recorder, kt_scope scope)
{
    if (!scope.recorder)
        return NULL;
    kt_diagnostics *diagnostics = &scope.recorder->profiler->diagnostics;
    if (scope.recorder != recorder) {
        kt_diagnose(diagnostics, KT_DIAGNOSTIC_MISUSE, "a scope cannot end here, as it began somewhere else");
        return NULL;
    }
    kt_open_scope *open = find_open(scope);
    const char *label = open ? NULL : ended_label(recorder, scope);
    if (open)
        kt_recorder_abandon(recorder, (uint32_t)(scope.id >> 32) + 1, true);
    else if (label)
        kt_diagnose(diagnostics, KT_DIAGNOSTIC_UNMATCHED_END, "the scope \"%.200s\" was ended but is not open", label);
    else
        kt_diagnose(diagnostics, KT_DIAGNOSTIC_UNMATCHED_END,
                    "a scope was ended that is not open: its handle is stale");
    return open;
}

bool kt_scope_hand_over(kt_scope scope)
{
    if (kt_profiler_is_inherited(scope.recorder->profiler))
        return false;
    kt_lock(&scope.recorder->lock);
    kt_open_scope *open = find_open(scope);
    bool has_marker = open && open->has_marker && !open->is_ended_elsewhere;
    if (open)
        open->is_ended_elsewhere = true;
    kt_unlock(&scope.recorder->lock);
    return has_marker;
}

static void put_end(kt_recorder *recorder, kt_mark mark)
{
    mark.type = KT_MARK_END;
    if (!mark.ticks && (mark.serial || mark.kind == KT_EVENT_GPU_SCOPE))
        mark.ticks = kt_clock_ticks(&recorder->clock);
    if (kt_recorder_make_room(recorder, sizeof mark, false))
        put_mark(recorder, mark, NULL, 0);
    else
        kt_recorder_lose_end(recorder);
}

void kt_recorder_end_foreign(kt_recorder *recorder, kt_scope scope, kt_slot slot)
{
    put_end(recorder, (kt_mark){.slot = slot, .serial = (uint32_t)scope.id, .recorder = scope.recorder->number});
}

static void put_note(kt_recorder *recorder, uint32_t serial, kt_event_kind kind, kt_fields fields)
{
    char bytes[KT_NOTE_LIMIT];
    size_t size = kt_pack_notes(fields, bytes);
    if (size && kt_recorder_make_room(recorder, sizeof(kt_mark) + padded(size + 1), false))
        put_mark(recorder, (kt_mark){.type = KT_MARK_NOTE, .kind = (uint8_t)kind, .serial = serial}, bytes, size);
}

void kt_scope_note(kt_scope scope, kt_fields fields)
{
    if (!scope.recorder)
        return;
    if (!scope.recorder->gpu && !kt_recorder_is_this_threads(scope.recorder))
        kt_diagnose_other_thread(scope.recorder->profiler);
    else if (find_open(scope))
        put_note(scope.recorder, (uint32_t)scope.id, KT_EVENT_GPU_SCOPE, fields);
    else
        kt_diagnose(&scope.recorder->profiler->diagnostics, KT_DIAGNOSTIC_MISUSE,
                    "something was attached to a scope that has ended, and is ignored");
}

void kt_scope_set_work(kt_scope scope, const kt_work *work)
{
    kt_field fields[KT_WORK_FIELD_LIMIT];
    if (scope.recorder && work)
        kt_scope_note(scope, kt_work_fields(work, fields));
}

void kt_scope_set_metadata(kt_scope scope, const char *key, const char *value)
{
    char name[KT_USER_KEY_SIZE];
    if (scope.recorder && key)
        kt_scope_note(scope, (kt_fields){(kt_field[]){kt_user_field(key, value, name)}, 1});
}

void kt_recorder_link(kt_recorder *recorder, uint32_t link, uint32_t stack, int64_t call_start_ns)
{
    if (kt_recorder_make_room(recorder, sizeof(kt_mark), false))
        put_mark(recorder,
                 (kt_mark){.type = KT_MARK_LINK, .serial = link, .stack = stack, .ticks = (uint64_t)call_start_ns},
                 NULL, 0);
}

static void begin_loose(kt_recorder *recorder, kt_event_kind kind, const char *label, kt_slot slot, uint64_t ticks,
                        kt_fields fields)
{
    label = label ? label : "(unnamed)";
    size_t length = kt_utf8_prefix(label, KT_LABEL_LIMIT);
    size_t size = sizeof(kt_begin_mark) + padded(length + 1);
    recorder->scope_count++;
    if (recorder->lost_begins || !kt_recorder_make_room(recorder, size, true)) {
        /* A recording that waits for its submit is dropped as a whole there, since its ends may pair with others'. */
        recorder->lost_begins++;
        recorder->has_overflowed = true;
        if (recorder->queue)
            drop_begin(recorder);
        return;
    }
    *(kt_begin_mark *)(void *)recorder->cursor = (kt_begin_mark){
        .mark = {.type = KT_MARK_BEGIN,
                 .kind = (uint8_t)kind,
                 .size = (uint16_t)size,
                 .slot = slot,
                 .ticks = ticks,
                 .thread = kind == KT_EVENT_GPU_SCOPE ? kt_thread_id() : 0},
        .label = place_text(recorder->cursor + sizeof(kt_begin_mark), label, length),
    };
    recorder->cursor += size;
    if (fields.count)
        put_note(recorder, 0, kind, fields);
}

void kt_recorder_begin_loose(kt_recorder *recorder, kt_event_kind kind, const char *label, kt_slot slot,
                             kt_fields fields)
{
    bool has_host_time = kind == KT_EVENT_GPU_SCOPE || recorder->queue;
    begin_loose(recorder, kind, label, slot, has_host_time ? kt_clock_ticks(&recorder->clock) : 0, fields);
}

void kt_recorder_begin_label(kt_recorder *recorder, const char *label, kt_slot slot, uint64_t ticks)
{
    begin_loose(recorder, KT_EVENT_GPU_SCOPE, label, slot, ticks, (kt_fields){0});
}

void kt_recorder_note_loose(kt_recorder *recorder, kt_event_kind kind, kt_fields fields)
{
    if (!recorder->lost_begins)
        put_note(recorder, 0, kind, fields);
}

static void put_measurement(kt_recorder *recorder, kt_mark mark)
{
    if (!recorder->lost_begins && kt_recorder_make_room(recorder, sizeof mark, false))
        put_mark(recorder, mark, NULL, 0);
}

void kt_recorder_add_statistics(kt_recorder *recorder, kt_slot first)
{
    put_measurement(recorder, (kt_mark){.type = KT_MARK_STATISTICS, .kind = KT_EVENT_PASS, .slot = first});
}

void kt_recorder_add_barrier(kt_recorder *recorder, kt_event_kind kind, kt_slot before, kt_slot after)
{
    put_measurement(recorder,
                    (kt_mark){.type = KT_MARK_BARRIER, .kind = (uint8_t)kind, .slot = before, .serial = after});
}

static void end_loose(kt_recorder *recorder, kt_mark mark)
{
    if (recorder->lost_begins)
        recorder->lost_begins--;
    else
        put_end(recorder, mark);
}

void kt_recorder_end_label(kt_recorder *recorder, kt_slot slot, uint64_t ticks)
{
    end_loose(recorder, (kt_mark){.kind = KT_EVENT_GPU_SCOPE, .slot = slot, .ticks = ticks});
}

void kt_recorder_end_loose(kt_recorder *recorder, kt_event_kind kind, kt_slot slot)
{
    end_loose(recorder, (kt_mark){.kind = (uint8_t)kind, .slot = slot});
}
