/* Chunks take turns in order of their earliest event. One that reaches far ahead, as one does that has the end of a
 * long scope, gives what is near and takes another turn for the rest. */
#include "trace/sorter.h"

#include "trace/finish.h"

/* Room for the chunks that straddle the wanted events, so that few are unpacked twice. */
#define SPARE_EVENTS(source) (3 * (source)->shard_events)

static bool is_sooner(kt_turn a, kt_turn b)
{
    return a.next_ns != b.next_ns ? a.next_ns < b.next_ns : a.chunk < b.chunk;
}

static kt_status wait_for_turn(kt_sorter *sorter, kt_turn turn)
{
    if (!kt_array_push(&sorter->waiting, turn))
        return kt_fail_memory();
    kt_turn *heap = sorter->waiting.items;
    size_t place = sorter->waiting.count - 1;
    for (; place && is_sooner(turn, heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = turn;
    return KT_OK;
}

static kt_turn next_turn(kt_sorter *sorter)
{
    kt_turn *heap = sorter->waiting.items;
    kt_turn first = heap[0];
    size_t count = --sorter->waiting.count;
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && is_sooner(heap[child + 1], heap[child]);
        if (!is_sooner(heap[child], heap[count]))
            break;
        heap[place] = heap[child];
    }
    heap[place] = heap[count];
    return first;
}

kt_status kt_sorter_open(kt_sorter *sorter, const kt_source *source)
{
    *sorter = (kt_sorter){.pending = kt_trace_sharing(source->trace),
                          .unpacker = {.source = source, .decoder.keeps_links = true}};
    for (uint32_t i = 0; i < source->index.chunks.count; i++)
        if (kt_source_wants(source, &source->index.chunks.items[i]))
            KT_TRY(wait_for_turn(sorter, (kt_turn){source->index.chunks.items[i].start_ns, i, false}));
    return KT_OK;
}

void kt_sorter_close(kt_sorter *sorter)
{
    kt_trace_free_events(&sorter->pending);
    kt_unpacker_free(&sorter->unpacker);
    kt_array_free(&sorter->waiting);
    kt_array_free(&sorter->unpacked);
}

kt_event_counts kt_count_before(const kt_trace *trace, int64_t time_ns)
{
    return (kt_event_counts){kt_array_seek(&trace->gpu, start_ns, time_ns),
                             kt_array_seek(&trace->host, start_ns, time_ns),
                             kt_array_seek(&trace->marks, start_ns, time_ns)};
}

int64_t kt_time_after(const kt_trace *trace, size_t count)
{
    if (kt_total_of(kt_event_counts_of(trace)) < count)
        return INT64_MAX;
    int64_t low = -KT_TIME_LIMIT_NS;
    for (int64_t high = KT_TIME_LIMIT_NS + 1; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (kt_total_of(kt_count_before(trace, middle)) < count)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The starts of a chunk's events, as one turn sifts them. */
typedef struct sieve {
    kt_turn turn;
    int64_t ceiling_ns;
    int64_t last_kept_ns, first_left_ns;
    bool is_malformed;
} sieve;

static void sift(sieve *sieve, kt_events *events, size_t first)
{
    size_t kept = first;
    for (kt_event *event = events->items + first; event != events->items + events->count; event++) {
        if (event->start_ns < sieve->turn.next_ns) {
            /* A mark with no track is on no clock, and so was not shifted with its chunk. */
            sieve->is_malformed |= event->track && !sieve->turn.is_resumed;
            if (sieve->turn.is_resumed)
                continue;
            event->start_ns = sieve->turn.next_ns;
        }
        if (event->start_ns >= sieve->ceiling_ns) {
            sieve->first_left_ns = KT_MIN(sieve->first_left_ns, event->start_ns);
        } else {
            sieve->last_kept_ns = KT_MAX(sieve->last_kept_ns, event->start_ns);
            events->items[kept++] = *event;
        }
    }
    events->count = kept;
}

static kt_status note_damage(kt_sorter *sorter, int64_t time_ns)
{
    kt_event note = {.kind = KT_EVENT_NOTE, .start_ns = time_ns, .name = sorter->unpacker.source->damage_note};
    note.value = 1;
    return kt_trace_add_event(&sorter->pending, &note);
}

static kt_status take_turn(kt_sorter *sorter)
{
    kt_trace *pending = &sorter->pending;
    sieve sieve = {next_turn(sorter), sorter->ceiling_ns, INT64_MIN, INT64_MAX, false};
    const kt_indexed_chunk *entry = &sorter->unpacker.source->index.chunks.items[sieve.turn.chunk];
    sorter->begun_count += sieve.turn.is_resumed ? 0 : entry->event_count;
    kt_event_counts before = kt_event_counts_of(pending);
    kt_status status = kt_unpack(&sorter->unpacker, entry, pending);
    if (status != KT_OK && status != KT_ERROR_FORMAT)
        return status;
    if (pending->gpu.count > before.gpu)
        sift(&sieve, &pending->gpu, before.gpu);
    if (pending->host.count > before.host)
        sift(&sieve, &pending->host, before.host);
    if (pending->marks.count > before.marks)
        sift(&sieve, &pending->marks, before.marks);
    if (status == KT_ERROR_FORMAT || sieve.is_malformed) {
        kt_trace_truncate(pending, before);
        return note_damage(sorter, sieve.turn.next_ns);
    }
    if (!kt_array_push(&sorter->unpacked, (kt_turn){sieve.last_kept_ns, sieve.turn.chunk, true}))
        return kt_fail_memory();
    kt_turn rest = {sieve.first_left_ns, sieve.turn.chunk, true};
    return rest.next_ns == INT64_MAX ? KT_OK : wait_for_turn(sorter, rest);
}

/* Gives the pending events from this time on back to their chunks. */
static kt_status lower_ceiling(kt_sorter *sorter, int64_t ceiling_ns)
{
    sorter->ceiling_ns = ceiling_ns;
    kt_trace_truncate(&sorter->pending, kt_count_before(&sorter->pending, ceiling_ns));
    kt_map is_affected = {0};
    bool is_good = true;
    KT_EACH(turn, &sorter->unpacked) {
        if (turn->next_ns >= ceiling_ns) {
            is_good &= kt_map_put(&is_affected, turn->chunk, 1);
            turn->next_ns = ceiling_ns - 1;
        }
    }
    /* Each has one turn to wait for, in place of any that it had. */
    size_t count = sorter->waiting.count;
    sorter->waiting.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!kt_map_get(&is_affected, sorter->waiting.items[i].chunk))
            is_good &= wait_for_turn(sorter, sorter->waiting.items[i]) == KT_OK;
    KT_EACH(turn, &sorter->unpacked)
        if (kt_map_take(&is_affected, turn->chunk))
            is_good &= wait_for_turn(sorter, (kt_turn){ceiling_ns, turn->chunk, true}) == KT_OK;
    kt_map_free(&is_affected);
    return is_good ? KT_OK : kt_fail_memory();
}

kt_status kt_sorter_fill(kt_sorter *sorter, size_t count)
{
    kt_trace *pending = &sorter->pending;
    size_t spare = SPARE_EVENTS(sorter->unpacker.source);
    size_t next_check = count;
    int64_t enough_ns = INT64_MAX;
    sorter->ceiling_ns = INT64_MAX;
    for (;;) {
        size_t total = kt_total_of(kt_event_counts_of(pending));
        if (total >= next_check) {
            KT_TRY(kt_sort_events(pending));
            enough_ns = kt_time_after(pending, count);
            if (total > count + spare)
                KT_TRY(lower_ceiling(sorter, kt_time_after(pending, count + spare / 2)));
            next_check = kt_total_of(kt_event_counts_of(pending)) + spare / 4;
        }
        if (!sorter->waiting.count || sorter->waiting.items[0].next_ns >= enough_ns)
            return kt_sort_events(pending);
        KT_TRY(take_turn(sorter));
    }
}

static int64_t drop_first(kt_events *events, size_t count)
{
    events->count -= count;
    if (count)
        memmove(events->items, events->items + count, events->count * sizeof *events->items);
    return events->count ? events->items[0].start_ns : INT64_MAX;
}

void kt_sorter_drop(kt_sorter *sorter, kt_event_counts counts)
{
    int64_t gpu_ns = drop_first(&sorter->pending.gpu, counts.gpu);
    int64_t host_ns = drop_first(&sorter->pending.host, counts.host);
    int64_t marks_ns = drop_first(&sorter->pending.marks, counts.marks);
    size_t kept = 0;
    KT_EACH(turn, &sorter->unpacked)
        if (turn->next_ns >= KT_MIN(KT_MIN(gpu_ns, host_ns), marks_ns))
            sorter->unpacked.items[kept++] = *turn;
    sorter->unpacked.count = kept;
}
