/* Collectives that no compute hides. The fix runs them, one after another, beside everything else. */
#include "analysis/findings/rule.h"
#include "analysis/model/collectives.h"
#include "analysis/model/names.h"

static void search(kt_search *search)
{
    const kt_breakdown *most = &search->timeline->busiest->summary.steady;
    KT_EACH(device, &search->timeline->devices)
        if (device->summary.steady.exposed_communication_ns > most->exposed_communication_ns)
            most = &device->summary.steady;
    if (!most->exposed_communication_ns)
        return;
    KT_EACH(place, &search->work)
        if (search->trace->gpu.items[*place].kind == KT_EVENT_COMMUNICATION)
            kt_move_work_aside(search, *place);
    if (!search->operations.count)
        return;
    const kt_event *worst = &search->trace->gpu.items[kt_worst_operation(search)];
    kt_cite_text(search->candidate, "collective", kt_collective_of(search->model->tables, worst->name, worst->detail));
}

static void report(kt_review *review)
{
    const kt_breakdown *steady = &review->device->steady;
    kt_cite_integer(review->candidate, "compute_ns", KT_UNIT_NS, steady->compute_ns);
    const char *what = kt_say(review->workspace, "Nothing is computed during %s of communication%s",
                              kt_format_time(steady->exposed_communication_ns).text, kt_tell_where(review));
    if (kt_mentions(kt_cited_text(review->candidate, "collective"), "send recv")) {
        kt_propose(review, what, "keeping the rank at work meanwhile",
                   "A send or a receive lasts until its peer is ready, so in a pipeline this is mostly the bubble. Use "
                   "more and smaller micro-batches or an interleaved schedule, and give the stages equal work. Some of "
                   "the bubble always stays.");
        return;
    }
    const char *advice = kt_say(
        review->workspace,
        "%s A collective's time includes waiting for the slowest rank, which a report on all the ranks' traces shows.",
        kt_advice(review, KT_ADVICE_OVERLAP_COLLECTIVES));
    kt_propose(review, what, "overlapping it with compute", advice);
}

const kt_rule kt_exposed_communication_rule = {.search = search, .report = report};
