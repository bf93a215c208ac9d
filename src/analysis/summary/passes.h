/* What the files that build a summary share. Each table has a file, with up to three passes: one gathers sums from a
 * shard's events, one merges a shard's sums into those of the whole, and one turns sums into the table. */
#ifndef KT_ANALYSIS_SUMMARY_PASSES_H
#define KT_ANALYSIS_SUMMARY_PASSES_H

#include "analysis/sketch.h"
#include "analysis/summary/summary.h"

void kt_gather_samples(kt_summary *summary);

void kt_gather_operations(kt_summary *summary);
void kt_merge_operations(kt_summary *whole, const kt_summary *part);
void kt_publish_operations(kt_summary *summary);

/* Of rows that are published already. The whole's members are in its workspace. */
void kt_gather_members(kt_summary *summary);
void kt_merge_members(kt_summary *whole, kt_operation_summary *sum, const kt_operation_summary *more);

void kt_gather_rollups(kt_summary *summary);
void kt_merge_rollups(kt_summary *whole, const kt_summary *part);
void kt_publish_rollups(kt_summary *summary);

void kt_gather_lines(kt_summary *summary);
void kt_merge_lines(kt_summary *whole, const kt_summary *part);
void kt_publish_lines(kt_summary *summary);

void kt_gather_scopes(kt_summary *summary);
void kt_merge_scopes(kt_summary *whole, const kt_summary *part);
void kt_publish_scopes(kt_summary *summary);

void kt_gather_differences(kt_summary *summary);
void kt_merge_differences(kt_summary *whole, const kt_summary *part);
void kt_publish_differences(kt_summary *summary);

void kt_gather_bottleneck(kt_summary *summary);
void kt_merge_bottleneck(kt_summary *whole, const kt_summary *part);
void kt_publish_bottleneck(kt_summary *summary);

void kt_gather_totals(kt_summary *summary);
void kt_merge_totals(kt_summary *whole, const kt_summary *part);
void kt_publish_totals(kt_summary *summary, const kt_device_summaries *devices);

/* efficiency.c */
struct kt_cached_shape *kt_make_shape_cache(kt_workspace *workspace);

static inline kt_sketch kt_sketch_for(const kt_summary *summary, int64_t *values, size_t count)
{
    return kt_sketch_of(summary->workspace, values, count, kt_is_shard(summary->trace));
}

#endif
