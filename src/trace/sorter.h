/* Puts the events of a long source in order of start, in bounded memory, whatever order its chunks are in. */
#ifndef KT_TRACE_SORTER_H
#define KT_TRACE_SORTER_H

#include "trace/unpacker.h"

typedef struct kt_turn {
    int64_t next_ns; /* no event that is still to be taken from the chunk starts before this */
    uint32_t chunk;
    bool is_resumed; /* those that start before it have been taken */
} kt_turn;

typedef struct kt_sorter {
    /* The events that are unpacked and not yet taken, with the links of a kt_decoder that keeps them. */
    kt_trace pending;

    kt_unpacker unpacker;
    KT_ARRAY(kt_turn) waiting;  /* a heap, earliest first */
    KT_ARRAY(kt_turn) unpacked; /* the chunks with pending events; next_ns is the start of the last */
    int64_t ceiling_ns;         /* events from here on are left in their chunks for now */
    uint64_t begun_count;       /* the events of the chunks that have had a turn */
} kt_sorter;

/* Close it whether or not this fails. */
kt_status kt_sorter_open(kt_sorter *sorter, const kt_source *source);
void kt_sorter_close(kt_sorter *sorter);

/* Sorts the pending events, after seeing to it that they begin with the next `count` of the source, or all it has. */
kt_status kt_sorter_fill(kt_sorter *sorter, size_t count);

/* Forgets so many of the first pending events. */
void kt_sorter_drop(kt_sorter *sorter, kt_event_counts counts);

/* Of a trace whose events are sorted: how many start before the time. */
kt_event_counts kt_count_before(const kt_trace *trace, int64_t time_ns);

/* Likewise: the earliest time before which `count` events start; INT64_MAX if it has fewer. */
int64_t kt_time_after(const kt_trace *trace, size_t count);

#endif
