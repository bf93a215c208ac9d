/* Makes one trace of the whole chunks in a recording's folder, without packing them again. */
#ifndef KT_CLI_RECORDING_JOIN_H
#define KT_CLI_RECORDING_JOIN_H

#include "base/buffer.h"
#include "trace/trace.h"

typedef struct cli_joined {
    int64_t bytes, chunks;
    bool has_gpu_work, has_host_scopes;

    /* With no GPU work, an unfinished trace that has the processes, devices and notes, to say why. */
    kt_trace *evidence;
} cli_joined;

/* With a ring, writes only the latest chunks that fit in it. A `note`, if any, is added as a sign that the trace is
 * incomplete. What is written is a valid trace even if the folder is empty. The caller destroys joined->evidence. */
kt_status cli_join(const char *folder, int64_t ring_bytes, const char *note, kt_buffer *out, cli_joined *joined);

#endif
