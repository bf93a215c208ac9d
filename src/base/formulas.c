#include "base/status.h"

#include <kerntime/formulas.h>
#include <math.h>

double kt_gigabytes_per_second(uint64_t bytes, double seconds)
{
    return seconds > 0 ? (double)bytes / seconds / 1e9 : NAN;
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static uint64_t fit(uint64_t groups, uint64_t available, uint64_t needed)
{
    return available && needed ? KT_MIN(groups, available / needed) : groups;
}

double kt_occupancy(const kt_occupancy_desc *desc)
{
    kt_occupancy_desc of;
    if (kt_read_desc(&of, sizeof of, desc) != KT_OK || !of.group_threads || !of.max_threads)
        return NAN;
    uint64_t warp_size = of.warp_size ? of.warp_size : 32;
    uint64_t threads = round_up(of.group_threads, warp_size);
    uint64_t warp_registers = round_up(of.thread_registers * warp_size, of.register_unit ? of.register_unit : 256);
    uint64_t groups = fit(of.max_threads / threads, of.max_groups, 1);
    groups = fit(groups, of.registers, warp_registers * (threads / warp_size));
    groups = fit(groups, of.shared_bytes, of.group_shared_bytes);
    return (double)(groups * threads) / of.max_threads;
}

kt_roofline kt_roofline_at(double intensity, double peak_bytes, double peak_operations)
{
    if (!(intensity >= 0 && peak_bytes > 0 && peak_operations > 0))
        return (kt_roofline){NAN, NAN, false};
    double ridge = peak_operations / peak_bytes;
    return (kt_roofline){KT_MIN(intensity * peak_bytes, peak_operations), ridge, intensity < ridge};
}
