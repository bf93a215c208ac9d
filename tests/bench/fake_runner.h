/* A runner on the fake GPU, whose clock moves only as its work runs. */
#ifndef KT_TESTS_BENCH_FAKE_RUNNER_H
#define KT_TESTS_BENCH_FAKE_RUNNER_H

#include "backend/runner.h"
#include "support/fake_gpu.h"

#define FAKE_BIAS_NS 700
#define FAKE_LATENCY_NS 5000

typedef struct fake_runner {
    kt_runner runner;
    _Atomic int64_t now_ns;
    bool has_no_timestamps;
    unsigned flush_count;
    const char *throttle_reason;
} fake_runner;

fake_runner *fake_runner_create(void);

/* What a dispatch callback does. */
void fake_dispatch(const kt_launch *launch, int64_t ns);

#endif
