/* Reads a source as a row of shards: finished traces, each of which owns the events that start in one stretch of time.
 * A shard also borrows what it takes to understand those: a margin on each side, the spans that are still open, each
 * device's last work, and the launches of its work with the scopes around them. A source that is not long is one shard.
 *
 * Where the cuts fall depends on the source and the sizes alone. */
#ifndef KT_TRACE_SHARDS_H
#define KT_TRACE_SHARDS_H

#include "trace/sorter.h"

typedef KT_ARRAY(uint64_t) kt_event_numbers;

/* All zeros is an empty one. It keeps its memory from one use to the next. */
typedef struct kt_shard {
    const kt_trace *trace; /* with the start and end of the whole source */
    bool is_outside;       /* of the source's range, so it has only marks: allocations, counters, notes */

    /* Numbers from 1 that tell the events of all shards apart: see kt_event_number. */
    kt_event_numbers host_numbers; /* empty if they are the places plus 1 */
    uint64_t gpu_base, mark_base;  /* added to a place */

    kt_trace storage;
} kt_shard;

typedef struct kt_shards {
    const kt_source *source;
    size_t size, margin; /* in events; the caller may change them between shards */
    bool has_ended;

    kt_sorter sorter;
    kt_trace past; /* what the next shard borrows from before its time */
    kt_event_numbers past_numbers;
    int64_t cut_ns, seen_ns; /* where the last shard's own time ended, and where its margin did */
    uint64_t numbered_count;
    bool has_begun_range;
} kt_shards;

/* Close it whether or not this fails. */
kt_status kt_shards_open(kt_shards *shards, const kt_source *source);
void kt_shards_close(kt_shards *shards);

/* Cuts the next shard, until has_ended. It is ready once kt_shard_finish has run, which any thread may do. */
kt_status kt_shards_cut(kt_shards *shards, kt_shard *shard);
kt_status kt_shard_finish(const kt_source *source, kt_shard *shard);
void kt_shard_free(kt_shard *shard);

/* Tells how many of the source's events have been read. */
void kt_shards_show_progress(const kt_shards *shards, kt_progress progress);

/* The same for an event in every shard that has it, if it is the host's; for others, only where it is owned. */
uint64_t kt_event_number(const kt_shard *shard, const kt_event *event);

/* Whether an event lies in the source's range, or says something that holds for any range. */
static inline bool kt_is_in_range(const kt_source *source, const kt_event *event)
{
    if (!event->track || event->kind == KT_EVENT_METADATA ||
        (event->kind >= KT_EVENT_CALIBRATION && !kt_is_edge(event->kind)))
        return true;
    if (kt_event_duration_ns(event))
        return event->end_ns > source->from_ns && event->start_ns < source->to_ns;
    return event->start_ns >= source->from_ns && event->start_ns <= source->to_ns;
}

/* kt_launch_of, if that is in the range. */
static inline const kt_event *kt_launch_in_range(const kt_source *source, const kt_shard *shard, const kt_event *event)
{
    const kt_event *launch = kt_launch_of(shard->trace, event);
    return launch && kt_is_in_range(source, launch) ? launch : NULL;
}

/* The number that joins a launch and its work in a file, or 0. Every call has one. */
uint64_t kt_written_link(const kt_source *source, const kt_shard *shard, const kt_event *event);

/* Calls `visit` with each shard in turn, until one fails. */
typedef kt_status kt_shard_visitor(void *user, const kt_shard *shard);
kt_status kt_visit_shards(const kt_source *source, kt_progress progress, kt_shard_visitor *visit, void *user);

#endif
