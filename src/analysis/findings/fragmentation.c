/* Memory that an allocator holds in pieces which are too small for what it is asked for. */
#include "analysis/findings/rule.h"

/* Every caching allocator has some slack. */
#define LEAST_SHARE 0.25
#define LEAST_BYTES (INT64_C(256) << 20)

#define ADVICE                                                                                                         \
    "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, so that free pieces can be joined; or keep sizes the same " \
    "from step to step, and allocate long-lived tensors first."

static void report_device(kt_review *review, const kt_memory_summary *memory)
{
    const kt_analysis *analysis = review->analysis;
    const kt_counter_summary *stranded = kt_find_counter(analysis, memory->device, KT_COUNTER_MEMORY_STRANDED);
    const kt_counter_summary *reserved = kt_find_counter(analysis, memory->device, KT_COUNTER_MEMORY_USED);
    if (!stranded || !reserved || !stranded->timeline.count)
        return;
    kt_refusal refusal = kt_last_refusal(analysis, memory->device);
    bool has_failed = refusal.bytes && refusal.stranded_bytes >= refusal.bytes;
    int64_t reserved_bytes = kt_round(reserved->max);
    int64_t stranded_bytes = has_failed ? refusal.stranded_bytes : kt_round(stranded->last);
    /* What lay free as the cache last grew is no loss if it was needed at the peak. */
    int64_t lost_bytes = KT_MIN(stranded_bytes, reserved_bytes - memory->peak_bytes);
    if (!has_failed && (lost_bytes < LEAST_BYTES || !(kt_ratio(lost_bytes, reserved_bytes) >= LEAST_SHARE)))
        return;

    *review->candidate = (kt_candidate){0};
    kt_cite_integer(review->candidate, "reserved_bytes", KT_UNIT_BYTES, reserved_bytes);
    kt_cite_integer(review->candidate, "peak_bytes", KT_UNIT_BYTES, memory->peak_bytes);
    kt_cite_integer(review->candidate, "stranded_bytes", KT_UNIT_BYTES, stranded_bytes);
    kt_cite_integer(review->candidate, "refused_bytes", KT_UNIT_BYTES, has_failed ? refusal.bytes : KT_ABSENT);
    kt_point_at_stack(review, has_failed ? refusal.stack : 0);
    const char *summary =
        has_failed ? kt_say(review->workspace, "An allocation of %s failed while %s lay free in smaller pieces.",
                            kt_format_bytes(refusal.bytes).text, kt_format_bytes(stranded_bytes).text)
                   : kt_say(review->workspace,
                            "The allocator reserved %s for a peak of %s, with %s free in pieces that it could not use.",
                            kt_format_bytes(reserved_bytes).text, kt_format_bytes(memory->peak_bytes).text,
                            kt_format_bytes(stranded_bytes).text);
    kt_finding *finding = kt_add_finding(review, summary, ADVICE);
    int64_t time_ns = has_failed ? refusal.time_ns : kt_array_last(&stranded->timeline)->time_ns;
    finding->device = memory->device;
    finding->severity = has_failed ? KT_SEVERITY_HIGH : KT_SEVERITY_LOW;
    finding->example = (kt_range){time_ns, time_ns};
}

static void report(kt_review *review)
{
    KT_EACH(memory, &review->analysis->memory)
        if (!strcmp(memory->kind, "device"))
            report_device(review, memory);
}

const kt_rule kt_fragmentation_rule = {.report = report, .always_reports = true};
