/* Runs a workload with its fault planted, or its twin that has the fault fixed. */
#ifndef KT_TESTS_ANALYSIS_PLANTED_H
#define KT_TESTS_ANALYSIS_PLANTED_H

#include "program.h"

#define STEPS 20

typedef void workload(program *program, int step, bool is_faulty);

program run(const char *api, workload *step, bool is_faulty, bool is_marked);

/* Holds the prediction against the true saving, with the steps marked and without. Returns the marked, faulty run. */
program check_prediction(const char *api, workload *step, const char *id);

/* They last until the next call. */
kt_fields grid(int groups, int threads, int registers, int shared_bytes);

#endif
