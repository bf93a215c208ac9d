#include "cli/attach/pause.h"

#ifdef __x86_64__

#include "base/os/thread.h"
#include "cli/attach/safe_point.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

#define PATIENCE_NS (5 * KT_SECOND)
#define POLL_PERIOD_NS KT_MILLISECOND
#define RECORDER_THREAD_PREFIX "kerntime"

/* A thread is stopped again and again until it is in a good place. One that waits for the GPU may be outside the driver
 * for only microseconds at a time, so after the first tries it is mostly kept stopped, and run in very short turns. */
#define FREE_TRIES 8
#define TRYING_LIMIT_NS KT_SECOND
#define TRY_GROWTH_NS (50 * KT_MICROSECOND)
#define HOLD_NS KT_MILLISECOND
#define TURN_GROWTH_NS (2 * KT_MICROSECOND)
#define TURN_CYCLE 16 /* each of which has one long turn, for a thread that has work to finish */

/* Each thread has one of ours to itself, so that one that is slow to stop keeps no other from going on. */
typedef struct keeper {
    struct keeper *next;
    cli_pause *pause;
    pid_t thread;
    pthread_t own_thread;
    atomic_bool is_settled; /* its thread is stopped, or need not be */
    int tries;
    cli_pause_point point;
    bool is_stopped; /* by this try */
    struct user_regs_struct registers;
    cli_snapshot snapshot;
} keeper;

struct cli_pause {
    uint64_t finisher;
    int64_t start_ns;
    keeper *keepers;
    bool has_grown;
    atomic_int error;
    sigset_t signals; /* the mask to go back to */

    kt_mutex map_lock;
    cli_code_map map;

    pthread_rwlock_t gate; /* shut until the end */
    atomic_bool is_over;
};

/* A keeper's thread */

/* A transfer that the stop has cut short is finished next, which may take until a paused thread goes on. */
static bool note_stop(void *user, pid_t thread, const struct user_regs_struct *held)
{
    (void)thread;
    keeper *keeper = user;
    keeper->registers = *held;
    keeper->is_stopped = true;
    keeper->is_settled = (long)held->orig_rax >= 0 && (long)held->rax > 0;
    return false;
}

/* Unwinding is slow, and so it comes only now that nothing is lost if kerntime is killed. */
static void hold(void *user)
{
    keeper *keeper = user;
    cli_pause *pause = keeper->pause;
    if (!keeper->is_stopped)
        return;
    kt_lock(&pause->map_lock);
    keeper->point = cli_pause_point_of(&pause->map, &keeper->snapshot, &keeper->registers);
    kt_unlock(&pause->map_lock);
    if (keeper->point == CLI_PAUSE_LATER && keeper->tries >= FREE_TRIES &&
        kt_now_ns() - pause->start_ns > TRYING_LIMIT_NS)
        keeper->point = CLI_PAUSE_HERE;
    keeper->is_settled = keeper->point != CLI_PAUSE_LATER;
    if (keeper->point == CLI_PAUSE_HERE && pthread_rwlock_rdlock(&pause->gate) == 0)
        pthread_rwlock_unlock(&pause->gate);
    else if (keeper->point == CLI_PAUSE_LATER && keeper->tries >= FREE_TRIES)
        kt_sleep_ns(HOLD_NS);
}

/* A sleep would be far too long for a short turn. */
static void let_run(int tries)
{
    if (tries <= FREE_TRIES || tries % TURN_CYCLE == 0) {
        kt_sleep_ns(tries * TRY_GROWTH_NS / (tries <= FREE_TRIES ? 1 : TURN_CYCLE));
        return;
    }
    for (int64_t end_ns = kt_now_ns() + tries % TURN_CYCLE * TURN_GROWTH_NS; kt_now_ns() < end_ns;)
        continue;
}

/* A stop would cut the call short, and to finish it for the thread takes as long as its reader likes. */
static bool is_blocked_in_writing(const keeper *keeper)
{
    long call;
    return cli_thread_call(keeper->pause->map.process, keeper->thread, &call, (uint64_t[8]){0}) &&
           (call == SYS_write || call == SYS_writev || call == SYS_sendto || call == SYS_sendmsg ||
            call == SYS_sendfile);
}

static bool has_ended(pid_t thread)
{
    char state = cli_thread_status(thread, "State").text[0];
    return !state || state == 'Z' || state == 'X';
}

