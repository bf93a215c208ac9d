/* Scopes as NVTX ranges in the domain "kerntime", for Nsight Systems and its like.
 * Scopes on different streams interleave on a thread, so they are started and ended, not pushed and popped. */
#ifndef KT_BACKEND_CUDA_MARKERS_H
#define KT_BACKEND_CUDA_MARKERS_H

#include <stdint.h>

typedef struct kt_cuda_domain kt_cuda_domain;

/* Null when no tool is listening, or the build has no NVTX. It lasts as long as the process. */
kt_cuda_domain *kt_cuda_open_domain(void);

uint64_t kt_cuda_start_range(kt_cuda_domain *domain, const char *label);
void kt_cuda_end_range(kt_cuda_domain *domain, uint64_t range);

#endif
