/* What took longer in the slow frames than in the others. */
#include "analysis/draft.h"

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
    kt_draft *draft;
    KT_ARRAY(kt_frame_difference) differences; /* totals at first */
    kt_map numbers;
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
            subject == SCOPE && !name ? "unmarked host code" : kt_short_name(comparison->draft->analysis, name);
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
    kt_draft *draft = comparison->draft;
    const kt_event *host = draft->trace->host.items;
    KT_EACH(frame, &draft->analysis->frames.records)
        if (counts(frame))
            add(comparison, frame, SCOPE, 0, kt_length(frame->range));
    KT_EACH(place, &draft->lanes[draft->frame_lane].events) {
        const kt_event *event = &host[*place];
        const kt_frame_record *frame = kt_frame_at(draft, event->start_ns);
        if (!counts(frame))
            continue;
        const kt_event *parent = draft->parents[*place] == KT_NONE ? NULL : &host[draft->parents[*place]];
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

void kt_compare_slow_frames(kt_draft *draft)
{
    kt_frame_summary *frames = &draft->analysis->frames;
    comparison comparison = {draft, .differences.allocator = draft->scratch, .numbers.allocator = draft->scratch};
    for (uint32_t place = 0; place < draft->trace->gpu.count; place++) {
        const kt_event *event = &draft->trace->gpu.items[place];
        const kt_frame_record *frame = draft->gpu[place].is_work ? kt_launching_frame(draft, event) : NULL;
        if (counts(frame))
            add(&comparison, frame, OPERATION, event->name, kt_self_ns(draft, place));
    }
    if (draft->frame_lane != KT_NONE)
        add_host_events(&comparison);

    int64_t usual_count = 0;
    KT_EACH(frame, &frames->records)
        usual_count += counts(frame) && !frame->is_slow;
    double least_ns = fmax(LEAST_SHARE * kt_ratio(draft->slow_excess_ns, frames->slow_count), 1);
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
    KT_PUBLISH(draft, &frames->differences, &comparison.differences);
}
