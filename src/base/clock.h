/* The host clock. Hot paths read raw ticks, and whoever collects them turns them into kt_now_ns() time later. */
#ifndef KT_BASE_CLOCK_H
#define KT_BASE_CLOCK_H

#include "base/status.h"

/* Replaces the host clock, for tests that script time. */
typedef struct kt_time_source {
    int64_t (*now_ns)(void *user);
    void *user;
} kt_time_source;

/* Never changes after kt_clock_start, so any thread may use it. */
typedef struct kt_clock {
    bool counts_cycles; /* ticks are the invariant TSC's; otherwise they are nanoseconds already */
    kt_time_source source;
    uint64_t first_ticks;
    int64_t first_ns;
} kt_clock;

/* A line through two readings of both clocks, good for ticks read before it was drawn. */
typedef struct kt_tick_scale {
    uint64_t ticks;
    int64_t ns;
    double ns_per_tick;
} kt_tick_scale;

kt_clock kt_clock_start(kt_time_source source);

/* Call it soon after the start too, so that the rate is known if the machine is suspended later. */
kt_tick_scale kt_clock_scale(const kt_clock *clock);

static inline int64_t kt_clock_now_ns(const kt_clock *clock)
{
    return clock->source.now_ns ? clock->source.now_ns(clock->source.user) : kt_now_ns();
}

/* Only for a clock that counts cycles. */
KT_INLINE uint64_t kt_cycles(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    __builtin_unreachable();
#endif
}

KT_INLINE uint64_t kt_clock_ticks(const kt_clock *clock)
{
    return KT_LIKELY(clock->counts_cycles) ? kt_cycles() : (uint64_t)kt_clock_now_ns(clock);
}

static inline int64_t kt_ticks_to_ns(const kt_tick_scale *scale, uint64_t ticks)
{
    return scale->ns + (int64_t)((double)(int64_t)(ticks - scale->ticks) * scale->ns_per_tick);
}

#endif
