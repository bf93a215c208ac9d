/* A few slow frames, and what differed in them; without frames, a few slow runs of one operation. */
#include "analysis/findings/rule.h"

#define FEWEST_RUNS 20
#define OUTLIER_FACTOR 10

/* The host's wait for a slow operation grows as much as the operation does, and is only a symptom. */
static const kt_frame_difference *likeliest_cause(const kt_frame_summary *frames)
{
    const kt_frame_difference *largest = frames->differences.count ? frames->differences.items : NULL;
    KT_EACH(difference, &frames->differences)
        if (!strcmp(difference->kind, "operation") &&
            difference->slow_ns - difference->usual_ns >= (largest->slow_ns - largest->usual_ns) / 2)
            return difference;
    return largest;
}

static void find_slow_frames(kt_inquiry *inquiry)
{
    kt_draft *draft = inquiry->draft;
    const kt_frame_summary *frames = &draft->analysis->frames;
    kt_finding *finding = kt_open_finding(inquiry, kt_excess_to_claim(inquiry));
    finding->severity = KT_MAX(finding->severity, KT_SEVERITY_LOW);
    const kt_frame_record *worst = draft->timeline->worst_frame;
    finding->example = draft->timeline->host_runs_ahead && worst->operations ? worst->gpu_range : worst->range;
    kt_cite_integer(finding, "slow_frames", KT_UNIT_COUNT, frames->slow_count);
    kt_cite_integer(finding, "frames", KT_UNIT_COUNT, frames->count);
    kt_cite_integer(finding, "usual_frame_ns", KT_UNIT_NS, draft->timeline->usual_frame_ns);
    kt_cite_integer(finding, "excess_ns", KT_UNIT_NS, draft->timeline->slow_excess_ns);
    kt_cite_integer(finding, "worst_frame_index", KT_UNIT_COUNT, worst - frames->records.items);

    const char *what = kt_say(draft->workspace, "%s of %s %ss took far longer than the usual %s",
                              kt_format_count(frames->slow_count).text, kt_format_count(frames->count).text,
                              frames->noun, kt_format_time(draft->timeline->usual_frame_ns).text);
    const kt_frame_difference *cause = likeliest_cause(frames);
    if (cause) {
        finding->responsible = cause->name;
        kt_cite_text(finding, cause->kind, cause->name);
        kt_cite_integer(finding, "usual_ns", KT_UNIT_NS, cause->usual_ns);
        kt_cite_integer(finding, "slow_ns", KT_UNIT_NS, cause->slow_ns);
        what = kt_say(draft->workspace, "%s, with %s more in %s", what,
                      kt_format_time(cause->slow_ns - cause->usual_ns).text, cause->name);
    }
    if (finding->share >= KT_WORTH_LISTING)
        kt_sum_up(inquiry, finding, what, "evening them out");
    else
        finding->summary = kt_say(draft->workspace, "%s.", what);
    finding->advice = kt_say(draft->workspace,
                             "Spread what differed over many %ss, or do it on another thread or queue.", frames->noun);
}

/* Only work with the same shape as the rest is expected to take the same time. */
static double time_if_usual(kt_inquiry *inquiry, uint32_t place, const void *context)
{
    (void)context;
    const kt_event *event = &inquiry->draft->trace->gpu.items[place];
    const kt_operation_summary *row = kt_row_at(inquiry->draft->summary, place);
    if (row->time.count < FEWEST_RUNS || row->time.p95_ns / 2 > row->time.p50_ns ||
        kt_event_duration_ns(event) / OUTLIER_FACTOR < row->time.p50_ns)
        return NAN;
    const kt_shape *shape = kt_shape_of(inquiry->draft->summary, inquiry->device->timeline, event);
    bool is_larger = shape->groups > 1.01 * row->efficiency.groups ||
                     shape->bytes > 1.01 * kt_ratio(row->efficiency.bytes, row->time.count);
    return is_larger ? NAN : (double)row->time.p50_ns;
}

static void find_slow_operations(kt_inquiry *inquiry)
{
    kt_suspects slow = kt_round_up(inquiry, time_if_usual, NULL);
    kt_finding *finding = kt_claim(inquiry, slow.exposed_ns - kt_round(slow.ideal_ns));
    if (!finding)
        return;
    kt_cite_suspects(inquiry, finding, &slow);
    const kt_operation_summary *row = kt_row_at(inquiry->draft->summary, slow.worst);
    kt_cite_integer(finding, "usual_ns", KT_UNIT_NS, row->time.p50_ns);
    const char *what = kt_say(inquiry->draft->workspace, "%s took far longer than usual: %s for %s, against %s",
                              kt_counted(inquiry, slow.count, "operation", "operations"),
                              kt_format_time(kt_length(finding->example)).text, row->short_name,
                              kt_format_time(row->time.p50_ns).text);
    kt_sum_up(inquiry, finding, what, "evening them out");
    finding->advice =
        "Look for what those runs alone meet: other data, a page fault, or another process on the device.";
}

void kt_find_spikes(kt_inquiry *inquiry)
{
    const kt_draft *draft = inquiry->draft;
    /* Frames belong to the whole program, so they are reported once, with the device that is busiest. */
    if (draft->timeline->worst_frame && inquiry->device == draft->busiest)
        find_slow_frames(inquiry);
    else if (!draft->analysis->frames.count)
        find_slow_operations(inquiry);
}
