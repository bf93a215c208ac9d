/* The rhythm of the frames: what is usual, which frames are warm-up, which are slow, and whether a display sets it. */
#include "analysis/draft.h"

#include <math.h>

#define SLOW_FACTOR 1.5
#define LEAST_EXCESS_NS KT_MILLISECOND
#define FEWEST_FRAMES 5
#define LATEST_WARM_UP 5 /* a slow frame after this many good ones is a spike */

/* The recorded time from the end of the last frame's work to the end of this one's. */
static int64_t gpu_pace_ns(const kt_draft *draft, const kt_frame_record *frame)
{
    if (!frame->operations)
        return kt_length(frame->range);
    bool follows = frame > draft->analysis->frames.records.items && frame[-1].operations;
    int64_t since_ns = follows ? frame[-1].gpu_range.end_ns : frame->gpu_range.start_ns;
    return kt_ranges_overlap(&draft->gpu_ranges, (kt_range){since_ns, frame->gpu_range.end_ns});
}

static int64_t length_of(const kt_draft *draft, const kt_frame_record *frame)
{
    return draft->host_runs_ahead ? gpu_pace_ns(draft, frame) : kt_length(frame->range);
}

/* Of the whole frames. Where the host queues many frames at once, its own intervals say nothing. */
static void find_usual(kt_draft *draft, int64_t *spread_ns)
{
    const kt_frame_summary *frames = &draft->analysis->frames;
    kt_durations lengths = {.allocator = draft->scratch};
    KT_EACH(frame, &frames->records)
        if (!frame->is_partial)
            kt_append(&lengths, gpu_pace_ns(draft, frame));
    draft->host_runs_ahead = (double)kt_median(&lengths) > 1.25 * (double)frames->interval.p50_ns;

    lengths.count = 0;
    KT_EACH(frame, &frames->records)
        if (!frame->is_partial)
            kt_append(&lengths, length_of(draft, frame));
    draft->usual_frame_ns = kt_median(&lengths);
    *spread_ns = kt_percentile(lengths.items, lengths.count, 75) - kt_percentile(lengths.items, lengths.count, 25);
    kt_array_free(&lengths);
}

static void mark_warm_up(const kt_draft *draft, double slow_ns)
{
    const kt_frame_summary *frames = &draft->analysis->frames;
    size_t count = frames->records.count;
    size_t warm = 0;
    for (size_t i = 0; i < count / 2 && (i == warm || i < KT_MIN(count / 4, LATEST_WARM_UP)); i++)
        if ((double)length_of(draft, &frames->records.items[i]) > slow_ns)
            warm = i + 1;
    while (warm--)
        frames->records.items[warm].is_warm_up = true;
}

static void find_refresh_rate(kt_draft *draft, int64_t spread_ns)
{
    static const int64_t rates[] = {30, 50, 60, 75, 90, 100, 120, 144, 165, 240};
    const kt_frame_summary *frames = &draft->analysis->frames;
    bool presents = false;
    KT_EACH(row, &draft->calls)
        presents |= row->kind == KT_EVENT_PRESENT_CALL;
    bool host_has_slack = (double)frames->host.p50_ns < 0.9 * (double)draft->usual_frame_ns;
    bool gpu_has_slack = (double)frames->gpu_busy.p50_ns < 0.9 * (double)draft->usual_frame_ns;
    if (!presents || !host_has_slack || !gpu_has_slack || frames->count < FEWEST_FRAMES ||
        spread_ns > draft->usual_frame_ns / 20)
        return;
    for (size_t i = 0; i < KT_COUNT(rates); i++)
        if (fabs(kt_ratio(KT_SECOND, draft->usual_frame_ns) / (double)rates[i] - 1) < 0.005)
            draft->refresh_rate = rates[i];
}

void kt_analyse_pace(kt_draft *draft)
{
    if (!draft->analysis->frames.count)
        return;
    int64_t spread_ns = 0;
    find_usual(draft, &spread_ns);
    double usual_ns = (double)draft->usual_frame_ns;
    if (draft->analysis->frames.count < FEWEST_FRAMES)
        draft->slow_frame_ns = fmax(3 * usual_ns, usual_ns + LEAST_EXCESS_NS);
    else
        draft->slow_frame_ns = fmax(SLOW_FACTOR * usual_ns, usual_ns + fmax(3 * (double)spread_ns, LEAST_EXCESS_NS));
    if (!draft->options.from_ns && !draft->options.within &&
        2 * draft->analysis->frames.count >= (int64_t)draft->analysis->frames.records.count)
        mark_warm_up(draft, draft->slow_frame_ns);
    find_refresh_rate(draft, spread_ns);
}

/* Time in which no work was offered makes no frame slow. */
static int64_t excess_of(const kt_draft *draft, const kt_frame_record *frame)
{
    int64_t length_ns = length_of(draft, frame);
    int64_t end_ns = draft->host_runs_ahead && frame->operations ? frame->gpu_range.end_ns : frame->range.end_ns;
    if (draft->devices.count)
        length_ns -= kt_ranges_overlap(&draft->devices.items[0].no_work, (kt_range){end_ns - length_ns, end_ns});
    return (double)length_ns > draft->slow_frame_ns ? length_ns - draft->usual_frame_ns : 0;
}

void kt_analyse_slow_frames(kt_draft *draft)
{
    kt_frame_summary *frames = &draft->analysis->frames;
    int64_t worst_ns = 0;
    KT_EACH(frame, &frames->records) {
        if (frames->count < FEWEST_FRAMES || frame->is_partial || frame->is_warm_up)
            continue;
        /* With frames in flight, the host feels one frame's long GPU work in a later interval. Both are slow. */
        int64_t excess_ns = excess_of(draft, frame);
        bool is_heavy = (double)frame->gpu_busy_ns - (double)frames->gpu_busy.p50_ns >
                        draft->slow_frame_ns - (double)draft->usual_frame_ns;
        frame->is_slow =
            excess_ns || (is_heavy && frame->operations && (double)frame->gpu_busy_ns > draft->slow_frame_ns);
        frames->slow_count += frame->is_slow;
        kt_accumulate(&draft->slow_excess_ns, excess_ns);
        draft->worst_frame = excess_ns > worst_ns ? frame : draft->worst_frame;
        worst_ns = KT_MAX(worst_ns, excess_ns);
    }
    if (frames->slow_count && frames->slow_count < frames->count)
        kt_compare_slow_frames(draft);
}
