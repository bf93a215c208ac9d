/* File work that a program cannot disturb, and that cannot disturb it.
 *
 * A program may close any descriptor at any moment and get its number again, or count on which number comes next. No
 * check before a write is proof against that. So what kerntime opens unasked, it opens on a thread that has a table of
 * descriptors to itself. Forked children inherit nothing of that table, and an exec ends it. */
#ifndef KT_BASE_OS_ASIDE_H
#define KT_BASE_OS_ASIDE_H

#include "base/status.h"

#include <pthread.h>
#include <semaphore.h>

#define KT_ASIDE_NAME "kerntime-files"

/* Has no stdin, stdout or stderr, so it must not call a driver or the program. No signal reaches it. */
typedef kt_status kt_aside_job(void *user);

/* All zeros is one that has yet to start. For one caller at a time. */
typedef struct kt_aside {
    pthread_t thread;
    sem_t asked, answered;
    bool is_running, is_busy;
    kt_aside_job *job;
    void *user;
    kt_status status;
    const char *error;
} kt_aside;

/* Runs the job, waits for it, and passes on its status and message. What it opens stays open for later jobs. */
kt_status kt_aside_run(kt_aside *aside, kt_aside_job *job, void *user);

/* Starts a job and returns. Nothing but kt_aside_stop may follow, which waits for it. */
kt_status kt_aside_begin(kt_aside *aside, kt_aside_job *job, void *user);
void kt_aside_stop(kt_aside *aside);

/* For a job that leaves nothing open. One that is aside already runs it on the spot. */
kt_status kt_run_aside(kt_aside_job *job, void *user);

/* As open, with O_CLOEXEC, and close. They bypass the C library, where sanitizers and other preloads would take the
 * number for the program's. */
int kt_open(const char *path, int flags, unsigned mode);
void kt_close(int descriptor);

#endif