static void *keep(void *user)
{
    keeper *keeper = user;
    while (keeper->point == CLI_PAUSE_LATER && !keeper->pause->is_over && !has_ended(keeper->thread)) {
        bool is_writing = is_blocked_in_writing(keeper);
        keeper->is_settled = is_writing;
        if (is_writing) {
            kt_sleep_ns(POLL_PERIOD_NS);
            continue;
        }
        keeper->is_stopped = false;
        kt_status status = cli_visit_stopped(keeper->thread, &keeper->snapshot, note_stop, hold, keeper);
        int error = errno;
        if (status == KT_ERROR_UNSUPPORTED && !has_ended(keeper->thread)) {
            keeper->pause->error = error;
            break;
        }
        if (keeper->point == CLI_PAUSE_LATER)
            let_run(++keeper->tries);
    }
    keeper->is_settled = true;
    return NULL;
}

/* All of them */

static bool is_recorders(const cli_pause *pause, pid_t thread)
{
    return thread != pause->map.process &&
           !strncmp(cli_thread_status(thread, "Name").text, RECORDER_THREAD_PREFIX, strlen(RECORDER_THREAD_PREFIX));
}

static bool add_keeper(void *user, pid_t thread)
{
    cli_pause *pause = user;
    for (const keeper *known = pause->keepers; known; known = known->next)
        if (known->thread == thread)
            return true;
    if (is_recorders(pause, thread) || has_ended(thread))
        return true;
    keeper *added = KT_NEW(NULL, keeper);
    if (added) {
        added->next = pause->keepers;
        added->pause = pause;
        added->thread = thread;
        added->snapshot.finisher = pause->finisher;
        added->point = CLI_PAUSE_LATER;
    }
    if (!added || kt_thread_start(&added->own_thread, keep, added) != KT_OK) {
        kt_free(NULL, added);
        pause->error = ENOMEM;
        return false;
    }
    pause->keepers = added;
    pause->has_grown = true;
    return true;
}

static const keeper *find_unsettled(const cli_pause *pause)
{
    const keeper *keeper = pause->keepers;
    while (keeper && keeper->is_settled)
        keeper = keeper->next;
    return keeper;
}

/* A thread may start another before it is stopped, so the list is read again once all are. */
static kt_status stop_all(cli_pause *pause)
{
    for (int64_t deadline_ns = kt_now_ns() + PATIENCE_NS;; kt_sleep_ns(POLL_PERIOD_NS)) {
        bool are_settled = !find_unsettled(pause);
        pause->has_grown = false;
        if (are_settled)
            cli_list_ids(pause->map.process, add_keeper, pause);
        if (pause->error)
            return kt_fail(KT_ERROR_UNSUPPORTED, "its threads cannot be paused (%s)", strerror(pause->error));
        if (are_settled && !pause->has_grown)
            return KT_OK;
        if (kt_now_ns() > deadline_ns)
            return kt_fail(KT_ERROR_LIMIT, "its threads could not all be paused within 5 s; try again");
    }
}

kt_status cli_pause_begin(pid_t process, uint64_t finisher, cli_pause **pause)
{
    cli_pause *self = *pause = KT_NEW(NULL, cli_pause);
    if (!self)
        return kt_fail_memory();
    sigset_t suspension; /* Ctrl-Z would leave them paused */
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &suspension, &self->signals);
    pthread_rwlock_init(&self->gate, NULL);
    pthread_rwlock_wrlock(&self->gate);
    self->finisher = finisher;
    self->map.process = process;
    kt_status status = cli_read_code_map(&self->map);
    self->start_ns = kt_now_ns();
    if (status == KT_OK && (status = stop_all(self)) == KT_OK)
        return KT_OK;
    cli_pause_end(self);
    *pause = NULL;
    return status;
}

int64_t cli_pause_end(cli_pause *pause)
{
    if (!pause)
        return 0;
    pause->is_over = true;
    pthread_rwlock_unlock(&pause->gate);
    for (keeper *keeper; (keeper = pause->keepers); kt_free(NULL, keeper)) {
        pthread_join(keeper->own_thread, NULL);
        pause->keepers = keeper->next;
    }
    int64_t length_ns = kt_now_ns() - pause->start_ns;
    pthread_sigmask(SIG_SETMASK, &pause->signals, NULL);
    pthread_rwlock_destroy(&pause->gate);
    cli_free_code_map(&pause->map);
    kt_free(NULL, pause);
    return length_ns;
}

#else

kt_status cli_pause_begin(pid_t process, uint64_t finisher, cli_pause **pause)
{
    (void)process, (void)finisher;
    *pause = NULL;
    return kt_fail(KT_ERROR_UNSUPPORTED, "only x86-64 has that");
}

int64_t cli_pause_end(cli_pause *pause)
{
    (void)pause;
    return 0;
}

#endif
