/* Writes the range of a source as one .ktrace, a shard at a time. */
#ifndef KT_TRACE_WRITER_H
#define KT_TRACE_WRITER_H

#include "trace/source.h"

/* The earlier allocations that are live as the range begins go in too, so that its memory levels are the true ones. */
kt_status kt_encode_source(const kt_source *source, kt_progress progress, kt_buffer *out);

#endif
