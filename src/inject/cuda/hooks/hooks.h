/* Under `record --trigger slow`, the audit library counts launches on their way to the driver. That takes a few
 * nanoseconds, where the least CUPTI callback takes 300. */
#ifndef KT_INJECT_CUDA_HOOKS_HOOKS_H
#define KT_INJECT_CUDA_HOOKS_HOOKS_H

#include "trace/pace.h"

/* Asked for this name, the hook for cuGetProcAddress gives a launch_counter *, and the driver's own gives nothing. */
#define LAUNCH_COUNTER_NAME "kt_launch_counter"

typedef kt_pace *_Atomic launch_counter;

#endif
