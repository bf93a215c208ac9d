/* What took longer in the slow frames than in the others. */
#include "analysis/summary/passes.h"

#include <math.h>

#define MOST_DIFFERENCES 8

/* Of the slow frames' mean excess: less is noise. */
#define LEAST_SHARE 0.05

typedef enum subject {
    OPERATION,
    COLLECTIVE,
    CALL,
    SCOPE
} subject;

typedef struct total {
    subject subject;
    uint32_t name; /* string 0 as a scope stands for the host's time outside every scope and call */
    int64_t usual_ns, slow_ns;
} total;

typedef struct kt_frame_comparison {
    KT_ARRAY(total) totals;
    kt_map numbers;
    int64_t usual_count, slow_count, excess_ns;
} comparison;

static bool counts(const kt_frame_record *frame)
{
    return frame && !frame->is_partial && !frame->is_warm_up;
}

static comparison *comparison_of(kt_summary *summary)
{
    if (!summary->comparison) {
        summary->comparison = kt_scratch(summary->workspace, 1, sizeof(comparison));
        summary->comparison->totals.allocator = summary->comparison->numbers.allocator = &summary->workspace->allocator;
    }
    return summary->comparison;
}

static total *total_of(comparison *comparison, subject subject, uint32_t name)
{
    uint32_t number = kt_number_of(&comparison->numbers, (uint64_t)name << 2 | subject);
    if (number == comparison->totals.count)
        kt_append(&comparison->totals, (total){.subject = subject, .name = name});
    return &comparison->totals.items[number];
}

static void add(comparison *comparison, const kt_frame_record *frame, subject subject, uint32_t name, int64_t time_ns)
{
    total *total = total_of(comparison, subject, name);
    kt_accumulate(frame->is_slow ? &total->slow_ns : &total->usual_ns, time_ns);
}

static subject subject_of(const kt_event *event)
{
    return kt_is_call(event->kind) ? CALL : SCOPE;
}

/* Time in which no work was offered explains no slow frame. */
static int64_t working_ns(const kt_timeline *timeline, kt_range range)
{
    return kt_length(range) -
           (timeline->devices.count ? kt_ranges_overlap(&timeline->devices.items[0].no_work, range) : 0);
}

/* Each event counts for its own time: what it adds to itself, it takes from the event around it. */
static void add_host_events(const kt_summary *summary, comparison *comparison)
{
    const kt_event *host = summary->trace->host.items;
    size_t hint = 0;
    KT_EACH(place, &summary->model->lanes[summary->timeline->frame_lane].events) {
        const kt_event *event = &host[*place];
        const kt_frame_record *frame = kt_frame_at(summary->timeline, event->start_ns, &hint);
        if (!counts(frame) || !kt_is_own(event))
            continue;
        const kt_event *parent =
            summary->model->parents[*place] == KT_NONE ? NULL : &host[summary->model->parents[*place]];
        parent = parent && parent->start_ns >= frame->range.start_ns ? parent : NULL;
        int64_t time_ns = working_ns(summary->timeline, kt_clip(kt_range_of(event), frame->range));
        add(comparison, frame, subject_of(event), event->name, time_ns);
        add(comparison, frame, parent ? subject_of(parent) : SCOPE, parent ? parent->name : 0, -time_ns);
    }
}

void kt_gather_differences(kt_summary *summary)
{
    const kt_timeline *timeline = summary->timeline;
    if (!timeline->frames.slow_count || timeline->frames.slow_count == timeline->frames.count)
        return;
    comparison *comparison = comparison_of(summary);
    comparison->excess_ns = timeline->slow_excess_ns;
    size_t hint = 0;
    for (uint32_t place = 0; place < summary->trace->gpu.count; place++) {
        const kt_event *event = &summary->trace->gpu.items[place];
        const kt_frame_record *frame = timeline->gpu[place].is_work ? kt_launching_frame(timeline, event, &hint) : NULL;
        if (counts(frame))
            add(comparison, frame, event->kind == KT_EVENT_COMMUNICATION ? COLLECTIVE : OPERATION, event->name,
                kt_self_ns(timeline, place));
    }
    KT_EACH(frame, &timeline->frames.records) {
        if (!counts(frame) || !kt_owns_frame(summary->trace, frame))
            continue;
        ++*(frame->is_slow ? &comparison->slow_count : &comparison->usual_count);
        if (timeline->frame_lane != KT_NONE)
            add(comparison, frame, SCOPE, 0, working_ns(timeline, frame->range));
    }
    if (timeline->frame_lane != KT_NONE)
        add_host_events(summary, comparison);
}

void kt_merge_differences(kt_summary *whole, const kt_summary *part)
{
    if (!part->comparison)
        return;
    comparison *comparison = comparison_of(whole);
    comparison->usual_count += part->comparison->usual_count;
    comparison->slow_count += part->comparison->slow_count;
    kt_accumulate(&comparison->excess_ns, part->comparison->excess_ns);
    KT_EACH(more, &part->comparison->totals) {
        total *sum = total_of(comparison, more->subject, more->name);
        kt_accumulate(&sum->usual_ns, more->usual_ns);
        kt_accumulate(&sum->slow_ns, more->slow_ns);
    }
}

static int by_growth(const void *a, const void *b)
{
    const kt_frame_difference *left = a;
    const kt_frame_difference *right = b;
    int order = KT_DESCENDING(left->slow_ns - left->usual_ns, right->slow_ns - right->usual_ns);
    return order ? order : strcmp(left->name, right->name);
}

void kt_publish_differences(kt_summary *summary)
{
    static const char *const subjects[] = {"operation", "operation", "call", "scope"};
    const comparison *comparison = summary->comparison;
    if (!comparison || !comparison->slow_count)
        return;
    KT_ARRAY(kt_frame_difference) differences = {.allocator = &summary->workspace->allocator};
    double least_ns = fmax(LEAST_SHARE * kt_ratio(comparison->excess_ns, comparison->slow_count), 1);
    KT_EACH(total, &comparison->totals) {
        bool is_unmarked = total->subject == SCOPE && !total->name;
        kt_frame_difference difference = {
            .kind = subjects[total->subject],
            .name = is_unmarked ? KT_UNMARKED_CODE : kt_short_name_in(summary, total->name),
            .usual_ns = KT_MAX(total->usual_ns, 0) / KT_MAX(comparison->usual_count, 1),
            .slow_ns = KT_MAX(total->slow_ns, 0) / comparison->slow_count,
            .is_collective = total->subject == COLLECTIVE,
        };
        if ((double)(difference.slow_ns - difference.usual_ns) >= least_ns)
            kt_append(&differences, difference);
    }
    KT_SORT(&differences, by_growth);
    differences.count = KT_MIN(differences.count, MOST_DIFFERENCES);
    KT_PUBLISH(summary->workspace, &summary->differences, &differences);
}
