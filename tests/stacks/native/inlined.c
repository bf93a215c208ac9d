#include "gpu.h"

static inline __attribute__((always_inline)) void blur(void)
{
    fake_launch("blur"); /* blur */
    STAY();
}

static __attribute__((noinline)) void step(void)
{
    blur();                 /* step */
    fake_launch("sharpen"); /* sharpen */
    STAY();
}

int main(void)
{
    fake_start_cuda();
    for (int i = 0; i < 3; i++)
        step(); /* main */
    return 0;
}
