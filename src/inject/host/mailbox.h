/* How a recorder asks `record` for the native stack of one of its threads. From outside the program that takes no
 * signal handler and none of its descriptors. They share this as a file of the session, one question at a time. */
#ifndef KT_INJECT_HOST_MAILBOX_H
#define KT_INJECT_HOST_MAILBOX_H

#include "base/status.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/stat.h>

#define KT_MAILBOX_NAME ".mailbox"
#define KT_SAMPLE_DEPTH_LIMIT 256 /* of a deeper stack, the innermost frames are kept */

typedef struct kt_stack_question {
    uint32_t process, thread;
    uint64_t id_namespace;    /* in which those two hold */
    uint64_t mailbox_address; /* in that process, to show that it is one of the session's */
    uint64_t binaries;        /* a number that changes whenever the process's binaries do */
    uint64_t stack_pointer;   /* of a thread that waits, or else 0 */
    uint64_t instruction;     /* likewise */
    uint64_t finisher;        /* see finisher.h */
    bool may_stop;
} kt_stack_question;

typedef struct kt_stack_answer {
    bool is_refused; /* the system allows no way to read the thread */
    bool has_stopped;
    long cut_call; /* the system call that goes on as restart_syscall after the stop, or 0 */
    uint32_t count;
    uintptr_t addresses[KT_SAMPLE_DEPTH_LIMIT]; /* innermost first, each inside its instruction */
} kt_stack_answer;

typedef struct kt_mailbox {
    pthread_mutex_t turn; /* robust, and held by whoever asks */
    sem_t asked, answered;
    atomic_bool is_pending; /* the rest is record's while this is set, even after the asker has given up */
    kt_stack_question question;
    kt_stack_answer answer;
} kt_mailbox;

static inline uint64_t kt_own_id_namespace(void)
{
    struct stat facts;
    return stat("/proc/self/ns/pid", &facts) == 0 ? facts.st_ino : 0;
}

#endif
