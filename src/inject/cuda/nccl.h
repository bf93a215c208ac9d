/* Which collective a thread is launching. NCCL tells in the payloads of its NVTX ranges, whose schemas it registers. */
#ifndef KT_INJECT_CUDA_NCCL_H
#define KT_INJECT_CUDA_NCCL_H

#include "inject/cuda/nvtx.h"

/* What is not known is 0. */
typedef struct collective {
    uint64_t communicator; /* the same on all its ranks */
    uint64_t ranks;
    uint64_t bytes; /* the larger of its input and its output */
} collective;

void nccl_take_schema(const payload_schema *given);

/* Those of one of its ranges, whose name is null if they come with its end. */
void nccl_take_payloads(const char *range, const payload *payloads, size_t count);

/* For a launch inside one of NCCL's ranges: what the thread has asked for since the last such range launched. */
collective nccl_launching(void);

#endif
