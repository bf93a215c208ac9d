/* No recorder sees one thread hand work to another, so that is inferred from how the two take turns. A thread that
 * follows another is taken to be waiting, and not running code of its own, until the other's latest call. */
#include "analysis/graph/builder.h"

/* A thread with less than this share of the main one's launches and work only assists it. */
#define MINOR 0.1

/* Of a thread's pauses, the share that must look alike, and the fewest that can. */
#define MOST_PAUSES 0.8
#define FEWEST_PAUSES 3

/* Whether the follower's pauses end at the same point of the leader's round each time, and on the leader's cue. */
static bool is_in_step(const kt_builder *builder, uint32_t follower, uint32_t leader, bool needs_cue)
{
    const kt_model *model = builder->model;
    const kt_places *own = &model->lanes[follower].calls;
    const kt_places *others = &model->lanes[leader].calls;
    size_t pauses = 0;
    size_t alike = 0;
    size_t started = 0;
    size_t stride = 0;
    for (size_t i = 1; i < own->count; i++) {
        kt_range pause = {kt_call_range(model, own->items[i - 1]).end_ns, kt_call_range(model, own->items[i]).start_ns};
        if (kt_length(pause) <= builder->dispatch_ns)
            continue;
        size_t before = started;
        started = kt_count_started(model, others, pause.end_ns, started);
        kt_range cue = started ? kt_call_range(model, others->items[started - 1]) : (kt_range){0};
        if (!started || cue.start_ns <= pause.start_ns)
            continue;
        int64_t since_ns = pause.end_ns - (cue.end_ns <= pause.end_ns ? cue.end_ns : cue.start_ns);
        bool is_cued = since_ns <= builder->dispatch_ns || (!needs_cue && cue.end_ns > pause.end_ns);
        size_t drift = started - before > stride ? started - before - stride : stride - (started - before);
        alike += is_cued && drift <= stride / 16;
        stride = started - before;
        pauses++;
    }
    return alike >= FEWEST_PAUSES && (double)alike >= MOST_PAUSES * (double)(pauses - 1);
}

void kt_find_handoffs(kt_builder *builder)
{
    for (uint32_t track = 1; track < builder->trace->tracks.count; track++) {
        uint32_t main_track = builder->graph->main_lanes[builder->trace->tracks.items[track].process];
        kt_lane_state *lane = &builder->lanes[track];
        kt_lane_state *main_lane = &builder->lanes[main_track];
        if (!lane->launch_count || track == main_track)
            continue;
        bool launches_little = (double)lane->launch_count < MINOR * (double)main_lane->launch_count;
        bool is_minor = launches_little && (double)lane->work_ns < MINOR * (double)main_lane->work_ns;
        if (is_minor || is_in_step(builder, track, main_track, !launches_little))
            lane->followed = main_track;
        if (!main_lane->followed && lane->followed && is_in_step(builder, main_track, track, true))
            main_lane->followed = track;
    }
}
