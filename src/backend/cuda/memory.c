#include "backend/cuda/memory.h"

#include "base/os/library.h"

kt_status kt_cuda_load_memory(kt_cuda_memory *memory, const kt_cuda_driver *driver)
{
    const char *missing = NULL;
#define LOAD(member, symbol, parameters)                                                        \
    memory->member = (__typeof__(memory->member))kt_library_function(driver->library, #symbol); \
    missing = memory->member ? missing : #symbol;
    KT_CU_MEMORY_FUNCTIONS(LOAD)
#undef LOAD
    return missing ? kt_fail(KT_ERROR_UNSUPPORTED, "the CUDA driver lacks %s", missing) : KT_OK;
}
