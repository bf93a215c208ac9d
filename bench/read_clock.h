/* The cheapest reading of the host's clock, which is what a scope's floor is made of. */
#ifndef KT_BENCH_READ_CLOCK_H
#define KT_BENCH_READ_CLOCK_H

#include <kerntime/kerntime.h>

static inline uint64_t read_clock(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)kt_now_ns();
#endif
}

#endif
