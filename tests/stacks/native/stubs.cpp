/* The functions that nvcc and the runtime's archive put between a line and the driver. */
#include "gpu.h"

#define CALLS(function, call)               \
    __attribute__((noinline)) void function \
    {                                       \
        call;                               \
        STAY();                             \
    }

extern "C" {
CALLS(libcudart_static_1(const char *kernel), fake_launch(kernel))
}
CALLS(__device_stub__ZN5image4blurEv(), libcudart_static_1("blur")) // NOLINT
CALLS(__device_stub__Z4tailv(), libcudart_static_1("tail"))         // NOLINT

namespace image
{
CALLS(blur(), __device_stub__ZN5image4blurEv())
}

int main()
{
    fake_start_cuda();
    image::blur();            /* blur */
    __device_stub__Z4tailv(); /* tail */
    return 0;
}
