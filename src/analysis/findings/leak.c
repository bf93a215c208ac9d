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

/* Within one or two steps memory does grow, until the step lets go of it. `memory` is null for the driver's count. */
static bool report_growth(kt_review *review, uint32_t device, const kt_memory_summary *memory, const kt_series *levels)
{
    const kt_frame_summary *frames = &review->analysis->frames;
    const kt_device_summary *owner = kt_device_or_busiest(review->analysis, device);
    if (levels->count < SLICES || (frames->records.count && frames->records.count < SLICES))
        return false;
    kt_range range = owner && owner->device == device
                         ? owner->steady.range
                         : (kt_range){levels->items[0].time_ns, kt_array_last(levels)->time_ns + 1};
    double growth = steady_growth(levels, range);
    if (!growth || (!frames->records.count && kt_array_last(levels)->value < growth))
        return false;

    kt_candidate *candidate = review->candidate;
    const char *kind = memory ? memory->kind : "device";
    int64_t frame_ns = review->diagnosis->usual_frame_ns ? review->diagnosis->usual_frame_ns : KT_ABSENT;
    *candidate = (kt_candidate){0};
    kt_cite_text(candidate, "memory", kind);
    kt_cite_real(candidate, "growth_bytes", KT_UNIT_BYTES, growth);
    kt_cite_real(candidate, "growth_bytes_per_second", KT_UNIT_BYTE_RATE,
                 growth * kt_ratio(KT_SECOND, kt_length(range)));
    kt_cite_real(candidate, "growth_per_frame_bytes", KT_UNIT_BYTES, growth * kt_ratio(frame_ns, kt_length(range)));
    kt_cite_integer(candidate, "allocations", KT_UNIT_COUNT, memory ? memory->allocations : KT_ABSENT);
    kt_cite_integer(candidate, "frees", KT_UNIT_COUNT, memory ? memory->frees : KT_ABSENT);
    kt_finding *finding = kt_add_finding(
        review,
        kt_say(review->workspace, "The %s memory in use keeps growing, by %s in %s.", kind,
               kt_format_bytes(kt_round(growth)).text, kt_format_time(kt_length(range)).text),
        "Look for what each step allocates and something keeps hold of, such as results appended to a list.");
    finding->device = device;
    finding->severity = KT_SEVERITY_MEDIUM;
    finding->example = range;
    finding->responsible =
        memory && memory->live.count && *memory->live.items[0].tag ? memory->live.items[0].tag : NULL;
    return true;
}

/* The CUDA recorder's count of memory in use is the whole device's, which another process's growth raises too. */
static bool counts_own_memory(const kt_analysis *analysis, const kt_counter_summary *counter)
{
    if (strcmp(counter->name, KT_COUNTER_MEMORY_USED) != 0)
        return !strcmp(counter->name, KT_COUNTER_PROCESS_MEMORY);
    const kt_trace *trace = analysis->trace;
    uint32_t detail = counter->device == KT_NONE ? 0 : trace->devices.items[counter->device].detail;
    const char *recorder = kt_detail_text(&trace->tables, detail, KT_KEY_RECORDER);
    return !recorder || !strstr(recorder, "cupti");
}

/* Between recording windows frees go unseen, so there only the driver's own count of memory in use will do. */
static void report(kt_review *review)
{
    bool is_found = false;
    KT_EACH(memory, &review->analysis->memory)
        is_found |=
            review->analysis->trust.windows < 2 && report_growth(review, memory->device, memory, &memory->timeline);
    KT_EACH(counter, &review->analysis->counters)
        if (!is_found && counts_own_memory(review->analysis, counter))
            report_growth(review, counter->device, NULL, &counter->timeline);
}

const kt_rule kt_leak_rule = {.report = report, .always_reports = true};
