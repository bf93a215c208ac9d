/* libcuda.so.1, with the limits of an H100. */
#include "fake.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

fake_machine fake = {.cuda_version = 13000};

void fake_start_cuda(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *address = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
    int (*initialize)(void);
    memcpy(&initialize, &address, sizeof initialize);
    if (initialize && !initialize())
        abort();
    if (fake.trace_context)
        fake.trace_context();
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain});
}

void fake_make_call(const fake_call *call)
{
    if (fake.trace_call)
        fake.trace_call(call);
}

void fake_stay_in_driver(unsigned microseconds)
{
    while (fake.are_calls_held)
        usleep(1000);
    fake.calls_under_way++;
    usleep(microseconds);
    fake.calls_under_way--;
}

/* CUPTI's copy of a name lasts. */
static fake_call launch_of(const char *kernel, CUpti_CallbackId id, uint64_t node)
{
    static char names[1 << 16];
    static atomic_size_t used;
    size_t size = strlen(kernel) + 1;
    size_t place = atomic_fetch_add(&used, size);
    if (place + size > sizeof names)
        abort();
    return (fake_call){.id = id,
                       .duration_ns = 1,
                       .record.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         .name = memcpy(names + place, kernel, size),
                                         .graphNodeId = node}};
}

void fake_launch(const char *kernel)
{
    fake_call call = launch_of(kernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 0);
    fake_make_call(&call);
}

static CUresult launch_kernel(CUfunction name, unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y,
                              unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    cuLaunchKernel_params parameters = {name,         x,      y,         z,    block_x, block_y, block_z,
                                        shared_bytes, stream, arguments, extra};
    if (extra)
        *extra = arguments;
    fake_make_call(
        &(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                     .parameters = &parameters,
                     .duration_ns = 1000,
                     .record.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = (char *)name}});
    return CUDA_SUCCESS;
}

#undef cuGetProcAddress
__attribute__((visibility("default"))) CUresult cuGetProcAddress(const char *name, void **found, int version,
                                                                 cuuint64_t flags);

CUresult cuGetProcAddress(const char *name, void **found, int version, cuuint64_t flags)
{
    (void)version, (void)flags;
    *found = strcmp(name, "cuLaunchKernel") == 0 ? (void *)(uintptr_t)launch_kernel : NULL;
    return *found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

__typeof__(cuLaunchKernel) *fake_find_launch(void)
{
    void *found = NULL;
    void *find = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress");
    ((__typeof__(&cuGetProcAddress))(uintptr_t)find)("cuLaunchKernel", &found, CUDA_VERSION, 0);
    return (__typeof__(&cuLaunchKernel))(uintptr_t)found;
}

void fake_wait(void)
{
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize});
}

static char nodes[256]; /* a node's id is its address */

void fake_capture(unsigned node)
{
    fake.trace_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, (CUpti_GraphData){.node = (CUgraphNode)&nodes[node]});
}

void fake_replay(unsigned node, const char *kernel)
{
    CUpti_GraphData clone = {.node = (CUgraphNode)&nodes[node + 100], .originalNode = (CUgraphNode)&nodes[node]};
    fake_capture(node + 100);
    fake.trace_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, clone);
    fake_call call = launch_of(kernel, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, (uintptr_t)clone.node);
    fake_make_call(&call);
}

CUresult cuDriverGetVersion(int *version)
{
    *version = fake.cuda_version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    if (fake.is_unstarted)
        return CUDA_ERROR_NOT_INITIALIZED;
    return ordinal < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    (void)snprintf(name, (size_t)size, "Fake GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    for (int i = 0; i < 16; i++)
        uuid->bytes[i] = (char)(0xa0 + i + 16 * device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    *bytes = (size_t)(80 - device) << 30;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 233472,
        [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024,
    };
    static const int voltas[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 7,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 98304,
    };
    *value = (fake.is_volta ? voltas : values)[attribute];
    return device >= 0 && *value ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
