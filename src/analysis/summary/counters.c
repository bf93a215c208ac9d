/* Counters: their summaries, throttling, and the samples that describe kernels. */
#include "analysis/summary/efficiency.h"
#include "analysis/summary/passes.h"

#include <math.h>
#include <string.h>

/* With fewer whole samples inside it, a kernel's figure would be mostly chance. */
#define FEWEST_SAMPLES 2

typedef KT_ARRAY(kt_sample) series;

/* One device's. */
struct kt_samples {
    series of[KT_SAMPLED_COUNT];
};

typedef struct counter {
    const kt_event *first;
    series samples;
} counter;

kt_series kt_thin(kt_summary *summary, const kt_sample *samples, size_t count)
{
    if (count <= KT_SERIES_LIMIT)
        return (kt_series){kt_keep_copy(summary->workspace, samples, count, sizeof *samples), count};
    kt_series thinned = {kt_keep(summary->workspace, KT_SERIES_LIMIT, sizeof *samples), KT_SERIES_LIMIT};
    for (size_t slot = 0, next = 0; slot < KT_SERIES_LIMIT - 1; slot++) {
        kt_sample *peak = &thinned.items[slot];
        for (*peak = samples[next]; next < (slot + 1) * (count - 1) / (KT_SERIES_LIMIT - 1); next++)
            if (samples[next].value > peak->value || isnan(peak->value))
                *peak = samples[next];
    }
    *kt_array_last(&thinned) = samples[count - 1];
    return thinned;
}

double kt_sampled_mean(const kt_summary *summary, uint32_t device, kt_sampled counter, kt_range range)
{
    const series *samples = &summary->samples[device].of[counter];
    kt_weighted sum = {0};
    size_t count = 0;
    for (size_t i = kt_array_seek(samples, time_ns, range.start_ns); i + 1 < samples->count; i++) {
        const kt_sample *sample = &samples->items[i];
        if (sample[1].time_ns > range.end_ns)
            break;
        if (!isfinite(sample->value))
            continue;
        double length = (double)(sample[1].time_ns - sample->time_ns);
        kt_weigh(&sum, sample->value * length, length);
        count++;
    }
    return count >= FEWEST_SAMPLES ? kt_mean(sum) : NAN;
}

static kt_counter_summary summarise(kt_summary *summary, const counter *counter)
{
    const series *all = &counter->samples;
    kt_range range = summary->timeline->range;
    size_t first = summary->options.from_ns ? kt_array_seek(all, time_ns, range.start_ns + 1) : 0;
    first -= first > 0; /* the level as the range begins */
    size_t end = summary->options.to_ns ? kt_array_seek(all, time_ns, range.end_ns + 1) : all->count;
    kt_counter_summary result = {
        .name = kt_event_name(summary->trace, counter->first),
        .unit = kt_detail_text(summary->tables, counter->first->detail, KT_KEY_UNIT),
        .device = kt_event_track(summary->trace, counter->first)->device,
        .min = NAN,
        .max = NAN,
        .last = NAN,
        .timeline = kt_thin(summary, all->items + first, end - first),
    };
    kt_weighted by_time = {0};
    double sum = 0;
    for (size_t i = first; i < end; i++) {
        kt_sample sample = all->items[i];
        if (!isfinite(sample.value))
            continue;
        kt_range held = {sample.time_ns, i + 1 < end ? all->items[i + 1].time_ns : range.end_ns};
        double length = (double)kt_length(summary->options.from_ns ? kt_clip(held, range) : held);
        kt_weigh(&by_time, sample.value * length, length);
        sum += sample.value;
        result.count++;
        result.min = fmin(result.min, sample.value);
        result.max = fmax(result.max, sample.value);
        result.last = sample.value;
    }
    result.mean = by_time.weight > 0 ? kt_mean(by_time) : kt_mean((kt_weighted){sum, (double)result.count});
    return result;
}

static void offer_samples(kt_summary *summary, const kt_counter_summary *result, series *samples)
{
    static const char *const names[KT_SAMPLED_COUNT] = {
        KT_COUNTER_MULTIPROCESSOR_ACTIVITY,
        KT_COUNTER_TENSOR_ACTIVITY,
        KT_COUNTER_DRAM_RATE,
    };
    for (size_t i = 0; result->device != KT_NONE && i < KT_SAMPLED_COUNT; i++) {
        if (strcmp(result->name, names[i]) != 0)
            continue;
        if (!summary->samples)
            summary->samples = kt_scratch(summary->workspace, summary->trace->devices.count, sizeof *summary->samples);
        summary->samples[result->device].of[i] = *samples;
        return;
    }
    kt_array_free(samples);
}

static void gather_metadata(kt_summary *summary)
{
    KT_ARRAY(kt_metadatum) metadata = {.allocator = &summary->workspace->allocator};
    kt_map numbers = {.allocator = &summary->workspace->allocator};
    KT_EACH(mark, &summary->trace->marks) {
        if (mark->kind != KT_EVENT_METADATA)
            continue;
        uint32_t number = kt_number_of(&numbers, mark->name);
        if (number == metadata.count)
            kt_append(&metadata, (kt_metadatum){.key = kt_event_name(summary->trace, mark)});
        const char *value = kt_detail_text(summary->tables, mark->detail, KT_KEY_VALUE);
        metadata.items[number].value = value ? value : "";
    }
    KT_PUBLISH(summary->workspace, &summary->metadata, &metadata);
}

void kt_analyse_counters(kt_summary *summary)
{
    KT_ARRAY(counter) counters = {.allocator = &summary->workspace->allocator};
    kt_map numbers = {.allocator = &summary->workspace->allocator};
    KT_EACH(mark, &summary->trace->marks) {
        if (mark->kind != KT_EVENT_COUNTER)
            continue;
        uint32_t number =
            kt_number_of(&numbers, (uint64_t)kt_event_track(summary->trace, mark)->device << 32 | mark->name);
        if (number == counters.count)
            kt_append(&counters, (counter){.first = mark, .samples.allocator = &summary->workspace->allocator});
        kt_append(&counters.items[number].samples, (kt_sample){mark->start_ns, mark->real});
    }

    KT_ARRAY(kt_counter_summary) summaries = {.allocator = &summary->workspace->allocator};
    KT_EACH(counter, &counters) {
        kt_counter_summary result = summarise(summary, counter);
        if (result.count)
            kt_append(&summaries, result);
        offer_samples(summary, &result, &counter->samples);
    }
    KT_PUBLISH(summary->workspace, &summary->counters, &summaries);
    gather_metadata(summary);
}
