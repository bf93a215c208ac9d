#include "core/memory_tracker.h"

#include "core/profiler.h"

#include <inttypes.h>

#define BYTES_LIMIT (UINT64_C(1) << 56)

/* Callbacks that are due, to be made once the lock has been let go. */
typedef struct alarms {
    kt_pressure items[2]; /* with the usage as `bytes` */
    size_t count;
} alarms;

kt_memory_tracker kt_memory_tracker_with(const kt_allocator *allocator)
{
    return (kt_memory_tracker){.live.allocator = allocator, .places.allocator = allocator};
}

void kt_memory_tracker_free(kt_memory_tracker *tracker)
{
    KT_EACH(live, &tracker->live)
        kt_free(tracker->live.allocator, (char *)live->allocation.tag);
    kt_array_free(&tracker->live);
    kt_map_free(&tracker->places);
}

/* Null if there is nothing to track. */
static kt_memory_tracker *lock_tracker(kt_profiler *profiler)
{
    if (!profiler || kt_profiler_is_inherited(profiler))
        return NULL;
    kt_lock(&profiler->memory.lock);
    return &profiler->memory;
}

static void unlock_tracker(kt_memory_tracker *tracker, const alarms *alarms)
{
    kt_unlock(&tracker->lock);
    KT_EACH(alarm, alarms)
        alarm->callback(alarm->user, alarm->bytes);
}

static kt_status check_kind(kt_memory_kind kind, kt_memory_kind highest, uint64_t bytes)
{
    if ((unsigned)kind > highest)
        return kt_fail(KT_ERROR_ARGUMENT, "%d is not a kind of memory that this call takes", kind);
    return bytes < BYTES_LIMIT ? KT_OK : kt_fail(KT_ERROR_ARGUMENT, "%" PRIu64 " bytes cannot be right", bytes);
}

static void trace_change(kt_profiler *profiler, kt_memory_kind kind, int64_t bytes, const kt_live_allocation *live)
{
    static const char *const names[] = {"device", "pinned", "unified"};
    if (kt_stream_is_recording(profiler->stream))
        kt_stream_add(profiler->stream, &(kt_record){.kind = KT_EVENT_MEMORY,
                                                     .track = kt_profiler_thread_track(profiler),
                                                     .link = live ? live->link : 0,
                                                     .start_ns = kt_clock_now_ns(&profiler->clock),
                                                     .value = bytes,
                                                     .name = live ? live->allocation.tag : NULL,
                                                     .fields = KT_FIELDS(KT_TEXT_FIELD(MEMORY, names[kind]))});
}

static void grow(kt_memory_tracker *tracker, kt_memory_kind kind, uint64_t bytes, alarms *alarms)
{
    const kt_memory_kind kinds[] = {kind, KT_MEMORY_ALL};
    for (size_t i = 0; i < KT_COUNT(kinds); i++) {
        kt_memory_usage *usage = &tracker->usage[kinds[i]];
        kt_pressure pressure = tracker->pressure[kinds[i]];
        bool was_below = usage->current_bytes < pressure.bytes;
        usage->current_bytes += bytes;
        usage->allocated_bytes += bytes;
        usage->peak_bytes = KT_MAX(usage->peak_bytes, usage->current_bytes);
        usage->allocation_count++;
        usage->size_histogram[63 - __builtin_clzll(bytes | 1)]++;
        if (pressure.callback && was_below && usage->current_bytes >= pressure.bytes)
            alarms->items[alarms->count++] = (kt_pressure){usage->current_bytes, pressure.callback, pressure.user};
    }
}

static void shrink(kt_memory_tracker *tracker, kt_memory_kind kind, uint64_t bytes)
{
    const kt_memory_kind kinds[] = {kind, KT_MEMORY_ALL};
    for (size_t i = 0; i < KT_COUNT(kinds); i++) {
        tracker->usage[kinds[i]].current_bytes -= bytes;
        tracker->usage[kinds[i]].freed_bytes += bytes;
        tracker->usage[kinds[i]].free_count++;
    }
}

static kt_status remember(kt_memory_tracker *tracker, kt_live_allocation live)
{
    if (kt_map_get(&tracker->places, live.allocation.id))
        return kt_fail(KT_ERROR_ARGUMENT, "the allocation 0x%" PRIx64 " is live already", live.allocation.id);
    char *tag = kt_copy_text(tracker->live.allocator, live.allocation.tag);
    if (!tag || !kt_array_reserve(&tracker->live, tracker->live.count + 1) ||
        !kt_map_put(&tracker->places, live.allocation.id, tracker->live.count + 1)) {
        kt_free(tracker->live.allocator, tag);
        return kt_fail_memory();
    }
    live.allocation.tag = tag;
    tracker->live.items[tracker->live.count++] = live;
    return KT_OK;
}

