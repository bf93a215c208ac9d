/* Keeping the work that is still running when a thread or the program ends. */
#ifndef KT_INJECT_ENDING_H
#define KT_INJECT_ENDING_H

#include "base/clock.h"

/* The longest that a recorder waits for such work, and how often it looks. */
#define KT_LAST_WAIT_NS (2 * KT_SECOND)
#define KT_LAST_WAIT_STEP_NS (200 * KT_MICROSECOND)

/* glibc's support for C++'s thread_local. NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __cxa_thread_atexit_impl(void (*run)(void *), void *user, void *in_library);

/* Runs when the calling thread ends or calls exit: before the destructors of thread keys and before any exit handler,
 * so while every driver is still whole. */
static inline void kt_at_thread_end(void (*run)(void *))
{
    static char here;
    __cxa_thread_atexit_impl(run, NULL, &here);
}

#endif
