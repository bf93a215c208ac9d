/* Measures a device's peaks with the harness, and checks that each kernel did the work that it is credited with. */
#ifndef KT_BENCH_SURVEY_H
#define KT_BENCH_SURVEY_H

#include "backend/testbed.h"

typedef struct kt_survey {
    kt_peaks peaks;
    double kernel_bytes_per_second, copy_bytes_per_second; /* the peak is the greater; the copy is the driver's own */
    const char *noisy_figure; /* one whose samples were noisy, a kernel's before a copy's; or null */
    bool is_throttled;
} kt_survey;

/* Each figure takes up to `time_limit_ns`. */
kt_status kt_survey_device(kt_testbed *testbed, int64_t time_limit_ns, kt_survey *survey);

#endif
