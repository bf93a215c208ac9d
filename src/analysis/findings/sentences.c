/* From a candidate to a finding, and the phrases that findings share. */
#include "analysis/findings/stages.h"
#include "analysis/model/calls.h"
#include "base/os/format.h"

/* A culprit with less than this share of a fault's time is not named. */
#define SOME_OF_IT 0.15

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

const char *kt_counted(kt_workspace *workspace, int64_t count, const char *one, const char *many)
{
    return kt_say(workspace, "%s %s", kt_format_count(count).text, count == 1 ? one : many);
}

static const char *name_of(const kt_culprit *culprit)
{
    return culprit->operation ? culprit->operation : culprit->scope ? culprit->scope : culprit->call;
}

/* A line says where better than the name of some Python call inside it does. */
static const char *name_beside_line(const kt_review *review)
{
    const char *name = name_of(review->culprit);
    return name && review->site->line && kt_names_python_call(name) ? NULL : name;
}

static double culprit_share(const kt_review *review)
{
    return kt_ratio(review->culprit->time_ns, review->candidate->time_ns);
}

bool kt_is_mostly_culprit(const kt_review *review)
{
    return culprit_share(review) >= KT_MOST_OF_IT;
}

static const char *tell_culprit(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    const kt_culprit *culprit = review->culprit;
    if (!name_beside_line(review) && (review->site->line || review->site->next_line))
        return "";
    const char *place = name_of(culprit) ? kt_say(workspace, "in %s", kt_shorten(workspace, name_of(culprit)))
                        : culprit->before && culprit->after && !strcmp(culprit->before, culprit->after)
                            ? kt_say(workspace, "between runs of %s", culprit->after)
                        : culprit->before && culprit->after
                            ? kt_say(workspace, "between %s and %s", culprit->before, culprit->after)
                        : culprit->after  ? kt_say(workspace, "before %s", culprit->after)
                        : culprit->before ? kt_say(workspace, "after %s", culprit->before)
                                          : NULL;
    if (!place || !(culprit_share(review) >= SOME_OF_IT))
        return "";
    return kt_is_mostly_culprit(review)
               ? kt_say(workspace, " %s", place)
               : kt_say(workspace, " (%s of that %s)", kt_percent(culprit_share(review)).text, place);
}

const char *kt_tell_where(kt_review *review)
{
    return kt_say(review->workspace, "%s%s", tell_culprit(review), kt_tell_sides(review));
}

/* The tensor's method that made the culprit's calls, by its operator or by PyTorch's own frame for it; or null. */
static const char *method_called(const kt_review *review)
{
    static const char binding[] = "THPVariable_";
    const kt_tables *tables = &review->analysis->trace->tables;
    if (!review->culprit->line || review->culprit->line != review->site->line)
        return NULL;
    if (review->culprit->scope && !strcmp(review->culprit->scope, "aten::item"))
        return "item";
    uint32_t source = review->analysis->lines.origins[review->site->stack].source;
    for (uint32_t stack = review->site->stack; stack > source; stack = kt_stack_node_at(tables, stack).parent) {
        const char *name = strstr(kt_stack_frame_at(tables, kt_stack_node_at(tables, stack).frame).function, binding);
        if (name)
            return kt_say(review->workspace, "%.*s", (int)strcspn(name + strlen(binding), "( "),
                          name + strlen(binding));
    }
    return NULL;
}

static const char *name_calls(kt_review *review, const char *one, const char *many)
{
    kt_workspace *workspace = review->workspace;
    const kt_culprit *culprit = review->culprit;
    const char *method = method_called(review);
    const char *scope = culprit->scope ? name_beside_line(review) : NULL;
    const char *calls = kt_counted(workspace, culprit->count, "call", "calls");
    if (method)
        return kt_say(workspace, "%s of `.%s()`", calls, method);
    if (!scope && !culprit->is_read_back && culprit->call)
        return kt_say(workspace, "%s of %s", calls, kt_shorten(workspace, culprit->call));
    calls = culprit->is_read_back ? kt_counted(workspace, culprit->count, "read-back", "read-backs")
                                  : kt_counted(workspace, culprit->count, one, many);
    if (scope)
        return kt_say(workspace, "%s in %s", calls, kt_shorten(workspace, scope));
    /* Python's frames do not say which method it was. */
    const char *framework = review->diagnosis->framework;
    bool is_pytorch = culprit->line && framework && !strcmp(framework, "pytorch");
    return culprit->is_read_back && is_pytorch ? kt_say(workspace, "%s (`.item()` or the like)", calls) : calls;
}

