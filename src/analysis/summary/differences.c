/* What took longer in the slow frames than in the others. */
#include "analysis/summary/passes.h"

#include <math.h>

#define MOST_DIFFERENCES 8

/* Of the slow frames' mean excess: less is noise. */
#define LEAST_SHARE 0.05

typedef enum subject {
    OPERATION,
    CALL,
    SCOPE
} subject;

typedef struct comparison {
    kt_summary *summary;
    KT_ARRAY(kt_frame_difference) differences; /* totals at first */
    kt_map numbers;
    size_t hint;
} comparison;

static bool counts(const kt_frame_record *frame)
{
    return frame && !frame->is_partial && !frame->is_warm_up;
}

/* String 0 as a scope stands for the host's time outside every scope and call. */
static void add(comparison *comparison, const kt_frame_record *frame, subject subject, uint32_t name, int64_t time_ns)
{
    static const char *const subjects[] = {"operation", "call", "scope"};
    uint32_t number = kt_number_of(&comparison->numbers, (uint64_t)name << 2 | subject);
    if (number == comparison->differences.count) {
        const char *text =
            subject == SCOPE && !name ? "unmarked host code" : kt_short_name_in(comparison->summary, name);
        kt_append(&comparison->differences, (kt_frame_difference){.kind = subjects[subject], .name = text});
    }
    kt_frame_difference *difference = &comparison->differences.items[number];
    kt_accumulate(frame->is_slow ? &difference->slow_ns : &difference->usual_ns, time_ns);
}

static subject subject_of(const kt_event *event)
{
    return kt_is_call(event->kind) ? CALL : SCOPE;
}

/* Each event counts for its own time: what it adds to itself, it takes from the event around it. */
static void add_host_events(comparison *comparison)
{
    kt_summary *summary = comparison->summary;
    const kt_event *host = summary->trace->host.items;
    KT_EACH(frame, &summary->timeline->frames.records)
        if (counts(frame))
            add(comparison, frame, SCOPE, 0, kt_length(frame->range));
    KT_EACH(place, &summary->model->lanes[summary->timeline->frame_lane].events) {
        const kt_event *event = &host[*place];
        const kt_frame_record *frame = kt_frame_at(summary->timeline, event->start_ns, &comparison->hint);
        if (!counts(frame))
            continue;
        const kt_event *parent =
            summary->model->parents[*place] == KT_NONE ? NULL : &host[summary->model->parents[*place]];
        parent = parent && parent->start_ns >= frame->range.start_ns ? parent : NULL;
        int64_t time_ns = kt_length(kt_clip(kt_range_of(event), frame->range));
        add(comparison, frame, subject_of(event), event->name, time_ns);
        add(comparison, frame, parent ? subject_of(parent) : SCOPE, parent ? parent->name : 0, -time_ns);
    }
}

static int by_growth(const void *a, const void *b)
{
    const kt_frame_difference *left = a;
    const kt_frame_difference *right = b;
    int order = KT_DESCENDING(left->slow_ns - left->usual_ns, right->slow_ns - right->usual_ns);
    return order ? order : strcmp(left->name, right->name);
}

void kt_analyse_differences(kt_summary *summary)
{
    const kt_frame_summary *frames = &summary->timeline->frames;
    if (!frames->slow_count || frames->slow_count == frames->count)
        return;
    comparison comparison = {summary, .differences.allocator = &summary->workspace->allocator,
                             .numbers.allocator = &summary->workspace->allocator};
    for (uint32_t place = 0; place < summary->trace->gpu.count; place++) {
        const kt_event *event = &summary->trace->gpu.items[place];
        const kt_frame_record *frame = summary->timeline->gpu[place].is_work
                                           ? kt_launching_frame(summary->timeline, event, &comparison.hint)
                                           : NULL;
        if (counts(frame))
            add(&comparison, frame, OPERATION, event->name, kt_self_ns(summary->timeline, place));
    }
    if (summary->timeline->frame_lane != KT_NONE)
        add_host_events(&comparison);

    int64_t usual_count = 0;
    KT_EACH(frame, &frames->records)
        usual_count += counts(frame) && !frame->is_slow;
    double least_ns = fmax(LEAST_SHARE * kt_ratio(summary->timeline->slow_excess_ns, frames->slow_count), 1);
    size_t kept = 0;
    KT_EACH(difference, &comparison.differences) {
        difference->usual_ns = KT_MAX(difference->usual_ns, 0) / KT_MAX(usual_count, 1);
        difference->slow_ns = KT_MAX(difference->slow_ns, 0) / frames->slow_count;
        if ((double)(difference->slow_ns - difference->usual_ns) >= least_ns)
            comparison.differences.items[kept++] = *difference;
    }
    comparison.differences.count = kept;
    KT_SORT(&comparison.differences, by_growth);
    comparison.differences.count = KT_MIN(kept, MOST_DIFFERENCES);
    KT_PUBLISH(summary->workspace, &summary->differences, &comparison.differences);
}
