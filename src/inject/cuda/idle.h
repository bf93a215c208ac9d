/* A safe moment for CUPTI's first start in a program that runs CUDA already: see kt_pause_state.
 *
 * CUDA is asked where that is harmless, and otherwise the start is refused. The other ways to learn it will not do.
 * NVML sees only kernels, freeing memory blocks launches as CUPTI does, and the checkpoint lock has crashed its
 * process: https://github.com/NVIDIA/cuda-checkpoint/issues/58 */
#ifndef KT_INJECT_CUDA_IDLE_H
#define KT_INJECT_CUDA_IDLE_H

#include "trace/session.h"

/* Returns at such a moment, or fails with the reason. `pauser` is the session of the `record --pid` that pauses the
 * program's threads. It is null if the program itself asks, and then only the calling thread is kept from launching. */
kt_status idle_wait(const kt_session *pauser);

/* Lets the threads go on, whatever idle_wait gave. */
void idle_end(const kt_session *pauser);

#endif
