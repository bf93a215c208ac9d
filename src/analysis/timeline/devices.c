/* Each device's work: how it nests, how much of the span it fills, and how deep its queues run. */
#include "analysis/timeline/passes.h"

#include <math.h>

/* Work on a queue is taken to nest no deeper. */
#define NESTING_LIMIT 64

/* Work nests only in work of a lower level. */
static unsigned level_of(const kt_timeline *timeline, const kt_event *event)
{
    if (event->kind != KT_EVENT_GPU_SCOPE)
        return event->kind == KT_EVENT_BATCH ? 0 : event->kind == KT_EVENT_PASS ? 1 : 2;
    const char *path = kt_detail_text(timeline->tables, event->detail, KT_KEY_PARENT);
    unsigned level = path && *path;
    for (; path && *path && level < NESTING_LIMIT; path++)
        level += *path == KT_PATH_SEPARATOR;
    return level;
}

static void describe(const kt_timeline *timeline, uint32_t index, kt_device_timeline *device)
{
    const kt_device *known = &timeline->trace->devices.items[index];
    const kt_tables *tables = timeline->tables;
    double bytes = timeline->options.peak_bytes_per_second;
    double operations = timeline->options.peak_operations_per_second;
    bytes = bytes > 0 ? bytes : kt_detail_real(tables, known->detail, KT_KEY_PEAK_BYTES_PER_SECOND);
    operations = operations > 0 ? operations : kt_detail_real(tables, known->detail, KT_KEY_PEAK_OPERATIONS_PER_SECOND);
    device->summary = (kt_device_summary){
        .device = index,
        .name = known->name,
        .api = known->api,
        .driver = kt_detail_text(tables, known->detail, KT_KEY_DRIVER),
        .recorder = kt_detail_text(tables, known->detail, KT_KEY_RECORDER),
        .rank = timeline->trace->processes.items[known->process].rank,
        .is_software = kt_detail_integer(tables, known->detail, KT_KEY_SOFTWARE) == 1,
        .peak_bytes_per_second = bytes > 0 ? bytes : NAN,
        .peak_operations_per_second = operations > 0 ? operations : NAN,
        .peaks = kt_peaks_of_device(timeline->trace, index, &timeline->options),
        .throttled_ns = KT_ABSENT,
    };
    device->detail = known->detail;
    device->work.allocator = device->no_work.allocator = device->one_offs.allocator = &timeline->workspace->allocator;
}

static uint32_t timed_device(const kt_trace *trace, const kt_event *event)
{
    return kt_is_timed(event) ? kt_event_track(trace, event)->device : KT_NONE;
}

typedef struct census {
    bool has_operations;
    int64_t operations, scopes; /* that are selected */
    size_t events;              /* likewise; a group of operations is one */
    uint32_t twin;              /* see find_twins */
} census;

static census *take_census(kt_timeline *timeline)
{
    const kt_trace *trace = timeline->trace;
    census *counts = kt_scratch(timeline->workspace, trace->devices.count, sizeof *counts);
    for (size_t i = 0; i < trace->gpu.count; i++) {
        const kt_event *event = &trace->gpu.items[i];
        uint32_t index = timed_device(trace, event);
        if (index == KT_NONE)
            continue;
        census *count = &counts[index];
        count->events += timeline->gpu[i].is_selected;
        count->has_operations |= kt_is_operation(event->kind);
        *(kt_is_operation(event->kind) ? &count->operations : &count->scopes) +=
            timeline->gpu[i].is_selected ? kt_member_count(trace, event) : 0;
    }
    return counts;
}

static uint64_t likeness_of(const kt_device *device)
{
    return kt_hash_mix(kt_hash_mix(0, device->process), (uintptr_t)device->name);
}

/* WebGPU runs on another API, whose recorder sees the same work on what it takes for another device: its twin. */
static void find_twins(kt_timeline *timeline, census *counts)
{
    const kt_device *devices = timeline->trace->devices.items;
    kt_map recorded = {.allocator = &timeline->workspace->allocator};
    for (size_t i = timeline->trace->devices.count; i--;)
        if (counts[i].has_operations)
            kt_certain(kt_map_put(&recorded, likeness_of(&devices[i]), i + 1));
    for (size_t i = 0; i < timeline->trace->devices.count; i++) {
        uint64_t found =
            counts[i].scopes && !counts[i].has_operations ? kt_map_get(&recorded, likeness_of(&devices[i])) : 0;
        counts[i].twin = found && devices[found - 1].api != devices[i].api ? (uint32_t)(found - 1) : KT_NONE;
    }
}

