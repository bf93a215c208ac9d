/* Too few workgroups for the device. */
#include "analysis/findings/rule.h"

/* A grid that fills more than this is as good as rounding allows. */
#define MOSTLY_FULL 0.5

/* A grid needs a workgroup on each multiprocessor, and enough threads there to hide their latencies. */
static double share_filled(kt_inquiry *inquiry, uint32_t place)
{
    kt_draft *draft = inquiry->draft;
    const kt_shape *shape = kt_shape_of(draft->summary, inquiry->device->timeline, &draft->trace->gpu.items[place]);
    double reach = shape->reach;
    double threads = shape->groups * shape->group_size;
    double wanted = KT_ENOUGH_OCCUPANCY *
                    kt_device_limit(draft->timeline, inquiry->device->timeline, KT_KEY_MULTIPROCESSORS) *
                    kt_device_limit(draft->timeline, inquiry->device->timeline, KT_KEY_THREADS_PER_MULTIPROCESSOR);
    return threads / wanted < reach && !kt_is_tiled(inquiry, place) ? threads / wanted : reach;
}

static double time_if_wide(kt_inquiry *inquiry, uint32_t place, const void *context)
{
    (void)context;
    const kt_event *event = &inquiry->draft->trace->gpu.items[place];
    double time_ns = (double)kt_event_duration_ns(event);
    if (!kt_is_compute(event->kind) || time_ns < 2 * KT_SHORTEST_KERNEL_NS)
        return NAN;
    double filled = share_filled(inquiry, place);
    return filled < MOSTLY_FULL ? fmax(time_ns * filled, KT_SHORTEST_KERNEL_NS) : NAN;
}

void kt_find_small_grid(kt_inquiry *inquiry)
{
    kt_draft *draft = inquiry->draft;
    double multiprocessors = kt_device_limit(draft->timeline, inquiry->device->timeline, KT_KEY_MULTIPROCESSORS);
    if (isnan(multiprocessors))
        return;
    kt_suspects narrow = kt_round_up(inquiry, time_if_wide, NULL);
    kt_finding *finding = kt_claim(inquiry, narrow.exposed_ns - kt_round(narrow.ideal_ns));
    if (!finding)
        return;
    const char *name = kt_cite_suspects(inquiry, finding, &narrow);
    kt_cite_real(finding, "filled_share", KT_UNIT_SHARE, share_filled(inquiry, narrow.worst));
    const kt_shape *shape =
        kt_shape_of(draft->summary, inquiry->device->timeline, &draft->trace->gpu.items[narrow.worst]);
    kt_cite_real(finding, "groups", KT_UNIT_COUNT, shape->groups);
    kt_cite_real(finding, "group_size", KT_UNIT_COUNT, shape->group_size);
    kt_cite_real(finding, "multiprocessors", KT_UNIT_COUNT, multiprocessors);
    const char *size =
        isnan(shape->group_size)
            ? ""
            : kt_say(draft->workspace, " of %s", kt_counted(inquiry, kt_round(shape->group_size), "thread", "threads"));
    const char *what =
        kt_say(draft->workspace, "%s runs only %s%s on %.0f multiprocessors", name,
               kt_counted(inquiry, kt_round(shape->groups), "workgroup", "workgroups"), size, multiprocessors);
    kt_sum_up(inquiry, finding, what, "filling the device");
    finding->advice = kt_say(draft->workspace,
                             "Split the work into at least %.0f workgroups of 128 to 256 threads, use a larger batch "
                             "size, or run independent launches on separate queues.",
                             4 * multiprocessors);
}
