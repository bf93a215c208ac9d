/* The events that wait to be written. Any thread adds to one half while the writer has the other. */
#ifndef KT_TRACE_STREAM_BACKLOG_H
#define KT_TRACE_STREAM_BACKLOG_H

#include "base/os/thread.h"
#include "trace/stream.h"

#define KT_LOSS_LIMIT 32

typedef struct kt_backlog_half {
    kt_tables tables;
    kt_events events;
    KT_ARRAY(uint32_t) tracks; /* the stream's numbers for the events' tracks 1 and up */
    kt_map track_places;
    size_t spelled_bytes; /* the text of its details, which a chunk spells out in each */
    bool is_ready;        /* its tables could be reset */
} kt_backlog_half;

typedef struct kt_loss {
    kt_event_kind kind;
    const char *reason;
    int64_t count;
} kt_loss;

typedef struct kt_losses {
    kt_loss items[KT_LOSS_LIMIT];
    size_t count;
} kt_losses;

typedef struct kt_backlog {
    atomic_bool is_filling; /* a quarter full, which is a chunk's worth; the rest lets the writer fall behind */
    atomic_bool is_crowded; /* three quarters full */
    kt_backlog_half taken;  /* the writer's own */

    kt_mutex lock;
    kt_backlog_half filling;
    kt_losses losses;
} kt_backlog;

/* The backlog is zero before this. */
void kt_backlog_init(kt_backlog *backlog, const kt_allocator *allocator);
void kt_backlog_free(kt_backlog *backlog);

/* As kt_stream_add and kt_stream_count. */
void kt_backlog_add(kt_backlog *backlog, const kt_record *record);
void kt_backlog_count(kt_backlog *backlog, kt_loss loss);

/* Replaces `taken` with what has been added since the last call, with its losses as events at now_ns. */
void kt_backlog_take(kt_backlog *backlog, int64_t now_ns);

#endif
