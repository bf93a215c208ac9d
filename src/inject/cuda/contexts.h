/* Asks CUDA whether the program's work has finished. The answer is exact and quick, and other processes play no part.
 *
 * The question would break a graph capture that is under way, and CUDA does not tell whether one is. So it is asked
 * only of a program that has never made a graph. The program must not be calling CUDA meanwhile. */
#ifndef KT_INJECT_CUDA_CONTEXTS_H
#define KT_INJECT_CUDA_CONTEXTS_H

#include "inject/cuda/devices.h"

typedef struct watched_context {
    uint32_t ordinal;
    CUdevice device;
    CUcontext context;
    CUevent event;
    CUstream stream;
} watched_context;

typedef struct context_list {
    watched_context items[DEVICE_LIMIT];
    size_t count;
} context_list;

/* Of all that the process has, found without calling CUDA. */
size_t contexts_count(void);

/* Begins with an empty list. False if not all contexts can be watched. Close the list either way.
 * It takes the driver's locks that the rest needs, and so blocks here if a paused thread holds one. */
bool contexts_open(context_list *list);
void contexts_close(context_list *list);

bool contexts_have_had_no_graph(const context_list *list);

/* Marks the end of the work that there is. False if it cannot. */
bool contexts_mark(context_list *list);

/* One whose marked work is unfinished, or null. */
const watched_context *contexts_find_busy(const context_list *list);

#endif
