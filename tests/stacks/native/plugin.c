/* Built twice, to the same code on different lines. */
#include "gpu.h"

__attribute__((visibility("default"))) void run(const char *kernel);

void run(const char *kernel)
{
#ifdef FIRST
    fake_launch(kernel); /* first */
#else
    fake_launch(kernel); /* second */
#endif
    STAY();
}
