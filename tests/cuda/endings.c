/* cuda_endings exit|reset|fault: ten finished scopes, and then an end that leaves the profiler undestroyed. */
#include "base/os/library.h"
#include "base/os/thread.h"
#include "card.h"

#include <string.h>

static const char trap_ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry fault() { trap; }\n";

static void fault(kt_cuda *gpu)
{
    kt_cu_module module;
    kt_cu_kernel kernel;
    card.driver.load_module(&module, trap_ptx);
    card.driver.get_kernel(&kernel, module, "fault");
    KT_CUDA_SCOPE(gpu, card.streams[0], "last")
        card.driver.launch(kernel, 1, 1, 1, 1, 1, 1, 0, card.streams[0], NULL, NULL);
    card.driver.synchronize_stream(card.streams[0]);
}

static void reset(kt_cuda *gpu)
{
    time_spin(gpu, card.streams[0], "last", 50 * KT_MILLISECOND);
    ((kt_cu_result(*)(int))kt_library_function(card.driver.library, "cuDevicePrimaryCtxReset_v2"))(0);
    kt_cuda_end(gpu, NULL, kt_cuda_begin(gpu, NULL, "after"));
    kt_sleep_ns(50 * KT_MILLISECOND);
}

int main(int argc, char **argv)
{
    kt_profiler *profiler;
    kt_cuda *gpu;
    if (argc != 2 || !open_card() || kt_profiler_create(NULL, &profiler) || kt_cuda_create(profiler, NULL, &gpu))
        return 2;
    for (int i = 0; i < 10; i++)
        time_spin(gpu, card.streams[0], "finished", 10 * KT_MICROSECOND);
    wait_for(card.streams[0]);
    if (strcmp(argv[1], "exit") == 0)
        return 0;
    kt_flush(profiler);
    (strcmp(argv[1], "reset") == 0 ? reset : fault)(gpu);
    return 0;
}
