/* A first look at the trace: which work is on which queue, and how long the usual launch takes. */
#include "analysis/graph/builder.h"

/* Medians are of about this many samples. */
#define SURVEYED 2048

/* Where no work was ever queued behind other work, this stands in for the pause between the two. */
#define ASSUMED_QUEUED_NS KT_MICROSECOND

/* The host code that a framework needs to get from one call to the next, as a multiple of a launch call's time. */
#define DISPATCH_FACTOR 25
#define LEAST_DISPATCH_NS (100 * KT_MICROSECOND)
#define MOST_DISPATCH_NS (250 * KT_MICROSECOND)

typedef struct samples {
    kt_durations launched, queued, lengths;
    bool has_batches;
} samples;

static void sample(const kt_builder *builder, samples *samples, const kt_event *work, int64_t free_ns, bool is_next)
{
    /* Fills that merely prepare a kernel would pass any work off as short. */
    if (work->kind != KT_EVENT_FILL)
        kt_append(&samples->lengths, kt_event_duration_ns(work));
    samples->has_batches |= work->kind == KT_EVENT_BATCH;
    uint32_t launch = kt_launch_place(builder->model, work);
    if (launch == KT_NONE)
        return;
    kt_range call = kt_call_range(builder->model, launch);
    if (call.start_ns >= free_ns)
        kt_append(&samples->launched, kt_length((kt_range){call.end_ns, work->start_ns}));
    else if (is_next && call.end_ns + KT_SKEW_NS < free_ns)
        kt_append(&samples->queued, kt_length((kt_range){free_ns, work->start_ns}));
}

static void settle_latencies(kt_latencies *latencies, samples *samples)
{
    latencies->launch_ns = kt_median(&samples->launched);
    latencies->limit_ns = kt_round_within(4 * (double)latencies->launch_ns, KT_BRIEF_NS, KT_MILLISECOND);
    latencies->launch_ns = KT_MIN(latencies->launch_ns, latencies->limit_ns);
    /* Unlike a kernel, a command buffer takes a while to start even when it is queued behind another. */
    latencies->queued_ns = samples->queued.count  ? KT_MIN(kt_median(&samples->queued), latencies->limit_ns)
                           : samples->has_batches ? KT_MAX(latencies->launch_ns / 2, ASSUMED_QUEUED_NS)
                                                  : ASSUMED_QUEUED_NS;
    latencies->median_work_ns = kt_median(&samples->lengths);
    kt_array_free(&samples->launched);
    kt_array_free(&samples->queued);
    kt_array_free(&samples->lengths);
}

static bool lies_in(const kt_builder *builder, uint32_t place, uint32_t outer)
{
    const kt_event *gpu = builder->trace->gpu.items;
    const int64_t *nested_ns = builder->timeline->nested_ns;
    return nested_ns && nested_ns[outer] && gpu[place].start_ns < gpu[outer].end_ns &&
           gpu[place].end_ns <= gpu[outer].end_ns;
}

static void survey_device(kt_builder *builder, const kt_device_timeline *device)
{
    const kt_event *gpu = builder->trace->gpu.items;
    const kt_allocator *scratch = &builder->workspace->allocator;
    samples samples = {.launched.allocator = scratch, .queued.allocator = scratch, .lengths.allocator = scratch};
    size_t stride = (1 + device->work.count / SURVEYED) | 1;
    size_t countdown = 1;
    const kt_event *latest = NULL;
    KT_EACH(place, &device->work) {
        const kt_event *work = &gpu[*place];
        /* Its time is part of the kernel's or of the host code's that faulted, and nothing else waits for it. */
        if (kt_is_demand_paging(builder->model, work))
            continue;
        kt_places *queue = &builder->queues[work->track].work;
        bool is_inside = queue->count && lies_in(builder, *place, *kt_array_last(queue));
        if (!is_inside)
            kt_append(queue, *place);
        builder->outermost[*place] = *kt_array_last(queue) + 1;
        if (is_inside)
            continue;
        if (!--countdown) {
            sample(builder, &samples, work, latest ? latest->end_ns : INT64_MIN,
                   latest && latest->track == work->track);
            countdown = stride;
        }
        latest = !latest || work->end_ns > latest->end_ns ? work : latest;
        if (work->link) {
            kt_lane_state *lane = kt_lane_of_call(builder, work->link - 1);
            lane->launch_count++;
            kt_accumulate(&lane->work_ns, kt_event_duration_ns(work));
        }
    }
    settle_latencies(&builder->graph->latencies[device->summary.device], &samples);
}

