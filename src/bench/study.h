/* The inside of an execution study. */
#ifndef KT_BENCH_STUDY_H
#define KT_BENCH_STUDY_H

#include "bench/keeper.h"

typedef struct kt_owned_study {
    kt_study study;
    kt_keeper keeper;
    const char *const *output_names; /* the caller's, then any others that a benchmark checked */
    size_t output_count;
} kt_owned_study;

#endif
