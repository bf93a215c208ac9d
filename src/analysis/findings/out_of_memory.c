/* An allocation that failed, and would have however the free memory lay. */
#include "analysis/findings/rule.h"

kt_refusal kt_last_refusal(const kt_analysis *analysis, uint32_t device)
{
    const kt_counter_summary *refused = kt_find_counter(analysis, device, KT_COUNTER_MEMORY_REFUSED);
    const kt_counter_summary *stranded = kt_find_counter(analysis, device, KT_COUNTER_MEMORY_STRANDED);
    if (!refused || !stranded || !refused->timeline.count)
        return (kt_refusal){0};
    kt_refusal refusal = {kt_array_last(&refused->timeline)->time_ns, kt_round(refused->last),
                          .stack = refused->last_stack};
    KT_EACH(level, &stranded->timeline)
        if (level->time_ns <= refusal.time_ns)
            refusal.stranded_bytes = kt_round(level->value);
    return refusal;
}

static void report(kt_review *review)
{
    KT_EACH(memory, &review->analysis->memory) {
        kt_refusal refusal = kt_last_refusal(review->analysis, memory->device);
        if (refusal.stranded_bytes >= refusal.bytes || strcmp(memory->kind, "device") != 0)
            continue;
        *review->candidate = (kt_candidate){0};
        kt_cite_integer(review->candidate, "refused_bytes", KT_UNIT_BYTES, refusal.bytes);
        kt_cite_integer(review->candidate, "stranded_bytes", KT_UNIT_BYTES, refusal.stranded_bytes);
        kt_cite_integer(review->candidate, "peak_bytes", KT_UNIT_BYTES, memory->peak_bytes);
        kt_point_at_stack(review, refusal.stack);
        kt_finding *finding = kt_add_finding(
            review,
            kt_say(review->workspace, "An allocation of %s failed, with only %s free in the allocator's cache.",
                   kt_format_bytes(refusal.bytes).text, kt_format_bytes(refusal.stranded_bytes).text),
            "Hold less at once, starting with the largest holders at the peak: a smaller batch, narrower types, or "
            "activations that are computed again.");
        finding->device = memory->device;
        finding->severity = KT_SEVERITY_HIGH;
        finding->example = (kt_range){refusal.time_ns, refusal.time_ns};
    }
}

const kt_rule kt_out_of_memory_rule = {.report = report, .always_reports = true};
