/* Packs events into chunks, each of which holds every definition that it needs. */
#ifndef KT_TRACE_ENCODER_H
#define KT_TRACE_ENCODER_H

#include "base/buffer.h"
#include "trace/decoder.h"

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

/* Appends the stream's next chunk to `out`, or two if lasting marks come among many other events.
 * KT_ERROR_LIMIT, with that chunk left out, if one would be too large. */
kt_status kt_encode_chunk(kt_encoder *encoder, const kt_chunk_content *content, uint8_t flags, kt_buffer *out);

/* Appends a copy of any stream's chunk that has these stacks, which are in `tables`, in place of its own. */
kt_status kt_replace_stacks(kt_encoder *encoder, kt_chunk_header header, const void *payload, const kt_tables *tables,
                            const kt_chunk_stacks *stacks, kt_buffer *out);

#define KT_EXPORTED_CHUNK_EVENTS ((size_t)1 << 16)

/* Appends as many chunks as the events take, and then the stream's last. */
kt_status kt_encode_events(kt_encoder *encoder, const kt_trace *trace, const kt_event *events, size_t count,
                           kt_buffer *out);
kt_status kt_encode_end(kt_encoder *encoder, const kt_trace *trace, kt_buffer *out);

/* Writes a finished trace as a whole .ktrace. */
kt_status kt_encode_trace(const kt_trace *trace, kt_buffer *out);

#endif
