/* The parts of building a model that look for lost data. Each adds to model->faults and model->lost. */
#ifndef KT_ANALYSIS_MODEL_CHECKS_H
#define KT_ANALYSIS_MODEL_CHECKS_H

#include "analysis/model/model.h"

void kt_check(kt_model *model);

/* missing_work.c: the stretches in which launches have no record of their work. */
kt_ranges kt_find_missing_work(kt_model *model);

#endif
