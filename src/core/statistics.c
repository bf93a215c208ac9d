/* Rolling statistics by label. */
#include "base/hash.h"
#include "base/text.h"
#include "core/profiler.h"

#include <stdlib.h>

#define LABEL_LIMIT 1024

/* A label gets a second chance: it is evicted only if it has not been used since the last sweep passed it. */
static kt_label_windows *evict(kt_results *results)
{
    for (;;) {
        kt_label_windows *windows = &results->labels.items[results->next_evicted++ % LABEL_LIMIT];
        if (!windows->is_recent) {
            kt_map_take(&results->label_places, windows->hash);
            return windows;
        }
        windows->is_recent = false;
    }
}

static kt_label_windows *windows_for(kt_results *results, uint64_t hash)
{
    uint64_t place = kt_map_get(&results->label_places, hash);
    if (place) {
        results->labels.items[place - 1].is_recent = true;
        return &results->labels.items[place - 1];
    }
    kt_label_windows *windows = NULL;
    if (results->labels.count == LABEL_LIMIT)
        windows = evict(results);
    else if (kt_array_resize(&results->labels, results->labels.count + 1))
        windows = kt_array_last(&results->labels);
    if (!windows || !kt_map_put(&results->label_places, hash, (uint64_t)(windows - results->labels.items) + 1))
        return NULL;
    windows->hash = hash;
    windows->gpu.count = windows->host.count = 0;
    windows->gpu.total_ns = windows->host.total_ns = 0;
    return windows;
}

static void add_time(kt_window *window, int64_t ns)
{
    if (ns == KT_ABSENT)
        return;
    window->latest[window->count++ % KT_STATISTICS_WINDOW] = ns;
    if (__builtin_add_overflow(window->total_ns, ns, &window->total_ns))
        window->total_ns = INT64_MAX;
}

void kt_statistics_add(kt_results *results, const char *label, size_t length, int64_t gpu_ns, int64_t host_ns)
{
    kt_label_windows *windows = windows_for(results, kt_hash_bytes(label, length));
    if (windows) {
        add_time(&windows->gpu, gpu_ns);
        add_time(&windows->host, host_ns);
    }
}

static int ascending(const void *one, const void *other)
{
    int64_t a = *(const int64_t *)one;
    int64_t b = *(const int64_t *)other;
    return (a > b) - (a < b);
}

static kt_times summarise(kt_window *window)
{
    size_t count = (size_t)KT_MIN(window->count, KT_STATISTICS_WINDOW);
    if (!count)
        return (kt_times){0, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT};
    int64_t *times = window->latest;
    int64_t last_ns = times[(window->count - 1) % KT_STATISTICS_WINDOW];
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)times[i];
    qsort(times, count, sizeof *times, ascending);
    return (kt_times){.count = window->count,
                      .total_ns = window->total_ns,
                      .last_ns = last_ns,
                      .mean_ns = (int64_t)(sum / (double)count),
                      .min_ns = times[0],
                      .p50_ns = times[(count * 50 - 1) / 100],
                      .p95_ns = times[(count * 95 - 1) / 100],
                      .p99_ns = times[(count * 99 - 1) / 100],
                      .max_ns = times[count - 1]};
}

void kt_get_statistics(kt_profiler *profiler, const char *label, kt_times *gpu, kt_times *host)
{
    kt_label_windows copy = {0};
    if (profiler && label && !kt_profiler_is_inherited(profiler)) {
        kt_results *results = &profiler->results;
        kt_lock(&results->lock);
        uint64_t place =
            kt_map_get(&results->label_places, kt_hash_bytes(label, kt_utf8_prefix(label, KT_LABEL_LIMIT)));
        if (place)
            copy = results->labels.items[place - 1];
        kt_unlock(&results->lock);
    }
    if (gpu)
        *gpu = summarise(&copy.gpu);
    if (host)
        *host = summarise(&copy.host);
}
