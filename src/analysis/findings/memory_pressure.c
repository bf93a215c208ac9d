/* Device memory that is nearly full. */
#include "analysis/findings/rule.h"

#define NEARLY_FULL 0.9

static void take_peak(kt_sample *peak, const kt_series *levels)
{
    KT_EACH(level, levels)
        *peak = level->value > peak->value ? *level : *peak;
}

static void report(kt_inquiry *inquiry, uint32_t device, kt_sample peak)
{
    kt_draft *draft = inquiry->draft;
    int64_t capacity =
        kt_detail_integer(draft->tables, draft->trace->devices.items[device].detail, KT_KEY_MEMORY_BYTES);
    double share = kt_ratio(kt_round(peak.value), capacity);
    if (!(share >= NEARLY_FULL))
        return;
    kt_finding *finding = kt_open_finding(inquiry, KT_ABSENT);
    finding->device = device;
    finding->severity = KT_SEVERITY_MEDIUM;
    finding->example = (kt_range){peak.time_ns, peak.time_ns};
    kt_cite_real(finding, "peak_bytes", KT_UNIT_BYTES, peak.value);
    kt_cite_integer(finding, "capacity_bytes", KT_UNIT_BYTES, capacity);
    kt_cite_real(finding, "used_share", KT_UNIT_SHARE, share);
    finding->summary =
        kt_say(draft->workspace, "Device memory reached %s of %s (%s).", kt_format_bytes(kt_round(peak.value)).text,
               kt_format_bytes(capacity).text, kt_percent(share).text);
    finding->advice = "Unless the program reserves it on purpose, leave more room: a smaller batch, narrower types, or "
                      "buffers freed sooner.";
}

void kt_find_memory_pressure(kt_inquiry *inquiry)
{
    kt_draft *draft = inquiry->draft;
    kt_sample *peaks = kt_scratch(draft->workspace, draft->trace->devices.count, sizeof *peaks);
    KT_EACH(memory, &draft->analysis->memory)
        if (memory->capacity_bytes != KT_ABSENT)
            take_peak(&peaks[memory->device], &memory->timeline);
    KT_EACH(counter, &draft->analysis->counters)
        if (counter->device != KT_NONE && !strcmp(counter->name, KT_COUNTER_MEMORY_USED))
            take_peak(&peaks[counter->device], &counter->timeline);
    for (uint32_t device = 0; device < draft->trace->devices.count; device++)
        report(inquiry, device, peaks[device]);
}
