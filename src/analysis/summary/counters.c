/* Each counter's summary. A sample's value holds until the next one. */
#include "analysis/ranges.h"
#include "analysis/summary/levels.h"

typedef struct kt_counter {
    kt_counter_summary summary;
    kt_envelope samples;
    kt_weighted by_time;
    double sum;
    kt_sample latest; /* which is counted once its end is known */
} counter;

static void count_latest(const kt_levels *levels, counter *counter, int64_t end_ns)
{
    kt_sample sample = counter->latest;
    kt_envelope_add(&counter->samples, sample);
    if (!isfinite(sample.value))
        return;
    double length = (double)kt_length((kt_range){KT_MAX(sample.time_ns, levels->range.start_ns), end_ns});
    kt_weigh(&counter->by_time, sample.value * length, length);
    counter->sum += sample.value;
    counter->summary.count++;
    counter->summary.min = fmin(counter->summary.min, sample.value);
    counter->summary.max = fmax(counter->summary.max, sample.value);
    counter->summary.last = sample.value;
}

/* Of the samples before the range, the last gives the level that it begins with. */
void kt_add_counter(kt_levels *levels, const kt_event *mark)
{
    const kt_trace *trace = levels->trace;
    uint32_t device = kt_event_track(trace, mark)->device;
    uint32_t number = kt_number_of(&levels->counter_numbers, (uint64_t)device << 32 | mark->name);
    if (number == levels->counters.count) {
        kt_counter_summary summary = {
            .name = kt_event_name(trace, mark),
            .unit = kt_detail_text(&trace->tables, mark->detail, KT_KEY_UNIT),
            .device = device,
            .min = NAN,
            .max = NAN,
            .last = NAN,
        };
        kt_append(&levels->counters, (counter){summary, .samples.peaks.allocator = &levels->workspace->allocator});
    } else if (mark->start_ns > levels->range.start_ns) {
        count_latest(levels, &levels->counters.items[number], mark->start_ns);
    }
    levels->counters.items[number].latest = (kt_sample){mark->start_ns, mark->real};
    levels->counters.items[number].summary.last_stack = kt_detail_stack(&trace->tables, mark->detail);
}

void kt_publish_counters(kt_levels *levels, kt_analysis *analysis)
{
    analysis->counters.items = kt_keep(levels->workspace, levels->counters.count, sizeof(kt_counter_summary));
    KT_EACH(counter, &levels->counters) {
        count_latest(levels, counter, analysis->range.end_ns);
        kt_counter_summary *summary = &counter->summary;
        kt_weighted by_count = {counter->sum, (double)summary->count};
        summary->mean = kt_mean(counter->by_time.weight > 0 ? counter->by_time : by_count);
        summary->timeline = kt_thin(levels->workspace, &counter->samples);
        if (summary->count)
            analysis->counters.items[analysis->counters.count++] = *summary;
    }
}
