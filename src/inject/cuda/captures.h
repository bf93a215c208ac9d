/* Whether a context has a graph capture under way. Asking CUDA about the context's work would break one, and CUDA has
 * no call that tells. The program must not be calling CUDA meanwhile. */
#ifndef KT_INJECT_CUDA_CAPTURES_H
#define KT_INJECT_CUDA_CAPTURES_H

#include "inject/cuda/driver.h"

typedef enum capture_state {
    CAPTURES_NONE,
    CAPTURES_UNDER_WAY,
    CAPTURES_UNKNOWN
} capture_state;

#define CAPTURING_REFUSAL "it is capturing a CUDA graph, so try again later"

/* The context is current, and the streams are two of ours in it that do not block. `count` gets the address of the
 * driver's count of captures, if that had to be found. */
capture_state captures_look(CUcontext context, const CUstream streams[2], uintptr_t *count);

/* A last look, which takes a microsecond, for a program whose threads could not all be stopped. */
bool captures_have_begun(uintptr_t count);

#endif
