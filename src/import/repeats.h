/* Finds the inputs that repeat another in a different form, as a trace's conversion does, or a part cut from it. */
#ifndef KT_IMPORT_REPEATS_H
#define KT_IMPORT_REPEATS_H

#include "trace/source.h"

/* How far a source that is being built has got. */
typedef struct kt_source_size {
    kt_event_counts events;
    size_t chunks, tracks;
} kt_source_size;

static inline kt_source_size kt_size_of_source(const kt_source *source)
{
    return (kt_source_size){kt_event_counts_of(source->trace), source->index.chunks.count, source->trace->tracks.count};
}

/* What one file added to it. */
typedef struct kt_contribution {
    const char *path;
    kt_source_size from, to;
    bool has_recordings; /* its reader told of their windows */
} kt_contribution;

/* Takes each repeat out of a source that has not been opened, and leaves a note. The contributions are in order. */
kt_status kt_drop_repeats(kt_source *source, const kt_contribution *contributions, size_t count);

#endif
