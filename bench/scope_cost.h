/* Times a GPU scope, the bare driver calls that it makes, and a host scope, by turns in one process. */
#ifndef KT_BENCH_SCOPE_COST_H
#define KT_BENCH_SCOPE_COST_H

#include <kerntime/kerntime.h>

#include <stdlib.h>

enum {
    BURST = 1000,
    BURST_COUNT = 201
};

/* Each of the first two runs BURST times; `settle` waits for the driver, and is not timed. */
typedef struct scope_cost {
    kt_profiler *profiler;
    void (*scopes)(void);
    void (*bare_calls)(void);
    void (*settle)(void);
} scope_cost;

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* Prints the median nanoseconds of the three. Returns main's status, which is a failure unless every scope was timed.
 */
static int print_scope_cost(const scope_cost *cost)
{
    static int64_t times[3][BURST_COUNT];
    for (int burst = 0; burst < 3 * BURST_COUNT; burst++) {
        int side = burst % 3;
        int64_t start_ns = kt_now_ns();
        if (side < 2)
            (side ? cost->bare_calls : cost->scopes)();
        for (int i = 0; side == 2 && i < BURST; i++)
            kt_end(kt_begin_static(cost->profiler, "host"));
        times[side][burst / 3] = kt_now_ns() - start_ns;
        cost->settle();
        kt_end_frame(cost->profiler);
        kt_flush(cost->profiler);
    }
    for (int side = 0; side < 3; side++) {
        qsort(times[side], BURST_COUNT, sizeof(int64_t), compare_times);
        int64_t median_ns = times[side][BURST_COUNT / 2];
        printf("%.1f ", (double)median_ns / BURST);
    }
    return kt_get_tally(cost->profiler, KT_TALLY_VALID) != (uint64_t)2 * BURST * BURST_COUNT;
}

#endif
