/* The rhythm of the frames: what is usual, which frames are warm-up, which are slow, and whether a display sets it. */
#include "analysis/timeline/passes.h"

#include <math.h>

#define SLOW_FACTOR 1.5
#define LEAST_EXCESS_NS KT_MILLISECOND
#define FEWEST_FRAMES 5
#define FEWEST_IN_SHARD 3
#define LATEST_WARM_UP 5 /* a slow frame after this many good ones is a spike */

/* The GPU's median interval, and the sum of its intervals, over the host's. */
#define AHEAD_IN_MOST 1.25
#define AHEAD_IN_ALL 1.02

static kt_range work_of(const kt_frame_record *frame)
{
    return frame->operations ? frame->gpu_range : frame->range;
}

/* Sets each interval to the recorded time from the end of all earlier work to the end of the frame's own. */
static void take_intervals_on_gpu(kt_timeline *timeline, const kt_frame_record *previous)
{
    int64_t reached_ns = previous ? work_of(previous).end_ns : KT_ABSENT;
    KT_EACH(frame, &timeline->frames.records) {
        kt_range own = work_of(frame);
        /* After a break in the recording or the steps, the wait for the next is nobody's interval. */
        if (previous && frame->range.start_ns > KT_MAX(previous->range.end_ns, work_of(previous).end_ns))
            reached_ns = KT_ABSENT;
        kt_range since = {reached_ns == KT_ABSENT ? own.start_ns : reached_ns, own.end_ns};
        frame->interval_ns = kt_ranges_overlap(&timeline->gpu_ranges, since);
        reached_ns = KT_MAX(reached_ns, own.end_ns);
        previous = frame;
    }
}

static void take_intervals_on_host(kt_timeline *timeline)
{
    KT_EACH(frame, &timeline->frames.records)
        frame->interval_ns = kt_length(frame->range);
}

/* Of the whole frames. */
static kt_distribution distribution_of_intervals(const kt_timeline *timeline, int64_t *spread_ns)
{
    kt_durations lengths = {.allocator = &timeline->workspace->allocator};
    KT_EACH(frame, &timeline->frames.records)
        if (!frame->is_partial)
            kt_append(&lengths, frame->interval_ns);
    kt_distribution intervals = kt_distribution_of(lengths.items, lengths.count);
    if (spread_ns)
        *spread_ns = kt_percentile(lengths.items, lengths.count, 75) - kt_percentile(lengths.items, lengths.count, 25);
    kt_array_free(&lengths);
    return intervals;
}

/* A host that queues many frames at once, or that finishes long before the GPU, says nothing of their rate. */
void kt_measure_intervals(kt_timeline *timeline, const kt_frame_record *earlier)
{
    take_intervals_on_host(timeline);
    kt_distribution host = distribution_of_intervals(timeline, NULL);
    take_intervals_on_gpu(timeline, earlier);
    kt_distribution gpu = distribution_of_intervals(timeline, NULL);
    timeline->host_runs_ahead = timeline->frames.is_paced_by_gpu =
        host.count && ((double)gpu.p50_ns > AHEAD_IN_MOST * (double)host.p50_ns ||
                       (double)gpu.total_ns > AHEAD_IN_ALL * (double)host.total_ns);
    if (!timeline->host_runs_ahead)
        take_intervals_on_host(timeline);
}

/* Where the host runs ahead of the GPU, the frames that load the kernels need not be long ones. */
static bool loads_kernels(const kt_timeline *timeline, kt_range frame)
{
    const kt_events *host = &timeline->trace->host;
    int64_t loading_ns = 0;
    for (size_t i = kt_array_seek(host, start_ns, frame.start_ns);
         i < host->count && host->items[i].start_ns < frame.end_ns; i++)
        if (timeline->model->host[i].is_call && timeline->model->host[i].cause == KT_CAUSE_COMPILATION)
            kt_accumulate(&loading_ns, kt_event_duration_ns(&host->items[i]));
    return loading_ns > timeline->usual_frame_ns / 10;
}

static void mark_warm_up(const kt_timeline *timeline, double slow_ns)
{
    const kt_frame_summary *frames = &timeline->frames;
    size_t count = frames->records.count;
    size_t warm = 0;
    while (count >= 4 && warm < KT_MIN(count / 2, LATEST_WARM_UP) &&
           loads_kernels(timeline, frames->records.items[warm].range))
        warm++;
    warm = warm && loads_kernels(timeline, frames->records.items[count / 2].range) ? 0 : warm;
    for (size_t i = 0; i < count / 2 && (i == warm || i < KT_MIN(count / 4, LATEST_WARM_UP)); i++)
        if ((double)frames->records.items[i].interval_ns > slow_ns)
            warm = KT_MAX(warm, i + 1);
    while (warm--)
        frames->records.items[warm].is_warm_up = true;
}

