/* The GPU is kept fed, so the way to go faster is its work itself. */
#include "analysis/findings/rule.h"
#include "analysis/model/names.h"

/* Shares of the steady state: above the first it is fed, and above the second if nothing else is worth fixing. */
#define FED 0.75
#define MOSTLY_FED 0.5

/* Of the work's time. */
#define WORTH_FUSING 0.3

typedef struct part {
    const void *subject;
    int64_t time_ns;
} part;

typedef struct tally {
    KT_ARRAY(part) parts;
    kt_map numbers;
    part largest;
} tally;

static void add(tally *tally, const void *subject, int64_t time_ns)
{
    uint32_t number = kt_number_of(&tally->numbers, (uintptr_t)subject);
    if (number == tally->parts.count)
        kt_append(&tally->parts, (part){subject, 0});
    part *own = &tally->parts.items[number];
    kt_accumulate(&own->time_ns, time_ns);
    tally->largest = own->time_ns > tally->largest.time_ns ? *own : tally->largest;
}

static bool is_fed(const kt_inquiry *inquiry)
{
    const kt_breakdown *steady = inquiry->steady;
    bool has_better = false;
    for (size_t i = inquiry->first_finding; i < inquiry->draft->findings.count; i++)
        has_better |= inquiry->draft->findings.items[i].share >= KT_WORTH_SHOWING;
    return has_better ? kt_ratio(steady->compute_ns, steady->span_ns) >= FED
                      : kt_ratio(steady->busy_ns, steady->span_ns) >= MOSTLY_FED;
}

static const char *advise(kt_inquiry *inquiry, const kt_operation_summary *top)
{
    const kt_efficiency *efficiency = &top->efficiency;
    double warp = kt_device_limit(inquiry->draft->timeline, inquiry->device->timeline, KT_KEY_WARP_SIZE);
    if (efficiency->group_size / (ceil(efficiency->group_size / warp) * warp) < 0.8)
        return kt_say(inquiry->draft->workspace,
                      "The workgroup size of %s, %.0f, leaves lanes unused: make it a multiple of %.0f.",
                      top->short_name, efficiency->group_size, warp);
    if (efficiency->bound == KT_BOUND_MEMORY && efficiency->bandwidth_utilisation < 0.3)
        return kt_say(inquiry->draft->workspace,
                      "%s is limited by memory, yet reaches %s of the bandwidth: lay the data out so that neighbouring "
                      "threads read neighbouring addresses.",
                      top->short_name, kt_percent(efficiency->bandwidth_utilisation).text);
    if (top->family == kt_family_matrix || top->family == kt_family_convolution || top->family == kt_family_attention)
        return "The host is not in the way. Do less arithmetic: a narrower number format, smaller shapes, or sizes "
               "that are multiples of the kernels' tiles.";
    return kt_say(inquiry->draft->workspace, "The host is not in the way. Make %s cheaper, or run it less often.",
                  top->short_name);
}

void kt_find_gpu_bound(kt_inquiry *inquiry)
{
    kt_draft *draft = inquiry->draft;
    if (!is_fed(inquiry))
        return;
    tally rows = {.parts.allocator = draft->scratch, .numbers.allocator = draft->scratch};
    tally families = rows;
    KT_EACH(place, &inquiry->device->timeline->work)
        if (draft->gpu[*place].is_steady)
            add(&rows, kt_row_at(draft->summary, *place), kt_self_ns(draft->timeline, *place));
    int64_t total_ns = 0;
    int64_t element_wise_ns = 0;
    KT_EACH(row, &rows.parts) {
        const char *family = ((const kt_operation_summary *)row->subject)->family;
        add(&families, family, row->time_ns);
        kt_accumulate(&total_ns, row->time_ns);
        kt_accumulate(&element_wise_ns, family == kt_family_element_wise ? row->time_ns : 0);
    }
    const kt_operation_summary *top = rows.largest.subject;
    const char *family = families.largest.subject;
    if (!top)
        return;

    double top_share = kt_ratio(rows.largest.time_ns, total_ns);
    double family_share = kt_ratio(families.largest.time_ns, total_ns);
    kt_finding *finding = kt_open_finding(inquiry, KT_ABSENT);
    finding->responsible = top->short_name;
    finding->example = top->longest;
    kt_cite_real(finding, "busy_share", KT_UNIT_SHARE, kt_ratio(inquiry->steady->busy_ns, inquiry->steady->span_ns));
    kt_cite_text(finding, "operation", top->short_name);
    kt_cite_real(finding, "operation_share", KT_UNIT_SHARE, top_share);
    bool is_known = strcmp(family, "other") != 0;
    kt_cite_text(finding, "family", is_known ? family : NULL);
    kt_cite_real(finding, "family_share", KT_UNIT_SHARE, is_known ? family_share : NAN);
    kt_cite_real(finding, "element_wise_share", KT_UNIT_SHARE, kt_ratio(element_wise_ns, total_ns));
    bool says_more = is_known && family_share > top_share + 0.05;
    finding->summary = kt_say(
        draft->workspace, "The work itself sets the pace: %s takes %s of it%s.", top->short_name,
        kt_percent(top_share).text,
        says_more ? kt_say(draft->workspace, ", and all %s work %s", family, kt_percent(family_share).text) : "");
    finding->advice =
        kt_ratio(element_wise_ns, total_ns) >= WORTH_FUSING ? kt_advice(inquiry, KT_ADVICE_FUSE) : advise(inquiry, top);
}
