/* Chooses the runs of a pass or a barrier that are measured beyond their time. Each such measurement costs the GPU some
 * microseconds, so most runs go without. */
#ifndef KT_INJECT_SAMPLING_H
#define KT_INJECT_SAMPLING_H

#include "base/hash.h"
#include "base/status.h"

#include <stdatomic.h>

#define KT_FIRST_RUNS 2
#define KT_EARLY_RUNS 256
#define KT_EARLY_PERIOD 16
#define KT_LATE_PERIOD 64

#define KT_OWN_STATISTICS_NOTE \
    "The program has its own queries of pipeline statistics, so kerntime stopped counting them."

/* Any thread may use it. Keys that share a count are sampled at the same rate as any other. */
typedef struct kt_sampling {
    bool takes_all; /* record --counters */
    _Atomic uint32_t runs[1024];
} kt_sampling;

/* The first runs of each key, and then one in a period, by chance, so as not to fall in step with the frames. */
static inline bool kt_is_sampled(kt_sampling *sampling, uint64_t key)
{
    _Atomic uint32_t *runs = &sampling->runs[kt_hash_mix(0, key) % KT_COUNT(sampling->runs)];
    uint32_t run = atomic_fetch_add_explicit(runs, 1, memory_order_relaxed);
    uint32_t period = run < KT_EARLY_RUNS ? KT_EARLY_PERIOD : KT_LATE_PERIOD;
    return sampling->takes_all || run < KT_FIRST_RUNS || kt_hash_mix(kt_hash_mix(0, key), run) % period == 0;
}

#endif
