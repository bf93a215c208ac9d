/* Where each chunk of some .ktrace inputs lies and what time it covers, so that it can be read when its turn comes. */
#ifndef KT_TRACE_INDEX_H
#define KT_TRACE_INDEX_H

#include "base/arena.h"
#include "base/os/spool.h"
#include "trace/decoder.h"
#include "trace/scanner.h"

typedef struct kt_indexed_chunk {
    int64_t start_ns, end_ns;
    uint64_t offset; /* in the spool, or else in its input */
    uint32_t size, checksum, event_count;
    uint32_t input;
    kt_chunk_origin origin;
    bool is_spooled, is_lasting;
} kt_indexed_chunk;

typedef struct kt_indexed_input {
    const char *path;
    bool can_reopen; /* it is a regular file, and its bytes are the chunks' own */
} kt_indexed_input;

/* All zeros is an empty one. */
typedef struct kt_index {
    KT_ARRAY(kt_indexed_chunk) chunks; /* in the order of the inputs */
    KT_ARRAY(kt_indexed_input) inputs;
    kt_spool spool; /* the chunks of pipes and gzipped files */
    kt_arena paths;
} kt_index;

/* The chunks that are added from now on are this input's. */
kt_status kt_index_begin_input(kt_index *index, kt_indexed_input input);
kt_status kt_index_add(kt_index *index, const kt_chunk *chunk, kt_chunk_origin origin);
void kt_index_free(kt_index *index);

/* Reads chunks back. Each thread needs its own; all zeros is a fresh one. */
typedef struct kt_index_reader {
    FILE *file;
    uint32_t input;
    KT_ARRAY(char) bytes;
} kt_index_reader;

/* The chunk is valid until the next call. Fails if its file no longer holds it. */
kt_status kt_index_read(const kt_index *index, const kt_indexed_chunk *entry, kt_index_reader *reader, kt_chunk *chunk);
void kt_index_reader_free(kt_index_reader *reader);

#endif
