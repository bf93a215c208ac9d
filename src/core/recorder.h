/* Records scopes for one thread, command buffer, encoder or stream. One thread at a time writes to a recorder, with no
 * lock; its own lock is taken only to pass a full segment on. A back end's begin and end go like this:
 *
 *     kt_open_scope *open = kt_recorder_begin(recorder, label, 1, 0);
 *     if (open && kt_slot_is_timed(open->slot))
 *         write_timestamp(recorder->block->driver, kt_slot_place(open->slot));
 *     return kt_recorder_handle(recorder, open);
 *
 *     kt_open_scope *open = kt_recorder_closing(recorder, scope);
 *     if (!open)
 *         return;
 *     kt_slot slot = kt_slot_is_timed(open->slot) ? kt_recorder_reserve(recorder, 1, false) : open->slot;
 *     if (kt_slot_is_timed(slot))
 *         write_timestamp(recorder->block->driver, kt_slot_place(slot));
 *     kt_recorder_end(recorder, slot);
 */
#ifndef KT_CORE_RECORDER_H
#define KT_CORE_RECORDER_H

#include "base/buffer.h"
#include "base/clock.h"
#include "base/os/library.h"
#include "base/os/thread.h"
#include "core/marks.h"
#include "trace/event.h"
#include "trace/tables.h"

#include <kerntime/kerntime.h>

/* What a begin call says of its scope. */
typedef struct kt_scope_label {
    const char *text;
    const char *file; /* never changes; may be null */
    uint32_t line;    /* 0 for none. With no file, it is a stack from kt_stream_stack */
    bool is_static;   /* the text never changes */
} kt_scope_label;

KT_INLINE kt_scope_label kt_copied_label(const char *text, const char *file, int line)
{
    return (kt_scope_label){text, file, file ? (uint32_t)line : 0, false};
}

KT_INLINE kt_scope_label kt_static_label(const char *text, const char *file, int line)
{
    return (kt_scope_label){text, file, file ? (uint32_t)line : 0, true};
}

/* For a function that is not inlined. Copied whole, a label is read in wider pieces than it was written, which stalls.
 */
#define KT_PASS_ON(label) (&(kt_scope_label){(label).text, (label).file, (label).line, (label).is_static})

typedef struct kt_open_scope {
    uint32_t serial;
    kt_slot slot;             /* of its begin */
    const char *static_label; /* null if the label is in the recorder's text */
    uint32_t text_start;      /* there: the path of its explicit parent if it has one, then a copied label */
    bool has_parent;
    bool has_marker; /* the back end opened a debug marker for it */
    bool is_trigger; /* it is the scope that --trigger names */
    bool is_ended_elsewhere;
    uint32_t driver; /* the back end's */
} kt_open_scope;

/* What a begin and an end use comes first, to fill few cache lines. */
typedef struct kt_recorder {
    char *cursor, *limit; /* in `page` */
    kt_slot next_slot, slot_limit;
    _Atomic uint64_t published; /* what a collector may take: a kt_recorder_position */
    uint32_t quick_depth;       /* scopes below this depth take the inline paths, which read cycles; 0 if none may */
    uint32_t serial;            /* of the latest begin: odd, so that it is never 0 */
    uint32_t number;
    _Atomic uint32_t depth;
    _Atomic uint32_t thread; /* of the latest begin */
    uint32_t scope_count;    /* begun since it was reset */
    _Atomic uintptr_t owner; /* the kt_thread_token of a thread's own recorder; 0 in any other */
    _Atomic uint64_t key;    /* 0 while it is free */
    kt_addresses executable;
    struct kt_gpu *gpu; /* null for a thread's */
    kt_block *block;
    atomic_bool is_submitted, was_used;
    bool has_lost_span, has_overflowed;
    KT_ARRAY(kt_open_scope) open; /* `depth` of them; later ones have ended, and serve to name a double end */
    KT_ARRAY(char) text;

    kt_clock clock;
    kt_page *page;
    kt_profiler *profiler;
    struct kt_queue *queue;          /* where it runs as it is recorded; null if it waits to be submitted */
    uint32_t lost_begins, lost_ends; /* of loose marks; of any */
    uint32_t reported_serial;        /* `serial` when kt_end_frame last found a scope open, or 0 */
    uint64_t reported_sequence;      /* and the latest batch's then */

    kt_mutex lock; /* for the three below, and to move `page`, `block`, `open` or `text` */
    kt_segments segments;
    uint16_t taken_byte, taken_slot; /* where the segment that is being written starts */

    struct kt_recorder *next_in_bucket, *next;
    _Alignas(16) char driver[]; /* kt_backend.recorder_size bytes of the back end's, zero when it is acquired */
} kt_recorder;

