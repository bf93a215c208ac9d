#include "threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define BURSTS 41
#define BURST_SCOPES 20000
#define REST_NS 20000000
#define MOST_THREADS 2

typedef struct runner {
    void (*burst)(int count);
    pthread_barrier_t *start;
    double *costs;
    pthread_t thread;
} runner;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *run(void *argument)
{
    const runner *self = argument;
    for (int i = 0; i < BURSTS; i++) {
        pthread_barrier_wait(self->start);
        double start_ns = now_ns();
        self->burst(BURST_SCOPES);
        self->costs[i] = (now_ns() - start_ns) / BURST_SCOPES;
        nanosleep(&(struct timespec){.tv_nsec = REST_NS}, NULL);
    }
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double time_bursts(void (*burst)(int count), int thread_count)
{
    size_t count = thread_count > 1 ? MOST_THREADS : 1;
    double costs[MOST_THREADS * BURSTS];
    runner runners[MOST_THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (size_t i = 0; i < count; i++) {
        runners[i] = (runner){.burst = burst, .start = &start, .costs = costs + i * BURSTS};
        if (pthread_create(&runners[i].thread, NULL, run, &runners[i]) != 0)
            abort();
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(runners[i].thread, NULL);
    qsort(costs, count * BURSTS, sizeof *costs, ascending);
    return costs[count * BURSTS / 2];
}
