/* The GPU waits while the host runs its own code. The fix takes that code off the launching thread. */
#include "analysis/findings/rule.h"

/* Code that makes this many gaps in a step, or with no steps gaps this short, prepares no batch. */
#define MANY_GAPS 4
#define SHORT_GAP_NS KT_MILLISECOND

static bool follows_wait(const kt_search *search, const kt_node *node)
{
    const kt_node *before = kt_node_at(search, kt_critical_edge_of(search->graph, node)->from);
    return kt_is_on_host(before) && before->cause == KT_CAUSE_SYNC;
}

/* Each such page fault moves pages, which ends a gap in the GPU's work though nothing was launched. */
static void count_host_faults(kt_search *search)
{
    int64_t count = 0;
    KT_EACH(event, &search->trace->gpu)
        count += kt_is_own(event) && kt_is_demand_paging(search->model, event) && !kt_feeds_gpu(search->model, event);
    if (count)
        kt_cite_total(search->candidate, "migrations_to_host", KT_UNIT_COUNT, count);
}

static void search(kt_search *search)
{
    count_host_faults(search);
    KT_EACH(number, &search->host_nodes[KT_CAUSE_HOST]) {
        const kt_node *node = kt_node_at(search, *number);
        int64_t usual_ns = kt_length(node->range) - (search->hitch_ns ? search->hitch_ns[*number] : 0);
        if (node->refills == KT_NONE && usual_ns > 0)
            kt_append(search->change, (kt_edit){*number, .removed_ns = usual_ns});
    }
    if (!search->timeline->busiest->sees_waits)
        return;
    int64_t after_wait_ns = 0;
    KT_EACH(charge, &search->idle->charges)
        if (charge->cause == KT_CAUSE_HOST && follows_wait(search, kt_node_at(search, charge->node)))
            kt_accumulate(&after_wait_ns, kt_length(charge->range));
    kt_cite_total(search->candidate, "after_wait_ns", KT_UNIT_NS, after_wait_ns);
}

static bool is_between_launches(const kt_review *review, int64_t gaps)
{
    int64_t steps = review->analysis->frames.count;
    double time_ns = (double)review->candidate->time_ns;
    if (!steps)
        return gaps >= MANY_GAPS && time_ns < (double)gaps * SHORT_GAP_NS;
    bool has_long_gap = (double)review->culprit->longest_ns > time_ns / (double)steps / 2;
    return gaps >= MANY_GAPS * steps && !has_long_gap;
}

static const char *advise(kt_review *review, int64_t gaps)
{
    double after_wait_ns = kt_cited(review->candidate, "after_wait_ns");
    const char *about_waits =
        isnan(after_wait_ns)
            ? " This trace does not see waits, which look the same; \"kerntime record\" tells them apart."
        : after_wait_ns > kt_cited(review->candidate, "idle_ns") / 2
            ? " It follows a wait for the GPU: run before that wait, it would overlap the GPU's work."
            : "";
    bool is_named =
        review->culprit->scope || review->site->line || review->site->next_line || !review->candidate->count;
    const char *fix =
        2 * kt_cited(review->candidate, "migrations_to_host") > (double)gaps
            ? "This code faults on unified memory that the GPU holds: prefetch that to the host first, or make the "
              "code cheaper."
        : is_between_launches(review, gaps)
            ? kt_say(review->workspace,
                     "This code runs in short pieces between launches: make it cheaper, or run it less often. %s",
                     kt_advice(review, KT_ADVICE_BATCH))
            : kt_say(review->workspace,
                     "Prepare the next %s's data on another thread or process, or make this code cheaper.",
                     review->analysis->frames.count ? review->analysis->frames.noun : "step");
    return kt_say(review->workspace, "%s%s%s%s", fix, about_waits, is_named ? "" : " ",
                  is_named ? "" : kt_advice(review, KT_ADVICE_ANNOTATE));
}

/* Work that is launched sooner may also run beside other work, and so gain more than the GPU was idle. */
static bool gains_by_overlap(const kt_review *review)
{
    int64_t idle_ns = 0;
    KT_EACH(device, &review->analysis->devices)
        kt_accumulate(&idle_ns, device->steady.idle_ns);
    return review->device->queues.count > 1 && review->candidate->saving_ns > idle_ns;
}

static void report(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    int64_t gaps = kt_is_mostly_culprit(review) ? review->culprit->count : review->candidate->count;
    kt_cite_integer(review->candidate, "gaps", KT_UNIT_COUNT, review->candidate->count);
    const char *activity = kt_tell_activity(review);
    const char *what =
        gaps ? kt_say(workspace, "Host code%s%s%s keeps the GPU waiting %s", kt_tell_where(review), activity,
                      *activity ? "," : "", gaps == 1 ? "once" : kt_counted(workspace, gaps, "time", "times"))
             : "Host code takes nearly as long as the GPU's work";
    const char *fix = kt_say(workspace, "moving that code off the launching thread%s",
                             gains_by_overlap(review) ? ", so that the queues also overlap more," : "");
    kt_propose(review, what, fix, advise(review, gaps));
}

const kt_rule kt_host_bound_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_HOST};
