/* What recording a scope leaves behind: small marks in pages, which refer to timestamp slots in blocks.
 * Marks are written once and replayed for each execution, when its timestamps have arrived. */
#ifndef KT_CORE_MARKS_H
#define KT_CORE_MARKS_H

#include "core/pool.h"

/* A place for one timestamp: its block's index, then 12 bits for its place in the block.
 * The highest values are no place but a reason why there is none. */
typedef uint32_t kt_slot;

#define KT_SLOT_BITS 12
#define KT_SLOT_FIRST_REASON UINT32_C(0xffffff00)
#define KT_SLOT_HULL (KT_SLOT_FIRST_REASON + 0) /* the scope spans, or ends with, the timed things inside it */
#define KT_SLOT_TIMER_OFF (KT_SLOT_FIRST_REASON + 1)
#define KT_SLOT_EXHAUSTED (KT_SLOT_FIRST_REASON + 2)
#define KT_SLOT_UNENDED (KT_SLOT_FIRST_REASON + 3)
#define KT_SLOT_IN_GROUP (KT_SLOT_FIRST_REASON + 4) /* a hull, since this end lies amid work that is timed together */
#define KT_SLOT_REASON(index) (KT_SLOT_FIRST_REASON + 16 + (index)) /* an entry of kt_backend.reasons */

static inline bool kt_slot_is_timed(kt_slot slot)
{
    return slot < KT_SLOT_FIRST_REASON;
}

static inline uint32_t kt_slot_place(kt_slot slot)
{
    return slot & ((1U << KT_SLOT_BITS) - 1);
}

/* A query pool, a query set or an array of events. */
typedef struct kt_block {
    kt_pooled pooled;
    void *driver;     /* the back end's */
    uint64_t ticks[]; /* of the execution that is being replayed */
} kt_block;

/* Scopes that are open on one thread or queue. At this depth they are taken for leaks, and the inner half is given up:
 * memory stays bounded, later scopes are recorded, and the outermost, which are the likeliest to be real, can end. */
#define KT_DEPTH_LIMIT 16384

#define KT_PAGE_SIZE 4096

typedef struct kt_page {
    kt_pooled pooled;
    _Alignas(8) char bytes[KT_PAGE_SIZE - 16];
} kt_page;

/* A run of marks and the run of slots that was reserved with them. It holds a reference to its page and its block. */
typedef struct kt_segment {
    kt_page *page;   /* null if it has no marks */
    kt_block *block; /* may be null if it has no slots */
    uint16_t first_byte, end_byte;
    uint16_t first_slot, end_slot; /* places in the block */
    uint32_t recorder;             /* the number of the one that wrote it */
    bool is_repeat;                /* it has been submitted before, so its host time has been counted */
} kt_segment;

typedef KT_ARRAY(kt_segment) kt_segments;

typedef enum kt_mark_type {
    KT_MARK_BEGIN,       /* a kt_begin_mark */
    KT_MARK_SITED_BEGIN, /* a kt_sited_mark */
    KT_MARK_END,  /* ends the scope with this serial and recorder or, with serial 0, the latest one of this kind */
    KT_MARK_NOTE, /* packed fields follow, for the scope with this serial or, with serial 0, the latest of this kind */
    KT_MARK_PARENT,     /* the next scope nests in the one with this serial and recorder, whose path follows */
    KT_MARK_DISCARD,    /* the ends of the latest `serial` scopes were lost */
    KT_MARK_LINK,       /* later loose begins were launched by the call with link `serial`, at `ticks` nanoseconds */
    KT_MARK_SPAN,       /* work from this slot to the next that only widens the hull around it */
    KT_MARK_STATISTICS, /* those of the latest pass are in the slots from this one on, in place of timestamps */
    KT_MARK_BARRIER,    /* one that belongs to the latest operation of this kind ran from this slot to slot `serial` */
} kt_mark_type;

/* Vertices, primitives and fragments. */
#define KT_STATISTIC_COUNT 3

typedef struct kt_mark {
    uint8_t type, kind; /* a kt_mark_type and a kt_event_kind */
    uint16_t size;      /* with what follows; a multiple of 8 */
    kt_slot slot;
    uint64_t ticks; /* the host's */
    uint32_t serial;
    union {
        uint32_t recorder;
        uint32_t thread; /* of a begin */
        uint32_t stack;  /* of a link */
    };
} kt_mark;

/* Field by field, since compilers clear a compound literal before they fill it in. */
KT_INLINE void kt_mark_write(kt_mark *mark, kt_mark_type type, uint8_t kind, size_t size, kt_slot slot, uint64_t ticks,
                             uint32_t serial, uint32_t recorder_or_thread)
{
    mark->type = (uint8_t)type;
    mark->kind = kind;
    mark->size = (uint16_t)size;
    mark->slot = slot;
    mark->ticks = ticks;
    mark->serial = serial;
    mark->recorder = recorder_or_thread;
}

/* The mark after this one, or with null the first; null after the last. */
static inline const kt_mark *kt_next_mark(const kt_segment *segment, const kt_mark *mark)
{
    if (!segment->page)
        return NULL;
    const char *next = mark ? (const char *)mark + mark->size : segment->page->bytes + segment->first_byte;
    return next < segment->page->bytes + segment->end_byte ? (const void *)next : NULL;
}

typedef struct kt_begin_mark {
    kt_mark mark;
    const char *label; /* static, or a copy that follows */
} kt_begin_mark;

#define KT_FILE_FOLLOWS UINT32_MAX    /* a copy, behind the label's */
#define KT_FILE_NONE (UINT32_MAX - 1) /* and `line` is a stack */

/* The begin of a call that told its file and line apart from its label. */
typedef struct kt_sited_mark {
    kt_begin_mark begin;
    uint32_t file; /* an offset in the executable, or one of the above */
    uint32_t line;
} kt_sited_mark;

static inline bool kt_mark_is_begin(const kt_mark *mark)
{
    return mark->type == KT_MARK_BEGIN || mark->type == KT_MARK_SITED_BEGIN;
}

#endif