static void find_devices(kt_timeline *timeline)
{
    const kt_trace *trace = timeline->trace;
    census *counts = take_census(timeline);
    find_twins(timeline, counts);
    timeline->devices.items = kt_scratch(timeline->workspace, trace->devices.count, sizeof(kt_device_timeline));
    timeline->device_of =
        (kt_device_timeline **)kt_scratch(timeline->workspace, trace->devices.count, sizeof(kt_device_timeline *));
    for (uint32_t index = 0; index < trace->devices.count; index++) {
        int64_t count = counts[index].has_operations ? counts[index].operations : counts[index].scopes;
        if (!count || counts[index].twin != KT_NONE)
            continue;
        kt_device_timeline *device = timeline->device_of[index] = &timeline->devices.items[timeline->devices.count++];
        describe(timeline, index, device);
        device->summary.operations = count;
        device->summary.uses_scopes = !counts[index].has_operations;
        kt_certain(kt_array_reserve(&device->work, counts[index].events));
    }
    for (uint32_t index = 0; index < trace->devices.count; index++)
        if (counts[index].twin != KT_NONE)
            timeline->device_of[index] = timeline->device_of[counts[index].twin];
}

/* Work that shares both timestamps with the work around it may have been recorded first. */
static void put_outermost_first(const kt_timeline *timeline, kt_places *work)
{
    const kt_event *gpu = timeline->trace->gpu.items;
    size_t floor = work->count > NESTING_LIMIT ? work->count - NESTING_LIMIT : 0;
    for (uint32_t *last = kt_array_last(work); last > work->items + floor; last--) {
        uint32_t place = *last;
        const kt_event *earlier = &gpu[last[-1]];
        if (earlier->start_ns != gpu[place].start_ns || earlier->end_ns != gpu[place].end_ns ||
            level_of(timeline, earlier) < level_of(timeline, &gpu[place]))
            return;
        *last = last[-1];
        last[-1] = place;
    }
}

/* Returns whether any of it can hold other work. */
static bool gather_work(kt_timeline *timeline)
{
    bool can_nest = false;
    for (uint32_t place = 0; place < timeline->trace->gpu.count; place++) {
        const kt_event *event = &timeline->trace->gpu.items[place];
        kt_device_timeline *device = kt_is_timed(event) ? kt_own_device_of(timeline, event) : NULL;
        if (!device || kt_is_operation(event->kind) == device->summary.uses_scopes)
            continue;
        timeline->gpu[place].is_work = timeline->gpu[place].is_selected;
        if (!timeline->gpu[place].is_work && !kt_ranges_touch(&timeline->gpu_ranges, kt_range_of(event)))
            continue;
        kt_append(&device->work, place);
        put_outermost_first(timeline, &device->work);
        can_nest |= event->kind == KT_EVENT_BATCH || event->kind == KT_EVENT_PASS || event->kind == KT_EVENT_GPU_SCOPE;
        timeline->has_links |= event->link != 0;
    }
    return can_nest;
}

typedef struct open_work {
    uint32_t place;
    unsigned level;
    kt_cover inside;
} open_work;

typedef struct queue {
    KT_ARRAY(open_work) open;
    kt_cover busy;
    int64_t operations, busy_ns;
} queue;

static void nest(kt_timeline *timeline, queue *queue, uint32_t place)
{
    const kt_event *gpu = timeline->trace->gpu.items;
    open_work work = {place, level_of(timeline, &gpu[place]), kt_cover_within(NULL)};
    for (; queue->open.count; queue->open.count--) {
        open_work *outer = kt_array_last(&queue->open);
        if (outer->level < work.level && gpu[outer->place].end_ns > gpu[place].start_ns) {
            kt_range inside = kt_clip(kt_range_of(&gpu[place]), kt_range_of(&gpu[outer->place]));
            timeline->nested_ns[outer->place] += kt_cover_add(&outer->inside, inside);
            break;
        }
    }
    kt_append(&queue->open, work);
}

