/* Many short operations, each launched into an empty queue. The fix makes one launch of each unbroken run of them,
 * whose work then runs back to back. */
#include "analysis/findings/rule.h"

/* A shorter run is not worth capturing. */
#define FEWEST_IN_A_RUN 4

/* Every device leaves a moment between queued operations. It is a fault only if they are hardly longer than that. */
#define MUCH_TIME_BETWEEN 0.25

/* With fewer launches into an empty queue than this share, the host is late only now and then. */
#define OFTEN_LATE 0.1

typedef struct run {
    uint32_t last;   /* node */
    size_t launches; /* so far */
    kt_places held;  /* the nodes after its first launch, until it is long enough */
} run;

static bool continues(const kt_search *search, const run *run, uint32_t number)
{
    kt_edges edges = kt_edges_of(search->graph, number);
    KT_EACH(edge, &edges) {
        const kt_node *before = kt_node_at(search, edge->from);
        if (edge->from == run->last || (kt_is_on_host(before) && before->cause == KT_CAUSE_PROFILER))
            return true;
    }
    return false;
}

static void merge(kt_search *search, uint32_t number)
{
    const kt_node *node = kt_node_at(search, number);
    kt_remove_node(search, number);
    if (node->role == KT_ROLE_CALL)
        kt_append(&search->calls, (kt_instance){.place = node->event});
}

static void merge_runs(kt_search *search)
{
    run *runs = kt_scratch(search->workspace, search->trace->tracks.count, sizeof *runs);
    KT_EACH(number, &search->host_nodes[KT_CAUSE_LAUNCH]) {
        const kt_node *node = kt_node_at(search, *number);
        run *run = &runs[node->track];
        run->held.allocator = &search->workspace->allocator;
        if (!continues(search, run, *number))
            run->launches = run->held.count = 0;
        run->last = *number;
        if (run->launches)
            kt_append(&run->held, *number);
        run->launches += node->role == KT_ROLE_CALL;
        if (run->launches < FEWEST_IN_A_RUN)
            continue;
        KT_EACH(held, &run->held)
            merge(search, *held);
        run->held.count = 0;
    }
}

/* Tiny work that has been launched together already can still be fused. */
static void close_pauses(kt_search *search, bool is_tiny)
{
    bool *is_merged = kt_scratch(search->workspace, search->trace->host.count, sizeof *is_merged);
    KT_EACH(call, &search->calls)
        is_merged[call->place] = true;
    KT_EACH(place, &search->work) {
        uint32_t node = search->graph->work_nodes[*place];
        uint32_t launch = kt_launch_place(search->model, &search->trace->gpu.items[*place]);
        if (is_tiny || (launch != KT_NONE && is_merged[launch]))
            kt_append(search->change, (kt_edit){node, .drops_latency = true});
    }
    kt_free(&search->workspace->allocator, is_merged);
}

static void search(kt_search *search)
{
    const kt_timeline *timeline = search->timeline;
    int64_t queued_ns = 0;
    int64_t busy_ns = 0;
    for (size_t i = 0; i < timeline->devices.count; i++) {
        kt_accumulate(&queued_ns, search->idle->devices[i].queued_ns);
        kt_accumulate(&busy_ns, timeline->devices.items[i].summary.steady.busy_ns);
    }
    merge_runs(search);
    close_pauses(search, kt_ratio(queued_ns, busy_ns) >= MUCH_TIME_BETWEEN && search->work.count >= FEWEST_IN_A_RUN);

    int64_t gaps = 0;
    uint32_t last_gap = KT_NONE;
    KT_EACH(charge, &search->idle->charges) {
        gaps += charge->cause == KT_CAUSE_LAUNCH && charge->gap != last_gap;
        last_gap = charge->cause == KT_CAUSE_LAUNCH ? charge->gap : last_gap;
    }
    kt_candidate *candidate = search->candidate;
    kt_cite_total(candidate, "operations", KT_UNIT_COUNT, (int64_t)search->work.count);
    kt_cite_integer(candidate, "median_operation_ns", KT_UNIT_NS,
                    search->graph->latencies[timeline->busiest->summary.device].median_work_ns);
    kt_cite_total(candidate, "launches_into_empty_queue", KT_UNIT_COUNT, gaps);
    kt_cite_total(candidate, "between_queued_ns", KT_UNIT_NS, queued_ns);
}

static void report(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    kt_candidate *candidate = review->candidate;
    kt_cite_real(candidate, "mean_queue_depth", KT_UNIT_REAL, review->device->mean_queue_depth);
    double queued_ns = kt_cited(candidate, "between_queued_ns");
    bool is_queued = queued_ns > kt_cited(candidate, "idle_ns") / 2 &&
                     queued_ns >= MUCH_TIME_BETWEEN * (double)review->device->steady.busy_ns;
    const char *operations =
        kt_counted(workspace, kt_round(kt_cited(candidate, "operations")), "operation", "operations");
    const char *where = review->culprit->scope ? kt_tell_where(review) : "";
    if (*where && kt_is_mostly_culprit(review) && review->culprit->count < candidate->count)
        where = kt_say(workspace, ", mostly%s", where);
    const char *what = kt_say(workspace, "%s, typically of %s, %s%s", operations,
                              kt_format_time(kt_round(kt_cited(candidate, "median_operation_ns"))).text,
                              is_queued              ? "are short beside the pauses between them"
                              : candidate->saving_ns ? "finish faster than they are launched"
                                                     : "take little longer than their launches",
                              where);
    double late = kt_cited(candidate, "launches_into_empty_queue");
    if (!is_queued && candidate->saving_ns && late && late < OFTEN_LATE * kt_cited(candidate, "operations"))
        what = kt_say(workspace, "Of %s, %s launched into an empty queue%s", operations,
                      kt_counted(workspace, kt_round(late), "is", "are"), where);
    kt_propose(review, what, is_queued ? "merging them" : "launching them together",
               kt_advice(review, is_queued ? KT_ADVICE_FUSE : KT_ADVICE_BATCH));
}

const kt_rule kt_launch_bound_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_LAUNCH};
