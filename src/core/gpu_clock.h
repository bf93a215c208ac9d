/* Turns a device's ticks into host time: unwraps them, follows their drift, and knows its own error. */
#ifndef KT_CORE_GPU_CLOCK_H
#define KT_CORE_GPU_CLOCK_H

#include "base/status.h"

/* The device's clock read `ticks` within error_ns of host_ns. */
typedef struct kt_calibration {
    uint64_t ticks;
    int64_t host_ns, error_ns;
} kt_calibration;

/* Set the first fields and leave the rest zero. */
typedef struct kt_gpu_clock {
    double period_ns; /* as the driver states it */
    unsigned bits;    /* valid in a calibration's ticks */

    bool is_set;
    bool is_estimated;     /* from the times of submits alone */
    kt_calibration anchor; /* the line passes through this */
    kt_calibration origin; /* and its slope is measured from this */
    double ns_per_tick;
    int64_t error_ns;
    int64_t early_ns, late_ns, bounded_ns; /* how far an estimate could be off either way, and as of when */
} kt_gpu_clock;

void kt_gpu_clock_calibrate(kt_gpu_clock *clock, kt_calibration sample);

/* With no calibration: takes in that a timestamp was written between two host times. */
void kt_gpu_clock_bound(kt_gpu_clock *clock, uint64_t ticks, unsigned bits, int64_t earliest_ns, int64_t latest_ns);

/* The host time of a timestamp with `bits` valid bits; of the times that it could mean, the one nearest near_ns. */
int64_t kt_gpu_clock_to_host(const kt_gpu_clock *clock, uint64_t ticks, unsigned bits, int64_t near_ns);

#endif
