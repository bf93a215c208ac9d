/* Turns a trace that has been built into one that can be analysed. */
#include "trace/finish.h"

#include <string.h>

static void shift_events(const kt_trace *trace, kt_events *events, size_t first, const int64_t *shifts)
{
    for (size_t i = first; i < events->count; i++) {
        kt_event *event = &events->items[i];
        if (!event->track)
            continue;
        int64_t shift = shifts[kt_event_track(trace, event)->process];
        event->start_ns = kt_clamp_time(event->start_ns + shift);
        if (kt_has_span(event->kind))
            event->end_ns = kt_clamp_time(event->end_ns + shift);
    }
}

void kt_shift_events(kt_trace *trace, kt_event_counts since, const int64_t *shifts)
{
    if (!shifts)
        return;
    shift_events(trace, &trace->gpu, since.gpu, shifts);
    shift_events(trace, &trace->host, since.host, shifts);
    shift_events(trace, &trace->marks, since.marks, shifts);
}

static kt_status align_clocks(kt_trace *trace, int64_t **needed_shifts)
{
    const kt_allocator *allocator = trace->gpu.allocator;
    int64_t *shifts = kt_allocate(allocator, trace->processes.count, sizeof *shifts);
    kt_map first_on_clock = {.allocator = allocator};
    bool is_good = shifts;
    /* Processes of one boot are in step already, so all of them move by the first one's offset. */
    for (size_t i = 0; is_good && i < trace->processes.count; i++) {
        const kt_process *process = &trace->processes.items[i];
        uint64_t first = kt_map_get(&first_on_clock, (uintptr_t)process->clock);
        int64_t offset =
            kt_clamp_time(process->wall_offset_ns) - kt_clamp_time(trace->processes.items[0].wall_offset_ns);
        shifts[i] = first ? shifts[first - 1] : kt_clamp_time(offset);
        is_good = first || kt_map_put(&first_on_clock, (uintptr_t)process->clock, i + 1);
    }
    KT_EACH(process, &trace->processes)
        process->wall_offset_ns = trace->processes.items[0].wall_offset_ns;
    *needed_shifts = is_good && first_on_clock.count > 1 ? shifts : NULL;
    if (!*needed_shifts)
        kt_free(allocator, shifts);
    kt_map_free(&first_on_clock);
    return is_good ? KT_OK : kt_fail_memory();
}

static bool precedes(const kt_event *a, const kt_event *b)
{
    return a->start_ns != b->start_ns ? a->start_ns < b->start_ns : kt_event_end_ns(a) > kt_event_end_ns(b);
}

/* A stable merge sort that touches only what is out of order, since events mostly arrive nearly sorted.
 * `spare` has room for half of them. */
static void sort(kt_event *events, size_t count, kt_event *spare)
{
    size_t ordered = 1;
    while (ordered < count && !precedes(&events[ordered], &events[ordered - 1]))
        ordered++;
    if (ordered >= count)
        return;
    size_t half = count / 2;
    if (ordered < half)
        sort(events, half, spare);
    sort(events + half, count - half, spare);

    size_t settled = half;
    while (settled && precedes(&events[half], &events[settled - 1]))
        settled--;
    const kt_event *left = memcpy(spare, events + settled, (half - settled) * sizeof *events);
    const kt_event *left_end = left + (half - settled);
    const kt_event *right = events + half;
    for (kt_event *into = events + settled; left < left_end; into++)
        *into = right < events + count && precedes(right, left) ? *right++ : *left++;
}

kt_status kt_sort_events(kt_trace *trace)
{
    size_t most = KT_MAX(KT_MAX(trace->gpu.count, trace->host.count), trace->marks.count);
    kt_event *spare = kt_reallocate(trace->gpu.allocator, NULL, most / 2 * sizeof *spare);
    if (!spare)
        return kt_fail_memory();
    sort(trace->gpu.items, trace->gpu.count, spare);
    sort(trace->host.items, trace->host.count, spare);
    sort(trace->marks.items, trace->marks.count, spare);
    kt_free(trace->gpu.allocator, spare);
    return KT_OK;
}

