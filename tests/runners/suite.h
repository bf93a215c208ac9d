/* What every API's runner must do, on a real driver. */
#ifndef KT_TESTS_RUNNERS_SUITE_H
#define KT_TESTS_RUNNERS_SUITE_H

#include "support/test.h"

#include <kerntime/bench.h>

typedef struct subject {
    const char *api;
    kt_runner *runner; /* which the suite destroys */
    /* Launches work whose time is in proportion to the amount: 20 to 500 microseconds for 1. */
    void (*work)(const kt_launch *launch, unsigned amount);
    bool has_no_timestamps;
    bool cannot_hold_queue;
} subject;

/* Returns how many tests failed. `created` is the status that making the runner gave. */
int test_runner(kt_status created, subject *subject);

#endif
