/* A few slow frames, and what differed in them; without frames, a few slow runs of one operation. The fix makes each
 * like the usual ones. */
#include "analysis/findings/stages.h"
#include "analysis/model/calls.h"

#define FEWEST_RUNS 20
#define OUTLIER_FACTOR 10

/* Allocating, compiling and uploading in a call have rules of their own, whose fixes cure their hitches too. */
static void even_out_frames(kt_search *search)
{
    const kt_timeline *timeline = search->timeline;
    for (uint32_t number = 1; search->hitch_ns && number < search->graph->nodes.count; number++) {
        const kt_node *node = kt_node_at(search, number);
        bool has_rule =
            kt_is_upload_node(search, node) ||
            (kt_is_on_host(node) && (node->cause == KT_CAUSE_ALLOCATION || node->cause == KT_CAUSE_COMPILATION));
        int64_t hitch_ns = has_rule ? 0 : search->hitch_ns[number];
        if (hitch_ns && !kt_is_on_host(node))
            hitch_ns -= kt_compiling_in_work_ns(search, node->event);
        if (hitch_ns > 0)
            kt_append(search->change, (kt_edit){number, .removed_ns = hitch_ns});
    }
    const bool *is_larger = kt_find_larger_steps(search);
    for (size_t i = 0; i < timeline->frames.records.count; i++)
        if (is_larger[i])
            kt_cite_total(search->candidate, "steps_with_more_work", KT_UNIT_COUNT, 1);
    const kt_frame_record *worst = timeline->worst_frame;
    search->candidate->is_found = true;
    search->candidate->weight_ns = timeline->slow_excess_ns;
    kt_range example = timeline->host_runs_ahead && worst->operations ? worst->gpu_range : worst->range;
    search->candidate->culprits[search->candidate->culprit_count++] =
        (kt_culprit){.longest_ns = kt_length(example), .example = example, .device = timeline->busiest->summary.device};
}

/* Only work with the same shape as the rest is expected to take the same time. */
static bool is_outlier(const kt_search *search, uint32_t place)
{
    const kt_operation_summary *row = kt_row_at(search->summary, place);
    if (row->group_count || row->time.count < FEWEST_RUNS || row->time.p95_ns / 2 > row->time.p50_ns ||
        kt_event_duration_ns(&search->trace->gpu.items[place]) / OUTLIER_FACTOR < row->time.p50_ns)
        return false;
    const kt_shape *shape = kt_shape_at(search, place);
    return !(shape->groups > 1.01 * row->efficiency.groups ||
             shape->bytes > 1.01 * kt_ratio(row->efficiency.bytes, row->time.count));
}

static void even_out_operations(kt_search *search)
{
    KT_EACH(place, &search->work)
        if (is_outlier(search, *place))
            kt_shorten_work(search, *place, (double)kt_row_at(search->summary, *place)->time.p50_ns);
    if (!search->operations.count)
        return;
    uint32_t worst = kt_worst_operation(search);
    kt_cite_text(search->candidate, "operation", kt_row_at(search->summary, worst)->short_name);
    kt_cite_integer(search->candidate, "usual_ns", KT_UNIT_NS, kt_row_at(search->summary, worst)->time.p50_ns);
    kt_cite_integer(search->candidate, "slow_ns", KT_UNIT_NS, kt_event_duration_ns(&search->trace->gpu.items[worst]));
}

static void search(kt_search *search)
{
    if (search->timeline->worst_frame)
        even_out_frames(search);
    else if (!search->timeline->frames.count)
        even_out_operations(search);
}

static int64_t growth_ns(const kt_frame_difference *difference)
{
    return difference->slow_ns - difference->usual_ns;
}

static bool is_wait(const kt_analysis *analysis, const kt_frame_difference *difference)
{
    KT_EACH(call, &analysis->calls)
        if (call->kind == KT_EVENT_SYNC_CALL && !strcmp(call->name, difference->name))
            return true;
    return false;
}

/* The host's wait for slow operations grows as much as they do, and is only a symptom. So is a wait for
 * the steps that it had queued, where its own code accounts for the saving. */
