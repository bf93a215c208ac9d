/* The time for which each device held its clocks down. */
#include "analysis/timeline/passes.h"

typedef struct throttle {
    const kt_event *since;
    int64_t longest_ns;
} throttle;

static void end_throttling(const kt_timeline *timeline, kt_device_timeline *device, throttle *throttle, int64_t end_ns)
{
    if (!throttle->since)
        return;
    int64_t held_ns = kt_ranges_overlap(&device->span, (kt_range){throttle->since->start_ns, end_ns});
    device->summary.throttled_ns += held_ns;
    if (held_ns > throttle->longest_ns) {
        throttle->longest_ns = held_ns;
        device->summary.throttle_reason = kt_detail_text(timeline->tables, throttle->since->detail, KT_KEY_REASON);
    }
    throttle->since = NULL;
}

void kt_measure_throttling(kt_timeline *timeline)
{
    uint32_t name = kt_interner_find(&timeline->tables->strings, KT_COUNTER_THROTTLED, strlen(KT_COUNTER_THROTTLED));
    throttle *throttles = kt_scratch(timeline->workspace, timeline->devices.count, sizeof *throttles);
    KT_EACH(mark, &timeline->trace->marks) {
        kt_device_timeline *device = kt_own_device_of(timeline, mark);
        if (mark->kind != KT_EVENT_COUNTER || mark->name != name || !device)
            continue;
        throttle *throttle = &throttles[device - timeline->devices.items];
        device->summary.throttled_ns = KT_MAX(device->summary.throttled_ns, 0);
        end_throttling(timeline, device, throttle, mark->start_ns);
        throttle->since = mark->real > 0 ? mark : NULL;
    }
    for (size_t i = 0; i < timeline->devices.count; i++)
        end_throttling(timeline, &timeline->devices.items[i], &throttles[i], KT_TIME_LIMIT_NS);
}
