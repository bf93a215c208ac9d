#include "inject/host/thread_state.h"

#include "base/os/file.h"
#include "base/os/format.h"
#include "base/os/thread.h"
#include "trace/thread_states.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

#define IO_URING_ENTER 426 /* on every processor; glibc 2.28 has no name for it */

/* After a stop, a call with a timeout of the socket's or of epoll's would start its time again. */
static const struct wait {
    long call;
    const char *name;
    bool bears_a_stop;
} waits[] = {
    {SYS_futex, KT_STATE_LOCK, true},           {SYS_flock, KT_STATE_LOCK, true},
    {SYS_nanosleep, KT_STATE_SLEEPING, true},   {SYS_clock_nanosleep, KT_STATE_SLEEPING, true},
    {SYS_wait4, KT_STATE_CHILD, true},          {SYS_waitid, KT_STATE_CHILD, true},
    {SYS_ppoll, KT_STATE_POLLING, true},        {SYS_pselect6, KT_STATE_POLLING, true},
    {SYS_epoll_pwait, KT_STATE_POLLING, false}, {SYS_restart_syscall, KT_STATE_WAITING, true},
    {SYS_read, KT_STATE_READING, false},        {SYS_readv, KT_STATE_READING, false},
    {SYS_pread64, KT_STATE_READING, true},      {SYS_preadv, KT_STATE_READING, true},
    {SYS_recvfrom, KT_STATE_READING, false},    {SYS_recvmsg, KT_STATE_READING, false},
    {SYS_write, KT_STATE_WRITING, false},       {SYS_writev, KT_STATE_WRITING, false},
    {SYS_pwrite64, KT_STATE_WRITING, true},     {SYS_pwritev, KT_STATE_WRITING, true},
    {SYS_sendto, KT_STATE_WRITING, false},      {SYS_sendmsg, KT_STATE_WRITING, false},
    {SYS_fsync, KT_STATE_WRITING, true},        {SYS_fdatasync, KT_STATE_WRITING, true},
#ifdef SYS_poll
    {SYS_vfork, KT_STATE_CHILD, false},         {SYS_poll, KT_STATE_POLLING, true},
    {SYS_select, KT_STATE_POLLING, true},       {SYS_epoll_wait, KT_STATE_POLLING, false},
#endif
};

static bool is_fragile(long call)
{
    return call == SYS_splice || call == SYS_vmsplice || call == SYS_sendmmsg || call == SYS_recvmmsg ||
           call == SYS_io_getevents || call == SYS_io_pgetevents || call == IO_URING_ENTER;
}

static struct wait wait_in(long call)
{
    for (size_t i = 0; i < KT_COUNT(waits); i++)
        if (waits[i].call == call)
            return waits[i];
    return (struct wait){call, KT_STATE_WAITING, false};
}

/* A wait for no descriptors is a sleep, as that of Python 3.10 is. */
static bool watches_nothing(long call, const uintptr_t *arguments)
{
#ifdef SYS_poll
    call = call == SYS_select ? SYS_pselect6 : call == SYS_poll ? SYS_ppoll : call;
#endif
    return (call == SYS_pselect6 && !arguments[0]) || (call == SYS_ppoll && !arguments[1]);
}

/* The file has "running", or a call's number, its arguments, the stack pointer and the instruction pointer. A thread
 * that waits outside any call, as for a page, has the number -1 and no arguments. */
kt_thread_state kt_thread_state_of(uint32_t thread, long cut_call)
{
    char text[256];
    char path[64];
    kt_format(path, sizeof path, "/proc/self/task/%u/syscall", thread);
    bool is_known = kt_read_start(path, text, sizeof text); /* which some sandboxes lack */
    if (is_known ? text[0] == 'r' : kt_thread_is_runnable(thread))
        return (kt_thread_state){KT_STATE_RUNNING, .is_running = true, .bears_a_stop = true};
    if (!is_known)
        return (kt_thread_state){.name = KT_STATE_WAITING};
    char *rest;
    long call = strtol(text, &rest, 10);
    struct wait wait = wait_in(call == SYS_restart_syscall && cut_call ? cut_call : call);
    uintptr_t words[8] = {0};
    size_t count = call < 0 ? 2 : KT_COUNT(words);
    for (size_t i = 0; i < count; i++)
        words[i] = strtoull(rest, &rest, 16);
    return (kt_thread_state){
        .name = watches_nothing(wait.call, words) ? KT_STATE_SLEEPING : wait.name,
        .bears_a_stop = wait.bears_a_stop,
        .is_fragile = is_fragile(call),
        .stack_pointer = words[count - 2],
        .instruction = words[count - 1],
        .futex = wait.call == SYS_futex ? words[0] : 0,
    };
}

/* The clock is the one that pthread_getcpuclockid would give, which must not be asked of a thread that has ended. */
int64_t kt_thread_cpu_ns(uint32_t thread)
{
    enum {
        OF_A_THREAD = 4,
        OF_THE_SCHEDULER = 2
    };
    struct timespec time;
    clockid_t clock = (clockid_t)(~thread << 3 | OF_A_THREAD | OF_THE_SCHEDULER);
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * KT_SECOND + time.tv_nsec : -1;
}
