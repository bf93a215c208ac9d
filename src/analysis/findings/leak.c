/* Device memory that keeps growing. */
#include "analysis/findings/rule.h"

#define SLICES 6
#define LEAST_GROWTH_BYTES (64 << 10)

/* The growth of the highest level from each slice of the range to the next; 0 unless it grows in every one.
 * A cache that fills up levels off, so no slice may grow by much less than the others. */
static double steady_growth(const kt_series *levels, kt_range range)
{
    double peaks[SLICES] = {0};
    KT_EACH(level, levels) {
        double through = kt_ratio(level->time_ns - range.start_ns, kt_length(range));
        if (through >= 0 && through < 1)
            peaks[(int)(through * SLICES)] = fmax(peaks[(int)(through * SLICES)], level->value);
    }
    double mean = (peaks[SLICES - 1] - peaks[0]) / (SLICES - 1);
    for (size_t i = 1; i < SLICES; i++)
        if (!peaks[i - 1] || peaks[i] - peaks[i - 1] < mean / 4)
            return 0;
    return mean * SLICES >= LEAST_GROWTH_BYTES ? mean * SLICES : 0;
}

/* Within one or two steps memory does grow, until the step lets go of it. */
static kt_finding *report(kt_inquiry *inquiry, uint32_t device, const char *kind, const kt_series *levels)
{
    kt_draft *draft = inquiry->draft;
    const kt_frame_summary *frames = &draft->analysis->frames;
    const kt_device_draft *owner = device == KT_NONE ? NULL : draft->device_of[device];
    if (levels->count < SLICES || (frames->records.count && frames->records.count < SLICES))
        return NULL;
    kt_range range =
        owner ? owner->summary->steady.range : (kt_range){levels->items[0].time_ns, kt_array_last(levels)->time_ns + 1};
    double growth = steady_growth(levels, range);
    if (!growth || (!frames->records.count && kt_array_last(levels)->value < growth))
        return NULL;

    kt_finding *finding = kt_open_finding(inquiry, KT_ABSENT);
    finding->device = device;
    finding->severity = KT_SEVERITY_MEDIUM;
    finding->example = range;
    kt_cite_text(finding, "memory", kind);
    kt_cite_real(finding, "growth_bytes", KT_UNIT_BYTES, growth);
    kt_cite_real(finding, "growth_bytes_per_second", KT_UNIT_BYTE_RATE, growth * kt_ratio(KT_SECOND, kt_length(range)));
    kt_cite_real(finding, "growth_per_frame_bytes", KT_UNIT_BYTES,
                 growth * kt_ratio(draft->timeline->usual_frame_ns ? draft->timeline->usual_frame_ns : KT_ABSENT,
                                   kt_length(range)));
    finding->summary = kt_say(draft->workspace, "The %s memory in use keeps growing, by %s in %s.", kind,
                              kt_format_bytes(kt_round(growth)).text, kt_format_time(kt_length(range)).text);
    finding->advice =
        "Look for what each step allocates and something keeps hold of, such as results appended to a list.";
    return finding;
}

/* Between recording windows frees go unseen, so there only the driver's own count of memory in use will do. */
void kt_find_leak(kt_inquiry *inquiry)
{
    const kt_analysis *analysis = inquiry->draft->analysis;
    bool is_found = false;
    KT_EACH(memory, &analysis->memory) {
        kt_finding *finding = inquiry->draft->timeline->windows.count > 1
                                  ? NULL
                                  : report(inquiry, memory->device, memory->kind, &memory->timeline);
        if (!finding)
            continue;
        is_found = true;
        kt_cite_integer(finding, "allocations", KT_UNIT_COUNT, memory->allocations);
        kt_cite_integer(finding, "frees", KT_UNIT_COUNT, memory->frees);
        finding->responsible = memory->live.count && *memory->live.items[0].tag ? memory->live.items[0].tag : NULL;
    }
    KT_EACH(counter, &analysis->counters)
        if (!is_found && !strcmp(counter->name, KT_COUNTER_MEMORY_USED))
            report(inquiry, counter->device, "device", &counter->timeline);
}
