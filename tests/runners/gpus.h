/* The testbed of each hardware device, on every API that this build has. */
#ifndef KT_TESTS_RUNNERS_GPUS_H
#define KT_TESTS_RUNNERS_GPUS_H

#include "backend/testbed.h"

typedef struct gpu_tally {
    unsigned tried, failed;
} gpu_tally;

/* Prints the error of each device that cannot be set up, or whose visit fails. */
gpu_tally visit_gpus(kt_status (*visit)(kt_testbed *testbed));

#endif
