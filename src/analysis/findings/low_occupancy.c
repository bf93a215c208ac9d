/* Registers or shared memory keep too few threads resident, in work that does not mean them to. */
#include "analysis/findings/rule.h"

static double time_if_resident(kt_inquiry *inquiry, uint32_t place, const void *context)
{
    (void)context;
    const kt_event *event = &inquiry->draft->trace->gpu.items[place];
    double time_ns = (double)kt_event_duration_ns(event);
    if (!kt_is_compute(event->kind) || time_ns < 2 * KT_SHORTEST_KERNEL_NS)
        return NAN;
    kt_shape shape = *kt_shape_of(inquiry->draft->summary, inquiry->device->timeline, event);
    /* The limit binds only if more threads are waiting than it lets in. */
    double resident =
        shape.occupancy * kt_device_limit(inquiry->draft->timeline, inquiry->device->timeline, KT_KEY_MULTIPROCESSORS) *
        kt_device_limit(inquiry->draft->timeline, inquiry->device->timeline, KT_KEY_THREADS_PER_MULTIPROCESSOR);
    if (!(shape.occupancy < KT_ENOUGH_OCCUPANCY) || shape.groups * shape.group_size <= resident ||
        kt_is_tiled(inquiry, place))
        return NAN;
    return fmax(time_ns * shape.occupancy / KT_ENOUGH_OCCUPANCY, KT_SHORTEST_KERNEL_NS);
}

void kt_find_low_occupancy(kt_inquiry *inquiry)
{
    kt_draft *draft = inquiry->draft;
    kt_suspects limited = kt_round_up(inquiry, time_if_resident, NULL);
    kt_finding *finding = kt_claim(inquiry, limited.exposed_ns - kt_round(limited.ideal_ns));
    if (!finding)
        return;
    const char *name = kt_cite_suspects(inquiry, finding, &limited);
    const kt_shape *shape =
        kt_shape_of(draft->summary, inquiry->device->timeline, &draft->trace->gpu.items[limited.worst]);
    kt_cite_real(finding, "occupancy", KT_UNIT_SHARE, shape->occupancy);
    kt_cite_real(finding, "registers", KT_UNIT_COUNT, shape->registers);
    kt_cite_real(finding, "shared_bytes", KT_UNIT_BYTES, shape->shared_bytes);
    kt_cite_real(finding, "group_size", KT_UNIT_COUNT, shape->group_size);
    const char *what = kt_say(draft->workspace, "%s can keep only %s of the device's threads resident", name,
                              kt_percent(shape->occupancy).text);
    kt_sum_up(inquiry, finding, what, kt_say(draft->workspace, "reaching %s", kt_percent(KT_ENOUGH_OCCUPANCY).text));
    finding->advice = kt_advice(inquiry, KT_ADVICE_LIMIT_REGISTERS);
}
