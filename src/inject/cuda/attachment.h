/* Our hold on CUPTI: taking it, and switching tracing on and off.
 *
 * Once CUPTI has traced a kernel, every launch costs half a microsecond more, even with tracing off. cuptiFinalize
 * would end that, but is never called: in CUDA 13.0 it waits for the GPU, makes the next replay of a graph fault,
 * and now and then crashes a program whose other threads are in CUDA. */
#ifndef KT_INJECT_CUDA_ATTACHMENT_H
#define KT_INJECT_CUDA_ATTACHMENT_H

#include "base/status.h"

/* Once, inside cuInit. Says why if it fails. */
void attachment_start(void);

/* May come before the start. */
void attachment_switch(bool on);

/* For the stream's writer thread. */
void attachment_collect(void);

/* Stops tracing calls. Once those have been drained, attachment_finish takes what CUPTI still has. */
void attachment_stop(void);
void attachment_finish(void);

/* Whether CUPTI may be called. */
bool attachment_is_held(void);

/* In a forked child that starts afresh. */
void attachment_forget_parent(void);

#endif