static void measure_queues(kt_timeline *timeline, kt_device_timeline *device, queue *queues)
{
    kt_places used = {.allocator = &timeline->workspace->allocator};
    KT_EACH(place, &device->work) {
        const kt_event *event = &timeline->trace->gpu.items[*place];
        queue *queue = &queues[event->track];
        if (!queue->open.allocator) {
            queue->open.allocator = &timeline->workspace->allocator;
            queue->busy = kt_cover_within(&device->span);
            kt_append(&used, event->track);
        }
        int64_t added_ns = kt_cover_add(&queue->busy, kt_range_of(event));
        if (kt_is_own(event)) {
            queue->operations += timeline->gpu[*place].is_work ? kt_member_count(timeline->trace, event) : 0;
            queue->busy_ns += added_ns;
        }
        if (timeline->nested_ns)
            nest(timeline, queue, *place);
    }
    kt_queue_summary *summary = device->summary.queues.items =
        kt_keep(timeline->workspace, used.count, sizeof *summary);
    device->summary.queues.count = used.count;
    KT_EACH(track, &used)
        *summary++ = (kt_queue_summary){*track, queues[*track].operations, queues[*track].busy_ns};
}

kt_ranges kt_trim_to_work(kt_timeline *timeline, const kt_device_timeline *device, const kt_ranges *ranges)
{
    kt_ranges trimmed = {.allocator = &timeline->workspace->allocator};
    size_t last = SIZE_MAX;
    int64_t reached_ns = -KT_TIME_LIMIT_NS;
    KT_EACH(place, &device->work) {
        const kt_event *event = &timeline->trace->gpu.items[*place];
        kt_range fresh = {KT_MAX(event->start_ns, reached_ns), event->end_ns};
        if (event->end_ns < reached_ns || (event->end_ns == reached_ns && event->start_ns < reached_ns))
            continue;
        reached_ns = event->end_ns;
        size_t i = kt_ranges_seek(ranges, fresh.start_ns);
        for (; i < ranges->count && ranges->items[i].start_ns <= fresh.end_ns; i++) {
            kt_range part = kt_clip(fresh, ranges->items[i]);
            if (!kt_length(part) && kt_length(fresh))
                continue;
            if (i != last)
                kt_append(&trimmed, part);
            kt_array_last(&trimmed)->end_ns = part.end_ns;
            last = i;
        }
    }
    return trimmed;
}

/* Each class of work is exposed where no class before it runs, so each cover takes in the ones before it. */
kt_breakdown kt_break_down(const kt_timeline *timeline, const kt_device_timeline *device, const kt_ranges *ranges)
{
    enum {
        COMPUTE,
        COMMUNICATION,
        COPY,
        BATCH,
        CLASS_COUNT
    };
    kt_layers layers = {.within = ranges};
    KT_EACH(place, &device->work) {
        const kt_event *event = &timeline->trace->gpu.items[*place];
        unsigned class = kt_is_compute(event->kind)              ? COMPUTE
                         : event->kind == KT_EVENT_COMMUNICATION ? COMMUNICATION
                         : event->kind == KT_EVENT_BATCH         ? BATCH
                                                                 : COPY;
        kt_lay(&layers, class, kt_range_of(event));
    }
    kt_cover covers[CLASS_COUNT];
    for (unsigned i = 0; i < CLASS_COUNT; i++)
        covers[i] = kt_cover_up_to(&layers, i);
    kt_breakdown parts = {
        .range = {timeline->range.start_ns, timeline->range.start_ns},
        .span_ns = kt_ranges_length(ranges),
        .busy_ns = covers[BATCH].total_ns,
        .compute_ns = covers[COMPUTE].total_ns + (covers[BATCH].total_ns - covers[COPY].total_ns),
        .exposed_communication_ns = covers[COMMUNICATION].total_ns - covers[COMPUTE].total_ns,
        .exposed_copy_ns = covers[COPY].total_ns - covers[COMMUNICATION].total_ns,
    };
    parts.idle_ns = parts.span_ns - parts.busy_ns;
    if (ranges->count)
        parts.range = (kt_range){ranges->items[0].start_ns, kt_array_last(ranges)->end_ns};
    return parts;
}

static int ascending(const void *a, const void *b)
{
    return KT_DESCENDING(*(const uint32_t *)b, *(const uint32_t *)a);
}

static void count_device(kt_timeline *timeline, const kt_device_timeline *device, const kt_event *launch)
{
    kt_lane_devices *lane = &timeline->lane_devices[timeline->model->lane_of[launch->track]];
    lane->count += !lane->count || lane->last != device->summary.device;
    lane->last = device->summary.device;
}

