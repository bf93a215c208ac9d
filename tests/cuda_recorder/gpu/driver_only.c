/* Uses the driver alone, in the ways that CUDA 11.8 knew, so that any CUPTI can follow it. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define TRY(call)                                    \
    if ((call) != CUDA_SUCCESS) {                    \
        (void)fprintf(stderr, "%s failed\n", #call); \
        exit(1);                                     \
    }

static const char code[] = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry nothing() { ret; }";

int main(void)
{
    CUcontext context;
    CUmodule module;
    CUfunction nothing;
    CUdeviceptr memory;
    static char bytes[1 << 20];
    TRY(cuInit(0));
    TRY(cuDevicePrimaryCtxRetain(&context, 0));
    TRY(cuCtxSetCurrent(context));
    TRY(cuModuleLoadData(&module, code));
    TRY(cuModuleGetFunction(&nothing, module, "nothing"));
    TRY(cuMemAlloc(&memory, sizeof bytes));
    TRY(cuMemcpyHtoD(memory, bytes, sizeof bytes));
    for (int i = 0; i < 1000; i++)
        TRY(cuLaunchKernel(nothing, 1024, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    TRY(cuCtxSynchronize());
    return 0;
}
