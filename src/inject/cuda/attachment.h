/* Our hold on CUPTI: taking it, and switching tracing on and off.
 *
 * Once CUPTI has traced a kernel, every launch costs half a microsecond more, even with tracing off. Only cuptiFinalize
 * ends that, and it is never called: it corrupts the heap if another thread is in a callback, and both it and the
 * next cuptiSubscribe block all launches until the GPU is idle, which a kernel that waits for one never lets it be. */
#ifndef KT_INJECT_CUDA_ATTACHMENT_H
#define KT_INJECT_CUDA_ATTACHMENT_H

#include "inject/cuda/driver.h"
#include "trace/session.h"

/* Once, inside cuInit. Says why if it fails. */
void attachment_start(void);

/* Likewise at the start of each visit, when CUDA may be running. `pauser` is as for idle_wait. */
kt_status attachment_start_late(const kt_session *pauser);

/* At the end of one, with tracing off and the calls drained: takes what CUPTI still has. */
void attachment_settle(void);

/* May come before the start. */
void attachment_switch(bool on);

/* As cuptiActivityEnable or cuptiActivityDisable, for the program's own profiler. Its KIND_KERNEL comes as the
 * concurrent kind, with `is_serial`. */
CUptiResult attachment_trace_for_guest(CUpti_ActivityKind kind, bool on, bool is_serial);

/* The program has allocated some. No other program pays for the tracing of its migrations. */
void attachment_note_unified_memory(void);

/* For the stream's writer thread. */
void attachment_collect(void);

/* Takes the buffers whose work has finished, without waiting for their turn. For any thread, outside CUDA's calls. */
void attachment_flush(void);

/* Stops tracing calls. Once those have been drained, attachment_finish takes what CUPTI still has. */
void attachment_stop(void);
void attachment_finish(void);

/* Whether CUPTI may be called. */
bool attachment_is_held(void);

/* Whether the process is ending, or CUPTI has given up. */
bool attachment_is_stopped(void);

/* In a forked child that starts afresh. */
void attachment_forget_parent(void);

#endif
