/* Device memory that is nearly full. */
#include "analysis/findings/rule.h"

#define NEARLY_FULL 0.9

static void take_peak(kt_sample *peak, const kt_series *levels)
{
    KT_EACH(level, levels)
        *peak = level->value > peak->value ? *level : *peak;
}

/* What the program itself had on the device, by its allocations; null if the trace has none. */
static const kt_memory_summary *own_memory(const kt_analysis *analysis, uint32_t device)
{
    KT_EACH(memory, &analysis->memory)
        if (memory->device == device && memory->capacity_bytes != KT_ABSENT && memory->holders.count)
            return memory;
    return NULL;
}

static const char *describe_holders(kt_review *review, const kt_memory_summary *memory)
{
    if (!memory)
        return "";
    const char *own =
        kt_say(review->workspace, " The program's allocations came to %s", kt_format_bytes(memory->peak_bytes).text);
    const kt_holder *largest = memory->holders.items;
    if (!kt_is_known_holder(largest))
        return kt_say(review->workspace, "%s.", own);
    return kt_say(review->workspace, "%s; the largest part, %s, is `%s`.", own, kt_format_bytes(largest->bytes).text,
                  largest->name);
}

/* `what` begins a sentence, and `limit` goes before the capacity. */
static bool report_peak(kt_review *review, uint32_t device, kt_sample peak, int64_t capacity, const char *what,
                        const char *limit)
{
    double share = kt_ratio(kt_round(peak.value), capacity);
    if (!(share >= NEARLY_FULL))
        return false;
    *review->candidate = (kt_candidate){0};
    kt_cite_real(review->candidate, "peak_bytes", KT_UNIT_BYTES, peak.value);
    kt_cite_integer(review->candidate, "capacity_bytes", KT_UNIT_BYTES, capacity);
    kt_cite_real(review->candidate, "used_share", KT_UNIT_SHARE, share);
    const kt_memory_summary *memory = own_memory(review->analysis, device);
    kt_point_at_stack(review, memory ? memory->holders.items[0].stack : 0);
    kt_finding *finding = kt_add_finding(
        review,
        kt_say(review->workspace, "%s reached %s of %s%s (%s).%s", what, kt_format_bytes(kt_round(peak.value)).text,
               limit, kt_format_bytes(capacity).text, kt_percent(share).text, describe_holders(review, memory)),
        *limit || review->analysis->graphics.passes.count
            ? "Unless the program reserves it on purpose, leave more room: compress textures, shrink render targets, "
              "or free what is not in view."
            : "Unless the program reserves it on purpose, leave more room: a smaller batch, narrower types, or buffers "
              "freed sooner.");
    finding->device = device;
    finding->severity = KT_SEVERITY_MEDIUM;
    finding->example = (kt_range){peak.time_ns, peak.time_ns};
    return true;
}

/* A heap's budget is what other programs leave of it. Past that, the driver moves memory out or refuses more. */
static void report_heaps(kt_review *review, uint32_t device)
{
    KT_EACH(memory, &review->analysis->memory)
        KT_EACH(heap, &memory->heaps)
            if (memory->device == device &&
                report_peak(review, device, (kt_sample){memory->peak_time_ns, (double)heap->peak_bytes},
                            heap->budget_bytes, kt_say(review->workspace, "Heap %d", (int)heap->index),
                            "its budget of "))
                return;
}

static void report(kt_review *review)
{
    const kt_analysis *analysis = review->analysis;
    kt_sample *peaks = kt_scratch(review->workspace, analysis->trace->devices.count, sizeof *peaks);
    KT_EACH(memory, &analysis->memory)
        if (memory->capacity_bytes != KT_ABSENT)
            take_peak(&peaks[memory->device], &memory->timeline);
    KT_EACH(counter, &analysis->counters)
        if (counter->device != KT_NONE && !strcmp(counter->name, KT_COUNTER_MEMORY_USED))
            take_peak(&peaks[counter->device], &counter->timeline);
    for (uint32_t device = 0; device < analysis->trace->devices.count; device++) {
        const kt_trace *trace = analysis->trace;
        int64_t capacity = kt_detail_integer(&trace->tables, trace->devices.items[device].detail, KT_KEY_MEMORY_BYTES);
        if (!report_peak(review, device, peaks[device], capacity, "Device memory", ""))
            report_heaps(review, device);
    }
}

const kt_rule kt_memory_pressure_rule = {.report = report, .always_reports = true};
