/* Frames and steps that the program, its framework or a recorder marked. */
#include "analysis/timeline/steps.h"

typedef struct candidate {
    const kt_event *first;
    size_t count, overlap_count;
    int64_t reached_ns;
} candidate;

static uint64_t key_of(const kt_trace *trace, const kt_event *mark)
{
    return (uint64_t)kt_event_track(trace, mark)->process << 32 | mark->name;
}

/* The program knows its own frames better than a recorder that watches it present. */
static bool is_better(const kt_trace *trace, const candidate *a, const candidate *b)
{
    bool a_presents = !strcmp(kt_event_name(trace, a->first), "present");
    bool b_presents = !strcmp(kt_event_name(trace, b->first), "present");
    return a_presents != b_presents && a->count > 1 && b->count > 1 ? b_presents : a->count > b->count;
}

kt_steps kt_follow_marks(const kt_timeline *timeline, const kt_step_series *series)
{
    kt_steps steps = kt_no_steps(timeline);
    steps.series = *series;
    steps.name = kt_string(timeline->tables, (uint32_t)series->key);
    KT_EACH(mark, &timeline->trace->marks) {
        if (mark->kind != KT_EVENT_FRAME || key_of(timeline->trace, mark) != series->key)
            continue;
        if (series->is_of_one_lane && timeline->model->lane_of[mark->track] != series->lane)
            continue;
        kt_range range = kt_range_of(mark);
        int64_t reached_ns = steps.records.count ? kt_array_last(&steps.records)->range.end_ns : INT64_MIN;
        range.start_ns = KT_MAX(range.start_ns, reached_ns);
        if (kt_middle(kt_range_of(mark)) >= reached_ns)
            kt_append(&steps.records, (kt_frame_record){.range = range, .is_partial = kt_is_partial(mark)});
    }
    return steps;
}

/* Threads that take turns share one series. Those that step side by side have one each, and the longest is followed. */
static kt_step_series series_of(const kt_timeline *timeline, const candidate *chosen)
{
    const kt_trace *trace = timeline->trace;
    kt_step_series series = {KT_STEPS_BY_MARKS, .key = key_of(trace, chosen->first)};
    size_t *counts = kt_scratch(timeline->workspace, trace->tracks.count, sizeof *counts);
    KT_EACH(mark, &trace->marks) {
        uint32_t lane = timeline->model->lane_of[mark->track];
        if (mark->kind == KT_EVENT_FRAME && key_of(trace, mark) == series.key && ++counts[lane] > counts[series.lane])
            series.lane = lane;
    }
    size_t own_count = counts[series.lane];
    series.is_of_one_lane = chosen->overlap_count && own_count < chosen->count &&
                            (4 * chosen->overlap_count > chosen->count || 2 * own_count > chosen->count);
    return series;
}

kt_steps kt_steps_by_marks(const kt_timeline *timeline, const char *glob)
{
    const kt_trace *trace = timeline->trace;
    KT_ARRAY(candidate) candidates = {.allocator = &timeline->workspace->allocator};
    kt_map numbers = {.allocator = &timeline->workspace->allocator};
    KT_EACH(mark, &trace->marks) {
        if (mark->kind != KT_EVENT_FRAME)
            continue;
        uint32_t number = kt_number_of(&numbers, key_of(trace, mark));
        if (number == candidates.count)
            kt_append(&candidates, (candidate){mark, .reached_ns = INT64_MIN});
        candidate *seen = &candidates.items[number];
        seen->count++;
        seen->overlap_count += kt_middle(kt_range_of(mark)) < seen->reached_ns;
        seen->reached_ns = KT_MAX(seen->reached_ns, mark->end_ns);
    }
    const candidate *best = NULL;
    KT_EACH(next, &candidates)
        if ((!glob || kt_is_named(glob, kt_event_name(trace, next->first))) && (!best || is_better(trace, next, best)))
            best = next;
    if (!best)
        return kt_no_steps(timeline);
    kt_step_series series = series_of(timeline, best);
    return kt_follow_marks(timeline, &series);
}