kt_status kt_resolve_links(kt_trace *trace)
{
    uint32_t *owners = kt_allocate(trace->gpu.allocator, kt_link_limit(trace), sizeof *owners);
    if (!owners)
        return kt_fail_memory();
    kt_event *host = trace->host.items;
    bool has_recordings = false;
    for (uint32_t i = 0; i < trace->host.count; i++) {
        if (!host[i].link)
            continue;
        uint32_t *owner = &owners[host[i].link];
        bool is_recording = host[i].kind == KT_EVENT_RECORDING;
        if (kt_is_call(host[i].kind) ? !*owner || !kt_is_call(host[*owner - 1].kind) : !*owner && is_recording)
            *owner = i + 1;
        host[i].link = is_recording ? host[i].link : 0;
        has_recordings |= is_recording;
    }
    for (uint32_t i = 0; has_recordings && i < trace->host.count; i++)
        host[i].link = owners[host[i].link];
    for (uint32_t i = 0; i < trace->gpu.count; i++) {
        uint32_t owner = trace->gpu.items[i].link = owners[trace->gpu.items[i].link];
        if (owner && !host[owner - 1].link)
            host[owner - 1].link = i + 1;
    }
    kt_free(trace->gpu.allocator, owners);
    kt_forget_links(trace);
    return KT_OK;
}

static void take_in_extent(kt_trace *trace, const kt_events *events)
{
    int64_t start_ns = trace->start_ns;
    int64_t end_ns = trace->end_ns;
    /* A trace with no work in it, such as a snapshot of memory, lasts as long as its levels change. */
    bool has_work = trace->gpu.count || trace->host.count;
    KT_EACH(event, events) {
        bool is_level = event->kind == KT_EVENT_MEMORY || event->kind == KT_EVENT_COUNTER;
        bool is_timed =
            kt_has_span(event->kind) && event->kind != KT_EVENT_WINDOW && !(event->flags & KT_EVENT_UNTIMED);
        if (is_timed || (is_level && !has_work)) {
            start_ns = KT_MIN(start_ns, event->start_ns);
            end_ns = KT_MAX(end_ns, kt_event_end_ns(event));
        }
    }
    trace->start_ns = start_ns;
    trace->end_ns = end_ns;
}

void kt_widen_extent(kt_trace *trace)
{
    take_in_extent(trace, &trace->gpu);
    take_in_extent(trace, &trace->host);
    take_in_extent(trace, &trace->marks);
}

kt_status kt_finish_definitions(kt_trace *trace, int64_t **shifts)
{
    KT_TRY(kt_join_devices(trace));
    return align_clocks(trace, shifts);
}

static kt_status put_in_order(kt_trace *trace)
{
    KT_TRY(kt_sort_events(trace));
    trace->start_ns = INT64_MAX;
    trace->end_ns = INT64_MIN;
    kt_widen_extent(trace);
    if (trace->start_ns > trace->end_ns)
        trace->start_ns = trace->end_ns = 0;
    return KT_OK;
}

kt_status kt_finish_events(kt_trace *trace)
{
    KT_TRY(put_in_order(trace));
    return kt_resolve_links(trace);
}

kt_status kt_trace_finish(kt_trace *trace)
{
    int64_t *shifts;
    KT_TRY(kt_finish_definitions(trace, &shifts));
    kt_shift_events(trace, (kt_event_counts){0}, shifts);
    kt_free(trace->gpu.allocator, shifts);
    return kt_finish_events(trace);
}

kt_status kt_trace_reorder(kt_trace *trace)
{
    KT_TRY(put_in_order(trace));
    for (uint32_t i = (uint32_t)trace->gpu.count; i--;) {
        uint32_t link = trace->gpu.items[i].link;
        if (link && kt_is_call(trace->host.items[link - 1].kind))
            trace->host.items[link - 1].link = i + 1;
    }
    return KT_OK;
}
