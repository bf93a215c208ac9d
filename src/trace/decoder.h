/* Unpacks one chunk into a trace that is being built. */
#ifndef KT_TRACE_DECODER_H
#define KT_TRACE_DECODER_H

#include "trace/chunk.h"
#include "trace/trace.h"

/* What is kept from one chunk to the next. All zeros is a fresh decoder. */
typedef struct kt_decoder {
    uint64_t file_bytes; /* if chunks may be compressed once more: how much has been read to get them. Or else 0 */

    /* Gives links that stay the same however long the trace grows, in place of those of kt_trace_link. */
    bool keeps_links;
    kt_map link_blocks;

    uint64_t packed_bytes, unpacked_bytes;
    struct ZSTD_DCtx_s *decompressor;
    KT_ARRAY(char) unpacked;
    KT_ARRAY(uint32_t) numbers; /* the trace's, for what the chunk defines */
    KT_ARRAY(uint32_t) frame_texts;
} kt_decoder;

/* KT_ERROR_FORMAT if the chunk is malformed, in which case none of its events is added.
 * KT_ERROR_LIMIT once the chunks so far unpack to far more than any real trace of their size would. */
kt_status kt_decode_chunk(kt_decoder *decoder, const kt_chunk_header *header, const void *payload, kt_trace *trace);

typedef struct kt_chunk_origin {
    uint32_t process; /* one whose clock all the chunk's tracks are on, or KT_NONE */
    uint32_t thread;  /* the track of one of its threads, or 0 */
    bool has_one_process;
} kt_chunk_origin;

/* Likewise, but adds only what the chunk defines, and unpacks no more than that takes. */
kt_status kt_define_chunk(kt_decoder *decoder, const kt_chunk_header *header, const void *payload, kt_trace *trace,
                          kt_chunk_origin *origin);

/* The stacks of a chunk, which follow all else in it. */
typedef struct kt_chunk_stacks {
    size_t packed_offset, unpacked_offset; /* of their part of the payload */
    uint32_t *items;                       /* for each attribute set; the decoder's, until its next call */
    size_t count;                          /* 0 if the chunk has no stacks */
} kt_chunk_stacks;

/* Likewise. KT_ERROR_FORMAT also if the stacks are not packed apart from the events, as kerntime packs them. */
kt_status kt_decode_stacks(kt_decoder *decoder, const kt_chunk_header *header, const void *payload, kt_trace *trace,
                           kt_chunk_stacks *stacks);
void kt_decoder_free(kt_decoder *decoder);

#endif
