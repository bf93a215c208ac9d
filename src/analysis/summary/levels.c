#include "analysis/summary/levels.h"

#include <math.h>

/* So many more than are published that it hardly matters where their runs begin. */
#define MOST_PEAKS ((size_t)16 * KT_SERIES_LIMIT)

static void take_higher(kt_sample *peak, kt_sample sample)
{
    if (sample.value > peak->value || isnan(peak->value))
        *peak = sample;
}

void kt_envelope_add(kt_envelope *envelope, kt_sample sample)
{
    envelope->last = sample;
    if (envelope->count++ >> envelope->halvings < envelope->peaks.count) {
        take_higher(kt_array_last(&envelope->peaks), sample);
        return;
    }
    if (envelope->peaks.count == MOST_PEAKS) {
        kt_sample *peaks = envelope->peaks.items;
        for (size_t i = 0; i < MOST_PEAKS / 2; i++) {
            peaks[i] = peaks[2 * i];
            take_higher(&peaks[i], peaks[2 * i + 1]);
        }
        envelope->peaks.count /= 2;
        envelope->halvings++;
    }
    kt_append(&envelope->peaks, sample);
}

kt_series kt_thin(kt_workspace *workspace, kt_envelope *envelope)
{
    if (envelope->halvings)
        kt_append(&envelope->peaks, envelope->last);
    const kt_sample *samples = envelope->peaks.items;
    size_t count = envelope->peaks.count;
    if (count <= KT_SERIES_LIMIT)
        return (kt_series){kt_keep_copy(workspace, samples, count, sizeof *samples), count};
    kt_series thinned = {kt_keep(workspace, KT_SERIES_LIMIT, sizeof *samples), KT_SERIES_LIMIT};
    for (size_t slot = 0, next = 0; slot < KT_SERIES_LIMIT - 1; slot++)
        for (thinned.items[slot] = samples[next]; next < (slot + 1) * (count - 1) / (KT_SERIES_LIMIT - 1); next++)
            take_higher(&thinned.items[slot], samples[next]);
    *kt_array_last(&thinned) = envelope->last;
    return thinned;
}

kt_levels kt_open_levels(kt_workspace *workspace, const kt_trace *trace, const kt_analysis_options *options)
{
    kt_levels levels = {.workspace = workspace, .trace = trace, .range = {-KT_TIME_LIMIT_NS, KT_TIME_LIMIT_NS}};
    int64_t length_ns = trace->end_ns - trace->start_ns;
    if (options->from_ns > 0)
        levels.range.start_ns = trace->start_ns + KT_MIN(options->from_ns, length_ns);
    if (options->to_ns > 0)
        levels.range.end_ns = trace->start_ns + KT_MIN(options->to_ns, length_ns);
    levels.pools.allocator = levels.counters.allocator = levels.metadata.allocator = &workspace->allocator;
    levels.pool_numbers.allocator = levels.counter_numbers.allocator = &workspace->allocator;
    levels.metadata_numbers.allocator = &workspace->allocator;
    return levels;
}

static void add_metadata(kt_levels *levels, const kt_event *mark)
{
    uint32_t number = kt_number_of(&levels->metadata_numbers, mark->name);
    if (number == levels->metadata.count)
        kt_append(&levels->metadata, (kt_metadatum){.key = kt_event_name(levels->trace, mark)});
    const char *value = kt_detail_text(&levels->trace->tables, mark->detail, KT_KEY_VALUE);
    levels->metadata.items[number].value = value ? value : "";
}

void kt_add_levels(kt_levels *levels, const kt_trace *shard, const kt_model *model)
{
    levels->model = model;
    levels->host_hint = 0;
    KT_EACH(mark, &shard->marks) {
        if (!kt_is_own(mark))
            continue;
        if (mark->kind == KT_EVENT_METADATA)
            add_metadata(levels, mark);
        else if (mark->kind == KT_EVENT_MEMORY && mark->start_ns <= levels->range.end_ns)
            kt_add_memory(levels, mark);
        else if (mark->kind == KT_EVENT_COUNTER && mark->start_ns <= levels->range.end_ns)
            kt_add_counter(levels, mark);
    }
}

void kt_publish_levels(kt_levels *levels, kt_analysis *analysis)
{
    kt_publish_memory(levels, analysis);
    kt_publish_counters(levels, analysis);
    KT_PUBLISH(levels->workspace, &analysis->metadata, &levels->metadata);
}
