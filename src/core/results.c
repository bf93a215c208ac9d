#include "core/results.h"

#include "base/text.h"
#include "core/profiler.h"

#include <kerntime/formulas.h>
#include <math.h>

kt_results kt_results_with(const kt_allocator *allocator)
{
    return (kt_results){
        .profiles.allocator = allocator, .labels.allocator = allocator, .label_places.allocator = allocator};
}

void kt_results_free(kt_results *results)
{
    KT_EACH(kept, &results->profiles)
        kt_buffer_free(&kept->label);
    kt_array_free(&results->profiles);
    kt_array_free(&results->labels);
    kt_map_free(&results->label_places);
}

static int64_t elapsed(int64_t start_ns, int64_t end_ns)
{
    return start_ns == KT_ABSENT || end_ns == KT_ABSENT ? KT_ABSENT : KT_MAX(end_ns - start_ns, 0);
}

static double pool_hit_rate(kt_fields notes)
{
    double hits = 0;
    double misses = 0;
    KT_EACH(note, &notes) {
        if (note->key == KT_KEY_POOL_HITS)
            hits = (double)note->integer;
        else if (note->key == KT_KEY_POOL_MISSES)
            misses = (double)note->integer;
    }
    return hits + misses > 0 ? hits / (hits + misses) : NAN;
}

void kt_results_add(kt_results *results, const kt_scope_result *scope, uint32_t device, kt_fields notes)
{
    int64_t host_ns = elapsed(scope->host_start_ns, scope->host_end_ns);
    int64_t gpu_ns = elapsed(scope->start_ns, scope->end_ns);
    size_t length = kt_utf8_prefix(scope->label, KT_LABEL_LIMIT);
    kt_lock(&results->lock);
    kt_statistics_add(results, scope->label, length, gpu_ns, host_ns);
    size_t place = results->profile_count % KT_PROFILE_LIMIT;
    if (place < results->profiles.count || kt_array_resize(&results->profiles, place + 1)) {
        kt_kept_profile *kept = &results->profiles.items[place];
        kept->profile.host_ns = host_ns;
        kept->profile.gpu_ns = gpu_ns;
        kept->profile.work = scope->work;
        kept->profile.pool_hit_rate = pool_hit_rate(notes);
        kept->device = device;
        kept->label.allocator = results->profiles.allocator;
        kt_buffer_clear(&kept->label);
        kt_put_bytes(&kept->label, scope->label, length);
        results->profile_count++;
    }
    kt_unlock(&results->lock);
}

typedef struct profile_list {
    kt_profiles profiles;
    kt_arena arena;
} profile_list;

typedef struct listed_profile {
    kt_profile profile;
    uint32_t device;
} listed_profile;

static bool copy_profiles(kt_results *results, profile_list *list)
{
    size_t count = (size_t)KT_MIN(results->profile_count, KT_PROFILE_LIMIT);
    const kt_profile **items = kt_arena_allocate(&list->arena, count * sizeof(kt_profile *));
    list->profiles = (kt_profiles){count, items, results->profile_count - count};
    for (size_t i = 0; items && i < count; i++) {
        kt_kept_profile *kept = &results->profiles.items[(list->profiles.forgotten_count + i) % KT_PROFILE_LIMIT];
        listed_profile *copy = kt_arena_allocate(&list->arena, sizeof *copy);
        const char *label = kt_arena_copy(&list->arena, kept->label.bytes, kept->label.size);
        if (!copy || !label)
            return false;
        *copy = (listed_profile){kept->profile, kept->device};
        copy->profile.label = label;
        items[i] = &copy->profile;
    }
    return items;
}

