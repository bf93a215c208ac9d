/* Makes one trace of the whole chunks in a recording's folder, and names their native frames. No event
 * is packed again. */
#ifndef KT_CLI_RECORDING_JOIN_H
#define KT_CLI_RECORDING_JOIN_H

#include "base/buffer.h"
#include "trace/trace.h"

typedef struct cli_joined {
    int64_t bytes, chunks;
    bool has_gpu_work, has_host_scopes;

    /* With no GPU work, an unfinished trace that has the processes, devices and notes, to say why. */
    kt_trace *evidence;
    int64_t cut_count; /* likewise, the streams that began and did not end in good order */
} cli_joined;

typedef struct cli_join_desc {
    const char *folder;
    const char *root, *home; /* as for cli_namer_create */
    int64_t ring_bytes;      /* if not 0, only the latest chunks that fit in it are written */
    int64_t capture_ns;      /* with a ring: if not 0, a capture began then and is over, and it alone is written */
    const char *note;        /* if any, it is added as a sign that the trace is incomplete */
    bool has_failed;         /* the trace says so, as does one with no GPU work; see KT_CHUNK_FAILED */
} cli_join_desc;

/* What is written is a valid trace even if the folder is empty. The caller destroys joined->evidence. */
kt_status cli_join(const cli_join_desc *desc, kt_buffer *out, cli_joined *joined);

#endif
