/* Compiled as `nvcc --default-stream per-thread` would. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1

#include "card.h"

void time_on_per_thread_stream(kt_cuda *gpu, int64_t ns)
{
    KT_CUDA_SCOPE(gpu, NULL, "per thread") {
        spin(KT_CU_STREAM_PER_THREAD, ns);
    }
}
