/* Reads .ktrace bytes into a trace that is being built, and notes in it whatever is missing from them.
 * A stream may be spread over several inputs, in any order, and a chunk that comes twice counts once. */
#ifndef KT_TRACE_READER_H
#define KT_TRACE_READER_H

#include "trace/decoder.h"
#include "trace/index.h"

typedef struct kt_stream_seen {
    uint64_t lowest, highest, count; /* of sequence numbers */
    uint8_t flags;                   /* of all its chunks together */
    uint32_t track;                  /* one that it wrote to, or 0 */
} kt_stream_seen;

/* Set the first fields and leave the rest zero. */
typedef struct kt_reader {
    kt_trace *trace;
    bool is_live; /* this is a view of streams that are being written, so one that lacks its start or end is no loss */

    kt_index *index; /* if set, chunks go in there, and only what they define goes in the trace */

    kt_scanner scanner;
    kt_decoder decoder;
    KT_ARRAY(kt_stream_seen) streams;
    kt_map stream_places, chunks_seen;
    uint64_t chunk_count; /* in this input */
    uint64_t newer_count;
} kt_reader;

/* Whether an input that begins with these bytes is a .ktrace. */
bool kt_looks_like_ktrace(const void *bytes, size_t size);

/* One input is any number of feeds and then an end. `name` is for messages. */
kt_status kt_reader_feed(kt_reader *reader, const void *bytes, size_t size);
kt_status kt_reader_end_input(kt_reader *reader, const char *name);

/* One whole input. */
kt_status kt_reader_read_file(kt_reader *reader, const char *path);

/* If `status` is good, notes the streams that have gaps or no end. Frees the reader, and returns the first failure.
 * The trace is left unfinished, so that other sources can add to it. */
kt_status kt_reader_close(kt_reader *reader, kt_status status);

#endif
