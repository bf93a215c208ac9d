#include "analysis/findings/rule.h"

#include "base/os/format.h"

#define MOST_EVIDENCE 16

kt_severity kt_severity_of(double share)
{
    return isnan(share)    ? KT_SEVERITY_INFO
           : share >= 0.25 ? KT_SEVERITY_HIGH
           : share >= 0.1  ? KT_SEVERITY_MEDIUM
                           : KT_SEVERITY_LOW;
}

kt_finding *kt_open_finding(kt_inquiry *inquiry, int64_t recoverable_ns)
{
    kt_draft *draft = inquiry->draft;
    if (recoverable_ns != KT_ABSENT) {
        recoverable_ns = KT_MIN(KT_MAX(recoverable_ns, 0), inquiry->unclaimed_ns);
        inquiry->unclaimed_ns -= recoverable_ns;
    }
    double share = inquiry->steady ? kt_ratio(recoverable_ns, inquiry->steady->span_ns) : NAN;
    kt_finding finding = {
        .id = inquiry->id,
        .device = inquiry->device ? inquiry->device->summary->device : KT_NONE,
        .severity = kt_severity_of(share),
        .recoverable_ns = recoverable_ns,
        .share = share,
        .example = inquiry->steady ? inquiry->steady->range : draft->analysis->range,
        .evidence.items = kt_keep(draft->workspace, MOST_EVIDENCE, sizeof(kt_evidence)),
    };
    kt_append(&draft->findings, finding);
    return kt_array_last(&draft->findings);
}

/* While the display sets the pace, nothing else would shorten the run. */
kt_finding *kt_claim(kt_inquiry *inquiry, int64_t recoverable_ns)
{
    bool is_worth_it = kt_ratio(recoverable_ns, inquiry->steady->span_ns) >= KT_WORTH_LISTING;
    return is_worth_it && !inquiry->draft->timeline->refresh_rate ? kt_open_finding(inquiry, recoverable_ns) : NULL;
}

static void cite(kt_finding *finding, kt_evidence evidence)
{
    if (finding->evidence.count < MOST_EVIDENCE)
        finding->evidence.items[finding->evidence.count++] = evidence;
}

void kt_cite_integer(kt_finding *finding, const char *key, kt_unit unit, int64_t value)
{
    if (value != KT_ABSENT)
        cite(finding, (kt_evidence){key, unit, .integer = value});
}

void kt_cite_real(kt_finding *finding, const char *key, kt_unit unit, double value)
{
    if (!isfinite(value))
        return;
    cite(finding, kt_is_whole_number(unit) ? (kt_evidence){key, unit, .integer = kt_round(value)}
                                           : (kt_evidence){key, unit, .real = value});
}

void kt_cite_text(kt_finding *finding, const char *key, const char *text)
{
    if (text)
        cite(finding, (kt_evidence){key, KT_UNIT_TEXT, .text = text});
}

void kt_sum_up(kt_inquiry *inquiry, kt_finding *finding, const char *what, const char *fix)
{
    finding->summary =
        kt_say(inquiry->draft->workspace, "%s; %s should save about %s of %s.", what, fix,
               kt_format_time(finding->recoverable_ns).text, kt_format_time(inquiry->steady->span_ns).text);
}

kt_quantity kt_percent(double share)
{
    kt_quantity quantity = {"n/a"};
    if (share > 0 && share < 0.005)
        return (kt_quantity){"under 1%"};
    if (share >= 0.995 && share < 1)
        return (kt_quantity){"over 99%"};
    if (isfinite(share))
        kt_format(quantity.text, sizeof quantity.text, "%.0f%%", 100 * share);
    return quantity;
}

const char *kt_counted(kt_inquiry *inquiry, int64_t count, const char *one, const char *many)
{
    return kt_say(inquiry->draft->workspace, "%s %s", kt_format_count(count).text, count == 1 ? one : many);
}

/* The cause's time in the slow frames, beyond what as many usual ones have. */
static int64_t idle_in_excess(const kt_inquiry *inquiry, kt_cause cause)
{
    const kt_account *account = &inquiry->device->accounts[cause];
    const kt_frame_summary *frames = &inquiry->draft->analysis->frames;
    double as_usual_ns = (double)account->usual_ns * kt_ratio(frames->slow_count, frames->count - frames->slow_count);
    return KT_MAX(account->slow_ns - kt_round(as_usual_ns), 0);
}

/* Whether the cause's own fix would cure its slow frames too. Host code in them is usually other code. */
static bool explains_slow_frames(const kt_inquiry *inquiry, kt_cause cause)
{
    bool is_habitual =
        kt_ratio(inquiry->device->accounts[cause].usual_ns, inquiry->steady->span_ns) >= KT_WORTH_SHOWING;
    return cause == KT_CAUSE_ALLOCATION || cause == KT_CAUSE_COMPILATION ||
           ((cause == KT_CAUSE_SYNC || cause == KT_CAUSE_LAUNCH) && is_habitual);
}

int64_t kt_idle_to_claim(const kt_inquiry *inquiry, kt_cause cause)
{
    return inquiry->steady->idle_by_cause[cause] -
           (explains_slow_frames(inquiry, cause) ? 0 : idle_in_excess(inquiry, cause));
}

int64_t kt_excess_to_claim(const kt_inquiry *inquiry)
{
    int64_t elsewhere_ns = kt_ranges_length(&inquiry->device->timeline->one_offs);
    for (kt_cause cause = 0; cause < KT_CAUSE_COUNT; cause++)
        elsewhere_ns += explains_slow_frames(inquiry, cause) ? idle_in_excess(inquiry, cause) : 0;
    return inquiry->draft->timeline->slow_excess_ns > elsewhere_ns
               ? inquiry->draft->timeline->slow_excess_ns - elsewhere_ns
               : KT_ABSENT;
}

static const char *work_name(const kt_draft *draft, uint32_t place)
{
    return kt_short_name(draft->analysis, draft->trace->gpu.items[place].name);
}

const char *kt_cite_blame(kt_inquiry *inquiry, kt_finding *finding, kt_cause cause)
{
    kt_draft *draft = inquiry->draft;
    const kt_blame *worst = &inquiry->device->accounts[cause].worst;
    int64_t idle_ns = inquiry->steady->idle_by_cause[cause];
    kt_cite_integer(finding, "idle_ns", KT_UNIT_NS, idle_ns);
    if (!worst->idle_ns)
        return "";
    const char *before = work_name(draft, worst->before);
    const char *after = work_name(draft, worst->after);
    finding->example = worst->example;
    finding->responsible = worst->owner ? worst->owner : worst->call;
    kt_cite_text(finding, "scope", worst->owner);
    kt_cite_text(finding, "call", worst->call);
    kt_cite_integer(finding, "responsible_idle_ns", KT_UNIT_NS, worst->idle_ns);
    kt_cite_text(finding, "before_gap", before);
    kt_cite_text(finding, "after_gap", after);

    const char *place =
        finding->responsible
            ? kt_say(draft->workspace, "in %.*s", (int)kt_utf8_prefix(finding->responsible, 80), finding->responsible)
            : kt_say(draft->workspace, "between %s and %s", before, after);
    double share = kt_ratio(worst->idle_ns, idle_ns);
    if (share >= 0.75)
        return kt_say(draft->workspace, " %s", place);
    return share >= 0.15 ? kt_say(draft->workspace, " (%s of that %s)", kt_percent(share).text, place) : "";
}
