/* The NVTX calls of every library in the process. They come straight here, not through CUPTI, so they work before
 * CUDA starts and cost a few stores each. */
#ifndef KT_INJECT_CUDA_NVTX_H
#define KT_INJECT_CUDA_NVTX_H

#include "base/status.h"
#include "inject/cuda/payloads.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* Lives as long as the process. */
typedef struct nvtx_domain {
    struct nvtx_domain *next;
    const char *name; /* null for the default one */
    uint32_t number;
    bool is_ours; /* the library's markers for scopes that it records itself */
    bool is_nccls;
} nvtx_domain;

/* Puts our functions in the tables of one copy of NVTX. */
bool nvtx_attach(NvtxGetExportTableFunc_t get_table);
void nvtx_attach_extension(const nvtx_extension *extension);

/* Whether the calling thread is inside one of NCCL's ranges. */
bool nvtx_is_in_nccl(void);

#endif
