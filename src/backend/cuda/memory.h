/* The driver's memory calls, which only runners and testbeds need. */
#ifndef KT_BACKEND_CUDA_MEMORY_H
#define KT_BACKEND_CUDA_MEMORY_H

#include "backend/cuda/driver.h"

#define KT_CU_HOST_ALLOCATE_DEVICE_MAP 2

#define KT_CU_MEMORY_FUNCTIONS(X)                                                                             \
    X(allocate, cuMemAlloc_v2, (kt_cu_address * address, size_t bytes))                                       \
    X(release, cuMemFree_v2, (kt_cu_address address))                                                         \
    X(allocate_host, cuMemHostAlloc, (void **host, size_t bytes, unsigned flags))                             \
    X(release_host, cuMemFreeHost, (void *host))                                                              \
    X(map_host, cuMemHostGetDevicePointer_v2, (kt_cu_address * address, void *host, unsigned flags))          \
    X(fill, cuMemsetD8Async, (kt_cu_address address, unsigned char value, size_t bytes, kt_cu_stream stream)) \
    X(copy, cuMemcpyDtoDAsync_v2, (kt_cu_address to, kt_cu_address from, size_t bytes, kt_cu_stream stream))  \
    X(upload, cuMemcpyHtoDAsync_v2, (kt_cu_address to, const void *from, size_t bytes, kt_cu_stream stream))  \
    X(download, cuMemcpyDtoHAsync_v2, (void *to, kt_cu_address from, size_t bytes, kt_cu_stream stream))

typedef struct kt_cuda_memory {
#define KT_CU_MEMBER(member, symbol, parameters) kt_cu_result(*member) parameters;
    KT_CU_MEMORY_FUNCTIONS(KT_CU_MEMBER)
#undef KT_CU_MEMBER
} kt_cuda_memory;

kt_status kt_cuda_load_memory(kt_cuda_memory *memory, const kt_cuda_driver *driver);

#endif
