/* Unpacks one chunk into a trace that is being built. */
#ifndef KT_TRACE_DECODER_H
#define KT_TRACE_DECODER_H

#include "trace/chunk.h"
#include "trace/trace.h"

/* Memory that is kept from one chunk to the next. All zeros is a fresh decoder. */
typedef struct kt_decoder {
    struct ZSTD_DCtx_s *decompressor;
    KT_ARRAY(char) unpacked;
    KT_ARRAY(uint32_t) numbers; /* the trace's, for what the chunk defines */
} kt_decoder;

/* KT_ERROR_FORMAT if the chunk is malformed, in which case none of its events is added. */
kt_status kt_decode_chunk(kt_decoder *decoder, const kt_chunk_header *header, const void *payload, kt_trace *trace);
void kt_decoder_free(kt_decoder *decoder);

#endif
