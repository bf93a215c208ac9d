/* Asks CUDA whether the program's work has finished, whatever that work is: kernels, host functions, and waits for
 * values or for other processes. The program must not be calling CUDA meanwhile. */
#ifndef KT_INJECT_CUDA_CONTEXTS_H
#define KT_INJECT_CUDA_CONTEXTS_H

#include "inject/cuda/captures.h"
#include "inject/cuda/devices.h"

typedef struct watched_context {
    CUcontext context;
    CUdevice device;
    bool is_primary; /* and retained */
    CUevent event;
    CUstream streams[2];
    uintptr_t capture_count; /* see captures_look */
} watched_context;

typedef struct context_list {
    watched_context items[DEVICE_LIMIT];
    size_t count;
} context_list;

/* Begins with an empty list, and fails unless all contexts can be watched. Close the list either way.
 * It takes the driver's locks that the rest needs, and so blocks here if a paused thread holds one. */
kt_status contexts_open(context_list *list);

/* If the program has gone on, it may have destroyed a context of its own, and so those are left alone. */
void contexts_close(context_list *list, bool has_program_gone_on);

capture_state contexts_look_for_captures(context_list *list);

/* Marks the end of the work that there is. That would break a capture, so it comes only after a look has found none. */
kt_status contexts_mark(context_list *list);

/* One whose marked work is unfinished, or null. */
const watched_context *contexts_find_busy(const context_list *list);

#endif
