/* A recording of a process that was started with no kerntime. The CUDA recorder stays loaded afterwards, and may be
 * asked again. This is what it exports for that, and what it shares with `record --pid`. */
#ifndef KT_TRACE_VISIT_H
#define KT_TRACE_VISIT_H

#include "base/status.h"

/* Records into a folder until the stop. It follows the session there, or with none, records everything. False, with the
 * reason, if it cannot: as when the process is being recorded already. NVTX ranges are not seen. For any thread.
 * The first start in a process that runs CUDA waits until its GPUs have been idle, and fails if they stay busy. */
KT_API bool kt_cuda_recorder_start(const char *folder, char *reason, size_t size);

/* Waits a little for the GPU's work so far. Once it returns, the folder holds a whole trace. */
KT_API void kt_cuda_recorder_stop(void);

/* Both of those, for as long as `record` holds a lock on the session's lease: it is over if `record` is killed, too. */
KT_API void kt_cuda_recorder_serve(const char *folder);

#define KT_RECORDER_NAME "libkerntime_cuda.so"
#define KT_SERVE_FUNCTION "kt_cuda_recorder_serve"
#define KT_LEASE_NAME ".lease"

/* Says why the recorder did not start. It is a symbolic link to that text, which the code that loads the recorder can
 * make as well, with one system call. */
#define KT_REFUSAL_NAME ".refusal"
#define KT_NO_CUDA_REFUSAL "it has not started CUDA"

/* Of kt_control.visit. */
typedef enum kt_visit_state {
    KT_VISIT_NONE, /* `record` has started the process itself */
    KT_VISIT_ASKED,
    KT_VISIT_STARTED,
    KT_VISIT_ENDED,
} kt_visit_state;

/* Of kt_control.pause. CUPTI's first start blocks launches until the GPU is idle, so it would hang a program whose
 * running kernel waits for a later launch. It therefore comes only while `record` has the program's threads paused and
 * the GPU has been seen idle. */
typedef enum kt_pause_state {
    KT_PAUSE_NONE,     /* either side may return to this, which ends the pause; the recorder may ask again */
    KT_PAUSE_WANTED,   /* by the recorder */
    KT_PAUSE_BEGUN,    /* by `record` */
    KT_PAUSE_DRAINING, /* the recorder has found that no paused thread holds the driver's locks, and waits for the GPU
                        */
    KT_PAUSE_STARTING, /* the recorder has seen the GPU idle, and starts CUPTI */
} kt_pause_state;

#define KT_IDLE_PATIENCE_NS (3 * KT_SECOND)
#define KT_IDLE_CHECK_VARIABLE "KERNTIME_SKIP_IDLE_CHECK"

#endif
