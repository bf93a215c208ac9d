/* Has each rule search one part of a trace, and prices the changes that they return. */
#include "analysis/findings/kernel_rule.h"
#include "analysis/findings/stages.h"
#include "analysis/graph/path.h"

#define ROW(id) {#id, &kt_##id##_rule},
const kt_rule_row kt_rules[KT_RULE_COUNT] = {KT_RULES(ROW)};

/* A change that could save less than this share at the very best is not replayed. */
#define WORTH_PRICING 0.01

static kt_ranges steady_state_of(kt_workspace *workspace, const kt_timeline *timeline)
{
    kt_ranges all = {.allocator = &workspace->allocator};
    KT_EACH(device, &timeline->devices) {
        kt_ranges more = kt_ranges_union(&all, &device->steady);
        kt_array_free(&all);
        all = more;
    }
    return all;
}

static bool is_steady(const kt_search *search, uint32_t node)
{
    return search->replay->lengths_ns[node] ||
           (!kt_length(kt_node_at(search, node)->range) &&
            kt_ranges_touch(&search->replay->ranges, kt_node_at(search, node)->range));
}

static void list_steady(kt_search *search)
{
    const kt_timeline *timeline = search->timeline;
    for (size_t cause = 0; cause < KT_CAUSE_COUNT; cause++)
        search->host_nodes[cause].allocator = &search->workspace->allocator;
    for (uint32_t number = 1; number < search->graph->nodes.count; number++)
        if (kt_is_on_host(kt_node_at(search, number)) && is_steady(search, number))
            kt_append(&search->host_nodes[kt_node_at(search, number)->cause], number);

    search->work.allocator = &search->workspace->allocator;
    for (uint32_t place = 0; place < search->trace->gpu.count; place++) {
        uint32_t node = search->graph->work_nodes[place];
        if (node && timeline->gpu[place].is_work && is_steady(search, node) && !kt_holds_work(timeline, place))
            kt_append(&search->work, place);
    }
}

/* A change saves no more than the time that it takes out, and the idle time that a dropped edge lets others fill. */
static bool could_matter(const kt_search *search)
{
    int64_t most_ns = 0;
    KT_EACH(edit, search->change) {
        if (edit->dropped_edges || edit->drops_latency)
            return true;
        kt_accumulate(&most_ns, edit->removed_ns);
    }
    return kt_ratio(most_ns, search->replay->measured_ns) >= WORTH_PRICING;
}

static int64_t quote(void *context, kt_rule_set fixes)
{
    kt_diagnosis *diagnosis = context;
    KT_EACH(known, &diagnosis->quotes)
        if (known->fixes == fixes)
            return known->saving_ns;
    const kt_change *changes[KT_RULE_COUNT];
    size_t count = 0;
    for (size_t rule = 0; rule < KT_RULE_COUNT; rule++)
        if (fixes & kt_only(rule))
            changes[count++] = &diagnosis->changes[rule];
    int64_t saving_ns = count ? kt_price(diagnosis->replay, changes, count) : 0;
    kt_append(&diagnosis->quotes, (kt_quote){0, fixes, saving_ns});
    return saving_ns;
}

static void cite_range(kt_search *search, kt_replay *replay)
{
    if (!search->at_best.count)
        return;
    const kt_change *worst = &search->at_worst, *best = &search->at_best;
    kt_cite_total(search->candidate, "least_saving_ns", KT_UNIT_NS, kt_price(replay, &worst, 1));
    kt_cite_total(search->candidate, "most_saving_ns", KT_UNIT_NS, kt_price(replay, &best, 1));
}

static int by_place(const void *a, const void *b)
{
    return KT_DESCENDING(((const kt_instance *)b)->place, ((const kt_instance *)a)->place);
}

static void run_rules(kt_search *search, kt_diagnosis *diagnosis)
{
    kt_change *changes = kt_scratch(search->workspace, KT_RULE_COUNT, sizeof *changes);
    diagnosis->changes = changes;
    kt_rule_set offered = 0;
    for (size_t number = 0; number < KT_RULE_COUNT; number++) {
        const kt_rule *rule = kt_rules[number].rule;
        if (!rule->search)
            continue;
        search->change = &changes[number];
        search->change->allocator = &search->workspace->allocator;
        search->calls.count = search->operations.count = search->at_best.count = search->at_worst.count = 0;
        kt_candidate *candidate = search->candidate = &diagnosis->candidates[number];
        rule->search(search);
        if (search->code && (search->change->count || candidate->is_found))
            kt_find_sites(search, rule);
        if (!search->change->count)
            continue;
        if (search->at_best.count)
            KT_SORT(&search->operations, by_place);
        if (could_matter(search)) {
            offered |= kt_only(number);
            candidate->saving_ns = quote(diagnosis, kt_only(number));
            cite_range(search, diagnosis->replay);
        }
        candidate->is_found = true;
        candidate->weight_ns = KT_MAX(candidate->weight_ns, candidate->saving_ns);
        kt_find_culprits(search, rule);
    }
    kt_plan plan = kt_make_plan(offered, diagnosis->measured_ns, quote, diagnosis);
    for (size_t row = 0; row < plan.count; row++)
        diagnosis->planned |= kt_only(plan.rules[row]);
}

const kt_diagnosis *kt_make_diagnosis(kt_workspace *workspace, const kt_summary *summary, const kt_graph *graph,
                                      const kt_idle *idle, kt_code_finder *code)
{
    const kt_timeline *timeline = summary->timeline;
    kt_diagnosis *diagnosis = kt_scratch(workspace, 1, sizeof *diagnosis);
    diagnosis->part_count = 1;
    diagnosis->usual_frame_ns = timeline->usual_frame_ns;
    diagnosis->slow_excess_ns = timeline->slow_excess_ns;
    diagnosis->has_inferred_edges = graph->has_inferred_edges;
    diagnosis->quotes.allocator = &workspace->allocator;
    kt_ranges steady = steady_state_of(workspace, timeline);
    if (!kt_ranges_length(&steady) || kt_ranges_length(&steady) > KT_LONGEST_REPLAY_NS)
        return diagnosis;

    diagnosis->replay = kt_prepare_replay(workspace, graph, timeline->trace, steady);
    diagnosis->measured_ns = diagnosis->replay->measured_ns;
    diagnosis->replayed_ns = diagnosis->replay->replayed_ns;
    diagnosis->critical_path = kt_find_critical_path(diagnosis->replay);

    kt_search search = {workspace,
                        timeline->trace,
                        summary->model,
                        timeline,
                        summary,
                        graph,
                        idle,
                        diagnosis->replay,
                        &diagnosis->critical_path,
                        code,
                        .is_replaced = kt_scratch(workspace, timeline->trace->gpu.count, sizeof(bool)),
                        .at_best.allocator = &workspace->allocator,
                        .at_worst.allocator = &workspace->allocator,
                        .calls.allocator = &workspace->allocator,
                        .operations.allocator = &workspace->allocator};
    list_steady(&search);
    search.hitch_ns = kt_measure_hitches(&search);
    search.survey = kt_survey_kernels(&search);
    diagnosis->framework = kt_framework_of(&search);
    run_rules(&search, diagnosis);
    return diagnosis;
}
