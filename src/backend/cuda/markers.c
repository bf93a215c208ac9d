#include "backend/cuda/markers.h"

#include <stddef.h>

#ifdef KT_HAS_NVTX

#include <nvtx3/nvToolsExt.h>

kt_cuda_domain *kt_cuda_open_domain(void)
{
    return (kt_cuda_domain *)nvtxDomainCreateA("kerntime");
}

uint64_t kt_cuda_start_range(kt_cuda_domain *domain, const char *label)
{
    nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                        .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                        .message.ascii = label};
    return nvtxDomainRangeStartEx((nvtxDomainHandle_t)domain, &attributes);
}

void kt_cuda_end_range(kt_cuda_domain *domain, uint64_t range)
{
    nvtxDomainRangeEnd((nvtxDomainHandle_t)domain, range);
}

#else

kt_cuda_domain *kt_cuda_open_domain(void)
{
    return NULL;
}

uint64_t kt_cuda_start_range(kt_cuda_domain *domain, const char *label)
{
    (void)domain, (void)label;
    return 0;
}

void kt_cuda_end_range(kt_cuda_domain *domain, uint64_t range)
{
    (void)domain, (void)range;
}

#endif
