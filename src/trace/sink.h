/* Where a stream's chunks go: a named file, the folder of `kerntime record`, a bounded history in memory, or several
 * of those. One that fails is given up, and the others go on. Not thread-safe. */
#ifndef KT_TRACE_SINK_H
#define KT_TRACE_SINK_H

#include "base/diagnostics.h"
#include "base/os/aside.h"
#include "base/os/journal.h"
#include "trace/session.h"

/* Set the first fields and leave the rest zero. */
typedef struct kt_sink {
    uint64_t stream;
    int64_t run; /* as in the chunks, if there is to be a named file */
    kt_diagnostics *diagnostics;
    const kt_session *session;
    size_t history_bytes;
    kt_buffer history[2]; /* the older half and the newer */

    kt_aside aside;
    kt_journal file, segment;
    uint64_t segment_number, segment_bytes;
    bool has_lost_session, has_lost_history;
} kt_sink;

/* Expands %h (host), %p (process id), %r (rank, or 0 outside a job) and %% in the name of an output file. */
kt_status kt_expand_output_name(const char *pattern, char path[KT_PATH_SIZE]);

/* Whether it has % and this letter. */
bool kt_pattern_has(const char *pattern, char code);

/* Starts the named file with a chunk. A trace of the same run is added to, one of an earlier run is kept as NAME.old,
 * and any other file is an error. If another writer holds the name, one beside it is used. */
kt_status kt_sink_open_file(kt_sink *sink, const char *pattern, const kt_buffer *chunk);

/* Writes to the named file if there is one and `to_file` is set, and to everything else. */
void kt_sink_write(kt_sink *sink, const kt_buffer *chunk, bool to_file);
void kt_sink_close(kt_sink *sink);

#endif
