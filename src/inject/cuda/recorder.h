/* The CUDA recorder. The driver starts it through CUDA_INJECTION64_PATH, or NVTX does through NVTX_INJECTION64_PATH,
 * whichever comes first. There is one in a process, so each of its parts keeps its state to itself:
 *
 *     visit          starts and stops it in a process that has started CUDA without it
 *     lease, idle    whether `record --pid` is still there, and a safe moment for such a start
 *     contexts,      two ways to learn of that moment
 *     utilization
 *     attachment     holds CUPTI, and passes its callbacks on
 *     calls, nvtx    on the program's threads: put entries in the calling thread's queue
 *     edges          what a call signals and waits for, from its arguments
 *     graphs         notes those whose kernels CUPTI does not report in full
 *     operators      PyTorch's, as ranges
 *     origins, nccl  the stack that captured a graph's node, and a collective's communicator
 *     threads        those queues, which the stream's writer thread drains
 *     ranges         makes scopes of the NVTX entries
 *     polls          makes one call of a loop of them
 *     activity       makes events of CUPTI's buffers
 *     guest/         shares CUPTI with a profiler of the program's own
 *     hooks/         are part of the audit library, and count launches for --trigger slow
 *     monitor        NVML's counters, on a thread of its own
 *     sampler        the GPU's performance counters, likewise */
#ifndef KT_INJECT_CUDA_RECORDER_H
#define KT_INJECT_CUDA_RECORDER_H

#include "base/os/process.h"
#include "trace/stream.h"

typedef struct recorder_state {
    kt_stream *stream;
    const kt_control *control;
    kt_clock clock;
    _Atomic uint32_t live_generation; /* the fork generation that it runs in; 0 before it starts and once it ends */
} recorder_state;

extern recorder_state recorder;

/* False outside `record`, after the end, and in a forked child, which must touch neither CUPTI nor our locks. */
static inline bool recorder_is_live(void)
{
    return atomic_load_explicit(&recorder.live_generation, memory_order_acquire) == kt_fork_generation();
}

/* For visit.c. `pauser` is as for idle_wait. */
kt_status recorder_begin_visit(const char *folder, const kt_session *pauser);
void recorder_end_visit(void);

/* Says it once in the trace, and on stderr unless this is a visit. */
void recorder_warn(bool is_incomplete, const char *format, ...) KT_PRINTF(2);

#endif
