#include "core/gpu_clock.h"

#include <math.h>
#include <stdlib.h>

/* Crystals agree within about 100 parts in a million. A clock that is further out than this has jumped. */
#define DRIFT 1e-4
#define JUMP 2e-3

static double slope_of(const kt_gpu_clock *clock)
{
    return clock->is_set ? clock->ns_per_tick : clock->period_ns;
}

static int64_t round_within_range(double value)
{
    return llround(KT_MAX(KT_MIN(value, 0x1p60), -0x1p60));
}

/* The ticks from `from` to a timestamp with `bits` valid bits, taking as many wraps as bring it nearest near_ns. */
static int64_t ticks_since(const kt_gpu_clock *clock, kt_calibration from, uint64_t ticks, unsigned bits,
                           int64_t near_ns)
{
    int64_t expected = round_within_range((double)(near_ns - from.host_ns) / slope_of(clock));
    unsigned unused = 64 - KT_MIN(bits, clock->bits);
    int64_t surplus = (int64_t)((ticks - from.ticks - (uint64_t)expected) << unused) >> unused;
    return (int64_t)((uint64_t)expected + (uint64_t)surplus);
}

int64_t kt_gpu_clock_to_host(const kt_gpu_clock *clock, uint64_t ticks, unsigned bits, int64_t near_ns)
{
    int64_t elapsed = ticks_since(clock, clock->anchor, ticks, bits, near_ns);
    return clock->anchor.host_ns + round_within_range((double)elapsed * slope_of(clock));
}

static void restart(kt_gpu_clock *clock, kt_calibration sample)
{
    clock->ns_per_tick = slope_of(clock);
    clock->anchor = clock->origin = sample;
    clock->error_ns = sample.error_ns;
    clock->is_set = true;
}

void kt_gpu_clock_calibrate(kt_gpu_clock *clock, kt_calibration sample)
{
    if (!clock->is_set || clock->is_estimated) {
        clock->is_estimated = false;
        restart(clock, sample);
        return;
    }
    /* A line that the sample agrees with stays, so that noise in the samples does not jolt the timeline. */
    int64_t miss_ns = llabs(kt_gpu_clock_to_host(clock, sample.ticks, 64, sample.host_ns) - sample.host_ns);
    if (miss_ns <= sample.error_ns && 2 * sample.error_ns >= clock->anchor.error_ns) {
        clock->error_ns = miss_ns + sample.error_ns;
        return;
    }
    double span_ns = (double)(sample.host_ns - clock->origin.host_ns);
    double doubt_ns = (double)(sample.error_ns + clock->origin.error_ns);
    double ticks = (double)ticks_since(clock, clock->origin, sample.ticks, 64, sample.host_ns);
    double drift_ns = fabs(span_ns - ticks * clock->period_ns);
    double recent_ns = (double)(sample.host_ns - clock->anchor.host_ns);
    if ((double)miss_ns > JUMP * recent_ns + (double)(sample.error_ns + clock->anchor.error_ns)) {
        restart(clock, sample);
        return;
    }
    if (ticks > 0 && drift_ns > doubt_ns && doubt_ns < DRIFT * span_ns && drift_ns < JUMP * span_ns)
        clock->ns_per_tick = span_ns / ticks;
    clock->anchor = sample;
    clock->error_ns = miss_ns + sample.error_ns;
}

void kt_gpu_clock_bound(kt_gpu_clock *clock, uint64_t ticks, unsigned bits, int64_t earliest_ns, int64_t latest_ns)
{
    if (!clock->is_set) {
        restart(clock, (kt_calibration){ticks, earliest_ns, 0});
        clock->is_estimated = true;
        clock->late_ns = latest_ns - earliest_ns;
        clock->bounded_ns = latest_ns;
    }
    /* The line moves only as far as it must for the timestamp to lie between the two. */
    int64_t ns = kt_gpu_clock_to_host(clock, ticks, bits, earliest_ns);
    int64_t shift_ns = ns < earliest_ns ? earliest_ns - ns : ns > latest_ns ? latest_ns - ns : 0;
    clock->anchor.host_ns += shift_ns;
    ns += shift_ns;

    int64_t drift_ns = (int64_t)ceil(DRIFT * (double)(latest_ns - clock->bounded_ns));
    clock->early_ns += drift_ns + shift_ns;
    clock->late_ns += drift_ns - shift_ns;
    if (clock->early_ns < 0 || clock->late_ns < 0) /* the clock jumped, so what was known no longer holds */
        clock->early_ns = clock->late_ns = INT64_MAX;
    clock->early_ns = KT_MIN(clock->early_ns, ns - earliest_ns);
    clock->late_ns = KT_MIN(clock->late_ns, latest_ns - ns);
    clock->bounded_ns = latest_ns;
    clock->error_ns = KT_MAX(clock->early_ns, clock->late_ns);
}
