/* The samples of the counters that describe kernels. */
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

void kt_gather_samples(kt_summary *summary)
{
    static const char *const texts[KT_SAMPLED_COUNT] = {
        KT_COUNTER_MULTIPROCESSOR_ACTIVITY,
        KT_COUNTER_TENSOR_ACTIVITY,
        KT_COUNTER_DRAM_RATE,
    };
    for (size_t i = 0; i < KT_SAMPLED_COUNT; i++) {
        uint32_t name = kt_interner_find(&summary->tables->strings, texts[i], strlen(texts[i]));
        for (size_t place = 0; name != KT_NONE && place < summary->trace->marks.count; place++) {
            const kt_event *mark = &summary->trace->marks.items[place];
            uint32_t device = kt_event_track(summary->trace, mark)->device;
            if (mark->kind != KT_EVENT_COUNTER || mark->name != name || device == KT_NONE)
                continue;
            if (!summary->samples)
                summary->samples =
                    kt_scratch(summary->workspace, summary->trace->devices.count, sizeof *summary->samples);
            series *samples = &summary->samples[device].of[i];
            samples->allocator = &summary->workspace->allocator;
            kt_append(samples, (kt_sample){mark->start_ns, mark->real});
        }
    }
}
