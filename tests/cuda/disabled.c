/* With KT_DISABLE every call compiles and none needs the library, which this is not linked to. */
#define KT_DISABLE
#include <kerntime/cuda.h>

int main(void)
{
    kt_cuda *gpu;
    int runs = 0;
    kt_status status = kt_cuda_create(NULL, &KT_DESC(kt_cuda_desc, .context = NULL, .skips_bias = true), &gpu);
    KT_CUDA_SCOPE(gpu, NULL, "block") {
        kt_scope outer = kt_cuda_begin(gpu, NULL, "outer");
        kt_cuda_end(gpu, NULL, kt_cuda_begin_in(gpu, NULL, outer, "inner"));
        kt_cuda_end(gpu, NULL, kt_cuda_begin_static(gpu, NULL, "static"));
        runs += !outer.recorder;
    }
    kt_cuda_destroy(gpu);
    return status != KT_OK || gpu || runs != 1 || kt_cuda_timer_bias_ns(gpu) != KT_ABSENT;
}