/* The lower quartile, since launches into a full queue are slow. */
static int64_t usual_launch_call_ns(const kt_builder *builder)
{
    const kt_events *gpu = &builder->trace->gpu;
    kt_durations times = {.allocator = &builder->workspace->allocator};
    for (size_t place = 0; place < gpu->count; place += (1 + gpu->count / SURVEYED) | 1) {
        uint32_t launch = kt_launch_place(builder->model, &gpu->items[place]);
        if (launch != KT_NONE && builder->trace->host.items[launch].kind == KT_EVENT_LAUNCH_CALL)
            kt_append(&times, kt_length(kt_call_range(builder->model, launch)));
    }
    int64_t usual_ns = times.count ? kt_percentile(times.items, times.count, 25) : 0;
    kt_array_free(&times);
    return usual_ns;
}

/* One wait in a step, followed by the host's work, is how programs are written. Many are what serialises the two. */
static void survey_waits(kt_builder *builder)
{
    enum {
        MANY = 3
    };
    const kt_model *model = builder->model;
    size_t before_host_code = 0;
    size_t hint = 0;
    for (size_t track = 0; track < builder->trace->tracks.count; track++) {
        const kt_places *calls = &model->lanes[track].calls;
        for (size_t i = 0; i < calls->count; i++) {
            if (model->host[calls->items[i]].cause != KT_CAUSE_SYNC)
                continue;
            int64_t end_ns = kt_call_range(model, calls->items[i]).end_ns;
            if (!builder->lanes[track].launch_count)
                kt_append(&builder->relays, end_ns);
            else if (i + 1 < calls->count && kt_frame_at(builder->timeline, end_ns, &hint))
                before_host_code += kt_call_range(model, calls->items[i + 1]).start_ns - end_ns > builder->dispatch_ns;
        }
    }
    size_t steps = builder->timeline->frames.records.count;
    builder->waits_hide_host_code = steps > 1 && before_host_code >= MANY * steps;
}

static int ascending(const void *a, const void *b)
{
    return KT_DESCENDING(*(const int64_t *)b, *(const int64_t *)a);
}

static kt_overlay overlay_of(kt_workspace *workspace, const kt_ranges *ranges)
{
    int64_t *totals_ns = kt_scratch(workspace, ranges->count, sizeof *totals_ns);
    for (size_t i = 0; i < ranges->count; i++)
        totals_ns[i] = (i ? totals_ns[i - 1] : 0) + kt_length(ranges->items[i]);
    return (kt_overlay){ranges, totals_ns};
}

void kt_survey(kt_builder *builder)
{
    const kt_timeline *timeline = builder->timeline;
    size_t communicating = 0;
    KT_EACH(device, &timeline->devices) {
        survey_device(builder, device);
        builder->sees_waits |= device->sees_waits;
        communicating += device->summary.whole.exposed_communication_ns > 0;
    }
    builder->has_peers = communicating && timeline->devices.count > 1;
    builder->has_short_work =
        timeline->busiest && builder->graph->latencies[timeline->busiest->summary.device].median_work_ns <= KT_BRIEF_NS;
    builder->graph->launch_call_ns = usual_launch_call_ns(builder);
    builder->dispatch_ns =
        kt_round_within(DISPATCH_FACTOR * (double)builder->graph->launch_call_ns, LEAST_DISPATCH_NS, MOST_DISPATCH_NS);
    survey_waits(builder);
    KT_SORT(&builder->relays, ascending);
    builder->compiling = overlay_of(builder->workspace, &builder->model->compiling);
    builder->profiling = overlay_of(builder->workspace, &builder->model->profiling);

    size_t calls = 0;
    for (uint32_t track = 1; track < builder->trace->tracks.count; track++) {
        uint32_t *main_lane = &builder->graph->main_lanes[builder->trace->tracks.items[track].process];
        if (builder->lanes[track].launch_count > builder->lanes[*main_lane].launch_count)
            *main_lane = track;
        calls += builder->model->lanes[track].calls.count;
    }
    size_t nodes = 2 * calls + builder->trace->gpu.count + calls / 8;
    kt_certain(kt_array_reserve(&builder->graph->nodes, nodes));
    kt_certain(kt_array_reserve(&builder->graph->edges, nodes + builder->trace->gpu.count));
}
