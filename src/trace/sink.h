/* Where a stream's chunks go: a named file, the folder of `kerntime record`, a bounded history in memory, or several
 * of those. One that fails is given up, and the others go on. Not thread-safe. */
#ifndef KT_TRACE_SINK_H
#define KT_TRACE_SINK_H

#include "base/diagnostics.h"
#include "trace/session.h"

/* Set the first fields and leave the rest zero. */
typedef struct kt_sink {
    uint64_t stream;
    kt_diagnostics *diagnostics;
    const kt_session *session;
    size_t history_bytes;
    kt_buffer history[2]; /* the older half and the newer */

    kt_journal file, segment;
    uint64_t segment_number, segment_bytes;
    bool has_lost_session, has_lost_history;
} kt_sink;

/* Expands %h (host), %p (process id), %r (rank, or 0 outside a job) and %% in the name of an output file. */
kt_status kt_expand_output_name(const char *pattern, char path[KT_PATH_SIZE]);

/* Starts the named file with a chunk. If another writer holds the name, one beside it is used. */
kt_status kt_sink_open_file(kt_sink *sink, const char *pattern, const kt_buffer *chunk);

/* Writes to the named file if there is one and `to_file` is set, and to everything else. */
void kt_sink_write(kt_sink *sink, const kt_buffer *chunk, bool to_file);
void kt_sink_close(kt_sink *sink);

#endif
