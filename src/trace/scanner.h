/* Finds the whole, undamaged chunks in bytes that arrive piece by piece, without unpacking them. */
#ifndef KT_TRACE_SCANNER_H
#define KT_TRACE_SCANNER_H

#include "base/buffer.h"
#include "trace/chunk.h"

/* All zeros is a fresh scanner. */
typedef struct kt_scanner {
    kt_buffer bytes;
    size_t next;     /* within `bytes` */
    uint64_t offset; /* of `bytes`, in the input */
    uint64_t damaged_bytes;
    uint64_t cut_bytes; /* of a chunk that the input ends in */
} kt_scanner;

typedef struct kt_chunk {
    kt_chunk_header header;
    const char *bytes; /* the header and then the payload; valid until the scanner is fed again */
    size_t size;
    uint64_t offset; /* in the input */
} kt_chunk;

kt_status kt_scanner_feed(kt_scanner *scanner, const void *bytes, size_t size);

/* False when more bytes are needed. With `is_at_end` none will come, so what is left counts as cut or damaged. */
bool kt_scanner_next(kt_scanner *scanner, bool is_at_end, kt_chunk *chunk);
void kt_scanner_free(kt_scanner *scanner);

#endif
