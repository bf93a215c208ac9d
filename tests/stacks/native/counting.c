/* Writes the numbers from 0 on to stdout, with care for short writes, until its reader has had enough. */
#include "gpu.h"

#include <unistd.h>

#define COUNT (1 << 18)

static unsigned numbers[COUNT];

int main(void)
{
    fake_start_cuda();
    for (unsigned next = 0;;) {
        fake_launch("count");
        for (int i = 0; i < COUNT; i++)
            numbers[i] = next++;
        for (ssize_t done = 0, size; done < (ssize_t)sizeof numbers; done += size)
            if ((size = write(STDOUT_FILENO, (char *)numbers + done, sizeof numbers - (size_t)done)) < 0)
                return 1;
    }
}
