/* An addition to the fake driver. A recorder that has just been attached switches itself on a moment later. */
#include "../../cuda_recorder/fake/fake.h"

#include <unistd.h>

void launch_until_recorded(const char *kernel);

void launch_until_recorded(const char *kernel)
{
    alarm(120);
    do {
        usleep(1000);
        fake_launch(kernel);
    } while (!fake.count_buffers());
}
