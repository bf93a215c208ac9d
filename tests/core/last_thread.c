/* A program that leaves main by pthread_exit ends with its last thread, and not with the profiler's. */
#include "support/inspect.h"
#include "support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *outlive_main(void *profiler)
{
    KT_SCOPE(profiler, "after main")
        kt_sleep_ns(700 * KT_MILLISECOND);
    return NULL;
}

/* Runs after the profiler's exit handler, and before a leak checker finds what cmocka left on the main stack. */
static void leave_at_once(void)
{
    _exit(0);
}

static void leave_main(const char *path)
{
    kt_profiler *profiler;
    pthread_t thread;
    if (atexit(leave_at_once) != 0 ||
        kt_profiler_create(&KT_DESC(kt_profiler_desc, .output = path), &profiler) != KT_OK ||
        pthread_create(&thread, NULL, outlive_main, profiler) != 0)
        _exit(1);
    pthread_exit(NULL);
}

static void the_process_ends_with_a_whole_trace(void **state)
{
    (void)state;
    const char *path = test_path("last.ktrace");
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        leave_main(path);
    int status = -1;
    for (int tenths = 0; tenths < 300 && waitpid(child, &status, WNOHANG) == 0; tenths++)
        kt_sleep_ns(100 * KT_MILLISECOND);
    if (status == -1)
        kill(child, SIGKILL);
    assert_int_equal(status, 0);
    kt_trace *trace;
    assert_ok(kt_trace_open(path, &trace));
    assert_true(count_events(trace, KT_EVENT_HOST_SCOPE, "after main") == 1 && trace->marks.count == 0);
    kt_trace_destroy(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_process_ends_with_a_whole_trace)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
