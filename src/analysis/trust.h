/* How far the numbers can be trusted. */
#ifndef KT_ANALYSIS_TRUST_H
#define KT_ANALYSIS_TRUST_H

#include "analysis/summary/summary.h"

kt_trust kt_assess_trust(kt_workspace *workspace, const kt_model *model, const kt_timeline *timeline,
                         const kt_summary *summary);

#endif
