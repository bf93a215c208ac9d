#include "base/clock.h"

#include "base/os/system.h"

#include <math.h>
#include <stdatomic.h>

/* A baseline this long gives the TSC's rate to a few parts in a million. */
#define SETTLING_NS (100 * KT_MILLISECOND)
#define RATE_TOLERANCE 1e-4

/* Of the first such baseline in this process, or 0. */
static _Atomic double settled_ns_per_tick;

/* Both clocks at one instant: the tightest of a few tries, in case the thread is interrupted in one. */
static kt_tick_scale read_both(const kt_clock *clock)
{
    kt_tick_scale best = {.ns_per_tick = 1};
    if (!clock->counts_cycles) {
        best.ns = kt_clock_now_ns(clock);
        best.ticks = (uint64_t)best.ns;
        return best;
    }
    uint64_t tightest = UINT64_MAX;
    for (int try = 0; try < 3; try++) {
        uint64_t before = kt_clock_ticks(clock);
        int64_t ns = kt_now_ns();
        uint64_t width = kt_clock_ticks(clock) - before;
        if (width < tightest) {
            tightest = width;
            best.ticks = before + width / 2;
            best.ns = ns;
        }
    }
    return best;
}

kt_clock kt_clock_start(kt_time_source source)
{
    kt_clock clock = {.counts_cycles = !source.now_ns && kt_system_keeps_time_by_tsc(), .source = source};
    kt_tick_scale first = read_both(&clock);
    clock.first_ticks = first.ticks;
    clock.first_ns = first.ns;
    return clock;
}

kt_tick_scale kt_clock_scale(const kt_clock *clock)
{
    /* The raw clock is never slewed, so it is a straight line in the TSC, and the longest baseline is the best. */
    kt_tick_scale scale = read_both(clock);
    if (!clock->counts_cycles)
        return scale;
    if (scale.ticks > clock->first_ticks)
        scale.ns_per_tick = (double)(scale.ns - clock->first_ns) / (double)(scale.ticks - clock->first_ticks);
    /* A suspend breaks the line: the raw clock stops, and the TSC runs on or starts again. */
    double settled = atomic_load(&settled_ns_per_tick);
    if (settled == 0 && scale.ns - clock->first_ns >= SETTLING_NS)
        atomic_store(&settled_ns_per_tick, scale.ns_per_tick);
    else if (settled > 0 && fabs(scale.ns_per_tick - settled) > RATE_TOLERANCE * settled)
        scale.ns_per_tick = settled;
    return scale;
}
