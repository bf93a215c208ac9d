#include "inject/cuda/graphs.h"

#include "inject/cuda/recorder.h"

static uint64_t flags_of(CUpti_CallbackId id, const void *parameters)
{
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags)
        return ((const cuGraphInstantiateWithFlags_params *)parameters)->flags;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams)
        return ((const cuGraphInstantiateWithParams_params *)parameters)->instantiateParams->flags;
    return ((const cuGraphInstantiateWithParams_ptsz_params *)parameters)->instantiateParams->flags;
}

/* CUPTI times their kernels only with Blackwell's hardware tracing, and only if it is told to before CUDA starts. */
void graphs_note_instance(CUpti_CallbackId id, const void *parameters)
{
    if (flags_of(id, parameters) & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        recorder_warn(false, "The program has a graph that kernels may launch. CUPTI does not report the work of such "
                             "launches, so the GPU looks idle during it.");
}