/* The recorder's own */

bool kt_recorder_turn_page(kt_recorder *recorder, bool is_for_begin);
kt_slot kt_recorder_turn_block(kt_recorder *recorder, uint32_t count, bool is_for_begin);
kt_open_scope *kt_recorder_begin_slowly(kt_recorder *recorder, const kt_scope_label *label, uint32_t slot_count,
                                        kt_slot slot);
kt_open_scope *kt_recorder_closing_slowly(kt_recorder *recorder, kt_scope scope);
void kt_recorder_end_slowly(kt_recorder *recorder, kt_slot slot);
void kt_recorder_lose_end(kt_recorder *recorder);
void kt_recorder_lose_span(kt_recorder *recorder);

static inline uint32_t kt_recorder_depth(const kt_recorder *recorder)
{
    return atomic_load_explicit(&recorder->depth, memory_order_relaxed);
}

KT_INLINE bool kt_recorder_is_this_threads(const kt_recorder *recorder)
{
    return atomic_load_explicit(&recorder->owner, memory_order_relaxed) == kt_thread_token();
}

static inline bool kt_recorder_make_room(kt_recorder *recorder, size_t size, bool is_for_begin)
{
    return KT_LIKELY((uintptr_t)recorder->limit - (uintptr_t)recorder->cursor >= size) ||
           kt_recorder_turn_page(recorder, is_for_begin);
}

/* The cursor's low half and the next slot, in one word that is cheap to make. */
KT_INLINE uint64_t kt_recorder_position(const kt_recorder *recorder)
{
    return (uint32_t)(uintptr_t)recorder->cursor | (uint64_t)recorder->next_slot << 32;
}

/* Lets a collector take all that has been recorded. Every slot reserved so far must have been given to the driver. */
static inline void kt_recorder_publish(kt_recorder *recorder)
{
    atomic_store_explicit(&recorder->published, kt_recorder_position(recorder), memory_order_release);
}

/* Slots */

KT_INLINE bool kt_recorder_has_slots(const kt_recorder *recorder, uint32_t count)
{
    return recorder->slot_limit - recorder->next_slot >= count;
}

/* Only after kt_recorder_has_slots. */
KT_INLINE kt_slot kt_recorder_use_slots(kt_recorder *recorder, uint32_t count)
{
    recorder->next_slot += count;
    return recorder->next_slot - count;
}

/* The first of `count` neighbouring slots in recorder->block, or KT_SLOT_EXHAUSTED.
 * A mark may use any slot of its own recording; on a recorder with a queue, only those of the latest reservation. */
KT_INLINE kt_slot kt_recorder_reserve(kt_recorder *recorder, uint32_t count, bool is_for_begin)
{
    if (KT_UNLIKELY(!kt_recorder_has_slots(recorder, count)))
        return kt_recorder_turn_block(recorder, count, is_for_begin);
    return kt_recorder_use_slots(recorder, count);
}

/* Scopes with handles */

/* Only a static label in the executable goes uncopied: a library may be unloaded before its marks are played. */
KT_INLINE bool kt_recorder_can_keep(const kt_recorder *recorder, const char *static_label)
{
    return (uintptr_t)static_label - recorder->executable.start < recorder->executable.size;
}

/* Of its begin's mark, without what is copied. */
KT_INLINE size_t kt_begin_size(kt_scope_label label)
{
    return label.line ? sizeof(kt_sited_mark) : sizeof(kt_begin_mark);
}

KT_INLINE bool kt_recorder_can_push_quickly(const kt_recorder *recorder, kt_scope_label label)
{
    return label.is_static && kt_recorder_can_keep(recorder, label.text) &&
           (!label.line || kt_recorder_can_keep(recorder, label.file)) &&
           kt_recorder_depth(recorder) < recorder->quick_depth &&
           (uintptr_t)recorder->limit - (uintptr_t)recorder->cursor >= kt_begin_size(label);
}

/* Writes the mark of a begin that has room, and opens its scope. A thread's own recorder passes 0 for `thread`. */
KT_INLINE kt_open_scope *kt_recorder_push(kt_recorder *recorder, const char *label, size_t size, kt_slot slot,
                                          uint32_t thread, uint64_t ticks)
{
    uint32_t depth = kt_recorder_depth(recorder);
    uint32_t serial = recorder->serial += 2;
    kt_open_scope *open = &recorder->open.items[depth];
    kt_begin_mark *begin = (kt_begin_mark *)(void *)recorder->cursor;
    recorder->cursor += size;
    atomic_store_explicit(&recorder->depth, depth + 1, memory_order_relaxed);
    if (thread) {
        recorder->scope_count++;
        atomic_store_explicit(&recorder->thread, thread, memory_order_relaxed);
    }
    kt_mark_write(&begin->mark, KT_MARK_BEGIN, KT_EVENT_GPU_SCOPE, size, slot, ticks, serial, thread);
    begin->label = open->static_label = label;
    open->slot = slot;
    open->text_start = (uint32_t)recorder->text.count;
    open->has_parent = open->has_marker = open->is_trigger = open->is_ended_elsewhere = false;
    open->driver = 0;
    open->serial = serial;
    return open;
}

