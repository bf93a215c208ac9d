/* Counters: their summaries, throttling, and the samples that describe kernels. */
#include "analysis/efficiency.h"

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

kt_timeline kt_thin(kt_draft *draft, const kt_sample *samples, size_t count)
{
    if (count <= KT_TIMELINE_LIMIT)
        return (kt_timeline){kt_keep_copy(draft, samples, count, sizeof *samples), count};
    kt_timeline thinned = {kt_keep(draft, KT_TIMELINE_LIMIT, sizeof *samples), KT_TIMELINE_LIMIT};
    for (size_t slot = 0, next = 0; slot < KT_TIMELINE_LIMIT - 1; slot++) {
        kt_sample *peak = &thinned.items[slot];
        for (*peak = samples[next]; next < (slot + 1) * (count - 1) / (KT_TIMELINE_LIMIT - 1); next++)
            if (samples[next].value > peak->value || isnan(peak->value))
                *peak = samples[next];
    }
    *kt_array_last(&thinned) = samples[count - 1];
    return thinned;
}

double kt_sampled_mean(const kt_draft *draft, uint32_t device, kt_sampled counter, kt_range range)
{
    const series *samples = &draft->samples[device].of[counter];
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

static kt_counter_summary summarise(kt_draft *draft, const counter *counter)
{
    const series *all = &counter->samples;
    kt_range range = draft->analysis->range;
    size_t first = draft->options.from_ns ? kt_array_seek(all, time_ns, range.start_ns + 1) : 0;
    first -= first > 0; /* the level as the range begins */
    size_t end = draft->options.to_ns ? kt_array_seek(all, time_ns, range.end_ns + 1) : all->count;
    kt_counter_summary summary = {
        .name = kt_event_name(draft->trace, counter->first),
        .unit = kt_detail_text(draft->tables, counter->first->detail, KT_KEY_UNIT),
        .device = kt_event_track(draft->trace, counter->first)->device,
        .min = NAN,
        .max = NAN,
        .last = NAN,
        .timeline = kt_thin(draft, all->items + first, end - first),
    };
    kt_weighted by_time = {0};
    double sum = 0;
    for (size_t i = first; i < end; i++) {
        kt_sample sample = all->items[i];
        if (!isfinite(sample.value))
            continue;
        kt_range held = {sample.time_ns, i + 1 < end ? all->items[i + 1].time_ns : range.end_ns};
        double length = (double)kt_length(draft->options.from_ns ? kt_clip(held, range) : held);
        kt_weigh(&by_time, sample.value * length, length);
        sum += sample.value;
        summary.count++;
        summary.min = fmin(summary.min, sample.value);
        summary.max = fmax(summary.max, sample.value);
        summary.last = sample.value;
    }
    summary.mean = by_time.weight > 0 ? kt_mean(by_time) : kt_mean((kt_weighted){sum, (double)summary.count});
    return summary;
}

static void offer_samples(kt_draft *draft, const kt_counter_summary *summary, series *samples)
{
    static const char *const names[KT_SAMPLED_COUNT] = {
        KT_COUNTER_MULTIPROCESSOR_ACTIVITY,
        KT_COUNTER_TENSOR_ACTIVITY,
        KT_COUNTER_DRAM_RATE,
    };
    for (size_t i = 0; summary->device != KT_NONE && i < KT_SAMPLED_COUNT; i++) {
        if (strcmp(summary->name, names[i]) != 0)
            continue;
        if (!draft->samples)
            draft->samples = kt_scratch(draft, draft->trace->devices.count, sizeof *draft->samples);
        draft->samples[summary->device].of[i] = *samples;
        return;
    }
    kt_array_free(samples);
}

typedef struct throttle {
    const kt_event *since;
    int64_t longest_ns;
} throttle;

static void end_throttling(const kt_draft *draft, const kt_device_draft *device, throttle *throttle, int64_t end_ns)
{
    if (!throttle->since)
        return;
    int64_t held_ns = kt_ranges_overlap(&device->span, (kt_range){throttle->since->start_ns, end_ns});
    device->summary->throttled_ns += held_ns;
    if (held_ns > throttle->longest_ns) {
        throttle->longest_ns = held_ns;
        device->summary->throttle_reason = kt_detail_text(draft->tables, throttle->since->detail, KT_KEY_REASON);
    }
    throttle->since = NULL;
}

static void measure_throttling(kt_draft *draft)
{
    uint32_t name = kt_interner_find(&draft->tables->strings, KT_COUNTER_THROTTLED, strlen(KT_COUNTER_THROTTLED));
    throttle *throttles = kt_scratch(draft, draft->devices.count, sizeof *throttles);
    KT_EACH(mark, &draft->trace->marks) {
        const kt_device_draft *device = kt_device_of(draft, mark);
        if (mark->kind != KT_EVENT_COUNTER || mark->name != name || !device)
            continue;
        throttle *throttle = &throttles[device - draft->devices.items];
        device->summary->throttled_ns = KT_MAX(device->summary->throttled_ns, 0);
        end_throttling(draft, device, throttle, mark->start_ns);
        throttle->since = mark->real > 0 ? mark : NULL;
    }
    for (size_t i = 0; i < draft->devices.count; i++)
        end_throttling(draft, &draft->devices.items[i], &throttles[i], KT_TIME_LIMIT_NS);
}

static void gather_metadata(kt_draft *draft)
{
    KT_ARRAY(kt_metadatum) metadata = {.allocator = draft->scratch};
    kt_map numbers = {.allocator = draft->scratch};
    KT_EACH(mark, &draft->trace->marks) {
        if (mark->kind != KT_EVENT_METADATA)
            continue;
        uint32_t number = kt_number_of(&numbers, mark->name);
        if (number == metadata.count)
            kt_append(&metadata, (kt_metadatum){.key = kt_event_name(draft->trace, mark)});
        const char *value = kt_detail_text(draft->tables, mark->detail, KT_KEY_VALUE);
        metadata.items[number].value = value ? value : "";
    }
    KT_PUBLISH(draft, &draft->analysis->metadata, &metadata);
}

void kt_analyse_counters(kt_draft *draft)
{
    KT_ARRAY(counter) counters = {.allocator = draft->scratch};
    kt_map numbers = {.allocator = draft->scratch};
    KT_EACH(mark, &draft->trace->marks) {
        if (mark->kind != KT_EVENT_COUNTER)
            continue;
        uint32_t number =
            kt_number_of(&numbers, (uint64_t)kt_event_track(draft->trace, mark)->device << 32 | mark->name);
        if (number == counters.count)
            kt_append(&counters, (counter){.first = mark, .samples.allocator = draft->scratch});
        kt_append(&counters.items[number].samples, (kt_sample){mark->start_ns, mark->real});
    }

    KT_ARRAY(kt_counter_summary) summaries = {.allocator = draft->scratch};
    KT_EACH(counter, &counters) {
        kt_counter_summary summary = summarise(draft, counter);
        if (summary.count)
            kt_append(&summaries, summary);
        offer_samples(draft, &summary, &counter->samples);
    }
    KT_PUBLISH(draft, &draft->analysis->counters, &summaries);
    measure_throttling(draft);
    gather_metadata(draft);
}
