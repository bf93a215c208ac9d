/* The calling thread's native stack, from the first frame outside kerntime and the GPU's runtime. It needs no frame
 * pointers. A stack that has been seen before costs a load and a look-up for each frame. */
#ifndef KT_INJECT_HOST_NATIVE_STACKS_H
#define KT_INJECT_HOST_NATIVE_STACKS_H

#include "trace/stream.h"

/* Once for the recorder's stream, and again for that of a forked child. */
void kt_native_stacks_start(kt_stream *stream);

/* 0 if there is none. A program that keeps making new stacks gets only the innermost frames of most, unless the call
 * was slow, which hides the cost of the rest. */
uint32_t kt_own_native_stack(bool was_slow);

#endif
