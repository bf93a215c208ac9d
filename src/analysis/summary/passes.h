/* What the files that build a summary share. Each table has a file, with up to three passes: one gathers sums from a
 * shard's events, one merges a shard's sums into those of the whole, and one turns sums into the table. */
#ifndef KT_ANALYSIS_SUMMARY_PASSES_H
#define KT_ANALYSIS_SUMMARY_PASSES_H

#include "analysis/graphics.h"
#include "analysis/sketch.h"
#include "analysis/summary/summary.h"

void kt_gather_samples(kt_summary *summary);

void kt_gather_operations(kt_summary *summary);
void kt_merge_operations(kt_summary *whole, const kt_summary *part);
void kt_publish_operations(kt_summary *summary);

/* Of rows that are published already. The whole's members are in its workspace. */
void kt_gather_members(kt_summary *summary);
void kt_merge_members(kt_summary *whole, kt_operation_summary *sum, const kt_operation_summary *more);

void kt_gather_operators(kt_summary *summary);
void kt_merge_operators(kt_summary *whole, const kt_summary *part);
void kt_publish_operators(kt_summary *summary, const kt_device_summaries *devices);

void kt_publish_families(kt_summary *summary);
int kt_longest_rollup_first(const void *a, const void *b);

void kt_gather_phases(kt_summary *summary);
void kt_merge_phases(kt_summary *whole, const kt_summary *part);
void kt_publish_phases(kt_summary *summary);

void kt_gather_modules(kt_summary *summary);
void kt_merge_modules(kt_summary *whole, const kt_summary *part);
void kt_publish_modules(kt_summary *summary);

void kt_gather_collectives(kt_summary *summary);
void kt_merge_collectives(kt_summary *whole, const kt_summary *part);
void kt_publish_collectives(kt_summary *summary);

void kt_gather_lines(kt_summary *summary);
void kt_merge_lines(kt_summary *whole, const kt_summary *part);
void kt_publish_lines(kt_summary *summary);

void kt_gather_scopes(kt_summary *summary);
void kt_merge_scopes(kt_summary *whole, const kt_summary *part);
void kt_publish_scopes(kt_summary *summary);

void kt_gather_differences(kt_summary *summary);
void kt_merge_differences(kt_summary *whole, const kt_summary *part);
void kt_publish_differences(kt_summary *summary);

void kt_gather_drawing(kt_summary *summary);
void kt_merge_drawing(kt_summary *whole, const kt_summary *part);
void kt_publish_drawing(kt_summary *summary, kt_graphics *graphics);

void kt_gather_bottleneck(kt_summary *summary);
void kt_merge_bottleneck(kt_summary *whole, const kt_summary *part);
void kt_publish_bottleneck(kt_summary *summary);

void kt_gather_totals(kt_summary *summary);
void kt_merge_totals(kt_summary *whole, const kt_summary *part);
void kt_publish_totals(kt_summary *summary, const kt_device_summaries *devices);

/* efficiency.c */
struct kt_cached_shape *kt_make_shape_cache(kt_workspace *workspace);

/* Whether the GPU event at a place is the shard's own work, and one that the filter lets through. */
static inline bool kt_is_listed_work(const kt_summary *summary, uint32_t place)
{
    return summary->timeline->gpu[place].is_work && summary->rows[place] < summary->operations.count;
}

/* What a table's shares are of. */
static inline int64_t kt_all_operations_ns(const kt_summary *summary)
{
    int64_t total_ns = 0;
    KT_EACH(row, &summary->all_operations)
        kt_accumulate(&total_ns, row->self_ns);
    return total_ns;
}

static inline kt_sketch kt_sketch_for(const kt_summary *summary, int64_t *values, size_t count)
{
    return kt_sketch_of(summary->workspace, values, count, kt_is_shard(summary->trace));
}

#endif
