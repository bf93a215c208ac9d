/* The part of CUDA's driver API that kerntime uses. Its ABI is stable, so it is declared here and needs no toolkit. */
#ifndef KT_BACKEND_CUDA_DRIVER_H
#define KT_BACKEND_CUDA_DRIVER_H

#include "base/status.h"

typedef struct CUctx_st *kt_cu_context;
typedef struct CUstream_st *kt_cu_stream;
typedef struct CUevent_st *kt_cu_event;
typedef struct CUmod_st *kt_cu_module;
typedef struct CUfunc_st *kt_cu_kernel;
typedef unsigned long long kt_cu_address;
typedef unsigned kt_cu_result;

enum {
    KT_CU_SUCCESS = 0,
    KT_CU_ERROR_OUT_OF_MEMORY = 2,
    KT_CU_ERROR_INVALID_HANDLE = 400,
    KT_CU_ERROR_NOT_READY = 600,
    KT_CU_ERROR_STREAM_CAPTURE_IMPLICIT = 906,

    KT_CU_STREAM_NON_BLOCKING = 1,
    KT_CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    KT_CU_MEMHOSTALLOC_DEVICEMAP = 2,

    KT_CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
    KT_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    KT_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    KT_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    KT_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
    KT_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
    KT_CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR = 106,
};

#define KT_CU_STREAM_LEGACY ((kt_cu_stream)1)
#define KT_CU_STREAM_PER_THREAD ((kt_cu_stream)2)

/* Each has its member, its symbol and its parameters. Every driver since CUDA 12.0 has these. */
#define KT_CU_FUNCTIONS(X)                                                                                             \
    X(init, cuInit, (unsigned flags))                                                                                  \
    X(get_error_string, cuGetErrorString, (kt_cu_result result, const char **text))                                    \
    X(get_version, cuDriverGetVersion, (int *version))                                                                 \
    X(count_devices, cuDeviceGetCount, (int *count))                                                                   \
    X(get_device, cuDeviceGet, (int *device, int ordinal))                                                             \
    X(get_name, cuDeviceGetName, (char *name, int size, int device))                                                   \
    X(get_uuid, cuDeviceGetUuid, (void *uuid, int device))                                                             \
    X(get_memory_size, cuDeviceTotalMem_v2, (size_t * bytes, int device))                                              \
    X(get_attribute, cuDeviceGetAttribute, (int *value, unsigned attribute, int device))                               \
    X(retain_primary_context, cuDevicePrimaryCtxRetain, (kt_cu_context * context, int device))                         \
    X(release_primary_context, cuDevicePrimaryCtxRelease_v2, (int device))                                             \
    X(get_context, cuCtxGetCurrent, (kt_cu_context * context))                                                         \
    X(get_context_id, cuCtxGetId, (kt_cu_context context, unsigned long long *id))                                     \
    X(get_context_device, cuCtxGetDevice, (int *device))                                                               \
    X(push_context, cuCtxPushCurrent_v2, (kt_cu_context context))                                                      \
    X(pop_context, cuCtxPopCurrent_v2, (kt_cu_context * context))                                                      \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (unsigned *mode))                                      \
    X(create_stream, cuStreamCreate, (kt_cu_stream * stream, unsigned flags))                                          \
    X(destroy_stream, cuStreamDestroy_v2, (kt_cu_stream stream))                                                       \
    X(get_stream_id, cuStreamGetId, (kt_cu_stream stream, unsigned long long *id))                                     \
    X(synchronize_stream, cuStreamSynchronize, (kt_cu_stream stream))                                                  \
    X(get_capture_status, cuStreamIsCapturing, (kt_cu_stream stream, unsigned *status))                                \
    X(create_event, cuEventCreate, (kt_cu_event * event, unsigned flags))                                              \
    X(destroy_event, cuEventDestroy_v2, (kt_cu_event event))                                                           \
    X(record_event, cuEventRecord, (kt_cu_event event, kt_cu_stream stream))                                           \
    X(query_event, cuEventQuery, (kt_cu_event event))                                                                  \
    X(get_elapsed_ms, cuEventElapsedTime, (float *ms, kt_cu_event start, kt_cu_event end))                             \
    X(load_module, cuModuleLoadData, (kt_cu_module * module, const void *image))                                       \
    X(unload_module, cuModuleUnload, (kt_cu_module module))                                                            \
    X(get_kernel, cuModuleGetFunction, (kt_cu_kernel * kernel, kt_cu_module module, const char *name))                 \
    X(launch, cuLaunchKernel,                                                                                          \
      (kt_cu_kernel kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned size_x, unsigned size_y, \
       unsigned size_z, unsigned shared_bytes, kt_cu_stream stream, void **arguments, void **extra))

/* Only runners and testbeds need these, which are null until kt_cuda_load_memory_calls. */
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

typedef struct kt_cuda_driver {
    void *library;
#define KT_CU_MEMBER(member, symbol, parameters) kt_cu_result(*member) parameters;
    KT_CU_FUNCTIONS(KT_CU_MEMBER)
    KT_CU_MEMORY_FUNCTIONS(KT_CU_MEMBER)
#undef KT_CU_MEMBER
} kt_cuda_driver;

/* Loads and initialises the driver. KT_ERROR_UNSUPPORTED if there is none, or it has no device. */
kt_status kt_cuda_load_driver(kt_cuda_driver *driver);
kt_status kt_cuda_load_memory_calls(kt_cuda_driver *driver);

/* KT_OK for success; otherwise fails with "CUDA cannot <action>" and the driver's own words. */
kt_status kt_cuda_check(const kt_cuda_driver *driver, kt_cu_result result, const char *action);

typedef struct kt_cuda_names {
    char device[256];
    char identity[48]; /* its UUID as nvidia-smi prints it */
    char driver[32];
} kt_cuda_names;

kt_status kt_cuda_name_device(const kt_cuda_driver *driver, int device, kt_cuda_names *names);

#endif
