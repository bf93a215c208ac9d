/* Between basis.c, which chooses what to compare, and comparison.c, which compares it. */
#ifndef KT_ANALYSIS_COMPARE_BASIS_H
#define KT_ANALYSIS_COMPARE_BASIS_H

#include "analysis/compare/fitness.h"

kt_status kt_compare_on(kt_basis basis, kt_step_match steps, const kt_runs *sides, kt_comparison_options options,
                        kt_comparison *comparison);

/* Whether the whole interval lies past the threshold. */
bool kt_is_beyond_doubt(const kt_change *change, double threshold);

#endif