const char *kt_tell_calls(kt_review *review, const char *one, const char *many)
{
    kt_workspace *workspace = review->workspace;
    const kt_culprit *culprit = review->culprit;
    int64_t others = review->candidate->count - culprit->count;
    if (!culprit->count || !name_of(culprit) || !(culprit_share(review) >= SOME_OF_IT))
        return kt_counted(workspace, review->candidate->count, one, many);
    const char *named = name_calls(review, one, many);
    return others
               ? kt_say(workspace, "%s and %s other %s", named, kt_format_count(others).text, others == 1 ? one : many)
               : named;
}

/* A finding that names one line or one culprit speaks only of its devices. */
static kt_device_set devices_spoken_of(const kt_review *review)
{
    if (review->site->line && review->site->devices && review->site_share >= KT_MOST_OF_IT)
        return review->site->devices;
    bool is_named = name_of(review->culprit) && kt_is_mostly_culprit(review);
    return is_named ? review->culprit->devices : review->candidate->devices;
}

/* "0, 1, 2"; null for fewer than two. */
static const char *list_devices(const kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    kt_device_set devices = devices_spoken_of(review);
    const char *list = NULL;
    for (unsigned device = 0; device < 64 && devices & (devices - 1); device++)
        if (devices >> device & 1)
            list = list ? kt_say(workspace, "%s, %u", list, device) : kt_say(workspace, "%u", device);
    return list;
}

static void cite_culprit(kt_review *review)
{
    kt_candidate *candidate = review->candidate;
    const kt_culprit *culprit = review->culprit;
    kt_cite_text(candidate, "operation", culprit->operation);
    kt_cite_text(candidate, "scope", culprit->scope);
    kt_cite_text(candidate, "call", culprit->call);
    if (culprit->before || culprit->after)
        kt_cite_integer(candidate, "responsible_idle_ns", KT_UNIT_NS, culprit->time_ns);
    kt_cite_text(candidate, "before_gap", culprit->before);
    kt_cite_text(candidate, "after_gap", culprit->after);
    kt_cite_text(candidate, "devices", list_devices(review));
}

/* A smaller share is within the error of the replay. */
#define LEAST_SAVING 0.001

kt_finding *kt_add_finding(kt_review *review, const char *summary, const char *advice)
{
    const kt_candidate *candidate = review->candidate;
    const kt_device_summary *device = review->device;
    cite_culprit(review);
    bool gains = kt_ratio(candidate->saving_ns, review->diagnosis->measured_ns) >= LEAST_SAVING;
    int64_t saving_ns = gains || review->is_planned ? candidate->saving_ns : KT_ABSENT;
    double share = kt_ratio(saving_ns, review->diagnosis->measured_ns);
    kt_finding finding = {
        .id = review->id,
        .device = device ? device->device : KT_NONE,
        .severity = kt_severity_of(share),
        .recoverable_ns = saving_ns,
        .share = share,
        .summary = summary,
        .advice = advice,
        .responsible = name_of(review->culprit),
        .example = review->culprit->longest_ns ? review->culprit->example
                   : device                    ? device->steady.range
                                               : review->analysis->range,
        .evidence = {kt_keep_copy(review->workspace, candidate->evidence, candidate->evidence_count,
                                  sizeof(kt_evidence)),
                     candidate->evidence_count},
    };
    kt_place_finding(review, &finding);
    kt_append(&review->findings, finding);
    return kt_array_last(&review->findings);
}

/* " (from 31 ms to 45 ms)" where the rule gives a range, unless something else limits the saving at both ends. */
static const char *tell_range(kt_review *review)
{
    double least_ns = kt_cited(review->candidate, "least_saving_ns");
    if (!(least_ns < 0.95 * kt_cited(review->candidate, "most_saving_ns")))
        return "";
    return kt_say(review->workspace, " (from %s to %s)", least_ns ? kt_format_time(kt_round(least_ns)).text : "nothing",
                  kt_format_time(kt_round(kt_cited(review->candidate, "most_saving_ns"))).text);
}

kt_finding *kt_propose(kt_review *review, const char *what, const char *fix, const char *advice)
{
    kt_workspace *workspace = review->workspace;
    int64_t saving_ns = review->candidate->saving_ns;
    int64_t measured_ns = review->diagnosis->measured_ns;
    const char *devices = list_devices(review);
    const char *gain = kt_is_worth_listing(review)
                           ? kt_say(workspace, "should save about %s of %s%s", kt_format_time(saving_ns).text,
                                    kt_format_time(measured_ns).text, tell_range(review))
                           : "pays only together with another fix";
    return kt_add_finding(
        review,
        kt_say(workspace, "%s%s%s; %s %s.", what, devices ? ", on GPUs " : "", devices ? devices : "", fix, gain),
        advice);
}
