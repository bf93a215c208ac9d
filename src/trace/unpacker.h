/* Unpacks the chunks of a source into events as its trace has them. */
#ifndef KT_TRACE_UNPACKER_H
#define KT_TRACE_UNPACKER_H

#include "trace/source.h"

/* Each thread needs its own; set the source and leave the rest zero. */
typedef struct kt_unpacker {
    const kt_source *source;
    kt_index_reader reader;
    kt_decoder decoder;
} kt_unpacker;

/* Adds what the range needs of a chunk, on the trace's clock and with its operations renamed.
 * KT_ERROR_FORMAT, with nothing added, if the chunk is malformed. */
kt_status kt_unpack(kt_unpacker *unpacker, const kt_indexed_chunk *entry, kt_trace *into);
void kt_unpacker_free(kt_unpacker *unpacker);

/* Shifts and renames the events that have come since the counts were taken. */
void kt_settle_events(const kt_source *source, kt_trace *trace, kt_event_counts before);

#endif
