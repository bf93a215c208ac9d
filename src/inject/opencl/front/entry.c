/* The recorder in front of a loader without layers, such as the CUDA toolkit's. `record` makes this the program's
 * libOpenCL.so.1, and links the name below to the real one. This library needs that name, so the dynamic linker finds
 * there each function that is not hooked here, and the program has the drivers that it would have had. */
#include "inject/opencl/hook_list.h"
#include "inject/opencl/recorder.h"

#include "base/os/library.h"

__attribute__((constructor)) static void find_next(void)
{
    void *loader = kt_library_loaded("libkerntime_opencl_loader.so");
#define LOAD(function) next.function = (__typeof__(next.function))kt_library_function(loader, #function);
    HOOKED_CALLS(LOAD)
    OTHER_CALLS(LOAD)
}