/* Gives a site to the begin that has just been pushed there, with room for one. */
KT_INLINE void kt_put_site(void *begin, uint32_t file, uint32_t line)
{
    kt_sited_mark *sited = begin;
    sited->begin.mark.type = KT_MARK_SITED_BEGIN;
    sited->file = file;
    sited->line = line;
}

KT_INLINE uint32_t kt_recorder_offset(const kt_recorder *recorder, const char *kept)
{
    return (uint32_t)((uintptr_t)kept - recorder->executable.start);
}

/* Only after kt_recorder_can_push_quickly. */
KT_INLINE kt_open_scope *kt_recorder_push_quickly(kt_recorder *recorder, kt_scope_label label, kt_slot slot,
                                                  uint32_t thread)
{
    char *mark = recorder->cursor;
    kt_open_scope *open = kt_recorder_push(recorder, label.text, kt_begin_size(label), slot, thread, kt_cycles());
    if (label.line)
        kt_put_site(mark, kt_recorder_offset(recorder, label.file), label.line);
    return open;
}

/* Begins a scope with `slot_count` new slots, of which it reads the first. With a count of 0 it uses `slot`, which is
 * mostly a reason. Null if the scope was dropped, which has been counted. Valid until the next begin. */
KT_INLINE kt_open_scope *kt_recorder_begin(kt_recorder *recorder, kt_scope_label label, uint32_t slot_count,
                                           kt_slot slot)
{
    if (KT_UNLIKELY(!kt_recorder_can_push_quickly(recorder, label)))
        return kt_recorder_begin_slowly(recorder, KT_PASS_ON(label), slot_count, slot);
    if (slot_count)
        slot = kt_recorder_reserve(recorder, slot_count, true);
    return kt_recorder_push_quickly(recorder, label, slot, kt_thread_id());
}

/* Likewise, but inside `parent`, which is open on any recorder of the profiler. A null parent makes a root.
 * The label is copied. */
kt_open_scope *kt_recorder_begin_in(kt_recorder *recorder, kt_scope parent, const kt_scope_label *label,
                                    uint32_t slot_count, kt_slot slot);

static inline kt_scope kt_recorder_handle(kt_recorder *recorder, const kt_open_scope *open)
{
    if (!open)
        return (kt_scope){0};
    return (kt_scope){recorder, (uint64_t)(open - recorder->open.items) << 32 | open->serial};
}

KT_INLINE bool kt_scope_is_innermost(kt_scope scope)
{
    return (scope.id >> 32) + 1 == kt_recorder_depth(scope.recorder) &&
           scope.recorder->open.items[scope.id >> 32].serial == (uint32_t)scope.id;
}

/* Readies one of this recorder's scopes for kt_recorder_end, giving up any left open inside it.
 * Null, with a diagnostic, if it is not open here. */
KT_INLINE kt_open_scope *kt_recorder_closing(kt_recorder *recorder, kt_scope scope)
{
    if (KT_LIKELY(scope.recorder == recorder && kt_scope_is_innermost(scope)))
        return &recorder->open.items[scope.id >> 32];
    return kt_recorder_closing_slowly(recorder, scope);
}

KT_INLINE bool kt_recorder_can_pop_quickly(const kt_recorder *recorder)
{
    return recorder->quick_depth && (uintptr_t)recorder->limit - (uintptr_t)recorder->cursor >= sizeof(kt_mark);
}

/* Writes the mark of an end that has room, and closes the innermost scope. */
KT_INLINE void kt_recorder_pop(kt_recorder *recorder, kt_slot slot, uint64_t ticks)
{
    uint32_t depth = kt_recorder_depth(recorder) - 1;
    const kt_open_scope *open = &recorder->open.items[depth];
    kt_mark *mark = (kt_mark *)(void *)recorder->cursor;
    recorder->cursor += sizeof *mark;
    recorder->text.count = open->text_start;
    atomic_store_explicit(&recorder->depth, depth, memory_order_relaxed);
    kt_mark_write(mark, KT_MARK_END, 0, sizeof *mark, slot, ticks, open->serial, recorder->number);
    kt_recorder_publish(recorder);
}

