/* What CUPTI costs by itself: an injection that traces kernels, copies and launch calls, and throws the records away.
 */
#include <cupti.h>
#include <stdlib.h>

#define BUFFER_SIZE ((size_t)8 << 20)

__attribute__((visibility("default"))) int InitializeInjection(void);

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *record_limit = 0;
}

static void CUPTIAPI discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

int InitializeInjection(void)
{
    if (cuptiActivityRegisterCallbacks(lend, discard) || cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) || cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET) ||
        cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, 1) ||
        cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernelExC_v11060, 1) ||
        cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 1) ||
        cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, 1))
        abort();
    return 1;
}
