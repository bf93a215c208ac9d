/* What an analysis says of a run with no look at its events: devices, ranks, steps, and the shares of its time. */
#ifndef KT_ANALYSIS_COMPARE_DESCRIPTION_H
#define KT_ANALYSIS_COMPARE_DESCRIPTION_H

#include "analysis/compare/run.h"

kt_status kt_describe_run(const kt_analysis *analysis, kt_run *run);

#endif
