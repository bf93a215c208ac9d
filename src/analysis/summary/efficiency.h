/* How much of a device a piece of work uses: rates, occupancy and its place under the roofline. */
#ifndef KT_ANALYSIS_SUMMARY_EFFICIENCY_H
#define KT_ANALYSIS_SUMMARY_EFFICIENCY_H

#include "analysis/summary/summary.h"

#include <math.h>

/* What an event's attributes say of its work, on a device. NaN where they are silent. */
typedef struct kt_shape {
    double groups, group_size, registers, shared_bytes;
    double occupancy; /* what registers and shared memory allow */
    double reach;     /* the share of the multiprocessors that get a workgroup */
    double bytes, operations;
    double traffic; /* the bytes that cross the device's memory bus */
    double pool_hits, pool_misses;
} kt_shape;

/* Valid until the next call. The device may be null. */
const kt_shape *kt_shape_of(const kt_summary *summary, const kt_device_timeline *device, const kt_event *event);

/* NaN if the device does not state it. */
double kt_device_limit(const kt_timeline *timeline, const kt_device_timeline *device, kt_key key);

/* All zeros is an empty one. */
typedef struct kt_workload {
    kt_weighted bytes, operations, traffic, groups, group_size, occupancy, reach, activity, tensor_activity, pool;
    int64_t sampled_count;
    double peak_bytes_per_second, peak_operations_per_second; /* of its device; not positive if unknown */
} kt_workload;

void kt_workload_add(const kt_summary *summary, kt_workload *workload, const kt_event *event);
void kt_merge_workload(kt_workload *whole, const kt_workload *part);
kt_efficiency kt_efficiency_of(const kt_workload *workload);

typedef enum kt_sampled {
    KT_SAMPLED_ACTIVITY,
    KT_SAMPLED_TENSOR_ACTIVITY,
    KT_SAMPLED_DRAM_RATE,
    KT_SAMPLED_COUNT
} kt_sampled;

/* samples.c: the mean of the samples that lie wholly inside a range; NaN with too few. */
double kt_sampled_mean(const kt_summary *summary, uint32_t device, kt_sampled counter, kt_range range);

#endif
