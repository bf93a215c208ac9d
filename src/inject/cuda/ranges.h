/* Makes events of the NVTX entries. Ranges are followed while recording is off too, so that a window shows those
 * that it opens inside. For the draining side, one thread at a time. */
#ifndef KT_INJECT_CUDA_RANGES_H
#define KT_INJECT_CUDA_RANGES_H

#include "inject/cuda/threads.h"

void ranges_take(thread_source *source, const thread_entry *entry, int64_t time_ns);

/* Call after a drain. Going off cuts the ranges that are open. */
void ranges_switch(bool on);

/* The thread has exited. */
void ranges_abandon(thread_source *source);

/* In a forked child that starts afresh. */
void ranges_forget_parent(void);

#endif
