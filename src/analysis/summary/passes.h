/* What the files that build a summary share. */
#ifndef KT_ANALYSIS_SUMMARY_PASSES_H
#define KT_ANALYSIS_SUMMARY_PASSES_H

#include "analysis/summary/summary.h"

/* The passes, in the order in which they run. Each has the file of its name. */
void kt_analyse_counters(kt_summary *summary);
void kt_analyse_memory(kt_summary *summary);
void kt_analyse_operations(kt_summary *summary);
void kt_analyse_members(kt_summary *summary);
void kt_analyse_rollups(kt_summary *summary);
void kt_analyse_scopes(kt_summary *summary);
void kt_finish_scopes(kt_summary *summary);
void kt_analyse_differences(kt_summary *summary);
void kt_analyse_bottleneck(kt_summary *summary);
void kt_analyse_totals(kt_summary *summary);

/* efficiency.c */
struct kt_cached_shape *kt_make_shape_cache(kt_workspace *workspace);

/* counters.c: at most KT_SERIES_LIMIT of the samples. */
kt_series kt_thin(kt_summary *summary, const kt_sample *samples, size_t count);

#endif
