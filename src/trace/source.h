/* A trace that has been opened and may be too long to hold. shards.h reads it.
 *
 *     kt_source_create(allocator, &source);
 *     add to source->trace, and to source->index through a kt_reader;
 *     kt_source_open(source, &desc);
 */
#ifndef KT_TRACE_SOURCE_H
#define KT_TRACE_SOURCE_H

#include "trace/decoder.h"
#include "trace/index.h"

typedef KT_ARRAY(uint32_t) kt_renaming; /* for each string, the one that an operation of that name gets */

/* Of the GPU's events from this place on. */
void kt_rename_operations(kt_trace *trace, size_t first, const kt_renaming *renaming);

/* Has the last word on each finished trace or shard, or is null. It may move GPU events, and mark each device once. */
typedef kt_status kt_interpreter(kt_trace *trace);

/* From the numbers and times of one trace to those of another. */
typedef struct kt_translation {
    const kt_trace *from;
    KT_ARRAY(uint32_t) tracks; /* KT_NONE for one whose events are left out */
    KT_ARRAY(uint32_t) strings, details;
    int64_t shift_ns;
} kt_translation;

typedef struct kt_source {
    /* Finished, with the start and end of all the inputs. If the source is long it has no events, and its shards
     * borrow all else from it. */
    kt_trace *trace;
    bool is_long;

    kt_index index;
    kt_renaming renaming;
    kt_interpreter *interpret;
    kt_translation translation; /* of a view; else all zeros */
    int64_t *shifts;            /* for each process, what puts it on the trace's clock; null if they all are */
    uint32_t damage_note;       /* a string */
    int64_t from_ns, to_ns;     /* the range that is wanted, on the trace's clock */
    bool is_glance;             /* nothing outside that is wanted, not even what lasts */
    uint64_t event_count;       /* of the chunks that are in or near that */
    size_t shard_events, whole_events;
    kt_events *notes; /* if set, gets the notes that shards come upon, but none twice in a row */
} kt_source;

typedef struct kt_source_desc {
    int64_t from_ns, to_ns; /* from the trace's start; a to_ns of 0 is its end */
    bool must_be_whole;
    kt_status (*rename)(kt_tables *tables, kt_renaming *renaming); /* may be null */
    kt_interpreter *interpret;
} kt_source_desc;

kt_status kt_source_create(const kt_allocator *allocator, kt_source **source);
kt_status kt_source_open(kt_source *source, const kt_source_desc *desc);
void kt_source_destroy(kt_source *source);

/* Before it is opened: makes chunks like the rest of the events that were put straight into its trace, and frees those.
 */
kt_status kt_source_pack(kt_source *source);

/* Destroys all but its trace, which becomes the caller's. */
kt_trace *kt_source_leave_trace(kt_source *source);

/* A source that borrows a finished trace. It is not destroyed. */
kt_source kt_source_of(const kt_trace *trace);

/* Sets the range, as a desc would. A copy of the struct may have its own. What a source that is not long left out as
 * it was opened stays out. */
void kt_source_narrow(kt_source *source, int64_t from_ns, int64_t to_ns);

/* A copy of a long source whose range begins further in: by a share, from 0 to 1, of the way to where about so many
 * events are left. It is quick to read, but has no context and no true memory levels. */
kt_source kt_glance_at(const kt_source *source, double share, size_t event_count);

/* Makes *view the events of a long source as those of another trace, a finished one that has none and gets their
 * extent. The view takes over the translation, and borrows the source and the trace. Free it even after a failure. */
kt_status kt_source_view(const kt_source *source, kt_translation translation, kt_trace *trace, kt_source *view);
void kt_view_free(kt_source *view);

/* Whether the range needs all of the chunk, and whether it needs anything of it. */
bool kt_is_near_range(const kt_source *source, const kt_indexed_chunk *entry);
bool kt_source_wants(const kt_source *source, const kt_indexed_chunk *entry);

#endif
