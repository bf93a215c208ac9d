/* Times one kernel in rounds, and estimates its median. Samples of one round share its clocks and its caches, so the
 * interval is taken over the rounds' medians and not over the samples. */
#ifndef KT_BENCH_SAMPLER_H
#define KT_BENCH_SAMPLER_H

#include "analysis/statistics.h"
#include "backend/runner.h"

/* The fewest whose range is a 95% interval for their median. */
#define KT_FEWEST_ROUNDS 6

/* Set the first fields and leave the rest zero. */
typedef struct kt_sampler {
    kt_runner *runner;
    const kt_bench_desc *desc; /* from kt_read_bench_desc; with no `dispatch`, samples are empty */
    size_t candidate;

    bool uses_host_time;  /* the device turned out to have no timestamps */
    unsigned late_rounds; /* in a row, that outlasted the gate */
    size_t round_size;
    kt_durations samples, rounds; /* in order of time */
    size_t invalid_count;
    const char *invalid_reason; /* of the latest; may be null */
    int64_t spent_ns;
    int64_t median_ns, low_ns, high_ns; /* of the rounds */
    size_t estimated_rounds;
    const char *throttle_reason;
} kt_sampler;

/* Copies the caller's desc, checks it and fills in its defaults. */
kt_status kt_read_bench_desc(kt_bench_desc *into, const kt_bench_desc *desc);

/* Runs rounds for at least this long, and at least one, and keeps nothing of them. */
kt_status kt_sampler_warm_up(kt_sampler *sampler, int64_t ns);
kt_status kt_sampler_add_round(kt_sampler *sampler);
bool kt_sampler_has_converged(const kt_sampler *sampler);

/* The dispatch callback waits for the GPU, so the queue is no longer held for it. */
bool kt_sampler_is_ungated(const kt_sampler *sampler);

/* Converged, or out of time. */
bool kt_sampler_is_done(const kt_sampler *sampler);
void kt_sampler_free(kt_sampler *sampler);

/* Calls an optional callback; *ns is the time that it took, or KT_ABSENT. */
kt_status kt_sampler_call(const kt_sampler *sampler, kt_bench_callback callback, const char *name, int64_t *ns);

/* The upload, one dispatch and the read-back. */
kt_status kt_sampler_run_once(kt_sampler *sampler, int64_t *upload_ns, int64_t *readback_ns);

kt_bench_check kt_check_output(const kt_bench_output *output);

#endif
