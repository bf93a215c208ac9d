/* Keeps the thread that loads it inside the loader for a moment, or with STUCK set, for good. */
#include <stdlib.h>
#include <time.h>

__attribute__((constructor)) static void linger(void)
{
    nanosleep(getenv("STUCK") ? &(struct timespec){.tv_sec = 100} : &(struct timespec){.tv_nsec = 200000}, NULL);
}