static void measure_launches(kt_timeline *timeline, kt_device_timeline *device, bool *is_seen)
{
    const kt_trace *trace = timeline->trace;
    kt_places firsts = {.allocator =
                            &timeline->workspace->allocator}; /* the first work of each launch, in the GPU's order */
    kt_places calls = {.allocator = &timeline->workspace->allocator};
    kt_durations delays = {.allocator = &timeline->workspace->allocator};
    kt_certain(kt_array_reserve(&firsts, device->work.count) && kt_array_reserve(&calls, device->work.count) &&
               kt_array_reserve(&delays, device->work.count));
    bool is_in_order = true;
    KT_EACH(place, &device->work) {
        const kt_event *event = &trace->gpu.items[*place];
        if (!event->link || is_seen[event->link - 1] || !timeline->gpu[*place].is_work)
            continue;
        is_seen[event->link - 1] = true;
        kt_prefetch_launches(timeline->model, event);
        count_device(timeline, device, kt_launch_of(trace, event));
        is_in_order &= !calls.count || *kt_array_last(&calls) < event->link;
        kt_append(&firsts, *place);
        kt_append(&calls, event->link - 1);
        if (kt_is_own(event))
            kt_append(&delays, kt_length((kt_range){kt_launch_of(trace, event)->start_ns, event->start_ns}));
    }
    device->launch_delay = kt_sketch_of(timeline->workspace, delays.items, delays.count, kt_is_shard(trace));
    device->summary.launch_delay = device->launch_delay.distribution;
    kt_array_free(&delays);

    if (!is_in_order)
        KT_SORT(&calls, ascending);
    int64_t deepest = calls.count ? 0 : KT_ABSENT;
    for (size_t made = 0, begun = 0; made < calls.count; made++) {
        const kt_event *call = kt_visit(timeline->model, &calls, &calls.items[made]);
        while (begun < made && trace->gpu.items[firsts.items[begun]].start_ns <= call->start_ns)
            begun++;
        if (kt_is_own(call))
            kt_weigh(&device->queue_depth, (double)(made - begun), 1);
        deepest = KT_MAX(deepest, (int64_t)(made - begun));
    }
    device->summary.mean_queue_depth = kt_mean(device->queue_depth);
    device->summary.max_queue_depth = deepest;
    kt_array_free(&firsts);
    kt_array_free(&calls);
}

void kt_analyse_devices(kt_timeline *timeline)
{
    const kt_trace *trace = timeline->trace;
    timeline->lane_devices = kt_scratch(timeline->workspace, trace->tracks.count, sizeof *timeline->lane_devices);
    find_devices(timeline);
    if (gather_work(timeline))
        timeline->nested_ns = kt_scratch(timeline->workspace, trace->gpu.count, sizeof *timeline->nested_ns);

    /* A shard may have launches whose work is all in later ones. */
    timeline->has_links |= trace->is_continued && kt_host_has(timeline->model, KT_EVENT_LAUNCH_CALL);
    bool has_waits = kt_host_has(timeline->model, KT_EVENT_SYNC_CALL);
    queue *queues = kt_scratch(timeline->workspace, trace->tracks.count, sizeof *queues);
    bool *is_seen = kt_scratch(timeline->workspace, trace->host.count, sizeof *is_seen);
    KT_EACH(device, &timeline->devices) {
        int64_t visible = kt_detail_integer(timeline->tables, device->detail, KT_KEY_VISIBLE_CALLS);
        device->sees_waits = has_waits || (visible != KT_ABSENT && (visible & KT_CALL_BIT(KT_EVENT_SYNC_CALL)));
        device->span = kt_trim_to_work(timeline, device, &timeline->gpu_ranges);
        device->summary.whole = kt_break_down(timeline, device, &device->span);
        measure_queues(timeline, device, queues);
        measure_launches(timeline, device, is_seen);
        if (!timeline->busiest || device->summary.whole.busy_ns > timeline->busiest->summary.whole.busy_ns)
            timeline->busiest = device;
    }
    kt_free(&timeline->workspace->allocator, is_seen);
}

bool kt_next_gap(const kt_timeline *timeline, const kt_device_timeline *device, kt_gap *gap)
{
    const kt_event *gpu = timeline->trace->gpu.items;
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