static const kt_frame_difference *likeliest_cause(const kt_review *review)
{
    const kt_frame_summary *frames = &review->analysis->frames;
    const kt_frame_difference *largest = frames->differences.count ? frames->differences.items : NULL;
    bool is_symptom = largest && is_wait(review->analysis, largest);
    const kt_frame_difference *operation = NULL;
    int64_t work_ns = 0;
    KT_EACH(difference, &frames->differences) {
        if (strcmp(difference->kind, "operation") != 0 || (operation && !is_symptom))
            continue;
        operation = operation ? operation : difference;
        kt_accumulate(&work_ns, growth_ns(difference));
    }
    if (operation && work_ns >= growth_ns(largest) / 2)
        return operation;
    if (!is_symptom || !kt_is_worth_listing(review))
        return largest;
    KT_EACH(difference, &frames->differences)
        if (!strcmp(difference->kind, "scope") &&
            growth_ns(difference) >= review->candidate->saving_ns / frames->slow_count / 2)
            return difference;
    return largest;
}

static int64_t index_of_frame(const kt_frame_summary *frames, kt_range example)
{
    KT_EACH(frame, &frames->records)
        if (frame->is_slow &&
            (frame->range.start_ns == example.start_ns || frame->gpu_range.start_ns == example.start_ns))
            return (int64_t)frame->index;
    return KT_ABSENT;
}

static const char *tell_cause(kt_review *review, const kt_frame_difference *cause)
{
    bool is_code = !strcmp(cause->name, KT_UNMARKED_CODE) || kt_names_python_call(cause->name);
    if (strcmp(cause->kind, "scope") != 0 || !(review->site->line || review->site->next_line))
        return kt_shorten(review->workspace, cause->name);
    return kt_say(review->workspace, "%s%s%s", is_code ? "host code" : kt_shorten(review->workspace, cause->name),
                  kt_tell_sides(review), kt_tell_activity(review));
}

/* A mean over frames that were slow for different reasons would name one that most of them did not have. Null unless
 * the slowest differ so. */
static const char *tell_causes(kt_review *review)
{
    enum {
        LISTED = 3
    };
    const kt_frame_accounts *slowest = &review->analysis->graphics.slowest;
    const char *told = "";
    unsigned seen = 0;
    int64_t worst_ns = slowest->count ? slowest->items[0].cause_ns : 0;
    KT_EACH(account, slowest) {
        unsigned bit = account->cause && account->cause_ns >= worst_ns / 10 ? 1U << account->cause->activity : 0;
        if (!bit || seen & bit || __builtin_popcount(seen) == LISTED)
            continue;
        told = kt_say(review->workspace, "%s%s%s in %s %zu", told, seen ? ", " : "",
                      kt_activity_label(account->cause->activity), review->analysis->frames.noun, account->frame.index);
        seen |= bit;
    }
    return __builtin_popcount(seen) > 1 ? told : NULL;
}

/* For the cause of the slowest. */
static const char *advise(kt_review *review, bool have_other_causes)
{
    const kt_frame_accounts *slowest = &review->analysis->graphics.slowest;
    const kt_frame_part *cause = slowest->count ? slowest->items[0].cause : NULL;
    const char *noun = review->analysis->frames.noun;
    const char *advice =
        kt_say(review->workspace, "Spread what differed over many %ss, or do it on another thread or queue.", noun);
    if (!cause)
        return advice;
    if (cause->activity == KT_ACTIVITY_COMPILATION)
        advice = kt_advice(review, KT_ADVICE_PRECOMPILE);
    else if (cause->activity == KT_ACTIVITY_UPLOAD)
        advice = kt_advice(review, KT_ADVICE_UPLOAD_EARLY);
    else if (cause->kind == KT_EVENT_KERNEL && !strcmp(noun, "step"))
        advice =
            "Look for what the kernels meet in those steps alone: larger inputs, throttling, or another process on "
            "the device.";
    else if (cause->kind == KT_EVENT_PASS || cause->kind == KT_EVENT_DRAW)
        advice = kt_say(review->workspace, "Draw less in %s, with cheaper shaders, or over several %ss.",
                        kt_shorten(review->workspace, cause->name), noun);
    return have_other_causes
               ? kt_say(review->workspace, "Start with the slowest, which \"kerntime report --frame %zu\" shows. %s",
                        slowest->items[0].frame.index, advice)
               : advice;
}

