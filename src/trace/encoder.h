/* Packs events into chunks, each of which holds every definition that it needs. */
#ifndef KT_TRACE_ENCODER_H
#define KT_TRACE_ENCODER_H

#include "base/buffer.h"
#include "trace/chunk.h"
#include "trace/trace.h"

typedef struct kt_encoder kt_encoder;

typedef struct kt_chunk_content {
    const kt_trace *definitions; /* the processes, devices, tracks and stacks */
    const kt_tables *tables;     /* the events' names and details */
    const kt_event *events;
    size_t count; /* at most KT_CHUNK_EVENT_LIMIT */
} kt_chunk_content;

/* An encoder makes one stream, with an id of its own. */
kt_status kt_encoder_create(const kt_allocator *allocator, kt_encoder **encoder);
void kt_encoder_destroy(kt_encoder *encoder);
uint64_t kt_encoder_stream(const kt_encoder *encoder);

/* Appends the stream's next chunk to `out`. KT_ERROR_LIMIT, with nothing appended, if it would be too large. */
kt_status kt_encode_chunk(kt_encoder *encoder, const kt_chunk_content *content, uint8_t flags, kt_buffer *out);

/* Writes a finished trace as a whole .ktrace. */
kt_status kt_encode_trace(const kt_trace *trace, kt_buffer *out);

#endif