static void find_refresh_rate(kt_timeline *timeline, int64_t spread_ns)
{
    static const int64_t rates[] = {30, 50, 60, 75, 90, 100, 120, 144, 165, 240};
    const kt_frame_summary *frames = &timeline->frames;
    bool presents = kt_host_has(timeline->model, KT_EVENT_PRESENT_CALL);
    bool host_has_slack = (double)frames->host.p50_ns < 0.9 * (double)timeline->usual_frame_ns;
    bool gpu_has_slack = (double)frames->gpu_busy.p50_ns < 0.9 * (double)timeline->usual_frame_ns;
    if (!presents || !host_has_slack || !gpu_has_slack || frames->count < FEWEST_FRAMES ||
        spread_ns > timeline->usual_frame_ns / 20)
        return;
    for (size_t i = 0; i < KT_COUNT(rates); i++)
        if (fabs(kt_ratio(KT_SECOND, timeline->usual_frame_ns) / (double)rates[i] - 1) < 0.005)
            timeline->refresh_rate = rates[i];
}

void kt_analyse_pace(kt_timeline *timeline)
{
    if (!timeline->frames.count)
        return;
    int64_t spread_ns = 0;
    timeline->usual_frame_ns = distribution_of_intervals(timeline, &spread_ns).p50_ns;
    double usual_ns = (double)timeline->usual_frame_ns;
    if (timeline->frames.count < FEWEST_FRAMES)
        timeline->slow_frame_ns = fmax(3 * usual_ns, usual_ns + LEAST_EXCESS_NS);
    else
        timeline->slow_frame_ns = fmax(SLOW_FACTOR * usual_ns, usual_ns + fmax(3 * (double)spread_ns, LEAST_EXCESS_NS));
    if (kt_surveyed_start(timeline))
        KT_EACH(frame, &timeline->frames.records)
            frame->is_warm_up = kt_middle(frame->range) < kt_surveyed_start(timeline)->first_usual_ns;
    else if (kt_sees_start(timeline) && 2 * timeline->frames.count >= (int64_t)timeline->frames.records.count)
        mark_warm_up(timeline, timeline->slow_frame_ns);
    find_refresh_rate(timeline, spread_ns);
}

/* Whether the host only waited for the steps that it had queued, while the GPU finished them at its usual pace. */
static bool is_catching_up(const kt_timeline *timeline, const kt_frame_record *frame)
{
    const kt_frame_summary *frames = &timeline->frames;
    if (frame == frames->records.items || !frame->operations || !frame[-1].operations ||
        frame[-1].gpu_range.end_ns < frame->range.start_ns + timeline->usual_frame_ns / 2 ||
        kt_host_has(timeline->model, KT_EVENT_PRESENT_CALL))
        return false;
    const kt_frame_record *last = frame != kt_array_last(&frames->records) && frame[1].operations ? frame + 1 : frame;
    for (; frame <= last; frame++)
        if ((double)(frame->gpu_range.end_ns - frame[-1].gpu_range.end_ns) > timeline->slow_frame_ns)
            return false;
    return true;
}

int64_t kt_working_interval_ns(const kt_timeline *timeline, const kt_frame_record *frame)
{
    int64_t length_ns = frame->interval_ns;
    int64_t end_ns = timeline->host_runs_ahead && frame->operations ? frame->gpu_range.end_ns : frame->range.end_ns;
    if (timeline->devices.count)
        length_ns -= kt_ranges_overlap(&timeline->devices.items[0].no_work, (kt_range){end_ns - length_ns, end_ns});
    return length_ns;
}

/* Time in which no work was offered makes no frame slow. */
static int64_t excess_of(const kt_timeline *timeline, const kt_frame_record *frame)
{
    int64_t length_ns = kt_working_interval_ns(timeline, frame);
    return (double)length_ns > timeline->slow_frame_ns && !is_catching_up(timeline, frame)
               ? length_ns - timeline->usual_frame_ns
               : 0;
}

void kt_analyse_slow_frames(kt_timeline *timeline)
{
    kt_frame_summary *frames = &timeline->frames;
    int64_t worst_ns = 0;
    int64_t fewest = kt_is_shard(timeline->trace) ? FEWEST_IN_SHARD : FEWEST_FRAMES;
    KT_EACH(frame, &frames->records) {
        if (frames->count < fewest || frame->is_partial || frame->is_warm_up)
            continue;
        /* With frames in flight, the host feels one frame's long GPU work in a later interval. Both are slow. */
        int64_t excess_ns = excess_of(timeline, frame);
        bool is_heavy = (double)frame->gpu_busy_ns - (double)frames->gpu_busy.p50_ns >
                        timeline->slow_frame_ns - (double)timeline->usual_frame_ns;
        frame->is_slow =
            excess_ns || (is_heavy && frame->operations && (double)frame->gpu_busy_ns > timeline->slow_frame_ns);
        frames->slow_count += frame->is_slow;
        kt_accumulate(&timeline->slow_excess_ns, excess_ns);
        timeline->worst_frame = excess_ns > worst_ns ? frame : timeline->worst_frame;
        worst_ns = KT_MAX(worst_ns, excess_ns);
    }
}
