/* Does one kind of host work between each two launches. */
#include "gpu.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define MILLISECONDS 150 /* of a wait: on a busy machine the sampler may get no core for a while */

static __attribute__((noinline)) void compute(void)
{
    for (volatile int i = 0; i < 100000000; i++) /* loop */
        continue;                                /* loop */
}

static __attribute__((noinline)) void rest(void)
{
    usleep(MILLISECONDS * 1000); /* usleep */
    STAY();
}

static void *work(void *unused)
{
    struct epoll_event event;
    int events = epoll_create1(0);
    fake_launch("first");
    compute(); /* compute */
    fake_launch("between");
    rest(); /* rest */
    fake_launch("between");
    epoll_wait(events, &event, 1, MILLISECONDS); /* epoll */
    fake_launch("last");
    return unused;
}

int main(void)
{
    pthread_t thread;
    fake_start_cuda();
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
