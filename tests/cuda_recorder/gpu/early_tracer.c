/* Traces its own fills with the CUPTI that its argument names. It begins before CUDA does, and never subscribes. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define FILLS 2 /* CUPTI_ACTIVITY_KIND_MEMSET */
#define FORCED 1
#define CUPTI(name, ...) ((int (*)(__VA_ARGS__))dlsym(cupti, "cuptiActivity" #name))

static void *cupti;
static int fills;

static void lend(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = malloc(*size = 1 << 20);
    *record_limit = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    for (int *kind = NULL; CUPTI(GetNextRecord, uint8_t *, size_t, int **)(buffer, used, &kind) == 0;)
        fills += *kind == FILLS;
    free(buffer);
}

int main(int count, char **arguments)
{
    CUcontext context;
    CUdeviceptr memory;
    cupti = dlopen(arguments[1], RTLD_NOW);
    if (!cupti || CUPTI(Enable, int)(FILLS) || CUPTI(RegisterCallbacks, void *, void *)(lend, take) || cuInit(0) ||
        cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) || cuMemAlloc(&memory, 64))
        return 1;
    for (int i = 0; i < 10; i++)
        cuMemsetD8(memory, 0, 64);
    cuCtxSynchronize();
    CUPTI(FlushAll, uint32_t)(FORCED);
    printf("%d fills\n", fills);
    return 0;
}