static int64_t waited_ns(const kt_frame_summary *frames)
{
    double total_ns = 0;
    KT_EACH(difference, &frames->differences)
        if (difference->is_collective)
            total_ns += (double)growth_ns(difference) * (double)frames->slow_count;
    return kt_round(total_ns);
}

static const char *advise_on_slow_frames(kt_review *review, const kt_frame_difference *cause, bool have_other_causes)
{
    if (cause && cause->is_collective)
        return "A collective lasts until the last rank joins it, so another rank was probably late. Look at the same "
               "steps in the other ranks' traces, and if none was late, at the network.";
    if (kt_cited(review->candidate, "steps_with_more_work") > (double)review->analysis->frames.slow_count / 2 &&
        !kt_is_worth_listing(review))
        return "They run more kernels than the others, or larger ones, as for an optimizer's update, an evaluation or "
               "a "
               "longer input. If that is intended it is no fault, and only less of that work would gain time.";
    if (cause && strstr(cause->name, "DataLoader"))
        return "The loader falls behind. Raise its num_workers and prefetch_factor, or make a sample cheaper to load; "
               "if it stalls as each epoch begins, set persistent_workers=True.";
    return advise(review, have_other_causes);
}

static void report_slow_frames(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    kt_candidate *candidate = review->candidate;
    const kt_frame_summary *frames = &review->analysis->frames;
    kt_cite_integer(candidate, "slow_frames", KT_UNIT_COUNT, frames->slow_count);
    kt_cite_integer(candidate, "frames", KT_UNIT_COUNT, frames->count);
    kt_cite_integer(candidate, "usual_frame_ns", KT_UNIT_NS, review->diagnosis->usual_frame_ns);
    kt_cite_integer(candidate, "excess_ns", KT_UNIT_NS, review->diagnosis->slow_excess_ns);
    kt_cite_integer(candidate, "worst_frame_index", KT_UNIT_COUNT, index_of_frame(frames, review->culprit->example));

    const char *what = kt_say(workspace, "%s of %s %ss took far longer than the usual %s",
                              kt_format_count(frames->slow_count).text, kt_format_count(frames->count).text,
                              frames->noun, kt_format_time(review->diagnosis->usual_frame_ns).text);
    const char *causes = tell_causes(review);
    const kt_frame_difference *cause = causes ? NULL : likeliest_cause(review);
    if (causes)
        what = kt_say(workspace, "%s, for different reasons (%s)", what, causes);
    if (cause) {
        kt_cite_text(candidate, cause->kind, cause->name);
        kt_cite_integer(candidate, "usual_ns", KT_UNIT_NS, cause->usual_ns);
        kt_cite_integer(candidate, "slow_ns", KT_UNIT_NS, cause->slow_ns);
        kt_cite_integer(candidate, "waited_ns", KT_UNIT_NS, cause->is_collective ? waited_ns(frames) : KT_ABSENT);
        what = kt_say(workspace, "%s, with %s more in %s", what, kt_format_time(growth_ns(cause)).text,
                      tell_cause(review, cause));
    }
    const char *advice = advise_on_slow_frames(review, cause, causes);
    kt_finding *finding = kt_is_worth_listing(review) ? kt_propose(review, what, "evening them out", advice)
                                                      : kt_add_finding(review, kt_say(workspace, "%s.", what), advice);
    finding->severity = KT_MAX(finding->severity, KT_SEVERITY_LOW);
    finding->responsible = cause ? cause->name : NULL;
}

static void report_slow_operations(kt_review *review)
{
    const kt_candidate *candidate = review->candidate;
    const char *what =
        kt_say(review->workspace, "%s took far longer than usual: %s for %s, against %s",
               kt_counted(review->workspace, candidate->count, "operation", "operations"),
               kt_format_time(kt_round(kt_cited(candidate, "slow_ns"))).text, kt_cited_text(candidate, "operation"),
               kt_format_time(kt_round(kt_cited(candidate, "usual_ns"))).text);
    kt_propose(review, what, "evening them out",
               "Look for what those runs alone meet: other data, a page fault, or another process on the device.");
}

static void report(kt_review *review)
{
    if (!review->candidate->count)
        report_slow_frames(review);
    else if (review->is_planned || kt_is_worth_listing(review))
        report_slow_operations(review);
}

const kt_rule kt_spikes_rule = {search, report, .blames_slow_frames = true, .always_reports = true};
