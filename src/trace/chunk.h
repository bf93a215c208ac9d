/* The frame around each chunk of a .ktrace file. docs/trace-format.md is the specification. */
#ifndef KT_TRACE_CHUNK_H
#define KT_TRACE_CHUNK_H

#include "base/hash.h"
#include "base/status.h"

#define KT_FORMAT_VERSION 1
#define KT_CHUNK_MARKER "\x89KTRACE\n"
#define KT_CHUNK_MARKER_SIZE 8
#define KT_CHUNK_HEADER_SIZE 64
#define KT_CHUNK_SIZE_LIMIT ((uint32_t)64 << 20) /* packed or unpacked */
#define KT_CHUNK_EVENT_LIMIT ((uint32_t)1 << 18)

/* How many times its size a trace may unpack to. Real ones stay well under 100. */
#define KT_CHUNK_EXPANSION_LIMIT 1000

enum {
    KT_CHUNK_EVENTS = 1,
};

enum {
    KT_CHUNK_LAST = 1,    /* its stream ended in good order */
    KT_CHUNK_RING = 2,    /* its stream discards its oldest chunks on purpose */
    KT_CHUNK_LASTING = 4, /* it has marks that matter outside its own time, so no range skips it */
    KT_CHUNK_FAILED = 8,  /* it begins the trace of a run that failed, or had no GPU work */
};

typedef struct kt_chunk_header {
    uint16_t version;
    uint8_t kind, flags;
    uint32_t event_count;
    uint64_t stream;
    uint64_t sequence;
    int64_t start_ns, end_ns;
    uint32_t packed_size, unpacked_size;
    uint32_t checksum; /* of the packed payload */
} kt_chunk_header;

void kt_chunk_header_write(const kt_chunk_header *header, unsigned char bytes[KT_CHUNK_HEADER_SIZE]);

/* False unless the marker and the header's own checksum are right. */
bool kt_chunk_header_read(const unsigned char bytes[KT_CHUNK_HEADER_SIZE], kt_chunk_header *header);

/* Differences wrap, so that any two values have one; zigzag keeps small negative ones short. */
static inline uint64_t kt_zigzag(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t kt_unzigzag(uint64_t coded)
{
    return coded >> 1 ^ -(coded & 1);
}

/* The columns of a chunk's events, in the order in which they are stored. Each has one varint for each event. */
enum {
    KT_COLUMN_KIND,
    KT_COLUMN_TRACK,
    KT_COLUMN_NAME,
    KT_COLUMN_DETAIL,
    KT_COLUMN_LINK,
    KT_COLUMN_START,
    KT_COLUMN_END,
    KT_COLUMN_COUNT,
};

#endif
