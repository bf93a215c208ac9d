/* Where a thread makes the rest of a transfer that a stop has cut short.
 *
 * `record` takes the thread back at the end of the system call, so the code after it runs only if `record` has died
 * meanwhile. It then returns to the program with the true total. Without it the program would take the last part for
 * the whole, and send some bytes twice. */
#ifndef KT_INJECT_HOST_FINISHER_H
#define KT_INJECT_HOST_FINISHER_H

#include <stdint.h>

/* The program's own registers. The stack pointer points at this, which lies just under the red zone, and rbx holds what
 * was moved before the call. */
typedef struct kt_finisher_frame {
    uint64_t rbx, rdi, rsi, rdx, r10, r8, r9, rip;
} kt_finisher_frame;

/* The address of its first instruction, which is the system call. 0 on a processor other than x86-64. */
uintptr_t kt_finisher(void);

#endif