static void derive_ratios(kt_stream *stream, listed_profile *listed)
{
    kt_profile *profile = &listed->profile;
    const kt_work *work = &profile->work;
    double seconds = profile->gpu_ns > 0 ? (double)profile->gpu_ns / (double)KT_SECOND : NAN;
    uint64_t bytes = work->bytes_read + work->bytes_written;
    profile->gigabytes_per_second = bytes ? kt_gigabytes_per_second(bytes, seconds) : NAN;
    profile->bandwidth_utilisation = profile->gigabytes_per_second * 1e9 /
                                     kt_stream_device_number(stream, listed->device, KT_KEY_PEAK_BYTES_PER_SECOND);
    profile->compute_efficiency = (work->operations ? (double)work->operations : NAN) / seconds /
                                  kt_stream_device_number(stream, listed->device, KT_KEY_PEAK_OPERATIONS_PER_SECOND);
    double groups = (double)work->groups[0] * KT_MAX(work->groups[1], 1) * KT_MAX(work->groups[2], 1);
    double multiprocessors = kt_stream_device_number(stream, listed->device, KT_KEY_MULTIPROCESSORS);
    profile->workgroup_utilisation = groups > 0 ? groups / (ceil(groups / multiprocessors) * multiprocessors) : NAN;
}

kt_status kt_get_profiles(kt_profiler *profiler, kt_profiles **profiles)
{
    if (!profiles)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_get_profiles needs a place for the list");
    *profiles = NULL;
    profile_list *list = KT_NEW(NULL, profile_list);
    bool is_whole = list;
    if (list && profiler && !kt_profiler_is_inherited(profiler)) {
        kt_profiler_collect(profiler);
        kt_lock(&profiler->results.lock);
        is_whole = copy_profiles(&profiler->results, list);
        kt_unlock(&profiler->results.lock);
        for (size_t i = 0; is_whole && i < list->profiles.count; i++)
            derive_ratios(profiler->stream, (listed_profile *)list->profiles.items[i]);
    }
    if (!is_whole) {
        kt_profiles_destroy((kt_profiles *)list);
        return kt_fail_memory();
    }
    *profiles = &list->profiles;
    return KT_OK;
}

void kt_profiles_destroy(kt_profiles *profiles)
{
    profile_list *list = (profile_list *)profiles;
    if (list)
        kt_arena_free(&list->arena);
    kt_free(NULL, list);
}

void kt_clear_profiles(kt_profiler *profiler)
{
    if (!profiler || kt_profiler_is_inherited(profiler))
        return;
    kt_profiler_collect(profiler);
    kt_stream_forget_history(profiler->stream);
    kt_results *results = &profiler->results;
    kt_lock(&results->lock);
    results->profile_count = results->labels.count = 0;
    kt_map_clear(&results->label_places);
    kt_unlock(&results->lock);
}

void kt_results_describe_device(kt_results *results, kt_stream *stream, uint32_t device)
{
    kt_field peaks[2];
    size_t count = 0;
    kt_lock(&results->lock);
    if (results->peak_bytes > 0)
        peaks[count++] = KT_REAL_FIELD(PEAK_BYTES_PER_SECOND, results->peak_bytes);
    if (results->peak_operations > 0)
        peaks[count++] = KT_REAL_FIELD(PEAK_OPERATIONS_PER_SECOND, results->peak_operations);
    kt_unlock(&results->lock);
    kt_stream_describe_device(stream, device, (kt_fields){peaks, count});
}

kt_status kt_set_peaks(kt_profiler *profiler, double bytes_per_second, double operations_per_second)
{
    if (!(bytes_per_second >= 0 && operations_per_second >= 0 && isfinite(bytes_per_second + operations_per_second)))
        return kt_fail(KT_ERROR_ARGUMENT, "a peak must be a finite number that is not negative");
    if (!profiler || kt_profiler_is_inherited(profiler))
        return KT_OK;
    kt_results *results = &profiler->results;
    kt_lock(&results->lock);
    results->peak_bytes = bytes_per_second > 0 ? bytes_per_second : results->peak_bytes;
    results->peak_operations = operations_per_second > 0 ? operations_per_second : results->peak_operations;
    kt_unlock(&results->lock);
    kt_lock(&profiler->collect_lock);
    for (const kt_gpu *gpu = profiler->gpus; gpu; gpu = gpu->next)
        kt_results_describe_device(results, profiler->stream, gpu->device);
    kt_unlock(&profiler->collect_lock);
    return KT_OK;
}
