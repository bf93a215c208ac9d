/* A stand-in for the NVIDIA driver, NVML and CUPTI, with the rules of the real ones that a recorder can break.
 * The driver is what a test program links; CUPTI is a library of its own, which the recorder has to find. */
#ifndef KT_TESTS_FAKE_CUDA_H
#define KT_TESTS_FAKE_CUDA_H

#pragma GCC visibility push(default)

#include <cupti.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <stdatomic.h>
#include <stdbool.h>

typedef union fake_record {
    CUpti_Activity any;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityMemory3 memory;
    CUpti_ActivityOverhead overhead;
    CUpti_ActivityUnifiedMemoryCounter2 migration;
} fake_record;

/* A driver call, and the record that it leaves. CUPTI fills in the times and the correlation id. */
typedef struct fake_call {
    CUpti_CallbackId id;
    CUpti_CallbackId runtime_id; /* the runtime call around it, or 0 */
    const void *parameters;      /* null for all zeros */
    CUresult result;
    fake_record record; /* of kind 0 for none */
    int copies;         /* more records than one, for a graph */
    int64_t duration_ns;
    unsigned busy_us; /* that the call itself takes */
    bool is_captured;
    bool is_untimed; /* as when CUPTI is short of device memory */
} fake_call;

typedef struct fake_machine {
    int cuda_version;
    bool is_unstarted; /* as before cuInit */
    bool has_other_subscriber;
    const void *served_copy; /* of CUPTI: the driver serves one, until that is finalized */
    bool forbids_counters;
    bool hides_drops, hides_migrations;
    bool repeats_ids, runs_kernels_serially;
    bool takes_a_buffer_each; /* record */
    atomic_bool is_out_of_buffers;
    atomic_ullong throttle_reasons;
    atomic_bool has_been_monitored;
    bool is_mig_instance, is_volta;

    atomic_bool has_waiting_kernel; /* in the last context, which ends only after a later launch */
    atomic_uint graphs;             /* that have been made */
    atomic_uint captures;           /* that are under way, in the last context */
    bool hides_captures, ends_capture_once_seen, has_bare_context;
    atomic_bool has_shown_idle;
    atomic_bool are_calls_held, is_locked;
    atomic_int calls_under_way;

    /* CUPTI sets these as it is loaded. */
    void (*trace_call)(const fake_call *call);
    void (*trace_context)(void);
    void (*trace_node)(CUpti_CallbackId id, CUpti_GraphData graph);
    void (*give_up)(void);
    int (*count_enabled)(void); /* the activity kinds */
    int (*count_buffers)(void); /* that it holds */
    bool (*has_callback)(CUpti_CallbackId of_driver);

    /* As a tool reaches them that has a CUPTI linked in. */
    __typeof__(cuptiActivityRegisterCallbacks) *take_buffers;
    __typeof__(cuptiActivityRegisterTimestampCallback) *take_clock;
} fake_machine;

extern fake_machine fake;

/* As cuInit and then the creation of a context. */
void fake_start_cuda(void);

/* The thread that the driver has for each context. */
void fake_start_context_thread(void);

/* Makes a context too. For programs that cannot reach `fake`. */
void fake_leave_kernel_waiting(void);

void fake_make_call(const fake_call *call);

/* A call that takes this long, and that CUPTI's start has to wait for. */
void fake_stay_in_driver(unsigned microseconds);

/* Spins for that long by the clock, with the driver's lock. */
void fake_wait_with_lock(unsigned microseconds);

/* Whole calls, for programs that cannot fill in a fake_call. A replay instantiates the node first. */
void fake_launch(const char *kernel);
void fake_wait(void);
void fake_capture(unsigned node);
void fake_replay(unsigned node, const char *kernel);

/* The driver's cuLaunchKernel, whose function is the kernel's name, as the runtime finds it. */
__typeof__(cuLaunchKernel) *fake_find_launch(void);

/* By the clock that CUPTI was given. */
uint64_t fake_cupti_now(void);

#pragma GCC visibility pop

#endif
