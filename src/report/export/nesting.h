/* What lies around each operation of a shard, by time alone: the operation that holds it, and the GPU scopes. */
#ifndef KT_REPORT_EXPORT_NESTING_H
#define KT_REPORT_EXPORT_NESTING_H

#include "trace/trace.h"

typedef KT_ARRAY(uint32_t) kt_gpu_places;

/* All zeros is an empty one. Places are in trace->gpu. */
typedef struct kt_nesting {
    const kt_trace *trace;
    kt_gpu_places outer;            /* for each: the timed one of its own sort around it on its queue, or KT_NONE */
    KT_ARRAY(kt_gpu_places) scopes; /* for each track, in order of start */
    kt_gpu_places scope_tracks;     /* for each device, a track that has scopes, or 0 */
} kt_nesting;

/* False when memory runs out. */
bool kt_find_nesting(kt_nesting *nesting, const kt_trace *trace);
void kt_nesting_free(kt_nesting *nesting);

/* The innermost scope that holds an operation, or KT_NONE. WebGPU's scopes hold the Vulkan work
 * under them, though they are on another queue. */
uint32_t kt_scope_holding(const kt_nesting *nesting, const kt_event *work);

#endif
