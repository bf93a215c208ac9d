/* Reads an execution study's JSON as a run to compare: each measured scenario is an operation. */
#ifndef KT_IMPORT_STUDY_RUN_H
#define KT_IMPORT_STUDY_RUN_H

#include "analysis/compare/run.h"

/* KT_NOT_READY if the file is something else. */
kt_status kt_read_study(const char *path, kt_run *run);

#endif
