/* Programs with scopes, for the tests to kill and to starve: `workload MODE NUMBER`. Their GPU is the fake one, on
 * the real clock. They write the time to stdout after each step, as their own log of progress. */
#include "support/fake_gpu.h"

#include <stdlib.h>
#include <unistd.h>

#define THREAD_COUNT 64

static kt_profiler *profiler;
static fake_gpu *gpu;

static void require(bool condition)
{
    if (!condition)
        exit(EXIT_FAILURE);
}

static void log_step(void)
{
    int64_t now_ns = kt_now_ns();
    require(write(STDOUT_FILENO, &now_ns, sizeof now_ns) == sizeof now_ns);
}

/* A frame of as many host scopes as GPU scopes. */
static void run_frame(long scopes)
{
    for (long i = 0; i < scopes; i++) {
        kt_scope host = kt_begin(profiler, "step");
        kt_scope pass = fake_begin(gpu, 1, "pass");
        fake_work(gpu, 1, 10);
        fake_end(gpu, 1, pass);
        kt_end(host);
    }
    fake_submit(gpu, 0, 1);
    fake_reset(gpu, 1);
    require(kt_end_frame(profiler) == KT_OK);
    for (const kt_frame *frame; kt_poll_frame(profiler, &frame) == KT_OK;)
        continue;
    log_step();
}

static void run_steadily(long steps)
{
    while (steps--) {
        run_frame(1);
        kt_sleep_ns(2 * KT_MILLISECOND);
    }
}

static void run_flat_out(long steps)
{
    while (steps--)
        run_frame(1000);
}

static pthread_barrier_t all_started;

static void *work_in_crowd(void *steps)
{
    pthread_barrier_wait(&all_started);
    for (long step = 0; step < *(const long *)steps; step++) {
        for (int i = 0; i < 25; i++)
            KT_SCOPE(profiler, "outer")
                kt_end(kt_begin(profiler, "inner"));
        kt_sleep_ns(10 * KT_MILLISECOND);
    }
    pthread_barrier_wait(&all_started);
    return NULL;
}

static void run_crowd(long steps)
{
    pthread_t threads[THREAD_COUNT];
    pthread_barrier_init(&all_started, NULL, THREAD_COUNT);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        require(pthread_create(&threads[i], NULL, work_in_crowd, &steps) == 0);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    run_frame(1);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(long steps);
    } modes[] = {{"steady", run_steadily}, {"flat-out", run_flat_out}, {"crowd", run_crowd}};

    if (kt_profiler_create(NULL, &profiler) != KT_OK)
        (void)fprintf(stderr, "%s\n", kt_last_error());
    require(count == 3 && profiler && fake_create(profiler, &(fake_desc){.collects_anywhere = true}, &gpu) == KT_OK);
    for (size_t i = 0; i < KT_COUNT(modes); i++)
        if (strcmp(arguments[1], modes[i].name) == 0)
            modes[i].run(strtol(arguments[2], NULL, 10));
    kt_sleep_ns(10 * KT_MILLISECOND); /* for the last frame to finish */
    kt_profiler_destroy(profiler);
    return EXIT_SUCCESS;
}
