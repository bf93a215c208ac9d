/* What the benchmark harness asks of each back end. A runner has a profiler and a back end of its own on the caller's
 * device, so that it never takes the program's frames. Each API's is in src/backend/API/runner.c.
 *
 * A round is: start; for each sample perhaps flush_cache, then begin, the caller's dispatches, end; finish. */
#ifndef KT_BACKEND_RUNNER_H
#define KT_BACKEND_RUNNER_H

#include "core/profiler.h"

#include <kerntime/bench.h>

#define KT_ROUND_SAMPLE_LIMIT 64

/* A held queue is then let go, so that a callback that waits for it, or fills it, cannot hang. */
#define KT_GATE_PATIENCE_NS (100 * KT_MILLISECOND)

/* What a flush writes. A cleared buffer may be kept compressed, and so never reach the cache. */
#define KT_FLUSH_PATTERN 0x6b745a21U

typedef struct kt_runner_calls {
    /* Sets runner->commands. Where work would run as it is launched, holds the queue back until `finish` as far as the
     * API allows, so that the GPU never waits for the host inside a sample. */
    kt_status (*start)(kt_runner *runner);
    /* Overwrites more memory than the device's caches hold. */
    kt_status (*flush_cache)(kt_runner *runner);
    /* A root scope around one sample, which begins only when all earlier work has finished. */
    kt_scope (*begin)(kt_runner *runner);
    void (*end)(kt_runner *runner, kt_scope scope);
    /* Orders two dispatches of one sample; null where the queue does that by itself. */
    void (*barrier)(kt_runner *runner);
    /* Submits and waits, until the results can be polled. Called after every successful start. */
    kt_status (*finish)(kt_runner *runner);
    /* Optional: why the driver is holding the clocks down now, or null. */
    const char *(*throttle_reason)(kt_runner *runner);
    /* Frees the API's objects and the back end, but not the profiler or the runner's memory. */
    void (*destroy)(kt_runner *runner);
} kt_runner_calls;

/* The first member of each API's own struct. */
struct kt_runner {
    const kt_runner_calls *calls; /* null until there is something to destroy */
    kt_profiler *profiler;
    kt_gpu *gpu;                /* set it once the back end is made */
    void *backend;              /* the same, as the API's public type */
    void *commands;             /* what kt_launch hands to the caller */
    bool has_gate;              /* `start` holds the queue */
    bool is_ungated;            /* but not in this round, which may load code or wait for the GPU */
    bool drains_queue;          /* between dispatches, for want of a barrier, so launch latency is in the times */
    const char *no_work_reason; /* optional: the usual mistake behind a sample that holds no work */
};

/* Makes `size` zeroed bytes that begin with a runner, and its profiler. Undo it with kt_runner_destroy. */
kt_status kt_runner_create(size_t size, kt_runner **runner);

/* Ends a back end's create call: after a failure, destroys *runner and leaves null there. Returns the status. */
kt_status kt_runner_hand_out(kt_status status, kt_runner **runner);

/* How much to overwrite where the API does not tell the size of the last cache. */
static inline size_t kt_runner_flush_bytes(bool is_software)
{
    return (size_t)(is_software ? 64 : 256) << 20;
}

static inline kt_device_facts kt_runner_device(const kt_runner *runner)
{
    return kt_stream_device_facts(runner->profiler->stream, runner->gpu->device);
}

#endif