kt_status kt_track_allocation(kt_profiler *profiler, kt_memory_kind kind, uint64_t id, uint64_t bytes, const char *tag)
{
    KT_TRY(check_kind(kind, KT_MEMORY_UNIFIED, bytes));
    kt_memory_tracker *tracker = lock_tracker(profiler);
    if (!tracker)
        return KT_OK;
    kt_live_allocation live = {{id, bytes, kind, tag ? tag : "", kt_clock_now_ns(&profiler->clock)},
                               kt_stream_new_link(profiler->stream)};
    alarms alarms = {0};
    kt_status status = remember(tracker, live);
    if (status == KT_OK) {
        grow(tracker, kind, bytes, &alarms);
        trace_change(profiler, kind, (int64_t)bytes, &live);
    }
    unlock_tracker(tracker, &alarms);
    return status;
}

kt_status kt_track_free(kt_profiler *profiler, uint64_t id)
{
    kt_memory_tracker *tracker = lock_tracker(profiler);
    if (!tracker)
        return KT_OK;
    uint64_t place = kt_map_take(&tracker->places, id);
    if (place) {
        kt_live_allocation *live = &tracker->live.items[place - 1];
        shrink(tracker, live->allocation.kind, live->allocation.bytes);
        trace_change(profiler, live->allocation.kind, -(int64_t)live->allocation.bytes, live);
        kt_free(tracker->live.allocator, (char *)live->allocation.tag);
        *live = tracker->live.items[--tracker->live.count];
        if (place <= tracker->live.count)
            kt_map_put(&tracker->places, live->allocation.id, place); /* replacing cannot fail */
    }
    kt_unlock(&tracker->lock);
    return place ? KT_OK : kt_fail(KT_ERROR_ARGUMENT, "the allocation 0x%" PRIx64 " is not live", id);
}

kt_status kt_track_memory(kt_profiler *profiler, kt_memory_kind kind, uint64_t allocated, uint64_t freed)
{
    KT_TRY(check_kind(kind, KT_MEMORY_UNIFIED, KT_MAX(allocated, freed)));
    kt_memory_tracker *tracker = lock_tracker(profiler);
    if (!tracker)
        return KT_OK;
    alarms alarms = {0};
    bool is_possible = freed <= tracker->anonymous_bytes[kind] + allocated;
    if (is_possible && allocated) {
        grow(tracker, kind, allocated, &alarms);
        trace_change(profiler, kind, (int64_t)allocated, NULL);
    }
    if (is_possible && freed) {
        shrink(tracker, kind, freed);
        trace_change(profiler, kind, -(int64_t)freed, NULL);
    }
    tracker->anonymous_bytes[kind] += is_possible ? allocated - freed : 0;
    unlock_tracker(tracker, &alarms);
    return is_possible ? KT_OK : kt_fail(KT_ERROR_ARGUMENT, "more memory was freed than had been allocated");
}

kt_status kt_get_memory_usage(kt_profiler *profiler, kt_memory_kind kind, kt_memory_usage *usage)
{
    KT_TRY(check_kind(kind, KT_MEMORY_ALL, 0));
    if (!usage)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_get_memory_usage needs a place for the usage");
    kt_memory_tracker *tracker = lock_tracker(profiler);
    *usage = tracker ? tracker->usage[kind] : (kt_memory_usage){0};
    if (tracker)
        kt_unlock(&tracker->lock);
    return KT_OK;
}

void kt_visit_allocations(kt_profiler *profiler, void (*visit)(void *user, const kt_allocation *allocation), void *user)
{
    kt_memory_tracker *tracker = visit ? lock_tracker(profiler) : NULL;
    if (!tracker)
        return;
    KT_EACH(live, &tracker->live)
        visit(user, &live->allocation);
    kt_unlock(&tracker->lock);
}

kt_status kt_set_memory_pressure(kt_profiler *profiler, kt_memory_kind kind, uint64_t bytes,
                                 void (*callback)(void *user, uint64_t current_bytes), void *user)
{
    KT_TRY(check_kind(kind, KT_MEMORY_ALL, bytes));
    kt_memory_tracker *tracker = lock_tracker(profiler);
    if (tracker) {
        tracker->pressure[kind] = (kt_pressure){bytes, callback, user};
        kt_unlock(&tracker->lock);
    }
    return KT_OK;
}
