#include "analysis/gaps.h"

#define SURVEYED 4096

bool kt_next_gap(const kt_draft *draft, const kt_device_draft *device, kt_gap *gap)
{
    const kt_event *gpu = draft->trace->gpu.items;
    if (!device->work.count)
        return false;
    uint32_t latest = device->work.items[gap->position];
    for (size_t position = gap->position + 1; position < device->work.count; position++) {
        uint32_t place = device->work.items[position];
        kt_range range = {gpu[latest].end_ns, gpu[place].start_ns};
        if (kt_length(range) && kt_ranges_contain(&device->span, range)) {
            *gap = (kt_gap){range, latest, place, position};
            return true;
        }
        latest = gpu[place].end_ns >= gpu[latest].end_ns ? place : latest;
    }
    return false;
}

void kt_survey_launches(kt_draft *draft, kt_device_draft *device)
{
    kt_durations times = {.allocator = draft->scratch};
    kt_durations submits = times;
    for (kt_gap gap = {0}; times.count < SURVEYED && kt_next_gap(draft, device, &gap);) {
        uint32_t launch = kt_launch_place(draft, &draft->trace->gpu.items[gap.after]);
        int64_t launched_ns = launch == KT_NONE ? INT64_MIN : kt_call_range(draft, launch).end_ns;
        if (launched_ns <= gap.range.start_ns)
            continue;
        kt_append(&times, kt_length((kt_range){launched_ns, gap.range.end_ns}));
        if (draft->trace->gpu.items[gap.after].kind == KT_EVENT_BATCH)
            kt_append(&submits, kt_length((kt_range){kt_call_range(draft, launch).start_ns, gap.range.end_ns}));
    }
    device->submit_ns = kt_median(&submits);
    kt_array_free(&submits);
    device->latency_ns = kt_round_within(4 * (double)kt_median(&times), KT_BRIEF_NS, KT_MILLISECOND);

    /* Fills that merely prepare a kernel would pass any work off as short. */
    times.count = 0;
    for (size_t i = 0; i < device->work.count; i += 1 + 2 * (device->work.count / SURVEYED)) {
        const kt_event *work = &draft->trace->gpu.items[device->work.items[i]];
        if (work->kind != KT_EVENT_FILL)
            kt_append(&times, kt_event_duration_ns(work));
    }
    device->median_work_ns = kt_median(&times);
    kt_array_free(&times);
}
