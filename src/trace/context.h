/* What a shard hands on to the next. */
#ifndef KT_TRACE_CONTEXT_H
#define KT_TRACE_CONTEXT_H

#include "trace/shards.h"

/* Replaces shards->past by those of the shard's events before the cut that later shards need. The shard's links are
 * still the source's, and the sorter holds what follows the cut. */
kt_status kt_carry_context(const kt_shard *shard, int64_t cut_ns, kt_shards *shards);

#endif
