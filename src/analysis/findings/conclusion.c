/* Has each rule report on the whole trace, and puts the findings in order. */
#include "analysis/findings/stages.h"

/* A replay that misses the measured time by more than this share is pointed out. */
#define NOTABLE_ERROR 0.01

kt_severity kt_severity_of(double share)
{
    return isnan(share)    ? KT_SEVERITY_INFO
           : share >= 0.25 ? KT_SEVERITY_HIGH
           : share >= 0.1  ? KT_SEVERITY_MEDIUM
                           : KT_SEVERITY_LOW;
}

/* Time worth showing, then gpu_bound, then lesser time, then what has none. */
static int tier_of(const kt_finding *finding)
{
    if (finding->recoverable_ns == KT_ABSENT)
        return strcmp(finding->id, "gpu_bound") ? 3 : 1;
    return finding->share >= KT_WORTH_SHOWING || finding->opens_plan ? 0 : 2;
}

int kt_by_importance(const void *a, const void *b)
{
    const kt_finding *left = a;
    const kt_finding *right = b;
    int order = tier_of(left) - tier_of(right);
    order = order ? order : KT_DESCENDING(left->recoverable_ns, right->recoverable_ns);
    order = order ? order : KT_DESCENDING(left->severity, right->severity);
    order = order ? order : KT_DESCENDING(right->device, left->device);
    return order ? order : strcmp(left->id, right->id);
}

/* Each part priced only some sets of fixes, and the best of those within this one is the least that it saves there. */
static int64_t add_up_quotes(void *context, kt_rule_set fixes)
{
    const kt_diagnosis *diagnosis = context;
    int64_t total_ns = 0;
    int64_t best_ns = 0;
    KT_EACH(quote, &diagnosis->quotes) {
        best_ns = quote->fixes & ~fixes ? best_ns : KT_MAX(best_ns, quote->saving_ns);
        if (quote == kt_array_last(&diagnosis->quotes) || quote[1].part != quote->part) {
            kt_accumulate(&total_ns, best_ns);
            best_ns = 0;
        }
    }
    return total_ns;
}

static kt_rule_set publish_plan(kt_workspace *workspace, const kt_diagnosis *diagnosis, kt_analysis *analysis)
{
    kt_rule_set offered = 0;
    KT_EACH(quote, &diagnosis->quotes)
        offered |= quote->fixes;
    kt_plan plan = kt_make_plan(offered, diagnosis->measured_ns, add_up_quotes, (void *)diagnosis);
    analysis->plan.items = kt_keep(workspace, plan.count, sizeof(kt_plan_row));
    analysis->plan.count = plan.count;
    kt_rule_set planned = 0;
    for (size_t row = 0; row < plan.count; row++) {
        analysis->plan.items[row] = (kt_plan_row){kt_rules[plan.rules[row]].id, plan.savings_ns[row],
                                                  kt_ratio(plan.savings_ns[row], diagnosis->measured_ns)};
        planned |= kt_only(plan.rules[row]);
    }
    return planned;
}

const kt_device_summary *kt_device_or_busiest(const kt_analysis *analysis, uint32_t wanted)
{
    const kt_device_summary *busiest = analysis->devices.count ? analysis->devices.items : NULL;
    KT_EACH(device, &analysis->devices) {
        if (device->device == wanted)
            return device;
        busiest = device->whole.busy_ns > busiest->whole.busy_ns ? device : busiest;
    }
    return busiest;
}

static void report(kt_review *review, size_t number, bool is_planned)
{
    static const kt_culprit none = {.device = KT_NONE};
    static const kt_site nowhere = {.kind = KT_SITE_LIBRARY};
    const kt_rule *rule = kt_rules[number].rule;
    kt_candidate candidate = review->diagnosis->candidates[number];
    review->id = kt_rules[number].id;
    review->is_planned = is_planned;
    review->candidate = &candidate;
    review->culprit = candidate.culprit_count ? candidate.culprits : &none;
    const kt_site *site = kt_choose_site(&candidate.sites, &review->site_share);
    review->site = site ? site : &nowhere;
    review->device = kt_device_or_busiest(review->analysis, review->culprit->device);
    if ((candidate.is_found || !rule->search) && (is_planned || kt_is_worth_listing(review) || rule->always_reports))
        rule->report(review);
    review->candidate = NULL;
    review->culprit = NULL;
    review->site = NULL;
}

/* Fixes that gain much only together come first too. */
static void promote_plan(kt_review *review)
{
    const kt_analysis *analysis = review->analysis;
    for (size_t row = 1; row < analysis->plan.count; row++) {
        const kt_plan_row *rows = analysis->plan.items;
        if (rows[row - 1].share >= KT_WORTH_SHOWING || rows[row].share < 2 * KT_WORTH_SHOWING)
            continue;
        KT_EACH(finding, &review->findings)
            for (size_t earlier = 0; earlier <= row; earlier++)
                finding->opens_plan |= !strcmp(finding->id, rows[earlier].id);
    }
}

static void add_note(kt_workspace *workspace, kt_trust *trust, const char *note)
{
    const char **notes = (const char **)kt_keep(workspace, trust->notes.count + 1, sizeof *notes);
    for (size_t i = 0; i < trust->notes.count; i++)
        notes[i] = trust->notes.items[i];
    notes[trust->notes.count++] = note;
    trust->notes.items = notes;
}

static void assess_replay(kt_workspace *workspace, const kt_diagnosis *diagnosis, kt_trust *trust)
{
    trust->replay_error = kt_ratio(diagnosis->replayed_ns - diagnosis->measured_ns, diagnosis->measured_ns);
    if (fabs(trust->replay_error) > NOTABLE_ERROR)
        add_note(workspace, trust,
                 kt_say(workspace,
                        "Some times contradict what waited for what, so the unchanged replay misses the measured time "
                        "by %s. Savings are no more exact than that.",
                        kt_percent(fabs(trust->replay_error)).text));
    if (diagnosis->has_inferred_edges)
        add_note(workspace, trust,
                 "The trace does not say which queues wait for which. That is inferred from timing, so savings may be "
                 "too low.");
}

void kt_conclude(kt_workspace *workspace, const kt_diagnosis *diagnosis, kt_analysis *analysis)
{
    analysis->critical_path = diagnosis->critical_path;
    analysis->preview = diagnosis->preview;
    assess_replay(workspace, diagnosis, &analysis->trust);
    kt_rule_set planned = publish_plan(workspace, diagnosis, analysis);

    kt_review review = {workspace, analysis, diagnosis, .findings.allocator = &workspace->allocator};
    for (size_t number = 0; number < KT_RULE_COUNT; number++)
        report(&review, number, planned & kt_only(number));
    promote_plan(&review);
    KT_SORT(&review.findings, kt_by_importance);
    KT_PUBLISH(workspace, &analysis->findings, &review.findings);
    analysis->verdict = kt_write_verdict(workspace, analysis);
}
