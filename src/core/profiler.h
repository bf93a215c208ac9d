/* The inside of a profiler, for the rest of the core and for back ends and recorders. */
#ifndef KT_CORE_PROFILER_H
#define KT_CORE_PROFILER_H

#include "core/frames.h"
#include "core/gpu.h"
#include "core/memory_tracker.h"
#include "core/results.h"
#include "trace/stream.h"

/* Locks are taken in the order in which they stand here, then a device's, then a recorder's. */
struct kt_profiler {
    _Atomic uint64_t timer; /* `identity` while it is on, else 0; first, since the public macros read it */
    uint64_t identity;
    atomic_bool markers_are_on;
    bool is_recorder;
    uint32_t fork_generation;
    kt_thread_key thread_recorder;
    const char *trigger_scope; /* what --trigger names, or null */
    kt_clock clock;
    kt_addresses executable;
    kt_allocator allocator;
    kt_diagnostics diagnostics;
    kt_stream *stream;
    kt_pool pages;
    _Atomic uint32_t recorder_count;
    _Atomic uint64_t unrecorded; /* begins that found no room, and have yet to be counted */
    _Atomic uint64_t tallies[KT_TALLY_DROPPED_FRAMES + 1];

    kt_mutex threads_lock; /* held to replay host scopes */
    struct kt_thread *_Atomic threads;
    kt_segments taken;
    int64_t reaped_ns;

    kt_mutex collect_lock; /* held to replay GPU scopes, and to change `gpus` */
    kt_gpu *gpus;
    bool may_write; /* its holder may wait for the disk */
    uint64_t last_order;
    kt_frames frames;

    kt_results results;
    kt_memory_tracker memory;
};

/* What only kerntime's own code may choose. */
typedef struct kt_profiler_options {
    /* For the recorders that `kerntime record` injects: no frame results and no history, and KERNTIME_OUTPUT, which is
     * meant for the program's own profiler, is ignored. Their work goes to the session's trace alone. */
    bool is_recorder;
    bool is_private; /* for a runner: frame results, and no trace of any kind */
    kt_time_source time;
} kt_profiler_options;

kt_status kt_profiler_create_with(const kt_profiler_desc *desc, kt_profiler_options options, kt_profiler **profiler);

static inline bool kt_timer_is_on(const kt_profiler *profiler)
{
    return atomic_load_explicit(&profiler->timer, memory_order_relaxed);
}

static inline bool kt_markers_are_on(const kt_profiler *profiler)
{
    return atomic_load_explicit(&profiler->markers_are_on, memory_order_relaxed);
}

/* True in a forked child, which must leave the profiler alone. */
bool kt_profiler_is_inherited(const kt_profiler *profiler);

/* Counts scopes that have no time, in the tallies and in the trace. The reason is a string constant. */
void kt_profiler_count(kt_profiler *profiler, kt_timing timing, const char *reason, uint64_t count);

/* The calling thread's track in the profiler's stream. Takes no lock after the thread's first call. */
uint32_t kt_profiler_thread_track(kt_profiler *profiler);

/* For the core: collects from every device and thread. */
void kt_profiler_collect(kt_profiler *profiler);

/* For the core: replays the host scopes that have ended, and at the very end gives up those that are open. */
void kt_threads_collect(kt_profiler *profiler, bool is_final);
void kt_threads_free(kt_profiler *profiler);

#endif
