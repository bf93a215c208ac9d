#include "analysis/gaps.h"

#define SURVEYED 4096

void kt_survey_launches(kt_draft *draft, kt_device_draft *device)
{
    kt_durations times = {.allocator = draft->scratch};
    kt_durations submits = times;
    for (kt_gap gap = {0}; times.count < SURVEYED && kt_next_gap(draft->timeline, device->timeline, &gap);) {
        uint32_t launch = kt_launch_place(draft->model, &draft->trace->gpu.items[gap.after]);
        int64_t launched_ns = launch == KT_NONE ? INT64_MIN : kt_call_range(draft->model, launch).end_ns;
        if (launched_ns <= gap.range.start_ns)
            continue;
        kt_append(&times, kt_length((kt_range){launched_ns, gap.range.end_ns}));
        if (draft->trace->gpu.items[gap.after].kind == KT_EVENT_BATCH)
            kt_append(&submits, kt_length((kt_range){kt_call_range(draft->model, launch).start_ns, gap.range.end_ns}));
    }
    device->submit_ns = kt_median(&submits);
    kt_array_free(&submits);
    device->latency_ns = kt_round_within(4 * (double)kt_median(&times), KT_BRIEF_NS, KT_MILLISECOND);

    /* Fills that merely prepare a kernel would pass any work off as short. */
    times.count = 0;
    for (size_t i = 0; i < device->timeline->work.count; i += 1 + 2 * (device->timeline->work.count / SURVEYED)) {
        const kt_event *work = &draft->trace->gpu.items[device->timeline->work.items[i]];
        if (work->kind != KT_EVENT_FILL)
            kt_append(&times, kt_event_duration_ns(work));
    }
    device->median_work_ns = kt_median(&times);
    kt_array_free(&times);
}
