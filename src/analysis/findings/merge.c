/* The diagnosis of a long trace, from those of its parts. */
#include "analysis/findings/stages.h"

static bool is_total(const kt_candidate *candidate, size_t place)
{
    return candidate->totals >> place & 1;
}

static void add_totals(kt_candidate *to, const kt_candidate *from)
{
    for (size_t i = 0; i < from->evidence_count; i++)
        if (is_total(from, i))
            kt_cite_total(to, from->evidence[i].key, from->evidence[i].unit, from->evidence[i].integer);
}

static void take_words(kt_workspace *workspace, kt_candidate *whole, const kt_candidate *part)
{
    const kt_candidate earlier = *whole;
    whole->weight_ns = part->weight_ns;
    whole->summary = kt_keep_text(workspace, part->summary);
    whole->advice = kt_keep_text(workspace, part->advice);
    whole->evidence_count = part->evidence_count;
    whole->totals = part->totals;
    for (size_t i = 0; i < part->evidence_count; i++) {
        whole->evidence[i] = part->evidence[i];
        if (part->evidence[i].unit == KT_UNIT_TEXT)
            whole->evidence[i].text = kt_keep_text(workspace, part->evidence[i].text);
    }
    add_totals(whole, &earlier);
}

static void merge_candidate(kt_workspace *workspace, kt_candidate *whole, const kt_candidate *part)
{
    if (!whole->is_found || part->weight_ns > whole->weight_ns)
        take_words(workspace, whole, part);
    else
        add_totals(whole, part);
    whole->is_found = true;
    whole->devices |= part->devices;
    kt_accumulate(&whole->saving_ns, part->saving_ns);
    kt_accumulate(&whole->count, part->count);
    kt_accumulate(&whole->time_ns, part->time_ns);
    kt_merge_culprits(workspace, whole, part);
    kt_merge_sites(&whole->sites, &part->sites);
}

void kt_merge_diagnosis(kt_workspace *workspace, kt_diagnosis *whole, const kt_diagnosis *part)
{
    whole->quotes.allocator = &workspace->allocator;
    KT_EACH(quote, &part->quotes)
        kt_append(&whole->quotes, (kt_quote){whole->part_count + quote->part, quote->fixes, quote->saving_ns});
    whole->part_count += part->part_count;
    if (!whole->measured_ns && part->replay)
        whole->preview = kt_make_preview(workspace, part);

    /* The weightiest part so far gives the usual frame. */
    if (part->usual_frame_ns && (!whole->usual_frame_ns || part->measured_ns > whole->measured_ns / whole->part_count))
        whole->usual_frame_ns = part->usual_frame_ns;
    kt_accumulate(&whole->measured_ns, part->measured_ns);
    kt_accumulate(&whole->replayed_ns, part->replayed_ns);
    kt_accumulate(&whole->slow_excess_ns, part->slow_excess_ns);
    whole->framework = whole->framework ? whole->framework : part->framework;
    whole->has_inferred_edges |= part->has_inferred_edges;
    kt_accumulate(&whole->critical_path.length_ns, part->critical_path.length_ns);
    for (size_t kind = 0; kind < KT_PATH_KIND_COUNT; kind++)
        kt_accumulate(&whole->critical_path.by_kind_ns[kind], part->critical_path.by_kind_ns[kind]);
    for (size_t rule = 0; rule < KT_RULE_COUNT; rule++)
        if (part->candidates[rule].is_found)
            merge_candidate(workspace, &whole->candidates[rule], &part->candidates[rule]);
}
