/* Says in the trace when the program has graphs whose kernels CUPTI does not report in full. For any thread. */
#ifndef KT_INJECT_CUDA_GRAPHS_H
#define KT_INJECT_CUDA_GRAPHS_H

#include "inject/cuda/driver.h"

/* Only the driver's calls that take flags. */
static inline bool graphs_are_instantiated_by(CUpti_CallbackId id)
{
    return id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags ||
           id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams ||
           id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz;
}

/* One of those that has succeeded. */
void graphs_note_instance(CUpti_CallbackId id, const void *parameters);

#endif
