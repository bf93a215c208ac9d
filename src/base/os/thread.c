#include "base/os/thread.h"

#include "base/os/aside.h"
#include "base/os/file.h"
#include "base/os/format.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WORKER_NAME "kerntime"
#define LONELINESS_PERIOD_NS (500 * KT_MILLISECOND)

_Thread_local int kt_held_locks;
_Thread_local uint32_t kt_known_thread_id;

kt_status kt_thread_key_create(kt_thread_key *key)
{
    int error = pthread_key_create(key, NULL);
    return error ? kt_fail(KT_ERROR_LIMIT, "cannot create a thread-local key: %s", strerror(error)) : KT_OK;
}

void kt_thread_key_destroy(kt_thread_key key)
{
    pthread_key_delete(key);
}

bool kt_thread_key_set(kt_thread_key key, void *value)
{
    return pthread_setspecific(key, value) == 0;
}

uint32_t kt_learn_thread_id(void)
{
    return kt_known_thread_id = (uint32_t)syscall(SYS_gettid);
}

bool kt_thread_is_alive(uint32_t id)
{
    return syscall(SYS_tgkill, getpid(), id, 0) == 0 || errno != ESRCH;
}

/* As `ps` shows it, or 0. */
static char state_of(uint32_t id)
{
    char path[64];
    char status[128];
    kt_format(path, sizeof path, "/proc/%u/task/%u/stat", id, id);
    const char *after_name = kt_read_start(path, status, sizeof status) ? strrchr(status, ')') : NULL;
    return (char)(after_name && after_name[1] ? after_name[2] : 0);
}

bool kt_thread_is_runnable(uint32_t id)
{
    return state_of(id) == 'R';
}

void kt_thread_name(uint32_t id, char *name, size_t size)
{
    char text[64] = "";
    if (id == kt_thread_id() && prctl(PR_GET_NAME, text) == 0) {
        kt_format(name, size, "%s", text);
    } else {
        kt_format(text, sizeof text, "/proc/self/task/%u/comm", id);
        kt_read_line(text, name, size);
    }
}

kt_status kt_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error ? kt_fail(KT_ERROR_LIMIT, "cannot start a thread: %s", strerror(error)) : KT_OK;
}

static struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / KT_SECOND, .tv_nsec = ns % KT_SECOND};
}

int64_t kt_thread_switches(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void kt_sleep_ns(int64_t ns)
{
    struct timespec rest = to_timespec(ns);
    while (nanosleep(&rest, &rest) != 0 && errno == EINTR)
        continue;
}

/* Sleeps for one period; false when told to stop. */
static bool rest(kt_worker *worker)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline = to_timespec(deadline.tv_sec * KT_SECOND + deadline.tv_nsec + worker->period_ns);
    kt_lock(&worker->lock);
    while (!worker->should_stop && pthread_cond_timedwait(&worker->wake, &worker->lock, &deadline) == 0)
        continue;
    bool goes_on = !worker->should_stop;
    kt_unlock(&worker->lock);
    return goes_on;
}

static kt_status expect_one_of_ours(void *first_worker, const char *task_path)
{
    uint32_t id = (uint32_t)strtoul(strrchr(task_path, '/') + 1, NULL, 10);
    char name[32];
    kt_thread_name(id, name, sizeof name);
    if (id == (uint32_t)getpid() || strcmp(name, KT_ASIDE_NAME) == 0)
        return KT_OK;
    if (!*(uint32_t *)first_worker)
        *(uint32_t *)first_worker = id;
    return strcmp(name, WORKER_NAME) == 0 ? KT_OK : KT_NOT_READY;
}

static kt_status expect_only_ours(void *first_worker)
{
    char status[128];
    kt_read_start("/proc/self/stat", status, sizeof status);
    const char *after_name = strrchr(status, ')');
    if (!after_name || strncmp(after_name, ") Z", 3) != 0)
        return KT_NOT_READY;
    return kt_list_folder("/proc/self/task", expect_one_of_ours, first_worker);
}

/* A program whose main thread left by pthread_exit ends with its last thread, and ours must not count as such. True
 * for just one of the workers then. The link to the executable goes with the main thread, and is cheap to ask for. */
static bool is_last_thread(void)
{
    uint32_t first_worker = 0;
    return access("/proc/self/exe", F_OK) != 0 && kt_run_aside(expect_only_ours, &first_worker) == KT_OK &&
           first_worker == kt_thread_id();
}

static void *work(void *argument)
{
    kt_worker *worker = argument;
    pthread_setname_np(pthread_self(), WORKER_NAME);
    for (int64_t unchecked_ns = 0; rest(worker); unchecked_ns += worker->period_ns) {
        worker->tick(worker->user);
        if (unchecked_ns < LONELINESS_PERIOD_NS)
            continue;
        if (is_last_thread())
            exit(EXIT_SUCCESS); /* as the C library would have, when the program's own last thread ended */
        unchecked_ns = 0;
    }
    return NULL;
}

kt_status kt_worker_start(kt_worker *worker)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    worker->should_stop = false;
    KT_TRY(kt_thread_start(&worker->thread, work, worker));
    worker->is_running = true;
    return KT_OK;
}

void kt_worker_stop(kt_worker *worker)
{
    kt_lock(&worker->lock);
    bool was_running = worker->is_running;
    worker->is_running = false;
    worker->should_stop = true;
    if (was_running)
        pthread_cond_signal(&worker->wake);
    kt_unlock(&worker->lock);
    if (was_running)
        pthread_join(worker->thread, NULL);
}
