/* Lets Python launch kernels on the fake CUDA driver, through ctypes. */
#include "cuda_recorder/fake/fake.h"

#include <sys/prctl.h>

#pragma GCC visibility push(default)
void launch(const char *name, int duration_ns);
void name_thread(const char *name);
#pragma GCC visibility pop

void launch(const char *name, int duration_ns)
{
    fake_make_call(&(fake_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        .duration_ns = duration_ns,
        .record.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, .streamId = 7, .blockX = 1}});
}

void name_thread(const char *name)
{
    prctl(PR_SET_NAME, name);
}
