/* The arithmetic of GPU performance, on plain values. Each gives NaN for input that has no answer. */
#ifndef KERNTIME_FORMULAS_H
#define KERNTIME_FORMULAS_H

#include <kerntime/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In units of 10^9 bytes. */
KT_API double kt_gigabytes_per_second(uint64_t bytes, double seconds);

typedef struct kt_occupancy_desc {
    size_t size;
    /* The kernel. */
    uint32_t group_threads;
    uint32_t thread_registers;
    uint32_t group_shared_bytes;
    /* One multiprocessor; a limit of 0 is not applied. */
    uint32_t max_threads;
    uint32_t max_groups;
    uint32_t registers;
    uint32_t shared_bytes;
    uint32_t warp_size;     /* default 32 */
    uint32_t register_unit; /* a warp's registers are rounded up to this; default 256 */
} kt_occupancy_desc;

/* The share of a multiprocessor's threads that the kernel can keep resident, from 0 to 1. */
KT_API double kt_occupancy(const kt_occupancy_desc *desc);

/* This struct never grows. */
typedef struct kt_roofline {
    double attainable;    /* operations in a second, in the unit of the peak */
    double ridge;         /* the intensity at which the two ceilings meet */
    bool is_memory_bound; /* the intensity is below the ridge */
} kt_roofline;

/* Intensity is operations for each byte. The peaks share a scale, such as GB/s and GFLOP/s. */
KT_API kt_roofline kt_roofline_at(double intensity, double peak_bytes, double peak_operations);

#ifdef __cplusplus
}
#endif

#endif