/* Ends the innermost scope, and publishes. */
KT_INLINE void kt_recorder_end(kt_recorder *recorder, kt_slot slot)
{
    if (KT_LIKELY(kt_recorder_can_pop_quickly(recorder)))
        kt_recorder_pop(recorder, slot, kt_cycles());
    else
        kt_recorder_end_slowly(recorder, slot);
}

/* Ends a scope that another recorder began; the two meet on the queue, in order of submission. Call
 * kt_scope_hand_over first: it says whether the scope had a marker, as far as its recorder still knows. */
bool kt_scope_hand_over(kt_scope scope);
void kt_recorder_end_foreign(kt_recorder *recorder, kt_scope scope, kt_slot slot);

const char *kt_recorder_label(const kt_recorder *recorder, const kt_open_scope *open);

/* Attaches fields to an open scope. Gives a diagnostic if it is not open. */
void kt_scope_note(kt_scope scope, kt_fields fields);

/* Loose marks: no handle and no checks. They pair up by kind on the queue, so they may span command buffers. An end
 * with nothing open is ignored. Operations are recorded this way, and the debug labels that a recorder sees. */

/* Work from `slot` to the slot after it that gives the KT_SLOT_HULL scopes around it their time, and is not recorded
 * itself. If it has no time, they have none, for the same reason. */
static inline void kt_recorder_add_span(kt_recorder *recorder, kt_slot slot)
{
    if (!kt_recorder_make_room(recorder, sizeof(kt_mark), false)) {
        kt_recorder_lose_span(recorder);
        return;
    }
    *(kt_mark *)(void *)recorder->cursor = (kt_mark){.type = KT_MARK_SPAN, .size = sizeof(kt_mark), .slot = slot};
    recorder->cursor += sizeof(kt_mark);
}

/* On a recorder with a queue: the loose begins that follow were launched by this call, and ran after it began.
 * They keep its stack even if a later call submits them. */
void kt_recorder_link(kt_recorder *recorder, uint32_t link, uint32_t stack, int64_t call_start_ns);

/* `kind` is an operation's or KT_EVENT_GPU_SCOPE. The label is copied. None of these publishes. */
void kt_recorder_begin_loose(kt_recorder *recorder, kt_event_kind kind, const char *label, kt_slot slot,
                             kt_fields fields);
void kt_recorder_end_loose(kt_recorder *recorder, kt_event_kind kind, kt_slot slot);

/* These add to the latest that is open of its kind. Statistics are a pass's, in KT_STATISTIC_COUNT slots that the back
 * end fills with counts. */
void kt_recorder_note_loose(kt_recorder *recorder, kt_event_kind kind, kt_fields fields);
void kt_recorder_add_statistics(kt_recorder *recorder, kt_slot first);
void kt_recorder_add_barrier(kt_recorder *recorder, kt_event_kind kind, kt_slot before, kt_slot after);

/* The same for a KT_EVENT_GPU_SCOPE that the program began or ended earlier, at these ticks of the recorder's clock. */
void kt_recorder_begin_label(kt_recorder *recorder, const char *label, kt_slot slot, uint64_t ticks);
void kt_recorder_end_label(kt_recorder *recorder, kt_slot slot, uint64_t ticks);

/* Whole recordings */

/* Appends all that a finished secondary recorded. */
void kt_recorder_execute(kt_recorder *recorder, kt_recorder *secondary);

/* Closes the segment being written, so that recorder->segments holds the whole recording. */
void kt_recorder_seal(kt_recorder *recorder);

/* Forgets the recording. Batches made from it keep what they need. */
void kt_recorder_reset(kt_recorder *recorder);

/* For the core */

/* Begins a host scope on a thread's own recorder. */
kt_scope kt_begin_host_scope(kt_recorder *recorder, const kt_scope_label *label);

kt_recorder *kt_recorder_create(kt_profiler *profiler, struct kt_gpu *gpu);
void kt_recorder_destroy(kt_recorder *recorder);

/* Gives up the open scopes above this depth, with a diagnostic for each. */
void kt_recorder_abandon(kt_recorder *recorder, uint32_t depth, bool ends_markers);
void kt_diagnose_unended(kt_profiler *profiler, const char *label);
void kt_diagnose_other_thread(kt_profiler *profiler);

/* From any thread: moves what has been published to the end of `into`. False if memory ran out; nothing is lost. */
bool kt_recorder_take(kt_recorder *recorder, kt_segments *into);
bool kt_recorder_has_news(kt_recorder *recorder);

void kt_segment_retain(const kt_segment *segment);
void kt_segments_release(kt_profiler *profiler, struct kt_gpu *gpu, kt_segments *segments);

#endif
