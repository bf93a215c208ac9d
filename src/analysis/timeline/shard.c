/* Narrows the timeline of a shard to what the shard owns. The passes before this one draw on the borrowed events too;
 * from here on those are unselected, as events outside a range are, and each stretch of time is one shard's. */
#include "analysis/timeline/passes.h"

static void clip(kt_ranges *ranges, kt_range range)
{
    size_t kept = 0;
    KT_EACH(whole, ranges) {
        kt_range part = kt_clip(*whole, range);
        if (kt_length(part) || (!kt_length(*whole) && part.start_ns == part.end_ns))
            ranges->items[kept++] = part;
    }
    ranges->count = kept;
}

/* A gap belongs to the shard in which it ends, since only that one knows that it does. So a device's time is cut where
 * its last work before the shards' cut ended. */
static int64_t cut_of(const kt_timeline *timeline, const kt_device_timeline *device, int64_t cut_ns)
{
    int64_t reached_ns = INT64_MIN;
    KT_EACH(place, &device->work) {
        const kt_event *work = &timeline->trace->gpu.items[*place];
        if (work->start_ns >= cut_ns)
            break;
        reached_ns = KT_MAX(reached_ns, work->end_ns);
    }
    return reached_ns == INT64_MIN ? cut_ns : KT_MIN(reached_ns, cut_ns);
}

static void drop_others_stalls(kt_timeline *timeline, uint32_t device, kt_range own)
{
    size_t kept = 0;
    KT_EACH(stall, &timeline->stalls)
        if (stall->device != device || (stall->range.start_ns >= own.start_ns && stall->range.start_ns < own.end_ns))
            timeline->stalls.items[kept++] = *stall;
    timeline->stalls.count = kept;
}

static void narrow_device(kt_timeline *timeline, kt_device_timeline *device)
{
    const kt_trace *trace = timeline->trace;
    kt_range own = {cut_of(timeline, device, trace->own_from_ns),
                    trace->is_continued ? cut_of(timeline, device, trace->own_to_ns) : KT_TIME_LIMIT_NS};
    kt_ranges *const all[] = {&device->span,    &device->running,  &device->steady,
                              &device->no_work, &device->one_offs, &device->changeovers};
    for (size_t i = 0; i < KT_COUNT(all); i++)
        clip(all[i], own);
    device->summary.whole = kt_break_down(timeline, device, &device->span);
    kt_measure_steady_state(timeline, device);
    device->summary.operations = 0;
    KT_EACH(queue, &device->summary.queues)
        device->summary.operations += queue->operations;
    drop_others_stalls(timeline, device->summary.device, own);
}

void kt_narrow_to_shard(kt_timeline *timeline)
{
    const kt_trace *trace = timeline->trace;
    KT_EACH(device, &timeline->devices)
        narrow_device(timeline, device);
    timeline->frame_parts = kt_count_own_parts(timeline);

    kt_range own = {trace->own_from_ns, trace->own_to_ns};
    clip(&timeline->host_ranges, own);
    clip(&timeline->gpu_ranges, own);
    for (size_t place = 0; place < trace->host.count; place++)
        timeline->is_host_selected[place] &= kt_is_own(&trace->host.items[place]);
    for (size_t place = 0; place < trace->gpu.count; place++)
        if (!kt_is_own(&trace->gpu.items[place]))
            timeline->gpu[place] = (kt_gpu_facts){.is_borrowed_work = timeline->gpu[place].is_work};
}
