/* What the kernel says of another thread of this process. None of it disturbs the thread. */
#ifndef KT_INJECT_HOST_THREAD_STATE_H
#define KT_INJECT_HOST_THREAD_STATE_H

#include "base/status.h"

typedef struct kt_thread_state {
    const char *name; /* of trace/thread_states.h */
    bool is_running;
    bool bears_a_stop; /* it runs, or its wait would go on afterwards to the same deadline */
    bool is_fragile;   /* it waits in a call that cannot always be finished once a stop has cut it short */

    /* Of a thread that waits, where the kernel says; or else 0. */
    uintptr_t stack_pointer, instruction;
    uintptr_t futex;
} kt_thread_state;

/* For a thread that is aside. The kernel does not say which call a thread has resumed after a stop, so `cut_call` is
 * the number of the last that one interrupted, or 0. */
kt_thread_state kt_thread_state_of(uint32_t thread, long cut_call);

/* Negative once the thread has ended. */
int64_t kt_thread_cpu_ns(uint32_t thread);

#endif
