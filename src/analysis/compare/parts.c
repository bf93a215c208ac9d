/* The parts of busy and idle time, and which of them explains a change. */
#include "analysis/compare/comparison.h"

const char *kt_part_name(size_t part)
{
    static const char *const busy[] = {"compute", "exposed_copy", "exposed_communication"};
    return part < KT_COUNT(busy) ? busy[part] : kt_cause_name((kt_cause)(part - KT_COUNT(busy)));
}

bool kt_is_idle_part(size_t part)
{
    return part >= KT_PART_COUNT - KT_CAUSE_COUNT;
}

double kt_part_moved(const kt_comparison *comparison, size_t part)
{
    return comparison->parts[KT_NEWER][part] - comparison->parts[KT_BASE][part];
}

size_t kt_leading_part(const kt_comparison *comparison)
{
    const kt_change *time = &comparison->metrics[KT_METRIC_TIME];
    size_t leader = KT_PART_COUNT;
    double most = 0;
    for (size_t part = 0; part < KT_PART_COUNT; part++) {
        double along = kt_part_moved(comparison, part) * (time->newer - time->base);
        leader = along > most ? part : leader;
        most = along > most ? along : most;
    }
    return leader;
}
