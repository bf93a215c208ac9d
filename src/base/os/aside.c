#include "base/os/aside.h"

#include "base/os/thread.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local bool is_aside;

int kt_open(const char *path, int flags, unsigned mode)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode);
}

void kt_close(int descriptor)
{
    syscall(SYS_close, descriptor);
}

/* Linux before 5.9 can only copy the table, and a copy would keep the program's pipes open. Where a sandbox refuses
 * that too, the table stays shared, and a journal looks at its descriptor before each use. */
static void take_empty_table(void)
{
    if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) != 0 && unshare(CLONE_FILES) == 0)
        for (int descriptor = getdtablesize(); descriptor--;)
            kt_close(descriptor);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *serve(void *argument)
{
    kt_aside *aside = argument;
    is_aside = true;
    pthread_setname_np(pthread_self(), KT_ASIDE_NAME);
    take_empty_table();
    for (wait_for(&aside->asked); aside->job; wait_for(&aside->asked)) {
        aside->status = aside->job(aside->user);
        aside->error = kt_last_error();
        sem_post(&aside->answered);
    }
    return NULL;
}

kt_status kt_aside_begin(kt_aside *aside, kt_aside_job *job, void *user)
{
    if (!aside->is_running) {
        sem_init(&aside->asked, 0, 0);
        sem_init(&aside->answered, 0, 0);
        KT_TRY(kt_thread_start(&aside->thread, serve, aside));
        aside->is_running = true;
    }
    aside->job = job;
    aside->user = user;
    aside->is_busy = true;
    sem_post(&aside->asked);
    return KT_OK;
}

static void wait_for_job(kt_aside *aside)
{
    int cancellation; /* the job may be using the caller's stack */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    wait_for(&aside->answered);
    pthread_setcancelstate(cancellation, NULL);
    aside->is_busy = false;
}

kt_status kt_aside_run(kt_aside *aside, kt_aside_job *job, void *user)
{
    KT_TRY(kt_aside_begin(aside, job, user));
    wait_for_job(aside);
    return aside->status == KT_OK ? KT_OK : kt_fail(aside->status, "%s", aside->error);
}

void kt_aside_stop(kt_aside *aside)
{
    if (!aside->is_running)
        return;
    if (aside->is_busy)
        wait_for_job(aside);
    aside->job = NULL;
    aside->is_running = false;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    sem_post(&aside->asked);
    pthread_join(aside->thread, NULL);
    pthread_setcancelstate(cancellation, NULL);
}

kt_status kt_run_aside(kt_aside_job *job, void *user)
{
    if (is_aside)
        return job(user);
    kt_aside aside = {0};
    kt_status status = kt_aside_run(&aside, job, user);
    kt_aside_stop(&aside);
    return status;
}
